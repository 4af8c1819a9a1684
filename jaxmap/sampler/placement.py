"""The parallel permutation proposal: given what the loci show, every marker draws a new locus at once."""

from __future__ import annotations

from typing import Annotated

import jax
import jax.numpy as jnp
from jax import Array

from jaxmap.sampler.state import HIGHEST, IMPOSSIBLE, Group, Moved, State, noise, quantised, real, share_of_markers

WINDOW = 32  # loci
_TILE = 32  # markers
_BY_PRODUCT = 16  # states: with more, a gather scores a marker faster than a matrix product does


def pick(weights: Array, uniforms: Array) -> Array:
    """A categorical draw along the last axis. The running sum is a matrix product, which XLA does far faster."""
    size = weights.shape[-1]
    running = jnp.matmul(weights, jnp.triu(jnp.ones((size, size), weights.dtype)), precision=HIGHEST)
    # The first entry to reach a positive target cannot have zero weight.
    return (running < (1 - uniforms[..., None]) * running[..., -1:]).sum(-1, dtype=jnp.int32)


def relative(logs: Array) -> Array:
    """Weights from their logarithms, scaled to a maximum of 1 along the last axis."""
    return jnp.exp(logs - logs.max(-1, keepdims=True))


def marker_scores(
    odds: Annotated[Array, "... markers states-1 individuals"], paths: Annotated[Array, "... loci individuals"]
) -> Annotated[Array, "... markers loci"]:
    """The log odds of each marker's calls at each locus."""
    states = odds.shape[-2] + 1
    if states > _BY_PRODUCT:
        rows = jnp.broadcast_to(paths[..., None, :, :], (*odds.shape[:-2], *paths.shape[-2:])).astype(jnp.int32)
        return jnp.where(rows > 0, jnp.take_along_axis(odds, rows - 1, -2, mode="clip"), 0).sum(-1)
    indicators = (paths[..., None, :] == jnp.arange(1, states, dtype=paths.dtype)[:, None]).astype(jnp.float32)
    flat = (values.reshape(*values.shape[:-2], -1) for values in (odds, indicators))
    return jnp.einsum("...mi,...li->...ml", *flat, precision=HIGHEST)


def _log_weights(per_locus: Array, per_marker: Array, locus: Array, group: Group) -> Array:
    """The loci's weights given the markers, under a Dirichlet(1/2) prior, which learns where markers cluster.

    Gamma(1/2 + k) is half a squared normal plus k exponentials, so no rejection loop has to be compiled.
    """
    exponentials = jnp.where(real(group.markers, len(locus)), quantised(-jnp.log1p(-per_marker)), 0)
    gammas = (jax.lax.erf_inv(per_locus) ** 2 + 1e-12).at[locus].add(exponentials, mode="promise_in_bounds")
    return jnp.where(real(group.loci, len(gammas)), jnp.log(gammas), IMPOSSIBLE)


def _tiles(homes: Array, windows: int) -> tuple[Array, Array]:
    """Deal markers, given each one's window, into tiles of one window each.

    Returns (tiles, _TILE) markers, and each tile's window. A slot with no marker holds an index past the end.
    """
    size = len(homes)
    order = jax.lax.sort(homes * size + jnp.arange(size), is_stable=False) % size
    numbers = jnp.arange(windows + 1)
    bounds = (homes < numbers[:, None]).sum(1)
    tile_counts = (bounds[1:] - bounds[:-1] + _TILE - 1) // _TILE
    tile_bounds = (tile_counts * (numbers[:-1] < numbers[:, None])).sum(1)
    tiles = jnp.arange(size // _TILE + windows)
    owner = (tile_bounds[1:-1] <= tiles[:, None]).sum(1)
    ranks = (bounds[owner] + (tiles - tile_bounds[owner]) * _TILE)[:, None] + jnp.arange(_TILE)
    return jnp.where(ranks < bounds[owner + 1][:, None], order.at[ranks].get(mode="clip"), size), owner


def place_markers(
    key: Array, state: State, group: Group, odds: Array, power: Array | float = 1.0, window: int = WINDOW
) -> Moved:
    """Draw the loci's weights, then each marker's locus.

    A long row is cut into windows at a random offset, and each marker moves within the window that holds it. The cut
    does not depend on the state, so the draw is exact, and its cost does not grow with the number of loci.
    """
    markers, loci = len(state.locus), len(state.shown)
    uniforms = noise(key, (2 * markers + loci + 1,))
    choices, per_marker, per_locus, shift = jnp.split(uniforms, (markers, 2 * markers, 2 * markers + loci))
    log_weights = _log_weights(per_locus, per_marker, state.locus, group)

    def moved(locus: Array) -> Moved:
        return state._replace(locus=locus), share_of_markers(locus != state.locus, group)

    if window >= loci:
        return moved(pick(relative(power * marker_scores(odds, state.shown) + log_weights), choices))

    offset, windows = (shift[0] * window).astype(jnp.int32), -(-loci // window) + 1
    slots, owner = _tiles(jnp.where(real(group.markers, markers), (state.locus + offset) // window, windows), windows)
    first = owner * window - offset
    candidates = first[:, None] + jnp.arange(window)
    inside = jnp.clip(candidates, 0, loci - 1)
    scores = marker_scores(odds.at[slots].get(mode="clip"), state.shown[inside])
    scores = power * scores + jnp.where(candidates == inside, log_weights[inside], IMPOSSIBLE)[:, None]
    drawn = first[:, None] + pick(relative(scores), choices.at[slots].get(mode="clip"))
    return moved(state.locus.at[slots].set(drawn, mode="drop"))
