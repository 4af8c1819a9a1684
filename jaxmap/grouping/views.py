"""The landmarks as scores that need no phase: those that follow one strand, and those that follow two."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from jaxmap.genetics import outbred
from jaxmap.genetics.family import Family, is_telling
from jaxmap.genetics.linkage import Scores, standardised
from jaxmap.grouping import phasing
from jaxmap.grouping.nodes import Nodes, pool
from jaxmap.runtime.parallel import in_parallel

CONTRASTS = np.array([[0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 1, 0], [0, 0.5, 0.5, 1], [0.5, 0, 1, 0.5]], np.float32)
"""(contrast, state), in the order of the next line."""
MOTHER, FATHER, MATCH, SUM, DIFFERENCE = range(5)
_CONTRAST_SD = 0.5  # of a strand that is 0 or 1


class View(NamedTuple):
    markers: np.ndarray
    scores: Scores

    def rows(self, which: np.ndarray) -> View:
        return View(self.markers[which], self.scores.rows(which))


class Views(NamedTuple):
    """Without nodes, there were too few markers of that sort."""

    single: View
    """One parent's meiosis."""
    single_nodes: Nodes | None
    double: View
    """The dose at markers that show both meioses."""
    match: View
    """Whether the two homologues match, at those markers."""
    match_nodes: Nodes | None

    @property
    def mostly_single(self) -> bool:
        return 3 * len(self.single.markers) > len(self.match.markers)


def view(family: Family, markers: np.ndarray, coding: np.ndarray, contrast: np.ndarray | int) -> View:
    shares = family.by_state(markers, coding)
    weights = np.broadcast_to(CONTRASTS[contrast], (len(markers), 4))
    mean = np.einsum("ms,smi->mi", weights, shares) / (shares.sum(0) + 1e-12)
    # A call that this coding cannot give says nothing of the states.
    present = family.has_call(markers) & is_telling(shares)
    return View(markers, standardised(mean, present, _CONTRAST_SD))


def _in_repulsion(coding: np.ndarray) -> np.ndarray:
    """Whether the dose follows the difference of the two strands, and not their sum."""
    first, last = outbred.CLASSES[coding][:, [0, 3]].T
    return (first == last) | ((coding >= outbred.STATED) & np.isin(first, (1, 2)))


def views(family: Family, landmarks: np.ndarray) -> Views:
    if family.cross.strands == 1:
        own = View(landmarks, family.scores(landmarks))
        none = own.rows(landmarks[:0])
        return Views(own, pool(own.scores), none, none, None)
    parts = phasing.small_tiles(family, landmarks)
    coding = np.concatenate(in_parallel(lambda tile: phasing.unlinked_fits(family, tile).argmax(1), parts))
    mother, father = outbred.informative(family.kinds[landmarks], coding).T
    apart = family.genotype_counts(landmarks) == 4  # such a marker shows each parent's allele on its own
    rows, parent = np.nonzero(np.stack([mother & (~father | apart), father & (~mother | apart)], 1))
    single = view(family, landmarks[rows], coding[rows], parent)
    both = mother & father
    double = view(family, landmarks[both], coding[both], np.where(_in_repulsion(coding[both]), DIFFERENCE, SUM))
    match = view(family, landmarks[both], coding[both], MATCH)
    single_nodes, match_nodes = (pool(seen.scores) if len(seen.markers) > 1 else None for seen in (single, match))
    return Views(single, single_nodes, double, match, match_nodes)
