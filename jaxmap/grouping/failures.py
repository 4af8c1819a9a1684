"""Find batches of individuals in which some markers give one call only: a failed plate, or a related cross.

Such markers agree with each other more than with their neighbours, and would be mapped as a second layer of each
chromosome. Linkage too makes some individuals alike, but only along one stretch of one group.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import lgamma
from typing import Annotated

import numpy as np

from jaxmap.genetics.family import Family, tiles
from jaxmap.genetics.genotypes import MISSING
from jaxmap.genetics.miscoding import Failure
from jaxmap.grouping.draft import DraftGroup

_MARKERS, _GROUPS = 128, 16  # enough to show a batch
_PATTERNS = 16  # of each group; the markers of a weaker one are outvoted by their neighbours
_STUCK = 0.95  # the share of a failed assay's calls that are its one call
_MOST = 8  # failures
Calls = Annotated[np.ndarray, "markers individuals"]


def _indicators(calls: Calls) -> Annotated[np.ndarray, "codes markers individuals"]:
    return (calls == np.flatnonzero(np.bincount(calls.ravel())[1:])[:, None, None] + 1).astype(np.float32)


def _centred(calls: Calls) -> np.ndarray:
    shown, called = _indicators(calls), calls != MISSING
    return (shown - shown.sum(2, keepdims=True) / np.maximum(called.sum(1, keepdims=True), 1, dtype="f")) * called


def _patterns(rows: np.ndarray, count: int) -> Annotated[np.ndarray, "patterns individuals"]:
    """The leading right singular vectors, by subspace iteration."""
    basis = rows[:: max(len(rows) // (2 * count), 1)].T
    for _ in range(2):
        basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
    return np.linalg.svd(rows @ basis, full_matrices=False)[2][:count] @ basis.T


def _suspects(groups: Sequence[Calls]) -> Iterator[np.ndarray]:
    """Masks of the individuals that stand out in the patterns that most groups have in common."""
    count = min(_PATTERNS, groups[0].shape[1] // 4 + 1)
    own = [_patterns(np.concatenate(_centred(calls)), count) for calls in groups]
    for pattern in _patterns(np.vstack(own), count)[:2]:
        middle = np.mean(np.quantile(pattern, (0.02, 0.98)))
        yield from (side for side in (pattern > middle, pattern < middle) if 0 < side.mean() < 0.6)


def _gain(is_stuck: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return np.log(np.where(is_stuck, _STUCK / expected, (1 - _STUCK) / (1 - expected)))


def _stuck(calls: Calls, batch: np.ndarray) -> tuple[np.ndarray, Annotated[np.ndarray, "markers"]]:
    """Where each marker has its commonest call in the batch, and the log odds that it is stuck there, on its own."""
    counts = np.stack([(calls[:, batch] == code).sum(1) for code in range(1, max(calls.max(), 1) + 1)])
    is_stuck, called = calls == counts.argmax(0)[:, None] + 1, calls != MISSING
    usual = (is_stuck[:, ~batch].sum(1) + 0.5) / (called[:, ~batch].sum(1) + 1)
    return is_stuck, (_gain(is_stuck, usual[:, None]) * called)[:, batch].sum(1)


def _against_partners(calls: Calls, batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(stuck markers, individuals) log odds against what the closest sound marker predicts, and which one that is."""
    is_stuck, alone = _stuck(calls, batch)
    stuck, sound = np.flatnonzero(alone > np.log(_MARKERS)), np.flatnonzero(alone < 0)
    if not (len(stuck) and len(sound)):
        return np.zeros((0, len(batch))), np.zeros(0, int)
    outside = _centred(calls[:, ~batch])
    outside /= np.sqrt((outside**2).sum((0, 2), keepdims=True) + 1)
    partner = sound[
        (np.einsum("ami,bni->abmn", outside[:, stuck], outside[:, sound], optimize=True) ** 2).sum((0, 1)).argmax(1)
    ]
    cell, called = 16 * np.arange(len(stuck))[:, None] + calls[partner], calls[stuck] != MISSING
    hits, trials = (np.bincount(cell.ravel(), each.ravel())[cell] for each in (is_stuck[stuck], called))
    return _gain(is_stuck[stuck], (hits + 0.5) / (trials + 1)) * called, partner


def _evidence(gains: np.ndarray, partner: np.ndarray) -> float:
    """Stuck markers with one partner may be a stretch of linked ones, so only the best of them counts."""
    best = np.zeros(_MARKERS)
    np.maximum.at(best, partner, gains - np.log(_MARKERS))
    return best.sum()


def _batch(groups: Sequence[Calls]) -> np.ndarray | None:
    """A mask of individuals whose calls, even without the most telling group's, outweigh the choice of so many."""
    for batch in _suspects(groups):
        count = len(batch)
        for _ in range(3):
            found = [_against_partners(calls, batch) for calls in groups]
            batch = sum(gains.sum(0) for gains, _ in found) > np.log(count)
            if batch.all() or not batch.any():
                break
        else:
            *others, _ = sorted(_evidence(gains[:, batch].sum(1), partner) for gains, partner in found)
            if sum(others) > lgamma(count + 1) - lgamma(batch.sum() + 1) - lgamma(count - batch.sum() + 1):
                return batch
    return None


def with_failures(family: Family, groups: Sequence[DraftGroup]) -> Family:
    """The same object if there is none."""
    everything = np.arange(len(family.genotypes.markers))
    while len(groups) > 1 and len(family.errors.failures) < _MOST:
        sample = [family.calls(group.markers[:_MARKERS]) for group in groups[:_GROUPS]]
        if (batch := _batch([calls for calls in sample if calls.any()])) is None:
            break
        odds = np.concatenate([_stuck(family.calls(tile), batch)[1] for tile in tiles(everything, len(batch))])
        failure = Failure(np.flatnonzero(odds > np.log(_MARKERS)), family.individuals[batch])
        family = family.with_errors(failures=(*family.errors.failures, failure))
    return family
