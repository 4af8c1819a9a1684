import json
import os
import subprocess
import sys

import pandas as pd
import pytest

import jaxmap
from jaxmap.cli import main, process
from jaxmap.cli.batch import folder_names


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    file = tmp_path_factory.mktemp("build") / "calls.csv"
    jaxmap.write(jaxmap.simulate("dh", 320, 60, 2, seed=1).genotypes, None, "table", file)
    return file


def build(table, out, *options):
    return main(["build", str(table), "--out", str(out), *options])


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_build_writes_what_fit_returns(table, tmp_path, capsys):
    assert build(table, tmp_path, "--cross", "dh", "--seed", "3", "--progress") == 0
    printed = capsys.readouterr()
    assert "Placed 60 of 60 markers in 2 groups" in printed.out
    assert "sampling" in printed.err
    expected = jaxmap.fit(jaxmap.read(table), 3, cross="dh")
    assert pd.read_csv(tmp_path / "map.csv")["cM"].tolist() == expected.map["cM"].tolist()
    assert json.loads((tmp_path / "summary.json").read_text())["miscoding"] == expected.summary["miscoding"]
    assert set(contents(tmp_path)) == {
        "map.csv",
        "individuals.csv",
        "orders.csv",
        "groups.csv",
        "methods.txt",
        "summary.json",
        "report.html",
        "fit.npz",
    }


def test_bad_input_exits_with_2_and_leaves_earlier_output_alone(table, tmp_path, capsys):
    build(table, tmp_path, "--cross", "dh")
    before = contents(tmp_path)
    capsys.readouterr()
    assert build(table, tmp_path) == 2
    message = capsys.readouterr().err
    assert message.count("\n") == 1
    assert str(table) in message
    assert "--cross" in message
    assert contents(tmp_path) == before


def test_a_new_fit_leaves_no_table_of_the_old_one(table, tmp_path):
    markers = jaxmap.read(table).markers
    pd.DataFrame({"marker": markers, "contig": "c1", "bp": range(1, 61)}).to_csv(tmp_path / "bp.csv", index=False)
    build(table, tmp_path, "--cross", "dh", "--assembly", str(tmp_path / "bp.csv"))
    assert "conflicts.csv" in contents(tmp_path)
    build(table, tmp_path, "--cross", "dh")
    assert "conflicts.csv" not in contents(tmp_path)
    assert "bp.csv" in contents(tmp_path)


def test_the_2002_model_gives_a_bayes_factor_and_orders(tmp_path):
    genotypes = jaxmap.simulate("bc", 100, 4, 1, length=30, error=0.05, seed=1).genotypes
    jaxmap.write(genotypes, None, "table", tmp_path / "four.csv")
    assert build(tmp_path / "four.csv", tmp_path, "--model", "rosa") == 0
    assert isinstance(json.loads((tmp_path / "summary.json").read_text())["log10_bayes_factor"], float)
    orders = pd.read_csv(tmp_path / "orders.csv")
    assert orders.drop_duplicates("order")["probability"].sum() == pytest.approx(1, abs=0.01)


def test_batch_goes_on_past_a_bad_file(table, tmp_path):
    bad = table.with_name("bad.csv")
    bad.write_text("nothing")
    assert main(["batch", str(bad), str(table), "--cross", "dh", "--out", str(tmp_path)]) == 2
    rows = pd.read_csv(tmp_path / "batch.csv", index_col="name")
    assert "bad.csv" in rows.loc["bad", "problem"]
    assert rows.loc["calls", "groups"] == len(jaxmap.load(tmp_path / "calls").groups) == 2


def test_files_of_one_name_get_folders_of_their_own(tmp_path):
    assert list(folder_names([tmp_path / "a" / "x.csv", tmp_path / "b" / "x.csv.gz"])) == ["a/x", "b/x"]
    assert list(folder_names([tmp_path / "x.csv", tmp_path / "x.vcf"])) == ["x.csv-map", "x.vcf-map"]


def test_demo_recovers_its_population(capsys):
    assert main(["demo"]) == 0
    printed = capsys.readouterr().out
    assert "in 5 groups" in printed
    assert "correlation of at least 0.99" in printed


def test_help_imports_no_numerical_library():
    script = "import sys, jaxmap.cli\ntry: jaxmap.cli.main(['build', '--help'])\nfinally: print(sorted(sys.modules))"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "--cross" in printed
    assert "'jax'" not in printed
    assert "'numpy'" not in printed


def test_the_compile_cache_is_private_or_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    folder = process.private_cache()
    assert folder.stat().st_mode & 0o777 == 0o700
    folder.chmod(0o777)
    assert process.private_cache() is None
    folder.rmdir()
    (tmp_path / "elsewhere").mkdir(0o700)
    os.symlink(tmp_path / "elsewhere", folder)
    assert process.private_cache() is None


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("build", "map.csv"),
        ("build", "orders.csv"),
        ("batch", "batch.csv"),
        ("graph", "markers.csv"),
        ("inspect", "marker_checks.csv"),
    ],
)
def test_no_command_overwrites_its_genotypes(table, tmp_path, capsys, command, name):
    (tmp_path / name).write_bytes(table.read_bytes())
    assert main([command, str(tmp_path / name), "--cross", "dh", "--out", str(tmp_path)]) == 2
    assert f"{name} is an input" in capsys.readouterr().err
    assert (tmp_path / name).read_bytes() == table.read_bytes()
    assert not (tmp_path / "summary.json").exists()


def test_no_command_overwrites_a_table_that_it_was_given(table, tmp_path):
    assembly = tmp_path / "contigs.csv"
    pd.DataFrame({"marker": jaxmap.read(table).markers, "contig": "c1", "bp": range(1, 61)}).to_csv(
        assembly, index=False
    )
    before = assembly.read_bytes()
    assert build(table, tmp_path, "--cross", "dh", "--assembly", str(assembly)) == 2
    assert build(table, tmp_path, "--cross", "dh") == 0
    assert main(["compare", str(tmp_path), "--assembly", str(assembly), "--out", str(tmp_path)]) == 2
    assert assembly.read_bytes() == before
