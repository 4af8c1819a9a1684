"""From sampled groups to a `Fit`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jaxmap.api.fit import Fit
from jaxmap.genetics.crosses import MAP_FUNCTIONS
from jaxmap.genetics.family import Family
from jaxmap.genetics.miscoding import chance_of_random
from jaxmap.genetics.notes import MarkerNote, Note, Reason
from jaxmap.genetics.sexes import sexes
from jaxmap.grouping.draft import Draft
from jaxmap.inference.draws import evenly
from jaxmap.inference.hinge import either_way
from jaxmap.inference.parents import measured
from jaxmap.inference.positions import Positions, net_miscoding, summarise
from jaxmap.inference.posterior import GroupPosterior
from jaxmap.results.estimate import MappedGroup
from jaxmap.results.restating import as_inherited
from jaxmap.results.sex import sex_linkage
from jaxmap.results.summary import summary
from jaxmap.results.tables import haplotype_tables, individuals_table, map_table
from jaxmap.runtime.parallel import in_parallel

_MISFIT = 0.7  # the share of random calls from which a marker says too little of its place
_SURE_PHASE = 0.95
_FEW_DRAWS = 20
_LEAST_LEFT = 0.01  # of a marker's rate, since no call is certain


def without_misfits(draft: Draft, posteriors: list[GroupPosterior], kept: np.ndarray) -> list[GroupPosterior]:
    """Leave out markers that agree with their best place little more often than random calls would."""
    result = []
    for posterior in posteriors:
        at_random = chance_of_random(posterior.error, draft.family.genotype_counts(posterior.markers))
        fits = (at_random < _MISFIT) | kept[posterior.markers]
        if fits.all() or fits.sum() < 2:
            result.append(posterior)
        else:
            draft.marker_notes[posterior.markers[~fits]] = MarkerNote.FITS_NOWHERE
            result.append(posterior.only(fits))
    return result


def _labelled(family: Family, group: GroupPosterior, notes: np.ndarray) -> GroupPosterior:
    """Writes in `notes` what is special about the group's markers, and returns it with what is special about it."""
    own = np.where(group.coding_probability < _SURE_PHASE, MarkerNote.PHASE_IN_DOUBT, MarkerNote.NONE)
    own[notes[group.markers] == MarkerNote.RETYPED] = MarkerNote.RETYPED
    for failure in family.errors.failures:
        if np.isin(failure.individuals, family.individuals).any():
            own[np.isin(group.markers, failure.markers)] = MarkerNote.FAILED_IN_BATCH
    if family.errors.read_model is not None:
        own[family.errors.read_model.collapsed[group.markers]] = MarkerNote.COLLAPSED
    one_copy = family.alleles.hemizygous[group.coding]
    for lacks, note in zip(one_copy.T, (MarkerNote.NULL_IN_MOTHER, MarkerNote.NULL_IN_FATHER), strict=False):
        own[lacks] = note
    if family.cross.is_outbred and (sex := sex_linkage(group, sexes(family.genotypes)[family.individuals])):
        own[sex.linked] = MarkerNote[f"{sex.system}_LINKED"]
        own[sex.linked & one_copy.any(1)] = MarkerNote[f"{sex.system}_HEMIZYGOUS"]
        remark = Note(Reason.SEX_CHROMOSOME, {"system": sex.system, "linked": int(sex.linked.sum())})
        group = replace(group, notes=(*group.notes, remark))
    notes[group.markers] = own
    return group


def tabulated(
    family: Family,
    groups: list[MappedGroup],
    marker_notes: np.ndarray,
    individual_notes: dict[int, Note],
    settings: dict[str, Any],
) -> Fit:
    """These groups with their tables and summary."""
    markers = map_table(family, groups, marker_notes, settings)
    individuals = individuals_table(family, groups, individual_notes)
    totals, further = (
        summary(family, groups, markers, individual_notes, settings),
        haplotype_tables(family, groups, markers),
    )
    return Fit(markers, individuals, totals, [family], groups, marker_notes, individual_notes, further)


def _with_net_errors(posterior: GroupPosterior, family: Family, settings: dict[str, Any]) -> GroupPosterior:
    """Less what the distances take back. The markers share that by their rates, but a bad one has no more of it."""
    draws = measured(evenly(posterior.draws, _FEW_DRAWS), posterior, family)
    if not (found := np.mean([draw.miscoding for draw in draws])):
        return posterior
    change = net_miscoding(draws, MAP_FUNCTIONS[settings["map_function"]]).mean() - found
    share = np.minimum(posterior.error, found)
    return replace(posterior, error=np.maximum(posterior.error + change * share / share.mean(), share * _LEAST_LEFT))


def _positions(posterior: GroupPosterior, family: Family, settings: dict[str, Any]) -> Positions:
    draws, map_function = measured(posterior.draws, posterior, family), MAP_FUNCTIONS[settings["map_function"]]
    if settings.get("fixed_order"):  # which may put other markers between two with the same calls
        return summarise(draws, posterior.reference, np.arange(len(posterior.markers)), map_function)
    twins = np.unique(family.twins[posterior.markers], return_inverse=True)[1]
    return either_way(summarise(draws, posterior.reference, twins, map_function), posterior, family)


def assemble(
    draft: Draft, posteriors: Sequence[GroupPosterior], settings: dict[str, Any], names: Sequence[str] = ()
) -> Fit:
    """Summarise each group and make the tables. Groups are LG1, LG2 and so on, unless `names` are given."""
    (family, posteriors), notes = as_inherited(draft.family, posteriors), draft.marker_notes.copy()
    posteriors = [_with_net_errors(_labelled(family, each, notes), family, settings) for each in posteriors]
    names = names or [f"LG{number + 1}" for number in range(len(posteriors))]
    positions = in_parallel(lambda posterior: _positions(posterior, family, settings), posteriors)
    groups = list(map(MappedGroup, names, posteriors, positions))
    fit = tabulated(family, groups, notes, draft.individual_notes, settings)
    fit.summary["join_lod"] = None  # until the groups are reviewed
    return fit
