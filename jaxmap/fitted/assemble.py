"""From sampled groups to a `Fit`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jaxmap.crosses import MAP_FUNCTIONS
from jaxmap.draft.outline import Draft
from jaxmap.fitted.fit import Fit
from jaxmap.model import codings
from jaxmap.model.sexes import sexes
from jaxmap.posterior.group import GroupPosterior
from jaxmap.posterior.parents import measured
from jaxmap.posterior.positions import summarise
from jaxmap.posterior.sex import sex_linkage
from jaxmap.results import tables
from jaxmap.results.estimate import MappedGroup
from jaxmap.runtime.parallel import in_parallel


def without_misfits(draft: Draft, posteriors: list[GroupPosterior], kept: np.ndarray) -> list[GroupPosterior]:
    """Leave out markers that agree with their best place little more often than random calls would."""
    result = []
    for posterior in posteriors:
        fits = (posterior.error < 0.7 * (1 - 1 / draft.evidence.classes(posterior.markers))) | kept[posterior.markers]
        if fits.all() or fits.sum() < 2:
            result.append(posterior)
        else:
            draft.marker_notes[posterior.markers[~fits]] = "fits nowhere"
            result.append(posterior.only(fits))
    return result


def _labelled(draft: Draft, posteriors: Sequence[GroupPosterior]) -> tuple[np.ndarray, list[GroupPosterior]]:
    """The notes of markers and groups, with what is special about the placed ones."""
    evidence, notes, labelled = draft.evidence, draft.marker_notes.copy(), list(posteriors)
    if evidence.read_model is not None:
        notes[evidence.read_model.collapsed & (notes == "")] = "collapsed with a second locus, which is allowed for"
    recorded = sexes(evidence.genotypes)[evidence.individuals]
    for number, group in enumerate(posteriors if evidence.is_outbred else ()):
        one_copy = codings.HEMIZYGOUS[group.coding]
        for parent, name in enumerate(("mother", "father")):
            notes[group.markers[one_copy[:, parent]]] = f"null allele in the {name}"
        if (sex := sex_linkage(group, recorded)) is not None:
            notes[group.markers[sex.linked]] = f"sex-linked ({sex.system})"
            notes[group.markers[sex.linked & one_copy.any(1)]] += ", hemizygous"
            remark = f"the sex chromosome ({sex.system}), with {sex.linked.sum():,} sex-linked markers"
            labelled[number] = replace(group, note="; ".join(filter(None, (group.note, remark))))
    return notes, labelled


def assemble(
    draft: Draft, posteriors: Sequence[GroupPosterior], settings: dict[str, Any], names: Sequence[str] = ()
) -> Fit:
    """Summarise each group and make the tables. Groups are LG1, LG2 and so on, unless `names` are given."""
    evidence, map_function = draft.evidence, MAP_FUNCTIONS[settings["map_function"]]
    notes, posteriors = _labelled(draft, posteriors)

    def mapped(number: int) -> MappedGroup:
        posterior = posteriors[number]
        twins = np.unique(evidence.twins[posterior.markers], return_inverse=True)[1]
        count = len(evidence.individuals)
        positions = summarise(
            measured(posterior.draws, posterior, evidence),
            posterior.reference,
            twins,
            evidence.cross,
            count,
            map_function,
        )
        return MappedGroup(names[number] if names else f"LG{number + 1}", posterior, positions)

    groups = in_parallel(mapped, range(len(posteriors)))
    markers = tables.map_table(evidence, groups, notes)
    individuals = tables.individuals_table(evidence, groups, draft.individual_notes)
    summary = tables.summary(evidence, groups, markers, individuals, map_function)
    for entry, neighbour in zip(summary["groups"], draft.neighbours, strict=False):
        if neighbour is not None:
            lod, r = round(neighbour.lod, 1), round(neighbour.correlation, 2)
            entry["nearest"] = {"group": groups[neighbour.group].name, "lod": lod, "correlation": r}
    join_lod = None if draft.join_lod is None else round(draft.join_lod, 2)
    summary |= {"map_function": settings["map_function"], "join_lod": join_lod, "settings": settings}
    further = {"haplotypes": tables.haplotypes_table(evidence, groups, markers)} if evidence.is_outbred else {}
    return Fit(markers, individuals, summary, evidence, groups, further)
