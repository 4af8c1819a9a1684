"""What is written reads back the same."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxmap
from jaxmap.formats.exports import usual_name
from jaxmap.runtime.spreadsheet import unguarded

CROSSES = {
    "rqtl": ["bc", "f2", "dh", "ril", "f4", "bc1f3"],
    "table": ["bc", "f2", "dh", "cp"],
    "rqtl2": ["bc", "f2", "dh", "hap", "ril", "risib", "ail6"],
    "joinmap": ["bc", "f2", "dh", "hap", "ril", "f4", "bc2", "bc1f3", "ail6", "iril6", "cp"],
    "mstmap": ["f2", "dh", "ril", "f4"],
}
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=25)
names = st.text("ab7 é_=+-@',\";#<>(*.e", min_size=1, max_size=24).map(str.strip).filter(lambda name: name.strip("-."))


@pytest.mark.parametrize("format", CROSSES)
@SEEDED
@given(st.data())
def test_calls_and_cross(tmp_path_factory, format, data):
    cross = data.draw(st.sampled_from(CROSSES[format]))
    dominant = 0.3 if cross in ("f2", "cp") and format != "mstmap" else 0
    shape = data.draw(st.integers(30, 50)), data.draw(st.integers(2, 20))
    given = jaxmap.simulate(cross, *shape, 1, error=0, dominant=dominant, seed=data.draw(st.integers(0, 999))).genotypes
    path = tmp_path_factory.mktemp("trip") / usual_name(format)
    jaxmap.write(given, None, format, path)
    back = jaxmap.read(path)
    np.testing.assert_array_equal(back.calls, given.calls)
    np.testing.assert_array_equal(back.segregation, given.segregation)
    assert (list(back.markers), list(back.individuals)) == (list(given.markers), list(given.individuals))
    assert format in ("rqtl", "table") or back.cross == cross


@pytest.mark.parametrize("format", CROSSES)
@SEEDED
@given(st.lists(names, min_size=4, max_size=4, unique=True), st.lists(names, min_size=3, max_size=3, unique=True))
def test_names_come_back_or_are_listed(tmp_path_factory, format, individuals, markers):
    given = jaxmap.simulate("f2", 30, 8, 1).genotypes
    given = replace(
        given,
        individuals=np.array([*given.individuals[4:], *individuals], object),
        markers=np.array([*given.markers[3:], *markers], object),
    )
    path = tmp_path_factory.mktemp("trip") / usual_name(format)
    files = jaxmap.write(given, None, format, path).files
    changed = {}
    for file in set(files) - {path}:
        rows = pd.read_csv(file, dtype=str, keep_default_na=False).map(unguarded).itertuples()
        changed = {(row.kind, row.written): row.name for row in rows}
    back = jaxmap.read(path)
    np.testing.assert_array_equal(back.calls, given.calls)
    assert [changed.get(("marker", name), name) for name in back.markers] == list(given.markers)
    assert [changed.get(("individual", name), name) for name in back.individuals] == list(given.individuals)


@pytest.mark.parametrize("name", ["a.zip", "a.yaml"])
def test_rqtl2_keeps_maps_sex_and_direction(shared, tmp_path, name):
    iron = jaxmap.read(shared / "data/formats/qtl2/iron.zip")
    jaxmap.write(iron, None, "rqtl2", tmp_path / name)
    back = jaxmap.read(tmp_path / name)
    np.testing.assert_array_equal(back.calls, iron.calls)
    pd.testing.assert_frame_equal(back.phenotypes, iron.phenotypes)
    pd.testing.assert_frame_equal(back.positions, iron.positions)
