import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap.cli import main

SMALL = {"individuals": 40, "markers": 30, "seed": 2}


def run(folder, **options):
    flags = [f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}") for name, value in options.items()]
    return main(["simulate", "--out", str(folder), *flags])


@pytest.mark.parametrize(
    ("options", "name", "parents"),
    [
        ({"cross": "f2", "dominant": 0.3, "junk": 0.1, "repeats": 1}, "genotypes.csv", None),
        ({"cross": "bc", "swapped": 0.3, "physical": True}, "genotypes.csv", None),
        ({"cross": "cp", "dominant": 0.5, "female_to_male": np.inf}, "genotypes.csv", None),
        ({"cross": "cp", "snps": True, "sex": "XY"}, "genotypes.csv", ["P1", "P2"]),
        ({"cross": "f2", "depth": 3}, "genotypes.vcf", ["P1", "P2"]),
    ],
)
def test_files_read_back_as_the_population(tmp_path, options, name, parents):
    assert run(tmp_path, **SMALL, **options) == 0
    positions = ["positions.csv"] * ("physical" in options)
    assert {file.name for file in tmp_path.iterdir()} == {name, "truth.csv", "truth_individuals.csv", *positions}
    population = jaxmap.simulate(**SMALL, **options)
    found = jaxmap.read(tmp_path / name, cross=options["cross"], parents=parents)
    for field in ("calls", "markers", "individuals", "reads", "segregation"):
        np.testing.assert_array_equal(getattr(found, field), getattr(population.genotypes, field))
    truth = pd.read_csv(tmp_path / "truth.csv")
    pd.testing.assert_frame_equal(truth, population.truth, check_dtype=False, atol=1e-6)


def test_bad_input_writes_nothing(tmp_path, capsys):
    assert run(tmp_path / "new", missing=2) == 2
    assert "missing=2" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_earlier_genotypes_keep_their_truth(tmp_path, capsys):
    assert run(tmp_path, **SMALL) == 0
    before = (tmp_path / "truth.csv").read_bytes()
    assert run(tmp_path, depth=2) == 2
    assert "another --out" in capsys.readouterr().err
    assert (tmp_path / "truth.csv").read_bytes() == before


def test_physical_positions_are_written_as_an_assembly(tmp_path, capsys):
    assert run(tmp_path, **SMALL, physical=True, junk=0.1) == 0
    genotypes = jaxmap.simulate(**SMALL, physical=True, junk=0.1).genotypes
    written = pd.read_csv(tmp_path / "positions.csv")
    assert written.pop("marker").tolist() == genotypes.markers.tolist()
    pd.testing.assert_frame_equal(written, genotypes.positions, check_dtype=False)
    assert run(tmp_path, **SMALL) == 2
    assert "positions.csv would no longer match" in capsys.readouterr().err
