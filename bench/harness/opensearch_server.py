"""Installs OpenSearch, and runs one node of it on loopback."""

import os
import pwd
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .conda import find_or_install
from .console import BenchError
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


def find_opensearch(prefix: Path | None) -> Path:
    return find_or_install("opensearch", [_PACKAGE], _DISTRIBUTION, prefix)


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
