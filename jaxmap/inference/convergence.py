"""Whether a group's chains agree."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxmap.genetics.crosses import MAP_FUNCTIONS
from jaxmap.inference.draws import Draw
from jaxmap.inference.positions import lengths, ranks

R_HAT_LIMIT = 1.05
ORDER_LIMIT = 1.1
LEAST_EFFECTIVE_DRAWS = 40
NEGLIGIBLE_MISCODING = 0.001  # a Monte Carlo error below this needs no more draws, however slowly the rate mixes


class Diagnostics(NamedTuple):
    length_r_hat: float
    miscoding_r_hat: float
    order_r_hat: float
    length_ess: float
    miscoding_ess: float
    miscoding_mcse: float

    @property
    def converged(self) -> bool:
        length = self.length_r_hat < R_HAT_LIMIT and self.length_ess >= LEAST_EFFECTIVE_DRAWS
        miscoding = self.miscoding_r_hat < R_HAT_LIMIT and self.miscoding_ess >= LEAST_EFFECTIVE_DRAWS
        return bool(
            length and self.order_r_hat < ORDER_LIMIT and (miscoding or self.miscoding_mcse < NEGLIGIBLE_MISCODING)
        )


def r_hat_and_ess(trace: np.ndarray) -> tuple[float, float]:
    """Of (chains, draws). A quantity that never changes has nothing left to learn."""
    from numpyro.diagnostics import effective_sample_size, split_gelman_rubin

    if not trace.var(1).any():
        return (1.0, float(trace.size)) if np.ptp(trace) == 0 else (np.inf, 1.0)
    ess = float(effective_sample_size(trace))
    return float(split_gelman_rubin(trace)), min(ess, trace.size) if ess > 0 else float(trace.size)


def order_r_hat(rank: np.ndarray) -> float:
    """R-hat of (chains, draws, markers) ranks, with the variances summed over the markers.

    Half a rank of variance is added within chains, so that a rare swap of two neighbours is no alarm.
    """
    within = rank.var(1).mean() + 0.25
    return float(np.sqrt(1 + rank.mean(1).var(0, ddof=1).mean() / within)) if len(rank) > 1 else 1.0


def is_steady(draws: Sequence[Draw], reference: np.ndarray) -> bool:
    """Whether the two halves of one chain agree on the order."""
    half = len(draws) // 2
    return order_r_hat(ranks(draws[-2 * half :], reference)[0].reshape(2, half, -1)) < ORDER_LIMIT


def diagnose(chains: Sequence[Sequence[Draw]], reference: np.ndarray) -> Diagnostics:
    length = np.array([lengths(chain, MAP_FUNCTIONS["haldane"]) for chain in chains])
    miscoding = np.array([[draw.miscoding for draw in chain] for chain in chains])
    (length_r_hat, length_ess), (error_r_hat, error_ess) = r_hat_and_ess(length), r_hat_and_ess(miscoding)
    order = order_r_hat(np.stack([ranks(chain, reference)[0] for chain in chains]))
    return Diagnostics(
        length_r_hat, error_r_hat, order, length_ess, error_ess, float(miscoding.std() / np.sqrt(error_ess))
    )


def acceptance(kernels: Sequence[str], sums: np.ndarray, runs: np.ndarray) -> dict[str, float]:
    """The mean share of its proposals that each kernel accepted, for those that ran."""
    return {name: round(float(part / count), 4) for name, part, count in zip(kernels, sums, runs, strict=True) if count}
