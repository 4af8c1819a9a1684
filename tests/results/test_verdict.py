import re
from copy import deepcopy
from dataclasses import replace
from xml.etree import ElementTree

import pandas as pd

from jaxmap.grouping.guide import with_assembly
from jaxmap.results.assembly.comparison import with_comparison
from jaxmap.results.doubts import Doubt, Place
from jaxmap.results.markup import as_html
from jaxmap.results.verdict import describe, judge


def test_the_verdict_says_what_was_left_out(awkward_fit):
    verdict = judge(awkward_fit.summary)
    assert verdict.mapped[0].startswith("Placed 41 of 42 markers in 3 groups")
    assert verdict.left_out == ["Markers left out: 1 empty.", "Individuals left out: 1 dropped by the user."]


def test_each_cause_of_doubt_is_named(awkward_fit):
    summary = deepcopy(awkward_fit.summary) | {"miscoding": 0.08}
    summary["settings"]["expected_groups"] = 2
    for group, markers in zip(summary["groups"], (39, 30, 2), strict=True):
        group["markers"] = markers
    summary["groups"][1]["length"] = 700
    long, expected, noisy, small = map(str, judge(summary).doubts)
    assert "over 400 cM, as few chromosomes are: <i>$x^$." in long
    assert "not the 2 expected" in expected and "unusual" in noisy
    assert small.startswith("Far fewer markers") and small.endswith(": LG3.")


def test_the_judgement_follows_the_gravest_doubt(awkward_fit):
    def judgement(*groups, grave=True):
        return judge(awkward_fit.summary, [Doubt("Odd", list(map(Place, groups)), grave=grave)]).judgement

    assert judgement("LG1", grave=False) == "The map is usable, with 1 doubt to check."
    assert judgement("LG1") == "The map is usable, apart from LG1."
    assert judgement("LG1", "LG3") == judgement() == "The map is not usable as it stands."


def test_every_place_of_a_doubt_is_listed_in_html(awkward_fit):
    doubt = Doubt("Odd", [Place("LG1", cm, cm + 5.2, detail="<why>") for cm in range(20)], "Look.")
    assert str(doubt).startswith("Odd: LG1 at 0–5 cM (<why>), ") and str(doubt).endswith(
        "14 more in report.html. Look."
    )
    page = ElementTree.fromstring(as_html(awkward_fit.summary, [doubt], address=lambda place: "#"))
    assert [link.text for link in page.find(".//li").iter("a")] == list(map(str, doubt.places))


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
    doubts = judge(summary).doubts
    assert any("Far fewer markers" in doubt.text and Place("LG3") in doubt.places for doubt in doubts)


def test_the_comparison_with_an_assembly_is_printed_once_and_a_conflict_is_a_doubt(awkward_fit, awkward_population):
    positions = awkward_population.genotypes.positions.assign(marker=awkward_population.genotypes.markers)
    rows = pd.Index(positions["marker"]).get_indexer(awkward_fit.map["marker"][4:9])
    positions.loc[rows, "bp"] = positions["bp"][rows[::-1]].to_numpy()
    family = replace(awkward_fit.family, genotypes=with_assembly(awkward_fit.genotypes, positions))
    inverted = with_comparison(replace(awkward_fit, families=[family]))
    for fit in (awkward_fit, inverted):
        assert repr(fit).count("The map anchors") == fit._repr_html_().count("The map anchors") == 1
    assert "conflict:" not in repr(awkward_fit)
    assert re.search(r"- The map and the assembly conflict: LG1 at \d+–\d+ cM \(inversion, ", repr(inverted))


def test_counts_of_reasons_read_as_english(awkward_fit):
    summary = awkward_fit.summary | {"unused": {"a parent or its self": 2, "repeat": 1}}
    assert judge(summary).left_out[-1] == "Individuals left out: 2 as a parent or its self, 1 repeat."


def test_a_map_of_few_individuals_is_doubted(awkward_fit):
    assert "Only 20 individuals: chromosomes may be in pieces" in describe(awkward_fit.summary | {"used": 20})
    assert "in pieces" not in describe(awkward_fit.summary | {"used": 100})
