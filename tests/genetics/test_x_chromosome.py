import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap.genetics.cross_check import resolve_cross
from jaxmap.genetics.family import family_of
from jaxmap.genetics.genotypes import AA, AB, BB, MISSING, SWAPPED
from jaxmap.genetics.notes import marker_words
from jaxmap.genetics.x_chromosome import SIB_MATED_X, on_x, x_problem

COUNT, PLACES = 150, range(0, 56, 4)
X = np.arange(14, 28)


def family(cross, recurrent=0):
    """An autosome and an X, with who has the mother's B at each marker of the X."""
    autosome = jaxmap.simulate(cross, COUNT, positions=[PLACES], error=0, missing=0, shuffle=False).genotypes.calls
    gamete = (
        jaxmap.simulate("hap", COUNT, positions=[PLACES], error=0, missing=0, shuffle=False, seed=1).true_calls == BB
    )
    rng = np.random.default_rng(0)
    male, pgm = rng.random(COUNT) < 0.5, rng.integers(2, size=COUNT) * (cross != "bc")
    doses = np.where(male[:, None], 2 * gamete, gamete + pgm[:, None])
    if cross == "risib":
        doses = 2 * (gamete ^ pgm[:, None])
    calls = np.hstack([autosome, (1 << doses).astype(np.int8)])
    phenotypes = pd.DataFrame({"y": rng.normal(size=COUNT), "sex": np.where(male, "M", "f"), "pgm": pgm}).astype(str)
    genotypes = jaxmap.Genotypes(
        SWAPPED[calls] if recurrent else calls,
        np.array([f"m{number}" for number in range(28)], object),
        np.array([f"i{number}" for number in range(COUNT)], object),
        cross,
        positions=pd.DataFrame({"chrom": ["1"] * 14 + ["X"] * 14}),
        phenotypes=phenotypes,
    )
    return genotypes, gamete


def problem_of(genotypes):
    genotypes, cross = resolve_cross(genotypes, None)
    return marker_words(x_problem(genotypes, np.arange(COUNT), np.flatnonzero(on_x(genotypes))), cross.name)


def states_on_x(genotypes):
    """The (states, individuals, markers) likelihoods, with the alleles as given."""
    assert not problem_of(genotypes)
    return family_of(*resolve_cross(genotypes, None)).at(X).by_state(X, 0 * X).swapaxes(1, 2)


@pytest.mark.parametrize(("cross", "recurrent"), [("bc", 0), ("bc", 1), ("f2", 0), ("risib", 0)])
def test_the_x_reduces_to_two_states(cross, recurrent):
    genotypes, gamete = family(cross, recurrent)
    np.testing.assert_array_equal(states_on_x(genotypes) > 0, [~gamete, gamete])


def test_reads_reduce_to_two_states():
    genotypes, gamete = family("f2")
    reads = np.uint8([[0, 0], [6, 0], [3, 3], [0, 0], [0, 6]])[genotypes.calls]
    np.testing.assert_array_equal(states_on_x(replace(genotypes, reads=reads)).argmax(0), gamete)


def test_the_sib_mated_table():
    r = np.array(0.1)
    np.testing.assert_allclose(SIB_MATED_X.start, [2 / 3, 1 / 3])
    np.testing.assert_allclose(SIB_MATED_X.transition(r)[[0, 1], [1, 0]], [0.2 / 1.4, 0.4 / 1.4])
    np.testing.assert_allclose(SIB_MATED_X.junctions(r), 0.8 / 4.2)


def test_what_is_lacking_or_wrong_is_the_reason():
    genotypes, _ = family("f2")
    table = genotypes.phenotypes
    assert "needs sex and cross direction" in problem_of(replace(genotypes, phenotypes=table.drop(columns="pgm")))
    reversed_pgm = table.assign(pgm=table["pgm"].map({"0": "1", "1": "0"}))
    assert "do not fit" in problem_of(replace(genotypes, phenotypes=reversed_pgm))
    assert "do not fit" in problem_of(replace(genotypes, calls=np.tile(genotypes.calls[:, :14], 2)))
    assert "ail4 has no model" in problem_of(replace(genotypes, cross="ail4"))


@pytest.mark.parametrize(("cross", "labels"), [("ril", ["1", "X"]), ("f2", ["IX", "X"])])
def test_selfed_lines_and_roman_numerals_have_no_x(cross, labels):
    genotypes = jaxmap.simulate(cross, 30, 2, 1).genotypes
    assert not on_x(resolve_cross(replace(genotypes, positions=pd.DataFrame({"chrom": labels})), None)[0]).any()


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    genotypes, gamete = family("f2")
    calls = genotypes.calls.copy()
    calls[:, 20] = SWAPPED[calls[:, 20]]
    calls[::10, 25] = MISSING
    folder = tmp_path_factory.mktemp("x")
    jaxmap.fit(replace(genotypes, calls=calls), 0).save(folder)
    return genotypes, gamete, jaxmap.load(folder)


def test_the_x_of_an_f2_is_mapped_and_saved(mapped):
    genotypes, gamete, fit = mapped
    x = fit.map[fit.map["group"] == "X"]
    assert x["marker"].tolist() == genotypes.markers[X].tolist()
    assert x["marker"][x["flipped"]].tolist() == ["m20"]
    crossovers = (np.diff(gamete) != 0).sum(1)
    assert x["cM"].max() == pytest.approx(-50 * np.log1p(-2 * (np.diff(gamete) != 0).mean(0)).sum(), rel=0.1)
    imputed = fit.imputed()
    assert (imputed.calls[:, -14:] == genotypes.calls[:, X]).mean() > 0.99
    autosomal = abs(np.diff(genotypes.calls[:, :14] >> 1)).sum(1)
    assert fit.individuals["crossovers"].sum() == pytest.approx((crossovers + autosomal).sum(), rel=0.06)


def test_the_x_can_be_curated(mapped):
    _, _, fit = mapped
    result = jaxmap.curate(fit, drop_markers="m17")
    assert result.map["marker"][result.map["flipped"]].tolist() == ["m20"]
    assert result.summary["groups"][1]["length"] == pytest.approx(fit.summary["groups"][1]["length"], rel=0.1)
    with pytest.raises(jaxmap.InputError, match="not inherited as an autosome"):
        jaxmap.curate(fit, join=["LG1", "X"])


def test_without_sex_the_x_is_set_aside(mapped):
    fit = jaxmap.fit(replace(mapped[0], phenotypes=None), 0)
    ((reason, count),) = fit.summary["unplaced"].items()
    assert (count, len(fit.groups)) == (14, 1)
    assert reason.startswith("on X, which needs sex")


@pytest.mark.skipif(shutil.which("Rscript") is None, reason="needs R")
def test_rqtl_finds_the_same_x(mapped, tmp_path):
    genotypes, _, fit = mapped
    jaxmap.export(fit, "rqtl", tmp_path / "x.csv")
    exported = jaxmap.read(tmp_path / "x.csv").calls[:, -14:]
    assert ((exported == genotypes.calls[:, X]) | (exported == MISSING)).all()
    assert {AA, AB, BB} <= set(exported[:, 0])
    script = """if (!requireNamespace("qtl", quietly = TRUE)) quit(status = 77)
        options(warn = 2)
        x <- qtl::read.cross("csv", file = "x.csv", crosstype = "f2")
        cat("\\n", class(x$geno$X), max(qtl::est.map(x, chr = "X")$X) - min(x$geno$X$map))"""
    done = subprocess.run(["Rscript", "-e", script], cwd=tmp_path, capture_output=True, text=True, check=False)
    if done.returncode == 77:
        pytest.skip("needs the R package qtl")
    assert done.returncode == 0, done.stderr
    kind, length = done.stdout.split()[-2:]
    assert kind == "X"
    assert float(length) == pytest.approx(fit.summary["groups"][1]["length"], rel=0.1)


def test_sib_mated_lines_with_heterozygous_calls_report_the_x_in_the_same_genotypes():
    genotypes, _ = family("risib")
    genotypes.calls[:3, :6] = AB
    lines = family_of(*resolve_cross(genotypes, None, residual=True))
    assert lines.cross.doses == (0, 1, 2) and lines.at(X).cross is SIB_MATED_X
    assert lines.at(X).alleles.reported.any((0, 2)).tolist() == [True, False, True]
