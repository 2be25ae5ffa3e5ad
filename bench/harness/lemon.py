"""LemonTable, run as users run it."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .console import BenchError
from .process import Command, Daemon, daemon, run
from .system import (
    CLIENTS,
    PAGE_ROWS,
    STEADY_BATCH_ROWS,
    STEADY_RATE,
    UPDATE_BATCH_ROWS,
    Read,
    System,
    Timing,
)
from .workload import Query, Row, Workload

MEMORY_GIB = 2
_TABLE = "bench"
_READ_OPTIONS: dict[Read, Command] = {
    Read.COUNT: ["--op", "count"],
    Read.PAGE: ["--op", "rows", "--limit", PAGE_ROWS],
}


def _update_timing(output: str) -> Timing:
    sent = json.loads(output)
    return Timing.of_requests(sent["rows"], sent["seconds"], sent["batch_ms"])


class Lemon(System):
    name = "LemonTable"

    def __init__(
        self, server: Daemon, address: str, programs: Path, folder: Path, workload: Workload
    ) -> None:
        self.server = server
        self.data_folder = folder / "data"
        self._address = address
        self._programs = programs
        self._folder = folder
        self._workload = workload

    def create_table(self, shards: int, replicas: int = 1) -> None:
        self._cli("table", "create", _TABLE, "--shards", shards, "--replicas", replicas)

    def load(self, rows: Path) -> Timing:
        start = time.monotonic()
        self._cli("import", _TABLE, rows)
        seconds = time.monotonic() - start
        return Timing(int(self._cli("count", _TABLE, "*")), seconds)

    def update(self, updates: Path) -> Timing:
        return _update_timing(run(self._send_updates([updates], UPDATE_BATCH_ROWS)))

    def compact(self) -> None:
        self._cli("table", "compact", _TABLE)

    def counts(self) -> list[int]:
        output = self._cli("count", _TABLE, "--file", self._workload.query_texts)
        return [int(line) for line in output.splitlines()]

    def page(self, query: Query) -> list[Row]:
        output = self._cli("query", _TABLE, query.text, "--limit", PAGE_ROWS)
        return [json.loads(line) for line in output.splitlines()]

    def time_reads(self, read: Read, seconds: int) -> Timing:
        load: Command = ["--file", self._workload.query_texts, "--clients", CLIENTS, "--seconds", seconds]
        seen = json.loads(self._cli("bench", _TABLE, *load, *_READ_OPTIONS[read]))
        if seen["errors"]:
            raise BenchError(f"{seen['errors']} of {self.name}'s queries failed")
        return Timing(seen["qps"] * seconds, seconds, seen["p50_ms"], seen["p99_ms"])

    @contextmanager
    def steady_updates(self, files: Sequence[Path]) -> Iterator[list[Timing]]:
        achieved: list[Timing] = []
        started = self._folder / "sending"
        pacing: Command = ["--rate", STEADY_RATE, "--start-file", started]
        command = [*self._send_updates(files, STEADY_BATCH_ROWS), *pacing]
        with daemon(command, self._folder / "send_updates.log") as sender:
            sender.wait_for_line(started)
            yield achieved
            output = sender.finish()
        achieved.append(_update_timing(output))

    def epochs(self) -> dict[int, int]:
        """Of each shard."""
        shards = map(json.loads, self._cli("shard", "list", _TABLE).splitlines())
        return {shard["shard"]: shard["epoch"] for shard in shards}

    def live_servers(self) -> int:
        return len(json.loads(self._cli("status"))["live_servers"])

    def _cli(self, *arguments: str | int | float | Path) -> str:
        return run([self._programs / "lemon", "--server", self._address, *arguments])

    def _send_updates(self, files: Sequence[Path], batch_rows: int) -> Command:
        options: Command = ["--server", self._address, "--batch-rows", batch_rows, "--in-flight", CLIENTS]
        return [self._programs / "send_updates", *options, _TABLE, *files]


@contextmanager
def start_lemond(programs: Path, folder: Path, flags: Command) -> Iterator[tuple[Daemon, str]]:
    """A server on a free port, and its address."""
    folder.mkdir(exist_ok=True)
    address_file = folder / "address"
    command: Command = [programs / "lemond", "--memory", f"{MEMORY_GIB}G", *flags]
    if "--thrift-port" not in flags:
        command = [*command, "--thrift-port", 0]
    with daemon([*command, "--port", 0, "--address-file", address_file], folder / "lemond.log") as server:
        yield server, server.wait_for_line(address_file)


@contextmanager
def start_lemon(programs: Path, folder: Path, workload: Workload, shards: int) -> Iterator[Lemon]:
    with start_lemond(programs, folder, ["--data", folder / "data"]) as (server, address):
        lemon = Lemon(server, address, programs, folder, workload)
        lemon.create_table(shards)
        yield lemon
