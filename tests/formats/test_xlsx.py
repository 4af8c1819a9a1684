import openpyxl
import pytest

import jaxmap
from jaxmap import InputError
from jaxmap.genetics.genotypes import AA, AB, BB, MISSING

TABLE = [["Cross 7"], [], ["id", "007", 24, "snp, 1"], [101, 0, 1, 2], ["1e5", 2.0, None, "0"], ["NA", 1, 1, "#N/A"]]
CALLS = [[AA, AB, BB], [BB, MISSING, AA], [AB, AB, MISSING]]


def saved(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_the_only_sheet_of_calls_is_read(tmp_path):
    path = saved(tmp_path / "cross.xlsx", Notes=[["Sown in May"]], Calls=TABLE)
    genotypes = jaxmap.read(path)
    assert genotypes.calls.tolist() == CALLS
    assert genotypes.markers.tolist() == ["007", "24", "snp, 1"]
    assert genotypes.individuals.tolist() == ["101", "1e5", "NA"]


def test_a_legend_below_the_table_is_left_out(tmp_path):
    genotypes = jaxmap.read(saved(tmp_path / "cross.xlsx", Calls=[*TABLE, [], ["0 = Alder"], ["2", "Birch"]]))
    assert genotypes.calls.tolist() == CALLS
    assert "below the table, from row 8" in " ".join(genotypes.notes)


def test_icimappings_sheets(tmp_path):
    settings = [[7, "!type"], [1], [2, "Marker space"], [2], [3]]
    sheets = {"Genotype": [["m 1", 2, 1, 0], ["m2", -1, 0, 2]], "Anchor": [["m 1", 4], ["m2", 0]]}
    genotypes = jaxmap.read(saved(tmp_path / "cross.xlsx", GeneralInfo=settings, **sheets))
    assert (genotypes.cross, genotypes.calls.T.tolist()) == ("f2", [[AA, AB, BB], [MISSING, BB, AA]])
    assert (genotypes.markers[0], genotypes.positions.chrom[0]) == ("m 1", "4")


def test_several_sheets_need_a_choice(tmp_path):
    path = saved(tmp_path / "cross.xlsx", First=TABLE[:-1], Second=TABLE)
    with pytest.raises(InputError, match=r"First, Second.*--sheet"):
        jaxmap.read(path)
    with pytest.raises(InputError, match="no sheet 'Third'"):
        jaxmap.read(path, sheet="Third")
    assert jaxmap.read(path, sheet="Second").calls.tolist() == CALLS


def test_a_fault_is_named_by_sheet_row_and_column(tmp_path):
    with pytest.raises(InputError, match=r"sheet 'Calls', row 7 \(x\), column 3 \(24\)"):
        jaxmap.read(saved(tmp_path / "cross.xlsx", Calls=[*TABLE, ["x", 0, "Z", 1]]))


def test_a_stray_cell_far_away_is_refused_before_memory_is_spent(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = "x"
    book.save(tmp_path / "cross.xlsx")
    with pytest.raises(InputError, match="XFD1000000"):
        jaxmap.read(tmp_path / "cross.xlsx")


def test_phenotypes_from_a_workbook(tmp_path):
    traits = saved(tmp_path / "traits.xlsx", Traits=[["id", "height"], ["NA", 1.5], [101, 2]])
    genotypes = jaxmap.read(saved(tmp_path / "cross.xlsx", Calls=TABLE), phenotype_file=traits)
    assert genotypes.phenotypes.height.tolist() == ["2", "", "1.5"]
