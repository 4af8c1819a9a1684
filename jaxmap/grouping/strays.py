"""Individuals that are no independent offspring of the cross: they link everything to everything, or stretch it."""

from __future__ import annotations

from math import comb
from typing import NamedTuple

import numpy as np

from jaxmap.genetics.crosses import Cross
from jaxmap.genetics.family import Family
from jaxmap.genetics.notes import Note, Reason
from jaxmap.grouping.nodes import Nodes
from jaxmap.grouping.pieces import Loci
from jaxmap.grouping.views import Views

_FALSE_ALARMS = 0.02  # for each kind of test, in a whole population
_MAD_TO_SD = 1.4826
_ALIKE = 0.85  # the least cosine between two samples of one individual


class Suspects(NamedTuple):
    notes: dict[int, Note]
    """By row."""
    lookalikes: np.ndarray
    """(2, pairs): the rows of individuals that are as alike as repeats, which only their crossovers can prove."""


NO_SUSPECTS = Suspects({}, np.zeros((2, 0), int))


def by_chance_in(tests: float) -> float:
    """Minus the log of a probability that is too small to come up among so many tests."""
    return np.log(tests / _FALSE_ALARMS)


def repeat_note(family: Family, first_row: int) -> Note:
    return Note(Reason.REPEAT, {"of": family.genotypes.individuals[first_row]})


def empty(calls: np.ndarray) -> dict[int, Note]:
    """Notes by row, for individuals with far fewer calls than is usual in their population."""
    counts = np.array([np.count_nonzero(row) for row in calls])
    few = (counts == 0) | ((counts < 0.3 * np.median(counts)) & (np.median(counts) >= 30))
    return {
        row: Note(Reason.NEARLY_EMPTY, {"missing": float(1 - counts[row] / calls.shape[1])})
        if counts[row]
        else Note(Reason.EMPTY)
        for row in np.flatnonzero(few).tolist()
    }


def _noted(mask: np.ndarray, note: Note) -> dict[int, Note]:
    return dict.fromkeys(np.flatnonzero(mask).tolist(), note)


def _discordant(nodes: Nodes) -> dict[int, Note]:
    """Notes by column. Random calls have a discord over 1; where the others' is low, much less is already far out."""
    discord, tested = nodes.discord, nodes.checked >= 30
    if tested.sum() < 10:
        return {}
    typical = np.median(discord[tested])
    spread = _MAD_TO_SD * np.median(abs(discord[tested] - typical))
    spread = spread * np.sqrt(np.maximum(np.median(nodes.checked[tested]) / np.maximum(nodes.checked, 1), 1))
    far_out = tested & (discord > typical + 6 * spread) & (discord > np.clip(4 * typical, 0.6, 0.9))
    return _noted(far_out, Note(Reason.IGNORES_LINKAGE))


def _surprise(similarity: np.ndarray, segments: np.ndarray | float) -> np.ndarray:
    """Minus the log probability that two genomes of so many independent segments are this alike by chance.

    It is the large-deviation rate of a process that flips at random along the genome.
    """
    return segments * (1 - np.sqrt(1 - np.clip(similarity, 0, 1) ** 2))


def _likeness(genomes: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cosines between the columns of (nodes, genomes) over the nodes that both have, and the lesser squared norm."""
    norms = (genomes**2).T @ present
    return genomes.T @ genomes / np.sqrt(norms * norms.T + 1e-9), np.minimum(norms, norms.T)


def _surprises(
    nodes: Nodes, centred: np.ndarray, present: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """Cosines between the columns of (landmarks, genomes), how surprising each is, and the segments of a genome.

    With few chromosomes, offspring match a parent or each other by chance. So each likeness is weighed by the number
    of independent segments in the genome, which the spread of the likenesses among the first `count` gives.
    """
    votes = abs(nodes.weights) @ present
    known = (votes >= 0.5).astype(np.float32)
    genomes = nodes.weights @ centred / np.maximum(votes, 0.5) * known
    cosine, norm = _likeness(genomes, known)
    pairs = np.triu_indices(count, 1)
    typical = np.median(cosine[pairs])
    segments = min(1 / (_MAD_TO_SD * np.median(abs(cosine[pairs] - typical)) + 1e-6) ** 2, len(genomes))
    # A pair with little to compare, through missing calls or because neither varies, has fewer segments.
    return cosine, _surprise(cosine, segments * np.minimum(norm / max(np.median(norm[pairs]), 1e-9), 1)), segments


def _with_repeats(family: Family, notes: dict[int, Note], cosine: np.ndarray, surprise: np.ndarray) -> Suspects:
    """From `notes` by column. Where several earlier individuals look like one, the closest stands for them."""
    rows, count = family.individuals, len(family.individuals)
    alike = np.triu(cosine[:count, :count] > _ALIKE, 1)
    for first, later in np.argwhere(alike & (surprise[:count, :count] > by_chance_in(comb(count, 2)))).tolist():
        if first not in notes:
            notes.setdefault(later, repeat_note(family, rows[first]))
    alike[list(notes)] = alike[:, list(notes)] = False
    doubted = np.flatnonzero(alike.any(0))
    closest = (cosine[:count, doubted] * alike[:, doubted]).argmax(0)
    return Suspects({int(rows[column]): note for column, note in notes.items()}, rows[np.stack([closest, doubted])])


def _heterozygosity(family: Family, landmarks: np.ndarray, doses: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Each individual's share of heterozygous calls. Too few reads to tell count as the cross would have them."""
    heterozygous = doses == 1
    if family.is_soft:
        weighed = family.observed(landmarks) * np.array(family.cross.start, np.float32)[:, None, None]
        heterozygous = weighed[1] / weighed.sum(0)
    return (heterozygous * present).sum(0) / np.maximum(present.sum(0), 1)


def _of_odd_heterozygosity(cross: Cross, share: np.ndarray, segments: float) -> tuple[np.ndarray, np.ndarray]:
    """The individuals that are heterozygous nearly everywhere, and those that are nearly nowhere."""
    rare = _surprise(abs(2 * share - 1), segments) > by_chance_in(len(share))
    # Only where half the loci are heterozygous is the surprise the same on both sides.
    return rare & (share > 0.9), rare & (share < np.median(share) / 8) & (cross.start[1] > 0.4)


def _foreign_to_inbreds(family: Family, landmarks: np.ndarray, nodes: Nodes) -> Suspects:
    """Strangers, parents and their selfs, and repeats."""
    cross, count, notes = family.cross, len(family.individuals), _discordant(nodes)
    doses, present = family.expected_doses(landmarks)
    founders = np.broadcast_to(np.array([0, len(cross.doses) - 1], np.float32), (len(doses), 2))
    present = np.hstack([present, np.ones_like(founders)]).astype(np.float32)
    centred = (np.hstack([doses, founders]) - np.array(cross.start @ np.arange(len(cross.doses)), np.float32)) * present
    cosine, surprise, segments = _surprises(nodes, centred, present, count)

    # A parent never recombines, so against it an offspring has fewer segments than against another offspring.
    for column, letter in ((count, "A"), (count + 1, "H" if cross.doses == (0, 1) else "B")):
        alike = (cosine[:count, column] > 0.75) & (0.6 * surprise[:count, column] > by_chance_in(count))
        notes |= _noted(alike, Note(Reason.LIKE_A_PARENT, {"call": letter}))
    if cross.has_many_heterozygotes:
        share = _heterozygosity(family, landmarks, doses, present[:, :count])
        hybrid, inbred = _of_odd_heterozygosity(cross, share, segments)
        notes |= _noted(hybrid, Note(Reason.HYBRID))
        notes = _noted(inbred, Note(Reason.INBRED)) | notes
    return _with_repeats(family, notes, cosine, surprise)


def unrecombined(family: Family, loci: Loci) -> dict[int, Note]:
    """Notes by row, for parents in data of unknown phase: they alone have no crossover on any line."""
    cross = family.cross
    if cross.has_many_heterozygotes or not np.allclose(cross.start, cross.start[::-1]):
        return {}  # in the first a parent shows as an inbred line, and in the second crossovers are few
    counts = np.zeros(len(family.individuals), int)
    (scores,) = loci.strands
    present = scores.present > 0
    for column, (values, known) in enumerate(zip(scores.values.T, present.T, strict=True)):
        counts[column] = np.count_nonzero(np.diff(values[known] > 0) & (np.diff(loci.piece[known]) == 0))
    called = present.sum(0)
    expected = np.median(counts) * np.minimum(called / max(np.median(called), 1), 1)
    parents = (counts == 0) & (expected > by_chance_in(len(counts)))
    return dict.fromkeys(family.individuals[parents].tolist(), Note(Reason.NO_CROSSOVERS))


def foreign(family: Family, seen: Views) -> Suspects:
    view, nodes = (seen.single, seen.single_nodes) if seen.mostly_single else (seen.match, seen.match_nodes)
    if nodes is None:
        return NO_SUSPECTS
    if not family.cross.is_outbred:
        return _foreign_to_inbreds(family, view.markers, nodes)
    # Phases differ among the markers, and so a parent too ignores linkage.
    cosine, surprise, _ = _surprises(nodes, view.scores.values, view.scores.present, len(family.individuals))
    return _with_repeats(family, _discordant(nodes), cosine, surprise)
