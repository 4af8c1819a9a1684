"""What the draws say of the order. Markers at one locus are in random order, and an order and its mirror are one."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaln

from jaxmap.inference.draws import evenly
from jaxmap.inference.positions import ranks
from jaxmap.inference.posterior import GroupPosterior

LISTED = 100  # orders of one group
_LEAST_DRAWS, _LEAST_SHARE = 5, 0.001  # of the likeliest order, for orders to count as recurring
_CANDIDATES = 2000  # markers of one group that may enter its framework


class Orders(NamedTuple):
    """The likeliest first."""

    markers: np.ndarray
    """(orders, markers): entries of the group's `markers`."""
    probability: np.ndarray


def _places(group: GroupPosterior, markers: np.ndarray | slice = slice(None)) -> np.ndarray:
    """(draws, markers) numbers that sort as each draw's order does, in either direction."""
    locus = np.stack([draw.locus[markers] for draw in group.draws])
    return locus + np.random.default_rng(0).random(locus.shape)


def _holds(places: np.ndarray) -> np.ndarray:
    """For each draw, whether the columns are in order."""
    steps = np.sign(np.diff(places))
    return (steps == steps[:, :1]).all(1)


def numbered_orders(orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (draws, markers) orders: each draw's number, from 0 for the commonest, and the first `LISTED` orders."""
    orders = np.where((orders[:, 0] < orders[:, -1])[:, None], orders, orders[:, ::-1])
    digest = np.zeros(len(orders), np.uint64)
    factors = np.random.default_rng(0).integers(2**64, size=(orders.shape[1],), dtype=np.uint64)
    for column, factor in zip(orders.T, factors, strict=True):
        digest += column.astype(np.uint64) * factor
    code = pd.factorize(digest)[0]
    by_count = np.argsort(-np.bincount(code), kind="stable")
    example = np.empty(len(by_count), int)
    example[code] = np.arange(len(code))
    return np.argsort(by_count)[code], orders[example[by_count[:LISTED]]]


def likeliest_orders(orders: np.ndarray, reference: np.ndarray) -> Orders | None:
    """Those drawn more than once, turned to run with the `reference` positions. None if orders hardly recur."""
    number, listed = numbered_orders(orders)
    counts = np.bincount(number)[:LISTED]
    if counts[0] < max(_LEAST_DRAWS, _LEAST_SHARE * len(orders)):
        return None
    listed, counts = listed[counts > 1], counts[counts > 1]
    forward = (reference - reference.mean())[listed] @ np.arange(len(reference)) >= 0
    return Orders(np.where(forward[:, None], listed, listed[:, ::-1]), counts / len(orders))


def recurring_orders(group: GroupPosterior) -> Orders | None:
    """A dense group is dismissed on a few draws: its ties alone allow far more orders than there are draws."""
    ties = min(gammaln(np.bincount(draw.locus) + 1).sum() for draw in evenly(group.draws, 4))
    if ties > np.log(100 * len(group.draws)):
        return None
    return likeliest_orders(np.argsort(_places(group)), group.reference)


def orders_table(groups: Mapping[str, tuple[np.ndarray, Orders | None]]) -> pd.DataFrame:
    """A row for each marker of each order, from each group's name, its markers' names and its orders."""
    rows = [
        (group, number, round(float(probability), 6), rank, marker)
        for group, (names, orders) in groups.items()
        if orders is not None
        for number, (order, probability) in enumerate(zip(*orders, strict=True), 1)
        for rank, marker in enumerate(names[order], 1)
    ]
    columns = {"group": str, "order": int, "probability": float, "rank": int, "marker": str}
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)


def precedence(group: GroupPosterior, first: int, second: int) -> float:
    """The probability that one marker comes before another, with each draw turned to run as the map does."""
    direction = ranks(group.draws, group.reference)[1]
    ahead = np.sign([int(draw.locus[second]) - int(draw.locus[first]) for draw in group.draws])
    return float((1 + direction * ahead).mean() / 2)


def fractions_in_order(group: GroupPosterior, order: np.ndarray) -> np.ndarray:
    """(draws, maps, intervals) between some or all of the markers, in the draws that have them in this order."""
    cross, fractions = group.draws[0].cross, []
    for draw, holds in zip(group.draws, _holds(_places(group, order)), strict=True):
        if holds:
            along = cross.decay(draw.fraction).cumsum(1)[:, draw.locus[order]]
            fractions.append(cross.fraction_at_decay(abs(np.diff(along))))
    return np.reshape(fractions, (-1, len(cross.map_names), len(order) - 1))


def _candidates(rank: np.ndarray) -> np.ndarray:
    """Markers by mean rank. Of a great many, the best placed in each of `_CANDIDATES` equal runs."""
    runs = np.array_split(np.argsort(rank.mean(0), kind="stable"), min(rank.shape[1], _CANDIDATES))
    spread = rank.var(0)
    return np.array([run[spread[run].argmin()] for run in runs])


def _leaving_order(rank: np.ndarray) -> Sequence[int]:
    """All but two of the columns, in the order in which to drop them: always one of the least separated neighbours.

    Separation is the mean of a difference in rank over its spread. Unlike a count of reversed draws, it still tells
    pairs apart when no draw reverses any, and a long framework needs every pair to be surer than that.
    """
    mean, covariance = rank.mean(0), np.atleast_2d(np.cov(rank.T))
    variance = covariance.diagonal()
    separation = (mean - mean[:, None]) / np.sqrt(abs(variance + variance[:, None] - 2 * covariance) + 4 / len(rank))
    separation = np.pad(separation, 1, constant_values=np.inf)
    kept, leaving = np.arange(len(separation)), []
    while len(kept) > 4:
        weakest = separation[kept[:-1], kept[1:]].argmin()
        before, *pair, after = kept[weakest - 1 : weakest + 3]
        dropped = weakest + np.minimum(separation[before, pair], separation[pair, after]).argmin()
        leaving.append(kept[dropped] - 1)
        kept = np.delete(kept, dropped)
    return leaving


def verifying_draws(group: GroupPosterior) -> np.ndarray:
    """A mask of the second half of each chain."""
    each = len(group.draws) // group.chains
    return np.arange(len(group.draws)) % each >= each // 2


def framework_of(group: GroupPosterior, probability: float) -> tuple[np.ndarray, float]:
    """Many markers, in an order that holds with this probability, and the share of verifying draws in which it does.

    The first half of each chain ranks the markers, which gives a nested series of subsets. The second half only picks
    how far down the series to go, counting one more draw as a failure, so the choice cannot overfit the draws.
    """
    verifying = verifying_draws(group)
    choosing = [draw for draw, is_verifying in zip(group.draws, verifying, strict=True) if not is_verifying]
    rank = ranks(choosing, group.reference)[0]
    markers = _candidates(rank)
    # Markers at one locus share their mean rank, so each is given a random one.
    sizes = np.stack([np.bincount(draw.locus)[draw.locus[markers]] for draw in choosing])
    leaving = _leaving_order(rank[:, markers] + (np.random.default_rng(1).random(sizes.shape) - 0.5) * (sizes - 1))
    places = _places(group, markers)[verifying]

    def holding(dropped: int) -> int:
        return int(_holds(np.delete(places, leaving[:dropped], 1)).sum())

    dropped = bisect_left(range(len(leaving)), probability * (len(places) + 1), key=holding)
    return np.delete(markers, leaving[:dropped]), holding(dropped) / len(places)
