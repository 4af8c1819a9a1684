"""The inherited states along a sketched group, by one forward-backward pass over its bins."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from jaxmap.genetics import miscoding
from jaxmap.genetics.family import Family
from jaxmap.grouping.draft import DraftGroup

MISCODING = 0.04  # generous, since it also stands for the roughness of the positions
_WIDTH = 0.025  # of a bin, in units of `Cross.decay`: 1.25 cM for one meiosis
_MOST_BINS = 256  # which bounds the work on a stretched draft


class Consensus(NamedTuple):
    position: np.ndarray
    """Of each bin."""
    states: np.ndarray
    """float32 (states, bins, individuals) probabilities."""
    pairs: np.ndarray
    """(bins - 1, states, states): the shares of individuals with each two states on either side of a step."""

    def nearest(self, position: np.ndarray) -> np.ndarray:
        return np.searchsorted((self.position[1:] + self.position[:-1]) / 2, position)

    def members(self, position: np.ndarray) -> np.ndarray:
        """(bins, markers): 1 in the bin that is nearest to each marker."""
        return (self.nearest(position) == np.arange(len(self.position))[:, None]).astype(np.float32)


def miscoded(likelihood: np.ndarray, genotypes: np.ndarray) -> np.ndarray:
    return miscoding.miscoded(likelihood, miscoding.chance_of_random(MISCODING, genotypes).astype(np.float32)[:, None])


def likelihoods(family: Family, sketch: DraftGroup) -> np.ndarray:
    """(states, markers, individuals)."""
    return miscoded(family.by_state(sketch.markers, sketch.coding), family.genotype_counts(sketch.markers))


def binned_logs(family: Family, sketch: DraftGroup, bins: Consensus) -> np.ndarray:
    """(states, bins, individuals): the log-likelihood of the calls in each bin."""
    return (bins.members(sketch.position) @ np.log(likelihoods(family, sketch))).astype(float)


def bin_scores(family: Family, group: DraftGroup, along: Consensus) -> np.ndarray:
    """(markers, bins): the expected log-likelihood of each marker's calls in each bin."""
    bins = along.states.swapaxes(0, 1).reshape(len(along.position), -1)
    return np.log(likelihoods(family, group)).swapaxes(0, 1).reshape(len(group.markers), -1) @ bins.T


def filtered(belief: np.ndarray, calls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (states, individuals) belief given these likelihoods, and the probability of the calls."""
    joint = belief * calls
    return joint / (total := joint.sum(0)), total


def forward(start: np.ndarray, steps: Iterable[np.ndarray], emission: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What `filtered` gives at each bin of a (bins, states, individuals) emission, with `steps` between the bins."""
    found = [filtered(start[:, None], emission[0])]
    for step, calls in zip(steps, emission[1:], strict=False):
        found.append(filtered(step.T @ found[-1][0], calls))
    beliefs, totals = map(np.stack, zip(*found, strict=True))
    return beliefs, totals


def consensus(
    family: Family, sketch: DraftGroup, first: int | None = None, position: np.ndarray | None = None
) -> Consensus:
    """From the `first` markers, or else those that the chains will sample. The bins are even, unless given."""
    cross, sampled = family.cross, sketch.rows(slice(first or sketch.sampled))
    if position is None:
        low, span = sketch.position.min(), max(np.ptp(sketch.position), _WIDTH)
        position = np.linspace(low, low + span, min(int(span / _WIDTH) + 1, _MOST_BINS))
    states = np.empty((cross.states, len(position), len(family.individuals)), np.float32)
    result = Consensus(position, states, np.empty((len(position) - 1, cross.states, cross.states)))
    logs = binned_logs(family, sampled, result)
    emission = np.exp(logs - logs.max(0)).swapaxes(0, 1)
    steps = cross.state_transition(cross.fraction_at_decay(np.diff(position)))

    ahead, _ = forward(cross.state_start, steps, emission)
    states[:, -1], behind = ahead[-1], np.ones_like(ahead[-1])
    for number, step in reversed(list(enumerate(steps))):
        beyond = behind * emission[number + 1]
        behind = step @ beyond
        total = (ahead[number] * behind).sum(0)
        behind /= total
        states[:, number] = ahead[number] * behind
        result.pairs[number] = step * (ahead[number] @ (beyond / total).T) / len(total)
    return result


def from_the_others(
    family: Family, sketch: DraftGroup, along: Consensus, rows: np.ndarray, first: int | None = None
) -> np.ndarray:
    """(states, rows, individuals): the probabilities at some of a sketch's markers, without each one's own calls.

    `first` is how many of its markers made the consensus, if not those that the chains sample.
    """
    states = along.states[:, along.nearest(sketch.position[rows])]
    counted = rows < (sketch.sampled if first is None else first)
    states[:, counted] /= likelihoods(family, sketch.rows(rows[counted]))
    return states / states.sum(0)
