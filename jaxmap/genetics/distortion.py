"""Pearson's test of each marker's calls against the ratios of its cross."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import chdtrc

from jaxmap.genetics.family import Family, tiles
from jaxmap.genetics.genotypes import AA, AB, BB, NOT_AA, NOT_BB, OUTBRED_CALLS
from jaxmap.genetics.outbred import TYPES

_DEEP = 8  # reads, with which a call misses under 1% of the heterozygotes


def _counts(calls: np.ndarray, codes: Iterable[int]) -> np.ndarray:
    return np.stack([(calls == code).view(np.uint8).sum(0, np.int32) for code in codes])


def _test(calls: np.ndarray, ratios: dict[int, float]) -> np.ndarray:
    """The P value of each column among the calls in `ratios`, or NaN if it has none."""
    counts = _counts(calls, ratios)
    expected = np.outer(np.divide(list(ratios.values()), sum(ratios.values())), counts.sum(0))
    statistic = ((counts - expected) ** 2 / np.maximum(expected, 1e-9)).sum(0)
    return np.where(counts.any(0), chdtrc(len(ratios) - 1, statistic), np.nan)


def _fullest(calls: np.ndarray, readings: Sequence[dict[int, float]]) -> np.ndarray:
    """By the first of the readings that covers about the most calls."""
    covered = np.stack([_counts(calls, ratios).sum(0) for ratios in readings])
    return np.choose((covered >= 0.92 * covered.max(0)).argmax(0), [_test(calls, ratios) for ratios in readings])


def _inbred(family: Family, calls: np.ndarray) -> np.ndarray:
    cross = family.cross
    ratios = {1 << dose: float(share) for dose, share in zip(cross.doses, cross.start, strict=True)}
    if len(ratios) == 2:
        return _test(calls, ratios)
    dominant = [{AA: ratios[AA], NOT_AA: 1 - ratios[AA]}, {BB: ratios[BB], NOT_BB: 1 - ratios[BB]}]
    if family.is_soft or not cross.has_many_heterozygotes:  # a shortage of heterozygotes is then no distortion
        del ratios[AB]
    is_dominant = _counts(calls, (NOT_AA, NOT_BB)).sum(0) > np.count_nonzero(calls, axis=0) / 4
    return np.where(is_dominant, _fullest(calls, dominant), _test(calls, ratios))


def _outbred(calls: np.ndarray, types: np.ndarray) -> np.ndarray:
    result = np.empty(len(types))
    for name in set(types):
        readings: list[dict[int, float]] = [{AA: 1, AB: 1}, {AB: 1, BB: 1}, {AA: 1, AB: 2, BB: 1}]
        if name:
            codes = OUTBRED_CALLS[name]
            classes = [[code for code in codes if "-" not in code]] + [["h-", "kk"], ["k-", "hh"]] * (name == "hkxhk")
            readings = [{codes[code]: codes[code].bit_count() for code in reading} for reading in classes]
        result[types == name] = _fullest(calls[:, types == name], readings)
    return result


def _on_x(family: Family, shown: np.ndarray, calls: np.ndarray) -> np.ndarray:
    """As calls of the X's own two states, in the phase that most of them fit."""
    allowed = np.append(1 << family.alleles.doses, 0)[shown[:, family.individuals, None]] & calls != 0
    first, second = np.where(allowed[:2].any(0).sum(0) >= allowed[2:].any(0).sum(0), allowed[:2], allowed[2:])
    return np.select([first & ~second, second & ~first], [AA, BB])


def distortion(family: Family, markers: np.ndarray) -> np.ndarray:
    """The P values of these markers over the individuals in use, or NaN where they cannot be tested."""

    def test(markers: np.ndarray) -> np.ndarray:
        calls, types = family.calls(markers).T, TYPES[family.kinds[markers]]
        if family.alleles.shown is not None:
            calls = _on_x(family, family.alleles.shown, calls)
        elif family.genotypes.reads is not None and family.cross.doses == (0, 1):  # these count the heterozygotes
            calls = calls * ((family.reads(markers).sum(2).T >= _DEEP) | (types != ""))
        return _outbred(calls, types) if family.cross.is_outbred else _inbred(family, calls)

    return np.concatenate([np.zeros(0), *map(test, tiles(markers, len(family.individuals)))])
