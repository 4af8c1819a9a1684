"""The whole draft: which individuals and markers to use, and a sketch of each group."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jaxmap.genetics.evidence import Evidence
from jaxmap.genetics.linkage import CHI_SQUARE_PER_LOD, Scores
from jaxmap.grouping import inbred, repeats, scrutiny, strays
from jaxmap.grouping.dropout import with_dropout
from jaxmap.grouping.nodes import Nodes, landmark_count, pool
from jaxmap.grouping.outbred.filling import filled
from jaxmap.grouping.outbred.frames import frames
from jaxmap.grouping.outbred.phasing import with_collapsed_sites
from jaxmap.grouping.outbred.restating import as_inherited
from jaxmap.grouping.outbred.views import Views, views
from jaxmap.grouping.sketch import Sketch
from jaxmap.grouping.survey import Survey, surveyed

_DENSE = 25  # markers for each unit of decay: about one for each cM in selfed lines
_PHASE_UNKNOWN = 0.1  # with this share of the markers flipped, a parent's calls no longer show it


class Draft(NamedTuple):
    evidence: Evidence
    """Of the individuals in use."""
    sketches: list[Sketch]
    """Largest first."""
    marker_notes: np.ndarray
    """For each marker, why it is in no sketch, or ""."""
    individual_notes: dict[int, str]
    join_lod: float | None = None
    neighbours: tuple[inbred.Neighbour | None, ...] = ()


class _Screen:
    """The individuals set aside so far, with the reasons."""

    def __init__(self, kept: np.ndarray) -> None:
        self.kept = kept
        self.notes: dict[int, str] = {}
        self.lookalikes = strays.NO_SUSPECTS.lookalikes

    def without(self, evidence: Evidence, notes: dict[int, str]) -> Evidence:
        """The same object if no one is left out."""
        self.notes |= notes
        rows = [row for row in evidence.individuals.tolist() if row not in notes or self.kept[row]]
        return evidence if len(rows) == len(evidence.individuals) else replace(evidence, individuals=np.array(rows))

    def cleared(self, evidence: Evidence, suspects: strays.Suspects) -> Evidence:
        """Like `without`. The lookalikes stay until the groups can judge them."""
        self.lookalikes = suspects.lookalikes
        return self.without(evidence, suspects.notes)


def _inbred(evidence: Evidence, screen: _Screen, kept_markers: np.ndarray, expected: int | None) -> Draft:
    def pooled(evidence: Evidence) -> tuple[Survey, np.ndarray, Scores, Nodes]:
        survey = surveyed(evidence)
        landmarks = survey.usable[: landmark_count(len(survey.usable), survey.call_rate)]
        scores = evidence.scores(landmarks)
        return survey, landmarks, scores, pool(scores)

    survey, landmarks, scores, nodes = pooled(evidence)
    if (screened := screen.cleared(evidence, strays.foreign(evidence, landmarks, nodes))) is not evidence:
        evidence, (survey, _, scores, nodes) = screened, pooled(screened)
    groups = inbred.grouped(evidence, nodes, scores, survey.ranked, kept_markers, expected)
    if groups is None:
        return Draft(evidence, [], survey.notes, screen.notes)
    for sketch in groups.sketches:
        survey.notes[sketch.markers] = ""
    flipped = sum(sketch.coding.sum() for sketch in groups.sketches)
    if flipped > _PHASE_UNKNOWN * sum(len(sketch.markers) for sketch in groups.sketches):
        evidence = screen.without(evidence, strays.unrecombined(evidence, groups.backbone))
    join_lod = groups.threshold / CHI_SQUARE_PER_LOD
    return Draft(evidence, groups.sketches, survey.notes, screen.notes, join_lod, groups.neighbours)


def _outbred(evidence: Evidence, screen: _Screen, kept_markers: np.ndarray, expected: int | None) -> Draft:
    def viewed(evidence: Evidence) -> tuple[Survey, Views]:
        survey = surveyed(evidence)
        return survey, views(evidence, survey.usable, survey.call_rate)

    if evidence.genotypes.reads is not None:
        evidence = with_collapsed_sites(evidence)
    survey, seen = viewed(evidence)
    view, nodes = (seen.single, seen.single_nodes) if seen.mostly_single else (seen.match, seen.match_nodes)
    suspects = strays.NO_SUSPECTS if nodes is None else strays.foreign_to_family(evidence, view.scores, nodes)
    if (screened := screen.cleared(evidence, suspects)) is not evidence:
        evidence, (survey, seen) = screened, viewed(screened)
    framed, level = frames(evidence, seen, survey.ranked, expected)
    evidence, sketches = as_inherited(evidence, filled(evidence, framed, survey.ranked, kept_markers, survey.notes))
    return Draft(evidence, sketches, survey.notes, screen.notes, level / CHI_SQUARE_PER_LOD)


def _for_selfed_lines(evidence: Evidence, sketches: list[Sketch]) -> Evidence:
    """Nearly inbred lines have three genotypes, but their wrong calls are mostly of one kind, which the assay decides.

    Halving the rate of each kind would stretch a dense map. On a sparse one, not halving it would shrink the ends.
    """
    cross = evidence.cross
    is_dense = sum(len(sketch.markers) for sketch in sketches) > _DENSE * sum(sketch.span for sketch in sketches)
    is_nearly_inbred = len(cross.doses) == 3 and cross.start[1] < 0.1
    return replace(evidence, right_or_wrong=True) if is_nearly_inbred and is_dense else evidence


def _with_errors_learned(evidence: Evidence, sketches: list[Sketch], screen: _Screen) -> Evidence:
    if not (evidence.is_soft or evidence.is_outbred):
        return with_dropout(_for_selfed_lines(evidence, sketches), sketches)
    if evidence.genotypes.reads is not None:
        evidence = scrutiny.with_read_model(evidence, sketches)
    return screen.without(*scrutiny.with_misfits(evidence, sketches))


def outline(evidence: Evidence, kept_individuals: np.ndarray, kept_markers: np.ndarray, expected: int | None) -> Draft:
    """The masks name individuals and markers to use whatever the checks say of them."""
    screen = _Screen(kept_individuals)
    evidence = screen.without(evidence, strays.empty(evidence.genotypes.calls))
    draft = (_outbred if evidence.is_outbred else _inbred)(evidence, screen, kept_markers, expected)
    if not draft.sketches:
        return draft
    evidence = _with_errors_learned(draft.evidence, draft.sketches, screen)
    evidence = screen.without(evidence, repeats.by_crossovers(evidence, draft.sketches, screen.lookalikes))
    return draft._replace(evidence=evidence)
