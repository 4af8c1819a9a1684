"""A fit with other groups, and the changes to a group that need no sampling."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from jaxmap.api.assemble import tabulated
from jaxmap.api.fit import Fit
from jaxmap.genetics.notes import Note
from jaxmap.results.estimate import MappedGroup
from jaxmap.results.joins import located


def with_notes(fit: Fit, notes: Iterable[str]) -> Fit:
    merged = tuple(dict.fromkeys((*fit.genotypes.notes, *notes)))
    family = replace(fit.family, genotypes=replace(fit.genotypes, notes=merged))
    return replace(fit, families=[family], summary=fit.summary | {"notes": list(merged)})


def mirrored(group: MappedGroup) -> MappedGroup:
    """Measured from its other end."""
    name, posterior, old = group
    end = group.length
    by_map = old.by_map.max(1, keepdims=True) - old.by_map
    positions = old._replace(
        cm=end - old.cm, low=end - old.high, high=end - old.low, bin=old.bin.max() - old.bin, by_map=by_map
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
    fit: Fit, groups: Sequence[MappedGroup], notes: np.ndarray | None = None, unused: dict[int, Note] | None = None
) -> Fit:
    """With these groups, and its tables made again, less the comparison. The notes stay unless given."""
    notes = fit.marker_notes if notes is None else notes
    unused = fit.individual_notes if unused is None else unused
    new = tabulated(fit.family, list(groups), notes, unused, fit.summary["settings"])
    _keep_neighbours(fit, new)
    earlier = {name: value for name, value in fit.summary.items() if name != "assembly"}
    if "joins" in earlier:
        earlier["joins"] = located(earlier["joins"], new.map)
    return replace(new, summary=earlier | new.summary)
