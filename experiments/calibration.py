"""Coverage of the reported intervals and order probabilities, on data sets drawn from the default model's prior.

Every chain starts from random loci and alleles, knowing nothing of the truth, and stops by the rule of `jaxmap.fit`.
"""

from collections import Counter
from functools import partial
from operator import itemgetter

import jax
import numpy as np
import pandas as pd

from experiments.common import parser
from experiments.prior import categorical, design_named, from_prior
from jaxmap.genetics.crosses import MAP_FUNCTIONS
from jaxmap.genetics.miscoding import LEVELS, wrong_in_all
from jaxmap.inference.convergence import diagnose
from jaxmap.inference.draws import compact, evenly
from jaxmap.inference.pooling import KEPT_DRAWS
from jaxmap.inference.positions import INTERVAL, lengths, ranks, summarise
from jaxmap.inference.run import ROUNDS, carried, is_enough, lengthening
from jaxmap.inference.shapes import Shape
from jaxmap.inference.start import sharing, state_at
from jaxmap.sampler.rates import LOG_MEAN_RANGE
from jaxmap.sampler.sweep import Heat, Plan, run_sweeps

SHAPE = Shape(markers=8, individuals=48, loci=18)
CHAINS, RECORDS, BATCH = 2, SHAPE.draws, 25  # a round's draws from each chain, and the data sets in one call
HALDANE = MAP_FUNCTIONS["haldane"]


@partial(jax.jit, static_argnums=5)
def run(seed, starts, groups, inheritance, thin, plan):
    """The (sets, chains, ...) last states, and the (sets, chains, draws, ...) kept ones."""

    def chain(key, start, group):
        heat = Heat(*np.ones((2, RECORDS), np.float32), np.ones(RECORDS, bool))
        last, (kept, _) = run_sweeps(key, start, group, inheritance, heat, thin, plan)
        return last, kept

    keys = jax.random.split(jax.random.key(seed, impl="philox4x32"), starts.locus.shape[:2])
    return jax.vmap(jax.vmap(chain, (0, 0, None)))(keys, starts, groups)


def sampled(design, sets, together, rng):
    """For each data set: the truth, the draws, the likelihoods and the diagnostics."""
    plan = Plan(design.knots, shuffles=6, levels=together, shared=together)
    sizes, log_shared = np.tile(SHAPE, (sets, 1)), LOG_MEAN_RANGE if together else None
    truth, groups = from_prior(rng, design, SHAPE, sizes, log_shared=log_shared, levels=together)
    called, unset = np.ptp(groups.likelihood, axis=1) > 0, np.zeros(SHAPE.markers)
    start = sharing(state_at(unset, np.full(SHAPE.loci, 0.05), unset, None, design.cross, SHAPE), plan)
    states = jax.tree.map(lambda leaf: np.broadcast_to(leaf, (sets, CHAINS, *leaf.shape)).copy(), start)
    states.locus[:] = rng.integers(SHAPE.loci, size=states.locus.shape)
    states.coding[:] = np.moveaxis(categorical(rng, np.exp(groups.allele_prior), CHAINS), -1, 1)
    chains, diagnostics = [[[] for _ in range(CHAINS)] for _ in range(sets)], {}

    def draw(state, at, index):
        at_level = np.bincount(state.level[at], called[index].sum(0), len(LEVELS))
        wrong = wrong_in_all(state.error[at], state.shared[at][state.locus[at]], groups.genotypes[index], at_level)
        miscoding = np.average(wrong, weights=called[index].sum(1))
        return compact(state.locus[at], state.fraction[at], state.paths[at], miscoding, design.cross)

    def advance(waiting, round_number, keep):
        thin = SHAPE.thin * lengthening(round_number)
        for first in range(0, len(waiting), BATCH):
            batch = waiting[first : first + BATCH]
            arrays = jax.tree.map(itemgetter(np.resize(batch, BATCH)), (states, groups))
            last, kept = jax.device_get(run(rng.integers(2**31), *arrays, design.inheritance, thin, plan))
            for leaf, new in zip(states, last, strict=True):
                leaf[batch] = new[: len(batch)]
            for row, index in enumerate(batch if keep else ()):
                for number, chain in enumerate(chains[index]):
                    chain[:] = carried(chain, round_number) + [
                        draw(kept, (row, number, at), index) for at in range(RECORDS)
                    ]
                diagnostics[index] = diagnose(chains[index], chains[index][0][0].locus.astype(float))

    waiting = list(range(sets))
    advance(waiting, 0, keep=False)
    for number in range(ROUNDS):
        advance(waiting, number, keep=True)
        waiting = [index for index in waiting if not is_enough(diagnostics[index], number + 1)]
    for index, team in enumerate(chains):
        draws = [kept for chain in team for kept in evenly(chain, KEPT_DRAWS)]
        yield draw(truth, index, index), draws, groups.likelihood[index], diagnostics[index]


def in_middle(truth, draws, rng):
    """Whether the truth's place among the draws, with ties broken at random, is in the middle 95%."""
    below, tied = (draws < truth).sum(0), (draws == truth).sum(0)
    place = (below + rng.random(np.shape(truth)) * (tied + 1)) / (len(draws) + 1)
    return np.mean((place > INTERVAL[0]) & (place < INTERVAL[1]))


def scored(truth, draws, likelihood, diagnostics, rng):
    """One row of coverages, and the stated probability and truth of each claim about order."""
    reference = draws[0].locus.astype(float)
    twins = np.unique(likelihood.swapaxes(0, 1).reshape(SHAPE.markers, -1), axis=0, return_inverse=True)[1]
    positions = summarise(draws, reference, twins, HALDANE)
    true_length, *drawn_lengths = lengths([truth, *draws], HALDANE)
    miscoding = np.array([draw.miscoding for draw in draws])
    lower, upper = np.quantile(drawn_lengths, INTERVAL, method="weibull")
    least, most = np.quantile(miscoding, INTERVAL, method="weibull")

    # The markers of one locus are in no order, so they take their ranks at random, in the truth as in the draws.
    shared = ranks([truth, *draws], reference)[0]
    rank = (shared + rng.random(shared.shape) / 2).argsort().argsort()
    place = np.sort(positions.cm)[rank]
    inside = (positions.low <= place + 1e-6) & (place - 1e-6 <= positions.high)
    row = {
        "bins": positions.bin.max() + 1,
        "converged": diagnostics.converged,
        "length": min(lower, positions.cm.max()) <= true_length <= max(upper, positions.cm.max()),
        "miscoding": least <= truth.miscoding <= most,
        "position": inside[0].mean(),
        "draws in position's interval": inside[1:].mean(),
        "length, by rank": in_middle(true_length, np.array(drawn_lengths), rng),
        "miscoding, by rank": in_middle(truth.miscoding, miscoding, rng),
        "position, by rank": in_middle(rank[0], rank[1:], rng),
    }
    claims = []
    for size in (3, 4, SHAPE.markers):
        for markers in np.arange(SHAPE.markers // size * size).reshape(-1, size):
            true, *orders = (min(order, order[::-1]) for order in map(tuple, rank[:, markers].argsort()))
            order, count = Counter(orders).most_common(1)[0]
            # An order that one chain chooses cannot owe its share of the other's draws to having been chosen.
            one, other = orders[: len(orders) // CHAINS], orders[len(orders) // CHAINS :]
            chosen = Counter(one).most_common(1)[0][0]
            claims.append((count / len(orders), order == true, other.count(chosen) / len(other), chosen == true))
    return row, claims


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sets", type=int, default=500)
    arguments.add_argument("--seed", type=int, default=301, help="of the first cross")
    arguments.add_argument("--cross", nargs="+", default=["dh", "f2", "cp"])
    arguments.add_argument("--together", action="store_true", help="with shared errors, and levels of miscoding")
    options = arguments.parse_args()
    results = []
    for seed, design in enumerate(map(design_named, options.cross), options.seed):
        rng = np.random.default_rng(seed)
        sets = list(sampled(design, options.sets, options.together, rng))
        report(design.cross, own := [scored(*data, rng) for data in sets])
        results += own
    report_orders(results)


def report(cross, results) -> None:
    table = pd.DataFrame([row for row, _ in results])
    # Choosing data sets by their data keeps a right posterior calibrated.
    resolved = table[table.pop("bins") >= 4]
    coverage = {f"all {len(table)} sets": table.mean(), f"{len(resolved)} with 4 bins or more": resolved.mean()}
    print(f"\n{cross.name}\n{pd.DataFrame(coverage).round(3)}", flush=True)


def report_orders(results) -> None:
    """Standard errors allow for the claims of one data set being alike."""
    rows = [(number, *claim) for number, (_, some) in enumerate(results) for claim in some]
    claims = pd.DataFrame(rows, columns=["set", "stated", "right", "stated by the other chain", "right, chosen by one"])
    band = pd.cut(claims["stated"], [0, 0.5, 0.7, 0.85, 0.95, 1]).rename("likeliest order")
    bands = claims.drop(columns="set").groupby(band, observed=True)
    misses = (claims["right"] - claims["stated"]).groupby([band, claims["set"]], observed=True).sum()
    error = (misses**2).groupby(level=0, observed=True).sum() ** 0.5 / bands.size()
    print(bands.mean().assign(error=error).round(3).assign(claims=bands.size()).to_string())
    print(claims.drop(columns="set").mean().round(3).to_string())


if __name__ == "__main__":
    main()
