"""A chain on the host, and moving many of them on at once."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count, islice, takewhile
from typing import NamedTuple

import numpy as np

from jaxmap.grouping.sketch import Sketch
from jaxmap.inference import device
from jaxmap.inference.draws import Draw, compact, packed, unpacked
from jaxmap.inference.shapes import Shape
from jaxmap.runtime.parallel import in_parallel
from jaxmap.sampler.state import Group, Inheritance, State
from jaxmap.sampler.sweep import Heat, Plan, run_sweeps

RECORDS = 10  # states that one call of the compiled program returns


class Problem(NamedTuple):
    """One group, ready to sample."""

    sketch: Sketch
    shape: Shape
    plan: Plan
    group: Group
    inheritance: Inheritance
    calls: np.ndarray
    """How many each marker has."""


@dataclass(eq=False)
class Chain:
    problem: Problem
    rng: np.random.Generator
    state: State
    draws: list[Draw] = field(default_factory=list)
    errors: list[np.ndarray] = field(default_factory=list)
    """Each marker's miscoding rate, for each draw."""
    sweeps: int = 0

    def keep(self, states: State, last: int) -> None:
        """Add so many of the last of (RECORDS, ...) states to the draws."""
        group, calls = self.problem.group, self.problem.calls
        records = zip(states.locus, states.fraction, states.paths, states.error, strict=True)
        for locus, fraction, paths, error in islice(records, RECORDS - last, None):
            error = error[: group.markers]
            miscoding = error @ calls / max(calls.sum(), 1)
            paths = paths[: group.loci, : group.individuals]
            self.draws.append(compact(locus[: group.markers], fraction[:, : group.loci], paths, miscoding))
            self.errors.append(error.copy())

    def forget(self, first: int | None = None) -> None:
        """Drop so many of the first draws, or all."""
        del self.draws[:first], self.errors[:first]

    def arrays(self) -> list[np.ndarray]:
        """All that `restore` needs to go on exactly as this chain would."""
        counters = np.array(json.dumps([self.rng.bit_generator.state, self.sweeps]))
        return [
            counters,
            *map(np.asarray, self.state),
            *([np.array(self.errors), *packed(self.draws)] if self.draws else []),
        ]

    def restore(self, arrays: Sequence[np.ndarray]) -> None:
        self.rng.bit_generator.state, self.sweeps = json.loads(arrays[0].item())
        self.state, kept = State._make(arrays[1 : 1 + len(self.state)]), arrays[1 + len(self.state) :]
        self.errors, self.draws = (list(kept[0]), unpacked(kept[1:])) if kept else ([], [])


def snapshot(chains: Sequence[Chain], stages: int) -> dict[str, np.ndarray]:
    """For a checkpoint, with the number of stages that are done."""
    arrays = {
        f"{number}.{part}": array for number, chain in enumerate(chains) for part, array in enumerate(chain.arrays())
    }
    return arrays | {"done": np.array(stages)}


def restore(chains: Sequence[Chain], saved: dict[str, np.ndarray]) -> int:
    """Set the chains as `snapshot` found them, and return its number of stages."""
    for number, chain in enumerate(chains):
        names = takewhile(saved.__contains__, (f"{number}.{part}" for part in count()))
        chain.restore([saved[name] for name in names])
    return int(saved["done"])


def heat(paths: float | np.ndarray = 1.0, placement: float | np.ndarray = 1.0, learn: bool | np.ndarray = True) -> Heat:
    return Heat._make(
        [np.full(RECORDS, paths, np.float32), np.full(RECORDS, placement, np.float32), np.full(RECORDS, learn)]
    )


class Stage(NamedTuple):
    """One pass over the chains."""

    heat: Callable[[Problem], Heat]
    thin: Callable[[Shape], int]
    """Sweeps between records."""
    calls: Callable[[Shape], int] = lambda _: 1
    kept: int = RECORDS
    """How many of each call's last records become draws."""
    then: Callable[[Chain], None] = lambda _: None
    """What to do with each chain afterwards."""


def advance(chains: Sequence[Chain], everyone: Sequence[Chain], stage: Stage, done: Callable[[], None]) -> None:
    """Run `chains` through a stage, keeping their draws, and call `done` as each finishes.

    Batches are sized for `everyone`, so that a later stage with fewer chains needs no new program.
    """
    by_shape = defaultdict(list)
    for chain in chains:
        by_shape[chain.problem.shape, chain.problem.plan].append(chain)
    jobs = []
    for (shape, _), members in sorted(by_shape.items(), key=lambda item: -item[0][0].cells):
        size = device.batch_size(sum(chain.problem.shape == shape for chain in everyone), shape.cells)
        jobs += [(batch, size) for batch in device.batches(members, size)]

    def work(job: tuple[Sequence[Chain], int]) -> None:
        batch, size = job
        problems = [chain.problem for chain in batch]
        fixed = device.spread([(problem.group, problem.inheritance, stage.heat(problem)) for problem in problems], size)
        state = device.spread([chain.state for chain in batch], size)
        thin, calls = stage.thin(problems[0].shape), stage.calls(problems[0].shape)

        for _ in range(calls):
            keys = device.spread([device.key_bits(chain.rng) for chain in batch], size)
            state, states = device.run(run_sweeps, problems[0].plan, keys, state, *fixed, shared=(np.int32(thin),))
            records = zip(batch, device.unstacked(states, len(batch), size), strict=True)
            in_parallel(lambda pair: pair[0].keep(pair[1], stage.kept), list(records))
        for chain, last in zip(batch, device.unstacked(state, len(batch), size), strict=True):
            chain.state, chain.sweeps = last, chain.sweeps + calls * RECORDS * thin
        in_parallel(stage.then, batch)
        for _ in batch:
            done()

    device.each(work, jobs)
