"""The wall time and peak memory of a whole process.

A child's peak starts from that of its parent. So the parent is this file, run as a small process of its own.
"""

from __future__ import annotations

import resource
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple


class Usage(NamedTuple):
    seconds: float
    peak: int
    """Bytes."""
    log: str
    """Its standard error."""


def measured(command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> Usage:
    done = subprocess.run([sys.executable, __file__, *command], env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    seconds, peak = done.stdout.split()
    return Usage(float(seconds), int(peak), done.stderr)


if __name__ == "__main__":
    start = time.perf_counter()
    subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
    unit = 1 if sys.platform == "darwin" else 1024
    print(time.perf_counter() - start, unit * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
