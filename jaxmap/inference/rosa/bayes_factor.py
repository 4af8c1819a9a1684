"""Is there miscoding? The Bayes factor, by bridging along a ladder of miscoding rates.

Let m(π) be the likelihood with all else summed out. The factor is the prior mean of m(π), over m(0). Its parts are:

1. From that mean to m at the posterior median: the prior density there over the posterior's, which is the mean of the
   conditional Beta's density (Chib's identity).
2. From each rung to the next: a geometric bridge. Only the number of miscoded calls enters, and rungs are spaced by
   its spread, so that neighbours always overlap.
3. From the last rung to 0: the share of iterations in which no call is miscoded.

Each is a mean of bounded terms. So, unlike the harmonic mean, it has a variance, and that gives the Monte Carlo error.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from jaxmap.inference.chains import Chain, Driver
from jaxmap.inference.convergence import r_hat_and_ess
from jaxmap.inference.rosa.chains import held_at, run, signs_of, stride
from jaxmap.inference.rosa.prior import log_beta_integral
from jaxmap.sampler.pinned import Trace

ERROR_GOAL = 0.025  # in log10
RELATIVE_GOAL = 0.001  # of a log10 factor so large that its decimals say nothing
_SPACING = 1.2  # between rungs, in standard deviations of the log weight
_LAST_RUNG = 0.4  # the ladder ends where this share of iterations has no miscoded call
_MARGIN = 1.2  # over the iterations that the variance so far asks for, so that one more round is usually enough
_MOST_GROWTH = 8  # of a rung's iterations in one round, since an early variance is rough


class BayesFactor(NamedTuple):
    log10: float
    """In favour of miscoding."""
    error: float
    """Its Monte Carlo standard error."""


def _log_mean(logs: np.ndarray) -> tuple[float, np.ndarray]:
    """The log of a mean, and the terms as multiples of that mean: theirs is its error, to first order."""
    terms = np.exp(logs - logs.max())
    return logs.max() + np.log(terms.mean()), terms / terms.mean()


def _variance_of_mean(terms: np.ndarray) -> float:
    return terms.var() / r_hat_and_ess(terms)[1]


def _descent(rates: np.ndarray, counts: Sequence[np.ndarray], calls: int) -> tuple[float, float]:
    """log m(first rate) - log m(0), and its variance, from each rung's (chains, iterations) miscoded calls."""
    halves, total, variance = -np.diff(logit(rates)) / 2, calls * np.log1p(-rates[0]), 0.0
    for rung, count in enumerate(counts):
        upward, up_terms = _log_mean(count * (halves[rung - 1] if rung else 0))
        is_last = rung == len(halves)
        downward, down_terms = _log_mean(np.where(count == 0, 0, -np.inf) if is_last else -count * halves[rung])
        total += upward - downward
        variance += _variance_of_mean(up_terms - down_terms)
    return total, variance


def _miscoded(driver: Driver, chains: Sequence[Chain], iterations: int) -> np.ndarray:
    return np.asarray(run(driver, chains, iterations)[0].miscoded, float)


def _ladder(
    driver: Driver, chains: Sequence[Chain], rate: float
) -> tuple[np.ndarray, list[list[Chain]], list[np.ndarray]]:
    """Rates from this one down, each with its own chains and their first counts."""
    rates, rungs, counts = [], [], []
    while True:
        chains = [held_at(chain, rate) for chain in chains]
        settling_and_first = _miscoded(driver, chains, 2 * stride(chains))
        count = np.hsplit(settling_and_first, 2)[1]
        rates.append(float(np.float32(rate)))
        rungs.append(chains)
        counts.append(count)
        if (count == 0).mean() >= _LAST_RUNG:
            return np.array(rates), rungs, counts
        rate = expit(logit(rate) - _SPACING / max(np.sqrt(count.var(1).mean()), 1))


def bayes_factor(driver: Driver, chains: Sequence[Chain], trace: Trace, cap: int) -> BayesFactor:
    """From the chains and trace of the model with miscoding. The ladder runs to its goal, or to `cap` iterations."""
    group, _, priors = chains[0].inputs
    calls, (a, b) = int(np.count_nonzero(signs_of(group))), np.asarray(priors.error_shapes, float)
    rates, rungs, counts = _ladder(driver, chains, float(np.median(trace.error)))

    wrong = np.arange(int(trace.miscoded.max()) + 1)
    conditional = wrong * logit(rates[0]) + calls * np.log1p(-rates[0])
    conditional += log_beta_integral(a, b) - log_beta_integral(a + wrong, b + calls - wrong)
    posterior_over_prior, terms = _log_mean(conditional[np.asarray(trace.miscoded, int)])

    while True:
        descent, variance = _descent(rates, counts, calls)
        goal = max(ERROR_GOAL * np.log(10), RELATIVE_GOAL * abs(descent))
        room = cap // len(rates) - counts[0].size
        if variance <= goal**2 or room < stride(chains):
            break
        more = min(int(counts[0].size * min(_MARGIN * variance / goal**2 - 1, _MOST_GROWTH)), room)
        counts = [np.hstack([count, _miscoded(driver, rung, more)]) for count, rung in zip(counts, rungs, strict=True)]
    error = np.sqrt(variance + _variance_of_mean(terms))
    return BayesFactor(float((descent - posterior_over_prior) / np.log(10)), float(error / np.log(10)))
