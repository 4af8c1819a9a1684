import os
import subprocess
import sys

import numpy as np
import pytest

from jaxmap import InputError
from jaxmap.runtime import checkpoint

COMPILING = """
import sys
from jaxmap.cli.process import prepare
prepare()
import jax
for size in sys.argv[1:]:
    jax.jit(lambda x: x + 1).lower(jax.ShapeDtypeStruct((int(size),), "float32")).compile()
"""


def test_a_damaged_entry_of_the_compile_cache_is_replaced_in_silence(tmp_path):
    settings = {name: value for name, value in os.environ.items() if name != "JAX_COMPILATION_CACHE_DIR"}
    settings |= {"XDG_CACHE_HOME": str(tmp_path), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}

    def entries_after(*sizes):
        done = subprocess.run([sys.executable, "-c", COMPILING, *sizes], env=settings, capture_output=True, check=True)
        assert b"cache" not in done.stderr
        return list(tmp_path.glob("jaxmap/*-cache"))

    (entry,) = entries_after("1")
    entry.write_bytes(entry.read_bytes()[:100])
    assert entries_after("1") == [entry]
    assert entry.stat().st_size > 100
    next(tmp_path.glob("jaxmap/*-atime")).unlink()
    (later,) = entries_after("2", "3")
    assert later != entry


def test_any_damage_to_a_checkpoint_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    checkpoint.Checkpoint(tmp_path, "run").save_if_due("task", lambda: {"a": np.arange(3)})
    (file,) = tmp_path.iterdir()
    whole, resumed, refused = file.read_bytes(), checkpoint.Checkpoint(tmp_path, "run"), 0
    for place in range(len(whole)):
        for bits in (0x01, 0xFF):
            file.write_bytes(whole[:place] + bytes([whole[place] ^ bits]) + whole[place + 1 :])
            try:
                assert resumed.load("task")["a"].tolist() == [0, 1, 2]
            except InputError as error:
                refused += "is damaged" in str(error)
    assert refused > len(whole)


@pytest.mark.parametrize("buffering", ["", "1"])
def test_a_closed_pipe_ends_the_command_in_silence(tmp_path, buffering):
    (tmp_path / "a.csv").write_text("id,m1,m2\ni1,A,B\ni2,B,B\n")
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "jaxmap", "convert", "a.csv", "b.csv", "--to", "table"]
    settings = os.environ | {"PYTHONUNBUFFERED": buffering}
    done = subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE, env=settings, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
    assert (tmp_path / "b.csv").exists()
