"""A short run that calls on each dependency, for the lowest versions that pyproject.toml allows."""

import tempfile
from pathlib import Path

from numpyro.infer import MCMC

import jaxmap
from jaxmap.cli import main

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    jaxmap.write(jaxmap.simulate("dh", 60, 12, 1, length=40, physical=True).genotypes, None, "table", folder / "in.csv")
    assert main(["build", str(folder / "in.csv"), "--cross", "dh", "--out", str(folder / "map")]) == 0
    fit = jaxmap.load(folder / "map")
    jaxmap.plot(fit).savefig(folder / "map.png")
    jaxmap.export(fit, "rqtl2", folder)
    model = jaxmap.prepare(fit, fixed_order=True)
    MCMC(jaxmap.MapKernel(model), num_warmup=1, num_samples=1)
    assert jaxmap.maximum_likelihood(model).converged
