"""Installs OpenSearch, and runs one node of it on loopback."""

import os
import pwd
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .console import BenchError, progress
from .process import Daemon, daemon, run

_PACKAGE = "opensearch=3.5"
_DISTRIBUTION = "libexec/opensearch"
_JAVA_HOME = "lib/jvm"
_HEAP = "6g"
_SETTINGS = """\
discovery.type: single-node
network.host: 127.0.0.1
http.port: 0
transport.port: 0
node.portsfile: true
cluster.routing.allocation.disk.threshold_enabled: false
indices.memory.index_buffer_size: 30%
"""


def _cached_prefix() -> Path:
    # The unprivileged user that runs OpenSearch for root cannot read root's home.
    cache = "/var/cache" if os.geteuid() == 0 else os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache) / "lemon-bench" / "opensearch"


def find_or_install(prefix: Path | None) -> Path:
    """The conda prefix that holds OpenSearch: the given one, or one in the user's cache."""
    if prefix is not None:
        if not (prefix / _DISTRIBUTION).is_dir():
            raise BenchError(f"{prefix} is not a conda prefix with OpenSearch: it has no {_DISTRIBUTION}")
        return prefix
    prefix = _cached_prefix()
    complete = prefix / f".installed-{_PACKAGE}"
    if not complete.exists():
        if shutil.which("micromamba") is None:
            raise BenchError(
                "OpenSearch is installed with micromamba, which is not on the PATH. Install micromamba, "
                "or name a conda prefix that holds conda-forge's opensearch with --opensearch-prefix, "
                "or pass --only lemon"
            )
        progress(f"Installing OpenSearch in {prefix}")
        shutil.rmtree(prefix, ignore_errors=True)
        channel = ["--override-channels", "--channel", "conda-forge"]
        run(["micromamba", "create", "--yes", "--prefix", prefix, *channel, _PACKAGE])
        complete.touch()
    return prefix


def _hand_over(home: Path, prefix: Path, user: pwd.struct_passwd) -> None:
    run(["chown", "-R", f"{user.pw_uid}:{user.pw_gid}", home])
    for needed in home, prefix / _JAVA_HOME:
        try:
            run(["test", "-x", needed], user)
        except BenchError:
            raise BenchError(
                f"OpenSearch does not run as root, and the user {user.pw_name} cannot reach {needed}"
            ) from None


@contextmanager
def opensearch_node(prefix: Path, home: Path) -> Iterator[tuple[Daemon, str]]:
    """The process and its HOST:PORT. It runs from a copy in `home`, since it writes beside its programs."""
    shutil.copytree(prefix / _DISTRIBUTION, home, ignore=shutil.ignore_patterns("logs", "data"))
    for name in "plugins", "logs", "tmp":
        (home / name).mkdir(exist_ok=True)
    (home / "config/opensearch.yml").write_text(_SETTINGS)
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
    if user:
        _hand_over(home, prefix, user)
    environment = {
        "PATH": os.defpath,
        "OPENSEARCH_JAVA_HOME": str(prefix / _JAVA_HOME),
        "OPENSEARCH_JAVA_OPTS": f"-Xms{_HEAP} -Xmx{_HEAP}",
        "OPENSEARCH_TMPDIR": str(home / "tmp"),
    }
    with daemon([home / "bin/opensearch"], home / "logs/console.log", environment, user) as server:
        yield server, server.wait_for_line(home / "logs/http.ports")
