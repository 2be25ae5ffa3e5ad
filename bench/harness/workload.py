"""A workload's files, in the form that bench/events/workload.h describes."""

import hashlib
import itertools
import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from .console import progress
from .process import run

Row = dict[str, str]
KEY = "_key"


@dataclass(frozen=True)
class Group:
    field: str
    values: list[str]
    negated: bool


@dataclass(frozen=True)
class Query:
    text: str
    groups: list[Group]
    count: int
    count_after_updates: int

    def matches(self, row: Mapping[str, str]) -> bool:
        return all((row.get(group.field) in group.values) != group.negated for group in self.groups)


def keyed_lines(file: Path) -> Iterator[tuple[bytes, bytes]]:
    """Each row's key, and the rest of the row as a line of JSON. Much faster than parsing it."""
    start = len(f'{{"{KEY}":"')
    with file.open("rb") as lines:
        for line in lines:
            key, _, rest = line[start:].partition(b'",')
            yield key, b"{" + rest


class Workload:
    def __init__(self, description: str, folder: Path) -> None:
        self.description = description
        self.rows = folder / "rows.jsonl"
        self.updates = folder / "updates.jsonl"
        self.reverts = folder / "reverts.jsonl"
        self.query_texts = folder / "queries.txt"
        records = map(json.loads, (folder / "queries.jsonl").read_text().splitlines())
        self.queries = [
            Query(**record | {"groups": [Group(**group) for group in record["groups"]]}) for record in records
        ]

    def find_rows(self, keys: Collection[str], updated: bool) -> dict[str, Row]:
        """The rows that have these keys, as loaded or as they are after the updates."""
        wanted = {key.encode() for key in keys}
        rows: dict[str, Row] = {}
        for file in [self.rows, self.updates] if updated else [self.rows]:
            for key, fields in keyed_lines(file):
                if key in wanted:
                    rows.setdefault(key.decode(), {KEY: key.decode()}).update(json.loads(fields))
        return rows

    def split_updates(self, folder: Path) -> tuple[Path, Path]:
        """Writes the first fifth of the updates, which warms a system up, and the rest, which is timed."""
        lines = self.updates.read_bytes().splitlines(keepends=True)
        parts = folder / "warm-up-updates.jsonl", folder / "timed-updates.jsonl"
        for part, (start, end) in zip(parts, itertools.pairwise([0, len(lines) // 5, len(lines)])):
            part.write_bytes(b"".join(lines[start:end]))
        return parts


def events(programs: Path, work: Path, rows: int, seed: int) -> Workload:
    """Generates the events workload, unless this very generator has left it in `work`."""
    generator = programs / "generate_events"
    folder = work / f"events-{rows}-{seed}"
    stamp = folder / "generator.sha256"
    digest = hashlib.sha256(generator.read_bytes()).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        progress(f"Generating {rows:,} events in {folder}")
        stamp.unlink(missing_ok=True)
        run([generator, folder, "--rows", rows, "--seed", seed])
        stamp.write_text(digest)
    return Workload(f"{rows:,} events from seed {seed}", folder)
