"""The X chromosome as a cross of two states, whose genotypes depend on each individual's sex and cross direction.

In a backcross or an F2 only the mother's X recombines, so each individual shows one meiosis. Sib-mated lines take two
thirds of their X from the founding mother.
"""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Annotated

import numpy as np

from jaxmap.genetics.alleles import ParentalAlleles
from jaxmap.genetics.crosses import Cross, cross_named
from jaxmap.genetics.genotypes import AB, MISSING, SWAPPED, Genotypes
from jaxmap.genetics.notes import MarkerNote
from jaxmap.genetics.sexes import FEMALE, MALE, UNKNOWN, declared_x, directions, sexes

_MOST_IMPOSSIBLE = 0.15  # an autosome read as an X has 3/8 of its calls impossible in an F2
_MOST_SWAPPED = 0.9  # when more of the markers seem to have their alleles exchanged, it is pgm that is wrong
_LEAST_KNOWN = 0.75  # of the individuals
_NEEDS = {"bc": MarkerNote.X_NEEDS_SEX, "f2": MarkerNote.X_NEEDS_BOTH, "risib": MarkerNote.X_NEEDS_DIRECTION}


def _sib_mated(r: np.ndarray) -> np.ndarray:
    switch = 4 * r / (1 + 4 * r) / 3
    return np.stack([np.stack([2 / 3 - switch, switch], -1), np.stack([switch, 1 / 3 - switch], -1)], -2)


SIB_MATED_X = Cross("risib", (0, 2), _sib_mated)


def on_x(genotypes: Genotypes) -> np.ndarray:
    """The declared markers that the model of the autosomes does not fit.

    Selfed and haploid lines have no X, and an outbred family already has a map for each parent.
    """
    return declared_x(genotypes) & bool(re.fullmatch(r"bc\d?(f1)?|f2|risib|ail\d+", genotypes.cross or ""))


def _doses(genotypes: Genotypes) -> tuple[Annotated[np.ndarray, "rows 2"], Annotated[np.ndarray, "rows"]]:
    """Each individual's copies of B in the two states, and whether they are known.

    State 0 is the mother's allele A or, in sib-mated lines, the founding mother's allele.
    """
    sex, direction = sexes(genotypes), directions(genotypes)
    doses = np.tile([0, 2], (len(sex), 1))
    if genotypes.cross == "risib":
        doses[direction == 1] = 2, 0
        return doses, direction != UNKNOWN
    if genotypes.cross == "bc":
        doses[sex == FEMALE] = 0, 1
        return doses, sex != UNKNOWN
    doses[sex == FEMALE] = np.add.outer(direction[sex == FEMALE] == 1, (0, 1))
    return doses, (sex == MALE) | ((sex == FEMALE) & (direction != UNKNOWN))


def x_alleles(genotypes: Genotypes, autosomal: ParentalAlleles) -> ParentalAlleles:
    """An individual of unknown sex or direction shows the class past the last, which tells nothing."""
    (doses, known), stated = _doses(genotypes), autosomal.cross

    def among(options: np.ndarray | tuple[int, ...]) -> np.ndarray:
        """The calls of a backcross have a male's B as H."""
        return np.minimum(np.searchsorted(options, doses.T), len(options) - 1)

    given, count = among(autosomal.doses), len(autosomal.doses)
    return replace(
        autosomal,
        cross=SIB_MATED_X if stated.name == "risib" else cross_named("hap"),
        classes=np.arange(4).reshape(2, 2),
        shown=np.where(known, np.vstack([given, count - 1 - given]), count),
        reported=among(stated.doses)[:, None] == np.arange(stated.states)[:, None],
    )


def x_problem(genotypes: Genotypes, rows: np.ndarray, markers: np.ndarray) -> MarkerNote:
    """Why these markers cannot be mapped as an X, if they cannot."""
    if genotypes.cross not in _NEEDS:
        return MarkerNote.X_HAS_NO_MODEL
    doses, known = _doses(genotypes)
    if known.mean() <= _LEAST_KNOWN:
        return _NEEDS[genotypes.cross]
    rows = rows[known[rows]]
    allowed = np.bitwise_or.reduce(1 << doses[rows], 1)[:, None] | AB * (genotypes.cross == "bc")
    calls = genotypes.calls[np.ix_(rows, markers)]
    as_given, exchanged = (((read != MISSING) & (read & allowed == 0)).sum(0) for read in (calls, SWAPPED[calls]))
    swapped = (exchanged < as_given / 2) & (genotypes.cross == "f2")
    impossible = np.where(swapped, exchanged, as_given).sum() / max(np.count_nonzero(calls), 1)
    return MarkerNote.X_MISFITS if impossible > _MOST_IMPOSSIBLE or swapped.mean() > _MOST_SWAPPED else MarkerNote.NONE


def ignored_on_x(genotypes: Genotypes, rows: np.ndarray) -> int:
    return int((~_doses(genotypes)[1][rows]).sum())
