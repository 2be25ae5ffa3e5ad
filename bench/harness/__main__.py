"""Options and wiring."""

import argparse
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

from .checks import CHECKED_PAGES
from .cluster import REGION_SERVERS, compare_with_standalone
from .console import BenchError
from .lemon import start_lemon
from .opensearch import start_opensearch
from .opensearch_server import find_or_install
from .report import render
from .scenario import Scenario
from .system import CLIENTS, System
from .workload import Workload, events

# Starts a system in an empty folder, for a workload, with a number of shards.
Starter = Callable[[Path, Workload, int], AbstractContextManager[System]]

_SYSTEMS: dict[str, Callable[[argparse.Namespace], Starter]] = {
    "lemon": lambda options: partial(start_lemon, options.programs),
    "opensearch": lambda options: partial(start_opensearch, find_or_install(options.opensearch_prefix)),
}


def _at_least(least: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return integer


def _absolute(text: str) -> Path:
    return Path(text).resolve()


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Runs LemonTable and OpenSearch one after the other on the events workload, checks their "
        "answers, and prints Markdown tables. A wrong answer or a failed request ends it with status 1.",
    )
    add = parser.add_argument
    add("--rows", type=_at_least(1000), default=1_000_000, help="default: %(default)s")
    add("--seed", type=_at_least(0), default=1, help="of the rows, updates and queries; default: %(default)s")
    add("--seconds", type=_at_least(1), default=20, help="to time each kind of query; default: %(default)s")
    add("--warmup", type=_at_least(0), default=40, help="seconds before each of those; default: %(default)s")
    choose = parser.add_mutually_exclusive_group().add_argument
    choose("--only", choices=_SYSTEMS, help="run one system; its answers are still checked")
    choose("--cluster", action="store_true", help="compare the CPU of a cluster with standalone's")
    add("--shards", type=_at_least(1), help=f"of each table; default: 1, or {REGION_SERVERS} with --cluster")
    add("--work", type=_absolute, metavar="DIR", help="run in this folder, and keep the generated data there")
    add(
        "--opensearch-prefix",
        type=_absolute,
        metavar="DIR",
        default=os.environ.get("LEMON_OPENSEARCH_PREFIX") or None,
        help="a conda prefix that holds OpenSearch; default: $LEMON_OPENSEARCH_PREFIX, or else micromamba "
        "installs one in a cache folder",
    )
    add("--programs", type=_absolute, metavar="DIR", default="build/bin", help="default: %(default)s")
    options = parser.parse_args()
    options.shards = options.shards or (REGION_SERVERS if options.cluster else 1)
    return options


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="lemon-bench-", dir=parent) as name:
        os.chmod(name, 0o755)  # A server may run as another user.
        yield Path(name)


def _benchmark(options: argparse.Namespace) -> str:
    names = [] if options.cluster else [name for name in _SYSTEMS if options.only in (None, name)]
    starters = [_SYSTEMS[name](options) for name in names]
    # Not /tmp, which is often in memory, where a sync costs nothing.
    with _scratch_folder(options.work or Path("/var/tmp")) as scratch:
        workload = events(options.programs, options.work or scratch, options.rows, options.seed)
        conditions = (
            f"{workload.description}; shards: {options.shards}; cores: {len(os.sched_getaffinity(0))}; "
            f"{CLIENTS} clients, timed for {options.seconds} s after {options.warmup} s of warm-up.\n"
            f"All {len(workload.queries):,} counts and {CHECKED_PAGES} pages were right, after the load"
        )
        if options.cluster:
            return f"{conditions}.\n\n" + compare_with_standalone(
                options.programs, scratch, workload, options.shards, options.seconds, options.warmup
            )
        results = []
        for start in starters:
            with _scratch_folder(scratch) as folder, start(folder, workload, options.shards) as system:
                results.append(Scenario(system, workload, folder, options.seconds, options.warmup).run())
    conditions += " and after the updates.\nWrites are counted in rows, and their latencies are of batches."
    return render(conditions, results)


def main() -> int:
    options = _parse_options()
    for ending in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        print(_benchmark(options))
    except (BenchError, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
