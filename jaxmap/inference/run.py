"""Sample every group: warm up, then draw until the chains agree or the cap is reached."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.grouping.dependence import dependence
from jaxmap.grouping.draft import DraftGroup
from jaxmap.grouping.framework import framework_first
from jaxmap.inference.chains import Driver
from jaxmap.inference.convergence import ORDER_LIMIT, Diagnostics, diagnose, is_steady
from jaxmap.inference.group_chains import RECORDS, GroupChains, advance, heat, plan_for, sparing
from jaxmap.inference.parents import measured
from jaxmap.inference.polish import refined
from jaxmap.inference.pooling import pooled
from jaxmap.inference.posterior import GroupPosterior
from jaxmap.inference.shapes import Shape, loci_for, shapes_for
from jaxmap.inference.warm_up import leave_worse_modes, warm_up
from jaxmap.runtime.parallel import in_parallel
from jaxmap.sampler.sweep import Plan

T = TypeVar("T")
ROUNDS = 6  # of sampling, at most
_SHORT_ROUNDS = 2  # a first miss of a limit is mostly chance, which more draws of the same kind settle
_PRECISE_ORDER = 1.04  # at this R-hat, Monte Carlo error adds 2% to the error in a marker's rank


def lengthening(number: int) -> int:
    """How many times the sweeps of round 0 this round has."""
    return 2 ** max(number + 1 - _SHORT_ROUNDS, 0)


def carried(draws: list[T], number: int) -> list[T]:
    """Those of a chain that stay for this round. The earliest are the likeliest cause of a missed limit.

    The rest are thinned as the round's own will be, or a short stretch of the chain would outweigh a long one.
    """
    return draws[len(draws) // 4 :][:: lengthening(number) // lengthening(number - 1)]


def is_enough(diagnostics: Diagnostics, rounds: int) -> bool:
    """Whether a group may stop after so many. While rounds are short, its order is held to a stricter limit."""
    return diagnostics.converged and (rounds >= _SHORT_ROUNDS or diagnostics.order_r_hat < _PRECISE_ORDER)


def started(
    family: Family, drafts: Sequence[DraftGroup], seed: np.random.SeedSequence, chains: int
) -> list[GroupChains]:
    """Groups that run the same kernels share a few padded shapes."""
    families, individuals = [family.at(draft.markers) for draft in drafts], len(family.individuals)
    framed = in_parallel(
        lambda pair: framework_first(pair[0], refined(*pair)), list(zip(families, drafts, strict=True))
    )
    drafts = [draft for draft, _ in framed]
    sizes = [
        Shape(count, individuals, loci_for(draft.rows(slice(count)), own.cross, individuals))
        for own, (draft, count) in zip(families, framed, strict=True)
    ]
    call_rate = family.has_call(np.concatenate([draft.markers[:100] for draft in drafts])).mean()
    errors = dependence(family, drafts)
    plans = [
        sparing(plan_for(own, size, draft.fixed, call_rate, errors), own, draft)
        for own, size, draft in zip(families, sizes, drafts, strict=True)
    ]
    alike: dict[tuple[Plan, int], list[int]] = defaultdict(list)
    for number, (plan, own) in enumerate(zip(plans, families, strict=True)):
        alike[plan, id(own)].append(number)
    shapes: dict[int, Shape] = {}
    for numbers in alike.values():
        shapes |= dict(zip(numbers, shapes_for([sizes[number] for number in numbers]), strict=True))
    jobs = zip(families, drafts, sizes, map(shapes.get, range(len(drafts))), plans, strict=True)
    return in_parallel(lambda job: GroupChains(*job), [(*job, seed.spawn(chains)) for job in jobs])


def _diagnosed(group: GroupChains) -> Diagnostics:
    draws = [measured(own, group.sampled, group.family) for own in group.draws]
    return diagnose(draws, group.sampled.position)


def _round(
    driver: Driver, number: int, groups: Sequence[GroupChains], diagnostics: dict[GroupChains, Diagnostics]
) -> None:
    for group in groups:
        group.records = [carried(records, number) for records in group.records]
    apart = [
        group
        for group in groups
        if number >= _SHORT_ROUNDS
        and max(diagnostics[group].order_r_hat, diagnostics[group].length_r_hat) >= ORDER_LIMIT
    ]
    for group in apart:
        group.spare_nothing()
    # If each chain of a dense group agrees with itself, they are stuck, not slow: a restart needs no longer round.
    steady = [
        group
        for group in apart
        if diagnostics[group].order_r_hat >= ORDER_LIMIT
        and not group.size.is_sparse
        and all(is_steady(draws, group.sampled.position) for draws in group.draws)
    ]
    stuck = [group for group in leave_worse_modes(driver, apart) if group in steady]
    legs = {
        group: group.legs(
            heat(), group.size.thin * (1 if group in stuck else lengthening(number)), group.size.draws // RECORDS
        )
        for group in groups
    }
    advance(driver, f"sampling {len(groups)} of the groups for longer" if number else "sampling", legs)


def sample_groups(
    family: Family, drafts: Sequence[DraftGroup], seed: np.random.SeedSequence, chains: int, driver: Driver
) -> list[GroupPosterior]:
    if not drafts:
        return []
    groups = waiting = started(family, drafts, seed, chains)
    warm_up(driver, groups)
    diagnostics: dict[GroupChains, Diagnostics] = {}
    for number in range(ROUNDS):
        _round(driver, number, waiting, diagnostics)
        diagnostics |= {group: _diagnosed(group) for group in waiting}
        if not (waiting := [group for group in waiting if not is_enough(diagnostics[group], number + 1)]):
            break
    driver.progress.stage("placing markers", len(groups))
    posteriors = []
    for group in groups:
        posteriors.append(pooled(group, diagnostics[group]))
        driver.progress.step()
    return posteriors
