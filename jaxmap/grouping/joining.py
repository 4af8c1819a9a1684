"""Put sketches end to end, each turned and phased to suit its neighbour."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from jaxmap.genetics.evidence import Evidence
from jaxmap.genetics.linkage import decay, threshold
from jaxmap.grouping.sketch import Sketch

_END = 0.15  # in units of `Cross.decay`: 7 cM for one meiosis
_END_MARKERS = 32
UNLINKED = "it spans a gap that shows no linkage, so the distance and the turn there are guesses"


def _strand_states(evidence: Evidence) -> np.ndarray:
    """(strands, states)."""
    cross = evidence.cross
    return np.array(np.unravel_index(np.arange(cross.states), (len(cross.doses),) * cross.strands))


def _ends(evidence: Evidence, sketch: Sketch) -> np.ndarray:
    """(2, strands, individuals): the inherited states at each end, centred and of unit length."""
    states, ends = _strand_states(evidence), []
    for distance in (sketch.position - sketch.position.min(), sketch.position.max() - sketch.position):
        near = np.argsort(distance, kind="stable")[:_END_MARKERS]
        near = near[distance[near] <= _END]
        shares = evidence.by_state(sketch.markers[near], sketch.coding[near]) + 1e-9
        doses = np.tensordot(states - states.mean(), shares / shares.sum(0), 1).sum(1)
        doses -= doses.mean(1, keepdims=True)
        ends.append(doses / (np.linalg.norm(doses, axis=1, keepdims=True) + 1e-3))
    return np.stack(ends)


def _rephased(evidence: Evidence, coding: np.ndarray, strands: np.ndarray) -> np.ndarray:
    """The codings that say the same once the two homologues of these strands have changed names."""
    states, size = _strand_states(evidence), len(evidence.cross.doses)
    renamed = np.ravel_multi_index(np.where(strands[:, None], size - 1 - states, states), (size,) * len(states))
    matches = (evidence.codings[:, None, renamed] == evidence.codings).all(2)
    return matches.argmax(1)[coding].astype(coding.dtype)


def joined(evidence: Evidence, sketches: Sequence[Sketch]) -> Sketch:
    """One sketch of them all, which keeps the direction and phase of the first. The closest ends meet first."""
    whole, *others = sketches
    ends = [_ends(evidence, sketch) for sketch in others]
    linked = True
    while others:
        r = np.einsum("asi,pbsi->pabs", _ends(evidence, whole), np.stack(ends))
        chi_square = r**2 * len(evidence.individuals)
        piece, side, facing = np.unravel_index(chi_square.sum(3).argmax(), r.shape[:3])
        sketch, _ = others.pop(piece), ends.pop(piece)
        r, clear = r[piece, side, facing], chi_square[piece, side, facing] > threshold(4 * len(sketches), 0.05)
        linked &= bool(clear.any())
        away = sketch.position.max() - sketch.position if facing else sketch.position - sketch.position.min()
        away = away + max(float(decay(abs(r).max())), 1e-3)
        whole = whole._replace(
            markers=np.r_[whole.markers, sketch.markers],
            coding=np.r_[whole.coding, _rephased(evidence, sketch.coding, clear & (r < 0))],
            position=np.r_[whole.position, whole.position.max() + away if side else whole.position.min() - away],
        )
    note = whole.note if linked or UNLINKED in whole.note else "; ".join(filter(None, (whole.note, UNLINKED)))
    return _interleaved(whole._replace(note=note), sketches)


def _interleaved(whole: Sketch, parts: Sequence[Sketch]) -> Sketch:
    """With the most informative markers of every part first, since the chains may sample only those."""
    merit = np.empty(whole.markers.max() + 1)
    for part in parts:
        merit[part.markers] = np.arange(len(part.markers)) / len(part.markers)
    return whole.rows(np.argsort(merit[whole.markers], kind="stable"))
