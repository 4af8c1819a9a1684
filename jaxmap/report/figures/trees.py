"""The tree of the strongest links between markers, from their calls alone: along a group, and at a translocation."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from jaxmap.genetics.notes import Reason, note_on
from jaxmap.graph.correlation import correlate
from jaxmap.graph.tree import spanning_tree
from jaxmap.report.figures.chart import MOST_NAMED, Axis, Chart, Marks, Panel, Track, in_order, shortened
from jaxmap.report.figures.charted import ChartedGroup, Scored, labelled
from jaxmap.report.figures.colours import BLUE, GREY, INK, RED, SERIES

_ON_ARM = 10  # markers
_FAR = 15  # cM; miscoding alone makes a tree pass over markers that are closer than this


def _edges(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    one, other = spanning_tree(correlate(scores)).nonzero()
    return one[one < other], other[one < other]


def _arcs(one: np.ndarray, other: np.ndarray, colour: str, label: str) -> Marks:
    span, turn = (other - one)[:, None], np.r_[np.linspace(0, np.pi, 21), np.nan]
    x, y = one[:, None] + span * (1 - np.cos(turn)) / 2, np.sqrt(span) * np.sin(turn)
    return Marks("line", x.ravel(), y.ravel(), colour=colour, size=1.5, label=label)


def graph(group: ChartedGroup) -> Chart | None:
    panels = []
    for strand, title in enumerate(group.strands):
        if len(rows := group.spread(group.clear(strand), MOST_NAMED)) < 2:
            continue
        scored, gaps = group.scored(rows, strand), np.diff(group.positions.by_map[strand, rows])
        one, other = _edges(scored.scores)
        # Some edge has to cross each gap, so the widest that an edge crosses is not held against it.
        passed = np.array([gaps[a:b].sum() - gaps[a:b].max() for a, b in zip(one, other, strict=True)])
        adjacent, far = other - one == 1, passed > _FAR
        marks = [
            Marks("strokes", one[adjacent], 0, other[adjacent], 0, INK, 1.5, "Edge between neighbours"),
            _arcs(one[~adjacent & ~far], other[~adjacent & ~far], GREY, "Passes close markers"),
            _arcs(one[far], other[far], RED, f"Passes over {_FAR} cM"),
            Marks("dots", np.arange(len(rows)), 0, colour=BLUE, size=9, names=labelled(scored.names, scored.cm)),
        ]
        top = max(float(np.sqrt((other - one).max())), 2.5) * 1.1
        axis, tracks = in_order(scored.names.tolist(), scored.cm), group.steps(scored.names.tolist(), scored.cm)
        panels.append(Panel(axis, Axis("", -top / 5, top), marks, 0.07, title, tracks=tracks))
    caption = (
        f"The spanning tree of the strongest correlations among up to {MOST_NAMED} markers spread along the group, in "
        "map order. A sound group is one string, and grey arcs are noise. An orange arc points to a very noisy marker, "
        "a misplaced stretch or a branch. For the full conditional-independence graph, run jaxmap graph."
    )
    return Chart("Marker graph", caption, panels, wide=True) if panels else None


def _outwards(arms: Sequence[Scored]) -> list[Scored]:
    """Each from its end that is closer to the other arms, since anchors or curation may have turned it."""
    turned = []
    for arm in arms:
        others = np.vstack([arm.scores[:0], *(other.scores for other in arms if other is not arm)])
        first, last = abs(correlate(arm.scores[[0, -1]], others)).max(1, initial=0)
        turned.append(arm if first >= last else arm._replace(cm=arm.cm.max() - arm.cm))
    return turned


def translocations(groups: Sequence[ChartedGroup]) -> Chart | None:
    """Each translocation's arms, drawn outwards from its breakpoint."""
    found: dict[int, list[ChartedGroup]] = {}
    for group in groups:
        if note := note_on(group.posterior.notes, Reason.ARM):
            found.setdefault(note.details["translocation"], []).append(group)
    panels = []
    for number, arms in found.items():
        as_mapped = [arm.scored(arm.spread(arm.telling(0), _ON_ARM), 0) for arm in arms]
        parts = _outwards(as_mapped)
        reach = max(arm.length for arm in arms) + 1e-6
        turns = np.exp(2j * np.pi * (np.arange(len(arms)) + 0.5) / len(arms))
        points = [turn * (0.1 + 0.9 * part.cm / reach) for turn, part in zip(turns, parts, strict=True)]
        one, other = (np.concatenate(points)[ends] for ends in _edges(np.vstack([part.scores for part in parts])))
        marks = [Marks("strokes", one.real, one.imag, other.real, other.imag, INK, 1.2)] + [
            Marks("dots", at.real, at.imag, colour=colour, size=8, label=shortened(arm.name), names=part.names.tolist())
            for arm, part, at, colour in zip(arms, parts, points, SERIES, strict=False)
        ]
        limit = 1.1 * max(abs(turns.real).max(), abs(turns.imag).max())
        axis = Axis("", -limit, limit)
        tracks = [
            Track(arm.name, own.cm, at.real, at.imag) for arm, own, at in zip(arms, as_mapped, points, strict=True)
        ]
        panels.append(Panel(axis, axis, marks, 1, f"Translocation {number}" if len(found) > 1 else "", tracks=tracks))
    caption = (
        "A reciprocal translocation links two chromosomes at their breakpoints, so no single order fits them. Each arm "
        "is mapped as a group, and is drawn outwards to scale. The edges are the markers' spanning tree."
    )
    return Chart("Translocation", caption, panels) if panels else None
