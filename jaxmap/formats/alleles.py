"""From pairs of alleles to calls, at sites that may have more than two alleles.

A pair holds allele numbers from 0, and -1 for an allele that was not seen.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from jaxmap.errors import InputError
from jaxmap.formats.options import ReadOptions
from jaxmap.formats.parents import parent_rows
from jaxmap.genetics.genotypes import AA, AB, AC, AD, ANY_OUTBRED, BB, BC, BD, MISSING, NOT_AA, NOT_BB, Genotypes

RARE = 0.1
"""An allele that fewer of the called offspring carry is an error. In a full-sib family half of them carry each."""
_FITTING = 0.8  # the share of calls that a segregation type must explain
_CALL_OF_PAIR = np.array([[MISSING, NOT_BB, NOT_AA], [NOT_BB, AA, AB], [NOT_AA, AB, BB]], np.int8)  # from -1


class Outbred(NamedTuple):
    segregation: str
    calls: np.ndarray
    sexes_known: bool
    """False if the calls fit as well with mother and father exchanged."""


class Family:
    """Who the parents are, and what becomes of each marker at which more than two alleles segregate."""

    def __init__(self, samples: np.ndarray, options: ReadOptions, source: str) -> None:
        self._source, self._may_be_outbred = source, options.cross in (None, "cp")
        self._parents = parent_rows(samples, options.parents, source) if options.parents else ([], [])
        self.offspring = ~np.isin(np.arange(len(samples)), self._parents[0] + self._parents[1])
        self.dropped: dict[int, str] = {}
        """Reasons, by the marker's place in the source."""
        self._outbred: dict[int, Outbred] = {}

    def add(self, index: int, pairs: np.ndarray, alleles: np.ndarray) -> None:
        if not self._may_be_outbred:
            self.dropped[index] = "more than two alleles segregate, which inbred parents cannot give"
        elif site := outbred_site(pairs, alleles, self.offspring, self._parents):
            self._outbred[index] = site
        else:
            self.dropped[index] = "its three or more alleles fit no mating of two parents"

    def kept(self, markers: int) -> np.ndarray:
        """A mask over the source's markers, which leaves at least one."""
        if len(self.dropped) == markers:
            causes = "; ".join(f"{count:,}: {why}" for why, count in Counter(self.dropped.values()).most_common(3))
            raise InputError(
                f"{self._source}: has no usable site ({causes or 'it lists none'}). Check how it was made."
            )
        return ~np.isin(np.arange(markers), list(self.dropped))

    def completed(self, genotypes: Genotypes, names: np.ndarray) -> Genotypes:
        """The genotypes of the `kept` markers, with the outbred ones filled in. `names` has all the source's."""
        notes = [f"Dropped {count:,} sites: {why}." for why, count in Counter(self.dropped.values()).most_common()]
        notes += genotypes.notes
        segregation = None
        if self._outbred:
            segregation, columns = np.full(len(genotypes.markers), "", object), np.cumsum(self.kept(len(names))) - 1
            for index, site in self._outbred.items():
                segregation[columns[index]], genotypes.calls[:, columns[index]] = site.segregation, site.calls
            notes.append(f"{len(self._outbred):,} sites segregate three or four alleles, as in an outbred family.")
        if unknown := sum(not site.sexes_known for site in self._outbred.values()):
            notes.append(f"At {unknown:,} of those, no parent's call tells the mother's alleles from the father's.")
        dropped = {names[index]: why for index, why in sorted(self.dropped.items())}
        return replace(genotypes, segregation=segregation, dropped=dropped, notes=tuple(notes))


def biallelic_calls(pairs: np.ndarray) -> np.ndarray:
    return _CALL_OF_PAIR.take(3 * (pairs[..., 0] + 1) + pairs[..., 1] + 1)


def ranked_alleles(pairs: np.ndarray, count: int, offspring: np.ndarray) -> tuple[np.ndarray, int]:
    """The site's `count` alleles, commonest among the offspring first, and how many of them segregate."""
    carries = (pairs[:, :1] == np.arange(count)) | (pairs[:, 1:] == np.arange(count))
    carriers = carries[offspring].sum(0)
    called = carries[offspring].any(1).sum()
    return np.lexsort((-carries.sum(0), -carriers)), int(segregates(carriers, called).sum())


def segregates(carriers: np.ndarray, called: np.ndarray) -> np.ndarray:
    return carriers >= np.maximum(RARE * called, 3)


def renumbered(pairs: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Alleles numbered by their place in `kept`. Any other is taken for an error, and so as not seen."""
    matches = pairs[..., None] == kept
    return np.where(matches.any(-1), matches.argmax(-1), -1)


def outbred_site(
    pairs: np.ndarray, alleles: np.ndarray, offspring: np.ndarray, parents: tuple[list[int], list[int]]
) -> Outbred | None:
    """The mating that best explains the three or four `alleles` of a site, or None if none does."""
    if len(alleles) > 4:
        return None
    pairs = renumbered(pairs, np.sort(alleles))
    seen = pairs[:, 0] % 5 * 5 + pairs[:, 1] % 5
    matings, chance = _matings(len(alleles)), _chance_of_pair()
    children = chance[:, matings[:, [0, 0, 1, 1]], matings[:, [2, 3, 2, 3]]]  # (pair, mating, AC to BD)
    scores = np.bincount(seen[offspring], minlength=25) @ np.log(children.mean(-1) + 0.002)
    mother, father = (np.log(chance[seen[rows]] + 0.01).sum(0) for rows in parents)
    best = (scores + mother[*matings.T[:2]] + father[*matings.T[2:]]).argmax()

    # A whole call is taken at its word if the mating can give it, and else for the one allele that it shows.
    whole = (np.indices((5, 5)) < 4).all(0).reshape(25, 1)
    exact, possible = whole & (children[:, best] == 1), children[:, best] > 0
    bits = np.where(exact.any(1, keepdims=True), exact, possible) @ np.array([AC, AD, BC, BD])
    called = offspring & (pairs >= 0).any(1)
    if (bits[seen[called]] > 0).mean() < _FITTING:
        return None
    a, b, c, d = matings[best]
    segregation = "nnxnp" if a == b else "lmxll" if c == d else "efxeg" if a == c else "abxcd"
    known = not np.isclose(mother[a, b] + father[c, d], mother[c, d] + father[a, b])
    return Outbred(segregation, np.where(bits == ANY_OUTBRED, MISSING, bits).astype(np.int8)[seen], known)


@cache
def _matings(alleles: int) -> np.ndarray:
    """Rows of the mother's two alleles and the father's two that use every allele. One that they share comes first."""
    rows = []
    for mother, father in product(combinations_with_replacement(range(alleles), 2), repeat=2):
        if len({*mother, *father}) == alleles:
            shared = set(mother) & set(father)
            rows.append([allele for pair in (mother, father) for allele in (pair[::-1] if pair[1] in shared else pair)])
    return np.array(rows)


@cache
def _chance_of_pair() -> np.ndarray:
    """(pair as 5 × first + second, true allele, true allele). Allele 4 is one that was not seen."""
    chance = np.zeros((5, 5, 4, 4))
    for x, y, a, b in np.ndindex(chance.shape):
        if {x, y} - {4} <= {a, b}:
            one_hidden = len({x, y} - {4}) == 1 and a != b
            chance[x, y, a, b] = 1 if not one_hidden else 0.5 if 4 in (x, y) else 0.1
    return chance.reshape(25, 4, 4)
