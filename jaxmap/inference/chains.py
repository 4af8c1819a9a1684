"""The one driver of chains: it moves many on at once, and keeps a journal from which a stopped run resumes.

Given what its chains return, the rest of a run is quick and decides the same again. So a resumed run starts from the
top, and reads back the steps that the stopped one finished.
"""

from __future__ import annotations

import json
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from jaxmap.inference import device
from jaxmap.runtime.checkpoint import digest
from jaxmap.runtime.parallel import in_parallel
from jaxmap.runtime.progress import Progress
from jaxmap.sampler.state import State

Arrays = list[np.ndarray]


@dataclass(eq=False)
class Chain:
    program: Callable[..., tuple[State, Any]]
    """Takes a key, the state, the inputs and `plan`. Returns the last state and its records."""
    plan: Hashable
    inputs: tuple[Any, ...]
    state: State
    rng: np.random.Generator

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.state.locus), *self.state.paths.shape


class Leg(NamedTuple):
    """A chain's part in one step of a run."""

    chain: Chain
    calls: int
    keep: Callable[[Any], Arrays]
    """What to keep of each call's records. The calls' arrays are joined along their first axis."""
    inputs: tuple[Any, ...] = ()
    """After the chain's own."""
    shared: tuple[Any, ...] = ()
    """Scalars, after those."""


class Driver:
    """With `together`, a step's chains share one call on a CPU too, which suits very small ones."""

    def __init__(self, progress: Progress | None = None, together: bool = False) -> None:
        self.progress, self._together = progress or Progress(), together
        self._batch_sizes: dict[Hashable, int] = {}
        self._steps, self._task = 0, ""
        self._recalled: deque[list[Arrays]] = deque()
        self._unsaved: list[list[Arrays]] = []

    def step(self, legs: Sequence[Leg]) -> list[Arrays]:
        """What each leg kept. A file of the journal holds the steps since the last, and is named for the first."""
        if (checkpoint := self.progress.checkpoint) is None or not legs:
            return self._run(legs)
        if not (self._recalled or self._unsaved):
            self._task = f"from-{self._steps}-{digest([leg.chain.shape for leg in legs])}"
            self._recalled = _by_step(checkpoint.load(self._task) or {})
        self._steps += 1
        if self._recalled:
            return [_restored(leg.chain, arrays) for leg, arrays in zip(legs, self._recalled.popleft(), strict=True)]
        results = self._run(legs)
        self._unsaved.append([[*_arrays_of(leg.chain), *kept] for leg, kept in zip(legs, results, strict=True)])
        if checkpoint.save_if_due(self._task, lambda: _by_name(self._unsaved)):
            self._unsaved = []
        return results

    def _batches(self, legs: Sequence[Leg]) -> list[tuple[Sequence[Leg], int]]:
        """The largest first. A program keeps the size of its first batch, so that fewer chains need no new compile."""
        programs: dict[Hashable, dict[Hashable, list[Leg]]] = defaultdict(lambda: defaultdict(list))
        for leg in sorted(legs, key=lambda leg: -_cells(leg.chain)):
            programs[leg.chain.plan, leg.chain.shape][leg.calls, leg.shared].append(leg)
        batches = []
        for program, alike in programs.items():
            members = [leg for some in alike.values() for leg in some]
            size = len(members) if self._together else device.batch_size(len(members), _cells(members[0].chain))
            size = self._batch_sizes.setdefault(program, size)
            batches += [(batch, size) for some in alike.values() for batch in device.batches(some, size)]
        return batches

    def _run(self, legs: Sequence[Leg]) -> list[Arrays]:
        kept: dict[Chain, list[Arrays]] = defaultdict(list)

        def work(job: tuple[Sequence[Leg], int]) -> None:
            batch, size = job
            chains, (first, calls, _, _, shared) = [leg.chain for leg in batch], batch[0]
            inputs = device.spread([leg.chain.inputs + leg.inputs for leg in batch], size)
            state = device.spread([chain.state for chain in chains], size)
            for _ in range(calls):
                keys = device.spread([device.key_bits(chain.rng) for chain in chains], size)
                state, records = device.run(first.program, first.plan, keys, state, *inputs, shared=shared)
                pairs = list(zip(batch, device.unstacked(records, len(batch), size), strict=True))
                reduced = (map if self._together else in_parallel)(lambda pair: pair[0].keep(pair[1]), pairs)
                for chain, arrays in zip(chains, reduced, strict=True):
                    kept[chain].append(arrays)
                    self.progress.step()
            for chain, last in zip(chains, device.unstacked(state, len(batch), size), strict=True):
                chain.state = last

        device.each(work, self._batches(legs))
        return [[np.concatenate(parts) for parts in zip(*kept[leg.chain], strict=True)] for leg in legs]


def _cells(chain: Chain) -> int:
    markers, loci, individuals = chain.shape
    return (markers + loci) * individuals


def _arrays_of(chain: Chain) -> Arrays:
    return [np.array(json.dumps(chain.rng.bit_generator.state)), *map(np.asarray, chain.state)]


def _restored(chain: Chain, arrays: Arrays) -> Arrays:
    """From a list that begins with what `_arrays_of` gave. The rest of it is returned."""
    end = 1 + len(chain.state)
    chain.rng.bit_generator.state, chain.state = json.loads(arrays[0].item()), State._make(arrays[1:end])
    return arrays[end:]


def _by_name(steps: Sequence[list[Arrays]]) -> dict[str, np.ndarray]:
    return {
        f"{step}.{leg}.{part}": array
        for step, legs in enumerate(steps)
        for leg, arrays in enumerate(legs)
        for part, array in enumerate(arrays)
    }


def _by_step(named: dict[str, np.ndarray]) -> deque[list[Arrays]]:
    steps: dict[str, dict[str, Arrays]] = defaultdict(lambda: defaultdict(list))
    for name, array in named.items():  # in the order of writing
        step, leg, _ = name.split(".")
        steps[step][leg].append(array)
    return deque(list(legs.values()) for legs in steps.values())
