"""One map against another. The other is the fit's own, with faults planted in it."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import jaxmap
from jaxmap.cli import main


@pytest.fixture
def other(anchored_fit):
    """Three groups of 14 markers, in rows 0 to 41."""
    return anchored_fit.map[["marker", "group", "cM"]].assign(group=np.repeat(["a", "b", "c"], 14))


def conflicts(fit, other, **options):
    found = jaxmap.compare(fit, map=other, **options).conflicts
    rows = pd.Index(fit.map["marker"])
    return [(row.kind, rows.get_loc(row.first), rows.get_loc(row.last), row.support) for row in found.itertuples()]


def test_groups_are_matched_and_turned_whatever_their_names(anchored_fit, other):
    other.loc[other["group"] == "b", "cM"] *= -2
    other.loc[[30, 31], "cM"] = other.loc[[31, 30], "cM"].to_numpy()
    extra = pd.DataFrame({"marker": ["new", "far"], "group": ["a", "z"], "cM": [100, 0]})
    found = jaxmap.compare(anchored_fit, map=pd.concat([other, extra]).sample(frac=1, random_state=0))
    groups, lengths = found.groups, [group.length for group in anchored_fit.groups]
    assert groups["other_group"].tolist() == ["a", "b", "c"] and groups["turned"].tolist() == [False, True, False]
    swapped = spearmanr(anchored_fit.map["cM"][28:], other["cM"][28:]).statistic
    assert groups["rank_correlation"].tolist() == pytest.approx([1, 1, swapped], abs=1e-4)
    assert groups["other_length"].tolist() == pytest.approx([100, 2 * lengths[1], lengths[2]], abs=0.01)
    assert groups["other_shared_length"][0] == groups["length"][0] == pytest.approx(lengths[0], abs=0.01)
    assert "No shared marker is in z of the other map" in repr(found)


def test_each_planted_fault_is_one_conflict_of_its_kind(anchored_fit, other):
    other.loc[4:8, "cM"] = other["cM"][8:3:-1].to_numpy()
    other.loc[15, "cM"] = other["cM"][24] + 0.1
    other.loc[35, "group"] = "a"
    sure = pytest.approx(1, abs=0.03)
    assert conflicts(anchored_fit, other) == [
        ("inversion", 4, 8, sure),
        ("moved", 15, 15, sure),
        ("other group", 35, 35, sure),
    ]
    assert [kind for kind, *_ in conflicts(anchored_fit, other, markers=2)] == ["inversion"]


def test_a_break_in_either_map_is_found_where_it_is(anchored_fit, other):
    other.loc[7:13, "group"] = "a2"
    other.loc[28:, ["group", "cM"]] = pd.DataFrame({"group": "b", "cM": other["cM"] + 80})
    assert conflicts(anchored_fit, other) == [("joined", 6, 7, 1), ("split", 27, 28, 1)]


def test_an_order_that_either_map_leaves_open_is_no_conflict(anchored_fit, other, tagged):
    assert not conflicts(anchored_fit, other.assign(cM=other["cM"] // 20)[::-1])
    _, fit = tagged
    jitter = np.random.default_rng(0).random(len(fit.map)) / 1000
    assert fit.map["bin"].duplicated().any() and not conflicts(fit, fit.map.assign(cM=fit.map["cM"] + jitter))


def test_the_support_is_the_posterior_probability_of_our_order(tagged):
    _, fit = tagged
    table = fit.map.dropna(subset="group").drop_duplicates("bin", ignore_index=True)
    chances = np.array([jaxmap.precedes(fit, *table["marker"][at : at + 2]) for at in range(len(table) - 1)])
    at = abs(chances - 0.85).argmin()
    table.loc[[at, at + 1], "cM"] = table["cM"][[at + 1, at]].to_numpy()
    assert 0.6 < chances[at] < 0.95 and not conflicts(fit, table)
    ((*_, support),) = conflicts(fit, table, support=0.51)
    assert support == pytest.approx(chances[at], abs=0.001)


def test_the_command_takes_a_second_fit_or_a_table_and_overwrites_neither(awkward_fit, tmp_path, capsys):
    awkward_fit.save(tmp_path)
    assert main(["compare", str(tmp_path), "--map", str(tmp_path), "--format", "svg"]) == 0
    assert "The maps share 41 markers" in capsys.readouterr().out
    assert "<i>$x^$" in ElementTree.parse(tmp_path / "compared/side_by_side.svg").getroot().itertext()
    table = tmp_path / "compared/shared_markers.csv"
    before = table.read_bytes()
    assert main(["compare", str(tmp_path), "--map", str(table), "--format", "svg"]) == 2
    assert "is an input" in capsys.readouterr().err and table.read_bytes() == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.rename(columns={"cM": "bp"}), "no positions in cM"),
        (lambda table: table.assign(pos=table.pop("cM") * 1e6), "no positions in cM"),
        (lambda table: table.drop(columns="group"), "no group"),
        (lambda table: table.assign(marker="x" + table["marker"]), "names none of the markers"),
        (lambda table: 3, "as a fit, its folder, or a table"),
    ],
)
def test_a_refusal_gives_the_cause(anchored_fit, other, change, message):
    with pytest.raises(jaxmap.InputError, match=message):
        jaxmap.compare(anchored_fit, map=change(other))
