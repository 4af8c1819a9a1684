"""Tables that give each allele of a call its own column, or its own row."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pandas as pd

from jaxmap.formats.cells import CellCollector, Cells, row_blocks
from jaxmap.formats.codes import kind_of
from jaxmap.formats.options import ReadOptions
from jaxmap.formats.scan import Side
from jaxmap.genetics.crosses import cross_named

_ONE_ALLELE = re.compile(r"[abid]|[acgt]|[acgt]{3,}|\d{1,4}|\d{2,4}\.\d|ins|del", re.I)
_ENDINGS = re.compile(r"[\W_]*(a|al|allele|size)?[\W_]*$", re.I)
_COUNTERPARTS = {("1", "2"), ("0", "1"), ("a", "b"), ("x", "y"), ("", ""), ("", "1"), ("", "2"), ("", "b")}
_COMPARED = 400  # lines on each side
_FEWEST_GAPS, _FEWEST_PAIRS = 10, 5  # where the names do not pair up


def joined(cells: Cells, axis: int) -> Cells:
    """Each two neighbours along an axis as one cell, such as A/G."""
    first, second = (cells.indices[:, i::2] if axis else cells.indices[i::2] for i in (0, 1))
    collector, size = CellCollector(first.shape[1], lambda *_: "the alleles", most_unknown=None), len(cells.codes)
    for rows in row_blocks(first):
        which, keys = pd.factorize((first[rows].astype(np.int64) * size + second[rows]).ravel())
        collector.add(which, [spelled(cells.codes[key // size], cells.codes[key % size]) for key in keys.tolist()])
    return collector.finish()


def spelled(first: str, second: str) -> str:
    if first == second and re.fullmatch(r"-9+", first):  # STRUCTURE's missing allele, which alone is no call
        return "./."
    if first == second != "-" and kind_of(first) == "missing" and not first.isdigit():
        return first
    return f"{first or '.'}/{second or first or '.'}"


def halved(side: Side, names: list[str] | None) -> Side:
    """One entry for each two. A fact that tells the two apart, such as which allele each is, goes."""
    facts = [
        (label, values[::2])
        for label, values in side.facts
        if all(second in (first, "") for first, second in zip(values[::2], values[1::2], strict=True))
    ]
    return replace(side, places=side.places[::2], names=names, facts=facts)


def join_alleles(cells: Cells, down: Side, across: Side, options: ReadOptions) -> tuple[Cells, Side, Side, list[str]]:
    """If every cell is one allele, and the names or the gaps come in twos, the table with one cell for each call."""
    absent = [code in options.missing or kind_of(code) == "missing" for code in cells.codes]
    single = [bool(_ONE_ALLELE.fullmatch(code)) for code in cells.codes]
    if options.codes or cells.counts[~np.logical_or(absent, single)].sum() > 0.02 * cells.counts.sum():
        return cells, down, across, []
    sides = [down, across]
    for axis in (1, 0):
        side = sides[axis]
        if len(side.places) % 2 or len(side.places) < 4:
            continue
        stems = side.names and _stems(side.names)
        some = np.moveaxis(cells.indices, axis, 1)
        some = some[:: len(some) // _COMPARED + 1, :_COMPARED]
        if _pair_up(some, cells.codes, np.array(absent), bool(stems), options):
            sides[axis] = halved(side, stems or (side.names and side.names[::2]))
            note = f"Took each two {side.unit}s for the alleles of one call. If they are not, give --codes."
            return joined(cells, axis), sides[0], sides[1], [note]
    return cells, down, across, []


def named_in_twos(side: Side) -> bool:
    return len(side.places) % 2 == 0 and _stems(side.labels) is not None


def _stems(names: Sequence[str]) -> list[str] | None:
    """What each two names share, if all differ in one way: as m_1 and m_2, m and m.1, or m and nothing."""
    stems, ways = [], set()
    for first, second in zip(names[::2], names[1::2], strict=True):
        if not second or re.fullmatch(r"Unnamed: \d+|X(\.\d+)?|\.\.\.\d+", second):  # as pandas and R fill a blank
            second = first
        stem = "".join(a for a, _ in takewhile(lambda both: both[0] == both[1], zip(first, second, strict=False)))
        way = (first[len(stem) :].lower(), second[len(stem) :].lstrip("._- ").lower())
        ways.add(way)
        if way not in _COUNTERPARTS or len(ways) > 1:
            return None
        stems.append(stem if stem == first else _without_ending(stem))
    return stems if all(stems) and (way == ("", "") or len(set(stems)) == len(stems)) else None


def _without_ending(stem: str) -> str:
    ending = _ENDINGS.search(stem)
    assert ending is not None
    return stem[: ending.start()] if not ending[0][:1].isalpha() else stem.rstrip("._- ")


def _pair_up(indices: np.ndarray, codes: list[str], absent: np.ndarray, named: bool, options: ReadOptions) -> bool:
    """Whether the columns of `indices` are alleles in twos. The two alleles of a call are missing together."""
    is_zero = np.array(codes) == "0"
    is_dose = not {code for code, gap in zip(codes, absent, strict=True) if not gap} - {"0", "1", "2"}
    gaps = (absent | (is_zero & (not is_dose or {"1", "2"} <= set(codes))))[indices]
    first, second, third = gaps[:, 0::2], gaps[:, 1::2], gaps[:, 2::2]
    differ = (indices[:, 0::2] != indices[:, 1::2])[~first & ~second].mean() if (~first & ~second).any() else 0.0
    if differ > 0.2 and options.cross is not None and cross_named(options.cross).doses == (0, 2):
        return False
    if is_dose and {"0", "2"} <= set(codes) and not (differ > 0.2 and "1" in codes):
        return False  # two SNPs of one tag, as dosages
    if named:
        are_sizes = any(len(code) > 1 and code.isdigit() for code in codes)  # a homozygote's second may be empty
        return bool((first & ~second if are_sizes else first ^ second).sum() <= 0.2 * (first | second).sum())
    if first.shape[1] < _FEWEST_PAIRS:
        return False
    # Both alleles of a sample that failed throughout are missing, but so are those of its neighbours.
    together, by_chance = (first & second).sum(), (second[:, :-1] & third).sum()
    if together - by_chance >= max(_FEWEST_GAPS, 0.25 * together):
        return bool(together >= 0.98 * (first | second).sum())
    # Most writers put a heterozygote's alleles in one order. Two markers differ either way round.
    order = np.sign(indices[:, 0::2].astype(int) - indices[:, 1::2]) * ~first
    is_ordered = (abs(order.sum(0)) == abs(order).sum(0)).all() and abs(order).sum() > 50
    return bool((first == second).all() and differ > 0.2 and is_ordered)
