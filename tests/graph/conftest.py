import numpy as np
import pytest

import jaxmap
from jaxmap.genetics.genotypes import AA, AB, BB
from jaxmap.graph.correlation import centred


@pytest.fixture(scope="session")
def simulated():
    """`jaxmap.simulate` without noise unless asked for → the scores and the population."""

    def make(*arguments, **options):
        population = jaxmap.simulate(*arguments, **{"error": 0, "missing": 0, **options})
        calls = population.genotypes.calls.T
        return centred(np.select([calls == AA, calls == AB, calls == BB], [0, 1, 2], np.nan)), population

    return make
