"""Which limits of convergence a group's chains met, and where on the map they differ."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from jaxmap.inference import convergence
from jaxmap.inference.draws import evenly
from jaxmap.inference.positions import ranks
from jaxmap.results.estimate import MappedGroup

_MARKERS, _DRAWS = 400, 100  # the latter of each chain
_STEPS = 20  # along a group, among which the chains' distances are compared
_SHARE = 0.2  # of the greatest difference, from which a marker belongs to the stretch


class Check(NamedTuple):
    words: str
    """The figure and its limit."""
    missed: bool
    about: str


def checks(diagnostics: dict[str, Any]) -> list[Check]:
    if "length_r_hat" not in diagnostics:
        return []
    found, least = [], convergence.LEAST_EFFECTIVE_DRAWS

    def under(about: str, what: str, value: float, limit: float) -> None:
        found.append(Check(f"{what} {value:.3f}, limit {limit}", not value < limit, about))

    if "order_error" in diagnostics:
        from jaxmap.inference.rosa import sampling  # which imports JAX

        least = sampling.LEAST_EFFECTIVE_DRAWS
        under("order", "error of the orders' probabilities", diagnostics["order_error"], sampling.ORDER_DISAGREEMENT)
    under("order", "R-hat of the order", diagnostics["order_r_hat"], convergence.ORDER_LIMIT)
    error = diagnostics.get("miscoding_mcse", np.inf)
    for about in ("length", "miscoding"):
        if about == "miscoding" and error < convergence.NEGLIGIBLE_MISCODING:  # which waives its other limits
            words = f"Monte Carlo error of the miscoding {error:.3%}, limit {convergence.NEGLIGIBLE_MISCODING:.1%}"
            found.append(Check(words, False, about))
            continue
        under(about, f"R-hat of the {about}", diagnostics[f"{about}_r_hat"], convergence.R_HAT_LIMIT)
        draws = diagnostics[f"{about}_ess"]
        found.append(
            Check(f"{np.floor(draws):,.0f} effective draws of the {about}, {least} needed", draws < least, about)
        )
    return found


class ByChain(NamedTuple):
    """Of a sample of the markers, in map order."""

    rows: np.ndarray
    cm: np.ndarray
    placed: np.ndarray
    """(chains, markers): where on the reported map each chain's orders put the marker, on average."""
    along: np.ndarray
    """(chains, markers): the distance of that rank from the first, by each chain's own recombination fractions."""


def by_chain(group: MappedGroup) -> ByChain:
    order = np.lexsort((group.posterior.reference, group.positions.bin))
    rows = order[evenly(range(len(order)), _MARKERS)]
    posterior, cm = group.thinned(_DRAWS).posterior.only(rows), group.positions.cm[rows]
    (rank, direction), shape = ranks(posterior.draws, posterior.reference), (posterior.chains, -1, len(rows))
    along = [
        np.sort(sign * draw.cross.decay(draw.fraction).mean(0).cumsum()[draw.locus])
        for draw, sign in zip(posterior.draws, direction, strict=True)
    ]
    mean = np.reshape(along, shape).mean(1)
    return ByChain(rows, cm, np.interp(rank, range(len(cm)), cm).reshape(shape).mean(1), mean - mean[:, :1])


def differing(group: MappedGroup) -> tuple[float, float] | None:
    """The stretch in which the chains differ most on the order or else the length, if either missed a limit."""
    missed = {check.about for check in checks(group.posterior.diagnostics) if check.missed}
    if not missed & {"order", "length"}:
        return None
    chains = by_chain(group)
    if "order" in missed:
        apart = np.ptp(chains.placed, axis=0)
        rows = np.flatnonzero(apart >= _SHARE * apart.max())
        runs = np.split(rows, 1 + np.flatnonzero(np.diff(rows) > 1 + len(apart) // _STEPS))
        worst = max(runs, key=lambda run: (apart[run] ** 2).sum())
        ends = np.r_[chains.cm[worst], chains.placed[:, worst].ravel()]
        return float(ends.min()), float(ends.max())
    steps = np.array(evenly(range(len(chains.cm)), _STEPS + 1))
    widest = np.ptp(np.diff(chains.along[:, steps]), axis=0).argmax()
    return float(chains.cm[steps[widest]]), float(chains.cm[steps[widest + 1]])
