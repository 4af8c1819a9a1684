import csv
import gzip
import io
import re

import numpy as np
import pytest

import jaxmap
from jaxmap import InputError
from jaxmap.formats import limits
from jaxmap.genetics.genotypes import AA, AB, AC, AD, BB, BC, BD, MISSING, NOT_AA, NOT_BB

CALLS = np.random.default_rng(0).choice([AA, AB, BB, MISSING], (9, 7), p=[0.25, 0.4, 0.25, 0.1])
MARKERS = [f"m{j}" for j in range(7)]
INDIVIDUALS = [f"ind{i}" for i in range(9)]


def grid(codes=("A", "H", "B", "-"), markers=MARKERS, individuals=INDIVIDUALS, corner="id"):
    code = dict(zip((AA, AB, BB, MISSING), codes, strict=True))
    return [[corner, *markers], *([name, *map(code.get, row)] for name, row in zip(individuals, CALLS, strict=True))]


def turned(rows):
    return [list(row) for row in zip(*rows, strict=True)]


def written(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n", **dialect).writerows(rows)
    return stream.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        content = written(content) if isinstance(content, list) else content
        path = tmp_path / "cross.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return jaxmap.read(path, **options)

    return read


def assert_clean(genotypes, markers=MARKERS, individuals=INDIVIDUALS):
    assert genotypes.markers.tolist() == markers
    assert genotypes.individuals.tolist() == individuals
    assert genotypes.calls.dtype == np.int8
    np.testing.assert_array_equal(genotypes.calls, CALLS)


SAVINGS = {
    "plain": written,
    "tabs": lambda rows: written(rows, delimiter="\t"),
    "semicolons": lambda rows: written(rows, delimiter=";"),
    "bars": lambda rows: written(rows, delimiter="|"),
    "spaces": lambda rows: written(rows, delimiter=" "),
    "aligned": lambda rows: "".join("".join(f"{cell:>9}" for cell in row) + "\n" for row in rows),
    "tab then spaces": lambda rows: "".join(f"{row[0]}\t{' '.join(row[1:])}\n" for row in rows),
    "padded": lambda rows: written(rows).replace(",", " , "),
    "quoted": lambda rows: written(rows, quoting=csv.QUOTE_ALL),
    "R's write.table": lambda rows: written([rows[0][1:], *rows[1:]], delimiter=" ", quoting=csv.QUOTE_ALL),
    "CRLF": lambda rows: written(rows).replace("\n", "\r\n"),
    "CR": lambda rows: written(rows).replace("\n", "\r"),
    "no last line end": lambda rows: written(rows).rstrip(),
    "UTF-8 mark": lambda rows: written(rows).encode("utf-8-sig"),
    "UTF-16": lambda rows: written(rows, delimiter="\t").encode("utf-16"),
    "gzip": lambda rows: gzip.compress(written(rows).encode()),
    "empty rows": lambda rows: written([[], *rows[:3], [""] * len(rows[0]), ["  "], *rows[3:], [], [""] * 4]),
    "title": lambda rows: written([["Cross 7, spring"], ["Date", "2024-03-01"], [], *rows]),
    "padded title": lambda rows: written([["Cross 7"] + [""] * (len(rows[0]) - 1), *rows]),
    "wordy comment": lambda rows: "# made by a, b, c, d, e, f, g and h, in 2024\n" + written(rows) + "# end\n",
    "group row": lambda rows: written([["", *["plate 1"] * (len(rows[0]) - 1)], *rows]),
    "sep line": lambda rows: "sep=;\n" + written(rows, delimiter=";"),
    "trailing separator": lambda rows: written([[*row, ""] for row in rows]),
    "trailing separator in the body": lambda rows: written([rows[0], *([*row, ""] for row in rows[1:])]),
    "starts at B2": lambda rows: written([[], *(["", *row] for row in rows)]),
    "spacer": lambda rows: written([[row[0], "", *row[1:3], "", *row[3:]] for row in rows]),
    "names last": lambda rows: written([[*row[1:], row[0]] for row in rows]),
    "pandas index": lambda rows: written([[i - 1 if i else "", *row] for i, row in enumerate(rows)]),
    "no corner": lambda rows: written([["", *rows[0][1:]], *rows[1:]]),
}


@pytest.mark.parametrize("codes", [("A", "H", "B", "-"), ("0", "1", "2", "NA")], ids=["letters", "numbers"])
@pytest.mark.parametrize("markers_in_rows", [False, True])
@pytest.mark.parametrize("saving", SAVINGS)
def test_every_way_of_saving_reads_the_same(read, saving, markers_in_rows, codes):
    rows = turned(grid(codes, corner="Marker")) if markers_in_rows else grid(codes)
    assert_clean(read(SAVINGS[saving](rows)))


@pytest.mark.parametrize(
    "codes",
    [
        ("a", "h", "b", "u"),
        ("A", "H", "B", ""),
        ("A", "H", "B", "."),
        ("A", "H", "B", "N/A"),
        ("AA", "AB", "BB", "NC"),
        ("AA", "BA", "BB", "NN"),
        ("A/A", "A/B", "B/B", "-/-"),
        ("AA", "AB", "BB", "No Call"),
        ("AA", "Aa", "aa", "?"),
        ("a", "ab", "b", "-"),
        ("0/0", "0|1", "1/1", "./."),
        ("0", "1", "2", "-1"),
        ("0", "1", "2", "9"),
        ("0.0", "1.0", "2.0", "nan"),
        ("0,0", "1,0", "2,0", "#N/A"),
        ("0.000000000000000000e+00", "1.000000000000000000e+00", "2.000000000000000000e+00", "nan"),
        ("1", "2", "3", "-"),
        ("0", "0.5", "1", "NA"),
    ],
    ids=" ".join,
)
def test_usual_codings(read, codes):
    assert_clean(read(grid(codes)))


def test_the_user_names_the_codes(read):
    assert_clean(read(grid(("0", "2", "1", "5")), codes={"0": "A", "2": "H", "1": "B"}, missing=5))
    assert_clean(read(grid(("L", "het", "C", "-")), codes={"L": "A", "HET": "H", "C": "B"}))
    assert_clean(read(grid(("A", "X", "B", "fail")), codes={"X": "H", "fail": "-"}))
    with pytest.raises(InputError, match="'0' is unknown"):
        read(grid(("0", "2", "1", "-")), codes={"2": "H", "1": "B"})
    with pytest.raises(InputError, match="'Z' is not a call"):
        read(grid(), codes={"A": "Z"})


def test_minus_one_zero_one_gives_both_readings(read):
    rows = grid(("-1", "0", "1", "NA"))
    with pytest.raises(InputError, match=r"--missing=-1.*--codes=-1=A,0=H,1=B"):
        read(rows)
    assert_clean(read(rows, codes={"-1": "A", "0": "H", "1": "B"}))
    np.testing.assert_array_equal(read(rows, missing=-1).missing, np.isin(CALLS, (AA, MISSING)))


def test_dominant_calls(read):
    assert read("id,m1,m2\ni1,A,D\ni2,C,B\n").calls.tolist() == [[AA, NOT_BB], [NOT_AA, BB]]


@pytest.mark.parametrize("markers_in_rows", [False, True])
@pytest.mark.parametrize("codes", [("A", "H", "B", "-"), ("0", "1", "2", "")], ids=["letters", "numbers"])
def test_odd_names_come_back_exactly(read, markers_in_rows, codes):
    markers = ["NA", "007", "1e5", "snp 1", "-a", 'a,"b"', "Müller_1"]
    individuals = ["NA", "24", "024", "1.0", "A", '5" pot', "#7", "nan", "x;y"]
    rows = grid(codes, markers, individuals, corner="marker" if markers_in_rows else "id")
    assert_clean(read(turned(rows) if markers_in_rows else rows), markers, individuals)


def test_names_guarded_against_spreadsheets_come_back(read):
    rows = grid(markers=["'=m", "'@m", "'tis", *MARKERS[3:]], individuals=["'-a", *INDIVIDUALS[1:]])
    assert_clean(read(rows), ["=m", "@m", "'tis", *MARKERS[3:]], ["-a", *INDIVIDUALS[1:]])


def test_numbers_as_names_of_numeric_calls(read):
    genotypes = read("id,1,2,3\n1,0,1,2\n2,2,1,0\n")
    assert (genotypes.markers.tolist(), genotypes.individuals.tolist()) == (["1", "2", "3"], ["1", "2"])


@pytest.mark.parametrize("stray", ["Z", ".", "0", "A?", "heterozygous"])
@pytest.mark.parametrize("column", [1, 4, 7])
def test_an_unknown_code_is_named_with_its_place(read, stray, column):
    rows = grid()
    rows[5][column] = stray
    place = rf"cross.csv, row 6 \(ind4\), column {column + 1} \(m{column - 1}\): the code '{re.escape(stray)}'"
    with pytest.raises(InputError, match=place):
        read(rows)


def test_a_repeated_marker_is_refused_with_both_places(read):
    with pytest.raises(InputError, match="two markers are named 'm1', at column 3 and column 8"):
        read(grid(markers=[*MARKERS[:6], "m1"]))


@pytest.mark.parametrize("codes", [("A", "H", "B", "-"), ("0", "1", "2", "-")], ids=["letters", "numbers"])
def test_an_empty_name_is_not_taken_for_rqtl(read, codes):
    with pytest.raises(InputError, match="marker at column 2 has no name"):
        read(grid(codes, markers=["", *MARKERS[1:]]))
    with pytest.raises(InputError, match="individual at row 2 has no name"):
        read(grid(codes, individuals=["", *INDIVIDUALS[1:]]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("id,m1,m2\n", "no rows of calls"),
        ("id,m1,m2\ni1,A,B\ni2,A\ni3,B,B\n", r"row 3 \(i2\) has 2 cells"),
        ("id,m1,m2\ni1,A,B\ni2,A,B,B\ni3,B,B\n", r"row 3 \(i2\) has 4 cells"),
        ('id,m1,m2\n"i1,A,B\ni2,A,B\n', "row 2 is never closed"),
        ("id,m1,m2\ni1,-,-\ni2,-,-\n", "every call is missing"),
        ("id,m1,m2\ni1,0,4\ni2,3,2\n", "polyploid"),
        ("id,m1,m2\ni1,red,pink\ni2,pink,red\n", "'red' is unknown.*--codes"),
        ("id,m1,m2\ni1,ll,nn\ni2,lm,np\ni3,hk,np\n", r"row 4 \(i3\), column 2 \(m1\): 'hk' cannot occur"),
        ("id,m1,m2\nMüller,A,B\n".encode("cp1252"), "UTF-8"),
        (gzip.compress(b"id,m1,m2\ni1,A,B\n", mtime=0)[:-6], "cut short"),
    ],
)
def test_refusals_name_the_cause(read, content, cause):
    with pytest.raises(InputError, match=f"cross.csv.*{cause}"):
        read(content)


@pytest.mark.parametrize("limit", ["MAX_MARKERS", "MAX_INDIVIDUALS", "MAX_CELLS", "MAX_LINE_BYTES"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 6)
    with pytest.raises(InputError, match="limit of 6"):
        read(grid())


@pytest.mark.parametrize("text", ["id,m1,m2\ni1,0.55,1\ni2,0.02,NA\n", "id;m1;m2\ni1;0,55;1\ni2;2E-02;\n"])
def test_probabilities_stay_unrounded(read, text):
    genotypes = read(text)
    np.testing.assert_allclose(genotypes.likelihoods[..., 0], [[0.55, 1], [0.02, 0.5]], rtol=1e-3)
    np.testing.assert_allclose(genotypes.likelihoods[..., 2], [[0.45, 0], [0.98, 0.5]], rtol=1e-3)
    assert genotypes.calls.tolist() == [[AA, AA], [BB, MISSING]]


@pytest.mark.parametrize("markers_in_rows", [False, True])
def test_nucleotides_take_allele_a_from_the_first_parent(read, markers_in_rows):
    rows = [
        ["", "x", "y", "z"],
        ["P1", "TT", "A", "G/G"],
        ["P2", "CC", "G", "A/A"],
        ["a1", "TC", "R", "A/A"],
        ["a2", "CC", "A", "G/A"],
        ["a3", "TT", "N", "T/A"],
    ]
    genotypes = read(turned(rows) if markers_in_rows else rows, parents=("P1", "P2"))
    assert genotypes.individuals.tolist() == ["a1", "a2", "a3"]
    assert genotypes.calls.tolist() == [[AB, AB, BB], [BB, AA, AB], [AA, MISSING, MISSING]]
    assert genotypes.parents.calls.tolist() == [[AA] * 3, [BB] * 3]
    assert "third base" in " ".join(genotypes.notes)


def test_outbred_codes(read):
    genotypes = read("id,m1,m2,m3,m4\ni1,ll,nn,h-,ac\ni2,ml,np,hk,db\ni3,--,NP,kk,--\n")
    assert (genotypes.cross, genotypes.segregation.tolist()) == ("cp", ["lmxll", "nnxnp", "hkxhk", "abxcd"])
    assert genotypes.calls.T.tolist() == [
        [AC | AD, BC | BD, MISSING],
        [AC | BC, AD | BD, AD | BD],
        [AC | AD | BC, AD | BC, BD],
        [AC, BD, MISSING],
    ]


def test_four_way_codes(read):
    genotypes = read("id,m1,m2,m3\n,1,1,1\ni1,1,5,9\ni2,4,8,10\ni3,2,-,14\n", cross="cp")
    assert genotypes.calls.tolist() == [[AC, AC | AD, AC | BD], [BD, AD | BD, AD | BC], [BC, MISSING, AC | AD | BC]]


def test_columns_of_positions_mean_markers_in_rows(read):
    facts = [["Chr", "Pos (bp)", "alleles"], *(["2A", str(100 * j), "A/G"] for j in range(7))]
    genotypes = read([[row[0], *fact, *row[1:]] for row, fact in zip(turned(grid()), facts, strict=True)])
    assert_clean(genotypes)
    assert genotypes.positions.contig.tolist() == ["2A"] * 7
    assert genotypes.positions.bp.tolist() == list(range(0, 700, 100))


@pytest.mark.parametrize("markers_in_rows", [False, True])
@pytest.mark.parametrize("codes", [("A", "H", "B", "-"), ("0", "1", "2", "-")], ids=["letters", "numbers"])
def test_rqtl_with_phenotypes_that_look_like_calls(read, markers_in_rows, codes):
    header, *body = grid(codes)
    rows = [["sick", *header], ["", "", "1.0", *"111222"], ["", "", *map(str, range(7))]]
    rows += [[str(i % 2), *row] for i, row in enumerate(body)]
    genotypes = read(turned(rows) if markers_in_rows else rows)
    assert_clean(genotypes)
    assert genotypes.phenotypes.to_dict("list") == {"sick": list("010101010")}
    assert genotypes.positions.to_dict("list") == {"chrom": list("1111222"), "cM": list(range(7))}


@pytest.mark.parametrize("markers_in_rows", [False, True])
def test_named_phenotypes_anywhere(read, markers_in_rows):
    values = ["height", "1.50", "", "two\nlines", *"456789"]
    rows = [[*row[:4], value, *row[4:]] for row, value in zip(grid(corner=""), values, strict=True)]
    genotypes = read(turned(rows) if markers_in_rows else rows, phenotype_columns="height")
    assert_clean(genotypes)
    assert genotypes.phenotypes.height.tolist()[:3] == ["1.50", "", "two lines"]
    with pytest.raises(InputError, match="no phenotype named 'weight'"):
        read(grid(), phenotype_columns="weight")


def test_a_column_with_no_calls_is_a_phenotype_but_a_locus_named_sex_is_not(read):
    markers = ["sex", *MARKERS[1:]]
    genotypes = read([[*row, 17.5 + i if i else "yield"] for i, row in enumerate(grid(markers=markers))])
    assert_clean(genotypes, markers)
    assert list(genotypes.phenotypes) == ["yield"]
    assert "yield" in genotypes.notes[0]


def test_a_table_with_no_names_needs_its_layout(read):
    rows = [row[1:] for row in grid()[1:]]
    with pytest.raises(InputError, match=r"markers-in-columns for 9 individuals.*markers-in-rows for 7 individuals"):
        read(rows)
    np.testing.assert_array_equal(read(rows, layout="markers-in-rows").calls, CALLS.T)


def test_many_blocks_of_cells_of_any_width(read):
    calls = np.random.default_rng(1).choice([AA, AB, BB, MISSING], (70, 4000))
    codes = np.array(["NA", "A", "AB", "", "B"], object)[calls]
    codes[40][calls[40] == BB] = "         B"
    genotypes = read([["id", *(f"m{j}" for j in range(4000))], *([f"i{i}", *row] for i, row in enumerate(codes))])
    np.testing.assert_array_equal(genotypes.calls, calls)


def test_the_layouts_of_listeria_agree(shared):
    folder = shared / "data/formats/rqtl"
    plain = jaxmap.read(folder / "listeria.csv")
    assert (plain.calls.shape, plain.missing.sum()) == ((120, 133), 1840)
    assert [(plain.calls == call).sum() for call in (AA, AB, BB, NOT_AA)] == [3701, 6904, 3387, 128]
    assert (plain.positions.chrom == "X").sum() == 2
    for other in (
        jaxmap.read(folder / "listeria_rot.csv"),
        jaxmap.read(folder / "listeria_gen.csv", phenotype_file=folder / "listeria_phe.csv"),
        jaxmap.read(folder / "listeria_gen_rot.csv", phenotype_file=folder / "listeria_phe_rot.csv"),
        jaxmap.read(folder / "listeria2.csv"),
    ):
        np.testing.assert_array_equal(other.calls, plain.calls)
        assert other.markers.tolist() == plain.markers.tolist()
        assert other.individuals.tolist() == plain.individuals.tolist()
        assert other.phenotypes.equals(plain.phenotypes)
        assert other.positions.equals(plain.positions[list(other.positions)])


def test_abh_sample(shared):
    genotypes = jaxmap.read(shared / "data/formats/abh/preprefall025TestData.csv")
    assert (genotypes.calls.shape, genotypes.missing.sum()) == ((50, 1096), 1051)
    assert (genotypes.positions.contig.nunique(), genotypes.positions.bp[0]) == (12, 522289)


def test_cranberry_types_match_the_authors(shared):
    folder = shared / "data/real/cranberry_cp"
    genotypes = jaxmap.read(folder / "genotypes.csv.gz")
    theirs = {row[0]: row[1].strip("<>") for row in csv.reader((folder / "phase.csv").read_text().splitlines())}
    assert genotypes.calls.shape == (362, 2719)
    assert genotypes.segregation.tolist() == [theirs[marker] for marker in genotypes.markers]


def with_height(rows):
    return [[row[0], cell, *row[1:]] for row, cell in zip(rows, ["height", *range(90, 99)], strict=True)]


@pytest.mark.parametrize("units", [["", "cm", *[""] * 7], ["Units", "g", *["-"] * 7], ["", "(t/ha)"]])
def test_a_row_of_units_is_left_out_with_a_note(read, units):
    header, *body = with_height(grid())
    genotypes = read([header, units, *body])
    assert_clean(genotypes)
    assert list(genotypes.phenotypes) == ["height"] and "Took row 2 for units" in genotypes.notes[0]


def test_a_row_of_units_says_what_a_position_is(read):
    header, *body = turned(grid(corner="marker"))
    rows = [[name, "1", place, *calls] for place, (name, *calls) in enumerate(body)]
    genotypes = read([["marker", "chr", "pos", *header[1:]], ["", "", "Mb", *[""] * 9], *rows])
    assert_clean(genotypes)
    assert genotypes.positions["bp"].tolist() == [place * 1e6 for place in range(7)]


def test_a_nameless_row_of_calls_is_not_taken_for_units(read):
    rows = with_height(grid())
    rows[1][:2] = "", ""
    with pytest.raises(InputError, match="row 2 has no name"):
        read(rows)


def test_a_first_row_with_a_name_is_not_one_of_chromosomes(read):
    comments = ["notes", "", "lodged", *[""] * 7]
    assert_clean(read([[comment, *row[1:], row[0]] for comment, row in zip(comments, grid(), strict=True)]))


def test_extra_text_columns_of_an_rqtl_file(read):
    header, *body = grid()
    rows = [header, ["", *["1"] * 7], ["", *range(7)], *body]
    numbered = [[number or "", *row] for number, row in enumerate(rows)]
    commented = [[*header, "notes"], *rows[1:3], *([*row, "looks fine"] for row in body)]
    for table in (numbered, commented):
        genotypes = read(table)
        assert_clean(genotypes)
        assert genotypes.positions["cM"].tolist() == list(range(7))


def test_a_column_or_row_of_text_among_the_calls_is_named_as_the_cause(read):
    rows = grid()
    commented = [[*row[:4], cell, *row[4:]] for row, cell in zip(rows, ["notes", "lodged", *[""] * 8], strict=True)]
    with pytest.raises(InputError, match=r"\(notes\).*That marker has no known call at all"):
        read(commented)
    assert_clean(read(commented, phenotype_columns="notes"))
    with pytest.raises(InputError, match=r"\(type\).*That individual has no known call at all"):
        read([rows[0], ["type", *["SNP"] * 7], *rows[1:]])
    rows[3][3] = "lodged"
    with pytest.raises(InputError, match=r"--phenotype-columns\.$"):
        read(rows)
