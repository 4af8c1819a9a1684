from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap import Genotypes, InputError
from jaxmap.cli import main
from jaxmap.genetics.genotypes import AA, AB, AC, AD, BB, BC, BD, MISSING, NOT_AA
from jaxmap.genetics.notes import Note, Reason


def family(cross, columns, **fields):
    calls = np.array(columns, np.int8).T
    markers, individuals = ([f"{p}{i}" for i in range(n)] for p, n in zip("mi", calls.shape[::-1], strict=True))
    return Genotypes(calls, np.array(markers, object), np.array(individuals, object), cross, **fields)


def mapped(genotypes, **columns):
    return pd.DataFrame({"marker": genotypes.markers, "group": "LG1", "cM": range(len(genotypes.markers)), **columns})


def rqtl_columns(genotypes, table, folder):
    jaxmap.write(genotypes, table, "rqtl", folder / "a.csv")
    cells = pd.read_csv(folder / "a.csv", dtype=str)[2:]
    return [" ".join(cells[marker]) for marker in genotypes.markers]


@pytest.mark.parametrize(
    ("cross", "calls", "written"),
    [
        ("f2", [AA, AB, BB, NOT_AA, MISSING], "B H A D -"),
        ("bc", [AA, AB, AA, MISSING], "H A H -"),
        ("bc", [BB, AB, BB, MISSING], "A H A -"),
        ("bc2", [AA, AB, AB], "H A A"),
        ("ril", [AA, AB, BB], "B - A"),
    ],
)
def test_a_flipped_marker_is_put_right(tmp_path, cross, calls, written):
    genotypes = family(cross, [calls])
    assert rqtl_columns(genotypes, mapped(genotypes, flipped=True), tmp_path) == [written]


def test_a_backcross_male_is_a_homozygote_on_x(tmp_path):
    sexes = pd.DataFrame({"sex": ["f", "f", "m", "m"]})
    genotypes = family("bc", [[AA, AB, AA, BB], [AA, AB, AA, AB], [AB, AA, BB, AA]], phenotypes=sexes)
    table = mapped(genotypes, group="X", flipped=[False, False, True])
    assert rqtl_columns(genotypes, table, tmp_path) == ["A H A B"] * 3


def test_outbred_dosages_become_phased_states(tmp_path):
    genotypes = family("cp", [[AA, AB, AA, BB], [BB, AB, BB, MISSING], [AA, AB, BB, NOT_AA]])
    table = mapped(genotypes, segregation=["lmxll", "nnxnp", "hkxhk"], phase=["0-", "-1", "01"])
    assert rqtl_columns(genotypes, table, tmp_path) == ["5 6 5 6", "8 7 8 -", "3 9 2 13"]


def test_a_null_allele_is_kept_for_the_parent_that_shows(tmp_path):
    genotypes = family("cp", [[AC | AD, AC | AD, BC, BD]], segregation=np.array(["abxcd"], object))
    jaxmap.write(genotypes, mapped(genotypes, phase="10"), "joinmap", tmp_path / "a.loc")
    assert "m0 <lmxll> {1-} ll ll lm lm\n" in (tmp_path / "a.loc").read_text()


def test_parents_give_the_types_of_an_unmapped_family(tmp_path):
    parents = family(None, [[AB, BB], [AA, AB], [AB, MISSING]])
    genotypes = family("cp", [[BB, AB, BB], [AA, AB, AA], [AA, AB, AA]], parents=parents)
    notes = jaxmap.write(genotypes, None, "joinmap", tmp_path / "a.loc").notes
    assert "m0 <lmxll> ll lm ll\nm1 <nnxnp> nn np nn\n\n" in (tmp_path / "a.loc").read_text()
    assert notes == ("Left out 1 markers whose segregation type the parents do not give.",)


def test_a_qtl_export_keeps_repeats_and_placed_markers_only(fitted, tmp_path):
    fit = fitted("f2", junk=0.1)
    fit.individuals.loc[:1, "used"] = False
    fit.individual_notes = {0: Note(Reason.REPEAT, {"of": "i05"}), 1: Note(Reason.IGNORES_LINKAGE)}
    jaxmap.export(fit, "rqtl", tmp_path / "a.csv")
    back, placed = jaxmap.read(tmp_path / "a.csv"), fit.map.dropna(subset="group")
    assert list(back.individuals) == list(fit.individuals.id.drop(1))
    assert list(back.phenotypes.height) == list(fit.genotypes.phenotypes.height.drop(1))
    assert list(back.markers) == list(placed.marker)
    assert list(back.positions.chrom) == list(placed.group)
    np.testing.assert_allclose(back.positions.cM, placed.cM, atol=1e-4)
    assert back.missing.any()


@pytest.mark.parametrize("cross", ["f2", "cp"])
def test_imputed_calls_are_not_phased_twice(fitted, tmp_path, cross):
    fit = fitted(cross, **({"swapped": 0.5} if cross == "f2" else {}))
    part = fit.genotypes.select(slice(1, None))
    types = np.full(len(part.markers), "abxcd", object) if cross == "cp" else None
    fit.imputed = lambda: replace(part, calls=np.ones_like(part.calls), segregation=types, phenotypes=None)
    jaxmap.export(fit, "rqtl", tmp_path / "a.csv", imputed=True)
    cells = pd.read_csv(tmp_path / "a.csv", dtype=str)[2:]
    assert set(cells[list(part.markers)].to_numpy().ravel()) == {"A" if cross == "f2" else "1"}
    assert list(cells.height) == list(part.phenotypes.height)


def test_allmaps_gives_a_bin_one_position_and_each_sex_a_file(tmp_path):
    positions = pd.DataFrame({"contig": ["s1", "s1", "s2", None], "bp": [1e5, 2e5, 7, None]})
    genotypes = family("cp", [[AA]] * 4, positions=positions)
    table = mapped(genotypes, bin=[1, 1, 2, 3], cM_female=[0, 1, 4, 5], cM_male=[0, 0, 1, 1])
    female, male = jaxmap.write(genotypes, table, "allmaps", tmp_path / "a.csv").files
    header = "Scaffold ID,scaffold position,LG,genetic position\n"
    assert (female.name, male.name) == ("a_female.csv", "a_male.csv")
    assert female.read_text() == header + "s1,100000,LG1,0.5\ns1,200000,LG1,0.5\ns2,7,LG1,4.0\n"
    alike = jaxmap.write(genotypes, table.assign(cM_male=table.cM_female), "allmaps", tmp_path / "b.csv")
    assert alike.files == (tmp_path / "b.csv",)


@pytest.mark.parametrize(
    ("format", "given", "written"), [("mapchart", "a.mct", "a.mct"), ("joinmap", "a.loc", "a.map")]
)
def test_maps_list_groups_in_order(tmp_path, format, given, written):
    genotypes = replace(family("dh", [[AA, BB]] * 4), markers=np.array(["m 0", "m1", "=m2", "m3"], object))
    table = mapped(genotypes, group=["LG2", "LG2", "LG10", None], cM=[0, 1.25, 0, None])
    jaxmap.write(genotypes, table, format, tmp_path / given)
    assert (tmp_path / written).read_text() == "group LG2\nm_0 0.000\nm1 1.250\n\ngroup LG10\n_m2 0.000\n\n"


@pytest.mark.parametrize(
    ("cross", "format", "cause"),
    [
        ("cp", "rqtl", "phases"),
        ("cp", "rqtl2", "no model"),
        ("cp", "mstmap", "outbred"),
        ("dh", "mapchart", "needs a map"),
        ("dh", "allmaps", "needs a map"),
        ("dh", "plink", "Unknown format"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, cross, format, cause):
    with pytest.raises(InputError, match=cause):
        jaxmap.write(jaxmap.simulate(cross, 30, 5, 1).genotypes, None, format, tmp_path / "a")
    assert not list(tmp_path.iterdir())


def test_inbred_lines_get_a_generation_that_mstmap_takes(tmp_path):
    jaxmap.write(jaxmap.simulate("ril", 30, 5, 1).genotypes, None, "mstmap", tmp_path / "a.txt")
    assert (tmp_path / "a.txt").read_text().startswith("population_type RIL10\n")


def test_convert_never_overwrites_an_input(tmp_path, capsys):
    control = tmp_path / "a.yaml"
    jaxmap.write(jaxmap.simulate("f2", 30, 5, 1).genotypes, None, "rqtl2", control)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for name in ("a.yaml", "a_geno.csv"):
        assert main(["convert", str(control), str(tmp_path / name), "--to", "table"]) == 2
        assert "is an input" in capsys.readouterr().err
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
    assert main(["convert", str(control), str(tmp_path / "b.txt"), "--to", "MSTmap"]) == 0
    np.testing.assert_array_equal(jaxmap.read(tmp_path / "b.txt").calls, jaxmap.read(control).calls)


def test_the_export_command_spares_the_fit(fitted, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(vars(jaxmap), "load", lambda folder: fitted("dh"))
    (tmp_path / "map.csv").write_text("kept")
    assert main(["export", str(tmp_path), "--to", "rqtl"]) == 0
    assert capsys.readouterr().out == f"{tmp_path / 'rqtl.csv'}\n"
    assert main(["export", str(tmp_path), "--to", "rqtl", "--out", str(tmp_path / "map.csv")]) == 2
    assert (tmp_path / "map.csv").read_text() == "kept"


@pytest.mark.parametrize(
    ("label", "given", "written"),
    [("Sex", ["F", " M", "?"], ["female", "male", "NA"]), ("sex", ["1", "2", "2"], ["1", "2", "2"])],
)
def test_an_export_reads_sex_as_the_fit_does(tmp_path, label, given, written):
    genotypes = family("f2", [[AA, AB, BB]], phenotypes=pd.DataFrame({label: given}))
    jaxmap.write(genotypes, mapped(genotypes), "rqtl2", tmp_path / "a.yaml")
    assert pd.read_csv(tmp_path / "a_covar.csv", dtype=str, na_filter=False)[label].tolist() == written


def test_a_roman_ten_is_not_exported_as_the_x_chromosome(tmp_path):
    genotypes = family("f2", [[AA, AB, BB]] * 2)
    jaxmap.write(genotypes, mapped(genotypes, group=["IX", "X"]), "rqtl2", tmp_path / "a.yaml")
    assert "x_chr" not in (tmp_path / "a.yaml").read_text()


def test_the_call_for_r_finds_the_file_from_where_the_user_is(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written = jaxmap.write(jaxmap.simulate("f2", 20, 8, 1).genotypes, None, "rqtl", "map/cross.csv")
    assert 'file = "map/cross.csv"' in written.notes[-1]
