"""The sampler's inputs for one drafted group, in NumPy, so that nothing is compiled to make them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from jaxmap.genetics.alleles import ParentalAlleles
from jaxmap.genetics.crosses import Cross
from jaxmap.genetics.family import Family
from jaxmap.genetics.miscoding import LEVEL_PRIOR, TYPICAL
from jaxmap.inference.draws import state_type
from jaxmap.inference.shapes import Shape
from jaxmap.sampler.beliefs import combined
from jaxmap.sampler.rates import COARSE_UP_TO, ERROR_LOG_MEAN, GRID, LOG_MEAN_RANGE, grid
from jaxmap.sampler.state import IMPOSSIBLE, Group, Inheritance, State
from jaxmap.sampler.sweep import Plan

_FIRST_ERROR, _FIRST_SHARED = 0.03, 0.02


def padded(array: np.ndarray, shape: tuple[int, ...], fill: float = 0) -> Any:
    result = np.full(shape, fill, array.dtype)
    result[tuple(map(slice, array.shape))] = array
    return result


def inheritance_of(alleles: ParentalAlleles, individuals: int = 1) -> Inheritance:
    cross, (states, codings) = alleles.cross, alleles.exchanges
    meioses = individuals * cross.junctions(np.array(0.001)) / 0.001
    fractions = grid(len(GRID) * math.ceil(math.sqrt(meioses / COARSE_UP_TO)))
    rates = (table.astype(np.float32) for table in (cross.start, cross.transition(fractions), cross.follows))
    return Inheritance._make(
        [*rates, *(table.astype(np.int32) for table in (alleles.classes[None], states, codings[:, None]))]
    )


def group_of(family: Family, markers: np.ndarray, coding: np.ndarray, shape: Shape, loci: int) -> Group:
    likelihood, prior = family.likelihood(markers), np.maximum(family.allele_prior(markers, coding), IMPOSSIBLE)
    arrays = (
        padded(likelihood, (len(likelihood), shape.markers, shape.individuals), 1),  # a padding call is a missing one
        padded(family.genotype_counts(markers).astype(np.float32), (shape.markers,), 2),
        padded(prior, (shape.markers, prior.shape[1]))[:, None],
        np.tile(LEVEL_PRIOR, (shape.individuals, 1)),
        np.array(ERROR_LOG_MEAN, np.float32),
    )
    return Group._make([*arrays, *np.array([*likelihood.shape[1:], loci], np.int32)])


def spread_over_loci(position: np.ndarray, loci: int) -> tuple[np.ndarray, np.ndarray]:
    """Each marker's locus, and the distance before each locus.

    Loci follow distance, except that a wide gap needs only a few and a cluster of markers deserves some.
    """
    order = np.argsort(position, kind="stable")
    steps = np.diff(position[order])
    room = np.minimum(steps * loci / max(steps.sum(), 1e-9), 3)
    room += (room.sum() / 4 + 1e-9) / max(len(room), 1)
    along = np.r_[0, room.cumsum()] / max(room.sum(), 1e-9) * (loci - 1)
    locus = np.empty(len(position), np.int32)
    locus[order] = np.round(along)
    gaps = np.diff(np.interp(np.arange(loci), along, position[order]), prepend=position.min())
    return locus, gaps


def state_at(
    locus: np.ndarray, gaps: np.ndarray, coding: np.ndarray, error: np.ndarray | None, cross: Cross, shape: Shape
) -> State:
    """A state with these loci and distances. Its inherited states are unset, so its first sweep must draw them."""
    loci, fraction = len(gaps), cross.fraction_at_decay(np.maximum(gaps, gaps.mean() / 2 + 1e-4))
    transitions = np.empty((cross.strands, shape.loci, *[len(cross.doses)] * 2), np.float32)
    transitions[:] = cross.start
    transitions[:, 1:loci] = cross.transition(fraction[1:])
    error, maps = np.full(len(locus), _FIRST_ERROR) if error is None else error, len(cross.map_names)
    gap_prior, error_prior = (
        [np.clip(np.log(rates.mean()), *np.add(LOG_MEAN_RANGE, (0.1, -0.1))), 0] for rates in (fraction, error)
    )
    arrays: dict[str, Any] = dict(
        locus=padded(locus.astype(np.int32), (shape.markers,)),
        paths=np.zeros((shape.loci, shape.individuals), state_type(cross)),
        fraction=np.tile(padded(np.r_[0.5, fraction[1:]].astype(np.float32), (shape.loci,), 0.5), (maps, 1)),
        transitions=combined(transitions),
        error=padded(error.astype(np.float32), (shape.markers,), _FIRST_ERROR),
        gap_prior=np.array([gap_prior] * maps, np.float32),
        error_prior=np.array(error_prior, np.float32),
        coding=padded(coding.astype(np.int32), (shape.markers,))[:, None],
        level=np.full(shape.individuals, TYPICAL, np.int32),
        shown=np.zeros((shape.loci, shape.individuals), state_type(cross)),
        shared=np.zeros(shape.loci, np.float32),
        shared_prior=np.array([np.log(_FIRST_SHARED / 2), 0], np.float32),
    )
    return State(**arrays)


def sharing(state: State, plan: Plan) -> State:
    """With a first rate of shared errors, if the plan has any."""
    return state._replace(shared=state.shared + np.float32(_FIRST_SHARED * plan.shared))
