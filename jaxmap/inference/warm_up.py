"""Bring chains from the draft to the posterior. Nothing here need leave the posterior invariant."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress

import numpy as np

from jaxmap.inference.chains import Driver, Leg
from jaxmap.inference.draws import junctions
from jaxmap.inference.group_chains import RECORDS, SCATTER, GroupChains, advance, heat
from jaxmap.inference.parents import measured
from jaxmap.inference.polish import polished
from jaxmap.inference.priors import pool_priors
from jaxmap.runtime.parallel import in_parallel

ANNEALINGS = 3
_AVERAGED = 3  # the last records of an annealing, whose miscoding rates start the next
_DECISIVE = 8  # crossovers or miscalls, each of which has odds of about a hundred to one against it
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


def leave_worse_modes(group: GroupChains) -> bool:
    """Restart near the best chain any that needs far more crossovers and miscalls. Returns whether there was one."""
    events = np.array(
        [
            junctions(measured(draws, group.sampled, group.family))[1].sum(1)
            + group.calls * np.array([draw.miscoding for draw in draws])
            for draws in group.draws
        ]
    )
    excess = events.mean(1) - events.mean(1).min()
    is_worse = excess > max(_DECISIVE, events.std(1).max())
    draw, error, coding = group.records[excess.argmin()][-1]
    for chain in compress(group.chains, is_worse):
        position = polished(draw) + chain.rng.normal(0, SCATTER, group.size.markers)
        chain.state = group.state_at(position, coding, error)._replace(level=chain.state.level)
    return bool(is_worse.any())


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
