"""The joins of groups that were close calls, each with its evidence and the command that reverses it."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from jaxmap.results.doubts import Doubt, Place

_WORDS = {
    "joined": "Joined across a gap on weak evidence",
    "weak": "Not joined, since the link between their ends could be chance",
    "giant": "Not joined, since the link between their ends is too weak to make so long a chromosome",
    "expected": "Not joined, to keep the expected number of groups",
    "inner": "Linked, but not at their ends, as by selection or a rearrangement",
    "selected": "Linked, but with one kind of recombinant missing, as by selection or paralogues",
    "distorted": "These two ends have nearly one genotype, and may be one distorted locus that hides their linkage",
}
_SHOWN = 6  # of each kind, which have a command each


def located(joins: Sequence[dict[str, Any]], markers: pd.DataFrame) -> list[dict[str, Any]]:
    """With the groups and cM that their markers now have, and without those that an edit has settled."""
    named = markers[markers["marker"].isin([name for join in joins for name in join["markers"]])]
    placed, found = named.dropna(subset="group").set_index("marker"), []
    for join in joins:
        if set(join["markers"]) <= set(placed.index):
            sides = placed.loc[join["markers"]]
            if (sides["group"].nunique() == 1) == (join["ruling"] == "joined"):
                found.append(join | {"groups": sides["group"].tolist(), "cM": sides["cM"].round(2).tolist()})
    return found


def _doubt(join: dict[str, Any]) -> Doubt:
    (one, other), cm = join["groups"], join["cM"]
    verb, edit, places = "join", f"{one},{other}", [Place(one, cm[0]), Place(other, cm[1])]
    if join["ruling"] == "joined":
        verb, edit, places = "split", f"{one}={sum(cm) / 2:.2f}", [Place(one, min(cm), max(cm))]
    advice = f"To {verb}: jaxmap curate DIR --{verb} {shlex.quote(edit)} --out NEW"
    return Doubt(f"{_WORDS[join['ruling']]} (LOD {join['lod']:.1f})", places, advice)


def join_doubts(summary: dict[str, Any]) -> Iterator[Doubt]:
    """The closest calls first: the weakest joins that were made, and the strongest links that were refused."""
    for made in (True, False):
        joins = [join for join in summary.get("joins", []) if (join["ruling"] == "joined") == made]
        joins.sort(key=lambda join: (join["ruling"] != "distorted", join["lod"] if made else -join["lod"]))
        yield from map(_doubt, joins[:_SHOWN])
        if rest := joins[_SHOWN:]:
            places = [place._replace(detail=f"LOD {join['lod']:.1f}") for join in rest for place in _doubt(join).places]
            yield Doubt(
                f"Further joins that were {'made' if made else 'refused'}", places, "See joins in summary.json."
            )
