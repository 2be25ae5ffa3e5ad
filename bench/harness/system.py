"""What the harness asks of each system under test."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from .process import Daemon
from .workload import Query, Read, Row

CLIENTS = 4  # Queries, or batches of writes, in flight at once.
UPDATE_BATCH_ROWS = 1000
STEADY_RATE = 5000
STEADY_BATCH_ROWS = 100


@dataclass(frozen=True)
class Timing:
    """What a client saw. An operation is a query or a row written, and the latencies are of requests."""

    operations: float
    seconds: float
    p50_ms: float | None = None
    p99_ms: float | None = None
    server_cpu_seconds: float | None = None  # Where the system has to count it, to leave out its preparing.

    @property
    def rate(self) -> float:
        return self.operations / self.seconds

    @staticmethod
    def of_requests(operations: int, seconds: float, latencies_ms: Sequence[float]) -> "Timing":
        ordered = sorted(latencies_ms)
        p50, p99 = (ordered[math.ceil(share * len(ordered)) - 1] for share in (0.5, 0.99))
        return Timing(operations, seconds, p50, p99)


class System(ABC):
    """A running server with one empty table. Every failure, of any one request too, is a BenchError."""

    name: str
    server: Daemon
    data_folder: Path
    reads = frozenset(Read)
    takes_updates = True
    is_slow_to_warm = False  # It compiles its code as it runs.

    def prepare_writes(self, rows: Path, updates: Sequence[Path]) -> None:
        """Does ahead of the clock whatever the client needs in order to send these files."""

    @abstractmethod
    def load(self, rows: Path) -> Timing: ...

    def update(self, updates: Path) -> Timing:
        raise NotImplementedError(f"{self.name} takes no updates")

    def refresh(self) -> None:
        """Makes every write so far visible to queries, where that takes a step."""

    @abstractmethod
    def compact(self) -> None:
        """Merges the table's files as far as they go."""

    @abstractmethod
    def counts(self) -> list[int]:
        """The answer to each of the workload's queries."""

    @abstractmethod
    def rows(self, read: Read, query: Query) -> list[Row]:
        """The first or the top PAGE_ROWS matches, whole and with their keys."""

    @abstractmethod
    def breakdown(self, query: Query) -> dict[str, int]:
        """The number of matches with each value of the workload's field."""

    def prepare_reads(self, read: Read) -> None:
        """Does ahead of the clock whatever time_reads() needs."""

    @abstractmethod
    def time_reads(self, read: Read, seconds: int) -> Timing:
        """CLIENTS clients go through the workload's queries, each waiting for its answer."""

    def steady_updates(self, files: Sequence[Path]) -> AbstractContextManager[list[Timing]] | None:
        """Sends the files over and over at STEADY_RATE while open, and on closing adds what it achieved to
        the list that it gave. None for a system that is not measured so."""
        return None
