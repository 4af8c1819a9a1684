"""Run the chains until they agree and the answers are precise, or to a cap."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from jaxmap.genetics.crosses import MAP_FUNCTIONS, Cross
from jaxmap.inference.convergence import ORDER_LIMIT, R_HAT_LIMIT, order_r_hat, r_hat_and_ess
from jaxmap.inference.draws import Draw, compact, packed, unpacked
from jaxmap.inference.orders import LISTED, numbered_orders
from jaxmap.inference.positions import INTERVAL
from jaxmap.inference.rosa.journal import Arrays, Journal
from jaxmap.inference.rosa.run_length import raftery_lewis
from jaxmap.inference.rosa.team import Team, joined
from jaxmap.runtime.progress import Progress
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


def first_round(team: Team) -> int:
    _, markers, individuals = team.state.paths.shape
    iterations = FIRST_ROUND * np.clip(_SMALL / (markers * (individuals + 4 * markers)), 1 / 8, 1)
    return -(-int(iterations) // team.stride) * team.stride


def _stretch(team: Team, cross: Cross, sweeps: int, thin: int, step: Callable[[], None]) -> list[np.ndarray]:
    """Run for as long as the first round, after so many `sweeps` of each chain.

    Returns the arrays of the trace, and then those of the draws: every `thin`th state of one chain after another.
    """
    by_chain: list[list[Draw]] = [[] for _ in range(team.chains)]

    def keep(states: State) -> None:
        nonlocal sweeps
        chosen = slice(-sweeps % thin, None, thin)
        # The chain's fraction is that of the lines, and a draw's is that of one meiosis.
        fraction = cross.fraction(np.asarray(states.fraction)[:, chosen]).astype(np.float32)
        parts = states.locus[:, chosen], fraction, states.paths[:, chosen], states.error[:, chosen, 0]
        for draws, *chain in zip(by_chain, *parts, strict=True):
            draws += map(compact, *chain)
        sweeps += team.plan.sweeps
        step()

    trace = team.run(first_round(team), keep)
    return [*map(np.asarray, trace), *packed([draw for draws in by_chain for draw in draws])]


class _Kept:
    """The trace of every iteration since the chains began to agree, and about `KEPT_DRAWS` of their states."""

    def __init__(self, team: Team, iterations: int) -> None:
        self.traces: list[Trace] = []
        self.by_chain: list[list[Draw]] = [[] for _ in range(team.chains)]
        self.thin = max(iterations // team.plan.iterations // KEPT_DRAWS, 1)
        self.iterations = 0  # of each chain

    def add(self, stretch: Arrays) -> None:
        cut = len(Trace._fields)
        trace, draws = Trace._make(stretch[:cut]), unpacked(stretch[cut:])
        each = len(draws) // len(self.by_chain)
        for chain, kept in enumerate(self.by_chain):
            kept += draws[chain * each : (chain + 1) * each]
        self.traces.append(trace)
        self.iterations += trace.error.shape[1]

    def halve(self) -> None:
        self.by_chain, self.thin = [draws[::2] for draws in self.by_chain], 2 * self.thin


class Sampled(NamedTuple):
    trace: Trace
    draws: list[Draw]
    """Equally many from each chain, one chain after another."""
    diagnostics: Diagnostics


def sample(team: Team, cross: Cross, progress: Progress, journal: Journal) -> Sampled:
    """Each round doubles the run. If the chains did not agree, what they drew so far counts as warm-up."""
    progress.stage("warming up")
    journal.run(team, WARM_UP * team.chains)
    first = first_round(team)
    spent, length, kept = 0, first, _Kept(team, first)
    while True:
        progress.stage("sampling for longer" if spent else "sampling", length // team.stride)
        for _ in range(length // first):
            sweeps = kept.iterations // team.plan.iterations
            kept.add(journal.step(team, partial(_stretch, team, cross, sweeps, kept.thin, progress.step)))
        trace = joined(kept.traces)
        diagnostics = diagnose(trace)
        spent += length
        if diagnostics.precise or spent >= CAP * first:
            return Sampled(trace, [draw for draws in kept.by_chain for draw in draws], diagnostics)
        length = spent
        if diagnostics.converged:
            kept.halve()
        else:
            kept = _Kept(team, length)
