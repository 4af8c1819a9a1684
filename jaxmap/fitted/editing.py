"""A fit with other groups, and the changes to a group that need no sampling."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from jaxmap.crosses import MAP_FUNCTIONS
from jaxmap.fitted.fit import Fit
from jaxmap.guidance.x_chromosome import counted_twice, on_x
from jaxmap.posterior.draws import evenly
from jaxmap.results import tables
from jaxmap.results.estimate import MappedGroup


def marker_notes(fit: Fit) -> np.ndarray:
    """For each column of the genotypes, its note in the map."""
    notes = pd.Series(fit.map["note"].to_numpy(object), pd.Index(fit.map["marker"], dtype=object))
    return notes.reindex(fit.genotypes.markers, fill_value="").to_numpy(object, copy=True)


def individual_notes(fit: Fit) -> dict[int, str]:
    return {row: note for row, note in enumerate(fit.individuals["note"]) if note}


def is_x(fit: Fit, markers: np.ndarray) -> bool:
    """Whether the group of these markers is, or is part of, the X chromosome."""
    return bool(on_x(fit.genotypes, fit.evidence.cross)[markers].any())


def with_notes(fit: Fit, notes: Iterable[str]) -> Fit:
    merged = tuple(dict.fromkeys((*fit.genotypes.notes, *notes)))
    evidence = replace(fit.evidence, genotypes=replace(fit.genotypes, notes=merged))
    return replace(fit, evidence=evidence, summary=fit.summary | {"notes": list(merged)})


def mirrored(group: MappedGroup) -> MappedGroup:
    """Measured from its other end."""
    name, posterior, old = group
    end = old.cm.max()
    strand_cm = old.strand_cm.max(1, keepdims=True) - old.strand_cm
    positions = old._replace(
        cm=end - old.cm, low=end - old.high, high=end - old.low, bin=old.bin.max() - old.bin, strand_cm=strand_cm
    )
    return MappedGroup(name, replace(posterior, reference=-posterior.reference), positions)


def _in_given_order(table: pd.DataFrame, fit: Fit, groups: Sequence[MappedGroup]) -> pd.DataFrame:
    """The rows of a bin are in order of name, unless the order was given."""
    reference = np.zeros(len(fit.genotypes.markers) + 1)
    for group in groups:
        reference[group.posterior.markers] = group.posterior.reference
    within = reference[pd.Index(fit.genotypes.markers).get_indexer(table["marker"])]
    return table.iloc[np.lexsort((within, table["bin"].to_numpy(float, na_value=np.inf)))].reset_index(drop=True)


def with_groups(
    fit: Fit, groups: Sequence[MappedGroup], notes: np.ndarray | None = None, unused: dict[int, str] | None = None
) -> Fit:
    """With these groups, and its tables made again, less the comparison. The notes stay unless given."""
    evidence, groups = fit.evidence, list(groups)
    markers = tables.map_table(evidence, groups, marker_notes(fit) if notes is None else notes)
    if fit.summary["settings"].get("fixed_order"):
        markers = _in_given_order(markers, fit, groups)
    individuals = tables.individuals_table(evidence, groups, individual_notes(fit) if unused is None else unused)
    for group in groups:
        if is_x(fit, group.posterior.markers):
            twice = pd.Series(counted_twice(evidence, evenly(group.posterior.draws, 8)), evidence.individuals)
            individuals["crossovers"] = (individuals["crossovers"] - twice).round(1)
    summary = tables.summary(evidence, groups, markers, individuals, MAP_FUNCTIONS[fit.summary["map_function"]])

    # A group that still has its draws keeps its nearest neighbour, under that one's present name.
    entries = {id(group.posterior.draws): entry for group, entry in zip(groups, summary["groups"], strict=True)}
    now = {old.name: entries.get(id(old.posterior.draws)) for old in fit.groups}
    for old in fit.summary["groups"]:
        if "nearest" in old and (entry := now[old["name"]]) and (neighbour := now[old["nearest"]["group"]]):
            entry["nearest"] = old["nearest"] | {"group": neighbour["name"]}
    earlier = {name: value for name, value in fit.summary.items() if name != "assembly"}
    further = {"haplotypes": tables.haplotypes_table(evidence, groups, markers)} if evidence.is_outbred else {}
    return replace(fit, map=markers, individuals=individuals, summary=earlier | summary, groups=groups, tables=further)
