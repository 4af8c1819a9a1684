"""Why a marker, an individual or a group is left out or stands out. These are codes: only `str` makes words of them.

A saved fit holds the members' names, so rewording is free and renaming is a change of format.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import Any

import numpy as np


class MarkerNote(IntEnum):
    """Small numbers, since there is one for each of up to millions of markers."""

    words: str

    def __new__(cls, words: str) -> MarkerNote:
        note = int.__new__(cls, len(cls.__members__))
        note._value_, note.words = int(note), words
        return note

    NONE = ""
    EMPTY = "empty"
    MONOMORPHIC = "monomorphic"
    NEARLY_MONOMORPHIC = "nearly monomorphic"
    UNLINKED = "unlinked"
    FITS_NOWHERE = "fits nowhere"
    HALF_LINKED = "paralogous: only one parent's alleles are linked"
    UNORDERED = "not in the given order"
    APART_FROM_GROUP = "not linked to its given group"
    APART_FROM_MAP = "not linked to the map"
    DROPPED = "dropped by the user"
    LAST_OF_GROUP = "the last of its group"
    X_NEEDS_SEX = "on X, which needs each individual's sex (a phenotype sex of f or m)"
    X_NEEDS_DIRECTION = "on X, which needs the cross direction (a phenotype pgm of 0 or 1)"
    X_NEEDS_BOTH = "on X, which needs sex and cross direction (the phenotypes sex, f or m, and pgm, 0 or 1)"
    X_HAS_NO_MODEL = "on X, for which {cross} has no model"
    X_MISFITS = "on X, but many of the calls there do not fit the individuals' sex and pgm"
    COLLAPSED = "collapsed with a second locus, which is allowed for"
    NULL_IN_MOTHER = "null allele in the mother"
    NULL_IN_FATHER = "null allele in the father"
    XY_LINKED = "sex-linked (XY)"
    XY_HEMIZYGOUS = "sex-linked (XY), hemizygous"
    ZW_LINKED = "sex-linked (ZW)"
    ZW_HEMIZYGOUS = "sex-linked (ZW), hemizygous"
    FAILED_IN_BATCH = "it gives one call only in a batch of individuals, where it is ignored"
    RETYPED = "retyped as dominant in both parents"
    PHASE_IN_DOUBT = "its phase or segregation type is in doubt"
    TWO_LOCI = "paralogous: it reads loci on two groups"


def marker_notes(count: int, note: MarkerNote = MarkerNote.NONE) -> np.ndarray:
    return np.full(count, note, np.int8)


def marker_words(notes: np.ndarray, cross: str) -> np.ndarray:
    return np.array([note.words.format(cross=cross) for note in MarkerNote], object)[notes]


class Reason(Enum):
    """Each has the words that count it, and then those that give its details."""

    # Of an individual.
    EMPTY = "empty", ""
    NEARLY_EMPTY = "nearly empty", ": {missing:.0%} missing"
    REPEAT = "repeat", " of {of}"
    IGNORES_LINKAGE = "not of this cross", ": its calls ignore linkage"
    DEFIES_NEIGHBOURS = "not of this cross", ": about {share:.0%} of its calls defy their neighbours"
    RELATED_CROSS = "of a related cross", ": {share:.0%} of the markers do not segregate in it and {others} others"
    LIKE_A_PARENT = "a parent or its self", ": nearly all calls are {call}"
    NO_CROSSOVERS = "a parent or its self", ": it has no crossovers"
    HYBRID = "the F1 or a mixture", ": nearly all calls are H"
    INBRED = "an inbred line", ": almost no calls are H"
    MIXTURE = "a mixture", ": about {share:.0%} of its reads are of other DNA"
    DROPPED = "dropped by the user", ""
    # Of a group.
    ARM = "arm {arm} of {arms} of reciprocal translocation {translocation}", ", from the breakpoint outwards"
    BREAKPOINT = "it begins with the markers at the breakpoint", ""
    BRANCHED = "it branches", ", so it may be two rearranged chromosomes, or hold markers that err together"
    HALF_FLIPPED = "about half its markers are flipped", ", so which parent gave allele A is a guess"
    SEXES_UNKNOWN = "nothing tells mother from father", ", so their two maps may be exchanged"
    ONE_PARENT = "its markers show one parent's meiosis only", ", so the other's map is unknown"
    HINGED = "the parents share markers at one point only", ", so one's map may run the other way"
    UNLINKED_GAP = "it spans a gap that shows no linkage", ", so the distance and the turn there are guesses"
    SEX_CHROMOSOME = "the sex chromosome ({system})", ", with {linked:,} sex-linked markers"
    HARDLY_LINKED = "some neighbours are hardly linked", ", and the 2002 model neither splits a group nor repairs phase"
    IMPRECISE = (
        "the chains agree, but reached their cap before the usual precision",
        ": order probabilities are good to about {error:.3f}",
    )


@dataclass(frozen=True)
class Note:
    reason: Reason
    details: Mapping[str, Any] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return self.reason.value[0].format_map(self.details)

    def __str__(self) -> str:
        words = "".join(self.reason.value)
        if "similarity" in self.details:  # older saved fits lack it
            words += ": {similarity:.1%} of their calls agree"
        return words.format_map(self.details)


def in_words(notes: Iterable[Note]) -> str:
    return "; ".join(map(str, notes))


def note_on(notes: Iterable[Note], reason: Reason) -> Note | None:
    return next((note for note in notes if note.reason is reason), None)
