"""Compiled programs, and how chains are spread over cores, devices and hosts.

On one CPU device each core takes one chain. Otherwise chains are a batch axis, sharded over all the devices. With
several processes, each runs the same host code on the same input, and the results are gathered to all.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from threading import Lock
from typing import Any, TypeVar

import jax
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from jaxmap.runtime.parallel import in_parallel

T = TypeVar("T")
_BYTES_PER_CELL = 128  # of a chain's working arrays and kept states, for each of `Shape.cells`, with four states
_SPLIT, _WHOLE = PartitionSpec("batch"), PartitionSpec()
_CPU_OPTIONS = {"xla_cpu_prefer_vector_width": 512}  # where the CPU has it; XLA stops at 256 bits unless asked
_compiling = Lock()
_log = logging.getLogger(__name__)


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def key_bits(rng: np.random.Generator) -> np.ndarray:
    """A fresh key for `run`. It is made on the host, since each eager JAX operation costs a compile."""
    return rng.integers(2**32, size=2, dtype=np.uint32)


def batch_size(jobs: int, cells: int) -> int:
    """An accelerator takes as many jobs as fit in half its memory, in a power of two so that shapes recur."""
    devices = jax.device_count()
    if on_cpu():
        return devices
    room = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", 2**33) // 2 // (cells * _BYTES_PER_CELL)
    return devices * min(2 ** ((jobs - 1) // devices).bit_length(), 2 ** max(room.bit_length() - 1, 0))


def batches(jobs: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (jobs[first : first + size] for first in range(0, len(jobs), size))


def each(work: Callable[[Any], None], jobs: Sequence[Any]) -> None:
    """Do jobs that call `run`: in threads on one device, and in turn on several, which must all agree on the order."""
    if jax.device_count() == 1:
        in_parallel(work, jobs)
    else:
        for job in jobs:
            work(job)


def _mesh(size: int) -> Mesh | None:
    """For a batch that the devices can share evenly."""
    devices = jax.devices()
    return Mesh(np.array(devices), "batch", (AxisType.Auto,)) if len(devices) > 1 and size % len(devices) == 0 else None


def stacked(jobs: Sequence[Any], size: int) -> Any:
    """The pytrees of a batch as one, filled up to `size` with copies of the last."""
    if size == 1:
        return jobs[0]
    return jax.tree.map(lambda *leaves: np.stack(leaves), *jobs, *[jobs[-1]] * (size - len(jobs)))


def spread(jobs: Sequence[Any], size: int) -> Any:
    """`stacked`, with each device holding its share."""
    batch = stacked(jobs, size)
    if (mesh := _mesh(size)) is None:
        return batch if on_cpu() else jax.device_put(batch)
    sharding = NamedSharding(mesh, _SPLIT)
    return jax.tree.map(lambda leaf: jax.make_array_from_callback(leaf.shape, sharding, leaf.__getitem__), batch)


def fetched(arrays: Any) -> Any:
    """On the host, whole, wherever their shards are."""
    if all(getattr(leaf, "is_fully_addressable", True) for leaf in jax.tree.leaves(arrays)):
        return jax.tree.map(np.asarray, arrays)
    from jax.experimental.multihost_utils import process_allgather

    return process_allgather(arrays, tiled=True)


def unstacked(batch: Any, count: int, size: int) -> list[Any]:
    batch = fetched(batch)
    return [batch] if size == 1 else [jax.tree.map(lambda leaf, job=job: leaf[job], batch) for job in range(count)]


def jitted(function: Callable[..., Any], plan: Any, batched: bool, mesh: Mesh | None = None) -> Any:
    """`function(key, *arrays, *shared, plan=plan)` as a program of key bits, arrays and shared arrays.

    If `batched`, the first two have a leading batch axis.
    """

    def from_bits(bits: jax.Array, arrays: tuple[Any, ...], shared: tuple[Any, ...]) -> Any:
        # Philox draws five times faster than the default generator on a CPU, but XLA fails to partition it.
        key = jax.random.wrap_key_data(bits, impl="philox4x32" if mesh is None else "threefry2x32")
        return function(key, *arrays, *shared, plan=plan)

    program = jax.vmap(from_bits, (0, 0, None)) if batched else from_bits
    if mesh is not None:  # jobs never talk to each other, so there is nothing for the check of varying axes to protect
        program = jax.shard_map(
            program, mesh=mesh, in_specs=(_SPLIT, _SPLIT, _WHOLE), out_specs=_SPLIT, check_vma=False
        )
    return jax.jit(program)


@cache
def _compiled(function: Callable[..., Any], plan: Any, tree: Any, leaves: tuple[Any, ...], mesh: Mesh | None) -> Any:
    start = time.perf_counter()
    arguments = jax.tree.unflatten(tree, [jax.ShapeDtypeStruct(*leaf) for leaf in leaves])
    with jax.enable_x64(False), jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
        lowered = jitted(function, plan, arguments[0].ndim > 1, mesh).lower(*arguments)
        program = lowered.compile(_CPU_OPTIONS if on_cpu() else {})
    _log.info("compiled %s in %.2f s", function.__name__, time.perf_counter() - start)
    return program


def run(function: Callable[..., Any], plan: Any, bits: Any, *arrays: Any, shared: tuple[Any, ...] = ()) -> Any:
    """Call `function` compiled for these shapes. Threads that need one program wait for a single compile."""
    sharding = getattr(bits, "sharding", None)
    mesh = sharding.mesh if isinstance(sharding, NamedSharding) else None
    leaves, tree = jax.tree.flatten((bits, arrays, shared))
    shapes = tuple((leaf.shape, leaf.dtype) for leaf in leaves)
    with _compiling:
        program = _compiled(function, plan, tree, shapes, mesh)
    return program(bits, arrays, shared)
