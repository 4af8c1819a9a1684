from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap.formats.exports.vcf import write_vcf
from jaxmap.genetics.genotypes import AA, AB, BB, MISSING


def typed_twice(cross, depth):
    """The first ten individuals again, with errors of their own, and the eleventh's name on the twelfth too."""
    true = jaxmap.simulate(cross, 60, 300, 6, error=0, missing=0, seed=1).genotypes
    rng = np.random.default_rng(0)
    both = true.select(np.r_[:60, :10])
    names = both.individuals.copy()
    names[11] = names[10]
    calls = np.where(rng.random(both.calls.shape) < 0.03, rng.permuted(both.calls, axis=0), both.calls)
    calls[rng.random(calls.shape) < 0.2] = MISSING
    reads = None
    if depth:
        total = rng.poisson(depth, calls.shape) * (calls != MISSING)
        of_b = rng.binomial(total, np.select([calls == AA, calls == AB, calls == BB], [0.01, 0.5, 0.99]))
        reads = np.stack([total - of_b, of_b], -1).astype(np.uint8)
    return true, replace(both, individuals=names, calls=calls, reads=reads, parents=None)


@pytest.mark.parametrize(("cross", "depth"), [("dh", 0), ("f2", 0), ("cp", 0), ("f2", 1), ("f2", 10)])
def test_namesakes_are_pooled_if_they_agree_and_else_numbered(cross, depth):
    true, samples = typed_twice(cross, depth)
    genotypes = jaxmap.as_genotypes(samples)
    names = true.individuals.tolist()
    assert genotypes.individuals.tolist() == [*names[:10], f"{names[10]}_1", f"{names[10]}_2", *names[12:]]
    assert [note.split()[0] for note in genotypes.notes] == ["Pooled", "Numbered"]
    np.testing.assert_array_equal(genotypes.calls[10:], samples.calls[10:60])
    if depth:
        np.testing.assert_array_equal(genotypes.reads[:10], samples.reads[:10] + samples.reads[60:])
    else:
        called = ~genotypes.missing[:10]
        assert called.mean() > 0.9
        assert (genotypes.calls[:10] & true.calls[:10] > 0)[called].mean() > 0.98


def test_a_parent_s_samples_never_become_offspring(tmp_path):
    true, samples = typed_twice("f2", 10)
    write_vcf(samples, tmp_path / "a.vcf")
    genotypes = jaxmap.read(tmp_path / "a.vcf", parents=true.individuals[[0, 10]].tolist())
    assert len(genotypes.individuals) == 57
    assert f"although their calls disagree; check them: {true.individuals[10]}." in " ".join(genotypes.notes)


def test_a_number_never_takes_another_sample_s_name():
    table = pd.DataFrame([[*"ABABABAB"], [*"BABABABA"], [*"AABBAABB"]], index=["x", "x", "x_1"])
    assert jaxmap.as_genotypes(table).individuals.tolist() == ["x_2", "x_3", "x_1"]


def test_a_pooled_sample_keeps_the_phenotypes_of_either(tmp_path):
    (tmp_path / "a.csv").write_text("id,height,m1,m2,m3\ni1,,A,-,B\ni2,7.5,B,B,A\ni1,9.5,A,H,-\n")
    genotypes = jaxmap.read(tmp_path / "a.csv")
    assert genotypes.calls.tolist() == [[AA, AB, BB], [BB, BB, AA]]
    assert genotypes.phenotypes.height.tolist() == ["9.5", "7.5"]


def test_the_tomato_lines_named_twice(shared):
    genotypes = jaxmap.read(shared / "data/real/tomato_stacks_ril/original.vcf.gz", parents=("NCEBR", "LA2093"))
    assert len(set(genotypes.individuals)) == len(genotypes.individuals)
    assert any("share a name" in note and "RIL_14" in note for note in genotypes.notes)
