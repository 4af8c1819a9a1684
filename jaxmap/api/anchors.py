"""Name and turn the groups by markers whose chromosome and position are known. No order changes."""

from __future__ import annotations

from collections import defaultdict

import pandas as pd

from jaxmap.api.editing import mirrored, with_groups, with_notes
from jaxmap.api.fit import Fit
from jaxmap.grouping.given import unused_names
from jaxmap.grouping.guide import natural
from jaxmap.results.estimate import MappedGroup


def _label(own: pd.DataFrame) -> str | None:
    """That of more than half of a group's anchors."""
    votes = own["label"].value_counts()
    return votes.index[0] if len(votes) and 2 * votes.iloc[0] > votes.sum() else None


def _agreement(own: pd.DataFrame) -> float:
    """Above 0 where the anchors run with the map, and below where they run against it."""
    ranks = own[["position", "cM"]].rank() - (len(own) + 1) / 2
    return (ranks["position"] * ranks["cM"]).sum()


def anchored(fit: Fit, anchors: pd.DataFrame) -> Fit:
    """`anchors` has a `label` and a `position` for each column of the genotypes.

    A group takes the label of more than half of its anchors. Groups that share one are numbered along it.
    """
    claims: dict[str, list[tuple[float, MappedGroup]]] = defaultdict(list)
    unnamed, unturned = [], set()
    for group in fit.groups:
        own = anchors.iloc[group.posterior.markers].assign(cM=group.positions.cm)
        if (label := _label(own)) is None:
            unnamed.append(group)
            continue
        own = own[own["label"] == label].dropna(subset="position")
        if (agreement := _agreement(own)) == 0:
            unturned.add(label)
        middle = float(own["position"].median()) if len(own) else 0.0
        claims[label].append((middle, mirrored(group) if agreement < 0 else group))

    named = [
        group._replace(name=label if len(claims[label]) == 1 else f"{label}.{number}")
        for label in sorted(claims, key=natural)
        for number, (_, group) in enumerate(sorted(claims[label], key=lambda claim: claim[0]), 1)
    ]
    taken = {group.name for group in named}
    spare = unused_names(taken | {group.name for group in unnamed})
    unnamed = [group._replace(name=next(spare)) if group.name in taken else group for group in unnamed]
    notes = []
    if lacking := [group.name for group in unnamed if not fit.family.on_x[group.posterior.markers].any()]:
        notes.append(f"No chromosome has most of the anchors of: {', '.join(lacking)}.")
    if unturned:
        notes.append(f"The anchors do not show the direction of: {', '.join(sorted(unturned, key=natural))}.")
    return with_groups(with_notes(fit, notes), named + unnamed)
