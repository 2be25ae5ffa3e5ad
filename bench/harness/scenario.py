"""The steps that every system goes through, and what they measure."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from .checks import check_answers
from .console import progress
from .system import UPDATE_BATCH_ROWS, Read, System, Timing
from .workload import Workload

LOAD = "load"
UPDATE = f"one-field update, batches of {UPDATE_BATCH_ROWS:,}"


@dataclass(frozen=True)
class Measurement:
    timing: Timing
    server_cpu_seconds: float


@dataclass
class Results:
    system: str
    operations: dict[str, Measurement] = field(default_factory=dict)
    disk_bytes: int = 0
    peak_memory_bytes: int = 0
    under_updates: dict[str, Measurement] = field(default_factory=dict)
    steady_updates: Timing | None = None


def _folder_bytes(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # The server is running.
            total += path.stat().st_blocks * 512
    return total


@dataclass(frozen=True)
class Scenario:
    system: System
    workload: Workload
    folder: Path
    seconds: int
    warmup: int

    def run(self) -> Results:
        system, workload = self.system, self.workload
        results = Results(system.name)
        warm_up_updates, timed_updates = workload.split_updates(self.folder)
        system.prepare_writes(workload.rows, [warm_up_updates, timed_updates])
        os.sync()  # Or the system's own syncs would wait for what the harness wrote.

        results.operations[LOAD] = self._measure(LOAD, lambda: system.load(workload.rows))
        self._compact()
        results.disk_bytes = _folder_bytes(system.data_folder)
        self._check(updated=False)
        results.operations |= self._measure_reads("")

        system.update(warm_up_updates)
        results.operations[UPDATE] = self._measure(UPDATE, lambda: system.update(timed_updates))
        system.refresh()
        self._check(updated=True)

        # Reverts and updates take turns, so that every write changes a value.
        if (steady_updates := system.steady_updates([workload.reverts, workload.updates])) is not None:
            self._compact()
            with steady_updates as achieved:
                results.under_updates = self._measure_reads(" under updates")
            results.steady_updates = achieved[0]
        results.peak_memory_bytes = system.server.peak_memory_bytes()
        return results

    def _say(self, message: str) -> None:
        progress(f"{self.system.name}: {message}")

    def _compact(self) -> None:
        self._say("compacting")
        self.system.compact()

    def _check(self, updated: bool) -> None:
        self._say("checking answers")
        check_answers(self.system, self.workload, updated)

    def _measure(self, name: str, action: Callable[[], Timing]) -> Measurement:
        self._say(f"{name}: timing")
        cpu_before = self.system.server.cpu_seconds()
        timing = action()
        cpu_seconds = self.system.server.cpu_seconds() - cpu_before
        self._say(f"{name}: {timing.rate:,.0f} a second")
        return Measurement(timing, cpu_seconds)

    def _measure_reads(self, condition: str) -> dict[str, Measurement]:
        measurements = {}
        for read in Read:
            name = read.value + condition
            if self.warmup:
                self._say(f"{name}: warming up")
                self.system.time_reads(read, self.warmup)
            measurements[read.value] = self._measure(name, lambda: self.system.time_reads(read, self.seconds))
        return measurements
