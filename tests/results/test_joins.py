import shlex

import pandas as pd
import pytest

import jaxmap
from jaxmap.api import revision
from jaxmap.grouping.judging import Ruling
from jaxmap.results.joins import join_doubts, located
from jaxmap.runtime.progress import Progress

MAP = pd.DataFrame({"marker": [*"abcd"], "group": ["LG1", "LG1", "my group", None], "cM": [10.0, 50.0, 3.0, None]})


def join(ruling, *markers, lod=4.0):
    return {"ruling": ruling, "lod": lod, "markers": list(markers)}


def command(doubt):
    return shlex.split(doubt.advice.partition(": ")[2])


@pytest.mark.parametrize("ruling", [ruling.value for ruling in Ruling if ruling is not Ruling.JOINED])
def test_a_refused_join_has_its_evidence_and_the_command_that_makes_it(ruling):
    (doubt,) = join_doubts({"joins": located([join(ruling, "b", "c")], MAP)})
    assert "(LOD 4.0): LG1 at 50 cM" in str(doubt)
    assert command(doubt) == ["jaxmap", "curate", "DIR", "--join", "LG1,my group", "--out", "NEW"]


def test_a_weak_join_has_the_command_that_splits_it():
    (doubt,) = join_doubts({"joins": located([join("joined", "b", "a")], MAP)})
    assert command(doubt)[3:5] == ["--split", "LG1=30.00"]


def test_a_join_that_an_edit_has_settled_is_forgotten():
    assert located([join("joined", "a", "c"), join("weak", "a", "b"), join("weak", "a", "d")], MAP) == []


def test_many_joins_are_all_named():
    doubts = list(join_doubts({"joins": located([join("weak", "b", "c", lod=lod) for lod in range(9)], MAP)}))
    assert "LOD 8.0" in doubts[0].text and len(doubts) == 7 and len(doubts[-1].places) == 6


def test_sampled_groups_are_joined_and_split_as_their_likelihood_says(anchored_fit):
    def partition(fit):
        return sorted(sorted(names) for _, names in fit.map.groupby("group")["marker"])

    wrong = jaxmap.curate(anchored_fit, split={"chr3": 25}, join=["chr1", "chr2"])
    with Progress(False) as bar:
        mended = revision.revised(wrong, wrong.marker_notes < 0, bar)
    assert partition(mended) == partition(anchored_fit) != partition(wrong)
    assert mended.summary["joins"] == []
