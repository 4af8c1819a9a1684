"""Place the markers of a very dense group that its chains did not sample, against the chains' draws."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxmap.genetics.evidence import Evidence
from jaxmap.grouping.sketch import Sketch
from jaxmap.inference import device
from jaxmap.inference.chain import Chain
from jaxmap.inference.draws import Draw
from jaxmap.inference.start import group_of, padded
from jaxmap.sampler.sweep import follow_paths

DRAWS = 24  # from each chain
_TILES = 8  # at once on an accelerator, whatever the group's size, so that one program serves all
_SETTLING = 4  # passes over the first draw, in which a marker finds its way from where the draft put it


def _rough_loci(followers: np.ndarray, leaders: np.ndarray, locus: np.ndarray) -> np.ndarray:
    """Loci for draft positions, by matching the quantiles of the sampled markers' positions and loci."""
    rising = np.corrcoef(leaders, locus)[0, 1] >= 0
    return np.interp(followers, np.sort(leaders), np.sort(locus)[:: 1 if rising else -1]).astype(np.int32)


def follow(
    evidence: Evidence, followers: Sketch, chains: Sequence[Chain], draws: Sequence[Sequence[Draw]]
) -> tuple[np.ndarray, np.ndarray]:
    """The followers' (all draws, markers) loci and mean miscoding rates. Each chain must give `DRAWS` draws."""
    problem = chains[0].problem
    shape, individuals = problem.shape, int(problem.group.individuals)
    paths = [
        np.stack([padded(draw.states(individuals), (shape.loci, shape.individuals)) for draw in kept]) for kept in draws
    ]
    paths = [np.concatenate([rows[[0] * _SETTLING], rows]) for rows in paths]
    # Each tile is a sample of the whole group, since it learns for itself where markers cluster.
    count = -(-len(followers.markers) // shape.markers)
    tiles = [(slice(first, None, count), [device.key_bits(chain.rng) for chain in chains]) for first in range(count)]
    locus = np.empty((len(chains), DRAWS, len(followers.markers)), np.int16)
    error = np.zeros(len(followers.markers))
    size = device.batch_size(_TILES, shape.cells)

    def work(batch: Sequence[tuple[slice, list[np.ndarray]]]) -> None:
        parts = [followers.rows(tile) for tile, _ in batch]
        groups = device.spread([group_of(evidence, part, shape, int(problem.group.loci)) for part in parts], size)
        for number, chain in enumerate(chains):
            starts = [_rough_loci(part.position, problem.sketch.position, draws[number][0].locus) for part in parts]
            typical: Any = np.full(shape.markers, draws[number][0].miscoding + 0.02, np.float32)
            states = [chain.state._replace(locus=padded(start, (shape.markers,)), error=typical) for start in starts]
            keys = device.spread([bits[number] for _, bits in batch], size)
            arrays = device.spread(states, size), groups
            placed = device.run(follow_paths, problem.plan, keys, *arrays, shared=(paths[number],))
            results = device.unstacked(placed, len(batch), size)
            for (tile, _), part, (loci, errors) in zip(batch, parts, results, strict=True):
                locus[number, :, tile] = loci[_SETTLING:, : len(part.markers)]
                error[tile] += errors[_SETTLING:, : len(part.markers)].mean(0) / len(chains)

    device.each(work, list(device.batches(tiles, size)))
    return locus.reshape(len(chains) * DRAWS, -1), error
