"""How often intervals and orders are right, over 500 small data sets from the prior. One `vmap` runs them all."""

import numpy as np
from scipy.stats import beta

from experiments.common import show
from experiments.rosa2002.common import chains_for, order_shares, simulated, traced, unmirrored
from jaxmap.genetics.crosses import MAP_FUNCTIONS, cross_named
from jaxmap.inference.chains import Driver
from jaxmap.inference.draws import compact
from jaxmap.inference.orders import framework_of
from jaxmap.inference.positions import INTERVAL, summarise
from jaxmap.inference.posterior import GroupPosterior
from jaxmap.inference.rosa.chains import run
from jaxmap.inference.rosa.prior import RosaPrior
from jaxmap.inference.rosa.sampling import WARM_UP, lengths_of

SETS, INDIVIDUALS, MARKERS, ITERATIONS = 500, 60, 5, 5000
PRIORS = {"the paper's": RosaPrior(), "θ ~ Beta(2, 12), π ~ Beta(1, 50)": RosaPrior(theta=(2, 12), pi=(1, 50))}
HALDANE, DH = MAP_FUNCTIONS["haldane"], cross_named("dh")


def from_prior(rng, prior):
    """Calls with their columns shuffled, the true order, the fractions along it, and the miscoding rate."""
    fractions, (error,) = (
        beta.ppf(rng.random(count) * beta.cdf(0.5, *shapes), *shapes)
        for shapes, count in ((prior.theta, MARKERS - 1), (prior.pi, 1))
    )
    order = rng.permutation(MARKERS)
    return simulated(rng, INDIVIDUALS, fractions, error, 0.03)[:, np.argsort(order)], order, fractions, error


def covers(draws, truth):
    low, high = np.quantile(draws, INTERVAL, axis=0)
    return np.mean((low <= truth) & (truth <= high))


def from_first_marker(order, fractions):
    """The other markers' cM from marker 0, which an order shares with its mirror."""
    along = np.insert(HALDANE(fractions).cumsum(-1), 0, 0, -1)
    position = np.take_along_axis(along, np.argsort(order, -1), -1)
    return abs(position[..., 1:] - position[..., :1])


def scored(truth, trace, draws):
    _, order, fractions, error = truth
    best, probability = next(iter(order_shares(trace.order).items()))
    reference, rank = np.argsort(best).astype(float), np.argsort(order)
    rank = rank if (reference - reference.mean()) @ rank >= 0 else MARKERS - 1 - rank
    mapped = summarise(draws, reference, np.arange(MARKERS), HALDANE)
    place = np.sort(mapped.cm)[rank]
    chosen, share = framework_of(GroupPosterior(order, order, reference, reference, reference, draws, 1, {}), 0.9)
    return {
        "length": covers(lengths_of(trace), HALDANE(fractions).sum()),
        "miscoding": covers(trace.error, error),
        "cM from a marker": covers(from_first_marker(trace.order, trace.fraction), from_first_marker(order, fractions)),
        "cM_low to cM_high": np.mean((mapped.low <= place) & (place <= mapped.high)),
    }, [
        (probability, best == unmirrored(order)),
        (share if len(chosen) > 2 else np.nan, abs(np.sign(np.diff(rank[chosen])).sum()) == len(chosen) - 1),
    ]


def thinned(states):
    return [part[::10] for part in (states.locus, states.fraction, states.paths, states.error[:, 0])]


def main():
    coverage, reliability = [], []
    for seed, (name, prior) in enumerate(PRIORS.items()):
        rng = np.random.default_rng([3, seed])
        truths = [from_prior(rng, prior) for _ in range(SETS)]
        chains = chains_for([calls for calls, *_ in truths], seed, prior)
        traced(chains, SETS * WARM_UP)
        trace, _, kept = run(Driver(together=True), chains, SETS * ITERATIONS, thinned)
        draws = [[compact(*parts, DH) for parts in zip(*arrays, strict=True)] for arrays in kept]
        traces = map(trace._make, zip(*trace, strict=True))
        intervals, claims = zip(*map(scored, truths, traces, draws), strict=True)
        coverage.append({"prior": name} | {key: np.mean([row[key] for row in intervals]) for key in intervals[0]})
        (said, right), (framework_said, framework_right) = np.transpose(claims, (1, 2, 0))
        for low, high in ((0, 0.5), (0.5, 0.8), (0.8, 0.97), (0.97, 1)):
            if (inside := (low < said) & (said <= high)).any():
                reliability.append(
                    (name, f"best order, {low} to {high}", inside.sum(), said[inside].mean(), right[inside].mean())
                )
        inside = np.isfinite(framework_said)
        reliability.append(
            (name, "90% framework", inside.sum(), framework_said[inside].mean(), framework_right[inside].mean())
        )
    show("Coverage of 95% intervals", coverage)
    show("Orders", [dict(zip(("prior", "claim", "sets", "said", "right"), row, strict=True)) for row in reliability])


if __name__ == "__main__":
    main()
