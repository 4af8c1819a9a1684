"""Example 2: the order of five markers, two of them tight, in 15 data sets without miscoding and 15 with it."""

import numpy as np

from experiments.common import show
from experiments.rosa2002.common import EXAMPLE_2, chains_for, order_shares, simulated, traced
from jaxmap.inference.rosa.prior import RosaPrior
from jaxmap.inference.rosa.sampling import FIRST_ROUND, WARM_UP, lengths_of

INDIVIDUALS, SETS, TRUTH = 100, 15, (0, 1, 2, 3, 4)


def main():
    rows = []
    for error in (0, 0.05):
        rng = np.random.default_rng(2)
        data_sets = [simulated(rng, INDIVIDUALS, EXAMPLE_2, error) for _ in range(SETS)]
        for miscoding in (False, True):
            chains = chains_for(data_sets, 0, RosaPrior(miscoding))
            traced(chains, SETS * WARM_UP)
            trace = traced(chains, SETS * FIRST_ROUND)
            shares = [order_shares(orders) for orders in trace.order]
            true = np.array([found.get(TRUTH, 0) for found in shares])
            rows.append(
                {
                    "true π": error,
                    "miscoding": miscoding,
                    "true order first": sum(max(found, key=found.get) == TRUTH for found in shares),
                    "its mean probability": true.mean(),
                    "its least": true.min(),
                    "cM": lengths_of(trace).mean(),
                    "π": trace.error.mean(),
                }
            )
    show(f"Of {SETS} data sets; the true length is {-50 * np.log1p(-2 * np.array(EXAMPLE_2)).sum():.1f} cM", rows)


if __name__ == "__main__":
    main()
