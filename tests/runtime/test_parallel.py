import subprocess
import sys

import pytest

from jaxmap.runtime import parallel

WHILE_IMPORTING = """
import sys, time
from jaxmap.runtime.parallel import import_meanwhile, is_first_process

assert is_first_process() and "jax" not in sys.modules
import_meanwhile("jax")
while "jax" not in sys.modules:
    time.sleep(0.001)
assert is_first_process()
"""


def test_the_first_process_is_known_while_jax_is_still_being_imported():
    """As in a batch whose first file is refused during the grouping."""
    subprocess.run([sys.executable, "-c", WHILE_IMPORTING], check=True, timeout=120)


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/job/step", {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("3:cpu,cpuacct:/", {"cpu,cpuacct/cpu.cfs_quota_us": "50000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}, 1),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, membership, files, expected):
    for name, content in {"cgroup": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    monkeypatch.setattr(parallel, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(parallel, "_CGROUPS", tmp_path)
    monkeypatch.setattr(parallel, "_quota", parallel._quota.__wrapped__)
    monkeypatch.setattr(parallel.os, "sched_getaffinity", lambda _: range(16), raising=False)
    assert parallel.cores() == expected
