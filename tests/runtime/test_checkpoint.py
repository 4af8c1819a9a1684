import errno
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap import InputError
from jaxmap.api.job import Options, job_of
from jaxmap.cli import main
from jaxmap.inference import convergence, run
from jaxmap.inference.chains import Driver
from jaxmap.inference.rosa import sampling
from jaxmap.runtime import checkpoint


@pytest.fixture(scope="module")
def genotypes():
    return jaxmap.simulate("dh", 320, 60, 2, seed=1).genotypes


@pytest.fixture(autouse=True)
def three_rounds_with_a_checkpoint_after_every_stage(monkeypatch):
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    monkeypatch.setattr(run, "ROUNDS", 3)
    monkeypatch.setattr(convergence, "LEAST_EFFECTIVE_DRAWS", np.inf)


def calls_of(monkeypatch, owner, name, fail_at=None, error=KeyboardInterrupt):
    original, calls = getattr(owner, name), []

    def counted(*arguments, **options):
        if len(calls) == fail_at:
            raise error
        calls.append(name)
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, counted)
    return calls


def stopped(genotypes, folder, owner=Driver, name="_run", fail_at=1, error=KeyboardInterrupt, **options):
    with pytest.MonkeyPatch.context() as patch:
        calls_of(patch, owner, name, fail_at, error)
        with pytest.raises((KeyboardInterrupt, OSError)):
            jaxmap.fit(genotypes, 0, checkpoint=folder, **options)


@pytest.mark.parametrize("stages_done", [1, 5, 6])
def test_a_stopped_run_goes_on_to_the_same_map(genotypes, tmp_path, monkeypatch, stages_done):
    stages = calls_of(monkeypatch, Driver, "_run")
    unbroken = jaxmap.fit(genotypes, 0)
    total = len(stages)
    stopped(genotypes, tmp_path / "kept", fail_at=stages_done)
    stages.clear()
    resumed = jaxmap.fit(genotypes, 0, checkpoint=tmp_path / "kept")
    assert len(stages) == total - stages_done
    assert resumed.map.equals(unbroken.map)
    assert resumed.summary == unbroken.summary
    assert not (tmp_path / "kept").exists()


def test_a_full_disk_leaves_the_earlier_checkpoint_whole(genotypes, tmp_path, monkeypatch):
    stopped(genotypes, tmp_path, checkpoint.os, "fsync", 2, OSError(errno.ENOSPC, "No space left on device"))
    assert len(list(tmp_path.iterdir())) == 2
    stages = calls_of(monkeypatch, Driver, "_run")
    unbroken = jaxmap.fit(genotypes, 0)
    total = len(stages)
    assert jaxmap.fit(genotypes, 0, checkpoint=tmp_path).map.equals(unbroken.map)
    assert len(stages) - total == total - 2


def test_the_checkpoint_of_another_run_is_refused_and_kept(genotypes, tmp_path):
    stopped(genotypes, tmp_path)
    for other, key in ((genotypes, 1), (genotypes.select(individuals=slice(1, None)), 0)):
        with pytest.raises(InputError, match="unfinished run of other genotypes, other settings"):
            jaxmap.fit(other, key, checkpoint=tmp_path)
    assert len(list(tmp_path.iterdir())) == 1


def test_a_full_disk_while_saving_does_not_lose_the_sampling(genotypes, tmp_path, monkeypatch, capsys):
    jaxmap.write(genotypes, None, "table", tmp_path / "calls.csv")
    command = ["build", str(tmp_path / "calls.csv"), "--cross", "dh", "--out", str(tmp_path / "out")]
    with pytest.MonkeyPatch.context() as patch:
        calls_of(patch, jaxmap.Fit, "save", 0, OSError(errno.ENOSPC, "No space left on device"))
        assert main(command) == 2
    assert f"{tmp_path / 'out'} cannot be written (No space left on device). Make room" in capsys.readouterr().err
    stages = calls_of(monkeypatch, Driver, "_run")
    assert main(command) == 0
    assert stages == []
    assert [path.name for path in (tmp_path / "out").iterdir() if path.is_dir()] == []


def test_all_that_changes_the_result_changes_the_identity(genotypes):
    def identity(genotypes=genotypes, **options):
        return checkpoint.digest(job_of(genotypes, 0, Options(**options)).identity)

    count, table = len(genotypes.markers), pd.DataFrame({"marker": genotypes.markers, "chr": "1"})
    variants = [
        identity(),
        identity(cross="ril"),
        identity(groups=table),
        identity(groups=table.assign(chr="2")),
        identity(order=table),
        identity(anchors=table),
        identity(keep_markers=genotypes.markers[:1]),
        identity(keep_markers=genotypes.markers[1:2]),
        identity(model="rosa"),
        identity(model="rosa", chains=2),
        identity(model="rosa", prior=jaxmap.RosaPrior(pi=(1, 50))),
        identity(replace(genotypes, phenotypes=pd.DataFrame({"sex": ["f", "m"] * 160}))),
        identity(replace(genotypes, phenotypes=pd.DataFrame({"sex": ["m", "f"] * 160}))),
        identity(replace(genotypes, positions=pd.DataFrame({"chrom": ["X"] + ["1"] * (count - 1)}))),
        identity(replace(genotypes, parents=genotypes.select(slice(2)))),
    ]
    assert len(set(variants)) == len(variants)
    assert identity(replace(genotypes, source="elsewhere/calls.csv")) == variants[0]


@pytest.fixture
def few_markers(monkeypatch):
    monkeypatch.setattr(sampling, "FIRST_ROUND", 800)
    monkeypatch.setattr(sampling, "CAP", 4)
    return jaxmap.simulate("dh", 30, 4, 1, length=30, error=0.05, seed=1).genotypes


@pytest.mark.parametrize("miscoding", [True, False])
def test_a_stopped_run_of_the_2002_model_goes_on_to_the_same_fit(few_markers, tmp_path, monkeypatch, miscoding):
    options = {"model": "rosa", "prior": jaxmap.RosaPrior(miscoding)}
    steps = calls_of(monkeypatch, Driver, "_run")
    unbroken = jaxmap.fit(few_markers, 0, **options)
    total = len(steps)
    steps.clear()
    for steps_done in (3, total - 4):  # within a round, and then within the Bayes factor's ladder
        stopped(few_markers, tmp_path, fail_at=steps_done, **options)
    resumed = jaxmap.fit(few_markers, 0, checkpoint=tmp_path, **options)
    assert len(steps) == total
    assert resumed.map.equals(unbroken.map)
    assert resumed.tables["orders"].equals(unbroken.tables["orders"])
    assert resumed.summary == unbroken.summary
    assert not tmp_path.exists()


def test_the_2002_model_resumes_from_files_of_several_steps(few_markers, tmp_path, monkeypatch):
    unbroken = jaxmap.fit(few_markers, 0, model="rosa")
    steps = calls_of(monkeypatch, Driver, "_run")
    monkeypatch.setattr(checkpoint, "INTERVAL", 2)
    monkeypatch.setattr(checkpoint, "time", SimpleNamespace(monotonic=lambda: len(steps)))
    stopped(few_markers, tmp_path, fail_at=5, model="rosa")
    assert len(list(tmp_path.iterdir())) == 2
    with pytest.raises(InputError, match="unfinished run"):
        jaxmap.fit(few_markers, 0, model="rosa", prior=jaxmap.RosaPrior(theta=(1, 9)), checkpoint=tmp_path)
    assert jaxmap.fit(few_markers, 0, model="rosa", checkpoint=tmp_path).summary == unbroken.summary
