"""What the report says in words and tables, beyond the summary."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape

import numpy as np
import pandas as pd

from jaxmap.report.figures.charted import ChartedGroup, spaced
from jaxmap.results.estimate import Estimate
from jaxmap.results.order_queries import order_probabilities
from jaxmap.results.verdict import html_table
from jaxmap.runtime.wording import listed

_WIDE_GAP = 30  # cM
_NOISY = 0.1  # of a marker's calls
_OUTLYING = 5  # standard deviations
_SD_PER_MAD = 1.48
_TESTED = 60  # markers of a group
_ROWS = 100  # of a table
_ORDERS = 5  # of a group


def _is_distorted(group: ChartedGroup) -> bool:
    """At two neighbours of a sample, since a lone marker says more of its assay than of the chromosome."""
    skewed = group.distortion(spaced(group.order, _TESTED)) < group.significant
    return bool((skewed[1:] & skewed[:-1]).any())


def _overcrossed(fit: Estimate) -> list[str]:
    """The individuals with far more crossovers than the rest."""
    used = fit.individuals.iloc[fit.family.individuals]
    # On the scale of square roots, the spread of a count does not depend on its mean, and is at least Poisson's half.
    roots = np.sqrt(used["crossovers"].to_numpy(float))
    excess = roots - np.median(roots)
    spread = max(_SD_PER_MAD * np.median(abs(excess)), 0.5)
    return used["id"][excess > _OUTLYING * spread].tolist()


def doubts(fit: Estimate, groups: Sequence[ChartedGroup]) -> list[str]:
    """What the summary alone does not show. Only `groups` are tested for distortion."""
    lines = []
    gaps = {group.name: np.diff(np.sort(group.positions.cm)).max(initial=0) for group in fit.groups}
    if wide := [f"{name} ({gap:.0f} cM)" for name, gap in gaps.items() if gap > _WIDE_GAP]:
        lines.append(f"A wide gap holds the two sides only loosely together in {listed(wide)}.")
    if distorted := [group.name for group in groups if _is_distorted(group)]:
        lines.append(f"Segregation is distorted along part of {listed(distorted)}.")
    if many := _overcrossed(fit):
        lines.append(f"Far more crossovers than the other individuals, as in a mixed sample: {listed(many)}.")
    if len(noisy := fit.map[fit.map["error"] > _NOISY].sort_values("error", ascending=False, kind="stable")):
        lines.append(
            f"Over {_NOISY:.0%} of the calls are miscoded at {listed(noisy['marker'].tolist(), 3)}. The map allows for "
            "that, but an export of the calls does not."
        )
    return lines


def _folded(title: str, table: pd.DataFrame, file: str, is_open: bool = False) -> str:
    if not len(table):
        return ""
    rows = table.head(_ROWS).to_numpy(object, na_value="")
    rest = f"<p>The first {_ROWS} rows; {file} has them all.</p>" if len(table) > _ROWS else ""
    body = f'<div class="scrolls">{html_table(list(table), rows)}</div>{rest}'
    return f"<details{' open' * is_open}><summary>{escape(title)}</summary>{body}</details>"


def _likeliest_orders(orders: pd.DataFrame) -> pd.DataFrame:
    each = orders[orders["order"] <= _ORDERS].groupby(["group", "order"], sort=False)
    rows = [(key[0], f"{part['probability'].iloc[0]:.3f}", " – ".join(part["marker"])) for key, part in each]
    return pd.DataFrame(rows, columns=["group", "probability", "order"])


def tables(fit: Estimate) -> str:
    noted = fit.individuals.loc[fit.individuals["note"] != "", ["id", "used", "note"]]
    unplaced = fit.map.loc[fit.map["group"].isna(), ["marker", "note"]]
    parts = [
        _folded(f"Markers left out ({len(unplaced):,})", unplaced, "map.csv"),
        _folded(f"Individuals left out or in doubt ({len(noted):,})", noted, "individuals.csv"),
    ]
    if (conflicts := fit.tables.get("conflicts")) is not None:
        parts.append(_folded(f"Conflicts with the assembly ({len(conflicts):,})", conflicts, "conflicts.csv"))
    if not fit.fixed_order:
        is_rosa = fit.summary["settings"].get("model") == "rosa"
        orders = _likeliest_orders(order_probabilities(fit))
        parts.append(_folded("The likeliest orders", orders, "orders.csv", is_open=is_rosa))
    return "".join(parts)
