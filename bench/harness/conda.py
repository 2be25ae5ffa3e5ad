"""Finds or installs the peers, which come from conda-forge."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from .console import BenchError, progress
from .process import run


def _cached_prefix(name: str) -> Path:
    # The unprivileged user that runs OpenSearch for root cannot read root's home.
    cache = "/var/cache" if os.geteuid() == 0 else os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache) / "lemon-bench" / name


def find_or_install(name: str, packages: Sequence[str], landmark: str, prefix: Path | None) -> Path:
    """The conda prefix that holds a peer: the given one, which has to have the path `landmark`, or one in
    the user's cache."""
    if prefix is not None:
        if not (prefix / landmark).exists():
            raise BenchError(f"{prefix} is not a conda prefix with {name}: it has no {landmark}")
        return prefix
    prefix = _cached_prefix(name)
    complete = prefix / f".installed-{packages[-1]}"
    if not complete.exists():
        if shutil.which("micromamba") is None:
            raise BenchError(
                f"{name} is installed with micromamba, which is not on the PATH. Install micromamba, or name "
                f"a conda prefix that holds {' '.join(packages)} with --{name}-prefix, or pass --only lemon"
            )
        progress(f"Installing {name} in {prefix}")
        shutil.rmtree(prefix, ignore_errors=True)
        channel = ["--override-channels", "--channel", "conda-forge"]
        run(["micromamba", "create", "--yes", "--prefix", prefix, *channel, *packages])
        complete.touch()
    return prefix
