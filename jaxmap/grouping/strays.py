"""Individuals that are no independent offspring of the cross: they link everything to everything, or stretch it.

Before there are groups, likeness only makes suspects. The draft goes without them, and then its groups judge them.
"""

from __future__ import annotations

from math import comb
from typing import NamedTuple

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.genetics.notes import Note, Reason
from jaxmap.grouping.nodes import Nodes
from jaxmap.grouping.views import Views

_FALSE_ALARMS = 0.02  # for each kind of test, in a whole population
_MAD_TO_SD = 1.4826
_ALIKE = 0.85  # the least cosine between two samples of one genome: room for 4% of wrong nodes in each
_FEW_CALLS = 30  # under this many, an individual's share of missing or discordant calls is mostly chance
_NEARLY_EMPTY = 0.3  # of the usual number of calls: a sample that failed, and whose few calls are often wrong
_FEW_OTHERS = 10  # individuals, which cannot show what discord is usual
_FAR_OUT = 6  # standard deviations, since discord has a long tail
TIMES_USUAL = 4  # less than this is only a poor sample
_DISCORD = 0.6, 0.9  # that of a half-random sample, and nearly that of a random one: what "far out" lies between
_KNOWN = 0.5  # the votes that give a node a value: half of one close marker's


class Suspects(NamedTuple):
    notes: dict[int, Note]
    """By row, for those that need no further proof."""
    aside: list[int]
    """The rows that are too like a parent or an earlier row to be trusted with the draft."""
    lookalikes: dict[int, int]
    """For each row that is as like an earlier one as a repeat would be, the closest such row."""


def by_chance_in(tests: float | np.ndarray) -> float:
    """Minus the log of a probability that is too small to come up among so many tests."""
    return np.log(tests / _FALSE_ALARMS)


def empty(calls: np.ndarray) -> dict[int, Note]:
    """Notes by row, for individuals with far fewer calls than is usual in their population."""
    counts = np.array([np.count_nonzero(row) for row in calls])
    few = (counts == 0) | ((counts < _NEARLY_EMPTY * np.median(counts)) & (np.median(counts) >= _FEW_CALLS))
    return {
        row: Note(Reason.NEARLY_EMPTY, {"missing": float(1 - counts[row] / calls.shape[1])})
        if counts[row]
        else Note(Reason.EMPTY)
        for row in np.flatnonzero(few).tolist()
    }


def _discordant(nodes: Nodes) -> np.ndarray:
    """A mask. Random calls have a discord over 1; where the others' is low, much less is already far out."""
    discord, tested = nodes.discord, nodes.checked >= _FEW_CALLS
    if tested.sum() < _FEW_OTHERS:
        return np.zeros_like(tested)
    typical = np.median(discord[tested])
    spread = _MAD_TO_SD * np.median(abs(discord[tested] - typical))
    spread = spread * np.sqrt(np.maximum(np.median(nodes.checked[tested]) / np.maximum(nodes.checked, 1), 1))
    return tested & (discord > typical + _FAR_OUT * spread) & (discord > np.clip(TIMES_USUAL * typical, *_DISCORD))


def _surprise(similarity: np.ndarray, segments: np.ndarray | float) -> np.ndarray:
    """Minus the log probability that two genomes of so many independent segments are this alike by chance.

    It is the large-deviation rate of a process that flips at random along the genome.
    """
    return segments * (1 - np.sqrt(1 - np.clip(similarity, 0, 1) ** 2))


def _likeness(genomes: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cosines between the columns of (nodes, genomes) over the nodes that both have, and the lesser squared norm."""
    norms = (genomes**2).T @ present
    return genomes.T @ genomes / np.sqrt(norms * norms.T + 1e-9), np.minimum(norms, norms.T)


def _surprises(nodes: Nodes, centred: np.ndarray, present: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Cosines between the columns of (landmarks, genomes), and how surprising each is.

    With few chromosomes, offspring match a parent or each other by chance. So each likeness is weighed by the number
    of independent segments in the genome, which the spread of the likenesses among the first `count` gives.
    """
    votes = abs(nodes.weights) @ present
    known = (votes >= _KNOWN).astype(np.float32)
    genomes = nodes.weights @ centred / np.maximum(votes, _KNOWN) * known
    cosine, norm = _likeness(genomes, known)
    pairs = np.triu_indices(count, 1)
    usual = np.median(norm[pairs])
    # A plant that is heterozygous throughout has a cosine of 0 with every other, as if the genome were endless.
    telling = cosine[pairs][norm[pairs] >= usual]
    segments = 1 / (_MAD_TO_SD * np.median(abs(telling - np.median(telling))) + 1e-6) ** 2
    # On one short chromosome most cosines are 1 or -1, and have no spread. Its nodes then show how few segments it has.
    segments = min(segments, 2 / max(np.mean(nodes.links.r**2) - 1 / count, 2 / len(genomes)))
    # A pair with little to compare, through missing calls or because neither varies, has fewer segments.
    return cosine, _surprise(cosine, segments * np.minimum(norm / max(usual, 1e-9), 1))


def _with_parents(family: Family, landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(landmarks, genomes) centred doses and where they are known, with the two inbred parents last."""
    cross, (doses, present) = family.cross, family.expected_doses(landmarks)
    founders = np.broadcast_to(np.array([0, len(cross.doses) - 1], np.float32), (len(doses), 2))
    present = np.hstack([present, np.ones_like(founders)]).astype(np.float32)
    mean = np.array(cross.start @ np.arange(len(cross.doses)), np.float32)
    return (np.hstack([doses, founders]) - mean) * present, present


def foreign(family: Family, seen: Views) -> Suspects:
    view, nodes = (seen.single, seen.single_nodes) if seen.mostly_single else (seen.match, seen.match_nodes)
    if nodes is None:
        return Suspects({}, [], {})
    rows, count, random = family.individuals, len(family.individuals), _discordant(nodes)
    # In an outbred family phases differ among the markers, and so a parent too ignores linkage.
    genomes = (view.scores.values, view.scores.present)
    cosine, surprise = _surprises(
        nodes, *(genomes if family.cross.is_outbred else _with_parents(family, view.markers)), count
    )
    like = cosine > _ALIKE
    parental = (like[count:, :count] & (surprise[count:, :count] > by_chance_in(count))).any(0)
    earlier = np.triu(like[:count, :count], 1) & np.outer(~random, ~random)
    copied = (earlier & (surprise[:count, :count] > by_chance_in(comb(count, 2)))).any(0)
    later = np.flatnonzero(earlier.any(0))
    closest = (cosine[:count, later] * earlier[:, later]).argmax(0)
    return Suspects(
        dict.fromkeys(rows[random & ~parental].tolist(), Note(Reason.IGNORES_LINKAGE)),
        rows[parental | copied].tolist(),
        dict(zip(rows[later].tolist(), rows[closest].tolist(), strict=True)),
    )
