"""The data and runs that these experiments share. Run each as `python -m experiments.rosa2002.NAME`."""

from string import ascii_uppercase

import numpy as np

from jaxmap.api.job import USUAL_CHAINS
from jaxmap.api.rosa import fit_rosa
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.genotypes import AA, BB, Genotypes
from jaxmap.inference.chains import Driver
from jaxmap.inference.orders import numbered_orders
from jaxmap.inference.rosa.chains import pinned_chains, pinned_group, run
from jaxmap.inference.rosa.prior import RosaPrior, tabulated

EXAMPLE_1 = (0.09, 0.11, 0.05, 0.14)
EXAMPLE_2 = (0.05, 0.18, 0.02, 0.07)


def simulated(rng, individuals, fractions, error, missing=0.0):
    """(individuals, markers) calls of 0, 1 and NaN from the paper's model, with the markers in order."""
    shape = individuals, len(fractions) + 1
    calls = ((rng.random(shape) < [0.5, *fractions]).cumsum(1) + (rng.random(shape) < error)) % 2
    return np.where(rng.random(shape) < missing, np.nan, calls)


def genotypes_of(calls, names=ascii_uppercase):
    coded = np.select([calls == 0, calls == 1], [AA, BB]).astype(np.int8)
    lines = np.array([f"line{row}" for row in range(len(calls))], object)
    return Genotypes(coded, np.array(list(names[: calls.shape[1]]), object), lines, "dh")


def fitted(calls, seed=0, names=ascii_uppercase, cross="dh", **prior):
    """At the defaults of `--model rosa`."""
    settings = {"map_function": "haldane", "key": seed, "model": "rosa", "chains": USUAL_CHAINS["rosa"]}
    return fit_rosa(genotypes_of(calls, names), cross_named(cross), settings, RosaPrior(**prior))


def group_of(calls):
    return pinned_group(np.nan_to_num(2 * np.stack([1 - calls.T, calls.T]), nan=1))


def chains_for(data_sets, seed, prior=None):
    """A chain for each data set. The prior names markers by their numbers."""
    individuals, markers = data_sets[0].shape
    priors = tabulated(prior or RosaPrior(), list(map(str, range(markers))), individuals)
    return pinned_chains(list(map(group_of, data_sets)), priors, seed)


def traced(chains, iterations):
    """The trace of at least this many iterations among the chains."""
    return run(Driver(together=True), chains, iterations)[0]


def unmirrored(order):
    return min(tuple(order), tuple(order)[::-1])


def order_shares(orders):
    """From (..., markers) orders of a trace."""
    number, listed = numbered_orders(orders.reshape(-1, orders.shape[-1]))
    return dict(zip(map(tuple, listed.tolist()), np.bincount(number) / len(number), strict=False))


def listed_orders(fit):
    """The rows of `orders.csv`, as the markers of each order with its probability."""
    orders = fit.tables["orders"].groupby("order")
    return {unmirrored(rows["marker"]): rows["probability"].iloc[0] for _, rows in orders}
