"""What `jaxmap.inspect` returns, and how it reads."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from typing import Any

import pandas as pd

from jaxmap.runtime.spreadsheet import write_csv
from jaxmap.runtime.staging import Files, staged
from jaxmap.runtime.wording import listed, tally

DISTORTED_AT = 0.05  # the level of the test, for all markers together
_ALIKE = 0.95
_LISTED = 5
_HELD = ("parents", "positions", "phenotypes")


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """The tables are what `save` writes; docs/curation.md explains their columns."""

    markers: pd.DataFrame
    individuals: pd.DataFrame
    summary: dict[str, Any]

    def __repr__(self) -> str:
        parts = (
            _what_was_read(self.summary),
            _quality(self.summary, self.individuals),
            _outlook(self.summary, self.individuals),
        )
        return "\n".join(line for part in parts for line in part)

    def save(self, folder: str | os.PathLike[str], protected: Files = ()) -> None:
        """Write `marker_checks.csv`, `individual_checks.csv` and `checks.json`: all of them, or none."""
        with staged(folder, protected) as stage:
            write_csv(self.markers, stage / "marker_checks.csv")
            write_csv(self.individuals, stage / "individual_checks.csv")
            (stage / "checks.json").write_text(json.dumps(self.summary, indent=2) + "\n", encoding="utf-8")


def _what_was_read(summary: dict[str, Any]) -> list[str]:
    size = f"{summary['individuals']:,} individuals and {summary['markers']:,} markers"
    lines = [f"Read {size} from {summary['source']}, as {summary['evidence']}."]
    lines += [f"{name.capitalize()}: {listed(summary[name], _LISTED)}." for name in _HELD if summary[name]]
    if summary["not_read"]:
        lines.append(f"Markers not read: {tally(summary['not_read'])}.")
    return lines + summary["notes"]


def _quality(summary: dict[str, Any], individuals: pd.DataFrame) -> list[str]:
    worst = individuals.iloc[individuals["missing"].to_numpy().argmax()]
    lines = [f"Missing: {summary['missing']:.1%} of the calls; at most {worst['missing']:.1%}, in {worst['id']}."]
    if summary["heterozygous"] is not None:
        low, high = individuals["heterozygous"].agg(["min", "max"])
        lines.append(
            f"Heterozygous: {summary['heterozygous']:.1%} of the calls; {low:.1%} to {high:.1%} by individual."
        )
    lines.append(f"Markers with the same calls as an earlier one: {summary['duplicates']:,}.")
    alike = individuals[individuals["similarity"] > _ALIKE]
    if pairs := sorted({" = ".join(sorted(pair)) for pair in zip(alike["id"], alike["closest"], strict=True)}):
        lines.append(f"Individuals with over {_ALIKE:.0%} of their calls alike: {listed(pairs, _LISTED)}.")
    if summary["cross_fits"]:
        lines.append(f"Distorted markers (P < {DISTORTED_AT} over their number): {summary['distorted']:,}.")
    return lines


def _outlook(summary: dict[str, Any], individuals: pd.DataFrame) -> list[str]:
    """What a build would do."""
    lines = []
    if summary["doubtful_markers"]:
        lines.append(f"Markers that a build would leave out: {tally(summary['doubtful_markers'])}.")
    if len(noted := individuals[individuals["note"] != ""]):
        named = listed([f"{name} ({note})" for name, note in zip(noted["id"], noted["note"], strict=True)], _LISTED)
        lines.append(f"Individuals that a build would leave out: {named}.")
    if summary["cross_fits"]:
        return [*lines, f"The calls fit the cross {summary['cross']}."]
    return [*lines, f"A build would stop, because {summary['cross_problem']}"]
