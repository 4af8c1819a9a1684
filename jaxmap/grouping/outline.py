"""The whole draft: which individuals and markers to use, and a sketch of each group."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from jaxmap.errors import InputError
from jaxmap.genetics.family import Family
from jaxmap.genetics.notes import MarkerNote, Note, Reason
from jaxmap.grouping import founders, repeats, scrutiny, strays
from jaxmap.grouping.draft import Draft, DraftGroup
from jaxmap.grouping.dropout import with_dropout
from jaxmap.grouping.failures import with_failures
from jaxmap.grouping.filling import filled, finished
from jaxmap.grouping.frames import has_types
from jaxmap.grouping.phasing import with_collapsed_sites
from jaxmap.grouping.retyping import retyped
from jaxmap.grouping.review import Review
from jaxmap.grouping.rounds import framed
from jaxmap.grouping.survey import Survey, of_one_genotype, surveyed
from jaxmap.grouping.views import Views, views
from jaxmap.runtime.parallel import in_parallel

_DENSE = 25  # markers for each unit of decay: about one for each cM in selfed lines
_RELATED = 0.25  # of the markers, and of the individuals


class _Screen:
    """The individuals set aside so far, with the reasons."""

    def __init__(self, kept: np.ndarray) -> None:
        self.kept = kept
        self.notes: dict[int, Note] = {}
        self.lookalikes: dict[int, int] = {}
        self.aside: list[int] = []

    def _less(self, family: Family, out: Collection[int]) -> Family:
        rows = [row for row in family.individuals.tolist() if row not in out or self.kept[row]]
        return family if len(rows) == len(family.individuals) else replace(family, individuals=np.array(rows))

    def without(self, family: Family, notes: dict[int, Note]) -> Family:
        """The same object if no one is left out."""
        self.notes |= notes
        return self._less(family, notes)

    def cleared(self, family: Family, suspects: strays.Suspects) -> Family:
        """Like `without`. Those that are only set aside wait for the groups to judge them."""
        self.lookalikes |= suspects.lookalikes
        self.aside += suspects.aside
        return self._less(self.without(family, suspects.notes), set(suspects.aside))

    def recalled(self, family: Family) -> Family:
        return replace(family, individuals=np.union1d(family.individuals, self.aside)) if self.aside else family


def _drafted(family: Family, screen: _Screen, kept_markers: np.ndarray, expected: int | None) -> Draft:
    def viewed(family: Family) -> tuple[Survey, Views]:
        survey = surveyed(family)
        return survey, views(family, survey.landmarks)

    if has_types(family) and family.genotypes.reads is not None:
        family = with_collapsed_sites(family)
    survey, seen = viewed(family)
    if (screened := screen.cleared(family, strays.foreign(family, seen))) is not family:
        family, (survey, seen) = screened, viewed(screened)
    pieces, laid = framed(family, survey, seen, expected)
    groups = [] if laid is None else filled(family, pieces, laid, survey.ranked, kept_markers, survey.notes)
    if laid is not None and len(groups) > 1:  # all the markers can show what the landmarks did not
        gone, new = Review(family, groups, expected, laid.closeness == 0).joined()
        groups = [group for number, group in enumerate(groups) if number not in gone] + new
    groups = sorted(in_parallel(lambda group: finished(family, group), groups), key=lambda group: -len(group.markers))
    if family.cross.is_outbred and family.is_soft:
        unlinked = np.flatnonzero(survey.notes == MarkerNote.UNLINKED)
        survey.notes[of_one_genotype(family, unlinked)] = MarkerNote.MONOMORPHIC
    return Draft(family, groups, survey.notes, screen.notes)


def _for_selfed_lines(family: Family, groups: list[DraftGroup]) -> Family:
    """Nearly inbred lines have three genotypes, but their wrong calls are mostly of one kind, which the assay decides.

    Halving the rate of each kind would stretch a dense map. On a sparse one, not halving it would shrink the ends.
    """
    cross = family.cross
    is_dense = sum(len(group.markers) for group in groups) > _DENSE * sum(group.span for group in groups)
    is_nearly_inbred = len(cross.doses) == 3 and cross.start[1] < 0.1
    return family.with_errors(right_or_wrong=True) if is_nearly_inbred and is_dense else family


def _with_errors_learned(family: Family, sketches: list[DraftGroup]) -> tuple[Family, dict[int, Note]]:
    """With notes by row, for the individuals whose calls no usual errors explain."""
    if not (family.is_soft or family.cross.is_outbred):
        return with_dropout(_for_selfed_lines(family, sketches), sketches), {}
    if family.genotypes.reads is not None:
        family = scrutiny.with_read_model(family, sketches)
    return scrutiny.with_misfits(family, sketches)


def _judged(family: Family, sketches: list[DraftGroup], screen: _Screen) -> Family:
    family, notes = _with_errors_learned(family, sketches)
    if not family.cross.is_outbred:
        notes |= founders.by_genome(family, sketches)
    family = screen.without(family, notes)
    return screen.without(family, repeats.by_crossovers(family, sketches, screen.lookalikes))


def _without_relatives(family: Family, groups: list[DraftGroup], screen: _Screen) -> Family:
    """A few individuals in which many markers do not segregate have another parent. No assays fail so widely."""
    placed = np.concatenate([group.markers for group in groups])
    for markers, rows in family.errors.failures:
        if (share := np.isin(placed, markers).mean()) > _RELATED > len(rows) / len(family.individuals):
            note = Note(Reason.RELATED_CROSS, {"share": float(share), "others": len(rows) - 1})
            family = screen.without(family, dict.fromkeys(rows.tolist(), note))
    return family


def outline(
    family: Family, kept_individuals: np.ndarray, kept_markers: np.ndarray, expected: int | None, learn: bool = True
) -> Draft:
    """The masks name individuals and markers to use whatever the checks say of them."""
    screen = _Screen(kept_individuals)
    family = screen.without(family, strays.empty(family.genotypes.calls))
    if not len(family.individuals):
        raise InputError(f"{family.genotypes.source}: every call is missing. Check the file, and the missing codes.")
    draft = _drafted(family, screen, kept_markers, expected)
    if not learn:
        return draft
    family, dominant = retyped(with_failures(draft.family, draft.groups), draft.groups)
    if family is not draft.family:
        draft = _drafted(_without_relatives(family, draft.groups, screen), screen, kept_markers, expected)
        draft.marker_notes[dominant[draft.marker_notes[dominant] == MarkerNote.NONE]] = MarkerNote.RETYPED
    family = screen.recalled(draft.family)
    return draft._replace(family=_judged(family, draft.groups, screen) if draft.groups else family)
