"""Saying early, not after an hour, that a job will not fit in memory.

Both estimates are of the bytes that are still to be taken. `python -m experiments.speed memory` sets them beside the
measured peaks, which they must exceed.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress

import psutil

from jaxmap.errors import InputError
from jaxmap.runtime.parallel import control_groups, cores

_log = logging.getLogger(__name__)

_IMPORTS = 300 * 2**20  # JAX, and the draft's tiles
_PROGRAMS = 850 * 2**20  # JAX, and a few compiles
_MARKER = 700  # its row in the tables, and its loci in the kept draws
_PAIR = 35  # of individuals, which are all compared in search of repeats
_LANDMARK_CALL, _MOST_LANDMARKS = 60, 12_000
_RUNNING_CELL, _RUNNING_STATE, _WAITING_STATE = 80, 20, 4
_DRAWN_INDIVIDUAL = 4000  # its junctions in all the draws of one chain

# For each version of control groups: the file of the limit, and the counts of what cannot be reclaimed.
_CGROUP_NAMES = {2: ("memory.max", ("anon", "shmem")), 1: ("memory.limit_in_bytes", ("total_rss", "total_shmem"))}


def needed_to_group(individuals: int, markers: int) -> int:
    landmark_calls = min(markers, _MOST_LANDMARKS) * individuals
    return _IMPORTS + _MARKER * markers + _PAIR * individuals**2 + _LANDMARK_CALL * landmark_calls


def needed_to_sample(individuals: int, markers: int, rows: Sequence[int], states: int, chains: int) -> int:
    """`rows` has each group's sampled markers plus its loci. A cell is one of those in one individual."""
    at_once = min(cores(), chains * len(rows))
    running = at_once * max(rows, default=0) * (_RUNNING_CELL + _RUNNING_STATE * states)
    waiting = sum(rows) * _WAITING_STATE * states + len(rows) * chains * _DRAWN_INDIVIDUAL
    return _PROGRAMS + _MARKER * markers + individuals * (running + waiting)


def _room_in_cgroups() -> Iterator[int]:
    """Under each limit on this process's control group or one above it. Cached files are given back on demand."""
    for version, folder in control_groups("memory"):
        limit, held = _CGROUP_NAMES[version]
        with suppress(OSError, ValueError):  # no limit at this level
            counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            yield int((folder / limit).read_text()) - sum(int(counts.get(kind, 0)) for kind in held)


def available() -> int:
    """The machine's free memory, or less under a container's or a batch job's limit."""
    return max(min([psutil.virtual_memory().available, *_room_in_cgroups()]), 0)


def check_memory(need: int, work: str, source: str, shape: tuple[int, ...]) -> None:
    """`shape` is that of the calls."""
    _log.info(
        "memory: %d MiB in use, and %s needs up to %d more", psutil.Process().memory_info().rss >> 20, work, need >> 20
    )
    if need > (free := available()):
        individuals, markers = shape
        raise InputError(
            f"{source}: {work} {markers:,} markers in {individuals:,} individuals needs about "
            f"{need / 2**30:.1f} GiB more memory, and {free / 2**30:.1f} GiB is free. Use a larger machine or fewer "
            "cores, or map a subset of the markers and add the rest with `jaxmap place`."
        )
