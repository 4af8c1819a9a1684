import pytest

import jaxmap


@pytest.fixture(scope="session")
def calls():
    positions = [0, 4, 10, 22, 30]
    return jaxmap.simulate("dh", 120, positions=positions, error=0.02, missing=0.05, shuffle=False).genotypes


@pytest.fixture(scope="session")
def fixed(calls):
    return jaxmap.prepare(calls, cross="dh", fixed_order=True)
