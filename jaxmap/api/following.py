"""Place new markers against each draw of a finished group, at its loci and inside its gaps.

The chains' own placement knows loci alone. Against one guess at where a wide gap's crossovers lie, a marker always
fits a flank best, so here their places are summed out.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from jaxmap.api.locating import SURVEY_ERROR, Loci, indicators, occupied_loci
from jaxmap.genetics.family import ByState, Family, tiles
from jaxmap.genetics.miscoding import chance_of_random, miscoded
from jaxmap.results.estimate import MappedGroup
from jaxmap.runtime.parallel import in_parallel

_WIDE = 3  # crossovers in a gap, from which a marker can be seen to lie within it
_POINTS = (0.2, 0.4, 0.6, 0.8)  # shares of such a gap
_SETTLING = 4  # draws on which a marker's miscoding rate and its band of loci are found
_NEGLIGIBLE = 20.0  # nats
_PRIOR_CALLS = 10  # the weight of the group's miscoding rate in a marker's own


class Followed(NamedTuple):
    locus: Annotated[np.ndarray, "draws markers"]
    """The nearest."""
    cm: Annotated[np.ndarray, "draws markers"]
    error: Annotated[np.ndarray, "markers"]


def _scores(logs: ByState, states: np.ndarray) -> tuple[np.ndarray, Annotated[np.ndarray, "markers places"]]:
    """Places, in units of loci, and log-likelihoods below each marker's best.

    At a share t of a gap, an individual that recombines there has the far side's state with probability t.
    """
    at_loci = ((logs[1:] - logs[0]) @ indicators(states, len(logs))[1:]).sum(0)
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


def _at(likelihood: ByState, states: np.ndarray, place: np.ndarray) -> Annotated[np.ndarray, "markers individuals"]:
    """Each call's likelihood for what is inherited at its marker's place."""
    near, far = (
        np.take_along_axis(likelihood, states[side(place).astype(int)][None], 0)[0] for side in (np.floor, np.ceil)
    )
    return near + (far - near) * (place % 1).astype(np.float32)[:, None]


def _around(loci: Loci, low: float, high: float) -> Loci:
    """Those from `low` to `high` cM, and the next on each side."""
    outside = np.maximum(np.maximum(low - loci.cm, loci.cm - high), 0)
    near = np.flatnonzero(outside == outside.min())
    return Loci._make(values[max(near[0] - 1, 0) : near[-1] + 2] for values in loci)


def _cm_at(loci: Loci, places: np.ndarray) -> np.ndarray:
    return np.interp(places, np.arange(len(loci.cm)), loci.cm)


def follow_draws(
    family: Family, group: MappedGroup, markers: np.ndarray, coding: np.ndarray, rng: np.random.Generator
) -> Followed:
    """It is faster when the markers are roughly in order, since neighbours then share a narrow band of loci."""
    typical = float(np.mean([draw.miscoding for draw in group.posterior.draws]))
    draws = [occupied_loci(group, draw) for draw in group.posterior.draws]

    def follow(job: tuple[np.ndarray, np.random.Generator]) -> Followed:
        rows, own_rng = job
        likelihood, genotypes = family.by_state(markers[rows], coding[rows]), family.genotype_counts(markers[rows])
        called, error, reached = family.has_call(markers[rows]), np.full(len(rows), SURVEY_ERROR), []

        def blurred(likelihood: np.ndarray, error: np.ndarray) -> np.ndarray:
            return miscoded(likelihood, chance_of_random(error, genotypes).astype(np.float32)[:, None])

        for number in np.linspace(0, len(draws) - 1, _SETTLING).astype(int):
            places, scores = _scores(np.log(blurred(likelihood, error)), draws[number].states)
            reached.append(_cm_at(draws[number], places[scores.max(0) > -_NEGLIGIBLE]))
            own = _at(likelihood, draws[number].states, _drawn(places, scores, own_rng))
            wrong = ((1 - (1 - error[:, None]) * own / blurred(own, error)) * called).sum(1)
            error = np.clip((wrong + _PRIOR_CALLS * typical) / (called.sum(1) + _PRIOR_CALLS), 1e-4, 0.49)

        band, logs = np.concatenate(reached), np.log(blurred(likelihood, error))
        locus, cm = np.empty((len(draws), len(rows)), np.int32), np.empty((len(draws), len(rows)))
        for number, whole in enumerate(draws):
            loci = _around(whole, band.min(), band.max())
            place = _drawn(*_scores(logs, loci.states), own_rng)
            locus[number], cm[number] = loci.number[np.round(place).astype(int)], _cm_at(loci, place)
        return Followed(locus, cm, error)

    parts = list(tiles(np.arange(len(markers)), 4 * max(draws[0].states.shape)))
    followed = in_parallel(follow, list(zip(parts, rng.spawn(len(parts)), strict=True)))
    return Followed._make(map(np.hstack, zip(*followed, strict=True)))
