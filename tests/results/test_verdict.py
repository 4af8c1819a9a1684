from copy import deepcopy
from xml.etree import ElementTree

from jaxmap.results.verdict import as_html, describe, judge


def test_the_verdict_says_what_was_left_out(awkward_fit):
    verdict = judge(awkward_fit.summary)
    assert verdict.mapped[0].startswith("Placed 41 of 42 markers in 3 groups")
    assert verdict.left_out == ["Markers left out: 1 empty.", "Individuals left out: 1 dropped by the user."]


def test_each_cause_of_doubt_is_named(awkward_fit):
    summary = deepcopy(awkward_fit.summary) | {"miscoding": 0.08}
    summary["settings"]["expected_groups"] = 2
    for group, markers, converged in zip(summary["groups"], (39, 30, 2), (False, True, True), strict=True):
        group["markers"], group["diagnostics"]["converged"] = markers, converged
    summary["groups"][1]["length"] = 700
    expected, noisy, unsettled, long, small = judge(summary).doubts
    assert "over 400 cM" in long
    assert "not the 2 expected" in expected and "unusual" in noisy
    assert unsettled.startswith("LG1: the chains did not converge") and small.startswith("LG3: far fewer markers")


def test_both_parents_lengths_are_given(outbred_fit):
    assert f"The mother's map is {outbred_fit.summary['length_female']:.1f} cM" in describe(outbred_fit.summary)


def test_no_group_is_the_doubt(unlinked_fit):
    assert describe(unlinked_fit.summary).endswith("the right way round.")


def test_names_stay_text_in_a_notebook(awkward_fit):
    assert "<i>$x^$" in [cell.text for cell in ElementTree.fromstring(as_html(awkward_fit.summary)).iter("td")]


def test_too_few_individuals_are_named_as_a_cause_of_no_linkage(unlinked_fit):
    assert "only 12 individuals" in describe(unlinked_fit.summary | {"used": 12})
    assert "only" not in describe(unlinked_fit.summary | {"used": 100})


def test_a_small_group_is_doubted_whatever_else_is_said_of_it(awkward_fit):
    summary = deepcopy(awkward_fit.summary)
    summary["groups"][0]["markers"], summary["placed"] = 500, 520
    summary["groups"][2] |= {"markers": 2, "note": "its markers show one parent's meiosis only"}
    assert any("LG3: far fewer markers" in doubt for doubt in judge(summary).doubts)


def test_the_comparison_with_an_assembly_is_printed_once_and_a_conflict_is_a_doubt(awkward_fit):
    agreeing = {"contigs": 3, "anchored": 3, "oriented": 2, "conflicts": {}, "doubtful": 0}
    for conflicts, part in (({}, "mapped"), ({"inversion": 1}, "doubts")):
        summary = awkward_fit.summary | {"assembly": agreeing | {"conflicts": conflicts}}
        assert getattr(judge(summary), part)[-1].startswith("The map anchors 3 of the 3 contigs")
        assert describe(summary).count("The map anchors") == as_html(summary).count("The map anchors") == 1


def test_counts_of_reasons_read_as_english(awkward_fit):
    summary = awkward_fit.summary | {"unused": {"a parent or its self": 2, "repeat": 1}}
    assert judge(summary).left_out[-1] == "Individuals left out: 2 as a parent or its self, 1 repeat."


def test_a_map_of_few_individuals_is_doubted(awkward_fit):
    assert "Only 20 individuals: chromosomes may be in pieces" in describe(awkward_fit.summary | {"used": 20})
    assert "in pieces" not in describe(awkward_fit.summary | {"used": 100})
