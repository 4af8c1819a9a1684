"""Name and turn the groups by markers whose chromosome and position are known. No order changes."""

from __future__ import annotations

from collections import defaultdict

import pandas as pd

from jaxmap.fitted.editing import is_x, mirrored, with_groups, with_notes
from jaxmap.fitted.fit import Fit
from jaxmap.guidance.drafting import unused_names
from jaxmap.guidance.guide import natural
from jaxmap.results.estimate import MappedGroup


def anchored(fit: Fit, anchors: pd.DataFrame) -> Fit:
    """`anchors` has a `label` and a `position` for each column of the genotypes.

    A group takes the label of more than half of its anchors. Groups that share one are numbered along it.
    """
    claims: dict[str, list[tuple[float, MappedGroup]]] = defaultdict(list)
    unnamed, unturned = [], set()
    for group in fit.groups:
        own = anchors.iloc[group.posterior.markers].assign(cM=group.positions.cm).dropna(subset="label")
        votes = own["label"].value_counts()
        if votes.empty or 2 * votes.iloc[0] <= len(own):
            unnamed.append(group)
            continue
        own = own[own["label"] == votes.index[0]].dropna(subset="position")
        ranks = own[["position", "cM"]].rank() - (len(own) + 1) / 2
        agreement = (ranks["position"] * ranks["cM"]).sum()
        if agreement == 0:
            unturned.add(votes.index[0])
        middle = float(own["position"].median()) if len(own) else 0.0
        claims[votes.index[0]].append((middle, mirrored(group) if agreement < 0 else group))

    groups = [
        group._replace(name=label if len(claims[label]) == 1 else f"{label}.{number}")
        for label in sorted(claims, key=natural)
        for number, (_, group) in enumerate(sorted(claims[label], key=lambda claim: claim[0]), 1)
    ]
    taken = {group.name for group in groups}
    spare = unused_names(taken | {group.name for group in unnamed})
    unnamed = [group._replace(name=next(spare)) if group.name in taken else group for group in unnamed]
    lacking = [group.name for group in unnamed if not is_x(fit, group.posterior.markers)]
    notes = [
        f"{text}: {', '.join(names)}."
        for names, text in (
            (lacking, "No chromosome has most of the anchors of"),
            (sorted(unturned, key=natural), "The anchors do not show the direction of"),
        )
        if names
    ]
    return with_groups(with_notes(fit, notes), groups + unnamed)
