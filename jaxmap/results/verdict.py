"""A fit's summary in plain words, for a terminal, a notebook and the report."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import Any, NamedTuple

from jaxmap.runtime.wording import listed, plural, tally

_LISTED = 30  # groups in a table
_DECISIVE = 0.5  # log10 of a Bayes factor
_FRAGMENT = 0.1  # of the typical group's markers
_FEW = 30  # individuals
_NOISY = 0.05  # of the calls
_LONG = 400  # cM


class Verdict(NamedTuple):
    """Sentences."""

    mapped: list[str]
    left_out: list[str]
    notes: list[str]
    doubts: list[str]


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
    return lines


def _remarks(group: dict[str, Any], typical_markers: float) -> Iterator[str]:
    if group["note"]:
        yield group["note"]
    if group["markers"] < _FRAGMENT * typical_markers:
        yield "far fewer markers than the main groups, so perhaps a piece of a chromosome or an artefact"
    if group["length"] > _LONG:
        yield f"over {_LONG} cM, as few chromosomes are; suspect the cross, missed heterozygotes or a false join"
    if not group["diagnostics"]["converged"]:
        yield "the chains did not converge, so the intervals may be too narrow"


def _doubts(summary: dict[str, Any]) -> list[str]:
    groups = summary["groups"]
    if not groups:
        few = f", as far as only {summary['used']} individuals can show" * (summary["used"] < _FEW)
        return [f"No two markers are linked{few}. Check that individuals and markers are the right way round."]
    lines = []
    if (expected := summary["settings"].get("expected_groups")) not in (None, len(groups)):
        lines.append(f"The data give {plural(len(groups), 'group')}, not the {expected} expected.")
    if summary["used"] < _FEW:
        lines.append(f"Only {summary['used']} individuals: chromosomes may be in pieces, and the map too short.")
    if summary["placed"] < summary["markers"] / 2:
        lines.append("Over half of the markers are left out.")
    if summary["miscoding"] > _NOISY:
        lines.append(f"Over {_NOISY:.0%} miscoding is unusual. Check the cross, and how the calls were made.")
    # The size of the group that the average marker is in, which many tiny groups do not drag down.
    typical = sum(group["markers"] ** 2 for group in groups) / summary["placed"]
    remarks: dict[str, list[str]] = {}
    for group in groups:
        for remark in _remarks(group, typical):
            remarks.setdefault(remark, []).append(group["name"])
    return lines + [
        f"{'Every group' if len(names) == len(groups) > 2 else listed(names)}: {remark}."
        for remark, names in remarks.items()
    ]


def judge(summary: dict[str, Any]) -> Verdict:
    """What was mapped, what was left out and why, and what to doubt."""
    kinds = ("Markers", summary["unplaced"]), ("Individuals", summary["unused"])
    left_out = [f"{kind} left out: {tally(counts)}." for kind, counts in kinds if counts]
    verdict = Verdict(_mapped(summary), left_out, list(summary["notes"]), _doubts(summary))
    if "assembly" in summary:
        part = verdict.doubts if summary["assembly"]["conflicts"] else verdict.mapped
        part.append(describe_comparison(summary["assembly"]))
    return verdict


def _groups_table(summary: dict[str, Any], most: int) -> tuple[list[str], list[list[str]]]:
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


def _unlisted(summary: dict[str, Any], most: int) -> str:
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


def describe(summary: dict[str, Any], doubts: Sequence[str] = ()) -> str:
    """The verdict, with further `doubts`, and a table of the groups."""
    verdict = judge(summary)
    paragraphs = [[*verdict.mapped, *verdict.left_out, *verdict.notes]]
    if doubts := [*verdict.doubts, *doubts]:
        paragraphs.append(["To doubt:", *(f"- {doubt}" for doubt in doubts)])
    if summary["groups"]:
        headings, rows = _groups_table(summary, _LISTED)
        first, *widths = (max(map(len, column)) for column in zip(headings, *rows, strict=True))
        table = ["   ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in (headings, *rows)]
        paragraphs.append([*table, _unlisted(summary, _LISTED)])
    return "\n\n".join("\n".join(filter(None, lines)) for lines in paragraphs)


def html_table(headings: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    def line(tag: str, cells: Iterable[Any]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    return (
        f"<table><thead>{line('th', headings)}</thead><tbody>{''.join(line('td', row) for row in rows)}</tbody></table>"
    )


def as_html(summary: dict[str, Any], doubts: Sequence[str] = (), most: int = _LISTED) -> str:
    """The verdict, with further `doubts`, and a table of `most` groups at most. It has no script and no style."""
    verdict = judge(summary)
    parts = {
        "Mapped": verdict.mapped,
        "Left out": verdict.left_out or ["Nothing."],
        "To doubt": [*verdict.doubts, *doubts] or ["Nothing stands out, and the chains of every group agree."],
        "Notes": verdict.notes,
    }
    words = "".join(
        f"<h4>{title}</h4><ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>"
        for title, lines in parts.items()
        if lines
    )
    table = html_table(*_groups_table(summary, most)) + _unlisted(summary, most) if summary["groups"] else ""
    # The classes keep a notebook from reading the dollar signs of a name as a formula.
    return f'<div class="verdict tex2jax_ignore mathjax_ignore"><div>{words}</div><div>{table}</div></div>'
