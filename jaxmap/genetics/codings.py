"""The ways in which a marker of an outbred family can show the four inherited states.

A state is 2 × the mother's homologue + the father's. A *coding* is a segregation type with a phase.
"""

from __future__ import annotations

from itertools import product

import numpy as np

from jaxmap.genetics.genotypes import OUTBRED_CALLS

NULL = 2  # a homologue that lacks the site, as Y does most of X
_STATES = np.arange(4)
_PAIRS = list(product((0, 1), repeat=2))
_ONE_COPY = [(0, NULL), (1, NULL), (NULL, 0), (NULL, 1)]
_MATINGS = [
    *product(_PAIRS, _PAIRS),
    *product(((0, 1), (1, 0)), _ONE_COPY),
    *product(_ONE_COPY, ((0, 1), (1, 0))),
]

ALLELES = np.array(_MATINGS)
"""(biallelic codings, parent, homologue): 0 for allele A, 1 for B, or NULL."""
STATED = len(ALLELES)
"""The first coding of a marker of stated type. Add its phase, and `PHASES` more if its parents are exchanged."""
PHASES = 4


def _dose(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A single copy looks like a homozygote."""
    return np.where(one == NULL, other, one) + np.where(other == NULL, one, other)


_SWAP = np.array([0, 2, 1, 3])
CLASSES = np.vstack(
    [
        _dose(ALLELES[:, 0, _STATES >> 1], ALLELES[:, 1, _STATES & 1]),
        _STATES ^ _STATES[:, None],
        _SWAP[_STATES ^ _STATES[:, None]],
    ]
)
"""(codings, states): the dose of B or, for a stated type, which of AC, AD, BC and BD."""
EXCHANGED = np.r_[[_MATINGS.index(mating[::-1]) for mating in _MATINGS], STATED + PHASES + _SWAP, STATED + _SWAP]
"""For each coding, that with mother and father exchanged."""
CALLS_EXCHANGED = ((np.arange(16)[:, None] >> _STATES & 1) @ (1 << _SWAP)).astype(np.int8)
"""For each set of AC to BD, that with mother and father exchanged."""
PARENT_DOSES = _dose(ALLELES[..., 0], ALLELES[..., 1])
"""(biallelic codings, parent)."""
HEMIZYGOUS = np.pad((ALLELES == NULL).any(2), ((0, 2 * PHASES), (0, 0)))
"""bool (codings, parent)."""

TYPES = np.array(["", *OUTBRED_CALLS], object)
"""A marker's *kind* is its place here: 0 if it is biallelic with no stated type."""
_HETEROZYGOUS = np.array([(False, False), *((name[0] != name[1], name[3] != name[4]) for name in TYPES[1:])])
_GENOTYPES = [["".join(sorted(pair)) for pair in product(name[:2], name[3:])] for name in TYPES[1:]]
CLASS_COUNTS = np.array([3, *(len(set(genotypes)) for genotypes in _GENOTYPES)])


def _call_shares() -> np.ndarray:
    allowed = np.arange(16) >> _STATES[:, None] & 1
    tables = [np.vstack([allowed[:3], np.zeros(16)])]
    tables[0][:3, ~allowed[:3].any(0)] = 1
    tables[0] /= tables[0].sum(0)
    for genotypes in _GENOTYPES:
        alike = np.equal.outer(genotypes, genotypes)
        possible = (alike @ allowed > 0) | ~allowed.any(0)
        tables.append(possible / (possible / alike.sum(1)[:, None]).sum(0))
    return np.stack(tables, 1).astype(np.float32)


CALL_SHARES = _call_shares()
"""(entry of `CLASSES`, kind, call): the share of that genotype among those which the call allows."""


def is_exchanged(coding: np.ndarray) -> np.ndarray:
    """Whether a stated type has the parents the wrong way round."""
    return coding >= STATED + PHASES


def informative(kind: np.ndarray, coding: np.ndarray) -> np.ndarray:
    """bool (markers, parent): whether the parent has two different alleles."""
    stated = _HETEROZYGOUS[kind]
    stated = np.where(is_exchanged(coding)[:, None], stated[:, ::-1], stated)
    biallelic = np.minimum(coding, STATED - 1)
    return np.where((kind > 0)[:, None], stated, PARENT_DOSES[biallelic] == 1)


def segregation(kind: np.ndarray, coding: np.ndarray) -> np.ndarray:
    """JoinMap's type. A hemizygous marker has that of its heterozygous parent."""
    mother, father = informative(kind, coding).T
    return np.where(mother & father, np.where(kind > 0, TYPES[kind], "hkxhk"), np.where(mother, "lmxll", "nnxnp"))


def _turned(kind: np.ndarray, coding: np.ndarray) -> np.ndarray:
    """(markers, parent): 1 where the first homologue carries the second letter of the type."""
    alleles = ALLELES[np.minimum(coding, STATED - 1)]
    doses = PARENT_DOSES[np.minimum(coding, STATED - 1)]
    # The letters l and n stand for the allele of the homozygous parent, and h for allele A.
    first = alleles[..., 0] != (doses[:, ::-1] == 2)
    return np.where((kind > 0)[:, None], (coding[:, None] - STATED) >> np.array([1, 0]) & 1, first)


def phase(kind: np.ndarray, coding: np.ndarray) -> np.ndarray:
    """JoinMap's two characters."""
    mother, father = np.where(informative(kind, coding), _turned(kind, coding), 2).T
    return np.array([[one + other for other in "01-"] for one in "01-"], object)[mother, father]


def haplotypes(kind: np.ndarray, coding: np.ndarray) -> np.ndarray:
    """(markers, 4) alleles of the mother's homologues and the father's: A, B or null, or the letters of the type."""
    letters = np.array([[*"...."], *([*name.replace("x", "")] for name in TYPES[1:])], object).reshape(-1, 2, 2)
    stated = np.take_along_axis(letters[kind], _turned(kind, coding)[..., None] ^ np.arange(2), 2)
    biallelic = np.array(["A", "B", "null"], object)[ALLELES[np.minimum(coding, STATED - 1)]]
    return np.where((kind > 0)[:, None, None], stated, biallelic).reshape(-1, 4)
