"""From draws to one map: positions, bins, intervals and length."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

import numpy as np

from jaxmap.genetics.crosses import MAP_FUNCTIONS, MapFunction
from jaxmap.inference.draws import Draw, junctions, occupancy

INTERVAL = (0.025, 0.975)
_NO_EXCESS = 1e-4  # the excess of double junctions is less than the product of the decays on either side
_PASSES = 5
_BLOCK = 2**18  # loci and junctions
_BIN = 0.1  # in junctions: markers whose mean positions are closer than this cannot be ordered


class Positions(NamedTuple):
    """One entry for each marker."""

    cm: np.ndarray
    low: np.ndarray
    high: np.ndarray
    bin: np.ndarray
    by_map: Annotated[np.ndarray, "maps markers"]
    """`cm` is their mean."""


def ranks(draws: Sequence[Draw], reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(draws, markers) ranks, with markers at one locus sharing their mean, and each draw's direction, 1 or -1.

    An order and its mirror are one map, so each draw is turned to run with the markers' `reference` positions.
    """
    result = np.empty((len(draws), len(reference)), np.float32)
    for row, draw in zip(result, draws, strict=True):
        counts = np.bincount(draw.locus)
        row[:] = (counts.cumsum() - (counts + len(row)) / 2).astype(np.float32)[draw.locus]
    direction = np.where(result @ (reference - reference.mean()).astype(np.float32) >= 0, 1, -1)
    result *= direction[:, None].astype(np.float32)
    result += (len(reference) - 1) / 2
    return result, direction


def _in_blocks(draws: Sequence[Draw]) -> Iterator[Sequence[Draw]]:
    """Draws are measured many at once, but a fixed order can have a million loci in each."""
    size = max(_BLOCK // (draws[0].fraction.size + len(draws[0].changes)), 1)
    return (draws[first : first + size] for first in range(0, len(draws), size))


def _occupied_first(markers: np.ndarray) -> np.ndarray:
    """For (draws, loci) numbers of markers: each draw's occupied loci, padded with copies of the last."""
    order = np.argsort(markers == 0, axis=1, kind="stable")
    return np.maximum.accumulate(np.where(np.take_along_axis(markers, order, 1) > 0, order, 0), 1)


def _excess(
    decay: np.ndarray, draws: Sequence[Draw], markers: np.ndarray, map_function: MapFunction
) -> Annotated[np.ndarray, "draws maps loci"]:
    """At each occupied locus, the miscoding that is really double junctions. `markers` is the draws' `occupancy`.

    Junctions of several meioses cluster, so lines have more doubles round a lone marker than a Markov chain expects,
    and it takes the excess for miscoding. Kosambi's function has fewer, and the chain then takes miscalls for doubles.
    Either way, no more is set right than the miscoding that it found, since a rate of nothing hides nothing.
    """
    excess = np.zeros((*decay.shape[:2], markers.shape[1]))
    if not (wide := decay[..., :-1] * decay[..., 1:] > _NO_EXCESS).any():
        return excess
    count, place = (markers > 0).sum(1)[:, None, None], np.arange(markers.shape[1])
    lone = (np.take_along_axis(markers, _occupied_first(markers), 1)[:, None] == 1) & (place < count)
    found, between = np.array([draw.miscoding for draw in draws]), np.zeros(wide.shape)
    # It is the excess of the distances once they have it back. One meiosis with Haldane's function has next to none.
    for _ in range(1 if draws[0].cross.meioses and map_function is MAP_FUNCTIONS["haldane"] else _PASSES):
        whole = _given_back(decay, excess, markers)
        between[wide] = draws[0].cross.excess_doubles(whole[..., :-1][wide], whole[..., 1:][wide], map_function)
        # A marker at an end is taken to have the excess of its neighbour.
        excess = np.take_along_axis(between, np.maximum(np.minimum(place - 1, count - 3), 0), 2) * lone
        mean = excess.mean(1).sum(1) / markers.sum(1)
        excess *= np.minimum(1, found / np.maximum(abs(mean), 1e-12))[:, None, None]
    return excess


def _given_back(decay: np.ndarray, excess: np.ndarray, markers: np.ndarray) -> np.ndarray:
    at_loci, inside = -np.log1p(-2 * excess), np.arange(1, markers.shape[1]) < (markers > 0).sum(1)[:, None, None]
    return np.maximum(decay + (at_loci[..., :-1] + at_loci[..., 1:]) * inside, 0)


def _interval_cm(
    decay: np.ndarray, draws: Sequence[Draw], markers: np.ndarray, map_function: MapFunction
) -> np.ndarray:
    """The (draws, maps, intervals) between occupied loci in cM for one meiosis, with the `_excess` given back."""
    whole = _given_back(decay, _excess(decay, draws, markers, map_function), markers)
    return map_function(draws[0].cross.fraction_at_decay(whole))


def locus_cm(draws: Sequence[Draw], map_function: MapFunction) -> Iterator[np.ndarray]:
    """For each draw, (maps, loci) distances from its first occupied locus, by its own crossovers."""
    cross, individuals = draws[0].cross, draws[0].individuals
    for block in _in_blocks(draws):
        markers = occupancy(block)
        decay = cross.decay(cross.fraction(junctions(block)[0][..., :-1] / individuals))
        distances = np.pad(_interval_cm(decay, block, markers, map_function).cumsum(2), ((0, 0), (0, 0), (1, 0)))
        yield from np.take_along_axis(distances, np.maximum((markers > 0).cumsum(1) - 1, 0)[:, None], 2)


def _by_fractions(draws: Sequence[Draw]) -> Iterator[tuple[np.ndarray, Sequence[Draw], np.ndarray]]:
    """For each block of draws: the decay between occupied loci, the block, and its `occupancy`.

    Lines with several meioses are not Markov, so the gaps between occupied loci are combined before they are converted.
    """
    for block in _in_blocks(draws):
        markers, along = occupancy(block), block[0].cross.decay(np.stack([draw.fraction for draw in block])).cumsum(2)
        yield np.diff(np.take_along_axis(along, _occupied_first(markers)[:, None], 2)), block, markers


def lengths(draws: Sequence[Draw], map_function: MapFunction) -> np.ndarray:
    """Of each draw, from the recombination fractions, which unlike the crossovers carry the sampling error."""
    return np.concatenate([_interval_cm(*block, map_function).sum(2).mean(1) for block in _by_fractions(draws)])


def net_miscoding(draws: Sequence[Draw], map_function: MapFunction) -> np.ndarray:
    """Each draw's mean rate, less what its distances take back."""
    excess = np.concatenate([_excess(*block, map_function).mean(1).sum(1) for block in _by_fractions(draws)])
    return np.maximum([draw.miscoding for draw in draws] - excess / len(draws[0].locus), 0)


def _bins(ordered: np.ndarray, width: float) -> np.ndarray:
    """Cut sorted positions at their widest gaps until no piece is wider than `width`."""
    gaps, starts = np.diff(ordered), np.zeros(len(ordered), int)
    pieces = [(0, len(ordered))]
    while pieces:
        first, end = pieces.pop()
        if ordered[end - 1] - ordered[first] > width:
            cut = first + 1 + int(gaps[first : end - 1].argmax())
            starts[cut] = 1
            pieces += [(first, cut), (cut, end)]
    return starts.cumsum()


def _rising(values: np.ndarray) -> np.ndarray:
    """Sorted and measured from the first: the mean of one parent's positions can waver where it has no crossover."""
    return np.sort(values) - values.min()


def summarise(
    draws: Sequence[Draw],
    reference: np.ndarray,
    twins: np.ndarray,
    map_function: MapFunction,
) -> Positions:
    """Each marker's posterior mean position, and where on that map the middle 95% of its ranks lie.

    Markers with one number in `twins` have the same calls, so their means differ only by Monte Carlo error.
    """
    cross, individuals = draws[0].cross, draws[0].individuals
    rank, direction = ranks(draws, reference)
    mean = np.zeros((len(cross.map_names), len(reference)))
    for draw, sign, along in zip(draws, direction, locus_cm(draws, map_function), strict=True):
        mean += (sign / len(draws) * along).take(draw.locus, 1)
    mean = np.stack([(np.bincount(twins, strand) / np.bincount(twins))[twins] for strand in mean])
    centre = mean.mean(0)
    order = np.argsort(centre, kind="stable")
    one_junction = map_function(cross.fraction(np.array(1 / individuals))) / cross.strands
    bins = np.empty(len(order), int)
    bins[order] = _bins(centre[order], _BIN * float(one_junction))
    sizes = np.bincount(bins)
    by_map = np.stack([_rising(np.bincount(bins, strand) / sizes)[bins] for strand in mean])
    cm = by_map.mean(0)

    # Markers at one locus are in no order, so each takes a random one of their ranks.
    rng = np.random.default_rng(0)
    for row, draw in zip(rank, draws, strict=True):
        row += (rng.random(len(row), np.float32) - 0.5) * np.bincount(draw.locus)[draw.locus]
    rank.sort(0)
    limits = rank[np.clip(np.round(np.array(INTERVAL) * (len(draws) + 1)).astype(int) - 1, 0, len(draws) - 1)]
    low, high = cm[order][np.clip(np.round(limits).astype(int), 0, len(cm) - 1)]
    return Positions(cm, np.minimum(low, cm), np.maximum(high, cm), bins, by_map)
