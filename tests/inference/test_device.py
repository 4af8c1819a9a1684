"""Programs for other platforms, and runs over several devices and processes."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.family import family_of
from jaxmap.grouping.dependence import Dependence
from jaxmap.grouping.draft import DraftGroup
from jaxmap.inference import device
from jaxmap.inference.group_chains import GroupChains, heat, plan_for
from jaxmap.inference.shapes import Shape
from jaxmap.sampler.sweep import place_on_paths, run_sweeps


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize(("cross", "shape"), [("dh", Shape(32, 32, 64)), ("f2", Shape(320, 32, 256))])
def test_the_programs_lower_for_accelerators_in_float32_with_no_custom_call(platform, cross, shape):
    family = family_of(jaxmap.simulate(cross, 32, 20, 1).genotypes, cross_named(cross))
    draft, plan = (
        DraftGroup(np.arange(20), np.zeros(20, int), np.linspace(0, 1, 20)),
        plan_for(family, shape, False, 1, Dependence(True, True)),
    )
    (chain,) = GroupChains(family, draft, Shape(20, 32, 40), shape, plan, [np.random.SeedSequence(0)]).chains
    bits, state, *inputs, tempering = device.stacked(
        [(device.key_bits(chain.rng), chain.state, *chain.inputs, heat())], 2
    )
    for function, arrays, shared in (
        (run_sweeps, (state, *inputs, tempering), np.int32(2)),
        (place_on_paths, (state, *inputs), state.paths),
    ):
        program = device.jitted(function, replace(plan, by_doubling=True), batched=True)
        text = jax.export.export(program, platforms=[platform])(bits, arrays, (shared,)).mlir_module()
        assert "stablehlo.while" in text
        assert "xf64" not in text
        assert "stablehlo.custom_call" not in text


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """More markers than the chains sample, so that the others are placed in batches too."""
    file = tmp_path_factory.mktemp("devices") / "calls.csv"
    jaxmap.write(jaxmap.simulate("dh", 48, 2200, 1, length=40, error=0.02, seed=1).genotypes, None, "table", file)
    return file


def on_cpus(count):
    return os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(count)}


@pytest.fixture(scope="module")
def on_two_devices(table):
    out = table.parent / "two-devices"
    command = [sys.executable, "-m", "jaxmap", "build", table, "--cross", "dh", "--out", out]
    subprocess.run(command, env=on_cpus(2), check=True, timeout=300)
    return pd.read_csv(out / "map.csv")


def test_two_devices_agree_with_one(table, on_two_devices):
    both = jaxmap.fit(jaxmap.read(table), 0, cross="dh").map.merge(on_two_devices, on="marker")
    assert (both["cM_x"] - both["cM_y"]).std() < 100 / 48 / 2  # half a crossover
    assert both["error_x"].mean() == pytest.approx(both["error_y"].mean(), rel=0.05)


PROCESS = """
import sys, jax
from jaxmap.cli import main
number, table, out = sys.argv[1:]
jax.distributed.initialize("127.0.0.1:7390", 2, int(number), coordinator_bind_address="127.0.0.1:7390",
                           cluster_detection_method="deactivate", initialization_timeout=100)
raise SystemExit(main(["build", table, "--cross", "dh", "--distributed", "--out", out + number]))
"""
# JAX's CPU collectives listen on whatever the host name resolves to, so both processes get a network of their own.
ISOLATED = (
    'ip link set lo up && hostname localhost || exit 77; "$0" -c "$1" 1 "$2" "$3" & "$0" -c "$1" 0 "$2" "$3" && wait $!'
)


def test_two_processes_give_the_map_of_two_devices_and_only_the_first_writes(table, on_two_devices):
    unshare = ["unshare", "--map-root-user", "--net", "--uts", "--pid", "--fork", "--kill-child"]
    if not (shutil.which("unshare") and shutil.which("ip")) or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("needs unshare and ip, to confine the processes to a network of their own")
    out = table.parent / "process-"
    command = [*unshare, "sh", "-c", ISOLATED, sys.executable, PROCESS, table, out]
    subprocess.run(command, env=on_cpus(1), check=True, timeout=300)
    pd.testing.assert_frame_equal(pd.read_csv(f"{out}0/map.csv"), on_two_devices)
    assert not os.path.exists(f"{out}1")


def test_the_accelerators_route_gives_the_map_of_the_cpus(table, monkeypatch):
    """All chains in one batch, and inherited states by doubling, though here on a CPU."""
    genotypes = jaxmap.read(table)
    usual = jaxmap.fit(genotypes, 0, cross="dh").map
    monkeypatch.setattr(device, "on_cpu", lambda: False)
    both = jaxmap.fit(genotypes, 0, cross="dh").map.merge(usual, on="marker")
    assert (both["cM_x"] - both["cM_y"]).std() < 100 / 48 / 2
    assert both["error_x"].mean() == pytest.approx(both["error_y"].mean(), rel=0.05)
