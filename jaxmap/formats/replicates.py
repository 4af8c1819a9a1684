"""Samples that share a name: one individual typed twice, or two individuals under one label."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from jaxmap.formats.cells import evenly_spread
from jaxmap.formats.evidence import calls_from_likelihoods, capped_reads, likelihoods_from_calls, likelihoods_from_reads
from jaxmap.genetics.genotypes import MISSING, Genotypes
from jaxmap.runtime.wording import listed

_COMPARED_MARKERS = 2000
_WRONG = 0.1  # the share of a sample's calls that may be draws from the family, and so say nothing of it
_MOST_NAMESAKES = 50  # distinct individuals of one name that a further sample is held against


def pooled(samples: Genotypes) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    """The calls, reads and likelihoods of all the samples as one. Calls that tie allow either genotype, or any."""
    calls = calls_from_likelihoods(likelihoods_from_calls(samples.calls & 7).sum(0))
    reads = likelihoods = None
    if samples.likelihoods is not None:
        logs = np.log(np.maximum(samples.likelihoods.astype(np.float32), 1e-7)).sum(0)
        likelihoods = np.exp(logs - logs.max(-1, keepdims=True)).astype(np.float16)
    if samples.reads is not None:
        reads = capped_reads(samples.reads.sum(0, dtype=np.int64))
    if len(samples.individuals) > 1:
        for evidence in (likelihoods, None if reads is None else likelihoods_from_reads(reads)):
            if evidence is not None:
                best = calls_from_likelihoods(evidence)
                calls = np.where(best == MISSING, calls, best)
    if samples.segregation is not None:
        stated = samples.segregation != ""
        allowed = np.bitwise_and.reduce(np.where(samples.calls == MISSING, -1, samples.calls)[:, stated])
        calls[stated] = np.maximum(allowed, MISSING)
    return calls, reads, likelihoods


def merge_replicates(genotypes: Genotypes, parents: Collection[str] = ()) -> Genotypes:
    """With unique names. A parent's samples are pooled even if they disagree, lest one be taken for an offspring."""
    repeats = pd.Index(genotypes.individuals, dtype=object).duplicated(keep=False)
    if not repeats.any():
        return genotypes
    names, taken = genotypes.individuals.copy(), set(genotypes.individuals)
    shares = _Shares(genotypes)
    pools: list[list[int]] = []
    outcomes: dict[str, list[str]] = {}
    for name, rows in pd.Series(np.flatnonzero(repeats)).groupby(names[repeats], sort=False):
        alike = shares.individuals(rows.tolist())
        if len(alike) == 1:
            outcome = "Pooled the samples that share a name, as their calls agree"
        elif name in parents:
            outcome, alike = "Pooled a parent's samples although their calls disagree; check them", [rows.tolist()]
        else:
            outcome = "Numbered the samples that share a name, as their calls disagree"
            free = (f"{name}_{n}" for n in range(1, 2 * len(names) + 1) if f"{name}_{n}" not in taken)
            for members in alike:
                names[members] = next(free)
                taken.add(names[members[0]])
        outcomes.setdefault(outcome, []).append(str(name))
        pools += [members for members in alike if len(members) > 1]

    kept = ~pd.Index(names, dtype=object).duplicated()
    merged, place = replace(genotypes, individuals=names).select(kept), np.cumsum(kept) - 1
    for members in pools:
        row, samples = place[members[0]], genotypes.select(np.array(members))
        for array, values in zip((merged.calls, merged.reads, merged.likelihoods), pooled(samples), strict=True):
            if array is not None:
                array[row] = values
        if merged.phenotypes is not None and samples.phenotypes is not None:
            for label, cells in samples.phenotypes.items():
                merged.phenotypes.loc[row, label] = next(filter(None, cells), "")
    return replace(merged, notes=(*merged.notes, *(f"{what}: {listed(which)}." for what, which in outcomes.items())))


class _Shares:
    """How likely each sample makes each genotype, at some markers, beside that genotype's share of the family."""

    def __init__(self, genotypes: Genotypes) -> None:
        rows, columns = (np.ravel(index) for index in evenly_spread(genotypes.calls.shape, _COMPARED_MARKERS))
        self._some = genotypes.select(markers=columns)
        family = np.stack([self._likelihoods(row) for row in rows[:: len(rows) // 100 + 1]])
        self._usual = np.ones(family.shape[1:], np.float32)
        for _ in range(5):  # EM, since missing and shallow calls would even out a plain mean
            joint = family * self._usual
            self._usual = (joint / joint.sum(2, keepdims=True)).mean(0) + 1e-4
        self._usual /= self._usual.sum(1, keepdims=True)

    def _likelihoods(self, row: int) -> np.ndarray:
        """(markers, 4), over the bits of a call."""
        some = self._some
        calls = some.calls[row]
        values = ((calls[:, None] >> np.arange(4) & 1) | (calls[:, None] == MISSING)).astype(np.float32)
        plain = slice(None) if some.segregation is None else some.segregation == ""
        if some.reads is not None:
            values[plain, :3] = likelihoods_from_reads(some.reads[row, plain])
        elif some.likelihoods is not None:
            values[plain, :3] = some.likelihoods[row, plain]
        values[plain, 3] = 0
        return values + 1e-6

    def individuals(self, rows: list[int]) -> list[list[int]]:
        """The rows in sets, each likelier to be one individual than several sibs."""
        found: list[tuple[list[int], np.ndarray]] = []
        for row in rows:
            ratios = self._likelihoods(row)
            ratios = _WRONG + (1 - _WRONG) * ratios / (ratios * self._usual).sum(1, keepdims=True)
            for members, joint in found[:_MOST_NAMESAKES]:
                if np.log(fit := (joint * ratios).sum(1, keepdims=True)).sum() > -1:
                    members.append(row)
                    joint *= ratios / fit
                    break
            else:
                found.append(([row], self._usual * ratios))
        return [members for members, _ in found]
