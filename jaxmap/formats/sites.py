"""Gather sequenced or arrayed sites, a block at a time, into compact genotypes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.formats import alleles, evidence, limits, text
from jaxmap.formats.options import ReadOptions
from jaxmap.genetics.genotypes import AA, BB, MISSING, Genotypes

T = TypeVar("T")
_BLOCK_CELLS = 2**15
_LEAST_SECOND_ALLELE = 0.1  # of the first one's reads; fewer are errors
_LEAST_PER_READ, _SURE = 0.1, 3.0  # log10 odds. A true read gives 0.3, and some callers cap the sum
_SURE_HOMOZYGOTE = 6  # reads; with fewer, a heterozygote shows one allele more than 3% of the time
_MOST_CONTRADICTED = 0.2  # of the homozygous calls that have reads


class Site(NamedTuple):
    name: str
    contig: str | None
    bp: int | None
    alleles: int
    fault: str = ""
    """Why it is dropped."""


class Observed(NamedTuple):
    """Arrays of (sites, samples, ...)."""

    pairs: np.ndarray
    """The two alleles of each call, -1 where missing."""
    depths: np.ndarray | None
    """The reads of each allele, negative where missing."""
    logs: np.ndarray | None
    """The log10 likelihood of each genotype in VCF's order, NaN where missing."""


@dataclass
class _Block:
    """Sites in rows. A call rests on its reads if it has any, else on its likelihoods if they differ."""

    calls: np.ndarray
    reads: np.ndarray | None
    likelihoods: np.ndarray | None


class Sites:
    """Call `add` for each of the `blocks` in turn, and then `genotypes`."""

    def __init__(self, path: Path, samples: np.ndarray, options: ReadOptions) -> None:
        self._path, self._samples = path, samples
        self._family = alleles.Family(samples, options, str(path))
        self._names: list[str] = []
        self._contigs: list[str | None] = []
        self._bp: list[int | None] = []
        self._contig_names: dict[str | None, str | None] = {}
        self._counts: Counter[str] = Counter()
        self._blocks: list[_Block] = []

    def blocks(self, records: Iterable[T]) -> Iterator[list[T]]:
        rest, size = iter(records), max(_BLOCK_CELLS // len(self._samples), 1)
        return iter(lambda: list(islice(rest, size)), [])

    def add(self, sites: list[Site], observe: Callable[[np.ndarray, int], Observed] | None) -> None:
        """`observe` takes indices among the sites that have no fault, and their number of alleles."""
        start = len(self._names)
        limits.check_size(len(self._samples), start + len(sites), self._path)
        self._names += [site.name for site in sites]
        self._contigs += [self._contig_names.setdefault(site.contig, site.contig) for site in sites]
        self._bp += [site.bp for site in sites]
        self._family.dropped |= {index: site.fault for index, site in enumerate(sites, start) if site.fault}
        if observe is None:
            return
        indices, counts = np.array([(i, site.alleles) for i, site in enumerate(sites, start) if not site.fault]).T
        shape, whole = (len(counts), len(self._samples)), None
        for count in np.unique(counts).tolist():
            rows = np.flatnonzero(counts == count)
            for some in [rows] if count <= 4 else rows[:, None]:  # likelihoods grow as the square of the alleles
                observed = observe(some, count)
                self._forget_made_up_reads(observed)
                if count == 2 and len(some) == len(counts):
                    whole = observed
                    continue
                whole = whole or Observed(
                    np.full((*shape, 2), -1, np.int8), np.full((*shape, 2), -1, np.int32), np.full((*shape, 3), np.nan)
                )
                if count == 2:
                    _store(whole, some, observed)
                for place, row in enumerate(some.tolist() if count > 2 else ()):
                    site = (None if values is None else values[place] for values in observed[1:])
                    _store(whole, row, self._of_two_alleles(indices[row], count, observed.pairs[place], *site))
        assert whole is not None
        kept = np.array([index not in self._family.dropped for index in indices.tolist()])
        self._compact(*(values if values is None or kept.all() else values[kept] for values in whole))

    def genotypes(self) -> Genotypes:
        counts, family = self._counts, self._family
        if counts["contradicted"] > max(_MOST_CONTRADICTED * counts["homozygous"], 1):
            raise InputError(
                f"{self._path}: AD contradicts GT in {counts['contradicted']:,} of the {counts['homozygous']:,} "
                "homozygous calls, as when a program has exchanged REF and ALT in one and not the other. "
                "Give the caller's own file, or remove the wrong field, as by bcftools annotate -x FORMAT/AD."
            )
        names, renamed = text.numbered_repeats(self._names)
        kept = family.kept(len(names))
        calls, reads, likelihoods = self._joined()
        positions = pd.DataFrame({"contig": self._contigs, "bp": pd.array(self._bp, dtype="Int64")})
        genotypes = Genotypes(
            calls,
            names[kept],
            self._samples,
            reads=reads,
            likelihoods=likelihoods,
            positions=positions[kept].reset_index(drop=True) if positions.notna().any(axis=None) else None,
            notes=(*self._notes(reads is not None), *renamed),
            source=str(self._path),
        )
        return family.completed(genotypes, names)

    def _forget_made_up_reads(self, observed: Observed) -> None:
        """In a reference block, GATK gives all the depth to REF, whatever the reads show. Its likelihoods tell."""
        pairs, depths, logs = observed
        if depths is None or logs is None:
            return
        made_up = logs[..., 0] - logs[..., 1] < np.minimum(_LEAST_PER_READ * depths[..., 0], _SURE)
        made_up &= (depths[..., 0] > 0) & (depths[..., 1] == 0)
        made_up[made_up] = (depths[made_up][:, 1:] == 0).all(1)
        pairs[made_up] = depths[made_up] = -1
        self._counts["made up"] += int(made_up.sum())

    def _of_two_alleles(
        self,
        index: int,
        count: int,
        pairs: np.ndarray,
        depths: np.ndarray | None = None,
        logs: np.ndarray | None = None,
    ) -> Observed | None:
        """One site's evidence on its two commonest alleles, if the others are errors. Else the family sees to it."""
        pairs = _likeliest_pairs(count, pairs, depths, logs)
        ranked, segregating = alleles.ranked_alleles(pairs, count, self._family.offspring)
        if segregating > 2:
            self._family.add(index, _seen(pairs, depths), ranked[:segregating])
            return None
        a, b = kept = np.sort(ranked[:2])
        foreign = (pairs >= 0) & (pairs != a) & (pairs != b)
        self._counts["foreign"] += int(foreign.any(1).sum())
        columns = [high * (high + 1) // 2 + low for low, high in ((a, a), (a, b), (b, b))]  # VCF's order of genotypes
        return Observed(
            alleles.renumbered(pairs, kept),
            None if depths is None else np.where(foreign.all(1)[:, None], 0, depths[:, kept]),
            None if logs is None else np.where(foreign.any(1)[:, None], np.nan, logs[:, columns]),
        )

    def _compact(self, pairs: np.ndarray | None, depths: np.ndarray | None, logs: np.ndarray | None) -> None:
        assert pairs is not None
        calls = alleles.biallelic_calls(pairs)
        reads = likelihoods = None
        counted = has_reads = weighed = np.zeros(calls.shape, bool)
        if depths is not None:
            counted = (depths[..., 0] | depths[..., 1]) >= 0
            reads = evidence.capped_reads(np.maximum(depths, 0))
            reads[~counted] = 0
            of_a, of_b = reads[..., 0], reads[..., 1]
            has_reads = (of_a | of_b) > 0
            is_a, is_b = has_reads & (calls == AA), has_reads & (calls == BB)
            self._counts["homozygous"] += int(np.count_nonzero(is_a | is_b))
            self._counts["contradicted"] += int(np.count_nonzero(is_a & (of_a <= of_b) | is_b & (of_b <= of_a)))
            uncalled = has_reads & (calls == MISSING)
            calls[uncalled] = evidence.calls_from_likelihoods(evidence.likelihoods_from_reads(reads[uncalled]))
        if logs is not None:
            weighed = ~has_reads & np.isfinite(logs[..., 0] + logs[..., 1] + logs[..., 2])
            relative = logs[weighed]
            relative = (10 ** (relative - relative.max(-1, keepdims=True))).astype(np.float16)
            best = evidence.calls_from_likelihoods(relative)
            calls[weighed] = np.where((best == MISSING) | (calls[weighed] == MISSING), best, calls[weighed])
            self._counts["likelihoods"] += int(np.count_nonzero(best))
            if best.any():
                likelihoods = np.ones(logs.shape, np.float16)
                likelihoods[weighed] = relative
        # No reads, or flat likelihoods, are no evidence, whatever the call.
        only_called = ~has_reads & ~weighed
        calls[counted & only_called] = MISSING
        self._counts["reads"] += int(np.count_nonzero(has_reads))
        self._counts["calls"] += int(np.count_nonzero(calls * only_called))
        self._blocks.append(_Block(calls, reads if has_reads.any() else None, likelihoods))

    def _joined(self) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
        """Calls, and one kind of evidence for all of them, into which a mixed file's other kinds are converted."""
        counts, shape = self._counts, (len(self._samples), sum(len(block.calls) for block in self._blocks))
        calls = np.empty(shape, np.int8)
        reads = likelihoods = None
        if counts["reads"] > counts["likelihoods"] + counts["calls"]:
            reads = np.zeros((*shape, 2), np.uint8)
        elif counts["reads"] or counts["likelihoods"]:
            likelihoods = np.ones((*shape, 3), np.float16)
        stop = shape[1]
        while self._blocks:
            block = self._blocks.pop()
            columns = slice(stop - len(block.calls), stop)
            stop = columns.start
            if reads is not None:
                reads[:, columns] = _as_reads(block).swapaxes(0, 1)
            if likelihoods is not None:
                likelihoods[:, columns] = _as_likelihoods(block).swapaxes(0, 1)
            calls[:, columns] = block.calls.T
        return calls, reads, likelihoods

    def _notes(self, as_reads: bool) -> tuple[str, ...]:
        counts = self._counts
        notes = []
        kinds = {
            "reads": "read depths (AD)",
            "likelihoods": "likelihoods (PL, GL and the like)",
            "calls": "calls alone (GT)",
        }
        used = [f"{words} in {counts[kind]:,} cells" for kind, words in kinds.items() if counts[kind]]
        if counts["reads"] or counts["likelihoods"]:
            converted = f", all converted to {'read depths' if as_reads else 'likelihoods'}" if len(used) > 1 else ""
            notes.append(f"The evidence is {', '.join(used)}{converted}.")
        if counts["made up"]:
            notes.append(
                f"Ignored AD in {counts['made up']:,} cells whose PL does not bear it out, as where GATK fills in "
                "a reference block."
            )
        if counts["foreign"]:
            notes.append(f"{counts['foreign']:,} calls have a rare third allele, which is ignored.")
        return tuple(notes)


def _store(whole: Observed, rows: np.ndarray | int, part: Observed | None) -> None:
    for buffer, values in zip(whole, part or (), strict=False):
        if buffer is not None and values is not None:
            buffer[rows] = values


def _likeliest_pairs(count: int, pairs: np.ndarray, depths: np.ndarray | None, logs: np.ndarray | None) -> np.ndarray:
    """Each sample's alleles, from its call, else its reads, else its likelihoods."""
    samples = len(pairs)
    best = np.full((samples, 2), -1)
    flat = np.zeros(samples, bool)
    if logs is not None:
        weighed = np.isfinite(logs).all(1)
        flat = weighed & (logs == logs[:, :1]).all(1)
        weighed &= ~flat
        best[weighed] = np.stack(np.tril_indices(count), 1)[logs[weighed].argmax(1)]
    if depths is not None:
        counted = (depths >= 0).all(1)
        top = np.argsort(-np.maximum(depths, 0), 1, kind="stable")[:, :2]
        most, second = np.take_along_axis(depths, top, 1).T
        top[:, 1] = np.where(second > _LEAST_SECOND_ALLELE * most, top[:, 1], top[:, 0])
        best = np.where((counted & (most > 0))[:, None], top, best)
        flat |= counted
    no_evidence = flat & (best[:, 0] < 0)
    return np.where(((pairs < 0).all(1) | no_evidence)[:, None], best, pairs)


def _seen(pairs: np.ndarray, depths: np.ndarray | None) -> np.ndarray:
    """Pairs in which a shallow homozygote shows one allele and leaves the other open."""
    if depths is None:
        return pairs
    shallow = (depths >= 0).all(1) & (depths.sum(1) < _SURE_HOMOZYGOTE) & (pairs[:, 0] == pairs[:, 1])
    return np.stack([pairs[:, 0], np.where(shallow, -1, pairs[:, 1])], 1)


def _without_reads(block: _Block, cells: np.ndarray) -> np.ndarray:
    """The likelihoods of the given cells, which have no reads."""
    likelihoods = evidence.likelihoods_from_calls(block.calls[cells])
    if block.likelihoods is None:
        return likelihoods
    given = block.likelihoods[cells]
    return np.where((given < 1).any(-1, keepdims=True), given, likelihoods)


def _as_reads(block: _Block) -> np.ndarray:
    """No count of reads says "AA or AB, equally", so such calls become missing."""
    reads = np.zeros((*block.calls.shape, 2), np.uint8) if block.reads is None else block.reads
    block.calls[(np.bitwise_count(block.calls) > 1) & ((reads[..., 0] | reads[..., 1]) == 0)] = MISSING
    others = (block.calls != MISSING) & ((reads[..., 0] | reads[..., 1]) == 0)
    reads[others] = evidence.reads_from_likelihoods(_without_reads(block, others))
    return reads


def _as_likelihoods(block: _Block) -> np.ndarray:
    likelihoods = _without_reads(block, np.ones(block.calls.shape, bool)).reshape(*block.calls.shape, 3)
    if block.reads is not None:
        has_reads = block.reads.any(-1)
        likelihoods[has_reads] = evidence.likelihoods_from_reads(block.reads[has_reads])
    return likelihoods
