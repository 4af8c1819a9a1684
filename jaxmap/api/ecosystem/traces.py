"""Draws as plain (chain, draw, ...) arrays of what a map's user cares about."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxmap.api.ecosystem.model import Model, map_function_named, map_order, miscoding
from jaxmap.api.fit import Fit
from jaxmap.errors import InputError
from jaxmap.genetics.crosses import MapFunction
from jaxmap.inference.draws import Draw, compact
from jaxmap.inference.parents import measured
from jaxmap.inference.positions import lengths, locus_cm, net_miscoding, ranks
from jaxmap.sampler.state import State

_DIMS = {"length": ["group"], "miscoding": ["group"], "cM": ["marker"], "rank": ["marker"]}


def _figures(draws: Sequence[Draw], reference: np.ndarray, map_function: MapFunction) -> dict[str, np.ndarray]:
    """With a leading axis of draws, each turned to run with `reference`."""
    rank, direction = ranks(draws, reference)
    measures = zip(draws, direction, locus_cm(draws, map_function), strict=True)
    cm = np.array([sign * along.mean(0)[draw.locus] for draw, sign, along in measures], rank.dtype)
    return {
        "length": lengths(draws, map_function),
        "miscoding": net_miscoding(draws, map_function),
        "cM": cm - cm.min(1, keepdims=True),
        "rank": rank,
    }


def measure(states: State, model: Model, map_function: str = "haldane") -> dict[str, np.ndarray]:
    """`length`, `miscoding`, and each marker's `cM` and `rank`, for states with any leading axes, on the host."""
    states, batch, draws = jax.tree.map(np.asarray, states), states.locus.shape[:-1], []
    for at in np.ndindex(batch):
        state = State._make(field[at] for field in states)
        locus, fraction, paths = map(np.asarray, (state.locus, state.fraction, state.paths))
        draws.append(compact(locus, fraction, paths, float(miscoding(state, model)), model.cross))
    values = _figures(draws, np.asarray(model.start.locus), map_function_named(map_function))
    return {name: value.reshape(batch + value.shape[1:]) for name, value in values.items()}


def to_arviz(fit: Fit, groups: str | Sequence[str] | None = None) -> dict[str, Any]:
    """The draws of a fit as the arguments of ArviZ's `from_dict`: `data`, `coords` and `dims`.

    `data["posterior"]` holds (chain, draw, group) `length` and `miscoding`, and (chain, draw, marker) `cM` and `rank`.
    Groups that kept more draws than others are thinned to match.
    """
    names = [groups] if isinstance(groups, str) else groups
    chosen = fit.groups if names is None else [fit.group(name) for name in names]
    if not chosen:
        raise InputError("There is no linkage group to take draws from. Give a fit with one, and name one or more.")
    chains = chosen[0].posterior.chains
    count = min(len(group.posterior.draws) for group in chosen) // chains
    parts, markers = [], []
    for group in chosen:
        posterior, rows = group.posterior, map_order(fit, group)
        draws = measured(group.thinned(count).posterior.draws, posterior, fit.family)
        values = _figures(draws, posterior.reference, fit.map_function)
        parts.append({name: value[:, rows] if value.ndim > 1 else value[:, None] for name, value in values.items()})
        markers += list(fit.genotypes.markers[posterior.markers[rows]])
    arrays = {name: np.hstack([part[name] for part in parts]).reshape(chains, count, -1) for name in _DIMS}
    return {
        "data": {"posterior": arrays},
        "coords": {"group": [group.name for group in chosen], "marker": markers},
        "dims": {name: list(axes) for name, axes in _DIMS.items()},
    }
