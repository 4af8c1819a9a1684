"""The populations and conversions that these experiments share. Run each as `python -m experiments.wang2016.NAME`."""

import numpy as np

import jaxmap
from jaxmap.genetics.genotypes import AA, AB, BB
from jaxmap.graph.correlation import centred

PLANTED = {34: 0.01, 51: 0.03, 63: 0.05, 128: 0.01, 155: 0.03, 184: 0.05}
"""The paper's markers, numbered from 1, with their rates of miscoding."""
BARLEY = [np.linspace(0, 130, 13), np.linspace(0, 160, 17)]


def planted_errors(markers=200):
    errors = np.zeros(200)
    errors[np.array(list(PLANTED)) - 1] = list(PLANTED.values())
    return np.resize(errors, markers)


def paper_population(seed, markers=200, length=None, **options):
    """300 doubled haploids, with markers in map order every 1.5 cM unless `length` is given."""
    positions = np.linspace(0, length or 300 * (markers - 1) / 199, markers)
    options = {"error": planted_errors(markers), "missing": 0, "shuffle": False, **options}
    return jaxmap.simulate("dh", 300, positions=positions, seed=seed, **options)


def barley_population(seed, even=True, **options):
    """A simulated stand-in for the paper's 231 lines with 13 and 17 markers."""
    rng = np.random.default_rng([seed, 1])
    positions = BARLEY if even else [np.r_[0, np.sort(rng.uniform(0, at[-1], len(at) - 2)), at[-1]] for at in BARLEY]
    options = {"translocation": True, "error": 0.005, "missing": 0.03, "swapped": 0.5, **options}
    return jaxmap.simulate("dh", 231, positions=positions, seed=seed, **options)


def scores_of(genotypes):
    calls = genotypes.calls.T
    return centred(np.select([calls == AA, calls == AB, calls == BB], [0, 1, 2], np.nan))
