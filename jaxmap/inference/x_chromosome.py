"""The X chromosome as a cross of two states, and the way back to the genotypes of the whole cross.

In a backcross or an F2 only the mother's X recombines, so each individual shows one meiosis. Sib-mated lines take two
thirds of their X from the founding mother.
"""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jaxmap.genetics.crosses import Cross, cross_named
from jaxmap.genetics.evidence import Evidence
from jaxmap.genetics.genotypes import AA, AB, BB, MISSING, SWAPPED, Genotypes
from jaxmap.genetics.sexes import FEMALE, MALE, UNKNOWN, declared_x, directions, sexes
from jaxmap.inference.draws import Draw, compact
from jaxmap.inference.posterior import GroupPosterior

_MOST_IMPOSSIBLE = 0.15  # an autosome read as an X has 3/8 of its calls impossible in an F2
_MOST_SWAPPED = 0.9  # when more of the markers seem to have their alleles exchanged, it is pgm that is wrong
_LEAST_KNOWN = 0.75  # of the individuals


def _sib_mated(r: np.ndarray) -> np.ndarray:
    switch = 4 * r / (1 + 4 * r) / 3
    return np.stack([np.stack([2 / 3 - switch, switch], -1), np.stack([switch, 1 / 3 - switch], -1)], -2)


SIB_MATED_X = Cross("risib", (0, 2), _sib_mated)


def on_x(genotypes: Genotypes, cross: Cross) -> np.ndarray:
    """The declared markers that the model of the autosomes does not fit.

    Selfed and haploid lines have no X, and an outbred family already has a map for each parent.
    """
    return declared_x(genotypes) & bool(re.fullmatch(r"bc\d?(f1)?|f2|risib|ail\d+", cross.name))


class XModel(NamedTuple):
    evidence: Evidence
    """Of `markers` alone. State 0 is the mother's allele A or, in sib-mated lines, the founding mother's allele."""
    markers: np.ndarray
    """Columns of the whole genotypes."""
    swapped: np.ndarray
    """For each marker, whether the females showed A and B to be exchanged."""
    states: np.ndarray
    """(used individuals, 2): the state of the whole cross that each of the two states means."""
    notes: tuple[str, ...]

    def lifted(self, posterior: GroupPosterior) -> GroupPosterior:
        """In the columns and states of the whole cross, so that imputed calls and exports need no special case."""
        rows = np.arange(len(self.states))

        def lift(draw: Draw) -> Draw:
            return compact(draw.locus, draw.fraction, self.states[rows, draw.states(len(rows))], draw.miscoding)

        coding = posterior.coding ^ self.swapped[posterior.markers]
        draws = list(map(lift, posterior.draws))
        return replace(posterior, markers=self.markers[posterior.markers], coding=coding, draws=draws)


def _doses(genotypes: Genotypes, cross: Cross) -> tuple[np.ndarray, np.ndarray] | str:
    """Each individual's copies of B in the two states, and whether they are known. Or else what is lacking."""
    sex, direction = sexes(genotypes), directions(genotypes)
    doses = np.tile([0, 2], (len(sex), 1))
    if cross.name == "risib":
        doses[direction == 1] = 2, 0
        known, needs = direction != UNKNOWN, "the cross direction (a phenotype pgm of 0 or 1)"
    elif cross.name == "bc":
        doses[sex == FEMALE] = 0, 1
        known, needs = sex != UNKNOWN, "each individual's sex (a phenotype sex of f or m)"
    elif cross.name == "f2":
        doses[sex == FEMALE] = np.add.outer(direction[sex == FEMALE] == 1, (0, 1))
        known = (sex == MALE) | ((sex == FEMALE) & (direction != UNKNOWN))
        needs = "sex and cross direction (the phenotypes sex, f or m, and pgm, 0 or 1)"
    else:
        return f"on X, for which {cross.name} has no model"
    return (doses, known) if known.mean() > _LEAST_KNOWN else f"on X, which needs {needs}"


def _impossible(calls: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    return ((calls != MISSING) & (calls & (allowed[:, :1] | allowed[:, 1:]) == 0)).sum(0)


def _two_state_likelihoods(
    evidence: Evidence, markers: np.ndarray, swapped: np.ndarray, doses: np.ndarray
) -> np.ndarray:
    """(individuals, markers, 3), with the two states in the places of AA and BB."""
    rows = evidence.individuals
    shares = evidence.shares(markers).T
    shares = np.where(swapped[:, None], shares[..., ::-1], shares)
    pair = np.take_along_axis(shares, doses[rows, None, :], 2) + 1e-12
    likelihoods = np.ones((len(doses), len(markers), 3), np.float16)
    likelihoods[rows] = np.insert(pair / pair.max(2, keepdims=True), 1, 0, 2)
    return likelihoods


def x_model(evidence: Evidence, markers: np.ndarray) -> XModel | str:
    """The model of these markers on X, or the reason to set them aside."""
    cross, rows = evidence.cross, evidence.individuals
    genotypes = evidence.genotypes.select(markers=markers)
    if isinstance(found := _doses(genotypes, cross), str):
        return found
    doses, known = found
    allowed = (1 << doses).astype(np.int8)
    if cross.name == "bc":
        allowed[:, 1] |= AB  # `resolve_cross` has written a male's B as H
    calls = np.where(known[:, None], genotypes.calls, np.int8(MISSING))
    as_given, exchanged = _impossible(calls[rows], allowed[rows]), _impossible(SWAPPED[calls[rows]], allowed[rows])
    swapped = (exchanged < as_given / 2) & (cross.name == "f2")
    pgm_is_wrong = swapped.mean() > _MOST_SWAPPED
    impossible = (as_given if pgm_is_wrong else np.where(swapped, exchanged, as_given)).sum()
    share = impossible / max(np.count_nonzero(calls[rows]), 1)
    if share > _MOST_IMPOSSIBLE or pgm_is_wrong:
        return f"on X, but {share:.0%} of the calls there do not fit the individuals' sex and pgm"

    calls = np.where(swapped, SWAPPED[calls], calls)
    first, second = calls & allowed[:, :1] != 0, calls & allowed[:, 1:] != 0
    calls = np.select([first & ~second, second & ~first], [AA, BB], MISSING).astype(np.int8)
    likelihoods, notes = None, []
    if evidence.is_soft:
        likelihoods = _two_state_likelihoods(evidence, markers, swapped, doses)
        likelihoods[~known[:, None] | (genotypes.calls == MISSING)] = 1
    elif impossible:
        notes.append(f"On X, ignored {impossible:,} calls that do not fit the sex and pgm.")
    if unknown := (~known[rows]).sum():
        notes.append(f"On X, ignored {unknown:,} individuals of unknown sex or pgm.")
    model = SIB_MATED_X if cross.name == "risib" else cross_named("hap")
    recoded = replace(genotypes, calls=calls, reads=None, likelihoods=likelihoods, parents=None)
    states = np.minimum(np.searchsorted(cross.doses, doses[rows]), len(cross.doses) - 1).astype(np.int8)
    return XModel(Evidence(recoded, model, rows), markers, swapped, states, tuple(notes))


def junctions_per_crossover(evidence: Evidence) -> np.ndarray:
    """On X, for each used individual: two in an F2 male, who goes from AA to BB in one crossover."""
    found = _doses(evidence.genotypes, evidence.cross)
    if isinstance(found, str) or evidence.cross.name != "f2":
        return np.ones(len(evidence.individuals))
    return np.ptp(found[0][evidence.individuals], axis=1)
