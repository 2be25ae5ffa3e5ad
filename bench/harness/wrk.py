"""Times an HTTP server with wrk, which leaves nearly all the CPU to the server."""

import json
from pathlib import Path

from .console import BenchError
from .process import Command, run
from .system import Timing


def time_posts(url: str, bodies: Path, clients: int, seconds: int) -> Timing:
    """Posts the JSON lines of `bodies` in turn."""
    load: Command = ["--threads", 1, "--connections", clients, "--duration", seconds, "--timeout", 30]
    output = run(["wrk", *load, "--script", Path(__file__).with_suffix(".lua"), url, "--", bodies])
    seen = json.loads(output.splitlines()[-1])
    if seen["errors"] or not seen["requests"]:
        raise BenchError(f"requests to {url} failed:\n{output}")
    return Timing(seen["requests"], seen["seconds"], seen["p50_ms"], seen["p99_ms"])
