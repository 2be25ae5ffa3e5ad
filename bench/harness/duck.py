"""DuckDB, set up for its best on this job. It is timed inside its own process, so it pays for no network."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from multiprocessing.connection import Client, Connection
from pathlib import Path
from typing import Any

from .conda import find_or_install
from .console import BenchError, progress
from .process import Command, Daemon, daemon
from .system import CLIENTS, System, Timing
from .workload import KEY, PAGE_ROWS, Query, Read, Row, Workload, row_of

_PYTHON = "bin/python"
_TYPES = {"text": "VARCHAR", "int": "INTEGER", "float": "DOUBLE", "time": "TIMESTAMP"}
_COPIES = ["disk", "memory"]
_TIMED_QUERIES = 500  # A prepared query on 500 columns takes 2 MB. The first are a fair sample.
_TRIAL_QUERIES = 40
_TRIAL_SECONDS = 0.5


def find_duckdb(prefix: Path | None) -> Path:
    return find_or_install("duckdb", ["python=3.11", "python-duckdb=1.5"], _PYTHON, prefix)


def _condition(query: Query) -> str:
    parts = []
    for group in query.groups:
        # With the casts it compares the enums' numbers, and not their texts.
        values = ", ".join(f"'{value}'::{group.field}_values" for value in group.values)
        test = f"{group.field} IN ({values})"
        parts.append(f"({group.field} IS NULL OR NOT {test})" if group.negated else test)
    parts += [f"{bounds.field} BETWEEN '{bounds.low}' AND '{bounds.high}'" for bounds in query.ranges]
    return " AND ".join(parts)


class DuckDB(System):
    """Each kind of query runs on the compressed file or on a plain copy in memory, from one client or from
    several, whichever is fastest in a short trial."""

    name = "DuckDB"
    # Whole rows of 500 columns take it half a second a page, and its updates are not its purpose.
    reads = frozenset(Read) - {Read.PAGE}
    takes_updates = False

    def __init__(self, server: Daemon, worker: Connection, folder: Path, workload: Workload) -> None:
        self.server = server
        self.data_folder = folder / "data"
        self._worker = worker
        self._workload = workload
        self._best: dict[Read, tuple[str, int]] = {}

    def create_tables(self) -> None:
        self.data_folder.mkdir()
        self._fetch(f"ATTACH '{self.data_folder / 'bench.duckdb'}' AS disk (STORAGE_VERSION 'latest')")
        self._fetch("SET preserve_insertion_order = false")
        types = [
            f"CREATE TYPE {field}_values AS ENUM (SELECT 'v' || range FROM range({values}) ORDER BY range)"
            for field, values in self._workload.tags.items()
        ]
        columns = ", ".join(f"{field} {kind}" for field, kind in self._columns().items())
        for copy in reversed(_COPIES):
            steps = [f"USE {copy}", "BEGIN", *types, f"CREATE TABLE bench ({columns})", "COMMIT"]
            self._fetch("; ".join(steps))

    def load(self, rows: Path) -> Timing:
        columns = ", ".join(f"{field}: '{kind}'" for field, kind in self._columns().items())
        source = f"read_json('{rows}', format = 'newline_delimited', columns = {{{columns}}})"
        start = time.monotonic()
        loaded = self._fetch(f"INSERT INTO disk.bench FROM {source}")[0]["Count"]
        self._fetch("CHECKPOINT disk")
        return Timing(loaded, time.monotonic() - start)

    def compact(self) -> None:
        self._fetch("INSERT INTO memory.bench FROM disk.bench")

    def counts(self) -> list[int]:
        return [self._fetch(self._sql(Read.COUNT, query))[0]["n"] for query in self._workload.queries]

    def rows(self, read: Read, query: Query) -> list[Row]:
        return [row_of(row) for row in self._fetch(self._sql(read, query))]

    def breakdown(self, query: Query) -> dict[str, int]:
        return {row["value"]: row["n"] for row in self._fetch(self._sql(Read.BREAKDOWN, query))}

    def prepare_reads(self, read: Read) -> None:
        queries = self._queries(read)[:_TRIAL_QUERIES]
        ways = itertools.product(_COPIES, [1, CLIENTS])
        copy, clients = max(ways, key=lambda way: self._time(way, queries, _TRIAL_SECONDS).rate)
        progress(f"{self.name}: {read.value}: fastest from {copy} with {clients} client(s)")
        self._best[read] = copy, clients

    def time_reads(self, read: Read, seconds: int) -> Timing:
        return self._time(self._best[read], self._queries(read), seconds)

    def _columns(self) -> dict[str, str]:
        tags = {field: f"{field}_values" for field in self._workload.tags}
        return {KEY: "VARCHAR"} | tags | {field: _TYPES[kind] for field, kind in self._workload.types.items()}

    def _queries(self, read: Read) -> list[str]:
        return [self._sql(read, query) for query in self._workload.queries_for(read)[:_TIMED_QUERIES]]

    def _sql(self, read: Read, query: Query) -> str:
        matches, by = f"FROM bench WHERE {_condition(query)}", self._workload.by
        if read == Read.BREAKDOWN:
            return f"SELECT {by} AS value, count(*) AS n {matches} GROUP BY {by} ORDER BY n DESC"
        if read == Read.TOP:
            return f"SELECT * {matches} ORDER BY {by} DESC LIMIT {PAGE_ROWS}"
        return f"SELECT count(*) AS n {matches}"

    def _time(self, way: tuple[str, int], queries: list[str], seconds: float) -> Timing:
        copy, clients = way
        elapsed, cpu_seconds, latencies = self._call("time", copy, queries, clients, seconds)
        timing = Timing.of_requests(len(latencies), elapsed, latencies)
        return replace(timing, server_cpu_seconds=cpu_seconds)

    def _fetch(self, sql: str) -> Any:
        return self._call("fetch", sql)

    def _call(self, *request: object) -> Any:
        try:
            self._worker.send(request)
            succeeded, result = self._worker.recv()
        except (EOFError, OSError) as error:
            raise BenchError(f"{self.name} did not answer") from error
        if not succeeded:
            raise BenchError(f"{self.name} failed: {result}")
        return result


@contextmanager
def start_duckdb(prefix: Path, folder: Path, workload: Workload, _shards: int) -> Iterator[System]:
    home = folder / "worker"
    home.mkdir(mode=0o700)  # Whoever reaches the socket can run code.
    command: Command = [prefix / _PYTHON, "-I", Path(__file__).with_name("duckdb_worker.py"), home]
    with daemon(command, folder / "duckdb.log") as server:
        server.wait_for_line(home / "ready")
        with Client(str(home / "socket")) as worker:
            duckdb = DuckDB(server, worker, folder, workload)
            duckdb.create_tables()
            yield duckdb
