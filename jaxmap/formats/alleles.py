"""From pairs of alleles to calls, at sites that may have more than two alleles.

A pair holds allele numbers from 0, and -1 for an allele that was not seen.
"""

from __future__ import annotations

from functools import cache
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from jaxmap.genetics.genotypes import AA, AB, AC, AD, ANY_OUTBRED, BB, BC, BD, MISSING, NOT_AA, NOT_BB

RARE = 0.1
"""An allele that fewer of the called offspring carry is an error. In a full-sib family half of them carry each."""
_FITTING = 0.8  # the share of calls that a segregation type must explain
_CALL_OF_PAIR = np.array([[AA, AB, NOT_BB], [AB, BB, NOT_AA], [NOT_BB, NOT_AA, MISSING]], np.int8)


class Outbred(NamedTuple):
    segregation: str
    calls: np.ndarray
    sexes_known: bool
    """False if the calls fit as well with mother and father exchanged."""


def biallelic_calls(pairs: np.ndarray) -> np.ndarray:
    return _CALL_OF_PAIR[pairs[..., 0], pairs[..., 1]]


def ranked_alleles(pairs: np.ndarray, count: int, offspring: np.ndarray) -> tuple[np.ndarray, int]:
    """The site's `count` alleles, commonest among the offspring first, and how many of them segregate."""
    carries = (pairs[:, :1] == np.arange(count)) | (pairs[:, 1:] == np.arange(count))
    carriers = carries[offspring].sum(0)
    called = carries[offspring].any(1).sum()
    return np.lexsort((-carries.sum(0), -carriers)), int((carriers >= max(RARE * called, 3)).sum())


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
