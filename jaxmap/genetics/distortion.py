"""Pearson's test of each marker's calls against the ratios of its cross."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from jaxmap.genetics.evidence import Evidence, tiles
from jaxmap.genetics.genotypes import AA, AB, BB, NOT_AA, NOT_BB, OUTBRED_CALLS

_DEEP = 8  # reads, with which a call misses under 1% of the heterozygotes


def _test(calls: np.ndarray, ratios: dict[int, float]) -> np.ndarray:
    """The P value of each column among the calls in `ratios`, or NaN if it has none."""
    counts = np.stack([np.count_nonzero(calls == call, axis=0) for call in ratios])
    expected = np.outer(np.divide(list(ratios.values()), sum(ratios.values())), counts.sum(0))
    statistic = ((counts - expected) ** 2 / np.maximum(expected, 1e-9)).sum(0)
    return np.where(counts.any(0), chdtrc(len(ratios) - 1, statistic), np.nan)


def _fullest(calls: np.ndarray, readings: Sequence[dict[int, float]]) -> np.ndarray:
    """By the first of the readings that covers about the most calls."""
    covered = np.stack([np.isin(calls, list(ratios)).sum(0) for ratios in readings])
    return np.choose((covered >= 0.92 * covered.max(0)).argmax(0), [_test(calls, ratios) for ratios in readings])


def _inbred(evidence: Evidence, calls: np.ndarray) -> np.ndarray:
    cross = evidence.cross
    ratios = {1 << dose: float(share) for dose, share in zip(cross.doses, cross.start, strict=True)}
    if len(ratios) == 2:
        return _test(calls, ratios)
    dominant = [{AA: ratios[AA], NOT_AA: 1 - ratios[AA]}, {BB: ratios[BB], NOT_BB: 1 - ratios[BB]}]
    if evidence.is_soft or not cross.has_many_heterozygotes:  # a shortage of heterozygotes is then no distortion
        del ratios[AB]
    is_dominant = np.isin(calls, (NOT_AA, NOT_BB)).sum(0) > np.count_nonzero(calls, axis=0) / 4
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


def distortion(evidence: Evidence) -> np.ndarray:
    """Each marker's P value over the individuals in use, or NaN where it cannot be tested."""
    genotypes, rows = evidence.genotypes, evidence.individuals
    everything = np.arange(len(genotypes.markers))
    types = np.full(len(everything), "", object) if genotypes.segregation is None else genotypes.segregation

    def test(markers: np.ndarray) -> np.ndarray:
        calls = genotypes.calls.take(markers, 1)[rows]
        if genotypes.reads is not None and evidence.cross.doses == (0, 1):  # these ratios count the heterozygotes
            calls = calls * ((genotypes.reads.take(markers, 1)[rows].sum(2) >= _DEEP) | (types[markers] != ""))
        return _outbred(calls, types[markers]) if evidence.is_outbred else _inbred(evidence, calls)

    return np.concatenate([test(markers) for markers in tiles(everything, len(rows))])
