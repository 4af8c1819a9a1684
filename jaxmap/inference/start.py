"""The sampler's inputs for one sketched group, in NumPy, so that nothing is compiled to make them."""

from __future__ import annotations

from typing import Any

import numpy as np

from jaxmap.genetics.crosses import Cross
from jaxmap.genetics.evidence import Evidence
from jaxmap.grouping.sketch import Sketch
from jaxmap.inference.shapes import Shape
from jaxmap.sampler.rates import GRID, LOG_MEAN_RANGE
from jaxmap.sampler.state import Group, Inheritance, State

_FIRST_ERROR = 0.03


def padded(array: np.ndarray, shape: tuple[int, ...], fill: float = 0) -> Any:
    result = np.full(shape, fill, array.dtype)
    result[tuple(map(slice, array.shape))] = array
    return result


def inheritance_of(cross: Cross) -> Inheritance:
    return Inheritance._make(table.astype(np.float32) for table in (cross.state_start, cross.transition(GRID)))


def group_of(evidence: Evidence, sketch: Sketch, shape: Shape, loci: int) -> Group:
    shares = evidence.by_state(sketch.markers, sketch.coding)
    classes = padded(evidence.classes(sketch.markers).astype(np.float32), (shape.markers,), 2)
    # A padding call is a missing one: it has an equal share in each class.
    cells = np.empty((len(shares), shape.markers, shape.individuals), np.float32)
    cells[:] = 1 / classes[:, None]
    cells[:, : shares.shape[1], : shares.shape[2]] = shares
    return Group._make([cells, classes, *np.array([*shares.shape[1:], loci], np.int32)])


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


def state_at(locus: np.ndarray, gaps: np.ndarray, error: np.ndarray | None, cross: Cross, shape: Shape) -> State:
    """A state with these loci and distances. Its inherited states are unset, so its first sweep must draw them."""
    loci, fraction = len(gaps), cross.fraction_at_decay(np.maximum(gaps, gaps.mean() / 2 + 1e-4))
    transitions = np.empty((shape.loci, cross.states, cross.states), np.float32)
    transitions[:] = cross.state_start
    transitions[1:loci] = cross.state_transition(fraction[1:])
    error = np.full(len(locus), _FIRST_ERROR) if error is None else error
    gap_prior, error_prior = (
        [np.clip(np.log(rates.mean()), *np.add(LOG_MEAN_RANGE, (0.1, -0.1))), 0] for rates in (fraction, error)
    )
    arrays: dict[str, Any] = dict(
        locus=padded(locus.astype(np.int32), (shape.markers,)),
        paths=np.zeros((shape.loci, shape.individuals), np.int8),
        fraction=np.tile(padded(np.r_[0.5, fraction[1:]].astype(np.float32), (shape.loci,), 0.5), (cross.strands, 1)),
        transitions=transitions,
        error=padded(error.astype(np.float32), (shape.markers,), _FIRST_ERROR),
        gap_prior=np.array([gap_prior] * cross.strands, np.float32),
        error_prior=np.array(error_prior, np.float32),
    )
    return State(**arrays)
