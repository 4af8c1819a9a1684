"""Tables 1 to 3 of Wang, van Eeuwijk and Jansen (2016): the formulas against simulated meioses."""

from itertools import product

import numpy as np
import pandas as pd

import jaxmap
from experiments.common import show
from jaxmap.genetics.crosses import MAP_FUNCTIONS
from jaxmap.genetics.genotypes import BB
from jaxmap.graph.partial import partial_correlations
from jaxmap.graph.stress import neighbour_stress

THETA_12, THETA_23, ERROR, LINES = 0.1, 0.2, 0.05, 400_000


def triplets(errors, seed):
    positions = np.cumsum([0, *MAP_FUNCTIONS["haldane"](np.array([THETA_12, THETA_23]))])
    options = {"error": np.array(errors), "missing": 0, "shuffle": False, "seed": seed}
    return np.where(jaxmap.simulate("dh", LINES, positions=positions, **options).genotypes.calls == BB, 1, -1)


def z_score(observed, expected):
    return (observed - expected) / np.sqrt(expected * (1 - expected) / LINES)


def table_1():
    """In four rows the text omits the brackets, so that the factor 0.5 covers only the first term."""
    calls, rows = triplets([0, ERROR, 0], 0), []
    for kind in product([-1, 1], repeat=3):
        first = THETA_12 if kind[0] != kind[1] else 1 - THETA_12
        second = THETA_23 if kind[1] != kind[2] else 1 - THETA_23
        right, miscoded = (1 - ERROR) * first * second, ERROR * (1 - first) * (1 - second)
        formula = printed = 0.5 * (right + miscoded)
        if kind[0] != kind[2]:
            printed = 0.5 * right + miscoded if kind[0] == kind[1] else 0.5 * miscoded + right
        observed = (calls == kind).all(1).mean()
        rows.append((*kind, observed, formula, z_score(observed, formula), printed, z_score(observed, printed)))
    return pd.DataFrame(rows, columns=["M1", "M2", "M3", "simulated", "formula", "z", "without brackets", "its z"])


def tables_2_and_3():
    pairs = {
        "12": (0, 1, THETA_12),
        "23": (1, 2, THETA_23),
        "13": (0, 2, THETA_12 + THETA_23 - 2 * THETA_12 * THETA_23),
    }
    second, third, derived = {}, {}, {}
    for seed, errors in enumerate(product([0, ERROR], repeat=3), 1):
        calls = triplets(errors, seed)
        correlation = np.corrcoef(calls.T)
        second[errors], third[errors] = {}, {}
        for name, (a, b, theta) in pairs.items():
            bad = np.count_nonzero([errors[a], errors[b]])
            r = (1 - 2 * theta) * (1 - 2 * ERROR) ** bad
            rho = theta + [0, ERROR, 2 * ERROR * (1 - ERROR)][bad] * (1 - 2 * theta)
            seen = (calls[:, a] != calls[:, b]).mean()
            second[errors] |= {f"r{name}": r, f"seen{name}": correlation[a, b]}
            second[errors][f"z{name}"] = (correlation[a, b] - r) / np.sqrt((1 - r**2) / LINES)
            third[errors] |= {f"ρ{name}": rho, f"seen{name}": seen, f"z{name}": z_score(seen, rho)}
        derived[errors] = {
            "ρ(M1, M3 | M2)": partial_correlations(correlation, np.array([[0, 2]]), np.array([[1]]))[0],
            "stress": neighbour_stress(correlation).stress[1],
            "−100 ln(1 − 2ε)": abs(100 * np.log(1 - 2 * errors[1])),
        }
    return [pd.DataFrame(table).T.rename_axis(["ε1", "ε2", "ε3"]) for table in (second, third, derived)]


if __name__ == "__main__":
    show("Table 1: frequencies of the eight types", table_1(), 4)
    titles = ["Table 2: correlations", "Table 3: observed recombination", "Only the middle marker's errors show"]
    for title, table in zip(titles, tables_2_and_3(), strict=True):
        show(title, table)
