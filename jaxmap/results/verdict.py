"""A fit's summary in plain words, for a terminal, a notebook and the report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from jaxmap.results.doubts import Doubt, Place
from jaxmap.results.joins import join_doubts
from jaxmap.runtime.wording import listed, plural, tally

LISTED = 30  # groups in a table
_DECISIVE = 0.5  # log10 of a Bayes factor
_FRAGMENT = 0.1  # of the typical group's markers
_FEW = 30  # individuals
_NOISY = 0.05  # of the calls
_LONG = 400  # cM


class Verdict(NamedTuple):
    judgement: str
    """Whether the map can be used."""
    mapped: list[str]
    left_out: list[str]
    notes: list[str]
    doubts: list[Doubt]


def _bayes_factor(log10: float) -> str:
    side = "cannot tell whether there is any"
    if abs(log10) >= _DECISIVE:
        side = "speak for it" if log10 > 0 else "speak against it"
    return f"The log10 Bayes factor for miscoding is {log10:.1f}: the data {side}."


def _interference(found: dict[str, Any]) -> str:
    def stated(estimate: dict[str, float]) -> str:
        return "{nu:.1f} ({low:.1f} to {high:.1f})".format_map(estimate)

    mother, father, figures = found.get("female"), found.get("male"), stated(found)
    if mother and father and (mother["low"] > father["high"] or father["low"] > mother["high"]):
        figures = f"{stated(mother)} in the mother and {stated(father)} in the father"
    return f"Crossover interference has a gamma shape of {figures}, where 1 is none and 2.6 is Kosambi's."


def _mapped(summary: dict[str, Any]) -> list[str]:
    groups = plural(len(summary["groups"]), "group")
    lines = [
        f"Placed {summary['placed']:,} of {summary['markers']:,} markers in {groups}, "
        f"{summary['length']:,.1f} cM in all ({summary['cross']}, {summary['used']:,} individuals, "
        f"{summary['map_function'].capitalize()})."
    ]
    if summary["groups"] and "length_female" in summary:
        mother, father = summary["length_female"], summary["length_male"]
        lines.append(f"The mother's map is {mother:,.1f} cM, and the father's {father:,.1f} cM.")
    if summary["miscoding"] is not None:
        lines.append(f"About {summary['miscoding']:.2%} of the calls are miscoded.")
    if summary.get("interference"):
        lines.append(_interference(summary["interference"]))
    if "log10_bayes_factor" in summary:
        lines.append(_bayes_factor(summary["log10_bayes_factor"]))
    if summary["flipped"]:
        lines.append(f"Repaired the phase of {plural(summary['flipped'], 'marker')}.")
    if "assembly" in summary:
        lines.append(describe_comparison(summary["assembly"]))
    return lines


def _of_groups(summary: dict[str, Any]) -> Iterator[Doubt]:
    groups = summary["groups"]
    if long := [Place(group["name"], chart="heatmap") for group in groups if group["length"] > _LONG]:
        advice = "Suspect the cross, missed heterozygotes or a false join."
        yield Doubt(f"A group is over {_LONG} cM, as few chromosomes are", long, advice, grave=True)
    # The size of the group that the average marker is in, which many tiny groups do not drag down.
    typical = sum(group["markers"] ** 2 for group in groups) / summary["placed"]
    if small := [Place(group["name"]) for group in groups if group["markers"] < _FRAGMENT * typical]:
        yield Doubt("Far fewer markers than the main groups, so perhaps a piece of a chromosome or an artefact", small)
    noted: dict[str, list[Place]] = {}
    for group in groups:
        noted.setdefault(group["note"], []).append(Place(group["name"]))
    yield from (Doubt(note[0].upper() + note[1:], places) for note, places in noted.items() if note)


def _doubts(summary: dict[str, Any]) -> Iterator[Doubt]:
    groups, used = summary["groups"], summary["used"]
    if not groups:
        few = f", as far as only {used} individuals can show" * (used < _FEW)
        advice = "Check that individuals and markers are the right way round."
        yield Doubt(f"No two markers are linked{few}", advice=advice, grave=True)
        return
    if (expected := summary["settings"].get("expected_groups")) not in (None, len(groups)):
        yield Doubt(f"The data give {plural(len(groups), 'group')}, not the {expected} expected")
    if used < _FEW:
        yield Doubt(f"Only {used} individuals: chromosomes may be in pieces, and the map too short", grave=True)
    if summary["placed"] < summary["markers"] / 2:
        yield Doubt("Over half of the markers are left out")
    if summary["miscoding"] > _NOISY:
        advice = "Check the cross, how the calls were made, and that all the offspring have the same two parents."
        yield Doubt(f"Over {_NOISY:.0%} miscoding is unusual", advice=advice)
    yield from _of_groups(summary)
    yield from join_doubts(summary)


def _judgement(summary: dict[str, Any], doubts: Sequence[Doubt]) -> str:
    grave = [doubt for doubt in doubts if doubt.grave]
    names = {place.group for doubt in grave for place in doubt.places}
    unsound = [group for group in summary["groups"] if group["name"] in names]
    if any(not doubt.places for doubt in grave) or 2 * sum(group["markers"] for group in unsound) > summary["placed"]:
        return "The map is not usable as it stands."
    if unsound:
        return f"The map is usable, apart from {listed([group['name'] for group in unsound])}."
    if doubts:
        return f"The map is usable, with {plural(len(doubts), 'doubt')} to check."
    return "The map is usable. Nothing stands out, and the chains of every group agree."


def judge(summary: dict[str, Any], found: Sequence[Doubt] = ()) -> Verdict:
    """What was mapped, what was left out and why, and what to doubt, with what was `found` beyond the summary."""
    kinds = ("Markers", summary["unplaced"]), ("Individuals", summary["unused"])
    left_out = [f"{kind} left out: {tally(counts)}." for kind, counts in kinds if counts]
    doubts = sorted([*_doubts(summary), *found], key=lambda doubt: not doubt.grave)
    return Verdict(_judgement(summary, doubts), _mapped(summary), left_out, list(summary["notes"]), doubts)


def groups_listing(summary: dict[str, Any], most: int) -> tuple[list[str], list[list[str]]]:
    parents = {"mother": "length_female", "father": "length_male"} if "length_female" in summary else {}
    rows = [
        [
            group["name"],
            f"{group['markers']:,}",
            f"{group['bins']:,}",
            f"{group['length']:.1f}",
            f"{group['length_low']:.1f} to {group['length_high']:.1f}",
            *(f"{group[key]:.1f}" for key in parents.values()),
        ]
        for group in summary["groups"][:most]
    ]
    return ["group", "markers", "bins", "cM", "95% interval", *parents], rows


def unlisted(summary: dict[str, Any], most: int) -> str:
    return f"and {len(summary['groups']) - most:,} more groups" * (len(summary["groups"]) > most)


def describe_comparison(summary: dict[str, Any]) -> str:
    anchored = f"The map anchors {summary['anchored']:,} of the {summary['contigs']:,} contigs with markers"
    if summary["conflicts"] is None:
        return f"{anchored}. Its order was given, so it cannot check the assembly."
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in summary["conflicts"].items())
    verdict = f"{anchored}, and orients {summary['oriented']:,}. Conflicts with the assembly: {kinds or 'none'}."
    if summary["doubtful"]:
        verdict += f" In {summary['doubtful']:,} of them the chains did not converge, so the map may be at fault."
    return verdict


def describe(summary: dict[str, Any], found: Sequence[Doubt] = ()) -> str:
    """The verdict, and a table of the groups."""
    verdict = judge(summary, found)
    paragraphs = [[*verdict.mapped, *verdict.left_out, *verdict.notes], [verdict.judgement]]
    if verdict.doubts:
        paragraphs[-1] += ["To doubt:", *(f"- {doubt}" for doubt in verdict.doubts)]
    if summary["groups"]:
        headings, rows = groups_listing(summary, LISTED)
        first, *widths = (max(map(len, column)) for column in zip(headings, *rows, strict=True))
        table = ["   ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in (headings, *rows)]
        paragraphs.append([*table, unlisted(summary, LISTED)])
    return "\n\n".join("\n".join(filter(None, lines)) for lines in paragraphs)
