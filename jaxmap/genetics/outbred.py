"""The ways in which a marker of an outbred family can show the four inherited states.

A state is 2 × the mother's homologue + the father's.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import Annotated

import numpy as np

from jaxmap.genetics.alleles import ParentalAlleles, call_likelihoods
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.genotypes import MISSING, OUTBRED_CALLS

NULL = 2  # a homologue that lacks the site, as Y does most of X
_WRONG_PARENT = 0.01
_NULL_ALLELE = 0.01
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


def _call_likelihoods() -> np.ndarray:
    allowed = np.arange(16) >> _STATES[:, None] & 1
    tables = [np.vstack([call_likelihoods(allowed[:3]), np.zeros(16)])]
    for genotypes in _GENOTYPES:
        distinct, of_state = np.unique(genotypes, return_inverse=True)
        tables.append(call_likelihoods(np.equal.outer(distinct, genotypes) @ allowed > 0)[of_state])
    return np.stack(tables, 1).astype(np.float32)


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


@dataclass(frozen=True, eq=False)
class OutbredAlleles(ParentalAlleles):
    wrong_way_round: float = _WRONG_PARENT
    """The prior odds that a stated type has mother and father exchanged."""

    def log_prior(self, kinds: np.ndarray, parents: np.ndarray | None, coding: np.ndarray | None) -> np.ndarray:
        """From the stated type or from the parents' calls."""
        prior = np.full((len(kinds), len(CLASSES)), -np.inf, np.float32)
        biallelic = np.tile(HEMIZYGOUS[:STATED].any(1) * np.log(_NULL_ALLELE), (len(kinds), 1))
        if parents is not None:
            for parent, doses in enumerate(PARENT_DOSES.T):
                biallelic += np.log(_WRONG_PARENT + parents[doses, :, parent].T / 3)
        prior[kinds == 0, :STATED] = biallelic[kinds == 0]
        prior[kinds > 0, STATED:] = np.repeat([0, np.log(self.wrong_way_round)], PHASES)
        prior[TYPES[kinds] == "hkxhk", STATED:] = 0  # the same either way round
        return np.where(np.ptp(CLASSES, axis=1) > 0, prior, -np.inf)

    def phased(
        self, calls: Annotated[np.ndarray, "markers individuals"], kinds: np.ndarray, coding: np.ndarray
    ) -> np.ndarray:
        allowed = self.of_calls[CLASSES[coding].T[..., None], kinds[:, None], calls] > 0
        return np.where(allowed.all(0), MISSING, np.packbits(allowed, 0, "little")[0]).astype(np.int8)

    def columns(self, kinds: np.ndarray, coding: np.ndarray) -> dict[str, np.ndarray]:
        return {"segregation": segregation(kinds, coding), "phase": phase(kinds, coding)}

    def haplotypes(self, kinds: np.ndarray, coding: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(("mother_1", "mother_2", "father_1", "father_2"), haplotypes(kinds, coding).T, strict=True))


OUTBRED = OutbredAlleles(
    cross_named("cp"),
    classes=CLASSES,
    of_calls=_call_likelihoods(),
    genotypes=CLASS_COUNTS,
    doses=np.arange(3),
    informative=informative(*np.indices((len(TYPES), len(CLASSES))).reshape(2, -1)).reshape(len(TYPES), -1, 2),
    flipped=np.zeros(len(CLASSES), bool),
    hemizygous=HEMIZYGOUS,
    state_calls=1 << np.arange(4, dtype=np.int8),
)
