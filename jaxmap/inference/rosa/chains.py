"""The chains of the 2002 model: their inputs, their starts, and their traces."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from jaxmap.genetics.miscoding import TYPICAL
from jaxmap.inference.chains import Arrays, Chain, Driver, Leg
from jaxmap.inference.shapes import bucket
from jaxmap.inference.start import padded
from jaxmap.inference.tour import recombination_entropy, shortened
from jaxmap.sampler.pinned import Patterns, PinnedPlan, Priors, Trace, run_pinned
from jaxmap.sampler.state import Group, State

PLAN = PinnedPlan()
_RANDOM_START = 12  # up to this many markers, chains start from wholly random orders


def pinned_group(likelihood: np.ndarray) -> Group:
    """From (2, markers, individuals) likelihoods: 2 and 0 for a call, and 1 twice where it is missing."""
    _, markers, individuals = likelihood.shape
    arrays = likelihood.astype(np.float32), np.full(markers, 2, np.float32), np.zeros((markers, 1, 1), np.float32)
    unused = np.zeros((individuals, 1), np.float32), np.zeros(2, np.float32)
    return Group._make([*arrays, *unused, *np.array([markers, individuals, markers], np.int32)])


def signs_of(group: Group) -> np.ndarray:
    """(markers, individuals) calls as -1 and 1, and 0 where they are missing."""
    return np.asarray(group.likelihood[1]) - 1


def patterns_of(groups: Sequence[Group]) -> list[Patterns]:
    """Padded alike, with patterns that nobody has."""
    found = []
    for group in groups:
        signs = signs_of(group).astype(np.int8)
        first_call = np.take_along_axis(signs, abs(signs).argmax(0)[None], 0)
        found.append(np.unique(signs * first_call, axis=1, return_counts=True))
    size = bucket(max(len(counts) for _, counts in found), 16)
    patterns = []
    for signs, counts in found:
        signs = padded(signs.astype(np.float32), (len(signs), size))
        arrays: Any = np.stack([1 - signs, 1 + signs]), padded(counts.astype(np.float32), (size,))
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
    signs = signs_of(group)
    correlation = signs @ signs.T / (abs(signs) @ abs(signs).T + 2)  # shrunk where few calls are shared
    return shortened(order, recombination_entropy(np.maximum(correlation, 0)))


def first_state(group: Group, priors: Priors, rng: np.random.Generator) -> State:
    """A random start. Its inherited states are the calls."""
    order = _first_order(group, priors, rng)
    fraction = np.r_[0.5, rng.uniform(0.01, 0.4, len(order) - 1)].astype(np.float32)[:, None, None]
    error = 0.002 * 100 ** rng.random() if priors.error_is_free else 0  # from 0.2% to 20%, even in the log
    arrays: dict[str, Any] = {
        "locus": np.argsort(order).astype(np.int32),
        "paths": (signs_of(group)[order] == 1).astype(np.int8),
        "fraction": fraction.reshape(1, -1),
        "transitions": np.where(np.eye(2, dtype=bool), 1 - fraction, fraction),
        "error": np.full(len(order), error, np.float32),
        "gap_prior": np.zeros((1, 2), np.float32),
        "error_prior": np.zeros(2, np.float32),
        "coding": np.zeros((len(order), 1), np.int32),
        "level": np.full(int(group.individuals), TYPICAL, np.int32),
        "shared": np.zeros(len(order), np.float32),
        "shared_prior": np.zeros(2, np.float32),
    }
    return State(**arrays, shown=arrays["paths"])


def joined(traces: Sequence[Trace]) -> Trace:
    return jax.tree.map(lambda *leaves: np.concatenate(leaves, 1), *traces)


def pinned_chains(groups: Sequence[Group], priors: Priors, seed: Any) -> list[Chain]:
    """One for each of two or more groups of one shape, which are usually the same group."""
    return [
        Chain(run_pinned, PLAN, (group, patterns, priors), first_state(group, priors, rng), rng)
        for group, patterns, rng in zip(
            groups, patterns_of(groups), np.random.default_rng(seed).spawn(len(groups)), strict=True
        )
    ]


def stride(chains: Sequence[Chain]) -> int:
    """Iterations of all the chains in one call of the program."""
    return len(chains) * PLAN.sweeps * PLAN.iterations


def held_at(chain: Chain, error: float) -> Chain:
    """A copy whose miscoding rate stays at this value."""
    *data, priors = chain.inputs
    rates: Any = np.full_like(chain.state.error, error)
    state = chain.state._replace(error=rates)
    return replace(chain, state=state, inputs=(*data, priors._replace(error_is_free=np.array(False))))


def run(
    driver: Driver, chains: Sequence[Chain], iterations: int, keep: Callable[[State], Arrays] = lambda _: []
) -> tuple[Trace, np.ndarray, list[Arrays]]:
    """Make at least this many iterations among the chains.

    Returns their (chains, iterations) trace, what each kernel accepted, and what `keep` made of each one's sweeps.
    """

    def kept(records: tuple[State, Trace, np.ndarray]) -> Arrays:
        return [records[2][None], *map(np.asarray, records[1]), *keep(records[0])]

    results, cut = (
        driver.step([Leg(chain, -(-iterations // stride(chains)), kept) for chain in chains]),
        1 + len(Trace._fields),
    )
    accepted, *trace = map(np.stack, zip(*(arrays[:cut] for arrays in results), strict=True))
    return Trace._make(trace), accepted.mean((0, 1)), [arrays[cut:] for arrays in results]
