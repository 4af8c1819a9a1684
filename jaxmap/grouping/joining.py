"""Put sketches end to end, each turned and phased to suit its neighbour."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.genetics.linkage import decay, threshold
from jaxmap.genetics.notes import Note, Reason
from jaxmap.grouping.draft import DraftGroup

_END = 0.15  # in units of `Cross.decay`: 7 cM for one meiosis
_END_MARKERS = 32
_UNLINKED = Note(Reason.UNLINKED_GAP)


def _strand_states(family: Family) -> np.ndarray:
    """(strands, states)."""
    cross = family.cross
    return np.array(np.unravel_index(np.arange(cross.states), (len(cross.doses),) * cross.strands))


def _ends(family: Family, sketch: DraftGroup) -> np.ndarray:
    """(2, strands, individuals): the inherited states at each end, centred and of unit length."""
    states, ends = _strand_states(family), []
    for distance in (sketch.position - sketch.position.min(), sketch.position.max() - sketch.position):
        near = np.argsort(distance, kind="stable")[:_END_MARKERS]
        near = near[distance[near] <= _END]
        shares = family.by_state(sketch.markers[near], sketch.coding[near]) + 1e-9
        doses = np.tensordot(states - states.mean(), shares / shares.sum(0), 1).sum(1)
        doses -= doses.mean(1, keepdims=True)
        ends.append(doses / (np.linalg.norm(doses, axis=1, keepdims=True) + 1e-3))
    return np.stack(ends)


def _rephased(family: Family, coding: np.ndarray, strands: np.ndarray) -> np.ndarray:
    """The codings that say the same once the two homologues of these strands have changed names."""
    states, size = _strand_states(family), len(family.cross.doses)
    renamed = np.ravel_multi_index(np.where(strands[:, None], size - 1 - states, states), (size,) * len(states))
    matches = (family.alleles.classes[:, None, renamed] == family.alleles.classes).all(2)
    return matches.argmax(1)[coding].astype(coding.dtype)


def joined(family: Family, sketches: Sequence[DraftGroup]) -> DraftGroup:
    """One sketch of them all, which keeps the direction and phase of the first. The closest ends meet first."""
    whole, *others = sketches
    ends = [_ends(family, sketch) for sketch in others]
    linked = True
    while others:
        r = np.einsum("asi,pbsi->pabs", _ends(family, whole), np.stack(ends))
        chi_square = r**2 * len(family.individuals)
        piece, side, facing = np.unravel_index(chi_square.sum(3).argmax(), r.shape[:3])
        sketch, _ = others.pop(piece), ends.pop(piece)
        r, clear = r[piece, side, facing], chi_square[piece, side, facing] > threshold(4 * len(sketches), 0.05)
        linked &= bool(clear.any())
        away = sketch.position.max() - sketch.position if facing else sketch.position - sketch.position.min()
        away = away + max(float(decay(abs(r).max())), 1e-3)
        whole = whole._replace(
            markers=np.r_[whole.markers, sketch.markers],
            coding=np.r_[whole.coding, _rephased(family, sketch.coding, clear & (r < 0))],
            position=np.r_[whole.position, whole.position.max() + away if side else whole.position.min() - away],
        )
    notes = whole.notes if linked or _UNLINKED in whole.notes else (*whole.notes, _UNLINKED)
    return _interleaved(whole._replace(notes=notes), sketches)


def _interleaved(whole: DraftGroup, parts: Sequence[DraftGroup]) -> DraftGroup:
    """With the most informative markers of every part first, since the chains may sample only those."""
    merit = np.empty(whole.markers.max() + 1)
    for part in parts:
        merit[part.markers] = np.arange(len(part.markers)) / len(part.markers)
    return whole.rows(np.argsort(merit[whole.markers], kind="stable"))
