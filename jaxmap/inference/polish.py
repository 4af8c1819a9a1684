"""Before and between rounds of warm-up, undo the folds that moving one marker at a time never can."""

from __future__ import annotations

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.genetics.linkage import Scores, decay, links, shrunk
from jaxmap.grouping.consensus import consensus, likelihoods
from jaxmap.grouping.draft import DraftGroup
from jaxmap.inference.draws import Draw, occupancy
from jaxmap.inference.tour import recombination_entropy, shortened

_STRAYS = 8  # nodes that may stray together, at most one in as many of the path
_FEW = 100  # up to this many nodes, short runs of them are moved as well as single ones


def _stray_run(r: np.ndarray, noise: float) -> int:
    """How many of a path's first nodes are closer to later ones than to the next, from their (first, all) `r`."""
    for run in range(1, min(len(r), (r.shape[1] - 4) // _STRAYS + 1) + 1):
        if r[:run, run + 1 :].mean(0).max() > r[:run, run].mean() + noise:
            return run
    return 0


def _unfolded(r: np.ndarray, individuals: int, least_gain: float) -> np.ndarray:
    """Positions of nodes, given in order, along the best path through them."""
    longest = 3 if len(r) <= _FEW else 1
    path = shortened(np.arange(len(r)), recombination_entropy(r), least_gain, longest)
    # A noisy marker costs a path least at an end, where its noise passes for distance. It is closer to its true place.
    strays: list[int] = []
    for _ in range(2):
        path = path[::-1]
        while run := _stray_run(abs(r[np.ix_(path[:_STRAYS], path)]), individuals**-0.5):
            strays.extend(path[:run])
            path = path[run:]
    position = np.empty(len(r))
    position[path] = np.r_[0, decay(abs(r[path[:-1], path[1:]])).cumsum()]
    position[strays] = position[path[abs(r[strays][:, path]).argmax(1)]]
    return position


def polished(draw: Draw) -> np.ndarray:
    """Marker positions after 2-opt on the occupied loci of a draw."""
    occupied, individuals, variance = occupancy([draw])[0] > 0, draw.individuals, draw.cross.variance
    states = np.hstack(list(draw.strand_states()[:, occupied]))
    # Loci with the same states must move as one, or no single move could shorten a hairpin at an end.
    differs = np.r_[True, (states[1:] != states[:-1]).any(1)]
    states, node = states[differs].astype(np.float32), (differs.cumsum() - 1)[occupied.cumsum() - 1]
    products = states @ states.T
    squares = products.diagonal()
    r = np.maximum(1 - (squares[:, None] + squares - 2 * products) / (2 * variance * states.shape[1]), 0)
    return _unfolded(r, individuals, 1 / individuals)[node[draw.locus]]


def _reordered(position: np.ndarray, markers: Scores) -> np.ndarray:
    order = np.argsort(position, kind="stable")
    along = _unfolded(shrunk(links(markers.rows(order))), markers.values.shape[1], 1e-4)
    # Miscoding stretches that path, so it is scaled to about the length that the nodes gave.
    return along[np.argsort(order)] * min(1, (1.3 * np.ptp(position) + 0.1) / max(along.max(), 1e-9))


def refined(family: Family, sketch: DraftGroup) -> DraftGroup:
    """A sparse group in the order of its markers' own correlations, which resolve it better than its nodes do.

    A marker typed on few individuals was often typed on the recombinants, whose correlations mislead even as to its
    phase. It is placed and phased by likelihood against the others.
    """
    if len(sketch.markers) > _FEW or family.cross.is_outbred or sketch.fixed or family.alleles.shown is not None:
        return sketch
    scores = family.scores(sketch.markers)
    calls = scores.present.sum(1)
    scant = calls < calls.max() / 4
    if (~scant).sum() < 2:
        scant[:] = False
    position, coding = sketch.position.copy(), sketch.coding.copy()
    position[~scant] = _reordered(position[~scant], scores.rows(~scant))
    if scant.any():
        along = consensus(family, sketch._replace(position=position).rows(~scant))
        flipped = (coding[~scant].sum() + 0.02) / ((~scant).sum() + 0.04)
        fits = []
        for phase, prior in enumerate((1 - flipped, flipped)):
            given = likelihoods(family, sketch._replace(coding=np.full_like(coding, phase)).rows(scant))
            fits.append(np.log(np.einsum("kmi,kbi->mbi", given, along.states)).sum(2) + np.log(prior))
        coding[scant], place = np.divmod(np.hstack(fits).argmax(1), len(along.position))
        position[scant] = along.position[place]
    return sketch._replace(position=position, coding=coding)
