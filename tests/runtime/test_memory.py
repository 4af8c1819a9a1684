import pytest

import jaxmap
from jaxmap.runtime import memory, parallel

MIB = 2**20


@pytest.mark.parametrize(("free", "work"), [(2**28, "grouping"), (2**29, "mapping")])
def test_a_job_too_large_for_memory_is_refused_with_what_it_needs(monkeypatch, free, work):
    monkeypatch.setattr(memory, "available", lambda: free)
    with pytest.raises(
        jaxmap.InputError, match=rf"{work} .* needs about \d+\.\d GiB more memory, and 0\.[25] GiB is free"
    ):
        jaxmap.fit(jaxmap.simulate("dh", 40, 50, 1).genotypes, 0)


def test_cores_that_get_no_chain_need_no_memory(monkeypatch):
    def needed(cores, groups):
        monkeypatch.setattr(memory, "cores", lambda: cores)
        return memory.needed_to_sample(1000, 5000, [1000] * groups, 3, 2)

    assert needed(32, 1) == needed(2, 1)
    assert needed(32, 10) > 2 * needed(2, 10)


@pytest.mark.parametrize(
    ("membership", "root", "limit", "unlimited", "held", "cache"),
    [
        ("0::/job/step", "", "memory.max", "max", "anon", "file"),
        ("4:memory:/job/step\n0::/", "memory", "memory.limit_in_bytes", str(2**63), "total_rss", "total_cache"),
    ],
)
def test_a_limit_counts_other_processes_but_not_cached_files(
    tmp_path, monkeypatch, membership, root, limit, unlimited, held, cache
):
    (tmp_path / "cgroup").write_text(f"3:cpu:/\n{membership}\n")
    for level, most, used in (("job", 100 * MIB, 30 * MIB), ("job/step", unlimited, 10 * MIB)):
        folder = tmp_path / root / level
        folder.mkdir(parents=True)
        (folder / limit).write_text(f"{most}\n")
        (folder / "memory.stat").write_text(f"{held} {used}\n{cache} {69 * MIB}\n")
    monkeypatch.setattr(parallel, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(parallel, "_CGROUPS", tmp_path)
    assert memory.available() == 70 * MIB
