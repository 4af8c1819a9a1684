"""Questions about the order of a fitted map, answered from its draws. They serve both models."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.inference import orders
from jaxmap.inference.positions import INTERVAL
from jaxmap.results.estimate import Estimate, MappedGroup

_FEWEST_DRAWS = 20


def _located(fit: Estimate, names: Sequence[str]) -> tuple[MappedGroup, np.ndarray]:
    """The group that holds all these markers, and their entries in it."""
    names = list(map(str, names))
    if len(set(names)) < max(len(names), 2):
        raise InputError(f"An order needs two or more markers, each once, not {names}.")
    rows = pd.Index(fit.map["marker"]).get_indexer(names)
    if rows.min() < 0:
        raise InputError(f"The map has no marker named {names[rows.argmin()]!r}. Check the spelling.")
    found = fit.map.iloc[rows]
    for marker, group, note in zip(names, found["group"], found["note"], strict=True):
        if pd.isna(group):
            raise InputError(f"Marker {marker!r} is not on the map ({note}), so it has no place in an order.")
        if group != found["group"].iloc[0]:
            raise InputError(
                f"Marker {names[0]!r} is in {found['group'].iloc[0]} and {marker!r} in {group}, and groups are in no "
                "order. Give markers of one group."
            )
    mapped = fit.group(group)
    return mapped, pd.Index(fit.genotypes.markers[mapped.posterior.markers]).get_indexer(names)


def order_probabilities(fit: Estimate) -> pd.DataFrame:
    """The table of `orders.csv`: `group, order, probability, rank, marker`, for the groups whose orders recur."""
    if "orders" in fit.tables:
        return fit.tables["orders"]
    return orders.orders_table(
        {
            name: (fit.genotypes.markers[posterior.markers], orders.recurring_orders(posterior))
            for name, posterior, _ in fit.groups
        }
    )


def precedes(fit: Estimate, a: str, b: str) -> float:
    """The posterior probability that marker `a` comes before `b`, in the direction in which the map runs."""
    group, (first, second) = _located(fit, [a, b])
    return orders.precedence(group.posterior, first, second)


def fractions_given_order(fit: Estimate, order: Sequence[str] | int = 1, group: str | None = None) -> pd.DataFrame:
    """The posterior of each recombination fraction, for one meiosis, given an order.

    Args:
        order: Some or all of a group's markers, or the number of an order in `orders.csv`.
        group: Whose numbered order it is, if the map has several groups.

    Returns:
        A row for each interval: `a, b, mean, sd, low, high` (the 95% interval), and `draws`, the number of draws that
        have the order. For an outbred family the fraction is the mean of the two parents'.
    """
    if isinstance(order, int | np.integer):
        if group is None and len(fit.groups) != 1:
            raise InputError(f"The map has {len(fit.groups)} groups. Say whose order {order} is meant, with group=.")
        table, group = order_probabilities(fit), fit.group(group).name
        names = list(table["marker"][(table["group"] == group) & (table["order"] == order)])
        if not names:
            raise InputError(
                f"No order {order} is listed for {group}. In a dense group no whole order recurs: give some markers' "
                "names instead, such as those of its framework."
            )
    else:
        names = [order] if isinstance(order, str) else list(map(str, order))
    mapped, entries = _located(fit, names)
    fractions = orders.fractions_in_order(mapped.posterior, entries).mean(1)
    if len(fractions) < _FEWEST_DRAWS:
        raise InputError(
            f"Only {len(fractions)} of the {len(mapped.posterior.draws):,} draws have that order, and a posterior "
            f"needs {_FEWEST_DRAWS}. Give a likelier order, or fewer markers."
        )
    low, high = np.quantile(fractions, INTERVAL, axis=0)
    figures = {"mean": fractions.mean(0), "sd": fractions.std(0, ddof=1), "low": low, "high": high}
    return pd.DataFrame({"a": names[:-1], "b": names[1:], **figures, "draws": len(fractions)})


def framework(fit: Estimate, probability: float = 0.95) -> pd.DataFrame:
    """For each group, many markers whose whole order holds with at least this probability.

    Returns:
        Their rows of the map, in that order, as `marker, group, cM` and the `probability` of the group's framework.
    """
    if not (isinstance(probability, Real) and 0 < float(probability) < 1):
        raise InputError(f"The probability must lie between 0 and 1, such as 0.95, not {probability!r}.")
    names, shares = [], []
    for name, posterior, _ in fit.groups:
        draws = orders.verifying_draws(posterior).sum()
        if probability * (draws + 1) > draws:
            raise InputError(
                f"{name} has {draws:,} draws to verify a framework on, which can show a probability of at most "
                f"{np.floor(1000 * draws / (draws + 1)) / 1000}. Ask for less, or build the map with more chains."
            )
        entries, share = orders.framework_of(posterior, probability)
        names += list(fit.genotypes.markers[posterior.markers[entries]])
        shares += [round(share, 4)] * len(entries)
    rows = fit.map.iloc[pd.Index(fit.map["marker"]).get_indexer(names)]
    return rows[["marker", "group", "cM"]].assign(probability=shares).reset_index(drop=True)
