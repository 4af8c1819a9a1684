"""Whether the calls bear out which of their three codes was taken for the heterozygote."""

from __future__ import annotations

import numpy as np

from jaxmap.formats.cells import evenly_spread
from jaxmap.formats.likeness import SAMPLED_LINES
from jaxmap.genetics import linkage
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.genotypes import AA, AB, BB, NOT_AA, NOT_BB
from jaxmap.genetics.segregation import count_calls, misfit, segregation

_CLASSES = (AA, AB, BB)
_COMMON = 0.1  # of a marker's calls. A rarer class may be errors, which do least harm in the middle
_LINKED = 20.0  # chi-square
_LEAST_LEAD = 300.0  # chi-square, over each pair twice. A few pairs may favour a reading by chance
_FEWEST_INDIVIDUALS, _FEWEST_MARKERS = 30, 5
_PLAIN = 3.5  # standard errors
_BETTER = 1.05  # the ratio of two readings' summed squared correlations


def exchanged(call: int) -> np.ndarray:
    """For each call, what it becomes if `call` is the heterozygote and H is the homozygote in its place."""
    table = np.arange(8, dtype=np.int8)
    table[[AB, call]] = call, AB
    return table


def linked_as_heterozygote(calls: np.ndarray, cross: str | None) -> int | None:
    """AA or BB, if linked markers agree plainly better with that class between the other two.

    Less will do if the homozygotes then balance as they did not, and nothing if they then do not.
    """
    some = calls[evenly_spread(calls.shape, SAMPLED_LINES)]
    counts = np.stack([(call == some).sum(0) for call in _CLASSES])
    commonest = counts.max(0) / np.maximum(counts.sum(0), 1)
    if (commonest > 0.7).sum() > (commonest > 0.95).sum() + (commonest <= 0.7).sum():
        return None  # as after two backcrosses, where a few individuals make all the linkage
    counts = counts[:, (counts > _COMMON * counts.sum(0)).all(0)]
    if counts.shape[1] < _FEWEST_MARKERS or len(some) < _FEWEST_INDIVIDUALS:
        return None
    fits, influences = _fits(some)
    best, shares = int(fits.argmax()), counts / counts.sum(0)
    lead = fits[best] - fits[1]
    if fits[best] < _BETTER * fits[1] or lead * len(some) < _LEAST_LEAD or not 0.2 < shares[best].mean() < 0.6:
        return None
    start = np.zeros(1) if cross is None or cross_named(cross).doses != (0, 1, 2) else cross_named(cross).start
    imbalance = abs(abs(np.roll(shares, 1, 0) - np.roll(shares, 2, 0)) - (start[0] - start[-1])).mean(1)
    needed = 1 if imbalance[best] < imbalance[1] / 3 else _PLAIN if imbalance[best] < imbalance[1] + 0.15 else np.inf
    return _CLASSES[best] if lead > needed * np.linalg.norm(influences[best] - influences[1]) else None


def segregating_as_heterozygote(calls: np.ndarray, cross: str | None) -> int | None:
    """AA or BB, if only with that class as the heterozygote do the markers segregate as any family, or `cross`, can."""
    some = calls[evenly_spread(calls.shape, SAMPLED_LINES)]
    counts, model = count_calls(some), None if cross is None else cross_named(cross)
    classes = np.stack([counts[call] for call in _CLASSES])
    found = None
    if model is None or model.doses == (0, 1):
        # Where a marker has two classes, one is the heterozygote.
        shares = classes / np.maximum(classes.sum(0), 1)
        halves = (shares > 0.33).sum(0) == 2
        lacking = (shares[:, halves] < 0.05).sum(1) / max((shares.max(0) < 0.9).sum(), _FEWEST_MARKERS)
        if np.sort(lacking)[1] > 0.15 and lacking.min() < 0.03 and lacking.argmin() != 1:
            found = _CLASSES[lacking.argmin()]
    elif misfit(model, segregation(counts)):
        rarest = _CLASSES[classes.sum(1).argmin()]
        other = segregation({exchanged(rarest)[call]: counts[call] for call in (*_CLASSES, NOT_AA, NOT_BB)})
        if rarest != AB and other.heterozygous < 0.2 and not misfit(model, other):
            found = rarest
    if found is None:
        return None
    fits = _fits(some)[0]
    return None if fits[1] > _BETTER * fits[_CLASSES.index(found)] else found


def _fits(calls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With each class in the middle: the summed squared correlations of linked markers, and each individual's sway.

    One marker of each pair must have all three classes.
    """
    classes = np.stack([call == calls.T for call in _CLASSES])
    present = classes.sum(0)
    has_three = (classes.sum(2) > _COMMON * present.sum(1)).all(0)
    fits, influences = np.zeros(3), np.zeros((3, len(calls)))
    scores = [linkage.standardised(classes[k - 1].astype(np.float32) - classes[k - 2], present) for k in range(3)]
    shared = scores[0].present @ scores[0].present.T
    correlations = np.stack([linkage.correlation(score.values @ score.values.T, shared) for score in scores])
    linked = ((correlations**2).max(0) * shared > _LINKED) & (has_three | has_three[:, None])
    np.fill_diagonal(linked, False)
    for k, (r, (values, *_)) in enumerate(zip(correlations * linked, scores, strict=True)):
        weights = 2 * r / (shared + 1)
        fits[k], influences[k] = (r**2).sum(), (values * (weights @ values)).sum(0) - (weights * r).sum(1) @ values**2
    return fits, influences
