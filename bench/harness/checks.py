"""Holds a system's answers to the workload's own, so that all systems that pass agree."""

from collections.abc import Collection

from .console import BenchError
from .system import System
from .workload import KEY, PAGE_ROWS, Read, Workload

CHECKED_PAGES = 100


def check_answers(system: System, workload: Workload, reads: Collection[Read], updated: bool = False) -> None:
    """Checks the answer to every query of these kinds, but only the first queries' unordered pages."""
    subject = f"After the {'updates' if updated else 'load'}, {system.name}"
    for read in reads:
        if read == Read.BREAKDOWN:
            _check_breakdowns(subject, system, workload)
        elif read in (Read.PAGE, Read.TOP):
            _check_rows(subject, system, workload, read, updated)
        else:
            _check_counts(subject, system, workload, updated)


def _check_counts(subject: str, system: System, workload: Workload, updated: bool) -> None:
    counts = system.counts()
    if len(counts) != len(workload.queries):
        raise BenchError(f"{subject} gave {len(counts)} counts for {len(workload.queries)} queries")
    answers = zip(workload.queries, counts)
    wrong = [(query, count) for query, count in answers if count != query.matching(updated)]
    if wrong:
        query, count = wrong[0]
        raise BenchError(
            f"{subject} got {len(wrong)} counts wrong, such as {count} in place of {query.matching(updated)} "
            f"for {query.text}"
        )


def _check_breakdowns(subject: str, system: System, workload: Workload) -> None:
    for query in workload.queries_for(Read.BREAKDOWN):
        if (counts := system.breakdown(query)) != query.breakdown:
            raise BenchError(f"{subject} gave {counts} in place of {query.breakdown} for {query.text}")


def _check_rows(subject: str, system: System, workload: Workload, read: Read, updated: bool) -> None:
    """Of rows that tie in the order any may come, since the peers break no ties."""
    queries = workload.queries if read == Read.TOP else workload.queries[:CHECKED_PAGES]
    pages = [system.rows(read, query) for query in queries]
    stored = workload.find_rows({row[KEY] for page in pages for row in page}, updated)
    for query, page in zip(queries, pages):
        right = min(query.matching(updated), PAGE_ROWS)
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
        if read == Read.TOP and (values := [row[workload.by] for row in page]) != query.top:
            raise BenchError(f"{subject} gave the top {values} in place of {query.top} for {query.text}")
