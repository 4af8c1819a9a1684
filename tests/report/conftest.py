from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap.fitted.editing import with_groups
from jaxmap.posterior.draws import evenly
from jaxmap.posterior.positions import Positions

PLACES = range(0, 56, 4)  # the shapes of other tests, so that their compiled programs serve


@pytest.fixture(scope="session")
def awkward():
    """Names that a page or a figure could take for something else."""
    return [
        "<img src=x onerror=document.title=1>",
        "</script><script>document.title=2</script>",
        "<!--<script>",
        "$\\nosuch$ &amp; \"é'",
    ]


@pytest.fixture(scope="session")
def population(awkward):
    """Three chromosomes, with awkward names for four markers, an empty fifth, an individual and the file."""
    made = jaxmap.simulate("dh", 150, positions=[PLACES] * 3, error=0.02, swapped=0.2, physical=True, seed=3)
    markers, individuals, calls = (getattr(made.genotypes, name).copy() for name in ("markers", "individuals", "calls"))
    markers[:5], individuals[0], calls[:, 4] = [*awkward, "<b>empty</b>"], awkward[0], 0
    genotypes = replace(made.genotypes, markers=markers, individuals=individuals, calls=calls, source=awkward[0])
    return replace(made, genotypes=genotypes)


@pytest.fixture(scope="session")
def fit(population, awkward):
    return jaxmap.curate(jaxmap.fit(population.genotypes, 0), rename={"LG2": "<i>$x^$"}, drop_individuals=awkward[:1])


@pytest.fixture(scope="session")
def outbred():
    return jaxmap.fit(jaxmap.simulate("cp", 150, positions=[PLACES] * 2, female_to_male=3, seed=1).genotypes, 0)


@pytest.fixture(scope="session")
def unlinked():
    return jaxmap.fit(np.random.default_rng(0).integers(2, size=(60, 8)), 0)


def enlarged(fit, groups, markers):
    """A fit with that many groups of that many markers each, copied from its own and named as sites of a genome."""
    rng, copies, columns = np.random.default_rng(0), [], []
    for number in range(groups):
        group = fit.groups[number % len(fit.groups)]
        rows = np.resize(np.arange(len(group.positions.cm)), markers)
        posterior = replace(group.posterior, draws=evenly(group.posterior.draws, 16)).only(rows)
        columns.append(posterior.markers)
        posterior = replace(posterior, markers=number * markers + np.arange(markers))
        positions = Positions(*(values[..., rows] for values in group.positions))
        copies.append(group._replace(name=f"LG{number + 1}", posterior=posterior, positions=positions))
    bp = [rng.choice(10**8, markers, replace=False).tolist() for _ in range(groups)]
    names = np.array([f"S{number}_{at}" for number, places in enumerate(bp, 1) for at in places], object)
    genotypes = fit.genotypes.select(markers=np.concatenate(columns))
    genotypes = replace(genotypes, markers=names, calls=np.ascontiguousarray(genotypes.calls))
    large = replace(fit, evidence=replace(fit.evidence, genotypes=genotypes), map=pd.DataFrame(columns=fit.map.columns))
    return with_groups(large, copies, np.full(len(names), "", object))


@pytest.fixture(scope="session")
def enlarge(fit):
    return lambda groups, markers: enlarged(fit, groups, markers)
