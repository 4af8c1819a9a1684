"""What families of many founders, and polyploids, need of the sampler besides exact kernels."""

from functools import partial

import jax
import numpy as np
import pytest

from experiments.prior import from_prior
from jaxmap.inference.draws import compact, junctions
from jaxmap.inference.shapes import Shape
from jaxmap.sampler.state import IMPOSSIBLE
from jaxmap.sampler.sweep import Heat, Plan, sweep
from tests.sampler.designs import design, founders

SHAPE, LIVELY = Shape(6, 20, 9), (np.log(0.1), np.log(0.2))


def one_group(family):
    drawn = from_prior(np.random.default_rng(0), family, SHAPE, np.array([SHAPE]), LIVELY)
    return jax.tree.map(lambda leaf: leaf[0], drawn)


def test_a_change_of_founder_is_one_junction_whichever_the_founders():
    paths = np.array([[0, 7, 7, 2, 2], [5, 5, 5, 5, 5], [3, 3, 6, 3, 4], [7, 7, 1, 0, 0]], np.int8).T
    # Locus 2 holds no marker, so what lies there alone is not seen.
    draw = compact(np.array([0, 1, 3, 4]), np.full((1, 5), 0.1), paths, 0, design("founders").cross)
    by_interval, by_individual = junctions([draw])
    np.testing.assert_array_equal(draw.states(), paths)
    assert by_individual[0].tolist() == [2, 0, 1, 1]
    assert by_interval[0, 0].tolist() == [1, 2, 1, 0, 0]


def test_a_tetraploids_junctions_are_the_homologues_that_change():
    family = design("tetraploid")
    state, _ = one_group(family)
    pairs = [{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 3}, {2, 3}]
    gametes = np.array(pairs)[np.stack(divmod(state.paths, 6))]
    changed = np.vectorize(len)(gametes[:, 1:] - gametes[:, :-1])
    by_interval, by_individual = junctions([compact(np.arange(9), state.fraction, state.paths, 0, family.cross)])
    assert changed.max() == 2
    np.testing.assert_array_equal(by_interval[0, :, :-1], changed.sum(2))
    np.testing.assert_array_equal(by_individual[0], changed.sum((0, 1)))


def test_the_program_does_not_grow_with_the_states_past_four():
    def operations(count):
        family = founders(count)
        program = partial(sweep, plan=Plan(family.knots, shuffles=2), heat=Heat(), number=0)
        return str(jax.make_jaxpr(program)(jax.random.key(0), *one_group(family), family.inheritance)).count(" = ")

    # Past 16 states markers are scored by a gather, which is another program of about the same size.
    five, sixteen, sixty = map(operations, (5, 16, 60))
    assert five == sixteen
    assert sixty < 1.02 * five


@pytest.mark.parametrize("name", ["dh", "bc", "f2", "ril", "cp", "tetraploid"])
def test_an_exchange_of_homologues_undoes_itself_and_changes_no_call(name):
    """`exchange_homologues` is exact only so."""
    inheritance, possible = design(name).inheritance, (design(name).allele_prior > IMPOSSIBLE).any(0)
    assert len(inheritance.exchanged_states)
    for states, codings in zip(inheritance.exchanged_states, inheritance.exchanged_codings, strict=True):
        np.testing.assert_array_equal(states[states], np.arange(len(states)))
        for classes, own, allowed in zip(inheritance.classes, codings, possible, strict=True):
            np.testing.assert_array_equal(own[own][allowed], np.flatnonzero(allowed))
            np.testing.assert_array_equal(classes[own][:, states], classes)
