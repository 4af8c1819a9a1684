"""From sampled groups to a `Fit`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jaxmap.api.fit import Fit
from jaxmap.genetics import codings
from jaxmap.genetics.crosses import MAP_FUNCTIONS
from jaxmap.genetics.evidence import Evidence
from jaxmap.genetics.sexes import sexes
from jaxmap.grouping.outline import Draft
from jaxmap.inference.parents import measured
from jaxmap.inference.positions import Positions, summarise
from jaxmap.inference.posterior import GroupPosterior
from jaxmap.results.estimate import MappedGroup
from jaxmap.results.sex import sex_linkage
from jaxmap.results.summary import summary
from jaxmap.results.tables import haplotypes_table, individuals_table, map_table
from jaxmap.runtime.parallel import in_parallel

SEX_CHROMOSOME = "the sex chromosome"  # begins a remark on a group
_MISFIT = 0.7  # of the miscoding rate of random calls


def without_misfits(draft: Draft, posteriors: list[GroupPosterior], kept: np.ndarray) -> list[GroupPosterior]:
    """Leave out markers that agree with their best place little more often than random calls would."""
    result = []
    for posterior in posteriors:
        at_random = 1 - 1 / draft.evidence.classes(posterior.markers)
        fits = (posterior.error < _MISFIT * at_random) | kept[posterior.markers]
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
    if not evidence.is_outbred:
        return notes, labelled
    recorded = sexes(evidence.genotypes)[evidence.individuals]
    for number, group in enumerate(posteriors):
        one_copy = codings.HEMIZYGOUS[group.coding]
        for parent, name in enumerate(("mother", "father")):
            notes[group.markers[one_copy[:, parent]]] = f"null allele in the {name}"
        if (sex := sex_linkage(group, recorded)) is not None:
            notes[group.markers[sex.linked]] = f"sex-linked ({sex.system})"
            notes[group.markers[sex.linked & one_copy.any(1)]] += ", hemizygous"
            remark = f"{SEX_CHROMOSOME} ({sex.system}), with {sex.linked.sum():,} sex-linked markers"
            labelled[number] = replace(group, note="; ".join(filter(None, (group.note, remark))))
    return notes, labelled


def tabulated(
    evidence: Evidence,
    groups: list[MappedGroup],
    marker_notes: np.ndarray,
    individual_notes: dict[int, str],
    settings: dict[str, Any],
) -> Fit:
    """These groups with their tables and summary."""
    markers = map_table(evidence, groups, marker_notes, bool(settings.get("fixed_order")))
    individuals = individuals_table(evidence, groups, individual_notes)
    further = {"haplotypes": haplotypes_table(evidence, groups, markers)} if evidence.is_outbred else {}
    totals = summary(evidence, groups, markers, individuals, settings)
    return Fit(markers, individuals, totals, evidence, groups, further)


def _positions(posterior: GroupPosterior, evidence: Evidence, settings: dict[str, Any]) -> Positions:
    if settings.get("fixed_order"):  # which may put other markers between two with the same calls
        twins = np.arange(len(posterior.markers))
    else:
        twins = np.unique(evidence.twins[posterior.markers], return_inverse=True)[1]
    draws, map_function = measured(posterior.draws, posterior, evidence), MAP_FUNCTIONS[settings["map_function"]]
    return summarise(draws, posterior.reference, twins, evidence.cross, len(evidence.individuals), map_function)


def assemble(
    draft: Draft, posteriors: Sequence[GroupPosterior], settings: dict[str, Any], names: Sequence[str] = ()
) -> Fit:
    """Summarise each group and make the tables. Groups are LG1, LG2 and so on, unless `names` are given."""
    notes, posteriors = _labelled(draft, posteriors)
    names = names or [f"LG{number + 1}" for number in range(len(posteriors))]
    positions = in_parallel(lambda posterior: _positions(posterior, draft.evidence, settings), posteriors)
    groups = list(map(MappedGroup, names, posteriors, positions))
    fit = tabulated(draft.evidence, groups, notes, draft.individual_notes, settings)
    for entry, neighbour in zip(fit.summary["groups"], draft.neighbours, strict=False):
        if neighbour is not None:
            lod, r = round(neighbour.lod, 1), round(neighbour.correlation, 2)
            entry["nearest"] = {"group": names[neighbour.group], "lod": lod, "correlation": r}
    fit.summary["join_lod"] = None if draft.join_lod is None else round(draft.join_lod, 2)
    return fit
