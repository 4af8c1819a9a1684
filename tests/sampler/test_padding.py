"""Whatever the padding holds, the real part of the chain is the same."""

import jax
import numpy as np
import pytest

from experiments.prior import design_named, from_prior
from jaxmap.inference.shapes import Shape
from jaxmap.sampler.placement import pick
from jaxmap.sampler.sweep import CYCLE, Heat, Plan, sweep


@pytest.mark.slow
def test_the_contents_of_padding_change_no_real_draw():
    design, rng, (markers, individuals, loci) = design_named("f2"), np.random.default_rng(0), (5, 6, 9)
    lively = (np.log(0.03), np.log(0.2))
    sizes = np.tile([markers, individuals, loci], (200, 1))
    state, group = from_prior(rng, design, Shape(8, 8, 16), sizes, lively, lively, lively)
    other = jax.tree.map(np.copy, state)
    other.locus[:, markers:], other.error[:, markers:], other.coding[:, markers:] = 0, 0.3, 1
    other.paths[:, loci:], other.paths[..., individuals:], other.level[:, individuals:] = 2, 0, 0
    other.shown[:, loci:], other.shown[..., individuals:], other.shared[:, loci:] = 0, 1, 0.5
    inheritance, plan = jax.device_put(design.inheritance), Plan(design.knots, shuffles=2)

    def real_part(key, state, group):
        def step(number, state):
            return sweep(jax.random.fold_in(key, number), state, group, inheritance, plan, Heat(), number)[0]

        state = jax.lax.fori_loop(0, CYCLE, step, state)
        of_markers = (values[:markers] for values in (state.locus, state.error, state.coding))
        of_cells = (values[:loci, :individuals] for values in (state.paths, state.shown))
        rates = state.fraction, state.shared[:loci], state.level[:individuals]
        return *of_markers, *of_cells, *rates, state.gap_prior, state.error_prior, state.shared_prior

    run = jax.jit(jax.vmap(real_part))
    keys = jax.random.split(jax.random.key(0, impl="philox4x32"), len(sizes))
    for one, two in zip(run(keys, state, group), run(keys, other, group), strict=True):
        np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize("size", [7, 48, 96, 128])
def test_an_entry_of_no_weight_is_never_picked(size):
    rng = np.random.default_rng(0)
    weights = rng.random((2000, size), np.float32) * (np.arange(size) < rng.integers(2, size, (2000, 1)))
    weights[:, 0] = 0
    for extreme in (0, 1 - 2**-23):
        chosen = jax.jit(pick)(weights, np.full(2000, extreme, np.float32))
        assert (weights[np.arange(2000), chosen] > 0).all()
