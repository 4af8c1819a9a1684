import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap.genetics.genotypes import SWAPPED
from jaxmap.genetics.notes import marker_notes

PLACES = range(0, 56, 4)  # cM; small fits that share them share their compiled programs


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    """Tests, their workers and the commands that they start share compiled programs, and leave the user's alone."""
    if hasattr(config, "cache"):
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(config.cache.mkdir("jax")))
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party data beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the third-party data in ../shared")
    return folder


@pytest.fixture(scope="session")
def plain_population():
    """Its groups, halves and whole all fit one compiled shape, as long as they stay under 32 markers."""
    return jaxmap.simulate("dh", 150, positions=[PLACES] * 3, error=0.005, swapped=0.2, physical=True, seed=3)


@pytest.fixture(scope="session")
def anchored_fit(plain_population):
    return jaxmap.fit(plain_population.genotypes, 0, anchors=True)


@pytest.fixture(scope="session")
def tagged():
    """A population, and the fit of three copies of each of its markers, errors and all."""
    made = jaxmap.simulate("dh", 150, positions=[range(0, 60, 2)], error=0.05, missing=0, shuffle=False, seed=2)
    names = np.array([f"m{number}" for number in range(90)], object)
    return made, jaxmap.fit(replace(made.genotypes.select(markers=np.arange(90) // 3), markers=names), 0)


@pytest.fixture(scope="session")
def poor_fit():
    """Its first ten individuals have a fifth of their calls wrong."""
    genotypes = jaxmap.simulate("dh", 150, positions=[PLACES] * 6, error=0.005, seed=3).genotypes
    calls = genotypes.calls.copy()
    calls[:10] = np.where(np.random.default_rng(0).random(calls[:10].shape) < 0.2, SWAPPED[calls[:10]], calls[:10])
    return jaxmap.fit(replace(genotypes, calls=calls), 0)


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
def awkward_population(awkward):
    """Three chromosomes, with awkward names for four markers, an empty fifth, an individual and the file."""
    made = jaxmap.simulate("dh", 150, positions=[PLACES] * 3, error=0.02, swapped=0.2, physical=True, seed=3)
    markers, individuals, calls = (getattr(made.genotypes, name).copy() for name in ("markers", "individuals", "calls"))
    markers[:5], individuals[0], calls[:, 4] = [*awkward, "<b>empty</b>"], awkward[0], 0
    genotypes = replace(made.genotypes, markers=markers, individuals=individuals, calls=calls, source=awkward[0])
    return replace(made, genotypes=genotypes)


@pytest.fixture(scope="session")
def awkward_fit(awkward_population, awkward):
    return jaxmap.curate(
        jaxmap.fit(awkward_population.genotypes, 0), rename={"LG2": "<i>$x^$"}, drop_individuals=awkward[:1]
    )


@pytest.fixture(scope="session")
def unsettled_fit(awkward_fit):
    """The second chain of its first group has the ninth to twelfth markers the other way round."""
    from jaxmap.api.editing import with_groups

    first, *others = awkward_fit.groups
    posterior, order = first.posterior, np.argsort(first.positions.cm)
    turned, half = np.arange(len(order)), len(posterior.draws) // 2
    turned[order[8:12]] = order[11:7:-1]
    draws = [*posterior.draws[:half], *(draw._replace(locus=draw.locus[turned]) for draw in posterior.draws[half:])]
    diagnostics = posterior.diagnostics | {"order_r_hat": 1.41, "converged": False}
    unsettled = first._replace(posterior=replace(posterior, draws=draws, diagnostics=diagnostics))
    return with_groups(awkward_fit, [unsettled, *others])


@pytest.fixture(scope="session")
def outbred_fit():
    return jaxmap.fit(jaxmap.simulate("cp", 150, positions=[PLACES] * 2, female_to_male=3, seed=1).genotypes, 0)


@pytest.fixture(scope="session")
def unlinked_fit():
    return jaxmap.fit(np.random.default_rng(0).integers(2, size=(60, 8)), 0)


def enlarged(fit, groups, markers):
    """A fit with that many groups of that many markers each, copied from its own and named as sites of a genome."""
    from jaxmap.api.editing import with_groups

    rng, copies, columns = np.random.default_rng(0), [], []
    for number in range(groups):
        group = fit.groups[number % len(fit.groups)]
        rows = np.resize(np.arange(len(group.positions.cm)), markers)
        posterior = group.thinned(8).posterior.only(rows)
        columns.append(posterior.markers)
        posterior = replace(posterior, markers=number * markers + np.arange(markers))
        positions = group.positions._make(values[..., rows] for values in group.positions)
        copies.append(group._replace(name=f"LG{number + 1}", posterior=posterior, positions=positions))
    bp = [rng.choice(10**8, markers, replace=False).tolist() for _ in range(groups)]
    names = np.array([f"S{number}_{at}" for number, places in enumerate(bp, 1) for at in places], object)
    genotypes = fit.genotypes.select(markers=np.concatenate(columns))
    genotypes = replace(genotypes, markers=names, calls=np.ascontiguousarray(genotypes.calls))
    families = [replace(fit.family, genotypes=genotypes)]
    large = replace(fit, families=families, map=pd.DataFrame(columns=fit.map.columns))
    return with_groups(large, copies, marker_notes(len(names)))


@pytest.fixture(scope="session")
def enlarge(awkward_fit):
    return lambda groups, markers: enlarged(awkward_fit, groups, markers)
