"""What genotyping labs send. One simulated F2 is written in each layout, and must come back as it was."""

import csv
import gzip
import io
import random
import shlex
import tracemalloc
from argparse import ArgumentParser
from contextlib import suppress

import numpy as np
import openpyxl
import pytest

import jaxmap
from jaxmap import InputError
from jaxmap.cli.reading import add_reading_arguments, read_input
from jaxmap.formats import limits, long
from jaxmap.genetics.genotypes import AA, AB, BB, MISSING, NOT_AA, OUTBRED_CALLS

CALLS = jaxmap.simulate("f2", 50, 20, 2, length=50, error=0, missing=0.05, seed=1).genotypes.calls
SAMPLES = ["Alder", "Birch", *(f"W-{number:02}" for number in range(50))]
MARKERS = [f"wq{number}x" for number in range(20)]
BP = [1000 * number + 7001 for number in range(20)]
# Each sample's copies of the second allele, 3 where missing. Alder has that allele at every third marker.
DOSES = np.vstack([[0] * 20, [2] * 20, np.array([3, 0, 1, 0, 2])[CALLS]])
DOSES[:, ::3] = np.array([2, 1, 0, 3])[DOSES[:, ::3]]


def by_marker(*codes):
    """A row for each marker. In the codes, {a} and {b} are its bases, and {x} and {y} its fragments' sizes."""
    rows = []
    for marker, doses in enumerate(DOSES.T):
        a, b = ("AG", "CT", "AC", "GT")[marker % 4]
        rows.append([codes[dose].format(a=a, b=b, x=100 + 9 * marker, y=104 + 9 * marker) for dose in doses])
    return rows


def grid(header, front, *codes):
    """With markers in rows. `front` gives the cells before a marker's calls."""
    return [header, *([*front(index), *row] for index, row in enumerate(by_marker(*codes)))]


def plain(corner, *codes):
    return grid([corner, *SAMPLES], lambda index: [MARKERS[index]], *codes)


def turned(rows):
    return [list(row) for row in zip(*rows, strict=True)]


def two_lines(corner, names, *codes):
    """With two rows for each marker."""
    rows = [[corner, *SAMPLES]]
    for marker, calls in zip(MARKERS, by_marker(*codes), strict=True):
        rows += [[name.format(marker), *(call.split("/")[i] for call in calls)] for i, name in enumerate(names)]
    return rows


def long_rows(header, row, *codes):
    calls = by_marker(*codes)
    return [header, *(row(sample, j, calls[j][i]) for j in range(20) for i, sample in enumerate(SAMPLES))]


def dart_id(index, snp="9:A>G"):
    return f"{7000 + index}|F|0-{snp}-9:A>G"


def dart(*tables):
    facts = ["AlleleID", "CloneID", "AlleleSequence", "Chrom_Salix_v2", "ChromPosTag_Salix_v2", "ChromPosSnp_Salix_v2"]
    facts += ["SNP", "CallRate", "FreqHets", "Novel", "RepAvg"]
    rows = [["*"] * len(facts) + [label] * len(SAMPLES) for label in ("DW25-1", "1", "A")] + [[*facts, *SAMPLES]]
    for index, calls in enumerate(zip(*(by_marker(*codes) for codes in tables), strict=True)):
        for name, row in zip([dart_id(index, ""), dart_id(index)][-len(tables) :], calls, strict=True):
            rows.append([name, 7000 + index, "TGCAGTT", "chr1", BP[index] - 9, BP[index], "", 1, 0.5, 0, 1, *row])
    return rows


KASP = [["KBiosciences genotyping report"], ["LGC-Genomics"], ["Title", "Willow"], []]
KASP_SECTIONS = [["SNPs"], ["SNPID", "SNPNum", "AlleleY", "AlleleX"], *[["old", 1, "A", "G"]] * 70, [], ["Data"]]
STUDIO = [["[Header]"], ["GSGT Version", "2.0.5"], ["Num SNPs", 20], ["Num Samples", 52], ["[Data]"]]
BASES = ("{a}/{a}", "{a}/{b}", "{b}/{b}")
SIZES = ("{x}/{x}", "{x}/{y}", "{y}/{y}")
LAYOUTS = {
    "DArT in one row": dart("021-"),
    "DArT in two rows": dart("110-", "011-"),
    "DArT trimmed": grid(["AlleleID", *SAMPLES], lambda index: [dart_id(index)], *"021-"),
    "DArT by its names alone": grid(["Marker", *SAMPLES], lambda index: [dart_id(index)], *"021-"),
    "DArT's heading over dosages": plain("AlleleID", *"012-"),
    "DArT's codes under another heading": plain("Marker", *"021-"),
    "Axiom calls": [*[["#%affymetrix-algorithm-param=false"]] * 100, *plain("probeset_id", "0", "1", "2", "-1")],
    "Axiom export": [
        ["##batch=7"],
        ["probeset_id", *(f"{name}_call_code" for name in SAMPLES), "Chr_id", "Start", "Flank", "BestProbeset"],
        *([*row, 1, bp, "AC[A/G]T", 1] for row, bp in zip(plain("", "AA", "AB", "BB", "NoCall")[1:], BP, strict=True)),
    ],
    "Axiom long": long_rows(
        ["Sample Filename", "Probe Set ID", "Call Codes"], lambda s, j, call: [s, MARKERS[j], call], *BASES, "---"
    ),
    "GenomeStudio matrix": [*STUDIO, *plain("", "AA", "AB", "BB", "--")],
    "GenomeStudio matrix with scores": [*STUDIO, *plain("", "AA|0.8123", "AB|0.71", "BB|0.9", "--|0.0000")],
    "GenomeStudio long": STUDIO
    + long_rows(
        ["SNP Name", "Sample ID", "Allele1 - Top", "Allele2 - Top", "GC Score", "SNP", "Chr", "Position"],
        lambda sample, j, call: [MARKERS[j], sample, *call.split("/"), 0.8, "[A/G]", 1, BP[j]],
        *BASES,
        "-/-",
    ),
    "GenomeStudio full table": [
        ["Index", "Name", "Chr", "Position", "Frac A", *(f"{s}.{x}" for s in SAMPLES for x in ("GType", "Score"))],
        *(
            [j + 1, MARKERS[j], 1, BP[j], 0.3, *(cell for call in row for cell in (call, 0.77))]
            for j, row in enumerate(by_marker("AA", "AB", "BB", "NC"))
        ),
    ],
    "KASP grid": KASP + turned(plain("DNA \\ Assay", "{a}:{a}", "{b}:{a}", "{b}:{b}", "Uncallable")),
    "KASP long, of indels": KASP
    + KASP_SECTIONS
    + long_rows(
        ["MasterPlate", "MasterWell", "Call", "X", "SNPID", "SubjectID", "Norm"],
        lambda sample, j, call: ["P1", "A01", call, 0.5, MARKERS[j], sample, ""],
        *("-:-", "T{a}:-", "T{a}:T{a}", "?"),
    )
    + [["P1", "H12", "NTC", 0.1, marker, name, ""] for marker in MARKERS for name in ("NTC", "NTC", "")],
    "AgriPlex trimmed": [
        ["Plate name" if not i else "P01", "Well" if not i else f"A{i:02}", *row]
        for i, row in enumerate(turned(plain("Sample_ID", "{a}", "{a} / {b}", "{b}", "FAIL")))
    ],
    "AgriPlex report": [
        ["Genotype report"],
        ["", "", "", "Customer Marker ID", *MARKERS],
        ["", "", "", "AgriPlex ID", *(f"AP{j}" for j in range(20))],
        ["", "", "", "Allele_1", *["A"] * 20],
        ["Plate name", "Well", "Sample_ID", "Allele_2", *["G"] * 20],
        *(["P01", "A01", name, "", *row] for name, *row in turned(plain("", "{a}{b}", "{a}{b} / -", "-", "FAIL"))[1:]),
    ],
    "fragments long": long_rows(
        ["Sample Name", "Panel", "Marker", "Dye", "Allele 1", "Allele 2"],
        lambda sample, j, call: [sample, "p", MARKERS[j], "B", *call.split("/")],
        *("{x}/", "{x}/{y}", "{y}/", "/"),
    ),
    "dosages long": long_rows(
        ["id", "marker", "dosage"], lambda s, j, call: [s, MARKERS[j], call], "0", "1", "2", "NA"
    ),
    "long, with a verdict before the call": long_rows(
        ["Sample", "Marker", "Result", "Genotype"], lambda s, j, call: [s, MARKERS[j], "OK", call], *"AHB-"
    ),
    "long, with lines headed Genotype": long_rows(
        ["Genotype", "Marker", "Call"], lambda s, j, call: [s, MARKERS[j], call], *"AHB-"
    ),
    "melted": long_rows(["id", "marker", "value"], lambda s, j, call: [s, MARKERS[j], call], *"AHB-"),
    "DArT long": long_rows(["Sample", "AlleleID", "Call"], lambda s, j, call: [s, dart_id(j), call], *"021-"),
    "a grid that lists the alleles": grid(
        ["Marker", "ID", "A1", "A2", *SAMPLES], lambda j: [MARKERS[j], f"n{j}", "A", "G"], "0", "1", "2", "NA"
    ),
    "two rows as STRUCTURE has them": two_lines("Marker", ("{}", "{}"), *SIZES, "-9/-9"),
    "two columns of bases": turned(two_lines("Sample", ("{}_1", "{}_2"), *BASES, "-/-")),
    "two columns of sizes under one name": turned(two_lines("Sample", ("{}", ""), *SIZES, "0/0")),
    "two columns as R names them": turned(two_lines("id", ("{}", "{}.1"), "1/1", "1/2", "2/2", "0/0")),
    "two columns with two headers": [
        ["", *(name for marker in MARKERS for name in (marker, ""))],
        *turned(two_lines("Sample", ("Allele 1", "Allele 2"), *SIZES, "/")),
    ],
    "two rows for each marker": two_lines("Marker", ("{}", "{}"), "A/A", "A/B", "B/B", "NA/NA"),
    "two columns for each sample": [
        ["Marker", *(f"{name} {allele}" for name in SAMPLES for allele in "ab")],
        *([name, *"/".join(row).split("/")] for name, *row in plain("", *BASES, "N/N")[1:]),
    ],
    "two columns with unrelated names": turned(two_lines("Sample", ("{}", "other{}"), *BASES, "-/-")),
    "sizes": turned(plain("Sample", *SIZES, "")),
    "sizes, once for a homozygote": plain("Locus", "{x}", "{x}/{y}", "{y}", "0"),
    "numbered alleles": plain("Locus", "1/1", "1/2", "2/2", "0/0"),
    "parents' initials": plain("Locus", "SS", "SB", "BB", "-"),
    "Stacks haplotypes": grid(
        ["# Catalog Locus ID", "Cnt", *SAMPLES], lambda j: [MARKERS[j], 50], "{a}C", "{a}C/{b}T", "{b}T", "consensus"
    ),
    "MAPpoly": [
        [name, first, second, *place, *rest]
        for (name, first, second, *rest), place in zip(
            plain("snp_name", "0", "1", "2", "NA"),
            [("sequence", "sequence_position"), *((1, bp) for bp in BP)],
            strict=True,
        )
    ],
    "traits below the markers": [
        *plain("Marker", *"AHB-"),
        *([f"trait{i}", *np.random.default_rng(i).normal(30, 5, 52).round(3)] for i in range(8)),
    ],
}
WITH_POSITIONS = ("DArT in", "Axiom export", "GenomeStudio long", "GenomeStudio full", "MAPpoly")


def written(rows, delimiter=",", lineterminator="\n", **dialect):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter, lineterminator=lineterminator, **dialect).writerows(rows)
    return stream.getvalue().encode()


def as_workbook(rows):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(stream)
    return stream.getvalue()


SAVINGS = {
    "commas": written,
    "tabs and CRLF": lambda rows: written(rows, "\t", "\r\n"),
    "semicolons and quotes": lambda rows: written(rows, ";", quoting=csv.QUOTE_ALL),
    "padded to one width": lambda rows: written([[*row, *[""] * (max(map(len, rows)) + 1 - len(row))] for row in rows]),
    "lower case": lambda rows: written(rows).lower().replace(b"alder", b"Alder").replace(b"birch", b"Birch"),
    "title and empty rows": lambda rows: written([["Willow, 2025"], [], *rows[:9], [], *rows[9:], []]),
    "workbook": as_workbook,
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "report").write_bytes(written(content) if isinstance(content, list) else content)
        return jaxmap.read(tmp_path / "report", **options)

    return read


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_however_it_is_saved(read, layout, saving):
    genotypes = read(SAVINGS[saving](LAYOUTS[layout]), cross="f2", parents=("Alder", "Birch"))
    np.testing.assert_array_equal(genotypes.calls, CALLS)
    assert [name.upper() for name in genotypes.individuals] == SAMPLES[2:]
    assert [name.lower() for name in genotypes.markers] in (MARKERS, [dart_id(j).lower() for j in range(20)])
    assert (None if genotypes.positions is None else genotypes.positions.bp.tolist()) == (
        BP if layout.startswith(WITH_POSITIONS) else None
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_the_right_way_round_with_no_options(read, layout):
    genotypes = read(LAYOUTS[layout])
    np.testing.assert_array_equal(genotypes.calls[-50:] == AB, CALLS == AB)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_damage_only_ever_raises_an_input_error(read, layout):
    rng, whole = random.Random(layout), written(LAYOUTS[layout])
    for _ in range(12):
        start = rng.randrange(min(len(whole), rng.choice([300, 1500, len(whole)])))
        piece = rng.choice([b"", b",", b"\n", b'"', b"/", b"|", b"*", b"0.3", b"9" * 30, b"\t"])
        with suppress(InputError):
            genotypes = read(whole[:start] + piece + whole[start + rng.choice([0, 1, 9, 200, len(whole)]) :])
            assert genotypes.calls.shape == (len(set(genotypes.individuals)), len(set(genotypes.markers)))


def test_dart_read_counts(read):
    genotypes = read(dart(["12", "5", "0", "0"], ["0", "7", "300", "0"]))
    expected = np.array([[12, 0], [5, 7], [0, 255], [0, 0]])[DOSES]
    np.testing.assert_array_equal(genotypes.reads, expected)


def test_dart_rows_out_of_step_are_refused(read):
    rows = LAYOUTS["DArT in two rows"]
    with pytest.raises(InputError, match=r"row 9 .*other row does not follow"):
        read(rows[:8] + rows[9:])


@pytest.mark.parametrize(("cross", "present"), [("dh", BB), ("f2", NOT_AA), (None, NOT_AA)])
def test_silicodart_is_dominant_unless_the_lines_are_homozygous(read, cross, present):
    rows = grid(["CloneID", "CallRate", "Reproducibility", *SAMPLES], lambda j: [7000 + j, 1, 1], *"011-")
    np.testing.assert_array_equal(read(rows, cross=cross).calls, np.array([AA, present, present, MISSING])[DOSES])


def test_minus_one_is_missing_in_an_axiom_backcross(read):
    genotypes = read(plain("probeset_id", "0", "1", "1", "-1"))
    np.testing.assert_array_equal(genotypes.calls, np.array([AA, AB, AB, MISSING])[DOSES])


def test_mappoly_names_its_parents(read):
    genotypes = read(LAYOUTS["MAPpoly"], cross="f2")
    assert genotypes.parents.individuals.tolist() == ["Alder", "Birch"]
    np.testing.assert_array_equal(genotypes.calls, CALLS)


def test_a_long_table_in_any_order_with_gaps_and_replicates(read, monkeypatch):
    monkeypatch.setattr(long, "_BLOCK_ROWS", 100)
    header, *body = LAYOUTS["GenomeStudio long"][len(STUDIO) :]
    body = [row for row in body if row[2] != "-"]
    body += [row for row in body if row[1] in ("Alder", "W-07")]
    random.Random(0).shuffle(body)
    genotypes = read([header, *body[:500], header, *body[500:]], cross="f2", parents=("Alder", "Birch"))
    rows, columns = np.argsort(genotypes.individuals), np.argsort(genotypes.positions.bp)
    np.testing.assert_array_equal(genotypes.calls[rows][:, columns], CALLS)
    assert "Pooled" in " ".join(genotypes.notes)


def test_a_report_that_is_cut_short_says_so(read):
    whole = written(LAYOUTS["GenomeStudio long"])
    with pytest.raises(InputError, match=r"row 1046 .*cut short"):
        read(whole[:-20])
    assert "counts 20 SNPs, and the table has 19" in " ".join(read(LAYOUTS["GenomeStudio matrix"][:-1]).notes)
    with pytest.raises(InputError, match="ends before its calls"):
        read(KASP + KASP_SECTIONS[:-1])


def test_a_long_table_that_is_nearly_all_gaps_is_refused(read):
    with pytest.raises(InputError, match="under 1% of the calls"):
        read([["sample", "marker", "call"], *([f"s{i}", f"m{i}", "AA"] for i in range(2000))])


@pytest.mark.parametrize("spelling", ["{}{}", "{}/{}", "sizes"])
def test_named_alleles_of_an_outbred_family(read, spelling):
    def spelled(pair, marker):
        sizes = (str(100 + 10 * marker + ord(allele) - ord("a")) for allele in pair)
        return "/".join(sizes) if spelling == "sizes" else spelling.format(*pair)

    matings = {"abxcd": ("ab", "cd"), "efxeg": ("ab", "ac"), "lmxll": ("ab", "cc")}
    inherited = np.random.default_rng(0).integers(2, size=(60, 2))
    rows = [["Locus", "mother", "father", *range(60)]]
    for j, (mother, father) in enumerate(list(matings.values()) * 30):
        pairs = [mother, father, *(mother[m] + father[f] for m, f in inherited)]
        rows.append([f"m{j}", *(spelled(pair, j) for pair in pairs)])
    genotypes = read(rows, parents=("mother", "father"))
    assert genotypes.segregation.tolist() == list(matings) * 30
    assert (genotypes.calls >> (inherited @ [2, 1])[:, None] & 1).all()
    assert [set(column) for column in genotypes.calls.T[:3]] == [set(OUTBRED_CALLS[k].values()) for k in matings]
    with pytest.raises(InputError, match="more than two alleles segregate"):
        read(rows, cross="f2")


def test_a_column_of_mating_types_gives_the_parents(read):
    matings = [("ab", "cd"), ("ab", "ac"), ("ab", "aa"), ("aa", "ab"), ("ab", "--")]
    inherited = np.random.default_rng(0).integers(2, size=(40, 2))
    rows = [["# Catalog ID", "Marker", "Cnt", "Seg Dist", *SAMPLES[2:42]]]
    for j, (mother, father) in enumerate(matings):
        calls = ["".join(sorted(mother[m] + father.replace("-", "a")[f])) for m, f in inherited]
        rows.append([j + 1, f"{mother}/{father}", 40, 0.5, calls[0].upper(), *calls[1:]])
    genotypes = read(written(rows, "\t"), cross="cp")
    assert genotypes.individuals.tolist() == SAMPLES[2:42]
    assert genotypes.segregation.tolist() == ["abxcd", "efxeg", "", "", ""]
    assert genotypes.parents.calls[:, 2:].tolist() == [[AB, AA, AB], [AA, AB, MISSING]]
    assert (genotypes.calls[:, :2] >> (inherited @ [2, 1])[:, None] & 1).all()


@pytest.mark.parametrize("markers_in_rows", [False, True])
def test_a_sex_of_f_and_m_is_a_phenotype(read, markers_in_rows):
    header, *body = plain("id", *"AHB-")
    rows = [header, ["Sex", "NA", *"fm" * 25, "m"], *body]
    genotypes = read(rows if markers_in_rows else turned(rows), parents=("Alder", "Birch"))
    np.testing.assert_array_equal(genotypes.calls, CALLS)
    assert genotypes.phenotypes.Sex.tolist()[:2] == ["m", "f"]


def test_a_gender_of_f_and_m_is_a_phenotype(read):
    header, *body = plain("id", *"AHB-")
    genotypes = read(turned([header, ["Gender", *"fm" * 26], *body]), parents=("Alder", "Birch"))
    np.testing.assert_array_equal(genotypes.calls, CALLS)


def test_letters_with_h_and_b_exchanged_are_refused_with_both_readings(read):
    rows = plain("Marker", *"ABH-")
    with pytest.raises(InputError, match=r"--codes A=A,H=B,B=H .* or else --codes A=A,H=H,B=B"):
        read(rows)
    genotypes = read(rows, codes={"B": "H", "H": "B"}, parents=("Alder", "Birch"))
    np.testing.assert_array_equal(genotypes.calls, CALLS)


@pytest.mark.parametrize("cross", ["f2", "f3", "f5", "bc", "cp", "ail4"])
@pytest.mark.parametrize("numbers", [(0, 1, 2), (0, 2, 1), (1, 3, 2)])
def test_the_calls_tell_which_number_is_the_heterozygote(cross, numbers):
    options = {"depth": 30} if cross == "cp" else {}
    calls = jaxmap.simulate(cross, 100, 80, 3, error=0.02, seed=2, **options).genotypes.calls
    calls[:, ::2] = np.array([MISSING, BB, AB, 0, AA])[calls[:, ::2]]
    values = np.array([np.nan, numbers[0], numbers[1], np.nan, numbers[2]])[calls]
    genotypes = jaxmap.as_genotypes(values, cross=cross)
    np.testing.assert_array_equal(genotypes.calls, calls)
    assert any("plainly worse" in note for note in genotypes.notes) == (numbers != (0, 1, 2))


@pytest.mark.parametrize("codes", [("A", "A", "B", "-"), ("0", "1", "2", "NA"), ("{a}", "{a}", "{b}", "N")])
def test_two_markers_of_one_tag_are_not_two_alleles(read, codes):
    header, *body = plain("Marker", *codes)
    rows = [header, *([f"tag{j // 2}_{j % 2 + 1}", *row[1:]] for j, row in enumerate(body))]
    assert len(read(rows).markers) == 20


@pytest.mark.parametrize("start", [b"id,", b"##fileformat=VCFv4.2\n#CHROM\t", b"population_type DH\nlocus_name "])
def test_a_header_past_the_limit_is_refused_before_it_is_held(tmp_path, monkeypatch, start):
    monkeypatch.setattr(limits, "MAX_MARKERS", 10**6)
    with gzip.open(tmp_path / "wide.gz", "wb", 1) as file:
        file.write(start + (b"m" + start[-1:]) * 20 * 10**6)
    tracemalloc.start()
    with pytest.raises(InputError, match="more cells than the limit"):
        jaxmap.read(tmp_path / "wide.gz", format="mstmap" if b"locus" in start else None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * 2**20


def test_the_imitated_files_give_their_counts(shared):
    parser = ArgumentParser()
    add_reading_arguments(parser)
    folder, wrong = shared / "data/inputs", []
    for row in csv.DictReader((folder / "index.csv").read_text().splitlines()):
        if "Acceptable" in row["today"] or row["file"].startswith(("one_marker", "founders")):
            continue
        genotypes = read_input(parser.parse_args([str(folder / row["file"]), *shlex.split(row["options"])]))
        if [*genotypes.calls.shape, genotypes.missing.sum()] != [int(row[key]) for key in list(row)[2:5]]:
            wrong.append(row["file"])
    assert wrong == []
