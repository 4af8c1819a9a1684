"""The whole draft: which individuals and markers to use, and a sketch of each group."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jaxmap.draft import scrutiny, strays
from jaxmap.draft.arms import with_arms_apart
from jaxmap.draft.dropout import with_dropout
from jaxmap.draft.layout import Laid, lay
from jaxmap.draft.lines import join_lines
from jaxmap.draft.nodes import Nodes, landmark_count, pool
from jaxmap.draft.outbred import phasing
from jaxmap.draft.outbred.filling import filled
from jaxmap.draft.outbred.frames import frames
from jaxmap.draft.outbred.restating import as_inherited
from jaxmap.draft.outbred.views import Views, views
from jaxmap.draft.sketch import Sketch
from jaxmap.errors import InputError
from jaxmap.genotypes import AA, BB
from jaxmap.model.evidence import Evidence, tiles
from jaxmap.model.linkage import CHI_SQUARE_PER_LOD, threshold
from jaxmap.runtime.parallel import in_parallel

_DENSE = 25  # markers for each unit of decay: about one for each cM in selfed lines
_LEAST_SPREAD = 0.35  # a minor class of 3% in a backcross
_PHASE_UNKNOWN = 0.1  # with this share of the markers flipped, a parent's calls no longer show it


class Neighbour(NamedTuple):
    """The group that came nearest to joining another."""

    group: int
    lod: float
    correlation: float


class Draft(NamedTuple):
    evidence: Evidence
    """Of the individuals in use."""
    sketches: list[Sketch]
    """Largest first."""
    marker_notes: np.ndarray
    """For each marker, why it is in no sketch, or ""."""
    individual_notes: dict[int, str]
    join_lod: float | None = None
    neighbours: tuple[Neighbour | None, ...] = ()


def _survey(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """Each marker's number of calls, and its spread."""

    def measure(markers: np.ndarray) -> np.ndarray:
        scores = evidence.scores(markers)
        return np.stack([scores.present.sum(1), scores.spread])

    everything = np.arange(len(evidence.genotypes.markers))
    calls, spread = np.hstack(in_parallel(measure, list(tiles(everything, len(evidence.individuals)))))
    return calls, spread


def by_merit(evidence: Evidence, calls: np.ndarray) -> np.ndarray:
    """The markers in an order that their columns' order does not affect, whose every start is a good sample.

    Well-called markers tend to come early, and a second copy of any marker comes after all the first.
    """
    twins = evidence.twins
    grouped = np.argsort(twins, kind="stable")
    copy = np.empty(len(twins), int)
    copy[grouped] = np.arange(len(twins)) - np.searchsorted(twins[grouped], twins[grouped])
    merit = calls * np.random.default_rng(0).uniform(0.5, 1, len(twins))[twins]
    return np.lexsort((twins, -merit, copy))


class _Surveyed(NamedTuple):
    ranked: np.ndarray
    usable: np.ndarray
    """The ranked markers that segregate."""
    call_rate: float
    notes: np.ndarray
    """For each marker, the reason to give if it ends up in no group."""


def _surveyed(evidence: Evidence) -> _Surveyed:
    calls, spread = _survey(evidence)
    ranked = by_merit(evidence, calls)
    # A marker of one parent spans half the doses that one of both does.
    least = _LEAST_SPREAD / evidence.cross.strands
    usable = ranked[spread[ranked] > least]
    if len(usable) < 2:
        lost = len(evidence.genotypes.individuals) - len(evidence.individuals)
        raise InputError(
            f"{evidence.genotypes.source}: only {len(usable)} of the {len(ranked):,} markers segregate among the "
            f"{len(evidence.individuals):,} usable individuals, and a map needs two. Check the codes and the cross."
            + (f" Another {lost:,} are nearly empty, repeats or strays." if lost > 1 else "")
        )
    notes = np.full(len(calls), "unlinked", object)
    notes[spread <= least] = "nearly monomorphic"
    notes[spread < 1e-3] = "monomorphic"
    notes[calls == 0] = "empty"
    return _Surveyed(ranked, usable, calls[usable].mean() / len(evidence.individuals), notes)


class _Screen:
    """The individuals set aside so far, with the reasons."""

    def __init__(self, kept: np.ndarray) -> None:
        self.kept = kept
        self.notes: dict[int, str] = {}

    def without(self, evidence: Evidence, notes: dict[int, str]) -> Evidence:
        """The same object if no one is left out."""
        self.notes |= notes
        rows = [row for row in evidence.individuals.tolist() if row not in notes or self.kept[row]]
        return evidence if len(rows) == len(evidence.individuals) else replace(evidence, individuals=np.array(rows))


def _phased(evidence: Evidence, markers: np.ndarray, opposite: np.ndarray) -> tuple[np.ndarray, str]:
    """Which markers are flipped: against those that the parents vouch for, or else against the majority."""
    voters = opposite
    if (parents := evidence.genotypes.parents) is not None:
        vouched = (parents.calls[0, markers] == AA) & (parents.calls[1, markers] == BB)
        voters = opposite[vouched] if vouched.any() else opposite
    share = voters.mean()
    flipped = opposite ^ (opposite[0] if share == 0.5 else share > 0.5)
    in_doubt = 0.4 < share < 0.6
    return flipped, "about half its markers are flipped, so which parent gave allele A is a guess" if in_doubt else ""


def _neighbours(paths: list[np.ndarray], nodes: Nodes) -> tuple[Neighbour | None, ...]:
    group = np.full(len(nodes.size), -1)
    for number, path in enumerate(paths):
        group[path] = number

    def nearest(number: int, path: np.ndarray) -> Neighbour:
        outside = np.where((group >= 0) & (group != number), nodes.links.chi_square[path], -1)
        node, other = np.unravel_index(outside.argmax(), outside.shape)
        r = abs(nodes.links.r[path[node], other])
        return Neighbour(int(group[other]), float(outside[node, other] / CHI_SQUARE_PER_LOD), float(r))

    return tuple(nearest(*pair) if len(paths) > 1 else None for pair in enumerate(paths))


def _inbred(evidence: Evidence, screen: _Screen, kept_markers: np.ndarray, expected: int | None) -> Draft:
    def pooled(evidence: Evidence) -> tuple[_Surveyed, np.ndarray, Nodes]:
        survey = _surveyed(evidence)
        landmarks = survey.usable[: landmark_count(len(survey.usable), survey.call_rate)]
        return survey, landmarks, pool(evidence.scores(landmarks))

    survey, landmarks, nodes = pooled(evidence)
    if (screened := screen.without(evidence, strays.foreign(evidence, landmarks, nodes))) is not evidence:
        evidence, (survey, landmarks, nodes) = screened, pooled(screened)

    ranked, notes = survey.ranked, survey.notes
    joined = join_lines(nodes.links, nodes.size, expected)
    lines = [path for path in joined.paths if nodes.size[path].sum() > 1]
    if not lines:
        return Draft(evidence, [], notes, screen.notes)
    spine, paths, remarks = with_arms_apart(lines, nodes, evidence.scores(landmarks), joined.threshold)
    everything = list(tiles(np.arange(len(notes)), len(evidence.individuals)))
    laid = Laid(
        *map(np.concatenate, zip(*in_parallel(lambda tile: lay(evidence.scores(tile), spine), everything), strict=True))
    )
    placed = (laid.chi_square > threshold(len(spine.line))) | kept_markers

    found = []
    for line, (path, remark) in enumerate(zip(paths, remarks, strict=True)):
        markers = ranked[(placed & (laid.line == line))[ranked]]
        if len(markers) > 1:
            flipped, doubt = _phased(evidence, markers, laid.opposite[markers])
            note = "; ".join(filter(None, (remark, doubt)))
            found.append((Sketch(markers, flipped.astype(np.int8), laid.position[markers], note), path))
            notes[markers] = ""
    if sum(sketch.coding.sum() for sketch, _ in found) > _PHASE_UNKNOWN * placed.sum():
        evidence = screen.without(evidence, strays.unrecombined(evidence, spine))
    found.sort(key=lambda pair: -len(pair[0].markers))
    neighbours = _neighbours([path for _, path in found], nodes)
    sketches = [sketch for sketch, _ in found]
    return Draft(evidence, sketches, notes, screen.notes, joined.threshold / CHI_SQUARE_PER_LOD, neighbours)


def _outbred(evidence: Evidence, screen: _Screen, kept_markers: np.ndarray, expected: int | None) -> Draft:
    def viewed(evidence: Evidence) -> tuple[_Surveyed, Views]:
        survey = _surveyed(evidence)
        return survey, views(evidence, survey.usable, survey.call_rate)

    if evidence.genotypes.reads is not None:
        evidence = phasing.with_collapsed_sites(evidence)
    survey, seen = viewed(evidence)
    view, nodes = (seen.single, seen.single_nodes) if seen.mostly_single else (seen.match, seen.match_nodes)
    foreign = {} if nodes is None else strays.foreign_to_family(evidence, view.scores, nodes)
    if (screened := screen.without(evidence, foreign)) is not evidence:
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
    return (
        replace(evidence, right_or_wrong=True)
        if len(cross.doses) == 3 and cross.start[1] < 0.1 and is_dense
        else evidence
    )


def outline(evidence: Evidence, kept_individuals: np.ndarray, kept_markers: np.ndarray, expected: int | None) -> Draft:
    """The masks name individuals and markers to use whatever the checks say of them."""
    screen = _Screen(kept_individuals)
    evidence = screen.without(evidence, strays.empty(evidence.genotypes.calls))
    draft = (_outbred if evidence.is_outbred else _inbred)(evidence, screen, kept_markers, expected)
    evidence, sketches = draft.evidence, draft.sketches
    if not sketches:
        return draft
    if not (evidence.is_soft or evidence.is_outbred):
        return draft._replace(evidence=with_dropout(_for_selfed_lines(evidence, sketches), sketches))
    if evidence.genotypes.reads is not None:
        evidence = scrutiny.with_read_model(evidence, sketches)
    evidence, aliens = scrutiny.with_misfits(evidence, sketches)
    return draft._replace(evidence=screen.without(evidence, aliens))
