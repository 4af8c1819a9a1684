"""From laid markers to groups, with the phase of each marker and, where it has one, its segregation type."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from jaxmap.genetics import outbred
from jaxmap.genetics.family import Family
from jaxmap.genetics.notes import MarkerNote, Note, Reason
from jaxmap.grouping import phasing
from jaxmap.grouping.consensus import Consensus, bin_scores, consensus, from_the_others
from jaxmap.grouping.draft import SAMPLED_MARKERS, DraftGroup, covering_first, tag_count
from jaxmap.grouping.evidence import ENOUGH
from jaxmap.grouping.frames import as_most_are, flipped_share, has_types
from jaxmap.grouping.laying import Laid
from jaxmap.grouping.pieces import WIDTH, Piece
from jaxmap.runtime.parallel import in_parallel

_CROSSOVERS = np.bitwise_count(np.arange(4)[:, None] ^ np.arange(4))
_ROUNDS = 2  # of codings and places; the chains sample both afterwards
_NEAR_HALF = 0.1  # of the markers
_SLACK = 0.12  # the recombination fraction between a marker and its rough place
_HALF_LINKED = 6.0  # log odds
_OF_BOTH = 20.0  # log odds from a site's own calls, which ordinary miscoding does not reach
_OF_SHAPE = Reason.ARM, Reason.BREAKPOINT, Reason.BRANCHED
_SURE_OF_SEX = 3.0  # log odds
_TOGETHER = 4  # crossovers of one parent; rough positions scatter by a few, even for markers at one locus


def _refined(family: Family, sketch: DraftGroup, along: Consensus, counted: int) -> DraftGroup:
    """Each marker's likeliest coding where it is, and then its likeliest place in that coding.

    The first `counted` markers of the sketch made the consensus. Distances become those of its crossovers.
    """
    fraction = np.minimum((along.pairs * _CROSSOVERS).sum((1, 2)) / 2, 0.45)
    place = np.r_[0, family.cross.decay(fraction).cumsum()]
    coding, position = sketch.coding.copy(), sketch.position.copy()
    lots = np.random.default_rng(0).random(len(family.kinds))[family.twins]
    for rows in phasing.small_tiles(family, np.arange(len(coding))):
        markers = sketch.markers[rows]
        states = from_the_others(family, sketch, along, rows, counted).swapaxes(0, 1)
        fits = phasing.log_predictive(phasing.class_likelihoods(family, markers), states)
        coding[rows] = (fits + family.allele_prior(markers)).argmax(1)
        scores = bin_scores(family, DraftGroup(markers, coding[rows], position[rows]), along)
        # A draw and not the best bin, so that the markers of a parent without crossovers do not pile up.
        running = np.exp(scores - scores.max(1, keepdims=True)).cumsum(1)
        chosen = (running < lots[markers, None] * running[:, -1:]).sum(1)
        position[rows] = place[chosen]
    return sketch._replace(coding=coding, position=position)


def _against_the_plain(family: Family, sketch: DraftGroup) -> DraftGroup:
    """Refined without the say of markers with a null allele. They cluster, and can hold each other in a wrong phase."""
    null = outbred.HEMIZYGOUS[sketch.coding].any(1)
    plain = min((~null).sum(), sketch.sampled)
    if not null.any() or plain < ENOUGH:
        return sketch
    order = np.argsort(null, kind="stable")
    ordered = sketch.rows(order)
    return _refined(family, ordered, consensus(family, ordered, plain), plain).rows(np.argsort(order))


def _half_linked(family: Family, sketch: DraftGroup) -> np.ndarray:
    """The markers of both parents at which one parent's alleles ignore that parent's own markers nearby.

    Such a site joins two loci. Several SNPs of one tag would outvote their neighbours and open a gap on either side.
    """
    both = family.informative(sketch.markers, sketch.coding).sum(1) == 2
    of_both = (family.alleles.informative | family.alleles.hemizygous).sum(2) == 2
    for rows in phasing.small_tiles(family, np.flatnonzero(~both)):  # its neighbours may have cost it a parent
        fits, two = phasing.unlinked_fits(family, sketch.markers[rows]), of_both[family.kinds[sketch.markers[rows]]]
        both[rows] = np.where(two, fits, -np.inf).max(1) > np.where(two, -np.inf, fits).max(1) + _OF_BOTH
    result = np.zeros(len(sketch.markers), bool)
    if both.all():
        return result
    along = consensus(family, sketch.rows(np.argsort(both, kind="stable")), min((~both).sum(), sketch.sampled))
    near, free = family.cross.transition(np.array([_SLACK, 0.5]))
    blurs = np.array([np.kron(near, near), np.kron(free, near), np.kron(near, free)], np.float32)
    for rows in phasing.small_tiles(family, np.flatnonzero(both)):
        calls = phasing.class_likelihoods(family, sketch.markers[rows])
        prior, result[rows] = family.allele_prior(sketch.markers[rows]), True
        for side in (-WIDTH, WIDTH):  # at the site itself, it may have caused a switch of phase
            states = along.states[:, along.nearest(sketch.position[rows] + side)].swapaxes(0, 1)
            whole, *halves = ((phasing.log_predictive(calls, blur @ states) + prior).max(1) for blur in blurs)
            result[rows] &= np.maximum(*halves) > whole + _HALF_LINKED
    return result


def _is_hinged(family: Family, position: np.ndarray, informative: np.ndarray) -> bool:
    """Whether each parent's markers reach well beyond those that they share, which lie at one point."""
    if not (both := informative.all(1)).any():
        return False
    together = family.cross.decay(np.minimum(_TOGETHER / len(family.individuals), 0.25))
    return np.ptp(position[both]) < together and all(np.ptp(position[own]) > 2 * together for own in informative.T)


def _with_mother_first(family: Family, sketch: DraftGroup) -> DraftGroup:
    lead = phasing.mothers_lead(family, sketch.markers, sketch.coding)
    coding = sketch.coding if lead >= 0 else outbred.EXCHANGED[sketch.coding]
    informative = outbred.informative(family.kinds[sketch.markers], coding)
    shown, hinged = informative.any(0), _is_hinged(family, sketch.position, informative)
    doubts = {
        Reason.SEXES_UNKNOWN: abs(lead) <= _SURE_OF_SEX,
        Reason.ONE_PARENT: not shown.all(),
        Reason.HINGED: hinged,
    }
    return sketch._replace(
        coding=coding.astype(np.int8), notes=tuple(Note(reason) for reason in doubts if doubts[reason])
    )


def _settled(family: Family, sketch: DraftGroup) -> DraftGroup:
    sketch = _against_the_plain(family, sketch)
    for _ in range(_ROUNDS):
        sketch = _refined(family, sketch, consensus(family, sketch), sketch.sampled)
    return _with_mother_first(family, sketch)


def _phased(family: Family, group: DraftGroup) -> DraftGroup:
    in_doubt = abs(flipped_share(family, group) - 0.5) < _NEAR_HALF
    return as_most_are(family, group)._replace(notes=group.notes + (Note(Reason.HALF_FLIPPED),) * in_doubt)


def finished(family: Family, group: DraftGroup) -> DraftGroup:
    """With its codings settled, and the notes that they call for."""
    group = group._replace(notes=tuple(note for note in group.notes if note.reason in _OF_SHAPE))
    group = covering_first(group) if len(group.markers) > SAMPLED_MARKERS else group
    return _settled(family, group) if has_types(family) else _phased(family, group)


def filled(
    family: Family, pieces: Sequence[Piece], laid: Laid, ranked: np.ndarray, kept: np.ndarray, notes: np.ndarray
) -> list[DraftGroup]:
    """The groups of the markers that are linked or `kept`. Their `notes` are replaced."""
    notes[laid.mixed] = MarkerNote.TWO_LOCI
    piece_of_ranked = np.where(((laid.closeness > 0) & ~laid.mixed) | kept, laid.piece, -1)[ranked]

    def fill(number: int) -> DraftGroup | None:
        frame, markers = pieces[number].group, ranked[piece_of_ranked == number]
        group = DraftGroup(markers, laid.opposite[markers].astype(np.int8), laid.position[markers], frame.notes)
        if has_types(family) and len(markers) > 1:
            group = _refined(family, group, consensus(family, frame), 0)
            # At its rough place, since in the refined distances such a site has already opened its gaps.
            paralogous = _half_linked(family, group._replace(position=laid.position[markers])) & ~kept[markers]
            notes[markers[paralogous]], group = MarkerNote.HALF_LINKED, group.rows(~paralogous)
        if tag_count(family, group) < 2:
            return None
        notes[group.markers] = MarkerNote.NONE
        return group

    return list(filter(None, in_parallel(fill, range(len(pieces)))))
