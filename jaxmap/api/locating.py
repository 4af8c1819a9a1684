"""Where markers that the chains never saw lie on a fit's groups, given its draws of the inherited states."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxmap.genetics import codings
from jaxmap.genetics.evidence import Evidence, tiles
from jaxmap.genetics.linkage import threshold
from jaxmap.inference.draws import Draw
from jaxmap.inference.positions import ranks
from jaxmap.results.estimate import MappedGroup
from jaxmap.runtime.parallel import in_parallel

_SURVEYED_LOCI = 48  # in each group, to choose among the groups
_SURVEY_ERROR = 0.08  # generous, since it also stands for the distance to the nearest of those loci
_WIDE = 3  # crossovers in a gap, from which a marker can be seen to lie within it
_POINTS = (0.2, 0.4, 0.6, 0.8)  # shares of such a gap
_SETTLING = 4  # draws on which a new marker's miscoding rate and its band of loci are found
_NEGLIGIBLE = 20.0  # nats
_PRIOR_CALLS = 10  # the weight of the group's miscoding rate in a new marker's own


class Located(NamedTuple):
    """One entry for each marker."""

    group: np.ndarray
    coding: np.ndarray
    cm: np.ndarray
    """Rough."""
    linked: np.ndarray


class _Loci(NamedTuple):
    """The loci of one draw that hold markers, in order."""

    number: np.ndarray
    cm: np.ndarray
    """On the reported map."""
    states: np.ndarray
    """(loci, individuals)."""

    def around(self, low: float, high: float) -> _Loci:
        """Those from `low` to `high` cM, and the next on each side."""
        outside = np.maximum(np.maximum(low - self.cm, self.cm - high), 0)
        near = np.flatnonzero(outside == outside.min())
        return _Loci(*(values[max(near[0] - 1, 0) : near[-1] + 2] for values in self))


def _loci(group: MappedGroup, draw: Draw, individuals: int) -> _Loci:
    (rank,), _ = ranks([draw], group.posterior.reference)
    occupied, first = np.unique(draw.locus, return_index=True)
    cm = np.interp(rank[first], np.arange(len(rank)), np.sort(group.positions.cm))
    return _Loci(occupied, cm, draw.states(individuals)[occupied])


def _likelihoods(shares: np.ndarray, error: np.ndarray | float, classes: np.ndarray) -> np.ndarray:
    other = (error / (classes - 1)).astype(np.float32)[:, None]
    return other + (1 - other * classes[:, None].astype(np.float32)) * shares


def _indicators(states: np.ndarray, count: int) -> np.ndarray:
    """(states, individuals, loci) from (loci, individuals)."""
    return (np.arange(count)[:, None, None] == states.T).astype(np.float32)


def _candidates(evidence: Evidence, markers: np.ndarray) -> np.ndarray:
    """bool (codings, markers)."""
    if not evidence.is_outbred:
        return np.ones((2, len(markers)), bool)
    every = np.arange(len(evidence.codings))
    biallelic = (every < codings.STATED) & (np.ptp(evidence.codings, axis=1) > 0) & ~codings.HEMIZYGOUS.any(1)
    stated = (every >= codings.STATED) & (every < codings.STATED + 4)
    return np.where(evidence.kinds[markers] > 0, stated[:, None], biallelic[:, None])


def _unlinked(likelihoods: np.ndarray) -> np.ndarray:
    """Each marker's log-likelihood under its own frequencies of the classes, so that distortion is no linkage."""
    frequencies = np.ones((*likelihoods.shape[:2], 1), np.float32)
    for _ in range(8):
        weighted = frequencies * likelihoods
        frequencies = (weighted / weighted.sum(0)).mean(2, keepdims=True)
    return np.log((frequencies * likelihoods).sum(0)).sum(1)


def locate(evidence: Evidence, groups: Sequence[MappedGroup], markers: np.ndarray) -> Located:
    """Each marker's likeliest group and coding, and whether it is linked there beyond chance."""
    count, parts = len(evidence.individuals), []
    for number, group in enumerate(groups):
        loci = _loci(group, group.posterior.draws[-1], count)
        spaced = np.unique(np.round(loci.cm / (loci.cm.max() + 1e-9) * _SURVEYED_LOCI), return_index=True)[1]
        parts.append((np.full(len(spaced), number), loci.cm[spaced], loci.states[spaced]))
    owner, position, states = map(np.concatenate, zip(*parts, strict=True))
    indicators = _indicators(states, evidence.cross.states)

    def survey(tile: np.ndarray) -> Located:
        likelihoods = _likelihoods(evidence.shares(tile), _SURVEY_ERROR, evidence.classes(tile))
        sums = np.log(likelihoods)[:, None] @ indicators
        candidates = _candidates(evidence, tile)
        tried = np.flatnonzero(candidates.any(1))
        scores = np.stack([sums[evidence.codings[coding], np.arange(len(indicators))].sum(0) for coding in tried], 1)
        scores = np.where(candidates[tried].T[..., None], scores, -np.inf).reshape(len(tile), -1)
        coding, locus = np.divmod(scores.argmax(1), len(owner))
        linked = 2 * (scores.max(1) - _unlinked(likelihoods)) > threshold(scores.shape[1] / 2, 0.05)
        return Located(owner[locus], tried[coding].astype(np.int8), position[locus], linked)

    found = in_parallel(survey, list(tiles(markers, 4 * max(count, len(owner)))))
    return Located(*map(np.concatenate, zip(*found, strict=True)))


def _scores(logs: np.ndarray, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Places, in units of loci, and (markers, places) log-likelihoods below each marker's best.

    The places are the loci, and points within each wide gap. At a share t of a gap, an individual that recombines
    there has the far side's state with probability t.
    """
    at_loci = ((logs[1:] - logs[0]) @ _indicators(states, len(logs))[1:]).sum(0)
    differs = states[1:] != states[:-1]
    gap, individual = np.nonzero(differs & (differs.sum(1, keepdims=True) >= _WIDE))
    gaps, starts = np.unique(gap, return_index=True)
    odds = np.expm1(logs[states[gap + 1, individual], :, individual] - logs[states[gap, individual], :, individual])
    inside = [at_loci[:, gaps] + np.add.reduceat(np.log1p(t * odds), starts).T for t in _POINTS if len(gaps)]
    scores = np.hstack([at_loci, *inside])
    places = np.concatenate([np.arange(len(states)), *(gaps + t for t in _POINTS)])
    return places, np.maximum(scores - scores.max(1, keepdims=True), -2 * _NEGLIGIBLE)  # exp is slow on the tiny


def _drawn(places: np.ndarray, scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    running = np.exp(scores).cumsum(1)
    return places[(running < (1 - rng.random((len(scores), 1), np.float32)) * running[:, -1:]).sum(1)]


def _share_at(shares: np.ndarray, states: np.ndarray, place: np.ndarray) -> np.ndarray:
    """(markers, individuals): each call's share for what is inherited at its marker's place."""
    near, far = (
        np.take_along_axis(shares, states[side(place).astype(int)][None], 0)[0] for side in (np.floor, np.ceil)
    )
    return near + (far - near) * (place % 1).astype(np.float32)[:, None]


def follow_draws(
    evidence: Evidence, group: MappedGroup, markers: np.ndarray, coding: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each marker's nearest locus and its cM in each of the group's draws, as (draws, markers), and its miscoding rate.

    It is faster when the markers are roughly in order, since neighbours then share a narrow band of loci.
    """
    typical = float(np.mean([draw.miscoding for draw in group.posterior.draws]))
    draws = [_loci(group, draw, len(evidence.individuals)) for draw in group.posterior.draws]

    def cm_at(loci: _Loci, places: np.ndarray) -> np.ndarray:
        return np.interp(places, np.arange(len(loci.cm)), loci.cm)

    def follow(job: tuple[np.ndarray, np.random.Generator]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, own_rng = job
        shares, classes = evidence.by_state(markers[rows], coding[rows]), evidence.classes(markers[rows])
        called, error, reached = evidence.has_call(markers[rows]), np.full(len(rows), _SURVEY_ERROR), []
        for number in np.linspace(0, len(draws) - 1, _SETTLING).astype(int):
            places, scores = _scores(np.log(_likelihoods(shares, error, classes)), draws[number].states)
            reached.append(cm_at(draws[number], places[scores.max(0) > -_NEGLIGIBLE]))
            share = _share_at(shares, draws[number].states, _drawn(places, scores, own_rng))
            wrong = ((1 - (1 - error[:, None]) * share / _likelihoods(share, error, classes)) * called).sum(1)
            error = np.clip((wrong + _PRIOR_CALLS * typical) / (called.sum(1) + _PRIOR_CALLS), 1e-4, 0.49)

        band, logs = np.concatenate(reached), np.log(_likelihoods(shares, error, classes))
        locus, cm = np.empty((len(draws), len(rows)), np.int32), np.empty((len(draws), len(rows)))
        for number, whole in enumerate(draws):
            loci = whole.around(band.min(), band.max())
            place = _drawn(*_scores(logs, loci.states), own_rng)
            locus[number], cm[number] = loci.number[np.round(place).astype(int)], cm_at(loci, place)
        return locus, cm, error

    parts = list(tiles(np.arange(len(markers)), 4 * max(draws[0].states.shape)))
    locus, cm, error = zip(*in_parallel(follow, list(zip(parts, rng.spawn(len(parts)), strict=True))), strict=True)
    return np.hstack(locus), np.hstack(cm), np.hstack(error)
