import pytest

import jaxmap


@pytest.fixture(scope="session")
def population():
    """Its groups, halves and whole all fit one compiled shape, as long as they stay under 32 markers."""
    return jaxmap.simulate("dh", 150, positions=[range(0, 56, 4)] * 3, error=0.005, swapped=0.2, physical=True, seed=3)


@pytest.fixture(scope="session")
def fit(population):
    return jaxmap.fit(population.genotypes, 0, anchors=True)
