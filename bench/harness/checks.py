"""Holds a system's answers to the workload's own, so that all systems that pass agree."""

from .console import BenchError
from .system import PAGE_ROWS, System
from .workload import KEY, Workload

CHECKED_PAGES = 100


def check_answers(system: System, workload: Workload, updated: bool) -> None:
    """Checks every query's count, and the first queries' pages."""
    subject = f"After the {'updates' if updated else 'load'}, {system.name}"
    expected = [query.count_after_updates if updated else query.count for query in workload.queries]
    _check_counts(subject, system, workload, expected)
    _check_pages(subject, system, workload, expected, updated)


def _check_counts(subject: str, system: System, workload: Workload, expected: list[int]) -> None:
    counts = system.counts()
    if len(counts) != len(expected):
        raise BenchError(f"{subject} gave {len(counts)} counts for {len(expected)} queries")
    wrong = [answer for answer in zip(workload.queries, counts, expected) if answer[1] != answer[2]]
    if wrong:
        query, count, right = wrong[0]
        raise BenchError(
            f"{subject} got {len(wrong)} counts wrong, such as {count} in place of {right} for {query.text}"
        )


def _check_pages(subject: str, system: System, workload: Workload, counts: list[int], updated: bool) -> None:
    pages = [system.page(query) for query in workload.queries[:CHECKED_PAGES]]
    stored = workload.find_rows({row[KEY] for page in pages for row in page}, updated)
    for query, page, count in zip(workload.queries, pages, counts):
        right = min(count, PAGE_ROWS)
        distinct = len({row[KEY] for row in page})
        if not len(page) == distinct == right:
            raise BenchError(
                f"{subject} gave {len(page)} rows with {distinct} keys in place of {right} for {query.text}"
            )
        for row in page:
            if row != stored.get(row[KEY]):
                raise BenchError(f"{subject} gave the row {row} in place of {stored.get(row[KEY])}")
            if not query.matches(row):
                raise BenchError(f"{subject} gave the row {row[KEY]}, which does not match {query.text}")
