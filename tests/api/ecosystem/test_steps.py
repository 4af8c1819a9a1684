import jax
import numpy as np
import pytest

import jaxmap
from jaxmap.api.ecosystem import steps
from jaxmap.errors import InputError
from jaxmap.sampler.sweep import KERNELS, sweep


def test_chains_under_jit_and_vmap_find_the_order_from_a_wrong_one(calls):
    columns = np.array([0, 3, 1, 2, 4])
    model = jaxmap.prepare(calls.select(markers=columns), cross="dh")

    def chain(key, model):
        def advance(state, key):
            state = jaxmap.step(key, state, model)
            return state, state

        keys = jax.random.split(key, 301)
        return jax.lax.scan(advance, jaxmap.init(keys[0], model), keys[1:])[1]

    run, keys = jax.jit(jax.vmap(chain, (0, None))), jax.random.split(jax.random.key(0, impl="philox4x32"), 3)
    states = run(keys, model)
    np.testing.assert_array_equal(states.paths, run(keys, model).paths)
    assert (states.paths[0] != states.paths[1]).any()
    draws = jaxmap.measure(jax.tree.map(lambda leaf: np.asarray(leaf)[:, 100::5], states), model)
    assert draws["cM"].shape == (3, 40, 5)
    # The data leave the order of the pair at each end in doubt, but not which pairs they are.
    order = draws["rank"].mean(1).argsort()
    assert (np.sort(order[:, :2]) == [0, 2]).all() and (order[:, 2] == 3).all()
    low, high = np.quantile(draws["length"], [0.025, 0.975])
    assert 5 < low < 30 < high < 60  # the truth is 30 cM


@pytest.mark.parametrize("key", [jax.random.key, jax.random.PRNGKey])
def test_a_state_keeps_its_types_under_any_configuration(calls, key):
    model = jaxmap.prepare(calls, cross="dh")
    with jax.enable_x64(True), jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        first = jax.eval_shape(jaxmap.init, key(0), model)
        second = jax.eval_shape(jaxmap.step, key(1), first, model)
    assert first == second == jax.eval_shape(lambda: model.start)


def test_a_step_compiles_and_is_the_same_with_float64_on(fixed):
    key = jax.random.key(0, impl="philox4x32")
    plain = jax.jit(jaxmap.step)(key, fixed.start, fixed)
    with jax.enable_x64(True):
        wide = jax.jit(jaxmap.step)(key, fixed.start, fixed)
    np.testing.assert_array_equal(plain.paths, wide.paths)
    np.testing.assert_array_equal(plain.locus, range(5))


def test_every_kernel_fires_in_one_step_as_in_a_fit(tagged, monkeypatch):
    fired, (_, fit) = set(), tagged

    def noted(*arguments):
        state, accepted = sweep(*arguments)
        jax.debug.callback(lambda shares: fired.update(np.array(KERNELS)[np.isfinite(shares)]), accepted)
        return state, accepted

    monkeypatch.setattr(steps, "sweep", noted)
    group = fit.summary["groups"][0]
    model, key = jaxmap.prepare(fit, group["name"]), jax.random.key(0, impl="philox4x32")
    jax.jit(lambda model: jaxmap.step(key, jaxmap.init(key, model), model))(model)
    jax.effects_barrier()
    assert fired == set(group["diagnostics"]["accepted"])
    assert fired == set(KERNELS) - {"turns"}  # which dense groups have in place of "shuffle"


def test_models_of_one_shape_stack(calls):
    halves = (calls.select(slice(first, None, 2)) for first in (0, 1))
    models = jax.tree.map(
        lambda *both: np.stack(both), *(jaxmap.prepare(m, cross="dh", fixed_order=True) for m in halves)
    )
    states = jax.jit(jax.vmap(jaxmap.init))(jax.random.split(jax.random.key(0), 2), models)
    agreement = np.take_along_axis(models.group.likelihood / 2, np.asarray(states.paths)[:, None], 1)
    assert agreement.mean() > 0.9


def test_bad_input_is_named(calls):
    with pytest.raises(InputError, match="no group 'LG1'"):
        jaxmap.prepare(calls, "LG1", cross="dh")
    with pytest.raises(InputError, match="two markers"):
        jaxmap.prepare(calls.select(markers=slice(1)), cross="dh")
    with pytest.raises(InputError, match="phases"):
        jaxmap.prepare(jaxmap.simulate("cp", 40, 6, 1).genotypes, cross="cp")
