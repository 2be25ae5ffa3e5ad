"""HBase's data calls, through the C++ client and through Thrift. bench/calls makes them and checks them."""

import json
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from .console import progress
from .lemon import Lemon, start_lemond, timing_of_batches
from .process import Command, free_port, run
from .report import FIGURES, figures, table, verdict
from .scenario import Measurement, measure
from .system import CLIENTS
from .workload import KEY, Workload, keyed_lines

PARTS = ["calls", "wide", "filter"]

_PATHS = ["C++", "Thrift"]
_CALLS = {"get": "get", "multi-get": "multi-get of 100", "scan": "scan of 1,000", "put": "put, synced"}
_NARROW, _WIDE = 1_000, 100_000
_WIDE_TARGET = 1.5
# Of a million events, 100 to 200 have each of these values.
_FILTER_FIELD = "attr016"
_FILTER_VALUES = [f"v{rank}" for rank in range(500, 1000)]
_FILTER_TARGET = 50


def _write_wide_rows(file: Path) -> None:
    rows = ({KEY: str(width)} | {f"c{i}": f"c{i}-0" for i in range(width)} for width in (_NARROW, _WIDE))
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))


def _write_filters(workload: Workload, file: Path) -> None:
    keys: dict[str, list[str]] = {value: [] for value in _FILTER_VALUES}
    cell = re.compile(f'"{_FILTER_FIELD}":"([^"]*)"'.encode())
    for key, fields in keyed_lines(workload.rows):
        if (found := cell.search(fields)) and found[1].decode() in keys:
            keys[found[1].decode()].append(key.decode())
    with file.open("w") as lines:
        for value, matches in keys.items():
            text = f"SingleColumnValueFilter('d', '{_FILTER_FIELD}', =, 'binary:{value}', true, true)"
            print(text, *sorted(matches), sep="\t", file=lines)


@dataclass(frozen=True)
class _Run:
    lemon: Lemon
    workload: Workload
    folder: Path
    command: Command
    thrift_port: int
    seconds: int
    warmup: int

    def load(self, name: str, rows: Path, *options: str) -> None:
        progress(f"Loading table {name}")
        self.lemon.cli("import", name, rows, *options)
        self.lemon.cli("table", "compact", name)

    def calls(self) -> str:
        self.lemon.cli("table", "create", "puts")
        events: Command = ["--seed", self.workload.seed, "--rows", self.workload.row_count]
        rows = []
        for operation, title in _CALLS.items():
            for path in _PATHS:
                name = "puts" if operation == "put" else "events"
                rows.append([title, path, *figures(self._time(path, operation, name, CLIENTS, events))])
        return (
            f"Whole events at random keys, from {CLIENTS} clients. Rates and CPU are of rows, and latencies "
            f"of calls.\n\n{table(['Call', 'Through', *FIGURES], rows, text_columns=2)}"
        )

    def wide(self) -> str:
        _write_wide_rows(self.folder / "wide.jsonl")
        self.load("wide", self.folder / "wide.jsonl")
        rows = []
        for operation in "get-cell", "put-cell":
            narrow, wide = (
                self._time("C++", operation, "wide", 1, ["--columns", width]) for width in (_NARROW, _WIDE)
            )
            ratio = narrow.timing.rate / wide.timing.rate
            outcome = verdict(f"at most {_WIDE_TARGET}x", ratio <= _WIDE_TARGET)
            rows.append([operation, f"{_NARROW:,}", *figures(narrow), "", ""])
            rows.append([operation, f"{_WIDE:,}", *figures(wide), f"{ratio:.2f}x", outcome])
        heading = ["Call", "Columns", *FIGURES, "Time's ratio", "Target"]
        return f"One cell of a wide row, from one C++ client.\n\n{table(heading, rows, text_columns=1)}"

    def filter(self) -> str:
        filters = self.folder / "filters.tsv"
        _write_filters(self.workload, filters)
        self.load("plain", self.workload.rows, "--rule", "* index=none")
        rows = []
        for path in _PATHS:
            plain, indexed = (
                self._time(path, "filter-scan", name, 1, ["--filters", filters])
                for name in ("plain", "events")
            )
            ratio = indexed.timing.rate / plain.timing.rate
            outcome = verdict(f"{_FILTER_TARGET}x", ratio >= _FILTER_TARGET)
            rows.append(["no index", path, *figures(plain), "", ""])
            rows.append(["index", path, *figures(indexed), f"{ratio:.1f}x", outcome])
        return (
            "Scans of the whole table with a SingleColumnValueFilter that one row in 7,000 passes, from one "
            f"client.\n\n{table(['Table', 'Through', *FIGURES, 'Ratio', 'Target'], rows, text_columns=2)}"
        )

    def _time(self, path: str, operation: str, name: str, clients: int, options: Command) -> Measurement:
        through: Command = ["--thrift-port", self.thrift_port] if path == "Thrift" else []
        command = [*self.command, operation, name, *through, "--clients", clients, *options, "--seconds"]
        if self.warmup:
            run([*command, self.warmup])
        title = f"{operation} on {name} through {path}"
        return measure(self.lemon, title, lambda: timing_of_batches(run([*command, self.seconds])))


def time_calls(
    programs: Path, folder: Path, workload: Workload, parts: Collection[str], seconds: int, warmup: int
) -> str:
    """Runs the parts on one server, and gives the results as Markdown."""
    port = free_port()
    flags: Command = ["--data", folder / "data", "--thrift-port", port]
    with start_lemond(programs, folder, flags) as (server, address):
        lemon = Lemon(server, address, programs, folder, workload)
        command: Command = [programs / "time_calls", "--server", address]
        run = _Run(lemon, workload, folder, command, port, seconds, warmup)
        if "calls" in parts or "filter" in parts:
            run.load("events", workload.rows)
        os.sync()
        steps = {"filter": run.filter, "wide": run.wide, "calls": run.calls}
        return "\n\n".join(step() for part, step in steps.items() if part in parts)
