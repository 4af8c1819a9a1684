import pandas as pd
import pytest

import jaxmap
from jaxmap import InputError
from jaxmap.cli import main


def rows(fit, group):
    return fit.map[fit.map["group"] == group].set_index("marker").drop(columns="bin")


def test_split_and_join_sample_only_what_changed(anchored_fit):
    old = rows(anchored_fit, "chr2")
    halves = jaxmap.curate(anchored_fit, split={"chr2": old.index[6]})
    assert [group.name for group in halves.groups] == ["chr1", "chr2.1", "chr2.2", "chr3"]
    assert set(rows(halves, "chr2.1").index) == set(old.index[:7])
    assert rows(halves, "chr2.2")["cM"].min() == 0

    turned = jaxmap.curate(halves, reverse="chr2.2")
    whole = jaxmap.curate(turned, join=["chr2.1", "chr2.2"], rename={"chr2.1": "two"})
    assert [step["sampled_again"] for step in whole.summary["curations"]] == [["chr2.1", "chr2.2"], [], ["two"]]
    assert (rows(whole, "two")["cM"] - old["cM"]).abs().max() < 3
    assert rows(whole, "two")["flipped"].to_dict() == old["flipped"].to_dict()
    for name in ("chr1", "chr3"):
        pd.testing.assert_frame_equal(rows(whole, name), rows(anchored_fit, name))


def test_reversing_mirrors_positions_and_intervals(anchored_fit):
    old, result = rows(anchored_fit, "chr1"), jaxmap.curate(anchored_fit, reverse=["chr1"])
    new = rows(result, "chr1")
    assert (new["cM"] + old["cM"] - old["cM"].max()).abs().max() < 0.002
    assert (new["cM_low"] + old["cM_high"] - old["cM"].max()).abs().max() < 0.002
    assert result.tables["contigs"]["orientation"].tolist() == ["-", "+", "+"]


def test_dropped_markers_and_individuals_can_come_back(anchored_fit):
    old = rows(anchored_fit, "chr1")
    marker, individual = old.index[old["flipped"]][0], anchored_fit.individuals["id"][4]
    less = jaxmap.curate(anchored_fit, drop_markers=marker, drop_individuals=individual)
    assert less.summary["unplaced"] == less.summary["unused"] == {"dropped by the user": 1}
    assert len(less.family.individuals) == 149
    again = jaxmap.curate(less, keep_markers=marker, keep_individuals=individual)
    assert again.summary["unplaced"] == again.summary["unused"] == {}
    assert (rows(again, "chr1")["cM"] - old["cM"]).abs().max() < 3
    assert rows(again, "chr1")["flipped"][marker]


def test_joining_unlinked_groups_says_so(anchored_fit):
    result = jaxmap.curate(anchored_fit, join=[["chr3", "chr1"]])
    assert [len(group.posterior.markers) for group in result.groups] == [14, 28]
    assert "a gap that shows no linkage, so the distance and the turn there are guesses: chr3." in str(result)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"reverse": "LG9"}, "no group 'LG9' to reverse. The groups are chr1, chr2, chr3"),
        ({"join": ["chr1", "chr1"]}, "two or more different"),
        ({"split": {"chr1": 500}}, "under two markers"),
        ({"split": {"chr1": "nowhere"}}, "position in cM, or one of its markers"),
        ({"rename": {"chr1": "chr2"}}, "name of its own"),
        ({"drop_markers": "absent"}, "no marker named 'absent' to drop"),
        ({"drop_markers": "m01", "keep_markers": "m01"}, "both to drop and to keep"),
    ],
)
def test_an_impossible_edit_is_refused(anchored_fit, edit, message):
    with pytest.raises(InputError, match=message):
        jaxmap.curate(anchored_fit, **edit)


def test_the_command(anchored_fit, tmp_path, capsys):
    anchored_fit.save(tmp_path / "a")
    (tmp_path / "bad.txt").write_text(rows(anchored_fit, "chr3").index[0] + "\n")
    edits = ["--split", "chr1=25", "--reverse", "chr2", "--rename", "chr1.2=B", f"--drop-markers=@{tmp_path}/bad.txt"]
    assert main(["curate", str(tmp_path / "a"), *edits, "--out", str(tmp_path / "b")]) == 0
    assert "Sampled again: chr1.1, B, chr3." in capsys.readouterr().out
    assert [group.name for group in jaxmap.load(tmp_path / "b").groups] == ["chr1.1", "B", "chr2", "chr3"]
    assert main(["curate", str(tmp_path / "a"), "--out", str(tmp_path / "c")]) == 2
