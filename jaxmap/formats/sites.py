"""Gather sequenced or arrayed sites, a block at a time, into compact genotypes."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.formats import alleles, evidence, limits
from jaxmap.formats.options import ReadOptions
from jaxmap.formats.parents import parent_rows
from jaxmap.genetics.genotypes import MISSING, Genotypes

_BLOCK_CELLS = 2**17
_LEAST_SECOND_ALLELE = 0.1  # of the first one's reads; fewer are errors
_LEAST_PER_READ, _SURE = 0.1, 3.0  # log10 odds. A true read gives 0.3, and some callers cap the sum
_SURE_HOMOZYGOTE = 6  # reads; with fewer, a heterozygote shows one allele more than 3% of the time


@dataclass
class _Block:
    """Sites in rows. A call rests on its reads if it has any, else on its likelihoods if they differ."""

    calls: np.ndarray
    reads: np.ndarray | None
    likelihoods: np.ndarray | None


class Sites:
    """Call `add` or `drop` for each site in turn, and then `genotypes`."""

    def __init__(self, path: Path, samples: np.ndarray, options: ReadOptions) -> None:
        self._path, self._samples, self._options = path, samples, options
        self._parents = parent_rows(samples, options.parents, str(path)) if options.parents else ([], [])
        self._offspring = ~np.isin(np.arange(len(samples)), self._parents[0] + self._parents[1])
        self._markers: list[str] = []
        self._contigs: list[str | None] = []
        self._bp: list[int | None] = []
        self._uses: dict[str, int] = {}
        self._contig_names: dict[str | None, str | None] = {}
        self._dropped: dict[str, str] = {}
        self._outbred: dict[int, alleles.Outbred] = {}
        self._counts: Counter[str] = Counter()
        self._blocks: list[_Block] = []
        shape = (max(_BLOCK_CELLS // len(samples), 1), len(samples))
        self._pairs = np.full((*shape, 2), -1, np.int8)
        self._depths = np.full((*shape, 2), -1, np.int32)
        self._logs = np.full((*shape, 3), np.nan, np.float32)
        self._filled = 0

    def drop(self, name: str, reason: str) -> None:
        self._dropped[self._unique(name)] = reason

    def add(
        self,
        name: str,
        contig: str | None,
        bp: int | None,
        count: int,
        pairs: np.ndarray | None,
        depths: np.ndarray | None = None,
        logs: np.ndarray | None = None,
    ) -> None:
        """A site of `count` alleles: each sample's pair of alleles, reads of each, and log10 likelihoods as in VCF."""
        if count > 2:
            if pairs is not None and depths is not None and logs is not None:
                self._forget_made_up_reads(pairs, depths, logs)
            pairs = _likeliest_pairs(len(self._samples), count, pairs, depths, logs)
            ranked, segregating = alleles.ranked_alleles(pairs, count, self._offspring)
            if segregating > 2:
                if self._options.cross not in (None, "cp"):
                    return self.drop(name, "more than two alleles segregate, which inbred parents cannot give")
                site = alleles.outbred_site(_seen(pairs, depths), ranked[:segregating], self._offspring, self._parents)
                if site is None:
                    return self.drop(name, "its three or more alleles fit no mating of two parents")
                self._outbred[len(self._markers)] = site
                pairs = depths = logs = None
            else:
                pairs, depths, logs = self._of_two_alleles(np.sort(ranked[:2]), pairs, depths, logs)
        for buffer, values in ((self._pairs, pairs), (self._depths, depths), (self._logs, logs)):
            if values is not None:
                buffer[self._filled] = values
        self._markers.append(self._unique(name))
        self._contigs.append(self._contig_names.setdefault(contig, contig))
        self._bp.append(bp)
        self._filled += 1
        if self._filled == len(self._pairs):
            self._compact()

    def genotypes(self) -> Genotypes:
        if not self._markers:
            causes = "; ".join(f"{count:,}: {why}" for why, count in Counter(self._dropped.values()).most_common(3))
            raise InputError(f"{self._path}: has no usable site ({causes or 'it lists none'}). Check how it was made.")
        self._compact()
        calls, reads, likelihoods = self._joined()
        segregation = np.full(len(self._markers), "", object)
        for marker, site in self._outbred.items():
            segregation[marker], calls[:, marker] = site.segregation, site.calls
        positions = pd.DataFrame({"contig": self._contigs, "bp": pd.array(self._bp, dtype="Int64")})
        return Genotypes(
            calls,
            np.array(self._markers, object),
            self._samples,
            reads=reads,
            likelihoods=likelihoods,
            segregation=segregation if self._outbred else None,
            positions=positions if positions.notna().any(axis=None) else None,
            dropped=self._dropped,
            notes=self._notes(reads is not None),
            source=str(self._path),
        )

    def _of_two_alleles(
        self, kept: np.ndarray, pairs: np.ndarray, depths: np.ndarray | None, logs: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
        """The evidence on the `kept` alleles, at a site whose others are errors."""
        a, b = kept
        foreign = (pairs >= 0) & (pairs != a) & (pairs != b)
        self._counts["foreign"] += int(foreign.any(1).sum())
        columns = [high * (high + 1) // 2 + low for low, high in ((a, a), (a, b), (b, b))]  # VCF's order of genotypes
        return (
            alleles.renumbered(pairs, kept),
            None if depths is None else np.where(foreign.all(1)[:, None], 0, depths[:, kept]),
            None if logs is None else np.where(foreign.any(1)[:, None], np.nan, logs[:, columns]),
        )

    def _forget_made_up_reads(self, pairs: np.ndarray, depths: np.ndarray, logs: np.ndarray) -> None:
        """In a reference block, GATK gives all the depth to REF, whatever the reads show. Its likelihoods tell."""
        against_heterozygote = logs[..., 0] - logs[..., 1]
        made_up = against_heterozygote < np.minimum(_LEAST_PER_READ * depths[..., 0], _SURE)
        made_up[made_up] = (depths[made_up][:, 0] > 0) & (depths[made_up][:, 1:] == 0).all(1)
        pairs[made_up] = depths[made_up] = -1
        self._counts["made up"] += int(made_up.sum())

    def _unique(self, name: str) -> str:
        """Split multi-allelic sites, and SNPs of one tag, often share a name."""
        unique = name
        while unique in self._uses:
            self._uses[name] += 1
            unique = f"{name}_{self._uses[name]}"
        self._uses[unique] = 1
        self._counts["renamed"] += unique != name
        limits.check_size(0, len(self._uses), self._path)
        return unique

    def _compact(self) -> None:
        limits.check_size(len(self._samples), len(self._markers), self._path)
        pairs, depths, logs = (buffer[: self._filled] for buffer in (self._pairs, self._depths, self._logs))
        self._forget_made_up_reads(pairs, depths, logs)
        calls = alleles.biallelic_calls(pairs)
        counted = (depths[..., 0] >= 0) & (depths[..., 1] >= 0)
        reads = evidence.capped_reads(depths * counted[..., None])
        has_reads = (reads[..., 0] | reads[..., 1]) > 0
        uncalled = has_reads & (calls == MISSING)
        calls[uncalled] = evidence.calls_from_likelihoods(evidence.likelihoods_from_reads(reads[uncalled]))

        weighed = ~has_reads & np.isfinite(logs[..., 0] + logs[..., 1] + logs[..., 2])
        relative = logs[weighed]
        relative = (10 ** (relative - relative.max(-1, keepdims=True))).astype(np.float16)
        best = evidence.calls_from_likelihoods(relative)
        # No reads, or flat likelihoods, are no evidence, whatever the call.
        calls[counted & ~has_reads & ~weighed] = MISSING
        calls[weighed] = np.where((best == MISSING) | (calls[weighed] == MISSING), best, calls[weighed])
        likelihoods = None
        if best.any():
            likelihoods = np.ones(logs.shape, np.float16)
            likelihoods[weighed] = relative

        self._counts["reads"] += int(np.count_nonzero(has_reads))
        self._counts["likelihoods"] += int(np.count_nonzero(best))
        self._counts["calls"] += int(np.count_nonzero(calls[~has_reads & ~weighed]))
        self._blocks.append(_Block(calls, reads if has_reads.any() else None, likelihoods))
        pairs[:], depths[:], logs[:], self._filled = -1, -1, np.nan, 0

    def _joined(self) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
        """Calls, and one kind of evidence for all of them, into which a mixed file's other kinds are converted."""
        counts, shape = self._counts, (len(self._samples), len(self._markers))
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
        notes = [f"Dropped {count:,} sites: {why}." for why, count in Counter(self._dropped.values()).most_common()]
        kinds = {"reads": "read depths (AD)", "likelihoods": "likelihoods (PL or GL)", "calls": "calls alone (GT)"}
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
        if counts["renamed"]:
            notes.append(f"{counts['renamed']:,} sites repeat an earlier name, and have _2, _3 and so on added.")
        if self._outbred:
            notes.append(f"{len(self._outbred):,} sites segregate three or four alleles, as in an outbred family.")
        if unknown := sum(not site.sexes_known for site in self._outbred.values()):
            notes.append(f"At {unknown:,} of those, no parent's call tells the mother's alleles from the father's.")
        return tuple(notes)


def _likeliest_pairs(
    samples: int, count: int, pairs: np.ndarray | None, depths: np.ndarray | None, logs: np.ndarray | None
) -> np.ndarray:
    """Each sample's alleles, from its call, else its reads, else its likelihoods."""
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
    if pairs is None:
        return best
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
