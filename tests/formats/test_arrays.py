import io

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from jaxmap import InputError
from jaxmap.formats.arrays import as_genotypes
from jaxmap.genetics.genotypes import AA, AB, BB, MISSING, NOT_AA

BITS = np.array([[0, 1, 1], [1, 0, 1]])


@pytest.mark.parametrize(
    "M",
    [
        BITS,
        2 * BITS - 1,
        BITS.astype(bool),
        BITS.astype(np.float16),
        BITS.astype(">i2"),
        BITS.tolist(),
        jnp.asarray(BITS),
        jnp.asarray(BITS, jnp.bfloat16),
        pd.DataFrame(BITS),
        pd.DataFrame(BITS, dtype="Int8"),
        pd.DataFrame(BITS, dtype="boolean"),
    ],
)
def test_two_values_are_a_doubled_haploid_or_a_stated_backcross(M):
    assert as_genotypes(M).cross == "dh"
    np.testing.assert_array_equal(as_genotypes(M).calls, np.where(BITS, BB, AA))
    np.testing.assert_array_equal(as_genotypes(M, cross="bc").calls, np.where(BITS, AB, AA))
    assert as_genotypes(M, cross="riself").cross == "ril"


def test_dosages_and_letters_leave_the_cross_open():
    for M, calls in [([[0, 1, 2]], [AA, AB, BB]), ([[0, 2, 2]], [AA, BB, BB]), ([["A", "b", "C"]], [AA, BB, NOT_AA])]:
        assert (as_genotypes(M).cross, as_genotypes(M).calls.tolist()) == (None, [calls])


@pytest.mark.parametrize(
    ("M", "missing"),
    [
        (np.array([[0, np.nan, 1]]), None),
        (np.ma.masked_equal([[0, 7, 1]], 7), None),
        (np.array([[0, -1, 1]]), -1),
        (np.array([[0.0, -1, 1]]), np.array([-1.0, 9])),
        (np.array([[-1, 0, 1]]), 0),
        (np.array([[0, None, 1]]), None),
        (pd.DataFrame([[0, None, 1]], dtype="Int64"), None),
        (pd.DataFrame([["A", None, "B"]]), None),
        (np.array([[b"A", b"x", b"B"]]), "x"),
    ],
)
def test_missing_calls(M, missing):
    before = M.copy()
    assert as_genotypes(M, missing=missing).calls.tolist() == [[AA, MISSING, BB]]
    assert repr(M) == repr(before)


def test_a_data_frame_keeps_its_names_and_may_name_parents():
    frame = pd.read_csv(io.StringIO("id,m1,m2\nP1,B,A\nP2,A,B\nx,B,B\ny,H,A\n"))
    for M in (frame, frame.set_index("id")):
        genotypes = as_genotypes(M, parents=("P1", "P2"))
        assert (genotypes.individuals.tolist(), genotypes.markers.tolist()) == (["x", "y"], ["m1", "m2"])
        assert genotypes.calls.tolist() == [[AA, BB], [AB, AA]]


def test_parents_leave_the_callers_genotypes_alone():
    whole = as_genotypes([[2, 0], [0, 2], [2, 2]])
    assert as_genotypes(whole, parents=(0, 1)).calls.tolist() == [[AA, BB]]
    assert whole.calls.tolist() == [[BB, AA], [AA, BB], [BB, BB]]


def test_read_counts():
    reads = np.array([[[3, 0], [2, 2], [0, 0], [10, 1020]]])
    for genotypes in (as_genotypes(reads), as_genotypes(None, reads=reads), as_genotypes([[0, 1, 0, 1]], reads=reads)):
        assert genotypes.calls.tolist() == [[AA, AB, MISSING, BB]]
        assert genotypes.reads.tolist() == [[[3, 0], [2, 2], [0, 0], [2, 255]]]
        assert genotypes.cross is None


def test_likelihoods_are_scaled_before_they_lose_precision():
    likelihoods = np.array([[[2e-30, 1e-30, 0], [0.1, 0.8, 0.1], [np.nan, 0, 1]]])
    genotypes = as_genotypes(likelihoods)
    assert genotypes.calls.tolist() == [[AA, AB, MISSING]]
    assert genotypes.likelihoods.tolist() == [[[1, 0.5, 0], [0.125, 1, 0.125], [1, 1, 1]]]
    assert np.isnan(likelihoods[0, 2, 0])


@pytest.mark.parametrize(
    ("M", "cause"),
    [
        ([[-1, 0, 1]], r"two common readings.*missing=-1.*M \+ 1"),
        ([[0, 1, 2], [2, -1, 0]], "row 1, column 1: the code '-1' is unknown.*missing="),
        ([[0, 1, 2, 1.5]], "column 3: the code '1.5'"),
        ([[0, 1, np.inf]], "'inf'"),
        ([[0, 1, 2, 3, 4]], "polyploid"),
        (np.random.default_rng(0).normal(size=(40, 40)), "not calls"),
        ([0, 1], r"shape \(2,\)"),
        (np.zeros((0, 3)), "not empty"),
        (np.zeros((2, 2, 4)), "shape"),
        ([[0, 1], [0]], "cannot be made an array"),
        (np.full((2, 2), np.nan), "every call is missing"),
        (np.ones((2, 2), complex), "real numbers"),
        (np.full((1, 1, 2), 0.5), "whole numbers"),
        (np.array([[[0.0, -3, -9]]]), "not logs"),
        (np.array([[[0, 30, 255]]]), "PL"),
        (pd.DataFrame([[0, 1]], columns=["m", "m"]), "two markers are named 'm'"),
        ("cross.csv", r"jaxmap.read\('cross.csv'\)"),
        (None, "No genotypes"),
    ],
)
def test_refusals(M, cause):
    with pytest.raises(InputError, match=cause):
        as_genotypes(M)
