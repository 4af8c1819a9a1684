"""Every kernel leaves the joint distribution of state and data unchanged (Geweke's test, on independent replicates).

A state drawn from the prior is an exact posterior draw for the calls drawn from it, and stays one under a right
kernel. So each statistic's change has mean zero, and its standard error needs no allowance for autocorrelation.
Each kernel also runs with a planted fault, which the same test must catch.
"""

from functools import cache
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jaxmap.simulation.prior import KNOTS, from_prior
from scipy.special import gammaln

from jaxmap.genetics.crosses import cross_named
from jaxmap.inference.shapes import Shape
from jaxmap.inference.start import inheritance_of
from jaxmap.sampler.ends import move_end
from jaxmap.sampler.paths import draw_paths, emissions
from jaxmap.sampler.permutations import reverse_run, shuffle_blocks
from jaxmap.sampler.placement import SHORT_ROW, place_markers
from jaxmap.sampler.rates import LOG_MEAN_RANGE, draw_errors, draw_gaps, gap_marginal
from jaxmap.sampler.state import log_odds
from jaxmap.sampler.sweep import Heat, Plan, sweep

LIMIT = 4.5  # standard errors: with about 400 comparisons, right kernels fail for one seed in 400
LIVELY = (np.log(0.03), np.log(0.2))  # most of the prior has no crossover or miscall, which shows little


def emission_of(state, group):
    return emissions(log_odds(group, state.error), state.locus, len(state.paths))


def paths(key, state, group, inheritance, broken):
    """Fault: the gaps are read one locus late."""
    late = state.transitions.at[1:-1].set(state.transitions[2:])
    seen = state._replace(transitions=jnp.where(broken, late, state.transitions))
    return state._replace(paths=draw_paths(key, seen, emission_of(state, group)).paths)


def placement(key, state, group, inheritance, broken):
    """Fault: the evidence is still a little tempered."""
    return place_markers(key, state, group, log_odds(group, state.error), jnp.where(broken, 0.9, 1))


def gaps(key, state, group, inheritance, broken):
    """Fault: one individual is left out."""
    return draw_gaps(key, state, group._replace(individuals=group.individuals - broken), inheritance)


def errors(key, state, group, inheritance, broken):
    """Fault: the first individual's calls count as missing."""
    unseen = group.evidence.at[..., 0].set(1 / group.classes)
    return draw_errors(key, state, group._replace(evidence=jnp.where(broken, unseen, group.evidence)), KNOTS)


def shuffle(key, state, group, inheritance, broken):
    """Fault: the loci move and their gaps stay behind."""
    one, other = jax.random.split(key)
    moved, emission = shuffle_blocks(one, state, group, emission_of(state, group), 3)
    moved = moved._replace(transitions=jnp.where(broken, state.transitions, moved.transitions))
    return draw_paths(other, moved, emission)


def reversal(key, state, group, inheritance, broken):
    """Fault: the likelihood ratio is a little tempered."""
    power = jnp.where(broken, 0.8, 1)
    return reverse_run(key, state, group, lambda *rows: power * gap_marginal(*rows, state, group, inheritance))


def end(key, state, group, inheritance, broken):
    """Fault: the gaps are read one locus late."""
    one, other = jax.random.split(key)
    late = jnp.where(broken, jnp.roll(state.transitions, -1, 0), state.transitions)
    moved = move_end(one, state._replace(transitions=late), group)._replace(transitions=state.transitions)
    return draw_paths(other, moved, emission_of(moved, group))


def whole_sweep(key, state, group, inheritance, broken):
    """Fault: warm-up has not quite ended."""
    one, other = jax.random.split(key)
    heat, number = Heat(paths=jnp.where(broken, 0.8, 1)), jax.random.bernoulli(one).astype(int)
    return sweep(other, state, group, inheritance, Plan(KNOTS, shuffles=2), heat, number)


class Case(NamedTuple):
    kernel: object
    moves: tuple
    """Statistics that must change in many replicates, since a kernel that does nothing is invariant too."""
    shape: Shape = Shape(7, 8, 7)
    replicates: int = 10_000
    steps: int = 6
    log_gap: tuple = LIVELY
    log_error: tuple = LIVELY


CASES = {
    "paths": Case(paths, ("paths given gaps",), steps=1),
    "whole row": Case(placement, ("place",)),
    "windows": Case(placement, ("place",), Shape(96, 4, SHORT_ROW + 32), replicates=1000, steps=4),
    "gaps": Case(gaps, ("gaps", "gap mean", "gap shape"), log_gap=LOG_MEAN_RANGE),
    "errors": Case(errors, ("errors", "error mean", "error shape"), log_error=LOG_MEAN_RANGE),
    "shuffle": Case(shuffle, ("place", "gaps by place"), Shape(12, 6, 16), replicates=6000, steps=4),
    "reversal": Case(reversal, ("place",), steps=12),
    "end": Case(end, ("place", "errors"), Shape(4, 8, 12), replicates=20_000),
    "sweep": Case(
        whole_sweep,
        ("place", "gaps", "errors", "gap mean", "error mean"),
        log_gap=LOG_MEAN_RANGE,
        log_error=LOG_MEAN_RANGE,
    ),
}
OF_GAPS = ("paths given gaps", "gaps", "gaps by place", "gaps given prior", "junctions given gaps")


def statistics(state, group):
    """One value for each replicate, from the real cells alone, written without the sampler's own functions."""
    count, loci, individuals = state.paths.shape
    rows, place = np.arange(count)[:, None], np.arange(loci)
    marker = np.arange(state.locus.shape[1]) < group.markers[:, None]
    person = np.arange(individuals) < group.individuals[:, None]
    locus = place < group.loci[:, None]
    gap = locus & (place > 0)
    centre = (group.loci[:, None] - 1) / 2

    before = np.roll(state.paths, 1, 1)
    step = np.log(state.transitions[rows[..., None], place[:, None], before, state.paths])
    changes = ((state.paths != before) & person[:, None]).sum(2) * gap
    share = np.take_along_axis(group.evidence, state.paths[rows, state.locus][:, None], 1)[:, 0]
    error, classes = state.error[..., None], group.classes[..., None]
    calls = np.log((1 - error) * share + error * (1 - share) / (classes - 1))
    occupancy = np.zeros((count, loci))
    np.add.at(occupancy, (rows, state.locus), marker)
    log_gap, log_error = np.log(state.fraction), np.log(state.error)
    return {
        "calls": (calls * marker[..., None] * person[:, None]).sum((1, 2)),
        "misfits": ((share == 0) * marker[..., None]).sum((1, 2)),
        "paths given gaps": (step * locus[..., None] * person[:, None]).sum((1, 2)),
        "junctions": changes.sum(1),
        "junctions squared": (changes**2).sum(1),
        "junctions by place": (changes * abs(place - 0.5 - centre)).sum(1),
        "junctions given gaps": (changes * log_gap[:, -1]).sum(1),
        "first states": (state.paths[:, 0] * person).sum(1),
        "heterozygotes": ((state.paths == 1) * locus[..., None] * person[:, None]).sum((1, 2)),
        "clustering": gammaln(occupancy + 0.5).sum(1),
        "place": (state.locus * marker).sum(1),
        "place from centre": (abs(state.locus - centre) * marker).sum(1),
        "neighbours": (abs(np.diff(state.locus)) * marker[:, 1:]).sum(1),
        "gaps": (log_gap * gap[:, None]).sum((1, 2)),
        "gaps by place": (state.fraction[:, 0] * gap * place).sum(1),
        "gaps given prior": (abs(log_gap - state.gap_prior[..., :1]) * gap[:, None]).sum((1, 2)),
        "errors": (log_error * marker).sum(1),
        "errors given prior": (abs(log_error - state.error_prior[:, :1]) * marker).sum(1),
        "gap mean": state.gap_prior[..., 0].sum(1),
        "gap mean spread": abs(state.gap_prior[..., 0] - np.mean(LOG_MEAN_RANGE)).sum(1),
        "gap shape": state.gap_prior[..., 1].sum(1),
        "gap shape spread": (state.gap_prior[..., 1] ** 2).sum(1),
        "error mean": state.error_prior[:, 0],
        "error mean spread": abs(state.error_prior[:, 0] - np.mean(LOG_MEAN_RANGE)),
        "error shape": state.error_prior[:, 1],
        "error shape spread": state.error_prior[:, 1] ** 2,
    }


@cache
def compiled(kernel):
    def batch(seed, state, group, inheritance, broken):
        keys = jax.random.split(jax.random.key(seed, impl="philox4x32"), len(state.locus))
        return jax.vmap(kernel, (0, 0, 0, None, None))(keys, state, group, inheritance, broken)

    return jax.jit(batch)


def shifts(case, cross, start, group, broken):
    """Each statistic's mean change in standard errors, and the share of replicates in which it changed."""
    state = start
    for step in range(case.steps):
        state = compiled(case.kernel)(step, state, group, inheritance_of(cross), np.int32(broken))
    state = jax.device_get(state)
    assert (state.locus < group.loci[:, None]).all()
    before, after = statistics(start, group), statistics(state, group)
    stale = OF_GAPS if case.kernel is reversal else ()  # it sums the gaps out, and the sweep's case draws them again
    change = {name: after[name].astype(float) - before[name] for name in before if name not in stale}
    moved = {name: np.mean(abs(values) > 1e-4) for name, values in change.items()}
    z = {name: values.mean() / values.std() * len(values) ** 0.5 for name, values in change.items() if moved[name]}
    assert np.isfinite(list(change.values())).all()
    return z, moved


@pytest.mark.parametrize("cross", ["dh", "f2", "cp"])
@pytest.mark.parametrize("name", CASES)
def test_kernel_is_invariant_and_a_broken_one_is_not(name, cross):
    case, cross, rng = CASES[name], cross_named(cross), np.random.default_rng(0)
    # Sizes run from the least to no padding at all.
    sizes = rng.integers((1, 2, 2), case.shape, (case.replicates, 3), endpoint=True)
    sizes = np.maximum(sizes, rng.integers((1, 2, 2), case.shape, sizes.shape, endpoint=True))
    start, group = from_prior(rng, cross, case.shape, sizes, case.log_gap, case.log_error)

    z, moved = shifts(case, cross, start, group, broken=False)
    wrong, _ = shifts(case, cross, start, group, broken=True)
    worst, caught = (max(map(abs, scores.values())) for scores in (z, wrong))
    print(f"{name}, {cross.name}: largest shift {worst:.1f} standard errors, and {caught:.1f} when broken")
    assert not {statistic: score for statistic, score in z.items() if abs(score) > LIMIT}
    assert min(moved[statistic] for statistic in case.moves) > 0.2
    assert caught > LIMIT
