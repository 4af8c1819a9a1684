"""What a fit says of errors that markers share, of poor individuals, and of interference."""

import numpy as np
import pytest

import jaxmap
from experiments.hidden_calls import hiding
from jaxmap.genetics.cross_check import resolve_cross
from jaxmap.genetics.family import family_of
from jaxmap.inference.draws import compact
from jaxmap.inference.posterior import GroupPosterior
from jaxmap.results.interference import interference


def test_sites_of_one_read_neither_stretch_the_map_nor_hide_their_errors(tagged):
    population, fit = tagged
    wrong = population.genotypes.calls != population.true_calls
    assert fit.summary["length"] == pytest.approx(100 * (np.diff(population.true_calls) != 0).mean(0).sum(), rel=0.25)
    assert fit.summary["miscoding"] == pytest.approx(wrong.mean(), rel=0.15)
    assert (fit.miscall_probabilities()[:, ::3][wrong] > 0.5).mean() > 0.85
    clumps = fit.map.set_index("marker").loc[fit.genotypes.markers, "clump"].groupby(np.arange(90) // 3)
    assert (clumps.nunique() == 1).mean() > 0.8 and clumps.first().dropna().is_unique


def test_poor_individuals_get_their_own_rate(poor_fit):
    error = poor_fit.individuals["error"]
    assert error[:10].mean() == pytest.approx(0.2, abs=0.04) and error[10:].mean() < 0.01
    assert poor_fit.map["clump"].isna().all()


@pytest.mark.parametrize(("cross", "nu"), [("dh", 1), ("dh", 2.6), ("bc", 6), ("f2", 1), ("f2", 5), ("ril", None)])
def test_interference_is_found_in_the_true_crossovers(cross, nu):
    population = jaxmap.simulate(cross, 1000, 480, 4, length=120, interference=nu or 1, shuffle=False, seed=1)
    family = family_of(*resolve_cross(population.genotypes, None))
    states = (population.true_calls[..., None] == family.alleles.state_calls).argmax(2).astype(np.int8).T

    def group(markers):
        draw = compact(np.arange(len(markers)), np.zeros((1, len(markers))), states[markers], 0, family.cross)
        return GroupPosterior(markers, 0 * markers, None, None, None, [draw] * 40, 2, {})

    found = interference(family, list(map(group, population.truth.groupby("chrom").indices.values())))
    assert found is None if nu is None else found["low"] <= nu <= found["high"] < 2 * found["low"]


def test_hidden_calls_of_a_real_cross_are_as_likely_as_stated(shared):
    genotypes = jaxmap.read(shared / "data/real/brassica_lg9_dh/genotypes.csv.gz")
    trials = [hiding(genotypes, "dh", np.arange(10), seed)[1] for seed in range(8)]
    calls, stated, right = np.array([[trial[key] for key in ("calls", "stated", "right")] for trial in trials]).T
    stated, right = np.average(stated, weights=calls), np.average(right, weights=calls)
    assert stated > 0.8 and abs(stated - right) < 3 * np.sqrt(stated * (1 - stated) / calls.sum())
