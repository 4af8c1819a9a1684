import logging
import shutil

import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap.api import batch
from jaxmap.cli import main
from jaxmap.runtime import checkpoint


def test_unlike_replicates_share_one_compile_and_a_bad_one_stops_no_other(caplog):
    sizes = (300, 340, 270)
    datasets = [jaxmap.simulate("dh", 40, markers, 1, length=50, seed=markers).genotypes for markers in sizes]
    with caplog.at_level(logging.INFO, "jaxmap"):
        fits, table = jaxmap.fit_many([datasets[0], np.ones((3, 3)), *datasets[1:]], 0, cross="dh")
    assert sum("compiled run_sweeps" in message for message in caplog.messages) == 1
    assert list(fits) == ["0", "2", "3"]
    assert table["placed"].dropna().tolist() == list(sizes)
    assert "3 individuals" in table["problem"][1]


@pytest.fixture(scope="module")
def datasets():
    """The second would have a smaller shape by itself than it has after the first."""
    return [jaxmap.simulate("dh", 40, markers, 1, length=50, seed=1).genotypes for markers in (340, 270)]


@pytest.fixture
def fitted(monkeypatch):
    """The number of markers of each data set that is fitted, and not skipped."""
    original, sizes = batch.build, []

    def build(job, *arguments):
        sizes.append(len(job.genotypes.markers))
        return original(job, *arguments)

    monkeypatch.setattr(batch, "build", build)
    return sizes


def test_a_stopped_batch_skips_what_it_finished_and_ends_as_an_unbroken_one(datasets, tmp_path, fitted):
    unbroken = jaxmap.fit_many(datasets, 0)
    jaxmap.fit_many(datasets[:1], 0, checkpoint=tmp_path)
    resumed = jaxmap.fit_many(datasets, 0, checkpoint=tmp_path)
    assert fitted == [340, 270]
    assert resumed.table.equals(unbroken.table)
    for name, fit in unbroken.fits.items():
        assert resumed.fits[name].map.equals(fit.map)
        assert resumed.fits[name].summary == fit.summary


def test_a_repeated_command_fits_only_what_has_changed(datasets, tmp_path, fitted, monkeypatch):
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for genotypes, file in zip(datasets, files, strict=True):
        jaxmap.write(genotypes, None, "table", file)

    def refitted(*options, files=files):
        fitted.clear()
        assert main(["batch", *map(str, files), "--cross", "dh", "--out", str(tmp_path / "out"), *options]) == 0
        return fitted

    assert refitted() == [340, 270]
    table = (tmp_path / "out/batch.csv").read_bytes()
    assert refitted() == []
    assert (tmp_path / "out/batch.csv").read_bytes() == table
    (tmp_path / "out/a/report.html").unlink()
    assert refitted() == [340]
    shutil.copy(tmp_path / "out/a/fit.npz", tmp_path / "out/b")
    assert refitted() == [270]
    jaxmap.write(datasets[1].select(individuals=slice(1, None)), None, "table", files[1])
    assert refitted() == [270]
    assert refitted(files=files[:1]) == []
    assert refitted("--seed", "1", files=files[:1]) == [340]
    monkeypatch.setattr(checkpoint, "__version__", "99")
    assert refitted("--seed", "1", files=files[:1]) == [340]


def test_a_map_that_was_padded_otherwise_is_not_taken_for_finished(datasets, tmp_path, fitted):
    jaxmap.fit_many(datasets, 0, checkpoint=tmp_path)
    jaxmap.fit_many([np.ones((3, 3)), datasets[1]], 0, checkpoint=tmp_path)
    assert fitted == [340, 270, 270]


def test_a_bad_option_stops_the_batch_at_once(datasets):
    with pytest.raises(jaxmap.InputError, match="Unknown map function"):
        jaxmap.fit_many(datasets, 0, map_function="morgan")


def test_an_unforeseen_failure_stops_no_other_data_set(datasets, monkeypatch, caplog):
    def run(job, progress):
        raise MemoryError(len(job.genotypes.markers))

    monkeypatch.setattr(batch, "run", run)
    problems = jaxmap.fit_many(datasets, 0).table["problem"]
    assert problems.tolist() == ["jaxmap failed with MemoryError(340).", "jaxmap failed with MemoryError(270)."]
    assert "Traceback" in caplog.text


def test_a_file_that_gives_no_map_gets_no_folder(tmp_path):
    pd.DataFrame("A", index=range(30), columns=["m1", "m2", "m3"]).to_csv(tmp_path / "same.csv", index_label="id")
    assert main(["batch", str(tmp_path / "same.csv"), "--cross", "dh", "--out", str(tmp_path / "out")]) == 2
    assert "segregate" in (tmp_path / "out/batch.csv").read_text()
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["batch.csv"]


def test_a_data_set_with_no_linkage_is_a_problem():
    unlinked = np.random.default_rng(0).integers(2, size=(100, 6))
    (row,) = jaxmap.fit_many([unlinked], 0).table.itertuples()
    assert (row.groups, row.problem) == (0, "No markers are linked, so the map is empty.")
