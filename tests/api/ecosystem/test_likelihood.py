import json
from itertools import product
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxmap
from jaxmap.api.ecosystem.likelihood import transition
from jaxmap.api.ecosystem.model import Model
from jaxmap.errors import InputError
from jaxmap.genetics import outbred
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.family import family_of
from jaxmap.inference.shapes import Shape
from jaxmap.inference.start import group_of, inheritance_of, state_at
from jaxmap.sampler.sweep import Plan

RQTL = json.loads(Path(__file__).with_name("est_map.json").read_text())["crosses"]
log_likelihood = jax.jit(jaxmap.log_likelihood)


def stored(cross):
    calls = np.array([list(map(int, marker)) for marker in RQTL[cross]["calls"]], np.int8).T
    individuals, markers = (np.array([f"n{index}" for index in range(size)], object) for size in calls.shape)
    return jaxmap.prepare(jaxmap.Genotypes(calls, markers, individuals), cross=cross, fixed_order=True)


def answers(cross):
    """est.map's, or for BCsFt those of R/qtl's general forward algorithm."""
    given = RQTL[cross]["answers"]
    return [answer for answer in given if answer["routine"] == "general"] or given


def fractions(answer):
    return -np.expm1(-np.diff(answer["cm"]) / 50) / 2


@pytest.mark.parametrize("cross", RQTL)
def test_the_log_likelihood_is_rqtls_in_float32(cross):
    model = stored(cross)
    for answer in answers(cross):
        ours = log_likelihood(model, fractions(answer), answer["error"])
        assert ours == pytest.approx(answer["log_likelihood"], abs=1e-3)


@pytest.mark.parametrize("cross", ["bc", "f2", "ril", "bc1f3"])
def test_the_distances_are_rqtls(cross):
    model = stored(cross)
    for answer in answers(cross):
        estimate = jaxmap.maximum_likelihood(model, answer["error"])
        assert estimate.converged and estimate.error == answer["error"]
        assert estimate.log_likelihood == pytest.approx(answer["log_likelihood"], abs=1e-3)
        np.testing.assert_allclose(estimate.cm[0], answer["cm"], atol=0.01)


@pytest.mark.parametrize("cross", ["f4", "bc2", "bc1f3", "bc2f2"])
def test_est_map_differs_for_bcsft_only_by_mirroring_the_transitions(cross):
    model = stored(cross)
    copies = np.array([1, 2, 1] if model.cross.states == 3 else [1, 1])  # it has a state for each phase of AB
    for answer in (answer for answer in RQTL[cross]["answers"] if answer["routine"] == "est.map"):
        steps = model.cross.transition(fractions(answer)) / copies
        steps = (np.triu(steps) + np.triu(steps, 1).swapaxes(1, 2)) * copies
        share, error = np.asarray(model.group.likelihood, float).transpose(1, 2, 0) / len(copies), answer["error"]
        emission = ((1 - error) * share + error * (1 - share) / (len(copies) - 1)) / share.max(-1, keepdims=True)
        forward = model.cross.start * emission[0]
        for step, seen in zip(steps, emission[1:], strict=True):
            forward = forward @ step * seen
        assert np.log(forward.sum(1)).sum() == pytest.approx(answer["log_likelihood"], abs=1e-3)


def test_a_free_error_rate_tops_its_profile():
    model = stored("f2")
    best = jaxmap.maximum_likelihood(model)
    assert best.converged and 0.002 < best.error < 0.05
    for factor in (0.9, 1.1):
        assert jaxmap.maximum_likelihood(model, best.error * factor).log_likelihood < best.log_likelihood
    with pytest.raises(InputError, match="error must be"):
        jaxmap.maximum_likelihood(model, 2)


@pytest.mark.parametrize("name", ["risib", "f12", "bc3f2", "ail20", "iril6"])
def test_the_spline_has_the_crosss_values_and_slopes(name):
    cross, r = cross_named(name), np.geomspace(2e-9, 0.499, 77)
    with jax.enable_x64(True):
        values, slopes = jax.jit(lambda r: jax.jvp(lambda r: transition(cross, r), (r,), (r,)))(r)
    np.testing.assert_allclose(values, cross.transition(r), rtol=1e-6)
    np.testing.assert_allclose(slopes, cross.transition(r * (1 + 1e-20j)).imag * 1e20, atol=1e-6)


def test_an_outbred_family_against_every_hidden_path():
    rng, cross, place = np.random.default_rng(0), cross_named("cp"), np.arange(5)
    genotypes = jaxmap.simulate("cp", 30, 40, 1, dominant=0.3, missing=0.1).genotypes
    family = family_of(genotypes.select(markers=np.unique(genotypes.segregation, return_index=True)[1]), cross)
    coding, shape = outbred.STATED + rng.integers(outbred.PHASES, size=5), Shape(5, 30, 5)
    fraction, error = rng.uniform(0.05, 0.2, (2, 4)), rng.uniform(0.05, 0.2, 5)

    def model_with(coding):
        group, start = (
            group_of(family, place, coding, shape, 5),
            state_at(place, 0.1 * place, coding, None, cross, shape),
        )
        return Model(group, inheritance_of(family.alleles), start, family.has_call(place), cross, Plan(family.knots))

    classes = family.genotype_counts(place)[:, None]
    share, paths = family.by_state(place, coding).astype(float) / classes, np.array(list(product(range(4), repeat=5)))
    emission = ((1 - error[:, None]) * share + error[:, None] * (1 - share) / (classes - 1)) / share.max(0)
    crossed = np.diff([paths >> 1, paths & 1]) != 0
    prior = np.where(crossed, fraction[:, None], 1 - fraction[:, None]).prod((0, 2)) / 4
    exact = np.log(prior @ emission[paths, place].prod(1)).sum()
    assert log_likelihood(model_with(coding), fraction, error) == pytest.approx(exact, abs=1e-3)
    assert log_likelihood(model_with(outbred.EXCHANGED[coding]), fraction[::-1], error) == pytest.approx(
        exact, abs=1e-3
    )
