"""The paper's posterior for up to five markers: every order enumerated, and θ and π integrated by Gauss–Legendre.

It shares no code with the sampler.
"""

from itertools import pairwise, permutations, product
from typing import NamedTuple

import numpy as np
from scipy.integrate import quad
from scipy.special import logsumexp


class Exact(NamedTuple):
    orders: dict[tuple[int, ...], float]
    """Probabilities, each under the direction whose first marker has the lower number."""
    miscoding: float
    log_marginal: float
    """Of the calls. A missing one counts as 1."""


def _nodes(count, top, shapes):
    """Nodes on (0, top), even in the square root as a count's precision is, and log weights that include the prior."""
    unit, weights = np.polynomial.legendre.leggauss(count)
    root = (unit + 1) / 2 * np.sqrt(top)
    a, b = shapes
    scale = quad(lambda x: x ** (a - 1) * (1 - x) ** (b - 1), 0, 0.5)[0]
    nodes = root**2
    log_prior = (a - 1) * np.log(nodes) + (b - 1) * np.log1p(-nodes) - np.log(scale)
    return nodes, np.log(weights * root * np.sqrt(top)) + log_prior


def _ceiling(calls, one, other):
    """A fraction well above any that the apparent recombination between two markers allows."""
    differ = (calls[:, one] != calls[:, other])[~np.isnan(calls[:, [one, other]]).any(1)]
    return min(0.5, (np.sqrt(differ.sum() + 8) + 2.5) ** 2 / max(len(differ), 1))


def _one_order(calls, patterns, counts, order, prior, nodes):
    """For each node of π: its value, and the log of the integral over θ times its weight."""
    gaps = list(pairwise(order))
    shapes = [prior.pairs.get(gap, prior.pairs.get(gap[::-1], prior.theta)) for gap in gaps]
    tops = [_ceiling(calls, *gap) for gap in gaps]
    thetas = [_nodes(nodes, top, shape) for top, shape in zip(tops, shapes, strict=True)]
    errors, logs = _nodes(2 * nodes, min(tops), prior.pi) if prior.miscoding else (np.zeros(1), np.zeros(1))
    crossovers = np.array(list(product((0, 1), repeat=len(gaps))))
    first = np.pad(crossovers.cumsum(1) % 2, ((0, 0), (1, 0)))
    seen = patterns[:, None, None, list(order)]
    wrong, right = (seen == 1 - np.stack([first, 1 - first])).sum(-1), (seen == np.stack([first, 1 - first])).sum(-1)
    weights = sum(np.ix_(*(weight for _, weight in thetas))).ravel()
    for node, error in enumerate(errors):
        table = (error**wrong * (1 - error) ** right).mean(1)
        for theta, _ in thetas:  # each step sums out the leading crossover, and adds that gap's nodes at the end
            table = table.reshape(len(patterns), 2, -1).swapaxes(1, 2) @ np.stack([1 - theta, theta])
        logs[node] += logsumexp(counts @ np.log(table.reshape(len(patterns), -1)) + weights)
    return errors, logs


def exact(calls, prior, nodes=16):
    """From (individuals, markers) calls of 0, 1 and NaN, and a `RosaPrior` that names markers by their numbers."""
    coded = np.nan_to_num(calls, nan=-9)
    first_call = np.take_along_axis(coded, (coded >= 0).argmax(1)[:, None], 1)
    patterns, counts = np.unique(
        np.where((coded >= 0) & (first_call == 1), 1 - coded, coded), axis=0, return_counts=True
    )
    every = [order for order in permutations(range(calls.shape[1])) if order[0] < order[-1]]
    weight = {order: prior.orders.get(order, prior.orders.get(order[::-1], prior.other_orders)) for order in every}
    total = sum(weight.values())

    def integrate(order, count):
        errors, logs = _one_order(calls, patterns, counts, order, prior, count)
        return logsumexp(logs) + np.log(weight[order] / total), errors @ np.exp(logs - logsumexp(logs))

    # A coarse grid is enough for the orders that it finds to be out of the question.
    found = {order: integrate(order, nodes // 2) for order in every if weight[order]}
    best = max(log for log, _ in found.values())
    found |= {order: integrate(order, nodes) for order, (log, _) in found.items() if log > best - 10}
    logs, means = np.array(list(found.values())).T
    probabilities = np.exp(logs - logsumexp(logs))
    return Exact(dict(zip(found, probabilities, strict=True)), probabilities @ means, logsumexp(logs))


def total_variation(one, other):
    return sum(abs(one.get(order, 0) - other.get(order, 0)) for order in one.keys() | other.keys()) / 2
