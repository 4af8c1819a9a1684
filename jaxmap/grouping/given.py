"""A draft that respects given groups or a given order, made of outlines of some of the markers."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from jaxmap.errors import InputError
from jaxmap.genetics.family import Family
from jaxmap.genetics.notes import MarkerNote, marker_notes
from jaxmap.genetics.x_chromosome import ignored_on_x, x_problem
from jaxmap.grouping import strays
from jaxmap.grouping.draft import Draft, DraftGroup
from jaxmap.grouping.guide import Guide
from jaxmap.grouping.joining import joined
from jaxmap.grouping.outline import outline
from jaxmap.grouping.phasing import unlinked_fits
from jaxmap.grouping.survey import least_spread

_VOTES = 3  # so that one wrongly labelled marker does not bring a whole chromosome with it
_SPARSE = 20  # among so few markers, one may rightly be too far from the others to show linkage


def outline_of(
    family: Family,
    markers: np.ndarray,
    kept_individuals: np.ndarray,
    kept: np.ndarray,
    expected: int | None,
    learn: bool = True,
) -> Draft:
    """`outline` of these columns alone, in terms of all the columns."""
    if np.array_equal(markers, np.arange(len(kept))):
        return outline(family, kept_individuals, kept, expected, learn)
    part = replace(
        family, genotypes=family.genotypes.select(markers=markers), errors=family.errors.failures_among(markers)
    )
    draft = outline(part, kept_individuals, kept[markers], expected, learn)
    notes = marker_notes(len(kept))
    notes[markers] = draft.marker_notes
    return draft._replace(
        family=replace(
            draft.family, genotypes=family.genotypes, errors=draft.family.errors.widened(markers, len(kept))
        ),
        groups=[sketch._replace(markers=markers[sketch.markers]) for sketch in draft.groups],
        marker_notes=notes,
    )


def pinned(sketch: DraftGroup, order: np.ndarray) -> DraftGroup:
    """With its rows fixed in this order. The positions only start the chain, so any that rise will do."""
    rising = np.sort(sketch.position) + 1e-6 * np.arange(len(order))
    return sketch.rows(order)._replace(position=rising, fixed=True)


def _alone(family: Family, marker: np.ndarray) -> DraftGroup:
    """With nothing to be in phase with, it is coded as its own calls suggest."""
    coding = unlinked_fits(family, marker).argmax(1) if family.cross.is_outbred else np.zeros(1)
    return DraftGroup(marker, coding.astype(np.int8), np.zeros(1))


def sketch_group(
    family: Family, markers: np.ndarray, kept: np.ndarray, fixed: bool, notes: np.ndarray
) -> DraftGroup | None:
    """These markers as one group, or None if none can stay. Writes in `notes` why each of the others is left out."""
    everyone = np.ones(len(family.genotypes.individuals), bool)
    try:
        draft = outline_of(family, markers, everyone, kept, 1, False)
    except InputError:  # fewer than two of them segregate
        notes[markers] = MarkerNote.APART_FROM_GROUP
        only = markers[family.scores(markers).spread > least_spread(family)][:1]
        notes[only] = MarkerNote.NONE
        return _alone(family, only)._replace(fixed=fixed) if len(only) else None
    unlinked, lone = draft.marker_notes == MarkerNote.UNLINKED, []
    if len(markers) <= _SPARSE and not family.cross.is_outbred:
        lone = [_alone(family, marker) for marker in np.argwhere(unlinked)]
    elif (fixed or len(markers) <= _SPARSE) and unlinked.any():
        draft = outline_of(family, markers, everyone, kept | unlinked, 1, False)
    notes[markers] = np.where(
        draft.marker_notes == MarkerNote.UNLINKED, MarkerNote.APART_FROM_GROUP, draft.marker_notes
    )[markers]
    if not draft.groups and len(lone) < 2:
        return None
    sketch = joined(family, [*draft.groups, *lone])
    notes[sketch.markers] = MarkerNote.NONE
    rank = np.zeros(len(kept))
    rank[markers] = np.arange(len(markers))
    rank = rank[sketch.markers]
    if fixed:
        return pinned(sketch, np.argsort(rank))
    return sketch._replace(position=-sketch.position) if (rank - rank.mean()) @ sketch.position < 0 else sketch


def unused_names(taken: Collection[str]) -> Iterator[str]:
    return (name for name in map("LG{}".format, count(1)) if name not in taken)


def _group_numbers(groups: dict[str, np.ndarray], markers: int) -> np.ndarray:
    """For each marker, or -1."""
    numbers = np.full(markers, -1)
    for number, members in enumerate(groups.values()):
        numbers[members] = number
    return numbers


def _with_ungiven(
    given: dict[str, np.ndarray], linked: Sequence[DraftGroup], notes: np.ndarray
) -> tuple[dict[str, np.ndarray], list[DraftGroup]]:
    """A marker with no given group goes where most of its own linkage group does.

    Returns the given groups with those markers, and the linkage groups that go nowhere. A lone marker gets a note.
    """
    names, numbers, grown, others = list(given), _group_numbers(given, len(notes)), dict(given), []
    for sketch in linked:
        ungiven = numbers[sketch.markers] < 0
        votes = np.bincount(numbers[sketch.markers[~ungiven]], minlength=1)
        name = names[votes.argmax()]
        if votes.max() >= min(_VOTES, max(len(given[name]) / 2, 1)):
            grown[name] = np.r_[grown[name], sketch.markers[ungiven]]
        elif ungiven.sum() > 1:
            others.append(sketch.rows(ungiven))
        else:
            notes[sketch.markers[ungiven]] = MarkerNote.UNLINKED
    return grown, others


def _autosomes(
    family: Family,
    guide: Guide,
    aside: np.ndarray,
    kept_individuals: np.ndarray,
    kept_markers: np.ndarray,
    expected: int | None,
) -> tuple[Draft, list[str]]:
    """The draft of all markers but those of the mask `aside`, and a name for each sketch."""
    if aside.all():
        empty = strays.empty(family.genotypes.calls)
        rows = np.array([row for row in family.individuals.tolist() if row not in empty or kept_individuals[row]])
        return Draft(replace(family, individuals=rows), [], marker_notes(len(aside)), empty), []
    expected = max(expected - 1, 1) if expected and aside.any() else expected
    draft = outline_of(family, np.flatnonzero(~aside), kept_individuals, kept_markers, expected)
    names = unused_names(guide.groups)
    if not guide.groups:
        return draft, [next(names) for _ in draft.groups]

    members = {name: markers[~aside[markers]] for name, markers in guide.groups.items()}
    notes = draft.marker_notes.copy()
    ungiven: list[DraftGroup] = []
    if guide.fixed:
        notes[(_group_numbers(members, len(notes)) < 0) & ~aside] = MarkerNote.UNORDERED
    else:
        members, ungiven = _with_ungiven(members, draft.groups, notes)
    sketches = {
        name: whole
        for name, markers in members.items()
        if len(markers) and (whole := sketch_group(draft.family, markers, kept_markers, guide.fixed, notes))
    }
    notes[(draft.marker_notes == MarkerNote.RETYPED) & (notes == MarkerNote.NONE)] = MarkerNote.RETYPED
    sketches |= {next(names): sketch for sketch in ungiven}
    return Draft(draft.family, list(sketches.values()), notes, draft.individual_notes), list(sketches)


def _x_markers(declared: np.ndarray, guide: Guide) -> np.ndarray:
    """Those of the given groups in their order, and then, unless the order is fixed, the rest."""
    given = np.concatenate([np.array([], int), *guide.groups.values()])
    markers = given[declared[given]]
    return markers if guide.fixed else np.r_[markers, np.setdiff1d(np.flatnonzero(declared), markers)]


def guided_draft(
    family: Family, guide: Guide, kept_individuals: np.ndarray, kept_markers: np.ndarray, expected: int | None
) -> tuple[Draft, list[str]]:
    """The draft, with any declared X chromosome as its last group, and a name for each group."""
    draft, names = _autosomes(family, guide, family.on_x, kept_individuals, kept_markers, expected)
    family, notes, markers = draft.family, draft.marker_notes, _x_markers(family.on_x, guide)
    notes[family.on_x] = MarkerNote.UNORDERED
    if not len(markers):
        return draft, names
    notes[markers] = problem = x_problem(family.genotypes, family.individuals, markers)
    if problem or not (x := sketch_group(family.at(markers), markers, kept_markers, guide.fixed, notes)):
        return draft, names
    if unknown := ignored_on_x(family.genotypes, family.individuals):
        remarks = (*family.genotypes.notes, f"On X, ignored {unknown:,} individuals of unknown sex or pgm.")
        family = replace(family, genotypes=replace(family.genotypes, notes=remarks))
    return draft._replace(family=family, groups=[*draft.groups, x]), [*names, "X"]
