import gzip
import sys
from dataclasses import replace

import numpy as np
import pytest

import jaxmap
from jaxmap import InputError
from jaxmap.formats import limits, sites
from jaxmap.formats.evidence import likelihoods_from_reads, reads_from_likelihoods
from jaxmap.formats.exports.vcf import write_vcf
from jaxmap.genetics.genotypes import AA, AB, AC, AD, BB, BC, BD, MISSING, NOT_BB, OUTBRED_CALLS


@pytest.fixture
def read(tmp_path):
    """Reads lines of ALT, FORMAT and cells. The samples are s0, s1 and so on, and the header declares no field."""

    def run(*lines, **options):
        names = [f"s{i}" for i in range(len(lines[0].split()) - 2)]
        rows = ["##fileformat=VCFv4.2", " ".join(["#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT", *names])]
        rows += [f"c1 {bp} . A {line.replace(' ', ' . . . ', 1)}" for bp, line in enumerate(lines, 1)]
        (tmp_path / "a.vcf").write_text("\n".join(rows).replace(" ", "\t") + "\n")
        return jaxmap.read(tmp_path / "a.vcf", **options)

    return run


def test_calls(read):
    genotypes = read("C GT 0/0 1|0 1/1 ./. . 1 0/.")
    assert list(genotypes.calls[:, 0]) == [AA, AB, BB, MISSING, MISSING, BB, NOT_BB]
    assert genotypes.reads is None and genotypes.likelihoods is None
    assert (genotypes.markers[0], *genotypes.positions.iloc[0]) == ("c1_1", "c1", 1)


def test_depths_come_first(read):
    genotypes = read("C GT:AD:PL 0/1:1000,200:0,9,99 ./.:0,3 0/0:0,0 ./.")
    assert genotypes.reads[:, 0].tolist() == [[255, 51], [0, 3], [0, 0], [0, 0]]
    assert list(genotypes.calls[:, 0]) == [AB, BB, MISSING, MISSING]
    assert genotypes.likelihoods is None


def test_depths_that_gatk_made_up_are_not_reads(read):
    made_up = "0/0:43,0:0,0,83 ./.:43,0:0,0,83 ./.:12,0:0,0,0 0/0:20,0:0,6,90"
    genotypes = read(f"C GT:AD:PL {made_up} 0/0:90,0:0,99,999", *["C AD" + " 2,1" * 5] * 2)
    assert genotypes.reads[:, 0].tolist() == [[0, 0], [0, 0], [0, 0], [2, 0], [90, 0]]
    assert list(genotypes.calls[:, 0]) == [MISSING, MISSING, MISSING, AA, AA]
    assert "Ignored AD in 4 cells" in " ".join(genotypes.notes)
    alone = read(f"C GT:AD:PL {made_up}")
    np.testing.assert_allclose(alone.likelihoods[:3, 0], [[1, 1, 0], [1, 1, 0], [1, 1, 1]], atol=1e-6)


@pytest.mark.parametrize("line", ["C GT:PL ./.:30,10,20 0/0:0,0,0 ./.:.", "C GL -3,-1,-2 0,0,0 ."])
def test_likelihoods(read, line):
    genotypes = read(line)
    np.testing.assert_allclose(genotypes.likelihoods[:, 0], [[0.01, 1, 0.1], [1, 1, 1], [1, 1, 1]], rtol=1e-3)
    assert list(genotypes.calls[:, 0]) == [AB, MISSING, MISSING]


@pytest.mark.parametrize("lines_with_depths", [1, 4])
@pytest.mark.parametrize("block", [2, 1000])
def test_a_mixed_file_loses_no_evidence(read, monkeypatch, lines_with_depths, block):
    monkeypatch.setattr(sites, "_BLOCK_CELLS", block)
    genotypes = read("C PL 0,3,20 40,0,40", "C GT 1/1 ./.", *["C AD 2,0 1,1"] * lines_with_depths)
    assert (genotypes.reads is None) != (genotypes.likelihoods is None)
    likelihoods = genotypes.likelihoods if genotypes.reads is None else likelihoods_from_reads(genotypes.reads)
    np.testing.assert_allclose(likelihoods[0, :3], [[1, 0.5, 0], [0, 0, 1], [1, 0.25, 0]], atol=0.02)
    np.testing.assert_allclose(likelihoods[1, :3], [[0, 1, 0], [1, 1, 1], [0.04, 1, 0.04]], atol=0.02)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("C GT:PL 0:0,10 1:10,0 0:0,0", [[1, 0, 0.1], [0.1, 0, 1], [1, 1, 1]]),
        ("C PL 0,10 10,0 0,0", [[1, 0, 0.1], [0.1, 0, 1], [1, 1, 1]]),
        ("C GL 0,-1,-inf -1.0000000000e+00,0,-2 nan,nan,nan", [[1, 0.1, 0], [0.1, 1, 0.01], [1, 1, 1]]),
        ("C GT:DS:GP 0|0:0.6:0.5,0.4,0.1 0|1:1:0,1,0 ./.", [[1, 0.8, 0.2], [0, 1, 0], [1, 1, 1]]),
        ("C GP 0,10,20 30,0,30 .", [[1, 0.1, 0.01], [0.001, 1, 0.001], [1, 1, 1]]),
        ("C DS 0.2 1.5 .", [[1, 0.25, 0], [0, 1, 1], [1, 1, 1]]),
        ("C,G LAA:LPL 2:0,10,20 2:20,10,0 .:0", [[1, 0.1, 0.01], [0.01, 0.1, 1], [1, 1, 1]]),
    ],
)
def test_other_spellings_of_likelihoods(read, line, expected):
    genotypes = read(line)
    np.testing.assert_allclose(genotypes.likelihoods[:, 0], expected, atol=1e-3)
    assert genotypes.missing[:, 0].tolist() == [False, False, True]


@pytest.mark.parametrize(
    "line",
    [
        "T GT:DP:CATG 0/0:3:0,3,0,0 1/0:9:0,4,5,0 1/1:1:0,0,1,0 ./.:0:0,0,0,0",
        "C GT:LAA:LAD 0/0:.:3 0/1:1:4,5 1/1:1:0,1 ./.",
        "C,G GT:LAA:LAD 0/0:.:3 0/2:2:4,5 2/2:2:0,1 ./.",
        "C GT:AD:FT 0/0:3,0:PASS 0/1:4,5:. 1/1:0,1 0/1:2,2:LowGQ;q10",
    ],
)
def test_other_spellings_of_depths(read, line):
    genotypes = read(line)
    assert genotypes.reads[:, 0].tolist() == [[3, 0], [4, 5], [0, 1], [0, 0]]
    assert genotypes.calls[:, 0].tolist() == [AA, AB, BB, MISSING]


@pytest.mark.parametrize(
    "line", ["C GT:FT 0/0:PASS 0/1:. 1/1:LowGQ", "C GT:DP 0/0:10 0/1:. 0/0:0", "C GT |0|0 /0/1 /./."]
)
def test_what_makes_a_bare_call_missing(read, line):
    assert read(line).calls[:, 0].tolist() == [AA, AB, MISSING]


def test_haploid_likelihoods_among_reads_become_reads_of_one_allele(read):
    assert read("C PL 0,3 9,0", *["C AD 2,0 1,1"] * 2).reads[:, 0].tolist() == [[1, 0], [0, 3]]


def test_depths_that_contradict_the_calls_throughout_are_refused(read):
    right, swapped = "C GT:AD 0/0:9,0 1/1:0,9 0/1:5,4", "C GT:AD 0/0:0,9 1/1:9,0 0/1:5,4"
    assert len(read(*[right] * 20, swapped).markers) == 21
    with pytest.raises(InputError, match="AD contradicts GT in 20 of the 40"):
        read(*[right, swapped] * 10)


def test_formats_that_change_from_line_to_line(read):
    genotypes = read("C GT:DP:AD 0/0:3:3,0 0/1", "C,G AD 0,0,4 2,0,2", "C GT:AD:XY 1/1:0,1:a,b 0/1:1,1")
    assert genotypes.calls.tolist() == [[AA, BB, BB], [AB, AB, AB]]
    assert genotypes.reads[0].tolist() == [[3, 0], [0, 4], [0, 1]]


def test_bgzf_cut_between_two_blocks_is_refused(tmp_path):
    from cyvcf2 import VCF, Writer

    write_vcf(jaxmap.simulate("f2", 100, 400, depth=3).genotypes, tmp_path / "a.vcf")
    reader = VCF(str(tmp_path / "a.vcf"))
    writer = Writer(str(path := tmp_path / "a.vcf.gz"), reader, mode="wz")
    for record in reader:
        writer.write_record(record)
    writer.close()
    assert len(jaxmap.read(path).markers) == 400
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.rindex(b"\x1f\x8b\x08\x04", 0, -28)])
    with pytest.raises(InputError, match="truncated"):
        jaxmap.read(path)


def test_only_bcf_needs_cyvcf2(read, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "cyvcf2", None)
    monkeypatch.setitem(sys.modules, "cyvcf2.cyvcf2", None)
    assert read("C GT:AD 0/1:1,2").reads.tolist() == [[[1, 2]]]
    (tmp_path / "a.bcf").write_bytes(gzip.compress(b"BCF\x02\x02"))
    with pytest.raises(InputError, match=r"Windows.*bcftools"):
        jaxmap.read(tmp_path / "a.bcf")


def test_reads_are_recovered_from_their_likelihoods():
    reads = np.array([(a, b) for a in range(4) for b in range(4)] + [(9, 0), (0, 12)], np.uint8)
    np.testing.assert_array_equal(reads_from_likelihoods(likelihoods_from_reads(reads)), reads)


def test_the_first_parent_gives_allele_a_and_no_site_is_dropped(read):
    parents = ["0,9 0,1 9,0", "0,0 0,0 4,0", "5,0 0,5 5,5", "0,0 0,0 0,0", "200,0 200,1 0,1"]
    genotypes = read(*[f"C AD {cells} 7,0" for cells in parents], parents=("s0,s1", "s2"), cross="f2")
    assert list(genotypes.individuals) == ["s3"]
    assert list(genotypes.calls[0]) == [BB, BB, AA, AA, AA]
    assert list(genotypes.reads[0, :, 0]) == [0, 0, 7, 7, 7]
    assert list(genotypes.parents.calls[0]) == [AA, MISSING, AB, MISSING, AA]
    assert genotypes.parents.reads[0].tolist() == [[10, 0], [0, 0], [5, 5], [0, 0], [255, 1]]


def test_likelihoods_turn_with_the_parents_except_in_an_outbred_family(read):
    line = "C PL 90,30,0 0,30,90 0,10,20"
    assert read(line, parents=("s0", "s1"), cross="f2").likelihoods[0, 0].argmax() == 2
    assert read(line, parents=("s0", "s1"), cross="cp").likelihoods[0, 0].argmax() == 0


def test_a_rare_third_allele_is_ignored(read):
    cells = "0/0:5,0,0 0/2:3,0,2 2/2:0,0,4 " * 5 + "1/1:0,6,0"
    genotypes = read(f"C,G GT:AD {cells}", cross="f2")
    assert list(genotypes.calls[-4:, 0]) == [AA, AB, BB, MISSING]
    assert genotypes.reads[-4:, 0].tolist() == [[5, 0], [3, 2], [0, 4], [0, 0]]


def test_likelihoods_of_the_two_kept_alleles(read):
    genotypes = read("C,G PL" + " 0,99,99,10,99,20 20,99,99,0,99,10" * 3)
    np.testing.assert_allclose(genotypes.likelihoods[:2, 0], [[1, 0.1, 0.01], [0.01, 1, 0.1]], rtol=1e-3)


MATINGS = [
    ("abxcd", "0/3 1/2", "0/1 0/2 1/3 2/3", "ac ad bc bd"),
    ("efxeg", "0/2 1/2", "2/2 0/2 1/2 0/1", "ee ef eg fg"),
    ("lmxll", "0/1 2/2", "0/2 1/2 0/2 1/2", "ll lm ll lm"),
    ("nnxnp", "1/1 0/3", "0/1 1/3 0/1 1/3", "nn np nn np"),
]


@pytest.mark.parametrize(("segregation", "parents", "offspring", "codes"), MATINGS)
def test_outbred_types(read, segregation, parents, offspring, codes):
    mother, father = parents.split()
    lines = [f"C,G,T GT {given}" + f" {offspring}" * 5 for given in (parents, f"./. {father}", f"{mother} ./.", ". .")]
    genotypes = read(*lines, "C GT 0/1 0/0" + " 0/0 0/1" * 10, parents=("s0", "s1"), cross="cp")
    assert list(genotypes.segregation[[0, 1, 2, 4]]) == [segregation] * 3 + [""]
    for marker in range(3):
        assert list(genotypes.calls[:4, marker]) == [OUTBRED_CALLS[segregation][code] for code in codes.split()]
    assert len(set(genotypes.calls[:, 3])) == len(set(codes.split()))
    assert "At 1 of those" in genotypes.notes[-1]


def test_a_shallow_homozygote_shows_one_allele(read):
    cells = "9,9,0 9,0,9 " + "9,0,0 5,5,0 5,0,5 0,5,5 " * 4 + "1,0,0 0,2,0"
    genotypes = read(f"C,G AD {cells}", parents=("s0", "s1"), cross="cp")
    assert list(genotypes.calls[[0, -2, -1], 0]) == [AC, AC | AD | BC, BC | BD]


def test_dropped_sites_have_reasons(read, tmp_path):
    many = " 0/1 0/2 0/0 1/2" * 3
    genotypes = read("C GT" + " 0/1" * 12, ". GT" + " 0/0" * 12, "C DP" + " 3" * 12, "C,G GT" + many, cross="f2")
    assert [reason[:9] for reason in genotypes.dropped.values()] == ["no ALT al", "no GT, AD", "more than"]
    path = tmp_path / "a.vcf"
    first = path.read_text().splitlines()[2]
    path.write_text(path.read_text() + first.replace(".\t.\tGT", "LowQual\t.\tGT") + "\n" + first)
    genotypes = jaxmap.read(path, cross="f2")
    assert genotypes.dropped["c1_1_2"] == "FILTER is LowQual"
    assert list(genotypes.markers) == ["c1_1", "c1_1_3"]


@pytest.mark.parametrize(
    ("line", "options", "cause"),
    [
        ("C GT 0/0/1/1 0/0 0/0", {}, "line 4: .*Polyploids"),
        ("C GT 0/x 0/0 0/0", {}, "line 4: .*does not fit"),
        ("C AD 1,1 1,x 0,0", {}, "line 4: .*does not fit"),
        ("C GT 0/0:7 0/0 0/0", {}, "line 4: .*does not fit"),
        ("C GT 0/2 0/0 0/0", {}, "line 4: .*do not list"),
        ("C GT 0/0 0/0", {}, "line 4: has 11 "),
        ("C GT 0/0 0/0 0/0 0/0", {}, "line 4: has 13 "),
        ("C GT 0/0 0/0 0/0", {"parents": ("s0", "S1")}, "'S1' is not among .* s1"),
        ("C GT 0/0 0/0 0/0", {"parents": ("s0", "s0")}, "both parents"),
        ("C GT 0/0 0/0 0/0", {"parents": ("s0", "s1,s2")}, "no offspring"),
    ],
)
def test_faults_are_named_and_nothing_is_printed(read, capfd, line, options, cause):
    with pytest.raises(InputError, match=cause):
        read("C GT:XY 0/0:1 0/1 1/1", line, **options)
    assert capfd.readouterr().err == ""


def test_the_limit_on_markers(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_MARKERS", 2)
    with pytest.raises(InputError, match="limit of 2"):
        read(*["C GT 0/0"] * 3)


@pytest.mark.parametrize("packing", ["vcf", "gz", "bcf"])
def test_write_then_read(tmp_path, packing):
    from cyvcf2 import VCF, Writer

    given = jaxmap.simulate("cp", 300, 500, depth=3, seed=1).genotypes
    write_vcf(replace(given, positions=None), path := tmp_path / "a.vcf")
    if packing == "gz":
        (path := tmp_path / "a.vcf.gz").write_bytes(gzip.compress((tmp_path / "a.vcf").read_bytes(), 1))
    elif packing == "bcf":
        reader = VCF(str(path))
        writer = Writer(str(path := tmp_path / "a.bcf"), reader, mode="wb")
        for record in reader:
            writer.write_record(record)
        writer.close()
    back = jaxmap.read(path, parents=("P1", "P2"), cross="cp")
    for ours, theirs in ((back, given), (back.parents, given.parents)):
        np.testing.assert_array_equal(ours.reads, theirs.reads)
        np.testing.assert_array_equal(ours.calls, theirs.calls)
    assert list(back.markers) == list(given.markers)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match="cut short"):
        jaxmap.read(path)


def test_zeros_and_dots_are_no_position(tmp_path):
    rows = [
        "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b",
        "0 0 x A C . . . GT 0/0 0/1",
        "0 7 y A C . . . GT 0/1 0/0",
        "tag . . A C . . . GT 0/1 0/0",
    ]
    (tmp_path / "a.vcf").write_text("\n".join(rows).replace(" ", "\t") + "\n")
    assert jaxmap.read(tmp_path / "a.vcf").positions.isna().to_numpy().tolist() == [
        [True, True],
        [False, False],
        [False, True],
    ]
