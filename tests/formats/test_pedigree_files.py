"""PLINK's and Lep-MAP3's files, which list a pedigree beside the calls."""

import gzip
import shutil
import subprocess
from itertools import combinations_with_replacement

import numpy as np
import pytest

import jaxmap
from jaxmap import InputError
from jaxmap.cli import main
from jaxmap.genetics.genotypes import AA, AB, BB, MISSING

# Copies of the father's allele, and 3 where missing.
DOSES = np.vstack([[2] * 6, [0] * 6, np.random.default_rng(0).choice(4, (30, 6), p=[0.24, 0.47, 0.24, 0.05])])
CALLS = np.array([AA, AB, BB, MISSING])[DOSES[2:]]
PEDIGREE = [["W", "Birch", "0", "0", "1", "-9"], ["W", "Alder", "0", "0", "2", "-9"]]
PEDIGREE += [["W", f"w{i}", "Birch", "Alder", str(i % 2 + 1), f"{i}.5"] for i in range(30)]
MAP = [[str(j // 3 + 1), f"snp_{j}", "0", str(100 * j + 100)] for j in range(6)]


def save(path, rows, separator=" ", end="\n"):
    path.write_text("".join(separator.join(row) + end for row in rows), newline="")
    return path


def ped(folder, codes=("A A", "A G", "G G", "0 0"), pedigree=PEDIGREE, **dialect):
    save(folder / "a.map", MAP, **dialect)
    rows = [[*lead, *(codes[dose] for dose in row)] for lead, row in zip(pedigree, DOSES, strict=True)]
    return save(folder / "a.ped", rows, **dialect)


def bed(folder):
    save(folder / "a.fam", PEDIGREE)
    save(folder / "a.bim", [[*row, "G", "A"] for row in MAP], "\t")
    packed = np.array([3, 2, 0, 1])[DOSES.T].reshape(6, -1, 4) @ [1, 4, 16, 64]
    (folder / "a.bed").write_bytes(b"\x6c\x1b\x01" + packed.astype(np.uint8).tobytes())
    return folder / "a.bed"


def lepmap3(folder, between=" ", **dialect):
    rows = [["#java ParentCall2 data=a"], *(["CHR", "POS", *column] for column in zip(*PEDIGREE, strict=True))]
    genotypes = ["".join(pair) for pair in combinations_with_replacement("ACGT", 2)]
    for (chromosome, _, _, bp), doses, (a, b) in zip(MAP, DOSES.T, ["AC", "AG", "TA", "CG", "CT", "GT"], strict=True):
        calls = [("".join(sorted(a * (2 - dose) + b * dose)) if dose < 3 else "") for dose in doses]
        cells = [between.join("1.0" if call in (g, "") else "1.0E-3" for g in genotypes) for call in calls]
        rows.append([chromosome, bp, *cells])
    return save(folder / "a.call", rows, **{"separator": "\t", **dialect})


def assert_family(genotypes, positions=True):
    np.testing.assert_array_equal(genotypes.calls, CALLS)
    assert genotypes.parents.individuals.tolist() == ["Alder", "Birch"]
    assert genotypes.pedigree.iloc[2].tolist() == ["w0", "Alder", "Birch", "male"]
    assert genotypes.phenotypes.iloc[1].to_dict() == {"sex": "female", "phenotype": "1.5"}
    if positions:
        assert genotypes.positions[["contig", "bp"]].iloc[4].tolist() == ["2", 500]


@pytest.mark.parametrize("dialect", [{}, {"separator": "\t", "end": "\r\n\r\n"}])
@pytest.mark.parametrize(
    "codes",
    [
        ("A A", "A G", "G G", "0 0"),
        ("c c", "t c", "t t", "N N"),
        ("1 1", "1 2", "2 2", "0 0"),
        ("4 4", "2 4", "2 2", "0 0"),
        ("0 0", "0 1", "1 1", "9 9"),
        ("A A", "A B", "B B", "- -"),
        ("I I", "D I", "D D", "0 0"),
        ("AT AT", "AT A", "A A", "0 0"),
        ("151 151", "151 155", "155 155", "0 0"),
        ("AA", "AG", "GG", "00"),
    ],
    ids=" ".join,
)
def test_ped_in_any_coding(tmp_path, codes, dialect):
    assert_family(jaxmap.read(ped(tmp_path, codes, **dialect), cross="f2"))


@pytest.mark.parametrize("suffix", [".bed", ".bim", ".fam"])
def test_bed_by_any_of_its_files(tmp_path, suffix):
    assert_family(jaxmap.read(bed(tmp_path).with_suffix(suffix), cross="f2"))


@pytest.mark.parametrize("dialect", [{}, {"between": "\t"}, {"between": ",", "separator": ",", "end": "\r\n"}])
def test_lepmap3(tmp_path, dialect):
    genotypes = jaxmap.read(lepmap3(tmp_path, **dialect), cross="f2")
    assert_family(genotypes)
    np.testing.assert_allclose(genotypes.likelihoods[CALLS == AB], [[0.001, 1, 0.001]] * (CALLS == AB).sum(), rtol=0.01)


def test_lepmap3_with_four_alleles_and_no_pedigree(tmp_path):
    genotypes = ["".join(pair) for pair in combinations_with_replacement("ACGT", 2)]
    calls = ["AC", "GT", *["AG", "AT", "CG", "CT"] * 5]
    rows = [
        ["CHR", "POS", *(f"s{i}" for i in range(22))],
        ["c", "5*", *(str(int(c == g)) for c in calls for g in genotypes)],
    ]
    family = jaxmap.read(save(tmp_path / "post", rows, "\t"), parents=("s0", "s1"))
    assert (family.markers[0], family.segregation[0], family.calls[:4, 0].tolist()) == ("c_5", "abxcd", [1, 2, 4, 8])


def test_raw(tmp_path):
    header = [
        "FID",
        "IID",
        "PAT",
        "MAT",
        "SEX",
        "PHENOTYPE",
        *(f"{row[1]}_{end}" for row in MAP for end in ("G", "HET")),
    ]
    cells = [["0", "0"], ["1", "1"], ["2", "0"], ["NA", "NA"]]
    rows = [[*lead, *(cell for dose in row for cell in cells[dose])] for lead, row in zip(PEDIGREE, DOSES, strict=True)]
    genotypes = jaxmap.read(save(tmp_path / "a.raw", [header, *rows]), cross="f2")
    assert_family(genotypes, positions=False)
    assert genotypes.markers.tolist() == [row[1] for row in MAP]


LEAD = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]


@pytest.mark.parametrize("lead", [LEAD[1:], LEAD[:5], ["row", *LEAD], ["#FID", *LEAD[1:]]])
def test_raw_with_other_leading_columns(tmp_path, lead):
    rows = [[*lead, *(f"{row[1]}_G" for row in MAP)]]
    for number, (facts, doses) in enumerate(zip(PEDIGREE, DOSES, strict=True)):
        given = dict(zip(LEAD, facts, strict=True), row=str(number + 101))
        rows.append([*(given[label.lstrip("#")] for label in lead), *(("0", "1", "2", "NA")[dose] for dose in doses)])
    genotypes = jaxmap.read(save(tmp_path / "a.raw", rows), cross="f2")
    np.testing.assert_array_equal(genotypes.calls, CALLS)


@pytest.mark.parametrize("corner", ["FID", "#FID"])
@pytest.mark.parametrize("endings", [("_1", "_2"), ("a", "b")])
def test_a_ped_file_under_a_header(tmp_path, corner, endings):
    header = [corner, *LEAD[1:], *(f"m{j}{ending}" for j in range(6) for ending in endings)]
    (tmp_path / "calls.txt").write_text(" ".join(header) + "\n" + ped(tmp_path).read_text())
    genotypes = jaxmap.read(tmp_path / "calls.txt", cross="f2")
    np.testing.assert_array_equal(genotypes.calls, CALLS)
    assert genotypes.markers.tolist() == [f"m{j}" for j in range(6)]


@pytest.mark.parametrize("header", [[], [["#SNP", "TAG", "REF", "ALT", *(row[1] for row in PEDIGREE)]]])
def test_dosages_after_two_alleles_are_no_ped_file(tmp_path, header):
    rows = [[f"snp{j}", f"tag{j}", "A", "G", *(("0", "1", "2", "NA")[d] for d in DOSES[:, j % 6])] for j in range(24)]
    genotypes = jaxmap.read(save(tmp_path / "calls.txt", header + rows, "\t"), layout="markers-in-rows")
    np.testing.assert_array_equal(genotypes.calls[2:, :6], CALLS)


def test_what_plink_itself_writes(tmp_path):
    if (plink := shutil.which("plink1.9")) is None:
        pytest.skip("needs PLINK 1.9")
    ped(tmp_path)
    outputs = {"--make-bed": "bed", "--recode 12 tab": "ped", "--recode transpose": "tped", "--recode AD": "raw"}
    outputs |= {"--recode compound-genotypes": "ped", "--recode 01 --output-missing-genotype 9": "ped"}
    for number, (option, suffix) in enumerate(outputs.items()):
        command = [plink, "--file", "a", "--memory", "100", "--threads", "1", "--out", f"b{number}", *option.split()]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        assert_family(jaxmap.read(tmp_path / f"b{number}.{suffix}", cross="f2"), positions=suffix != "raw")


def test_a_ped_file_alone_and_under_another_name(tmp_path):
    (tmp_path / "calls.txt.gz").write_bytes(gzip.compress(ped(tmp_path).read_bytes()))
    genotypes = jaxmap.read(tmp_path / "calls.txt.gz", cross="f2")
    assert_family(genotypes, positions=False)
    assert "markers are numbered" in genotypes.notes[0]


def test_the_users_parents_come_before_the_pedigrees(tmp_path):
    genotypes = jaxmap.read(ped(tmp_path), cross="f2", parents=("Birch", "Alder"))
    np.testing.assert_array_equal(genotypes.calls == BB, CALLS == AA)


@pytest.mark.parametrize(("cross", "parents"), [("f2", ["Alder", "Birch"]), ("cp", ["w1", "w0"])])
def test_three_generations(tmp_path, cross, parents):
    pedigree = PEDIGREE[:4] + [[*row[:2], "w0", "w1", *row[4:]] for row in PEDIGREE[4:]]
    genotypes = jaxmap.read(ped(tmp_path, pedigree=pedigree), cross=cross)
    assert (genotypes.parents.individuals.tolist(), len(genotypes.individuals)) == (parents, 28)
    assert "listed as ancestors" in genotypes.notes[-1]


def test_several_families_keep_everyone_and_their_own_names(tmp_path):
    pedigree = [[family, *row[1:]] for family in "VW" for row in PEDIGREE[:16]]
    genotypes = jaxmap.read(ped(tmp_path, pedigree=pedigree))
    assert (genotypes.parents, len(genotypes.individuals)) == (None, 32)
    assert genotypes.pedigree.iloc[18].tolist() == ["W_w0", "W_Alder", "W_Birch", "male"]
    assert "lists 2 families" in genotypes.notes[-1]


@pytest.mark.parametrize(
    ("make", "name", "lost", "cause"),
    [
        (bed, "a.bed", 3, "32 samples and 6 markers.*cut short"),
        (bed, "a.fam", 9, "line 32: has 4 columns"),
        (bed, "a.bim", None, r"\.bim file .* must lie beside it"),
        (ped, "a.ped", 4, "says 18 columns in line 32, but the file has 16"),
        (ped, "a.map", 14, "line 1: has 18 columns.* lists 5"),
        (lepmap3, "a.call", 20, "line 13: needs ten likelihoods"),
    ],
)
def test_a_file_cut_short_is_refused(tmp_path, make, name, lost, cause):
    path, file = make(tmp_path), tmp_path / name
    file.unlink() if lost is None else file.write_bytes(file.read_bytes()[:-lost])
    with pytest.raises(InputError, match=cause):
        jaxmap.read(path)


def test_no_file_of_a_set_is_overwritten(tmp_path, monkeypatch):
    monkeypatch.setattr("jaxmap.cli.prepare", lambda *_: None)
    path = ped(tmp_path)
    before = (tmp_path / "a.map").read_text()
    assert main(["convert", str(path), str(tmp_path / "a.map"), "--to", "table"]) == 2
    assert (tmp_path / "a.map").read_text() == before
