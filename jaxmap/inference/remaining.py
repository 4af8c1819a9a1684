"""Place markers that the chains did not sample against their draws: the rest of a very dense group."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.inference import device
from jaxmap.inference.shapes import Shape
from jaxmap.inference.start import group_of, inheritance_of, padded, state_at
from jaxmap.sampler.sweep import Plan, place_on_paths

DRAWS = 24  # from each chain
_TILES = 8  # at once on an accelerator, whatever the group's size, so that one program serves all
_SETTLING = 4  # passes over the first draw, in which a marker finds its way from where it starts


class Placed(NamedTuple):
    locus: Annotated[np.ndarray, "chains*draws markers"]
    error: Annotated[np.ndarray, "markers"]
    """Mean miscoding rates."""
    miscalls: Annotated[np.ndarray, "chains*draws"]
    """As many as each draw's rates expect."""
    calls: int


def place_remaining(
    family: Family,
    markers: np.ndarray,
    coding: np.ndarray,
    starts: Annotated[np.ndarray, "chains markers"],
    paths: Annotated[np.ndarray, "chains draws loci individuals"],
    miscoding: float,
    rng: np.random.Generator,
    shape: Shape,
    window: int,
) -> Placed:
    """From rough loci, and the group's own rate of miscoding."""
    chains, draws, loci, _ = paths.shape
    paths = padded(paths[:, np.r_[[0] * _SETTLING, :draws]], (chains, _SETTLING + draws, shape.loci, shape.individuals))
    # Each tile is a sample of the whole group, since it learns for itself where markers cluster.
    count = -(-len(markers) // shape.markers)
    tiles = [(slice(first, None, count), [device.key_bits(rng) for _ in paths]) for first in range(count)]
    locus, error = np.empty((chains, draws, len(markers)), np.int16), np.zeros(len(markers))
    miscalls, calls = np.zeros((count, chains, draws)), np.zeros(len(markers), int)
    size, plan = device.batch_size(_TILES, shape.cells), Plan(family.knots, window=window)
    inheritance, first_error = inheritance_of(family.alleles), np.full(len(markers), miscoding + 0.02)

    def work(batch: Sequence[tuple[slice, list[np.ndarray]]]) -> None:
        inputs = [(group_of(family, markers[tile], coding[tile], shape, loci), inheritance) for tile, _ in batch]
        inputs = device.spread(inputs, size)
        for tile, _ in batch:
            calls[tile] = family.has_call(markers[tile]).sum(1)
        for number, start in enumerate(starts):
            states = [
                state_at(start[tile], np.zeros(loci), coding[tile], first_error[tile], family.cross, shape)
                for tile, _ in batch
            ]
            keys = device.spread([bits[number] for _, bits in batch], size)
            placed = device.run(
                place_on_paths, plan, keys, device.spread(states, size), *inputs, shared=(paths[number],)
            )
            for (tile, _), (found, errors) in zip(batch, device.unstacked(placed, len(batch), size), strict=True):
                locus[number, :, tile] = found[_SETTLING:, : len(markers[tile])]
                rates = errors[_SETTLING:, : len(markers[tile])]
                error[tile] += rates.mean(0) / chains
                miscalls[tile.start, number] = rates @ calls[tile]

    device.each(work, list(device.batches(tiles, size)))
    return Placed(locus.reshape(chains * draws, -1), error, miscalls.sum(0).ravel(), int(calls.sum()))
