"""Where the markers lie: on all groups, and on one with their intervals."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from jaxmap.report.figures.chart import MOST_NAMED, Axis, Chart, Marks, Panel, Track, in_order, linear, shortened
from jaxmap.report.figures.charted import CLOSE_UP, ChartedGroup, sampled, spaced
from jaxmap.report.figures.colours import BLUE, GREY, INK, PALE, RED, SKY

_RUNGS = 300  # along the longest group; closer markers share one
_LINKS = 60  # between the two parents' maps
_WIDTHS = (2, 5)
_CERTAINTY = (("under 2 cM", BLUE), ("2 to 5 cM", SKY), ("over 5 cM", RED))


def _rungs(cm: np.ndarray, longest: float, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean position and value of the markers in each occupied step."""
    step = (cm * (_RUNGS / max(longest, 1e-6))).astype(int)
    _, step, counts = np.unique(step, return_inverse=True, return_counts=True)
    return np.bincount(step, cm) / counts, np.bincount(step, values) / counts


def _on_bar(group: ChartedGroup, strand: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions on the group's map, and the same places on a strand's."""
    rows = spaced(group.order, _RUNGS if len(group.strands) > 1 else 2)
    return group.positions.cm[rows], group.positions.by_map[strand, rows]


def genome_map(groups: Sequence[ChartedGroup]) -> Chart:
    longest = max(group.positions.by_map.max() for group in groups)
    strands, slots = len(groups[0].strands), max(len(groups), 4)
    half = min(0.22, 0.02 * slots) / strands**0.5
    bars, rungs, tracks, titles = [], [], [], []
    for number, group in enumerate(groups):
        width = group.positions.high - group.positions.low
        for strand, shown in enumerate(group.informative):
            centre, cm = number + 2.4 * half * (strand - (strands - 1) / 2), group.positions.by_map[strand]
            at, widths = _rungs(cm[shown], longest, width[shown])
            bars.append((centre, cm.max()))
            whose = f", {group.strands[strand].lower()}" * (strands > 1)
            titles.append(f"{group.name}{whose}: {shown.sum():,} markers, {cm.max():.1f} cM")
            common, own = _on_bar(group, strand)
            tracks.append(Track(group.name, common, np.full(len(own), centre), own))
            rungs.append(np.stack([np.full(len(at), centre), at, np.searchsorted(_WIDTHS, widths)]))
    (centres, ends), (x, y, certainty) = np.transpose(bars), np.hstack(rungs)
    marks = [Marks("boxes", centres - half, 0, centres + half, ends, PALE, names=titles)]
    for level, (label, colour) in enumerate(_CERTAINTY):
        across, down = x[certainty == level], y[certainty == level]
        names = [f"{groups[round(at)].name} at {cm:.1f} cM" for at, cm in zip(across, down, strict=True)]
        marks.append(
            Marks("strokes", across - half, down, across + half, down, colour, 1.2, f"Interval {label}", names)
        )
    low, high = np.transpose([(group.summary["length_low"], group.summary["length_high"]) for group in groups])
    beside = np.arange(len(groups)) + half * (1.2 * strands + 0.25)
    length = "Length" if strands == 1 else "Average length"
    marks.append(Marks("strokes", beside, low, beside, high, INK, 1.2, f"{length}, 95%"))
    names, spare = [shortened(group.name) for group in groups], (slots - len(groups)) / 2
    crowded = len(names) * max(map(len, names)) > 90
    axis = Axis("", -0.6 - spare, len(groups) - 0.4 + spare, list(range(len(groups))), names, crowded)
    caption = (
        "Each rung is a marker, or several that lie close together, coloured by the width of its 95% interval. The "
        f"black line beside a group is the 95% interval of its {length.lower()}."
    )
    title = "Mother on the left, father on the right" if strands == 2 else ""
    panel = Panel(axis, linear("Position (cM)", 0, max(longest, high.max()), 8, down=True), marks, 0.42, title)
    return Chart("Map", caption, [panel._replace(tracks=tracks)], wide=True)


def _ladders(group: ChartedGroup, axis: Axis) -> Panel:
    """A bar with its markers; in an outbred family one for each parent, with lines between equal places."""
    by_map, marks, tracks = group.positions.by_map, [], []
    for strand, shown in enumerate(group.informative):
        cm = by_map[strand, shown]
        at = _rungs(cm, axis.end, cm)[0]
        marks.append(Marks("boxes", 0, strand - 0.25, by_map[strand].max(), strand + 0.25, PALE))
        marks.append(Marks("strokes", at, strand - 0.25, at, strand + 0.25, INK, 0.8))
        common, own = _on_bar(group, strand)
        tracks.append(Track(group.name, common, own, np.full(len(own), strand)))
    if len(by_map) == 2:
        mother, father = by_map[:, spaced(group.order, _LINKS)]
        marks.append(Marks("strokes", mother, 0.25, father, 0.75, GREY, 0.6))
    side = Axis("", len(by_map) - 0.6, -0.4, list(range(len(by_map))), group.strands)
    return Panel(axis._replace(label=""), side, marks, 0.1 if len(by_map) == 2 else 0.035, tracks=tracks)


def group_map(group: ChartedGroup) -> Chart:
    ranks = spaced(np.arange(group.size), CLOSE_UP)
    rows, positions, few = group.order[ranks], group.positions, group.size <= MOST_NAMED
    names, cm = group.names(rows), positions.cm[rows]
    axis = linear("Position (cM)", 0, positions.by_map.max(), 12)
    side = in_order(names, cm, down=True) if few else linear("Markers in map order", 0, group.size, down=True)
    marks = [
        Marks(
            "strokes", positions.low[rows], ranks, positions.high[rows], ranks, SKY, 4 if few else 1.5, "95% interval"
        ),
        Marks("dots", cm, ranks, colour=INK, size=6 if few else 2.5, label="Marker", names=names),
    ]
    caption = (
        f"{sampled(len(rows), group.size)}. An interval says where on this map a marker belongs; the median width "
        f"is {np.median(positions.high - positions.low):.1f} cM. A steep stretch is a cluster, and a flat one a gap."
    )
    if len(group.strands) > 1:
        caption += " The lower panel is the average of the two parents' maps."
    aspect = min(0.06 + 0.016 * group.size, 0.5) if few else 0.34
    panels = [_ladders(group, axis), Panel(axis, side, marks, aspect, tracks=[group.track("x")])]
    return Chart("Map", caption, panels, wide=True)
