"""Every kernel leaves the joint distribution of state and data unchanged (Geweke's test, on independent replicates).

A state drawn from the prior is an exact posterior draw for the calls drawn from it, and stays one under a right
kernel. So each statistic's change has mean zero, and its standard error needs no allowance for autocorrelation.
Each kernel also runs with a planted fault, which the same test must catch.
"""

from functools import cache, partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import gammaln

from experiments.prior import from_prior
from jaxmap.genetics.miscoding import LEVELS, TYPICAL
from jaxmap.inference.shapes import Shape
from jaxmap.sampler.alleles import draw_alleles, exchange_homologues
from jaxmap.sampler.beliefs import as_belief, each_state
from jaxmap.sampler.clumps import draw_shared_rates, draw_shown, swap_loci, through_shared_errors
from jaxmap.sampler.ends import move_end, stretch_end
from jaxmap.sampler.gaps import draw_gaps
from jaxmap.sampler.miscoding import draw_errors, draw_levels
from jaxmap.sampler.paths import draw_paths, emissions
from jaxmap.sampler.permutations import shuffle_blocks
from jaxmap.sampler.placement import WINDOW, place_markers
from jaxmap.sampler.rates import LOG_MEAN_RANGE
from jaxmap.sampler.runs import move_runs
from jaxmap.sampler.state import Group, Inheritance, by_state, either, log_odds, occupied, real
from jaxmap.sampler.sweep import Heat, Plan, sweep
from jaxmap.sampler.turns import turn_stretches
from tests.sampler.designs import design

LIMIT = 4.5  # standard errors: with about 1,000 comparisons, right kernels fail for one seed in 150
LIVELY = (np.log(0.03), np.log(0.2))  # most of the prior has no crossover or miscall, which shows little
WIDE = (np.log(0.2), np.log(0.3))
OFTEN_SHARED = (np.log(0.05), 1.0)  # replaces the belief about shared errors, for the same reason


class Given(NamedTuple):
    """What a step takes besides its key and state."""

    group: Group
    inheritance: Inheritance
    knots: tuple
    number: jax.Array
    broken: jax.Array

    def likelihood(self, state):
        return by_state(state, self.group, self.inheritance)

    def odds(self, state):
        return log_odds(self.likelihood(state), state, self.group)

    def emission(self, state):
        return emissions(self.odds(state), state.locus, len(state.paths))

    def fault(self, right, **wrong):
        return either(self.broken, right._replace(**wrong), right)


def paths(key, state, given):
    """Fault: the gaps are read one locus late."""
    seen = given.fault(state, transitions=state.transitions.at[1:-1].set(state.transitions[2:]))
    return draw_paths(key, seen, given.emission(state))[0]._replace(transitions=state.transitions)


def placement(key, state, given):
    """Fault: the evidence is still a little tempered."""
    return place_markers(key, state, given.group, given.odds(state), jnp.where(given.broken, 0.9, 1))[0]


def gaps(key, state, given):
    """Fault: one individual is left out."""
    group = given.fault(given.group, individuals=given.group.individuals - 1)
    return draw_gaps(key, state, group, given.inheritance)[0]


def errors(key, state, given):
    """Fault: the first individual's calls count as missing."""
    likelihood = given.likelihood(state)
    likelihood = jnp.where(given.broken, likelihood.at[..., 0].set(1), likelihood)
    return draw_errors(key, state, given.group, likelihood, given.knots)[0]


def shuffle(key, state, given):
    """Fault: the loci move and their gaps stay behind."""
    keys, through = jax.random.split(key, 3), through_shared_errors(given.emission(state), state)
    (moved, _), order = shuffle_blocks(keys[0], state, given.group, through, 3)
    moved = given.fault(moved, transitions=state.transitions)
    moved, _ = draw_paths(keys[1], moved, jax.tree.map(lambda part: part[order], through))
    return draw_shown(keys[2], moved, given.emission(moved))[0]


def redrawn(key, state, given):
    """The inherited states, and then those that the loci show."""
    (one, other), own = jax.random.split(key), given.emission(state)
    return draw_shown(other, draw_paths(one, state, through_shared_errors(own, state))[0], own)[0]


def runs(key, state, given):
    """Fault: one individual is left out."""
    one, other = jax.random.split(key)
    group = given.fault(given.group, individuals=given.group.individuals - 1)
    moved, _ = move_runs(one, state, group, given.inheritance)
    # The occupied loci keep their states, since drawing those again would drown a fault in noise.
    loci, states = len(state.paths), given.inheritance.classes.shape[-1]
    holds = jnp.where(real(group.markers, len(state.locus)), moved.locus, loci)
    came_from = jnp.arange(loci).at[holds].set(state.locus, mode="drop")

    def pinned(number, part, kept, is_occupied):
        return part * ((kept == number) | ~is_occupied)

    flat = as_belief(jnp.ones((states, *state.paths.shape)))
    emission = each_state(pinned, flat, state.paths[came_from], occupied(moved, group)[:, None])
    return draw_paths(other, moved, emission)[0]._replace(shown=state.shown[came_from])


def end(key, state, given, shared=True):
    """Fault: the gaps are read one locus late."""
    one, other = jax.random.split(key)
    seen = given.fault(state, transitions=jnp.roll(state.transitions, -1, 0))
    moved = move_end(one, seen, given.group, given.likelihood(state), shared)[0]._replace(transitions=state.transitions)
    return redrawn(other, moved, given) if shared else draw_paths(other, moved, given.emission(moved))[0]


def stretch(key, state, given, shared=True):
    """Fault: the gaps' prior is taken to have a larger mean."""
    one, other = jax.random.split(key)
    seen = given.fault(state, gap_prior=state.gap_prior.at[:, 0].add(0.3))
    moved, _ = stretch_end(one, seen, given.group, given.inheritance, given.likelihood(state), shared)
    moved = moved._replace(gap_prior=state.gap_prior)
    return redrawn(other, moved, given) if shared else draw_paths(other, moved, given.emission(moved))[0]


def alleles(key, state, given):
    """Fault: the markers see the inherited states, and not those that their loci show."""
    seen = given.fault(state, shown=state.paths)
    return draw_alleles(key, seen, given.group, given.inheritance)[0]._replace(shown=state.shown)


def exchange(key, state, given):
    """Fault: the alleles' prior is a little tempered."""
    group = given.fault(given.group, allele_prior=0.7 * given.group.allele_prior)
    return exchange_homologues(key, state, group, given.inheritance)[0]


def levels(key, state, given):
    """Fault: the errors that markers share are not counted."""
    seen = given.fault(state, paths=state.shown)
    return state._replace(level=draw_levels(key, seen, given.group, given.likelihood(state), True)[0].level)


def shown(key, state, given):
    """Fault: every individual is taken for a typical one."""
    seen = given.fault(state, level=jnp.full_like(state.level, TYPICAL))
    return redrawn(key, seen, given)._replace(level=state.level)


def shared(key, state, given):
    """Fault: one individual is left out."""
    group = given.fault(given.group, individuals=given.group.individuals - 1)
    return draw_shared_rates(key, state, group, given.inheritance.classes.shape[-1])[0]


def swap(key, state, given):
    """Fault: the markers move and their locus's rate stays behind."""
    one, other = jax.random.split(key)
    (moved, _), _ = swap_loci(one, state, given.group, through_shared_errors(given.emission(state), state))
    moved = given.fault(moved, shared=state.shared)
    return draw_shown(other, moved, given.emission(moved))[0]


def turns(key, state, given):
    """Fault: one individual is left out."""
    group = given.fault(given.group, individuals=given.group.individuals - 1)
    return turn_stretches(key, state, group, given.inheritance)[0]


def whole_sweep(key, state, given, shuffles=2, **choices):
    """Fault: warm-up has not quite ended."""
    heat, plan = Heat(paths=jnp.where(given.broken, 0.8, 1)), Plan(given.knots, shuffles, **choices)
    return sweep(key, state, given.group, given.inheritance, plan, heat, given.number)[0]


OF_GAPS = ("paths given gaps", "gaps", "gaps by place", "gaps by markers", "gaps given prior", "junctions given gaps")
OF_EMPTY_LOCI = ("shown by empty loci",)
CROSSES, MADE_UP = ("dh", "f2", "cp"), ("founders", "tetraploid")


class Case(NamedTuple):
    kernel: object
    moves: tuple
    """Statistics that must change in many replicates, since a kernel that does nothing is invariant too."""
    designs: tuple = CROSSES + MADE_UP
    shape: Shape = Shape(7, 8, 7)
    replicates: int = 10_000
    made_up: int = 2000
    """The replicates of those designs, whose many states cost more."""
    steps: int = 6
    log_gap: tuple = LIVELY
    log_error: tuple = LIVELY
    log_shared: tuple | None = LIVELY
    stale: tuple = ()
    """Statistics of what the kernel sums out. A sweep draws that again before anything reads it."""


def sweep_case(designs, levels, shared, **choices):
    return Case(
        partial(whole_sweep, levels=levels, shared=shared, **choices),
        ("place", "gaps", "errors", "gap mean", "error mean") + ("levels",) * levels + ("shared mean",) * shared,
        designs,
        log_gap=LOG_MEAN_RANGE,
        log_error=LOG_MEAN_RANGE,
        log_shared=LOG_MEAN_RANGE if shared else None,
        stale=OF_EMPTY_LOCI,
    )


CASES = {
    "paths": Case(paths, ("paths given gaps",), steps=1, log_shared=None),
    "whole row": Case(placement, ("place",), made_up=7000),
    "windows": Case(placement, ("place",), shape=Shape(96, 4, 5 * WINDOW), replicates=1000, made_up=300, steps=4),
    "gaps": Case(gaps, ("gaps", "gap mean", "gap shape"), log_gap=LOG_MEAN_RANGE),
    "errors": Case(errors, ("errors", "error mean", "error shape"), made_up=5000, log_error=LOG_MEAN_RANGE),
    "shuffle": Case(shuffle, ("place", "gaps by place"), shape=Shape(12, 6, 16), replicates=6000, made_up=700, steps=4),
    # A run's direction matters most where the genotypes are far from equally common.
    "runs": Case(
        runs,
        ("place", "gaps by place"),
        ("dh", "bc1f3", "cp", *MADE_UP),
        Shape(24, 4, 14),
        3000,
        steps=3,
        stale=OF_EMPTY_LOCI,
    ),
    "end": Case(end, ("place", "errors"), ("dh", "cp", *MADE_UP), Shape(4, 8, 12), 20_000, 12_000),
    "end without shared errors": Case(
        partial(end, shared=False), ("place", "errors"), ("f2",), Shape(4, 8, 12), 20_000, log_shared=None
    ),
    "stretch": Case(stretch, ("gaps", "shared"), ("dh", "cp", *MADE_UP), Shape(4, 8, 6), steps=4),
    "stretch without shared errors": Case(
        partial(stretch, shared=False), ("gaps", "errors"), ("f2",), Shape(4, 8, 6), steps=4, log_shared=None
    ),
    # With more individuals, the alleles are seldom in doubt.
    "alleles": Case(alleles, ("alleles",), shape=Shape(7, 2, 7), steps=3),
    # Founders have no homologues to exchange.
    "exchange": Case(
        exchange,
        ("alleles", "junctions"),
        ("dh", "cp", "tetraploid"),
        Shape(5, 2, 7),
        5000,
        steps=12,
        log_gap=WIDE,
        stale=OF_GAPS,
    ),
    "levels": Case(levels, ("levels",), ("f2", *MADE_UP), stale=OF_EMPTY_LOCI),
    "shown": Case(shown, ("shared errors",), ("dh", "cp", *MADE_UP), steps=2),
    "shared": Case(
        shared,
        ("shared", "shared mean", "shared shape"),
        ("f2", *MADE_UP),
        made_up=6000,
        log_shared=LOG_MEAN_RANGE,
        stale=OF_EMPTY_LOCI,
    ),
    "swap": Case(swap, ("place", "shared by place"), ("f2", *MADE_UP), Shape(12, 6, WINDOW + 8), 3000, 1500, steps=2),
    "turns": Case(turns, ("place", "junctions"), ("bc1f3", "cp"), Shape(12, 4, 14), 3000, steps=2, stale=OF_GAPS),
    # A sweep is slow to compile, so the designs share out the plans.
    "sweep": sweep_case(("cp", "tetraploid"), levels=True, shared=True),
    "sweep without shared errors": sweep_case(("f2",), levels=True, shared=False),
    "dense sweep without levels": sweep_case(("dh",), levels=False, shared=True, shuffles=0),
    "sweep without either": sweep_case(("founders",), levels=False, shared=False),
}


def log_steps(state):
    """(replicates, loci, individuals) log probabilities of each inherited state, given the one before."""
    transitions = state.transitions if state.transitions.ndim == 5 else state.transitions[:, :, None]
    count, loci, strands, size, _ = transitions.shape
    rows, place = np.arange(count)[:, None, None], np.arange(loci)[:, None]
    digits = (state.paths // size**digit % size for digit in reversed(range(strands)))
    return sum(np.log(transitions[rows, place, strand, np.roll(own, 1, 1), own]) for strand, own in enumerate(digits))


def statistics(state, group, inheritance):
    """One value for each replicate, from the real cells alone, written without the sampler's own functions."""
    count, loci, individuals = state.paths.shape
    rows, place = np.arange(count)[:, None], np.arange(loci)
    marker = np.arange(state.locus.shape[1]) < group.markers[:, None]
    person = np.arange(individuals) < group.individuals[:, None]
    locus = place < group.loci[:, None]
    gap, cell, call = locus & (place > 0), locus[..., None] & person[:, None], marker[..., None] & person[:, None]
    centre = (group.loci[:, None] - 1) / 2

    changes = ((state.paths != np.roll(state.paths, 1, 1)) & cell).sum(2) * gap
    classes = inheritance.classes[np.arange(state.coding.shape[2]), state.coding].sum(2)
    seen = np.take_along_axis(classes, state.shown[rows, state.locus], 2)
    likelihood = np.take_along_axis(group.likelihood, seen[:, None], 1)[:, 0]
    at_random, proneness = state.error * group.genotypes / (group.genotypes - 1), LEVELS[state.level][:, None]
    odds, misfit = (at_random / (1 - at_random))[..., None] * proneness, (likelihood == 0) & call
    occupancy = np.zeros((count, loci))
    np.add.at(occupancy, (rows, state.locus), marker)
    held = np.where(occupancy > 0, place, np.where(marker, state.locus, loci).min(1, keepdims=True))
    at_markers = state.paths[rows, np.maximum.accumulate(held, 1)]
    differs = (state.shown != state.paths) & cell
    shared = differs & (occupancy > 0)[..., None]
    of_alleles = np.take_along_axis(group.allele_prior, state.coding[..., None], 3).sum((2, 3))
    log_gap, log_error, log_shared = np.log(state.fraction), np.log(state.error), np.log(state.shared + 1e-9)
    found = {
        "calls": np.log((odds + likelihood) / (odds + 1)) * call,
        "misfits": misfit,
        "misfits given levels": misfit * np.log(proneness),
        "paths given gaps": log_steps(state) * cell,
        "junctions": changes,
        "junctions between markers": (at_markers[:, 1:] != at_markers[:, :-1]) & person[:, None],
        "junctions squared": changes**2,
        "junctions by place": changes * abs(place - 0.5 - centre),
        "junctions given gaps": changes * log_gap[:, -1],
        "first states": state.paths[:, 0] * person,
        "states at the outer markers": at_markers[:, [0, -1]] * person[:, None],
        "heterozygotes": (state.paths == 1) & cell,
        "clustering": gammaln(occupancy + 0.5),
        "place": state.locus * marker,
        "place from centre": abs(state.locus - centre) * marker,
        "neighbours": abs(np.diff(state.locus)) * marker[:, 1:],
        "span": np.where(marker, state.locus, 0).max(1) - np.where(marker, state.locus, loci).min(1),
        "gaps": log_gap * gap[:, None],
        "gaps by place": state.fraction[:, 0] * gap * place,
        "gaps by markers": log_gap[:, 0] * gap * occupancy,
        "gaps given prior": abs(log_gap - state.gap_prior[..., :1]) * gap[:, None],
        "errors": log_error * marker,
        "errors given prior": abs(log_error - state.error_prior[:, :1]) * marker,
        "alleles": of_alleles * marker,
        "codings": state.coding * marker[..., None],
        "levels": state.level * person,
        "levels given prior": np.take_along_axis(group.level_prior, state.level[..., None], 2)[..., 0] * person,
        "shared errors": shared,
        "shared errors given rates": shared.sum(2) * log_shared,
        "shared errors given levels": shared * np.log(proneness),
        "shown by empty loci": (differs & ~shared).sum(2) * log_shared,
        "shared": log_shared * locus,
        "shared by place": log_shared * locus * place,
        "shared by markers": log_shared * occupancy,
        "shared given prior": abs(log_shared - state.shared_prior[:, :1]) * locus,
    }
    for name in ("gap", "error", "shared"):
        mean, shape = np.moveaxis(getattr(state, f"{name}_prior"), -1, 0)
        found |= {f"{name} mean": mean, f"{name} mean spread": abs(mean - np.mean(LOG_MEAN_RANGE))}
        found |= {f"{name} shape": shape, f"{name} shape spread": shape**2}
    return {name: values.reshape(count, -1).sum(1, dtype=float) for name, values in found.items()}


@cache
def compiled(kernel, knots):
    def batch(number, state, group, inheritance, broken):
        def step(key, state, group):
            return kernel(key, state, Given(group, inheritance, knots, number, broken))

        keys = jax.random.split(jax.random.key(number, impl="philox4x32"), len(state.locus))
        return jax.vmap(step)(keys, state, group)

    return jax.jit(batch)


def steps(case, family, state, group, broken):
    for number in range(case.steps):
        state = compiled(case.kernel, family.knots)(number, state, group, family.inheritance, broken)
        yield jax.device_get(state)


def shifts(case, before, after):
    """Each statistic's mean change in standard errors, and the share of replicates in which it changed."""
    change = {name: after[name] - before[name] for name in before if name not in case.stale}
    moved = {name: np.mean(abs(values) > 1e-4) for name, values in change.items()}
    z = {name: values.mean() / values.std() * len(values) ** 0.5 for name, values in change.items() if moved[name]}
    assert np.isfinite(list(change.values())).all()
    return z, moved


@pytest.mark.parametrize(
    ("name", "cross"),
    [
        pytest.param(name, cross, marks=[pytest.mark.slow] * ("sweep" in name and (name, cross) != ("sweep", "cp")))
        for name, case in CASES.items()
        for cross in case.designs
    ],
)
def test_kernel_is_invariant_and_a_broken_one_is_not(name, cross, monkeypatch):
    for module in ("experiments.prior", "jaxmap.sampler.clumps"):
        monkeypatch.setattr(f"{module}.SHARED_LOG_MEAN", OFTEN_SHARED)
    monkeypatch.setattr("jaxmap.sampler.runs._CUTS", 3)  # so that even these short rows leave a choice of cuts
    monkeypatch.setattr("jaxmap.sampler.turns.REACH", 8)  # and have several windows
    case, family, rng = CASES[name], design(cross), np.random.default_rng(0)
    # Sizes run from the least to no padding at all.
    sizes = rng.integers(
        (1, 2, 2), case.shape, (case.made_up if cross in MADE_UP else case.replicates, 3), endpoint=True
    )
    sizes = np.maximum(sizes, rng.integers((1, 2, 2), case.shape, sizes.shape, endpoint=True))
    start, group = from_prior(rng, family, case.shape, sizes, case.log_gap, case.log_error, case.log_shared, tilt=1)

    measured = partial(statistics, group=group, inheritance=family.inheritance)
    before, (*_, last) = measured(start), steps(case, family, start, group, False)
    assert (last.locus < group.loci[:, None]).all()
    z, moved = shifts(case, before, measured(last))
    print(f"{name}, {cross}: largest shift {max(map(abs, z.values())):.1f} standard errors")
    assert not {statistic: score for statistic, score in z.items() if abs(score) > LIMIT}
    assert min(moved[statistic] for statistic in case.moves) > 0.2

    for state in steps(case, family, start, group, True):
        caught = max(map(abs, shifts(case, before, measured(state))[0].values()))
        if caught > 1.5 * LIMIT:  # past doubt, so the other steps can be spared
            break
    assert caught > LIMIT
