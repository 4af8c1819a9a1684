"""Join pieces until no more belong together."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.genetics.linkage import threshold
from jaxmap.grouping.draft import DraftGroup
from jaxmap.grouping.frames import rephased
from jaxmap.grouping.joining import met, overlaid
from jaxmap.grouping.judging import Join, Judge, Ruling
from jaxmap.grouping.lines import components, members
from jaxmap.grouping.pieces import Piece, piece_of
from jaxmap.runtime.parallel import in_parallel

Change = tuple[list[int], list[DraftGroup]]
"""The pieces that go, and the groups that take their place."""


def _without_artefacts(judge: Judge) -> Change:
    return np.flatnonzero(judge.mixtures() | judge.shadows(anywhere=False)).tolist(), []


def _without_shadows(judge: Judge) -> Change:
    return np.flatnonzero(judge.shadows(anywhere=True)).tolist(), []


def _overlaid(judge: Judge) -> Change:
    sets = [numbers for numbers in members(components(judge.touching())) if len(numbers) > 1]
    groups = [
        overlaid(judge.family, [judge.pieces[each] for each in numbers], judge.among(numbers)) for numbers in sets
    ]
    return [number for numbers in sets for number in numbers], groups


def _end_to_end(judge: Judge, joins: Iterable[Join], most: float = np.inf) -> Change:
    """A piece joins one other at a time. One whose best partner is taken waits, lest it skip over that partner."""
    busy: set[int] = set()
    gone: list[int] = []
    groups: list[DraftGroup] = []
    for join in joins:
        if join.ruling is not Ruling.JOINED or len(groups) >= most:
            continue
        if busy.isdisjoint(join.pieces):
            groups.append(met(judge.pieces[join.pieces[0]], judge.pieces[join.pieces[1]], join))
            gone += join.pieces
        busy.update(join.pieces)
    return gone, groups


def _groups_joined(judge: Judge) -> Change:
    spare = max(judge.is_group.sum() - judge.expected, 1) if judge.expected else np.inf
    return _end_to_end(judge, judge.proposals(), spare)


def _strays_joined(judge: Judge) -> Change:
    return _end_to_end(judge, judge.proposals(strays=True))


def _down_to_expected(judge: Judge) -> Change:
    """The likeliest join, with no correction for the number of tests."""
    if not judge.expected or judge.is_group.sum() <= judge.expected:
        return [], []
    return _end_to_end(judge, judge.proposals(floor=threshold(1)), 1)


# Groups meet before strays do, since a bad marker on the end of a group would stand in the way of its true partner.
_STEPS = _without_artefacts, _overlaid, _groups_joined, _strays_joined, _without_shadows, _down_to_expected


def merged(family: Family, pieces: list[Piece], expected: int | None) -> list[Piece]:
    """Those that are unchanged come back as the same objects."""
    while len(pieces) > 1:
        judge = Judge(family, pieces, expected)
        gone, groups = next((change for step in _STEPS if (change := step(judge))[0]), ([], []))
        if not gone:
            break
        new = in_parallel(lambda group: piece_of(family, rephased(family, group)), groups)
        pieces = new + [piece for number, piece in enumerate(pieces) if number not in gone]
    return pieces
