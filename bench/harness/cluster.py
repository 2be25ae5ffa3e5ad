"""What a cluster costs in CPU beside a standalone server, with every process and the client counted."""

import os
import resource
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .checks import check_answers
from .console import progress
from .lemon import Lemon, start_lemon, start_lemond
from .process import Command, Daemon, daemon, free_port
from .report import table, verdict
from .scenario import LOAD
from .system import Timing
from .workload import Read, Workload

REGION_SERVERS = 3
# The most CPU that the cluster should spend, as a multiple of standalone's.
_TARGETS = {Read.COUNT.value: 3, Read.PAGE.value: 2, LOAD: 3.5}
_READS = [Read.COUNT, Read.PAGE]
_ZOOKEEPER = Path(__file__).parents[2] / "docs/examples/zookeeper.sh"


@dataclass(frozen=True)
class _Cost:
    rate: float
    servers_us: float
    client_us: float

    @property
    def total_us(self) -> float:
        return self.servers_us + self.client_us


@contextmanager
def _start_cluster(
    programs: Path, folder: Path, workload: Workload, shards: int
) -> Iterator[tuple[Lemon, list[Daemon]]]:
    """A coordinator and the region servers, each with a copy of every shard, and all their processes."""
    folder.mkdir()
    port = free_port()
    with ExitStack() as stack:
        zookeeper = stack.enter_context(daemon([_ZOOKEEPER, folder / "zk", port], folder / "zookeeper.log"))
        zookeeper.wait_until((folder / "zk/version-2/snapshot.0").exists)
        processes = [zookeeper]
        role: Command = ["--zookeeper", f"127.0.0.1:{port}", "--role"]
        for home in (folder / f"region-{number}" for number in range(REGION_SERVERS)):
            flags: Command = [*role, "region", "--data", home / "data"]
            processes.append(stack.enter_context(start_lemond(programs, home, flags))[0])
        coordinator, address = stack.enter_context(start_lemond(programs, folder, [*role, "coordinator"]))
        lemon = Lemon(coordinator, address, programs, folder, workload)
        coordinator.wait_until(lambda: lemon.live_servers() == REGION_SERVERS + 1)
        lemon.create_table(shards, REGION_SERVERS)
        yield lemon, [*processes, coordinator]


def _cost(name: str, servers: Sequence[Daemon], action: Callable[[], Timing]) -> _Cost:
    def cpu_seconds() -> tuple[float, float]:
        clients = resource.getrusage(resource.RUSAGE_CHILDREN)  # Of children that have ended.
        return sum(server.cpu_seconds() for server in servers), clients.ru_utime + clients.ru_stime

    progress(f"{name}: timing")
    before = cpu_seconds()
    timing = action()
    spent = ((end - start) / timing.operations * 1e6 for start, end in zip(before, cpu_seconds()))
    return _Cost(timing.rate, *spent)


def _costs(
    lemon: Lemon, servers: Sequence[Daemon], workload: Workload, seconds: int, warmup: int
) -> dict[str, _Cost]:
    os.sync()
    costs = {LOAD: _cost(LOAD, servers, lambda: lemon.load(workload.rows))}
    lemon.compact()
    check_answers(lemon, workload, _READS)
    for read in _READS:
        if warmup:
            lemon.time_reads(read, warmup)
        costs[read.value] = _cost(read.value, servers, lambda: lemon.time_reads(read, seconds))
    return costs


def _figures(cost: _Cost) -> list[str]:
    return [f"{cost.rate:,.0f}", *(f"{us:,.1f}" for us in (cost.servers_us, cost.client_us, cost.total_us))]


def compare_with_standalone(
    programs: Path, folder: Path, workload: Workload, shards: int, seconds: int, warmup: int
) -> str:
    """Runs one and then the other, with the same shards, and gives the results as Markdown."""
    with start_lemon(programs, folder / "standalone", workload, shards) as lemon:
        standalone = _costs(lemon, [lemon.server], workload, seconds, warmup)
    with _start_cluster(programs, folder / "cluster", workload, shards) as (lemon, processes):
        before = lemon.epochs()
        cluster = _costs(lemon, processes, workload, seconds, warmup)
        after = lemon.epochs()

    rows = []
    for operation, target in _TARGETS.items():
        ratio = cluster[operation].total_us / standalone[operation].total_us
        outcome = verdict(f"at most {target}x", ratio <= target)
        rows.append([operation, "standalone", *_figures(standalone[operation]), "", ""])
        rows.append([operation, "cluster", *_figures(cluster[operation]), f"{ratio:.2f}x", outcome])
    heading = ["Operation", "System", "Per second", "Servers, us", "Client, us", "All, us", "Ratio", "Target"]
    return (
        f"CPU for each query or loaded row. The cluster is ZooKeeper, a coordinator and {REGION_SERVERS} "
        "region servers, each with a copy of every shard.\n\n"
        f"{table(heading, rows, text_columns=2)}\n\n"
        f"Each shard's epoch was {before} before the load, and {after} at the end. "
        f"{verdict('No failover under full load', before == after)}."
    )
