import os
import shutil
import subprocess
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import jaxmap


@pytest.fixture(scope="session")
def fitted():
    """Makes what a perfect fit of a simulated population would hand to an export."""

    def make(cross, individuals=60, markers=40, **options):
        population = jaxmap.simulate(cross, individuals, markers, 2, **{"error": 0, "length": 40, **options})
        truth = population.truth.sort_values(["chrom", "cM"], ignore_index=True)
        table = truth.drop(columns="chrom").assign(group="LG" + truth.chrom.astype(str), bin=range(len(truth)))
        table.loc[truth.chrom == 0, "group"] = None
        rng = np.random.default_rng(0)
        names = population.genotypes.individuals
        phenotypes = pd.DataFrame({"height": rng.normal(size=len(names)).round(3).astype(str)})
        return SimpleNamespace(
            genotypes=replace(population.genotypes, phenotypes=phenotypes),
            map=table,
            individuals=pd.DataFrame({"id": names, "used": True}),
            individual_notes={},
        )

    return make


@pytest.fixture(scope="session")
def run_r():
    """Runs a script with a package loaded, and gives what it prints."""

    def run(package, script, folder):
        program = f'if (!requireNamespace("{package}", quietly = TRUE)) quit(status = 77)\n{script}\n'
        (folder / "script.R").write_text(program)
        for rscript in filter(None, (shutil.which("Rscript"), os.environ.get("JAXMAP_RSCRIPT"))):
            done = subprocess.run([rscript, "script.R"], cwd=folder, capture_output=True, text=True, check=False)
            if done.returncode != 77:
                assert done.returncode == 0, done.stderr
                return done.stdout
        pytest.skip(f"needs R and its package {package}; JAXMAP_RSCRIPT may name an Rscript that is not on the path")

    return run
