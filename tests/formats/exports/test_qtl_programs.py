"""The programs themselves read the exports, and find a planted QTL."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap.genetics.genotypes import AA, AB, BB, NOT_AA, NOT_BB

RQTL_TYPES = {
    **{"bc": "bc", "f2": "f2", "dh": "dh", "hap": "haploid", "ril": "riself", "risib": "risib", "cp": "4way"},
    **{"f4": "bcsft", "bc1f3": "bcsft", "bc2": "bcsft", "ail4": "f2", "iril4": "riself"},
}
RQTL2_TYPES = {"bc": "bc", "f2": "f2", "dh": "dh", "hap": "haploid", "ril": "riself", "risib": "risib", "ail4": "ail"}


def with_qtl(fit):
    """A trait that follows the middle marker of LG2, and names that need care."""
    group = fit.map[fit.map.group == "LG2"]
    marker = group.iloc[len(group) // 2]
    calls = fit.genotypes.calls[:, fit.genotypes.markers == marker.marker][:, 0]
    trait = fit.genotypes.phenotypes.height.astype(float) / 4 + (calls == np.bincount(calls)[1:].argmax() + 1)
    names = np.array(["Ada's", "=1+1", "a, b", *fit.genotypes.individuals[3:]], object)
    fit.genotypes = replace(fit.genotypes, individuals=names, phenotypes=pd.DataFrame({"height": trait.astype(str)}))
    fit.individuals["id"] = names
    return marker.cM


def test_rqtl_scans_each_cross(fitted, run_r, tmp_path):
    script, places = "library(qtl)\noptions(warn = 1)\n", {}
    for cross in RQTL_TYPES:
        fit = fitted(cross, 150, **({} if cross == "cp" or cross[:3] in ("bc1", "bc2") else {"swapped": 0.3}))
        places[cross] = with_qtl(fit)
        call = jaxmap.export(fit, "rqtl", tmp_path / f"{cross}.csv").notes[-1].removeprefix("In R: ")
        script += f"""
            x <- {call}
            peak <- max(scanone(calc.genoprob(jittermap(x)), pheno.col = "height", method = "hk"))
            cat("RESULT", "{cross}", class(x)[1], nind(x), totmar(x), as.character(peak$chr), peak$pos, peak$lod,
                mean(countXO(x)), "\\n")
        """
    results = [line.split()[1:] for line in run_r("qtl", script, tmp_path).splitlines() if line.startswith("RESULT")]
    assert [row[:5] for row in results] == [[cross, kind, "150", "40", "LG2"] for cross, kind in RQTL_TYPES.items()]
    for cross, *_, position, lod, crossovers in results:
        assert abs(float(position) - places[cross]) < 8, cross
        assert float(lod) > 8, cross
        assert float(crossovers) < 4, cross  # a marker out of phase would add two to most individuals


def test_rqtl_reads_the_joinmap_phases_as_the_four_way_export_means_them(fitted, run_r, tmp_path):
    fit = fitted("cp", dominant=0.5)
    jaxmap.export(fit, "rqtl", tmp_path / "a.csv")
    jaxmap.export(fit, "joinmap", tmp_path / "a.loc")
    loci = (tmp_path / "a.loc").read_text().partition("individual names:")[0]  # R/qtl reads no trailer
    (tmp_path / "a.loc").write_text(loci)
    script = """
        ours <- qtl::pull.geno(qtl::read.cross("csv", file = "a.csv", genotypes = NULL, crosstype = "4way"))
        theirs <- qtl:::read.cross.mq.loc("a.loc")$genotypes
        cat("SAME", identical(as.integer(ours), as.integer(theirs[, colnames(ours)])), length(table(ours)) > 10)
    """
    assert "SAME TRUE TRUE" in run_r("qtl", script, tmp_path)


def test_rqtl_reads_an_x_chromosome(shared, run_r, tmp_path):
    iron = jaxmap.read(shared / "data/formats/qtl2/iron.zip")
    jaxmap.write(iron, None, "rqtl", tmp_path / "a.csv")
    script = """
        options(warn = 2)
        x <- qtl::read.cross("csv", file = "a.csv", crosstype = "f2")
        cat("X", class(x$geno$X), sum(qtl::nmissing(x)), sum(qtl::getsex(x)$sex), sum(qtl::getsex(x)$pgm))
    """
    males, reverse = (iron.phenotypes.sex == "male").sum(), (iron.phenotypes.pgm == "1").sum()
    assert f"X X 4651 {males} {reverse}" in run_r("qtl", script, tmp_path)


def test_rqtl2_scans_each_cross(fitted, run_r, tmp_path):
    script, places = "library(qtl2)\noptions(warn = 2)\n", {}
    for cross in RQTL2_TYPES:
        fit = fitted(cross, 150, swapped=0.3, physical=True)
        places[cross] = with_qtl(fit)
        jaxmap.export(fit, "rqtl2", tmp_path / f"{cross}.zip")
        script += f"""
            x <- read_cross2("{cross}.zip")
            peak <- max(scan1(calc_genoprob(x), x$pheno), x$gmap)
            cat("RESULT", "{cross}", x$crosstype, n_ind(x), tot_mar(x), as.character(peak$chr), peak$pos, "\\n")
        """
    results = [line.split()[1:] for line in run_r("qtl2", script, tmp_path).splitlines() if line.startswith("RESULT")]
    assert [row[:5] for row in results] == [[cross, kind, "150", "40", "LG2"] for cross, kind in RQTL2_TYPES.items()]
    assert {row[0]: float(row[5]) for row in results} == pytest.approx(places, abs=8)


def with_x(cross, pgm):
    """Forty individuals whose second chromosome is an X that fits their sex and the direction `pgm`."""
    genotypes = jaxmap.simulate(cross, 40, 20, 2, error=0, seed=1).genotypes
    calls, males = genotypes.calls.copy(), np.arange(40) % 2 == 1
    on_x = calls[:, 10:]
    on_x[males[:, None] & (on_x == AB)] = BB
    if cross == "f2":
        on_x[~males[:, None] & (on_x != AB)] = BB if pgm else AA
    positions = pd.DataFrame({"chrom": ["1"] * 10 + ["X"] * 10, "cM": [*range(10)] * 2})
    traits = pd.DataFrame({"y": np.arange(40).astype(str), "sex": np.where(males, "m", "f"), "pgm": str(pgm)})
    return replace(genotypes, calls=calls, positions=positions, phenotypes=traits, cross=cross)


def test_rqtl2_takes_an_x_whatever_is_unknown(run_r, tmp_path):
    gaps = {
        "none": lambda table: table,
        "pgm": lambda table: table.drop(columns="pgm"),
        "both": lambda table: table.drop(columns=["pgm", "sex"]),
        "one_sex": lambda table: table.assign(sex=table.sex.mask(table.index == 3, "")),
        "one_pgm": lambda table: table.assign(pgm=table.pgm.mask(table.index == 2, "")),
    }
    script, expected = "library(qtl2)\noptions(warn = 2)\n", []
    for cross, gap in product(("f2", "bc", "risib", "ail4", "ril", "dh"), gaps):
        genotypes = with_x(cross, pgm=1)
        genotypes = replace(genotypes, phenotypes=gaps[gap](genotypes.phenotypes))
        files = jaxmap.write(genotypes, None, "rqtl2", tmp_path / f"{cross}_{gap}.yml").files
        (control,) = (file for file in files if file.suffix != ".csv")
        assert jaxmap.read(control).cross == cross
        script += f"""
            x <- read_cross2("{control.name}")
            lod <- scan1(calc_genoprob(x), x$pheno, Xcovar = if (any(x$is_x_chr)) get_x_covar(x))
            cat("RESULT", n_ind(x), nrow(lod), any(x$is_x_chr), x$crosstype == "f2" && sum(x$cross_info) == 40, "\\n")
        """
        has_x = cross == "risib" or (cross in ("f2", "bc", "ail4") and gap != "both")
        expected.append(f"RESULT 40 20 {has_x} {has_x and cross == 'f2'} ".upper())
    assert [line for line in run_r("qtl2", script, tmp_path).splitlines() if line.startswith("RESULT")] == expected


def test_what_rqtl_itself_writes_is_read(run_r, tmp_path):
    script = """
        library(qtl)
        set.seed(1)
        x <- sim.cross(sim.map(c(60, 60), 8, include.x = FALSE), type = "f2", n.ind = 50, partial.missing.prob = 0.2)
        x$pheno$sex <- factor(rep(c("f", "m"), 25))
        for (alleles in c("AB", "CB", "SD")) for (format in c("csv", "csvr")) {
            attr(x, "alleles") <- strsplit(alleles, "")[[1]]
            write.cross(x, format, paste0(alleles, format))
        }
        cat("CODES", pull.geno(x))
    """
    codes = np.array(run_r("qtl", script, tmp_path).partition("CODES")[2].split(), int).reshape(16, 50).T
    files = list(tmp_path.glob("*.csv"))
    assert len(files) == 6
    for file in files:
        genotypes = jaxmap.read(file)
        np.testing.assert_array_equal(genotypes.calls, np.array([0, AA, AB, BB, NOT_BB, NOT_AA])[codes], file.name)
        assert genotypes.phenotypes.sex.tolist() == ["f", "m"] * 25
