"""Bring chains from the draft to the posterior. Nothing here need leave the posterior invariant."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import Annotated

import numpy as np
from scipy.special import xlogy

from jaxmap.inference.chains import Chain, Driver, Leg
from jaxmap.inference.convergence import r_hat_and_ess
from jaxmap.inference.draws import junctions
from jaxmap.inference.group_chains import RECORDS, SCATTER, GroupChains, Record, advance, heat
from jaxmap.inference.parents import measured
from jaxmap.inference.polish import polished
from jaxmap.inference.priors import pool_priors
from jaxmap.runtime.parallel import in_parallel

ANNEALINGS = 3
_AVERAGED = 3  # the last records of an annealing, whose miscoding rates start the next
_DECISIVE = 30  # nats: as unlikely as six stray crossovers or miscalls
_DENSITY = 100.0  # markers for each unit of decay (50 cM) whose evidence an annealing starts with


def _annealing(group: GroupChains) -> list[Leg]:
    """Weaken the evidence of a dense group at first, so that its crossovers can still slide."""
    power = np.geomspace(min(1.0, _DENSITY * group.sampled.span / group.size.markers + 0.02), 1, RECORDS)
    if group.plan.shuffles:
        return group.legs(heat(power, learn=np.arange(RECORDS) > 2), group.size.thin, kept=_AVERAGED)
    return group.legs(heat(power, np.geomspace(0.5, 1, RECORDS), learn=False), group.size.thin, kept=_AVERAGED)


def _restart(group: GroupChains) -> None:
    """Unfold each chain's last draw, and spread the loci anew."""
    for chain, records in zip(group.chains, group.records, strict=True):
        position = group.sampled.position if group.draft.fixed else polished(records[-1].draw)
        error = np.mean([record.error for record in records[-_AVERAGED:]], 0)
        chain.state = group.state_at(position, records[-1].coding, error)._replace(level=chain.state.level)
    group.forget()


def _cost(events: np.ndarray, trials: np.ndarray | int) -> np.ndarray:
    """Minus the log probability that these of the trials have an event, at their own rate."""
    return events - xlogy(events, events / np.maximum(trials, 1))


def _surprise(group: GroupChains, records: Sequence[Record]) -> Annotated[np.ndarray, "draws"]:
    """At each draw's crossovers and miscalls. Those of a wide gap or a bad marker cost little, and shared ones once."""
    draws, calls = measured([record.draw for record in records], group.sampled, group.family), group.calls
    of_gaps = _cost(junctions(draws)[0], group.size.individuals).sum((1, 2))
    return of_gaps + [
        _cost(calls * np.maximum(error - shared, 0), calls).sum()
        + (_cost(calls * shared, calls) / np.bincount(draw.locus)[draw.locus]).sum()
        for draw, error, _, shared in records
    ]


def _worse_chains(group: GroupChains) -> tuple[list[Chain], Record]:
    """Those that fit far worse than the best, beyond Monte Carlo error; and the last record of the best."""
    surprise = np.array([_surprise(group, records) for records in group.records])
    mean, variance = surprise.mean(1), surprise.var(1) / [r_hat_and_ess(own[None])[1] for own in surprise]
    best = mean.argmin()
    is_worse = mean - mean[best] > np.maximum(_DECISIVE, 2 * np.sqrt(variance + variance[best]))
    return list(compress(group.chains, is_worse)), group.records[best][-1]


def _settling(group: GroupChains) -> list[Leg]:
    """The more markers hold a crossover in place, the more sweeps it takes to slide to where it belongs."""
    # The first record draws the inherited states that a new layout lacks.
    return group.legs(heat(learn=np.arange(RECORDS) > 0), max(2 * group.size.thin, group.size.markers // 500), kept=0)


def warm_up(driver: Driver, groups: Sequence[GroupChains], again: bool = False) -> None:
    """Anneal and restart a few times, or once `again`; then run the chains proper for a while."""
    for _ in range(1 if again else ANNEALINGS):
        advance(driver, "warming up", {group: _annealing(group) for group in groups})
        if not again:
            pool_priors(groups)
        in_parallel(_restart, groups)
    advance(driver, "warming up", {group: _settling(group) for group in groups})


def leave_worse_modes(driver: Driver, groups: Sequence[GroupChains]) -> list[GroupChains]:
    """Warm up again, near the best chain, those that fit far worse. Returns their groups, whose draws are dropped.

    The other chains stay where they are. Restarted too, all would in the end fall into one mode by chance.
    """
    found = {group: verdict for group in groups if (verdict := _worse_chains(group))[0]}
    kept = {chain: chain.state for group, (worse, _) in found.items() for chain in group.chains if chain not in worse}
    for group, (worse, (draw, error, coding, _)) in found.items():
        for chain in worse:
            position = polished(draw) + chain.rng.normal(0, SCATTER, group.size.markers)
            chain.state = group.state_at(position, coding, error)._replace(level=chain.state.level)
    if found:
        warm_up(driver, list(found), again=True)
    for chain, state in kept.items():
        chain.state = state
    return list(found)
