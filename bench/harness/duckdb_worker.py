"""Runs in DuckDB's own Python. It holds one database, and does what the harness sends to its socket."""

import importlib
import itertools
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Listener
from pathlib import Path
from typing import Any


def _time(database: Any, schema: str, queries: list[str], clients: int, seconds: float) -> Any:
    """The seconds and CPU seconds that it took, and each query's milliseconds. Preparing is not timed."""
    cursors = [database.cursor() for _ in range(clients)]
    shares = [queries[client::clients] for client in range(clients)]
    for cursor, share in zip(cursors, shares):
        cursor.execute(f"USE {schema}")
        for number, query in enumerate(share):
            cursor.execute(f"PREPARE q{number} AS {query}")
    start, cpu_before = time.monotonic(), time.process_time()

    def ask_in_turn(cursor: Any, share: list[str]) -> list[float]:
        latencies = []
        for number in itertools.cycle(range(len(share))):
            if (sent := time.monotonic()) - start >= seconds:
                break
            cursor.execute(f"EXECUTE q{number}").fetchall()
            latencies.append((time.monotonic() - sent) * 1000)
        return latencies

    with ThreadPoolExecutor(clients) as pool:
        latencies = [latency for part in pool.map(ask_in_turn, cursors, shares) for latency in part]
    return time.monotonic() - start, time.process_time() - cpu_before, latencies


def _fetch(database: Any, sql: str) -> list[dict[str, Any]]:
    result = database.execute(sql)
    names = [column[0] for column in result.description or []]
    return [dict(zip(names, row)) for row in result.fetchall()]


_ACTIONS: dict[str, Callable[..., Any]] = {"fetch": _fetch, "time": _time}


def main(folder: Path) -> None:
    duckdb = importlib.import_module("duckdb")
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    with Listener(str(folder / "socket")) as listener:
        (folder / "ready").write_text(f"{duckdb.__version__}\n")
        harness = listener.accept()
        while True:
            try:
                action, *arguments = harness.recv()
                harness.send((True, _ACTIONS[action](database, *arguments)))
            except duckdb.Error as error:
                harness.send((False, str(error)))
            except EOFError:
                signal.pause()  # An end of its own would be taken for the cause of the harness's failure.


if __name__ == "__main__":
    main(Path(sys.argv[1]))
