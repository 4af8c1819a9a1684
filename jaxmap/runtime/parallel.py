"""Keeping every core busy, and knowing which of several processes speaks for all."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
_MEMBERSHIPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_QUOTA_FILES = {2: ("cpu.max",), 1: ("cpu.cfs_quota_us", "cpu.cfs_period_us")}


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def one_blas_thread() -> AbstractContextManager[Any]:
    """Our matrix products are small or already in threads, so those of the BLAS would only spin against ours."""
    return _blas().limit(limits=1)


def control_groups(controller: str) -> Iterator[tuple[int, Path]]:
    """The version and folder of this process's control group and of each above it, any of which may set a limit."""
    for line in _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else ():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            yield from ((1 if controllers else 2, _CGROUPS / controllers / level) for level in (group, *group.parents))


@cache
def _quota() -> float:
    """The cores' worth of time that a container or a batch job may use, however many it can see."""
    quotas = [math.inf]
    for version, folder in control_groups("cpu"):
        with suppress(OSError, ValueError):  # no limit at this level
            granted, period = map(int, " ".join((folder / name).read_text() for name in _QUOTA_FILES[version]).split())
            quotas += [granted / period] if granted > 0 else []
    return min(quotas)


def cores() -> int:
    """How many threads are worth having: past 32 they wait for the interpreter."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(visible or 1, _quota(), 32))


def in_parallel(work: Callable[[Any], T], jobs: Sequence[Any]) -> list[T]:
    """One thread for each core: a compiled scan runs on one, and NumPy and JAX both release the interpreter."""
    if len(jobs) <= 1:
        return list(map(work, jobs))
    pool = ThreadPoolExecutor(cores())
    try:
        with one_blas_thread():
            return list(pool.map(work, jobs))
    finally:
        pool.shutdown(cancel_futures=True)


def import_meanwhile(*modules: str) -> None:
    """Start slow imports while NumPy works. The later `import` waits for them, and raises whatever they did."""

    def load() -> None:
        with suppress(Exception):
            for module in modules:
                import_module(module)

    Thread(target=load).start()


def is_first_process() -> bool:
    """False only in the further processes of a `jax.distributed` run, which must write nothing."""
    if "jax" not in sys.modules:
        return True
    import jax  # waits, if `import_meanwhile` is halfway through it

    return not jax.distributed.is_initialized() or jax.process_index() == 0
