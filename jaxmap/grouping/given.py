"""A draft that respects given groups or a given order, made of outlines of some of the markers."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from jaxmap.errors import InputError
from jaxmap.genetics.evidence import Evidence
from jaxmap.genetics.genotypes import Genotypes
from jaxmap.genetics.reads import PLAIN
from jaxmap.grouping import strays
from jaxmap.grouping.guide import Guide
from jaxmap.grouping.joining import joined
from jaxmap.grouping.outbred.restating import as_inherited
from jaxmap.grouping.outline import Draft, outline
from jaxmap.grouping.sketch import Sketch

UNORDERED = "not in the given order"
_APART = "not linked to its given group"
_VOTES = 3  # so that one wrongly labelled marker does not bring a whole chromosome with it
_SPARSE = 20  # among so few markers, one may rightly be too far from the others to show linkage


def widened(evidence: Evidence, genotypes: Genotypes, markers: np.ndarray) -> Evidence:
    """Over all the columns of `genotypes`, among which its own are `markers`."""
    if (model := evidence.read_model) is not None:
        share_of_b = np.tile(np.reshape(PLAIN, (3, 1)), len(genotypes.markers))
        share_of_b[:, markers] = model.share_of_b
        model = model._replace(share_of_b=share_of_b)
    return replace(evidence, genotypes=genotypes, read_model=model)


def outline_of(
    evidence: Evidence, markers: np.ndarray, kept_individuals: np.ndarray, kept: np.ndarray, expected: int | None
) -> Draft:
    """`outline` of these columns alone, in terms of all the columns."""
    if np.array_equal(markers, np.arange(len(kept))):
        return outline(evidence, kept_individuals, kept, expected)
    part = Evidence(evidence.genotypes.select(markers=markers), evidence.cross, evidence.individuals)
    draft = outline(part, kept_individuals, kept[markers], expected)
    notes = np.full(len(kept), "", object)
    notes[markers] = draft.marker_notes
    # The outline may have exchanged the parents of some outbred markers, which the whole genotypes still lack.
    exchanged = np.int8(4) * (draft.evidence.genotypes.calls != part.genotypes.calls).any(0)
    return draft._replace(
        evidence=widened(draft.evidence, evidence.genotypes, markers),
        sketches=[
            sketch._replace(markers=markers[sketch.markers], coding=sketch.coding + exchanged[sketch.markers])
            for sketch in draft.sketches
        ],
        marker_notes=notes,
    )


def pinned(sketch: Sketch, order: np.ndarray) -> Sketch:
    """With its rows fixed in this order. The positions only start the chain, so any that rise will do."""
    rising = np.sort(sketch.position) + 1e-6 * np.arange(len(order))
    return sketch.rows(order)._replace(position=rising, fixed=True)


def sketch_group(
    evidence: Evidence, markers: np.ndarray, kept: np.ndarray, fixed: bool, notes: np.ndarray
) -> Sketch | None:
    """These markers as one group, or None if no two can stay. Writes in `notes` why each of the others is left out."""
    everyone = np.ones(len(evidence.genotypes.individuals), bool)
    try:
        draft = outline_of(evidence, markers, everyone, kept, 1)
    except InputError:  # fewer than two of them segregate
        notes[markers] = _APART
        return None
    unlinked, lone = draft.marker_notes == "unlinked", []
    if len(markers) <= _SPARSE and not evidence.is_outbred:
        lone = [Sketch(marker, np.zeros(1, np.int8), np.zeros(1)) for marker in np.argwhere(unlinked)]
    elif (fixed or len(markers) <= _SPARSE) and unlinked.any():
        draft = outline_of(evidence, markers, everyone, kept | unlinked, 1)
    notes[markers] = np.where(draft.marker_notes == "unlinked", _APART, draft.marker_notes)[markers]
    if not draft.sketches and len(lone) < 2:
        return None
    sketch = joined(evidence, [*draft.sketches, *lone])
    notes[sketch.markers] = ""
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
    given: dict[str, np.ndarray], linked: Sequence[Sketch], notes: np.ndarray
) -> tuple[dict[str, np.ndarray], list[Sketch]]:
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
            notes[sketch.markers[ungiven]] = "unlinked"
    return grown, others


def guided_outline(
    evidence: Evidence,
    guide: Guide,
    aside: np.ndarray,
    kept_individuals: np.ndarray,
    kept_markers: np.ndarray,
    expected: int | None,
) -> tuple[Draft, list[str]]:
    """The draft of all markers but those of the mask `aside`, and a name for each sketch."""
    if aside.all():
        empty = strays.empty(evidence.genotypes.calls)
        rows = np.array([row for row in evidence.individuals.tolist() if row not in empty or kept_individuals[row]])
        return Draft(replace(evidence, individuals=rows), [], np.full(len(aside), "", object), empty), []
    expected = max(expected - 1, 1) if expected and aside.any() else expected
    draft = outline_of(evidence, np.flatnonzero(~aside), kept_individuals, kept_markers, expected)
    names = unused_names(guide.groups)
    if not guide.groups:
        return draft, [next(names) for _ in draft.sketches]

    members = {name: markers[~aside[markers]] for name, markers in guide.groups.items()}
    notes = draft.marker_notes.copy()
    ungiven: list[Sketch] = []
    if guide.fixed:
        notes[(_group_numbers(members, len(notes)) < 0) & ~aside] = UNORDERED
    else:
        members, ungiven = _with_ungiven(members, draft.sketches, notes)
    sketches = {
        name: whole
        for name, markers in members.items()
        if len(markers) and (whole := sketch_group(draft.evidence, markers, kept_markers, guide.fixed, notes))
    }
    sketches |= {next(names): sketch for sketch in ungiven}
    evidence, found = draft.evidence, list(sketches.values())
    if evidence.is_outbred and found:
        evidence, found = as_inherited(evidence, found)
    return Draft(evidence, found, notes, draft.individual_notes), list(sketches)
