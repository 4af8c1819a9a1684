"""A fit with other groups, and the changes to a group that need no sampling."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from jaxmap.api.assemble import tabulated
from jaxmap.api.fit import Fit
from jaxmap.results.estimate import MappedGroup


def marker_notes(fit: Fit) -> np.ndarray:
    """For each column of the genotypes, its note in the map."""
    notes = pd.Series(fit.map["note"].to_numpy(object), pd.Index(fit.map["marker"], dtype=object))
    return notes.reindex(fit.genotypes.markers, fill_value="").to_numpy(object, copy=True)


def individual_notes(fit: Fit) -> dict[int, str]:
    return {row: note for row, note in enumerate(fit.individuals["note"]) if note}


def with_notes(fit: Fit, notes: Iterable[str]) -> Fit:
    merged = tuple(dict.fromkeys((*fit.genotypes.notes, *notes)))
    evidence = replace(fit.evidence, genotypes=replace(fit.genotypes, notes=merged))
    return replace(fit, evidence=evidence, summary=fit.summary | {"notes": list(merged)})


def mirrored(group: MappedGroup) -> MappedGroup:
    """Measured from its other end."""
    name, posterior, old = group
    end = group.length
    strand_cm = old.strand_cm.max(1, keepdims=True) - old.strand_cm
    positions = old._replace(
        cm=end - old.cm, low=end - old.high, high=end - old.low, bin=old.bin.max() - old.bin, strand_cm=strand_cm
    )
    return MappedGroup(name, replace(posterior, reference=-posterior.reference), positions)


def _keep_neighbours(old: Fit, new: Fit) -> None:
    """A group that still has its draws keeps its nearest neighbour, under that one's present name."""
    by_draws = {
        id(group.posterior.draws): entry for group, entry in zip(new.groups, new.summary["groups"], strict=True)
    }
    now = {group.name: by_draws.get(id(group.posterior.draws)) for group in old.groups}
    for before in old.summary["groups"]:
        nearest = before.get("nearest")
        if nearest and (entry := now[before["name"]]) and (neighbour := now[nearest["group"]]):
            entry["nearest"] = nearest | {"group": neighbour["name"]}


def with_groups(
    fit: Fit, groups: Sequence[MappedGroup], notes: np.ndarray | None = None, unused: dict[int, str] | None = None
) -> Fit:
    """With these groups, and its tables made again, less the comparison. The notes stay unless given."""
    notes = marker_notes(fit) if notes is None else notes
    unused = individual_notes(fit) if unused is None else unused
    new = tabulated(fit.evidence, list(groups), notes, unused, fit.summary["settings"])
    _keep_neighbours(fit, new)
    earlier = {name: value for name, value in fit.summary.items() if name != "assembly"}
    return replace(new, summary=earlier | new.summary)
