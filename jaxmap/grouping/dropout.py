"""Learn how often a heterozygote is called homozygous, as it is in calls made from few reads.

The rate differs greatly by marker and by sample. Taken for ordinary miscoding, the shallow markers gather, and their
shared mistakes pass for double crossovers that stretch the map several times over.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from jaxmap.genetics.family import Family, tiles
from jaxmap.genetics.genotypes import AA, AB, BB
from jaxmap.genetics.miscoding import Dropout
from jaxmap.grouping.consensus import Consensus, consensus, from_the_others
from jaxmap.grouping.draft import DraftGroup
from jaxmap.grouping.heterozygosity import with_hidden_heterozygotes
from jaxmap.runtime.parallel import in_parallel

_PASSES = 3  # of EM; the chains learn the rest as miscoding
_FIRST_LOGIT = -1.5
_VARIANCE = 1.5**2  # of a marker's or an individual's logit
_SURE = 0.9  # of a state, by the other markers


def _heterozygous(
    family: Family, sketch: DraftGroup, rows: np.ndarray, along: Consensus, first: int | None = None
) -> np.ndarray:
    """(rows, individuals) probabilities, by the other markers."""
    shown = family.alleles.classes[sketch.coding[rows]].T == 1
    return (from_the_others(family, sketch, along, rows, first) * shown[..., None]).sum(0)


def _called(family: Family, markers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the call is heterozygous, and where homozygous."""
    calls = family.calls(markers)
    return calls == AB, (calls == AA) | (calls == BB)


def _is_evident(family: Family, sketch: DraftGroup) -> bool:
    """Miscoding at random loses heterozygotes at most twice as often as it makes them."""
    rows = np.arange(min(sketch.sampled, 500))
    probability = _heterozygous(family, sketch, rows, consensus(family, sketch, len(rows)), len(rows))
    both, one = _called(family, sketch.markers[rows])
    is_both, is_one = (probability > _SURE) & (both | one), (probability < 1 - _SURE) & (both | one)
    return min(is_both.sum(), is_one.sum()) >= 500 and one[is_both].mean() > 3 * both[is_one].mean() + 0.03


def _improved(family: Family, sketches: Sequence[DraftGroup]) -> Dropout:
    """One step of EM for the markers' logits, and then the individuals'."""
    old = family.errors.dropout
    assert old is not None
    by_marker = old.by_marker.copy()
    centre = np.concatenate([by_marker[sketch.markers] for sketch in sketches]).mean()

    def learn(sketch: DraftGroup) -> np.ndarray:
        along, sums = consensus(family, sketch), np.zeros((2, len(family.individuals)))
        for rows in tiles(np.arange(len(sketch.markers)), len(family.individuals)):
            markers, probability = sketch.markers[rows], _heterozygous(family, sketch, rows, along)
            both, one = _called(family, markers)
            dropped = probability * old.rates(markers, family.individuals)
            lost = one * dropped / (dropped + (1 - probability) * (len(family.alleles.doses) - 1) + 1e-6)
            trials = lost + both * (probability > 1 - _SURE)
            for _ in range(4):
                rate = old._replace(by_marker=by_marker).rates(markers, family.individuals)
                slope, curvature = lost - trials * rate, trials * rate * (1 - rate)
                pull = (centre - by_marker[markers]) / _VARIANCE
                by_marker[markers] += np.clip((slope.sum(1) + pull) / (curvature.sum(1) + 1 / _VARIANCE), -1, 1)
            sums += slope.sum(0), curvature.sum(0)
        return sums

    slope, curvature = np.sum(in_parallel(learn, sketches), 0)
    by_individual = old.by_individual.copy()
    pull = -by_individual[family.individuals] / _VARIANCE
    by_individual[family.individuals] += np.clip((slope + pull) / (curvature + 1 / _VARIANCE), -1.5, 1.5)
    return Dropout(by_marker, by_individual)


def with_dropout(family: Family, sketches: Sequence[DraftGroup]) -> Family:
    """For hard calls of an inbred cross. The evidence comes back as it is unless the largest group shows dropout."""
    cross = family.cross
    if family.errors.right_or_wrong:
        return with_hidden_heterozygotes(family, sketches)
    if not (cross.has_many_heterozygotes or cross.doses == (0, 1)) or not _is_evident(family, sketches[0]):
        return family
    individuals, markers = family.genotypes.calls.shape
    dropout = Dropout(np.full(markers, _FIRST_LOGIT, np.float32), np.zeros(individuals, np.float32))
    for _ in range(_PASSES):
        dropout = _improved(family.with_errors(dropout=dropout), sketches)
    return family.with_errors(dropout=dropout)
