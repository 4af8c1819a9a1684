"""Correlation between markers, and the evidence that it is not chance."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

CHI_SQUARE_PER_LOD = 2 * np.log(10)
ALPHA = 0.01  # the chance of any false link among all the pairs of one test


class Scores(NamedTuple):
    """Rows of markers or nodes over individuals."""

    values: np.ndarray
    """float32: doses with mean 0 and variance 1 over the row's calls, and 0 where there is none."""
    present: np.ndarray
    """float32: 1 where there is a call."""
    spread: np.ndarray
    """Each row's standard deviation before scaling, over that expected in the cross."""
    graded: bool = False
    """Whether doses take more than two values, which makes a high correlation stronger evidence."""

    def rows(self, which: np.ndarray) -> Scores:
        return Scores(self.values[which], self.present[which], self.spread[which], self.graded)

    @staticmethod
    def stacked(parts: Sequence[Scores]) -> Scores:
        values, present, spread = map(np.concatenate, zip(*(part[:3] for part in parts), strict=True))
        return Scores(values, present, spread, parts[0].graded)


def standardised(doses: np.ndarray, present: np.ndarray, expected_sd: float = 1.0) -> Scores:
    """Centring each row on its own mean makes correlation a test of independence, which distortion cannot fool."""
    present = present.astype(np.float32, copy=False)
    count = np.maximum(present.sum(1), 1)
    centred = doses - (np.einsum("mi,mi->m", doses, present) / count)[:, None]
    centred *= present
    sd = np.sqrt(np.einsum("mi,mi->m", centred, centred) / count)
    centred *= np.where(sd > 1e-4, 1 / np.maximum(sd, 1e-4), 0)[:, None]
    return Scores(centred, present, sd / np.float32(expected_sd))


def correlation(products: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """From sums of products over `shared` individuals. The extra one keeps a handful of calls from seeming perfect."""
    return np.clip(products / (shared + 1), -1, 1)


def chi_square(r: np.ndarray, shared: np.ndarray, spreads: np.ndarray, graded: bool) -> np.ndarray:
    """The likelihood-ratio statistic for linkage, as a polynomial that is right at r = 0 and r = 1.

    Rows that hardly segregate can agree through a few bad individuals, so they count for less.
    """
    squared = r * r
    growth = 0.5 + 0.58 * squared if graded else 1 / 6 + 0.22 * squared
    return shared * squared * (1 + squared * growth) * np.minimum(spreads / 0.7, 1)


def paired(one: Scores, other: Scores) -> tuple[np.ndarray, np.ndarray]:
    """Correlations of corresponding rows, and their numbers of shared individuals."""
    shared = np.einsum("mi,mi->m", one.present, other.present)
    return correlation(np.einsum("mi,mi->m", one.values, other.values), shared), shared


def decay(r: np.ndarray) -> np.ndarray:
    """The distance that adds up along a line."""
    return -np.log(np.maximum(r, 0.03))


class Links(NamedTuple):
    """Matrices over the rows of some scores, and those of the same or others."""

    r: np.ndarray
    shared: np.ndarray
    chi_square: np.ndarray

    def part(self, rows: np.ndarray, columns: np.ndarray) -> Links:
        return Links._make(table[np.ix_(rows, columns)] for table in self)


def links(scores: Scores, others: Scores | None = None) -> Links:
    others = scores if others is None else others
    shared = scores.present @ others.present.T
    r = correlation(scores.values @ others.values.T, shared)
    return Links(r, shared, chi_square(r, shared, np.outer(scores.spread, others.spread), scores.graded))


def shrunk(links: Links) -> np.ndarray:
    """Correlations for ordering, so that a path follows no chance one between rows that share few individuals."""
    return links.r * links.chi_square / (links.chi_square + 4)


def threshold(tests: float, alpha: float = ALPHA) -> float:
    """The chi-square that one of so many unlinked pairs reaches with probability `alpha`."""
    return NormalDist().inv_cdf(alpha / 2 / max(tests, 1)) ** 2
