"""The tables that are folded beneath the report's verdict."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import islice
from typing import Any

import pandas as pd

from jaxmap.report.address import address
from jaxmap.results.estimate import Estimate
from jaxmap.results.findings import conflict_place
from jaxmap.results.markup import Html, html_table, linked
from jaxmap.results.order_queries import order_probabilities

MOST_ROWS = 2000  # of a table: about 40 printed pages
_ORDERS = 5  # of a group
_OF_CONFLICT = (
    "Kind",
    "On the map",
    "Contig",
    "From (bp)",
    "To (bp)",
    "Markers",
    "First and last marker",
    "Rest of the contig",
    "Support",
    "Chains agree",
)
Row = Sequence[Any]


def _folded(
    title: str, headings: Sequence[str], rows: Iterable[Row], count: int, file: str, is_open: bool = False
) -> str:
    if not count:
        return ""
    rest = f"<p>The first {MOST_ROWS:,} rows; {file} has them all.</p>" if count > MOST_ROWS else ""
    body = f'<div class="scrolls">{html_table(headings, islice(rows, MOST_ROWS))}</div>{rest}'
    return f"<details{' open' * is_open}><summary>{escape(title)}</summary>{body}</details>"


def _yes(flag: bool) -> str:
    return "yes" if flag else "no"


def _conflict(row: Any) -> Row:
    place = conflict_place(row)._replace(detail="")
    on_contig = row.contig, f"{row.start:,}", f"{row.end:,}", row.markers, f"{row.first}, {row.last}"
    around = f"{row.contig_group} at {row.contig_cM:.0f} cM"
    return row.kind, linked(place, address), *on_contig, around, f"{row.support:.2f}", _yes(row.converged)


def _likeliest_orders(orders: pd.DataFrame) -> Iterator[Row]:
    for group, own in orders[orders["order"] <= _ORDERS].groupby("group", sort=False):
        best = own["marker"][own["order"] == 1]
        for _, order in own.groupby("order"):
            names = (
                escape(name) if name == usual else f"<mark>{escape(name)}</mark>"
                for name, usual in zip(order["marker"], best, strict=True)
            )
            yield group, f"{order['probability'].iloc[0]:.3f}", Html(" – ".join(names))


def listings(fit: Estimate) -> str:
    noted, unplaced = fit.individuals[fit.individuals["note"] != ""], fit.map[fit.map["group"].isna()]
    markers = zip(unplaced["marker"], unplaced["note"], strict=True)
    individuals = zip(noted["id"], map(_yes, noted["used"]), noted["note"], strict=True)
    title = f"Individuals left out or in doubt ({len(noted):,})"
    parts = [
        _folded(f"Markers left out ({len(unplaced):,})", ("Marker", "Why"), markers, len(unplaced), "map.csv"),
        _folded(title, ("Individual", "In the map", "Why"), individuals, len(noted), "individuals.csv"),
    ]
    if (conflicts := fit.tables.get("conflicts")) is not None:
        title, rows = f"Conflicts with the assembly ({len(conflicts):,})", map(_conflict, conflicts.itertuples())
        parts.append(_folded(title, _OF_CONFLICT, rows, len(conflicts), "conflicts.csv"))
    if not fit.fixed_order:
        is_rosa = fit.summary["settings"].get("model") == "rosa"
        orders = list(_likeliest_orders(order_probabilities(fit)))
        headings = "Group", "Probability", "Order, marked where it differs from the group's likeliest"
        parts.append(_folded("The likeliest orders", headings, orders, len(orders), "orders.csv", is_rosa))
    return "".join(parts)
