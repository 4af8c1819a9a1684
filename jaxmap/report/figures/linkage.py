"""Heat maps of the linkage between pairs of markers, from their calls alone."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress

import numpy as np
from scipy.special import xlogy

from jaxmap.genetics.crosses import Cross
from jaxmap.graph.correlation import correlate
from jaxmap.report.figures.chart import Axis, Cells, Chart, Marks, Panel, Ramp, gap_lines, in_order, shortened
from jaxmap.report.figures.charted import ChartedGroup, labelled, sampled, spaced
from jaxmap.report.figures.colours import GREY, WHITE, shades

_IN_GROUP, _IN_GENOME = 100, 240  # markers
_NAMED_GROUPS = 36
_CHARACTERS = 40  # that fit across a heat map, with space between names
_TOP_LOD = 12  # across groups the weak links are the news, so the scale ends early
_LEVELS = 40
_FRACTIONS = shades(("#08306B", "#2171B5", "#9ECAE1", WHITE), _LEVELS)
_LODS = shades((WHITE, "#FDBE6F", "#D95F0E", "#662506"), _LEVELS)
_HOW = "Recombination fractions lie above the diagonal and LOD scores below it, both from the calls alone"


def two_point(scores: np.ndarray, cross: Cross, in_phase: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Recombination fractions for one meiosis, and LOD scores, from each pair's correlation.

    The LOD is the usual one for two equally common genotypes, and errs low for three.
    """
    correlation, called = correlate(scores).astype(float), (scores != 0).astype(np.float32)
    strength = correlation.clip(0) if in_phase else abs(correlation)
    lod = (called @ called.T) * (xlogy(1 + strength, 1 + strength) + xlogy(1 - strength, 1 - strength)) / np.log(100)
    return cross.fraction_at_decay(-np.log(strength + 1e-12)), lod


def _heat(scores: np.ndarray, names: Sequence[str], cross: Cross, in_phase: bool) -> Cells:
    fraction, lod = two_point(scores, cross, in_phase)
    above = np.triu(np.ones(lod.shape, bool))
    top = max(float(np.ceil(lod[~above].max(initial=0))), 3) if in_phase else _TOP_LOD
    levels = np.minimum(np.where(above, fraction / 0.5, lod / top) * _LEVELS, _LEVELS - 1).clip(0).astype(np.uint8)
    centres = (np.arange(_LEVELS) + 0.5) / _LEVELS
    meanings = [f"r about {share / 2:.2f}" for share in centres] + [f"LOD about {share * top:.1f}" for share in centres]
    meanings[-1] += " or more"
    ramps = Ramp("Recombination fraction", _FRACTIONS, 0, 0.5), Ramp("LOD", _LODS, 0, top)
    return Cells(np.where(above, levels, levels + _LEVELS), _FRACTIONS + _LODS, meanings, names, names, ramps=ramps)


def _chart(caption: str, panels: Sequence[Panel]) -> Chart | None:
    return Chart("Recombination and LOD", caption, panels, len(panels) > 1, len(panels)) if panels else None


def group_heat_map(group: ChartedGroup) -> Chart | None:
    panels = []
    caption = f"{_HOW}, so miscoding and shallow reads weaken them. A good order fades evenly away from the diagonal."
    for strand, title in enumerate(group.strands):
        if len(rows := spaced(group.telling(strand), _IN_GROUP)) < 2:
            continue
        scored = group.scored(rows, strand)
        cells = _heat(scored.scores, labelled(scored.names, scored.cm), group.family.cross, in_phase=True)
        x, y = (in_order(scored.names.tolist(), scored.cm, down) for down in (False, True))
        down = gap_lines(scored.cm, y)
        gaps = [down, down._replace(x=x.start, y=down.x, x2=x.end, y2=down.x2, label="")]
        panels.append(Panel(x, y, gaps, 1, title, cells, group.steps(scored.names.tolist(), scored.cm, "xy")))
        caption += f" {title}: {len(rows)} markers." if title else f" {sampled(len(rows), group.size)}."
    if len(group.strands) > 1:
        caption += " Positions are on the average map."
    return _chart(caption, panels)


def _axis_of_groups(names: Sequence[str], edges: np.ndarray) -> Axis:
    """With the names of those that have room for one."""
    roomy = np.diff(edges) >= np.ptp(edges) / _NAMED_GROUPS
    texts = [shortened(name) for name in compress(names, roomy)]
    middles = ((edges[1:] + edges[:-1]) / 2)[roomy]
    room = float(_CHARACTERS * np.diff(middles).min(initial=np.ptp(edges)) / np.ptp(edges))
    return Axis("", edges[0], edges[-1], middles.tolist(), texts, max(map(len, texts), default=0) > room)


def genome_heat_map(groups: Sequence[ChartedGroup]) -> Chart | None:
    panels, total = [], sum(group.length for group in groups) + 1e-9
    for strand, title in enumerate(groups[0].strands):
        parts = {
            group: group.scored(rows, strand)
            for group in groups
            if len(rows := group.spread(group.telling(strand), max(round(_IN_GENOME * group.length / total), 2)))
        }
        if not parts:
            continue
        labels = [label for group, part in parts.items() for label in labelled(part.names, part.cm, f"{group.name}, ")]
        scores = np.vstack([scored.scores for scored in parts.values()])
        cells = _heat(scores, labels, groups[0].fit.family.cross, in_phase=False)
        edges = np.cumsum([0, *(len(scored.cm) for scored in parts.values())]) - 0.5
        x = _axis_of_groups([group.name for group in parts], edges)
        tracks = [
            track
            for (group, part), edge in zip(parts.items(), edges, strict=False)
            for track in group.steps(part.names.tolist(), part.cm, "xy", round(edge + 0.5))
        ]
        borders = [
            Marks("strokes", edges[1:-1], edges[0], edges[1:-1], edges[-1], GREY, 0.5),
            Marks("strokes", edges[0], edges[1:-1], edges[-1], edges[1:-1], GREY, 0.5),
        ]
        panels.append(Panel(x, x._replace(start=x.end, end=x.start, slanted=False), borders, 1, title, cells, tracks))
    patch = "A dark patch between two groups means that they are linked."
    return _chart(f"{_HOW}, for markers spread along each group. {patch}", panels)
