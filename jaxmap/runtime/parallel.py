"""Keeping every core busy, and knowing which of several processes speaks for all."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cache
from importlib import import_module
from threading import Thread
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def one_blas_thread() -> AbstractContextManager[Any]:
    """Our matrix products are small or already in threads, so those of the BLAS would only spin against ours."""
    return _blas().limit(limits=1)


def cores() -> int:
    """How many threads are worth having: past 32 they wait for the interpreter."""
    return min((len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()) or 1, 32)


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
