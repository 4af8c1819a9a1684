"""Errors that depend on each other, as they are found along groups in their true order."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

import jaxmap
from jaxmap.genetics.cross_check import resolve_cross
from jaxmap.genetics.family import family_of
from jaxmap.genetics.genotypes import AA, AB, BB, NOT_AA
from jaxmap.grouping.dependence import dependence
from jaxmap.grouping.draft import DraftGroup
from jaxmap.grouping.heterozygosity import with_hidden_heterozygotes


def in_true_order(population, calls, cross=None):
    family = family_of(*resolve_cross(replace(population.genotypes, calls=calls), cross, residual=True))
    per_cm = family.cross.decay(np.array(0.001)) / 0.1
    return family, [
        DraftGroup(rows.index.to_numpy(), np.zeros(len(rows), np.int8), per_cm * rows["cM"].to_numpy())
        for _, rows in population.truth.groupby("chrom")
    ]


@pytest.mark.parametrize("cross", ["dh", "f2", "ril"])
@pytest.mark.parametrize("together", [False, True])
def test_clumps_far_apart_are_found_without_positions(cross, together):
    places, rng = np.repeat(np.arange(0, 100, 7.0), 3), np.random.default_rng(0)
    population = jaxmap.simulate(cross, 200, positions=[places] * 5, error=0, missing=0.05, shuffle=False)
    calls = population.genotypes.calls
    random = np.where(rng.random(calls.shape) < 0.08, rng.choice(np.unique(population.true_calls), calls.shape), 0)
    random = random[:, np.arange(225) // 3] if together else random
    calls = np.where((random > 0) & (calls > 0), random, calls).astype(np.int8)
    assert dependence(*in_true_order(population, calls)).shared == together


@pytest.mark.parametrize(("call", "is_shared"), [(BB, True), (NOT_AA, False)])
def test_markers_that_favour_one_allele_err_together_but_dominant_ones_do_not(call, is_shared):
    population = jaxmap.simulate("f2", 60, 400, 5, error=0.01, shuffle=False)
    calls = population.genotypes.calls.copy()
    calls[:, ::5][
        (calls[:, ::5] & NOT_AA > 0) & ((np.random.default_rng(0).random((60, 80)) < 0.4) | (not is_shared))
    ] = call
    assert dependence(*in_true_order(population, calls)).shared == is_shared


@pytest.mark.parametrize(("lost", "false"), [(0, 0), (0, 0.02), (0.6, 0), (0.85, 0.002)])
def test_heterozygous_stretches_that_are_called_homozygous_are_found(lost, false):
    population, rng = jaxmap.simulate("f6", 150, 1500, 3, error=0, missing=0.5, shuffle=False), np.random.default_rng(0)
    calls = population.genotypes.calls
    calls = np.where(
        (calls == AB) & (rng.random(calls.shape) < lost), rng.choice(np.int8([AA, BB]), calls.shape), calls
    )
    calls[rng.random(calls.shape) < false] = AB
    dropout = with_hidden_heterozygotes(*in_true_order(population, calls, "ril")).errors.dropout
    assert (0 if dropout is None else expit(dropout.by_marker[0])) == pytest.approx(lost, abs=0.1)
