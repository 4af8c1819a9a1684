"""`--model rosa` at its defaults, against enumeration with quadrature."""

from string import ascii_uppercase

import numpy as np

from experiments.common import show
from experiments.rosa2002.common import EXAMPLE_1, EXAMPLE_2, fitted, listed_orders, simulated
from experiments.rosa2002.quadrature import exact, total_variation
from jaxmap.inference.rosa.prior import RosaPrior

CASES = {
    "4 tight, n = 30": (30, (0.03, 0.02, 0.05), 0.05, 0.1),
    "4 loose, n = 30": (30, (0.2, 0.3, 0.25), 0.1, 0.1),
    "4 clean, n = 30": (30, (0.1, 0.02, 0.1), 0.0, 0.0),
    "4 tight, n = 300": (300, (0.01, 0.02, 0.01), 0.04, 0.03),
    "5 tight, n = 40": (40, (0.02, 0.03, 0.01, 0.03), 0.06, 0.0),
    "5 loose, n = 40": (40, (0.2, 0.1, 0.3, 0.2), 0.1, 0.0),
    "Example 2, n = 100": (100, EXAMPLE_2, 0.05, 0.0),
    "Example 1, π = 0.04": (300, EXAMPLE_1, 0.04, 0.03),
}


def compared(calls, seed):
    truth, plain = exact(calls, RosaPrior()), exact(calls, RosaPrior(miscoding=False))
    named = {tuple(ascii_uppercase[marker] for marker in order): share for order, share in truth.orders.items()}
    fit = fitted(calls, seed)
    factor = (truth.log_marginal - plain.log_marginal) / np.log(10)
    return {
        "best order": max(named.values()),
        "total variation": total_variation(named, listed_orders(fit)),
        "π": truth.miscoding,
        "π off, %": 100 * (fit.summary["miscoding"] / truth.miscoding - 1),
        "log10 factor": factor,
        "factor off": fit.summary["log10_bayes_factor"] - factor,
        "stated error": fit.summary["log10_bayes_factor_error"],
        "iterations": fit.summary["groups"][0]["diagnostics"]["iterations"],
        "precise": fit.summary["groups"][0]["diagnostics"]["precise"],
    }


if __name__ == "__main__":
    data = {name: simulated(np.random.default_rng(seed), *case) for seed, (name, case) in enumerate(CASES.items())}
    show("Against quadrature", [{"case": name, **compared(calls, 0)} for name, calls in data.items()], 4)
