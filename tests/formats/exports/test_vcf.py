from dataclasses import replace

import numpy as np
import pytest

import jaxmap
from jaxmap.formats.exports.vcf import write_vcf


def test_sites_are_sorted_and_keep_their_reads(tmp_path):
    genotypes = jaxmap.simulate("cp", 300, 1000, depth=30, uneven_depth=1, physical=True).genotypes
    write_vcf(genotypes, tmp_path / "family.vcf")
    found = jaxmap.read(tmp_path / "family.vcf", cross="cp", parents=["P1", "P2"])
    expected = genotypes.select(markers=genotypes.positions.sort_values(["contig", "bp"]).index.to_numpy())
    np.testing.assert_array_equal(found.markers, expected.markers)
    np.testing.assert_array_equal(found.positions, expected.positions)
    np.testing.assert_array_equal(found.reads, expected.reads)
    np.testing.assert_array_equal(found.parents.reads, expected.parents.reads)


def test_likelihoods_and_dominant_calls(tmp_path):
    likelihoods = np.array([[[1, 0.1, 0], [1, 1, 0.01], [1, 1, 1]]], np.float16)
    names = np.array(["a", "b", "c"], object)
    genotypes = jaxmap.Genotypes(np.array([[1, 3, 0]], np.int8), names, names[:1], likelihoods=likelihoods)
    write_vcf(genotypes, tmp_path / "one.vcf")
    cells = [line.split("\t")[-1] for line in (tmp_path / "one.vcf").read_text().splitlines()[-3:]]
    assert cells == ["0/0:0,10,90", "0/.:0,0,20", "./.:0,0,0"]


def test_what_vcf_cannot_hold_is_refused(tmp_path):
    plain = jaxmap.simulate("f2", 3, 5).genotypes
    spaced = replace(plain, markers=plain.markers + " x")
    for genotypes, cause in (spaced, "white space"), (jaxmap.simulate("cp", 3, 5).genotypes, "outbred codes"):
        with pytest.raises(jaxmap.InputError, match=cause):
            write_vcf(genotypes, tmp_path / "out.vcf")
    assert not list(tmp_path.iterdir())
