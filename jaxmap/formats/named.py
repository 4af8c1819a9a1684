"""Calls that name their two alleles: bases, fragment sizes, haplotypes, letters or numbers."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from jaxmap.formats import alleles
from jaxmap.formats.cells import BLOCK_CELLS, Cells
from jaxmap.formats.options import ReadOptions
from jaxmap.genetics.genotypes import Genotypes

Pair = tuple[str, str]
"""In lower case, with "" for an allele that was not seen."""

_ALLELE = r"[acgtn]+|[a-z]\d{0,3}|\d{1,4}(?:\.\d)?|[-+.?]|-9|ins|del|null|hap\d+"
_PLAIN_PAIR = re.compile(rf"(?!\d+:\d\d)(?:{_ALLELE})(?: ?[/|:] ?| )(?:{_ALLELE})|[acgtn]{{2}}|[a-h]{{2}}|[id]{{2}}")
_SEPARATED = re.compile(r"([^\s/|:]+)(?: ?[/|:] ?| )([^\s/|:]*)")
_JOINED = re.compile(r"[acgtn+-]{2}|[a-h]{2}|[id]{2}|[xy]{2}")
_SINGLE = re.compile(r"[acgtn]+|[-+id0]|[1-9]\d{1,3}(\.\d)?|ins|del")
_IUPAC = {"r": "ag", "y": "ct", "s": "cg", "w": "at", "k": "gt", "m": "ac"}
_UNSEEN = {"n", ".", "?", "*", "-9", "na"}
_DASH = "-"
_MANY_OUTBRED = 0.05  # the share of markers with over two alleles that shows an unnamed cross to be outbred
_WIDEST_BLOCK = 256  # markers; with many codes, a block's counts grow as the square of its markers


def is_plain_pair(code: str) -> bool:
    """Whether a cell can hardly be anything but two alleles."""
    code = code.lower()
    return code in _IUPAC or code in ("a", "c", "g", "t") or bool(_PLAIN_PAIR.fullmatch(code))


def pairs_of(counts: Mapping[str, int], absent: Sequence[str] = ()) -> dict[str, Pair]:
    """The alleles of each code that names some. `counts` has the cells of each code, and `absent` more unseen ones."""
    pairs: dict[str, Pair] = {}
    for code in counts:
        if (match := _SEPARATED.fullmatch(code.lower())) and (" " not in match[0] or is_plain_pair(code)):
            pairs[code] = match[1], match[2] or match[1]  # fragment callers leave a homozygote's second empty
    apart = {allele for pair in pairs.values() for allele in pair}
    for code in counts.keys() - pairs.keys():
        word = _IUPAC.get(code.lower(), code.lower())
        if _JOINED.fullmatch(word) and code.lower() not in apart:
            pairs[code] = word[0], word[1]
        elif _SINGLE.fullmatch(word) or code.lower() in apart:
            pairs[code] = code.lower(), code.lower()

    copies: Counter[str] = Counter()
    for code, pair in pairs.items():
        copies.update({allele: counts[code] for allele in pair})
        copies["/".join(sorted(pair))] += counts[code]
    # 0 is an allele beside 1, as in a VCF, and else stands for a missing one, as in PLINK, which then may use 9.
    counts_from_zero = copies["0/1"] > copies["1/2"] or (copies["1"] > 0 and 10 * copies["2"] < copies["0"])
    unseen = {*_UNSEEN, *map(str.lower, absent), "0" if not counts_from_zero else "9" if not copies["8"] else ""}
    unseen |= {allele for allele in copies if len(allele) > 1 and "n" in allele and not allele.strip("acgtn")}
    return {code: ("" if a in unseen else a, "" if b in unseen else b) for code, (a, b) in pairs.items()}


def decode(
    cells: Cells, pairs: Mapping[str, Pair], blank: Genotypes, options: ReadOptions, listed: Sequence[str] | None = None
) -> Genotypes:
    """A and B are a marker's two commonest alleles, in alphabetical order or as `listed` has them, such as "G/A"."""
    family = alleles.Family(blank.individuals, options, blank.source)
    names = sorted({allele for pair in pairs.values() for allele in pair} - {""}, key=lambda name: (len(name), name))
    number = {name: index for index, name in enumerate(names)} | {"": -1}
    numbered = np.array([[number[allele] for allele in pairs.get(code, ("", ""))] for code in cells.codes])
    (individuals, markers), third = cells.indices.shape, 0
    calls = np.empty((individuals, markers), np.int8)
    several: dict[int, tuple[np.ndarray, np.ndarray]] = {}
    step = max(BLOCK_CELLS // individuals, 1) if len(numbered) <= _WIDEST_BLOCK else _WIDEST_BLOCK
    for start in range(0, markers, step):
        columns = slice(start, start + step)
        block = _Block(cells.indices[:, columns], numbered, names, cells.codes, family.offspring)
        block.settle_dashes(listed and listed[columns])
        ranked, segregating = block.ranked()
        for marker in np.flatnonzero(segregating > 2).tolist():
            several[start + marker] = block.pairs(marker), ranked[marker, : segregating[marker]]
        calls[:, columns], foreign = block.calls(ranked, listed and listed[columns])
        third += int(foreign[segregating <= 2].sum())
    if options.cross is not None or len(several) >= _MANY_OUTBRED * markers:
        for index, (site, kept) in several.items():
            family.add(index, site, kept)
        several = {}
    notes = [f"Set {third:,} calls that hold a marker's third base or allele to missing."] if third else []
    if several:
        notes.append(f"Only the two commonest alleles count at {len(several):,} markers. --cross cp would use all.")
    if options.parents is None:
        notes.append("Read alleles with no parents named, so A and B are arbitrary. --parents says whose they are.")
    genotypes = replace(blank, calls=calls, notes=(*blank.notes, *notes))
    kept = family.kept(markers)
    return family.completed(genotypes if kept.all() else genotypes.select(markers=kept), blank.markers)


class _Block:
    """Some markers, with only the codes and alleles that they show. The last allele stands for an unseen one."""

    def __init__(
        self, indices: np.ndarray, numbered: np.ndarray, names: list[str], codes: list[str], offspring: np.ndarray
    ) -> None:
        used = np.arange(len(numbered))
        if len(used) > _WIDEST_BLOCK:
            which, used = pd.factorize(indices.ravel())
            indices = which.reshape(indices.shape)
        shown = np.setdiff1d(numbered[used], -1)
        self._names = [*(names[index] for index in shown.tolist()), "", "", ""]  # so that there always are two
        self._unseen = len(self._names) - 1
        self._pairs = np.where(numbered[used] < 0, self._unseen, np.searchsorted(shown, numbered[used]))
        self._is_deletion = np.array([codes[index] == "-:-" for index in used.tolist()])  # KASP has ? for missing
        self._indices, markers = indices, indices.shape[1]
        self._keys = indices + len(used) * np.arange(markers)

        def counted(keys: np.ndarray) -> np.ndarray:
            return np.bincount(keys.ravel(), minlength=markers * len(used)).reshape(markers, -1).astype(np.float32)

        self._counts = counted(self._keys)
        self._of_offspring = self._counts - counted(self._keys[~offspring])
        self._carries = (self._pairs[..., None] == np.arange(self._unseen)).any(1).astype(np.float32)
        self._is_allele = np.ones((markers, self._unseen + 1), bool)
        self._is_allele[:, -1] = False

    def settle_dashes(self, listed: Sequence[str] | None) -> None:
        """A dash is a missing call, unless it is the deletion of a marker that shows one other allele."""
        if _DASH not in self._names:
            return
        dash, seen = self._names.index(_DASH), self._counts @ self._carries > 0
        others = np.arange(self._unseen) != dash
        beside_another = self._carries[:, dash] * self._carries[:, others].any(1)
        is_insertion = [name == "+" or (len(name) > 1 and not name.strip("acgt")) for name in self._names[:-1]]
        signs = (self._counts @ (beside_another + self._is_deletion) > 0) | (seen & is_insertion).any(1)
        if listed:
            signs = np.array([_DASH in alleles for alleles in listed]) | (seen & is_insertion).any(1)
        self._is_allele[:, dash] = signs & (seen[:, others].sum(1) <= 1)

    def ranked(self) -> tuple[np.ndarray, np.ndarray]:
        """Each marker's alleles, commonest among the offspring first, and how many of them segregate."""
        carriers, anywhere = ((n @ self._carries) * self._is_allele[:, :-1] for n in (self._of_offspring, self._counts))
        called = (self._of_offspring * self._is_allele[:, self._pairs].any(2)).sum(1, keepdims=True)
        return np.lexsort((-anywhere, -carriers)), alleles.segregates(carriers, called).sum(1)

    def pairs(self, marker: int) -> np.ndarray:
        pairs = self._pairs[self._indices[:, marker]]
        return np.where(self._is_allele[marker, pairs], pairs, -1).astype(np.int16)

    def calls(self, ranked: np.ndarray, listed: Sequence[str] | None) -> tuple[np.ndarray, np.ndarray]:
        """With each marker's number of calls that hold a third allele."""
        # Where one allele is shown, it is A.
        shown = (self._counts @ self._carries > 0) & self._is_allele[:, :-1]
        kept = np.sort(np.where(np.take_along_axis(shown, ranked[:, :2], 1), ranked[:, :2], self._unseen - 1))
        for marker, spelled in enumerate(listed or ()):
            if self._names[kept[marker, 1]] == spelled[:1].lower() != "":
                kept[marker] = kept[marker, ::-1]
        is_a, is_b = (self._pairs == allele[:, None, None] for allele in kept.T)
        is_allele = self._is_allele[:, self._pairs]
        foreign = (is_allele & ~is_a & ~is_b).any(2)
        table = alleles.biallelic_calls(np.where(is_allele & ~foreign[..., None], is_b, -1))
        return table.take(self._keys), (self._counts * foreign).sum(1)
