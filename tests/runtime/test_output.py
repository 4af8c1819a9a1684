import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxmap import InputError
from jaxmap.runtime.spreadsheet import guarded, unguarded, write_csv
from jaxmap.runtime.staging import staged


def test_names_are_guarded_and_numbers_are_not(tmp_path):
    names = ["=1+1", "+a", "-a", "@a", "\ta", "\ra", "-", "-1.5", "1-", 'a,"b"', "007", None]
    table = pd.DataFrame({"=name": names, "cM": np.float32(-0.1), "bin": pd.array([1, None] * 6, dtype="Int64")})
    write_csv(table, tmp_path / "a.csv")
    with open(tmp_path / "a.csv", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "cM", "bin"]
    assert [row[0] for row in rows] == ["'" + name for name in names[:6]] + names[6:-1] + [""]
    assert [row[1:] for row in rows] == [["-0.1", "1"], ["-0.1", ""]] * 6


@settings(derandomize=True, database=None)
@given(st.text("'=+-@1a.", max_size=5))
def test_the_guard_can_be_undone(text):
    assert unguarded(guarded(text)) == text


def test_staged_replaces_only_its_own_files(tmp_path):
    (tmp_path / "mine").write_text("old")
    (tmp_path / "other").write_text("old")
    with staged(tmp_path) as stage:
        (stage / "mine").write_text("new")
        assert (tmp_path / "mine").read_text() == "old"
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"mine": "new", "other": "old"}


def test_a_failure_leaves_things_as_they_were(tmp_path):
    (tmp_path / "a").write_text("old")
    for folder in (tmp_path, tmp_path / "new" / "deeper"):
        with pytest.raises(KeyboardInterrupt), staged(folder) as stage:
            (stage / "a").write_text("half")
            raise KeyboardInterrupt
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"a": "old"}


def test_nothing_moves_if_a_folder_is_in_the_way(tmp_path):
    (tmp_path / "b").mkdir()
    with pytest.raises(InputError, match="is a folder"), staged(tmp_path) as stage:
        (stage / "a").touch()
        (stage / "b").touch()
    assert [file.name for file in tmp_path.iterdir()] == ["b"]
