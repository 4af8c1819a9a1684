"""Run the chains until they agree and the answers are precise, or to a cap."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxmap.genetics.crosses import MAP_FUNCTIONS, Cross
from jaxmap.inference.chains import Arrays, Chain, Driver
from jaxmap.inference.convergence import ORDER_LIMIT, R_HAT_LIMIT, order_r_hat, r_hat_and_ess
from jaxmap.inference.draws import Draw, compact, evenly, packed, unpacked
from jaxmap.inference.orders import LISTED, numbered_orders
from jaxmap.inference.positions import INTERVAL
from jaxmap.inference.rosa.chains import PLAN, joined, run, stride
from jaxmap.inference.rosa.run_length import raftery_lewis
from jaxmap.sampler.pinned import Trace
from jaxmap.sampler.state import State

WARM_UP = 1000  # iterations of each chain, as in the paper
FIRST_ROUND = 60_000  # iterations among all chains, as in the paper; a large group starts with fewer
_SMALL = 4000  # about this many calls
CAP = 16  # times the first round
KEPT_DRAWS = 2000
LEAST_EFFECTIVE_DRAWS = 400
ORDER_DISAGREEMENT = 0.05  # in total variation
ORDER_GOALS = {5: 0.005, 20: 0.025}  # likewise, by markers: a long row has many orders, all of them improbable
MISCODING_GOAL = 0.008  # relative standard error of the mean
_COMPARED_ORDERS = 20_000  # at most, for the R-hat of the ranks


class Diagnostics(NamedTuple):
    length_r_hat: float
    miscoding_r_hat: float
    order_r_hat: float
    length_ess: float
    miscoding_ess: float
    order_error: float
    """The Monte Carlo error of the likeliest orders' probabilities, in total variation."""
    order_goal: float
    miscoding_error: float
    """The standard error of the mean miscoding rate, as a share of it."""
    raftery_lewis: int
    """The iterations that the ends of the intervals for length and miscoding need."""
    iterations: int

    @property
    def converged(self) -> bool:
        return bool(
            max(self.length_r_hat, self.miscoding_r_hat) < R_HAT_LIMIT
            and self.order_r_hat < ORDER_LIMIT
            and self.order_error < ORDER_DISAGREEMENT
            and min(self.length_ess, self.miscoding_ess) >= LEAST_EFFECTIVE_DRAWS
        )

    @property
    def precise(self) -> bool:
        goals_met = self.order_error <= self.order_goal and self.miscoding_error <= MISCODING_GOAL
        return self.converged and goals_met and self.iterations >= self.raftery_lewis


def lengths_of(trace: Trace) -> np.ndarray:
    """(chains, iterations) in Haldane's cM, as if each line had one meiosis."""
    return MAP_FUNCTIONS["haldane"](np.asarray(trace.fraction)).sum(-1, dtype=float)


def _order_error(orders: np.ndarray) -> float:
    """From the spread of each order's share among the quarters of the chains."""
    chains, iterations, markers = orders.shape
    number = numbered_orders(orders.reshape(-1, markers))[0].reshape(4 * chains, iterations // 4)
    shares = np.array([np.bincount(np.minimum(part, LISTED), minlength=LISTED + 1) / len(part) for part in number])
    standard_errors = shares.std(0, ddof=1) / np.sqrt(len(shares))
    mean_absolute_errors = standard_errors * np.sqrt(2 / np.pi)
    return float(mean_absolute_errors.sum() / 2)


def _oriented_ranks(orders: np.ndarray) -> np.ndarray:
    rank = np.argsort(orders, -1) - (orders.shape[-1] - 1) / 2
    return rank * np.where(rank @ rank[0, -1] >= 0, 1, -1)[..., None]


def diagnose(trace: Trace) -> Diagnostics:
    orders, lengths, error = np.asarray(trace.order), lengths_of(trace), np.asarray(trace.error, float)
    (length_r_hat, length_ess), (error_r_hat, error_ess) = r_hat_and_ess(lengths), r_hat_and_ess(error)
    order = order_r_hat(_oriented_ranks(orders[:, :: 1 + error.size // _COMPARED_ORDERS]))
    goal = float(np.interp(orders.shape[-1], list(ORDER_GOALS), list(ORDER_GOALS.values())))
    return Diagnostics(
        length_r_hat=length_r_hat,
        miscoding_r_hat=error_r_hat,
        order_r_hat=order,
        length_ess=length_ess,
        miscoding_ess=error_ess,
        order_error=_order_error(orders),
        order_goal=goal,
        miscoding_error=float(error.std() / np.sqrt(error_ess) / max(error.mean(), 1e-30)),
        raftery_lewis=max(raftery_lewis(values, end) for values in (lengths, error) for end in INTERVAL),
        iterations=error.size,
    )


def first_round(chains: Sequence[Chain]) -> int:
    markers, _, individuals = chains[0].shape
    iterations = FIRST_ROUND * np.clip(_SMALL / (markers * (individuals + 4 * markers)), 1 / 8, 1)
    return -(-int(iterations) // stride(chains)) * stride(chains)


class Sampled(NamedTuple):
    trace: Trace
    draws: list[Draw]
    """Equally many from each chain, one chain after another."""
    diagnostics: Diagnostics
    accepted: np.ndarray
    """By each kernel."""


def sample(driver: Driver, chains: Sequence[Chain], cross: Cross) -> Sampled:
    """Each round doubles the run. If the chains did not agree, what they drew so far counts as warm-up."""
    driver.progress.stage("warming up", WARM_UP * len(chains) ** 2 // stride(chains))
    run(driver, chains, WARM_UP * len(chains))
    first, individuals = first_round(chains), chains[0].shape[2]
    spent, length, traces = 0, first, []
    by_chain: list[list[Draw]] = [[] for _ in chains]

    def keep(states: State) -> Arrays:
        """Enough of each call's states to make `KEPT_DRAWS` in this round."""
        chosen = evenly(range(PLAN.sweeps), -(-KEPT_DRAWS * stride(chains) // (length * len(chains))))
        # The chain's fraction is that of the lines, and a draw's is that of one meiosis.
        fraction = cross.fraction(np.asarray(states.fraction)).astype(np.float32)
        return packed(
            [
                compact(
                    np.asarray(states.locus[at]),
                    fraction[at],
                    np.asarray(states.paths[at]),
                    float(states.error[at, 0]),
                    cross,
                )
                for at in chosen
            ]
        )

    while True:
        driver.progress.stage("sampling for longer" if spent else "sampling", length * len(chains) // stride(chains))
        fresh: list[list[Draw]] = [[] for _ in chains]
        for _ in range(length // first):
            trace, accepted, kept = run(driver, chains, first, keep)
            traces.append(trace)
            fresh = [draws + unpacked(arrays, cross, individuals) for draws, arrays in zip(fresh, kept, strict=True)]
        # An earlier round that counts is as long as this one, so the two weigh the same.
        each = KEPT_DRAWS // len(chains)
        by_chain = [evenly(old + evenly(new, each), each) for old, new in zip(by_chain, fresh, strict=True)]
        diagnostics = diagnose(joined(traces))
        spent += length
        if diagnostics.precise or spent >= CAP * first:
            return Sampled(joined(traces), [draw for draws in by_chain for draw in draws], diagnostics, accepted)
        length = spent
        if not diagnostics.converged:
            traces, by_chain = [], [[] for _ in chains]
