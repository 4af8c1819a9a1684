"""Two maps side by side, with a line between the two places of each shared marker."""

from __future__ import annotations

import numpy as np
import pandas as pd

from jaxmap.report.figures.catalogue import MOST_GROUPS
from jaxmap.report.figures.chart import Axis, Chart, Marks, Panel, linear, shortened
from jaxmap.report.figures.charted import spaced
from jaxmap.report.figures.colours import BLUE, GREY, INK, PALE, RED
from jaxmap.results.other_map.comparison import TwoMaps

_LINES = 300  # of each colour
_HALF = 0.07  # of a bar's width


def _panel(pair: pd.Series, own: pd.DataFrame, aspect: float) -> Panel:
    """`own` are the shared markers of our group."""
    matched, strays = own[own["other_group"] == pair["other_group"]], own[own["turned_cM"].isna()]
    marks = [Marks("boxes", [-_HALF, 1 - _HALF], 0, [_HALF, 1 + _HALF], [pair["length"], pair["other_length"]], PALE)]
    is_conflict = matched["conflict"].isin(["inversion", "moved"])
    for part, colour, size in ((matched[~is_conflict], GREY, 0.5), (matched[is_conflict], RED, 1)):
        ours, theirs = part[["cM", "turned_cM"]].to_numpy()[spaced(np.arange(len(part)), _LINES)].T
        marks.append(Marks("strokes", _HALF, ours, 1 - _HALF, theirs, colour, size))
        marks += [Marks("strokes", x - _HALF, cm, x + _HALF, cm, INK, 0.5) for x, cm in enumerate((ours, theirs))]
    marks.append(Marks("dots", -2.5 * _HALF, spaced(strays["cM"].to_numpy(), _LINES), colour=BLUE, size=5))
    names = [shortened(pair["group"]), shortened(pair["other_group"]) + "\n(turned)" * bool(pair["turned"])]
    side = linear("cM", 0, max(pair["length"], pair["other_length"]), down=True)
    title = "" if np.isnan(pair["rank_correlation"]) else f"ρ = {pair['rank_correlation']:.3f}"
    return Panel(Axis("", -0.3, 1.3, [0, 1], names), side, marks, aspect, title)


def side_by_side(maps: TwoMaps) -> Chart:
    """Of a great many pairs of groups, those that share the most markers."""
    pairs, ours = maps.groups.nlargest(MOST_GROUPS, "shared").sort_index(), maps.markers.groupby("group")
    columns = min(len(pairs), 5)
    panels = [_panel(pair, ours.get_group(pair["group"]), 0.8 + 0.36 * columns) for _, pair in pairs.iterrows()]
    title = "This map (left) and the other (right)"
    return Chart(
        title,
        "Orange lines conflict in order. Blue dots are in another group there.",
        panels,
        len(panels) > 2,
        columns,
    )
