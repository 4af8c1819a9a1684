"""The paper's priors, as a user gives them and as the sampler takes them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import factorial
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import betainc, betaln

from jaxmap.errors import InputError
from jaxmap.sampler.pinned import Priors

Shapes = tuple[float, float]
SHAPE_RANGE = (0.1, 1e4)
MOST_LISTED = 1000
_NO_WEIGHT = "The prior gives no order any weight. List an order with a weight above 0."
_UNDERFLOW = 1e-200
_SERIES_TERMS = 400


def log_beta_integral(a: Any, b: Any) -> np.ndarray:
    """The log of the integral of x^(a - 1) (1 - x)^(b - 1) from 0 to 1/2."""
    a, b = np.broadcast_arrays(np.atleast_1d(a).astype(float), b)
    share = betainc(a, b, 0.5)
    result, underflows = betaln(a, b) + np.log(np.maximum(share, _UNDERFLOW)), share < _UNDERFLOW
    # Where the share underflows, a is well above b, and the hypergeometric series falls fast.
    a, b = a[underflows], b[underflows]
    term, total = np.ones((2, len(a)))
    for k in range(_SERIES_TERMS if len(a) else 0):
        term *= (a + b + k) / (a + 1 + k) / 2
        total += term
    result[underflows] = np.log(total / a) - (a + b) * np.log(2)
    return result


def _check_shapes(shapes: Any, what: str) -> None:
    low, high = SHAPE_RANGE
    values = list(shapes) if isinstance(shapes, Sequence | np.ndarray) else []
    if len(values) != 2 or not all(isinstance(value, Real) and low <= float(value) <= high for value in values):
        raise InputError(
            f"The prior on {what} needs a Beta's two shapes, each from {low} to {high:,.0f}, not {shapes!r}."
        )


@dataclass(frozen=True)
class RosaPrior:
    """The defaults are the paper's. Each Beta is cut off at one half, so (1, 1) is uniform on (0, 1/2)."""

    miscoding: bool = True
    """False takes every call to be right."""
    theta: Shapes = (1.0, 1.0)
    """The Beta of each recombination fraction."""
    pi: Shapes = (1.0, 1.0)
    """The Beta of the miscoding rate."""
    pairs: Mapping[tuple[str, str], Shapes] = field(default_factory=dict)
    """For two markers, the Beta that replaces `theta` in orders where they are neighbours."""
    orders: Mapping[tuple[str, ...], float] = field(default_factory=dict)
    """Weights of whole orders. An order and its mirror are one."""
    other_orders: float = 1.0
    """The weight of each order that is not in `orders`."""

    def __post_init__(self) -> None:
        _check_shapes(self.theta, "θ")
        _check_shapes(self.pi, "π")
        for pair, shapes in self.pairs.items():
            _check_shapes(shapes, f"θ between {pair!r}")
        if max(len(self.orders), len(self.pairs)) > MOST_LISTED:
            raise InputError(f"The prior may list up to {MOST_LISTED:,} orders and as many pairs. Keep the weightiest.")
        weights = [*self.orders.values(), self.other_orders]
        for weight in weights:
            if not (isinstance(weight, Real) and 0 <= float(weight) < np.inf):
                raise InputError(f"The weight of an order must be a number from 0, not {weight!r}.")
        if not any(weights):
            raise InputError(_NO_WEIGHT)

    def as_settings(self) -> dict[str, Any]:
        """Plain values, for JSON."""
        return {
            "miscoding": bool(self.miscoding),
            "theta": list(map(float, self.theta)),
            "pi": list(map(float, self.pi)),
            "pairs": [[list(map(str, pair)), list(map(float, shapes))] for pair, shapes in self.pairs.items()],
            "orders": [[list(map(str, order)), float(weight)] for order, weight in self.orders.items()],
            "other_orders": float(self.other_orders),
        }


def _numbered(listed: Mapping[Any, Any], markers: Sequence[str], size: int, what: str) -> np.ndarray:
    """(listed, size) numbers of the markers that each key names."""
    number, rows = {name: index for index, name in enumerate(markers)}, {}
    for key in listed:
        names = list(map(str, key)) if isinstance(key, tuple) else [str(key)]
        place = f"The prior's {what} {','.join(names)}"
        if unknown := [name for name in names if name not in number]:
            raise InputError(f"{place} names {unknown[0]!r}, which is not among the markers. Check the spelling.")
        row = tuple(number[name] for name in names)
        if not len(row) == len(set(row)) == size:
            raise InputError(f"{place} must name {size} markers, each once.")
        if min(row, row[::-1]) in rows:
            raise InputError(f"{place} is given twice, since it and its mirror are one. Give it once.")
        rows[min(row, row[::-1])] = row
    return np.array(list(rows.values()), np.int32).reshape(-1, size)


def tabulated(prior: RosaPrior, markers: Sequence[str], individuals: int) -> Priors:
    """The arrays that the sampler takes."""
    pairs = _numbered(prior.pairs, markers, 2, "pair")
    kind = np.zeros((len(markers), len(markers)), np.int32)
    kind[pairs[:, 0], pairs[:, 1]] = kind[pairs[:, 1], pairs[:, 0]] = np.arange(len(pairs)) + 1
    shapes = np.array([prior.theta, *prior.pairs.values()], float)
    scale, recombinants = log_beta_integral(*shapes.T), np.arange(individuals + 1)
    marginal = log_beta_integral(shapes[:, :1] + recombinants, shapes[:, 1:] + individuals - recombinants)

    orders = _numbered(prior.orders, markers, len(markers), "order")
    weights = np.array([*prior.orders.values()] * 2 + [prior.other_orders], float)
    if 2 * list(prior.orders.values()).count(0) >= factorial(len(markers)):
        raise InputError(_NO_WEIGHT)
    with np.errstate(divide="ignore"):
        log_weights = np.log(weights / weights.max())
    arrays: dict[str, Any] = {
        "gap_shapes": shapes.astype(np.float32),
        "gap_kind": kind,
        "gap_scale": scale.astype(np.float32),
        "gap_marginal": (marginal - scale[:, None]).astype(np.float32),
        "error_shapes": np.array(prior.pi, np.float32),
        "error_is_free": np.array(bool(prior.miscoding)),
        "orders": np.vstack([orders, orders[:, ::-1]]),
        "log_weights": log_weights.astype(np.float32),
    }
    return Priors(**arrays)
