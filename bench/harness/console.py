"""What the harness tells the user while it runs."""

import sys
import time

_START = time.monotonic()


class BenchError(Exception):
    """Ends the run. The message is all that the user needs."""


def progress(message: str) -> None:
    print(f"[{time.monotonic() - _START:4.0f} s] {message}", file=sys.stderr, flush=True)
