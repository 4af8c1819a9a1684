"""The chains of one group, moved on together by one compiled program."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np

from jaxmap.grouping.tour import recombination_entropy, shortened
from jaxmap.inference import device
from jaxmap.inference.shapes import bucket
from jaxmap.inference.start import padded
from jaxmap.sampler.pinned import Patterns, PinnedPlan, Priors, Trace, run_pinned
from jaxmap.sampler.state import Group, State

_RANDOM_START = 12  # up to this many markers, chains start from wholly random orders


def pinned_group(shares: np.ndarray) -> Group:
    """From (2, markers, individuals) evidence: 1 and 0 for a call, and one half twice where it is missing."""
    _, markers, individuals = shares.shape
    sizes = np.array([markers, individuals, markers], np.int32)
    arrays: Any = shares.astype(np.float32), np.full(markers, 2, np.float32), *sizes
    return Group(*arrays)


def patterns_of(groups: Sequence[Group]) -> list[Patterns]:
    """Padded alike, with patterns that nobody has."""
    found = []
    for group in groups:
        signs = np.asarray(group.evidence[1] - group.evidence[0], np.int8)
        first_call = np.take_along_axis(signs, abs(signs).argmax(0)[None], 0)
        found.append(np.unique(signs * first_call, axis=1, return_counts=True))
    size = bucket(max(len(counts) for _, counts in found), 16)
    patterns = []
    for signs, counts in found:
        signs = padded(signs.astype(np.float32), (len(signs), size))
        arrays: Any = np.stack([1 - signs, 1 + signs]) / 2, padded(counts.astype(np.float32), (size,))
        patterns.append(Patterns(*arrays))
    return patterns


def _first_order(group: Group, priors: Priors, rng: np.random.Generator) -> np.ndarray:
    weights = np.asarray(priors.log_weights)
    if weights[-1] == -np.inf:
        return np.asarray(priors.orders)[rng.choice(np.flatnonzero(weights > -np.inf))]
    order = rng.permutation(int(group.markers))
    if len(order) <= _RANDOM_START:
        return order
    # A long row would take the chain too long to untangle, so each random order is first improved by 2-opt.
    signs = np.asarray(group.evidence[1] - group.evidence[0])
    correlation = signs @ signs.T / (abs(signs) @ abs(signs).T + 2)  # shrunk where few calls are shared
    return shortened(order, recombination_entropy(np.maximum(correlation, 0)))


def first_state(group: Group, priors: Priors, rng: np.random.Generator) -> State:
    """A random start. Its inherited states are the calls."""
    order = _first_order(group, priors, rng)
    fraction = np.r_[0.5, rng.uniform(0.01, 0.4, len(order) - 1)].astype(np.float32)[:, None, None]
    error = 0.002 * 100 ** rng.random() if priors.error_is_free else 0  # from 0.2% to 20%, even in the log
    arrays: dict[str, Any] = {
        "locus": np.argsort(order).astype(np.int32),
        "paths": (np.asarray(group.evidence)[1, order] == 1).astype(np.int8),
        "fraction": fraction.reshape(1, -1),
        "transitions": np.where(np.eye(2, dtype=bool), 1 - fraction, fraction),
        "error": np.full(len(order), error, np.float32),
        "gap_prior": np.zeros((1, 2), np.float32),
        "error_prior": np.zeros(2, np.float32),
    }
    return State(**arrays)


def joined(traces: Sequence[Trace]) -> Trace:
    return jax.tree.map(lambda *leaves: np.concatenate(leaves, 1), *traces)


@dataclass(eq=False)
class Team:
    """Every array has a leading axis of chains."""

    group: Group
    patterns: Patterns
    priors: Priors
    state: State
    rng: np.random.Generator
    plan: PinnedPlan

    @classmethod
    def start(
        cls, groups: Sequence[Group], priors: Priors, rng: np.random.Generator, plan: PinnedPlan | None = None
    ) -> Team:
        """A chain for each of two or more groups of one shape, which are usually the same group."""
        states = [first_state(group, priors, rng) for group in groups]
        members = list(zip(groups, patterns_of(groups), [priors] * len(groups), states, strict=True))
        group, patterns, priors, state = jax.device_put(device.stacked(members, len(members)))
        return cls(group, patterns, priors, state, rng, plan or PinnedPlan())

    @property
    def chains(self) -> int:
        return len(self.state.locus)

    @property
    def stride(self) -> int:
        """Iterations of all the chains in one call of the program."""
        return self.chains * self.plan.sweeps * self.plan.iterations

    def arrays(self) -> list[np.ndarray]:
        """All that `run` changes."""
        return [np.array(json.dumps(self.rng.bit_generator.state)), *map(np.asarray, self.state)]

    def restore(self, arrays: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
        """From a list that begins with what `arrays` gave. The rest of it is returned."""
        end = 1 + len(self.state)
        self.rng.bit_generator.state = json.loads(arrays[0].item())
        self.state = jax.device_put(State._make(arrays[1:end]))
        return arrays[end:]

    def held_at(self, error: float) -> Team:
        """A copy whose miscoding rate stays at this value."""
        rates, free = jax.device_put((np.full(self.state.error.shape, error, np.float32), np.zeros(self.chains, bool)))
        return replace(self, state=self.state._replace(error=rates), priors=self.priors._replace(error_is_free=free))

    def run(self, iterations: int, watch: Callable[[State], None] | None = None) -> Trace:
        """Make at least this many iterations among the chains. `watch` sees each call's (chains, sweeps) states."""
        traces = []
        for _ in range(-(-iterations // self.stride)):
            keys = np.stack([device.key_bits(self.rng) for _ in range(self.chains)])
            self.state, states, trace = device.run(
                run_pinned, self.plan, keys, self.state, self.group, self.patterns, self.priors
            )
            traces.append(jax.device_get(trace))
            if watch is not None:
                watch(jax.device_get(states))
        return joined(traces)
