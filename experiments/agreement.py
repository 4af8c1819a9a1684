"""On a fixed order, jaxmap beside R/qtl's est.map and beside NumPyro's NUTS.

`--store` rewrites the calls and R/qtl's answers that the tests read.
"""

import json
import subprocess
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.diagnostics import effective_sample_size
from numpyro.infer import MCMC, NUTS

import jaxmap
from experiments.common import parser
from jaxmap.genetics.genotypes import AA, AB, BB, MISSING, NOT_AA, NOT_BB
from jaxmap.sampler.rates import ERROR_LOG_MEAN, GAP_LOG_MEAN, GRID, LOG_MEAN_RANGE, LOG_SHAPE_SD, prior_weights

STORED = Path(__file__).resolve().parents[1] / "tests" / "api" / "ecosystem" / "est_map.json"
POSITIONS = [0, 1, 3, 8, 20, 24, 50, 60]
ERRORS = (1e-4, 0.02)
# R/qtl's class, backcrosses and F generations. After a backcross it counts selfings, where breeders count one more.
CROSSES = {
    "bc": ("bc", 0, 0),
    "f2": ("f2", 0, 0),
    "ril": ("riself", 0, 0),
    "risib": ("risib", 0, 0),
    "f4": ("bcsft", 0, 4),
    "bc2": ("bcsft", 2, 0),
    "bc1f3": ("bcsft", 1, 2),
    "bc2f2": ("bcsft", 2, 1),
}
# For BCsFt, est.map keeps only the upper triangle of each transition matrix, which is not symmetric. So R/qtl's general
# forward algorithm, which uses all of the same matrix, is maximised as well.
EST_MAP = """
suppressMessages(library(qtl))
a <- commandArgs(TRUE)
calls <- as.matrix(read.table(a[1], na.strings = "0"))
chromosome <- structure(list(data = calls, map = setNames(10 * seq_len(ncol(calls)), colnames(calls))), class = "A")
cross <- structure(list(geno = list("1" = chromosome), pheno = data.frame(id = seq_len(nrow(calls)))),
                   class = c(a[2], "cross"), scheme = as.integer(a[3:4]))
general <- function(r, error) .C("est_mapo_bcsft", nrow(calls), ncol(calls), replace(calls, is.na(calls), 0L), r, error,
  loglik = sum(as.numeric(a[3:4]) * c(1000, 1)), 0L, 1e-10, 0L, PACKAGE = "qtl")$loglik
for (error in as.numeric(a[-(1:4)])) {
  map <- est.map(cross, error.prob = error, map.function = "haldane", tol = 1e-10, maxit = 1e5)[[1]]
  cat("est.map", format(c(error, attr(map, "loglik"), map - map[1]), digits = 12), "\\n")
  if (a[2] != "bcsft") next
  best <- suppressWarnings(optim(rep(0.3, ncol(calls) - 1), function(x) -general(1e-9 + sin(x)^2 / 2, error),
                                 method = "BFGS", control = list(reltol = 1e-14, ndeps = rep(1e-5, ncol(calls) - 1))))
  cat("general", format(c(error, -best$value, 0, cumsum(imf.h(sin(best$par)^2 / 2))), digits = 12), "\\n")
}
cat(format(packageVersion("qtl")), "\\n")
"""


def simulated(cross: str, individuals: int, positions: list[int]) -> jaxmap.Genotypes:
    return jaxmap.simulate(cross, individuals, positions=positions, error=0.02, missing=0.05, shuffle=False).genotypes


def est_map(calls: np.ndarray, cross: str) -> tuple[list[dict], str]:
    """R/qtl's answer at each error rate, and its version."""
    codes = np.zeros(8, int)
    codes[[MISSING, AA, AB, BB, NOT_BB, NOT_AA]] = 0, 1, 2, 2 if cross in ("ril", "risib") else 3, 4, 5
    with TemporaryDirectory() as folder:
        table, script = Path(folder, "calls.txt"), Path(folder, "map.R")
        np.savetxt(table, codes[calls], "%d")
        script.write_text(EST_MAP)
        command = ["Rscript", script, table, *map(str, (*CROSSES[cross], *ERRORS))]
        *lines, version = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    answers = [
        {"routine": routine, "error": float(error), "log_likelihood": float(value), "cm": list(map(float, cm))}
        for routine, error, value, *cm in map(str.split, lines)
    ]
    return answers, version.strip()


def beside_rqtl(store: bool) -> None:
    print("| cross | π | R/qtl routine | its log-likelihood | ours at its map | ours at our map | largest gap, cM |")
    print("| --- " * 7 + "|")
    stored = {"recipe": "python -m experiments.agreement --store", "crosses": {}}
    for cross in CROSSES:
        genotypes = simulated(cross, 100, POSITIONS)
        if cross == "f2":  # one dominant marker of each kind
            for column, merged in ((2, NOT_BB), (5, NOT_AA)):
                genotypes.calls[genotypes.calls[:, column] & merged > 0, column] = merged
        answers, stored["qtl"] = est_map(genotypes.calls, cross)
        model = jaxmap.prepare(genotypes, cross=cross, fixed_order=True)
        for answer in answers:
            ours = jaxmap.maximum_likelihood(model, answer["error"])
            with jax.enable_x64(True):
                fraction = -np.expm1(-np.diff(answer["cm"]) / 50) / 2
                theirs = float(jax.jit(jaxmap.log_likelihood)(model, fraction, answer["error"]))
            values = (answer["log_likelihood"], theirs, ours.log_likelihood, abs(ours.cm[0] - answer["cm"]).max())
            cells = (f"{value:.4f} |" for value in values)
            print(f"| {cross} | {answer['error']:g} | {answer['routine']} |", *cells, flush=True)
        calls = ["".join(map(str, marker)) for marker in genotypes.calls.T]
        stored["crosses"][cross] = {"calls": calls, "answers": answers}
    if store:
        STORED.write_text(json.dumps(stored, indent=1) + "\n")


def continuous_rates(name: str, count: int, log_mean: tuple[float, float]) -> jax.Array:
    """The default prior, with each rate's place on the grid made continuous."""
    mean = numpyro.sample(
        f"{name}_mean", dist.TruncatedNormal(*log_mean, low=LOG_MEAN_RANGE[0], high=LOG_MEAN_RANGE[1])
    )
    shape = numpyro.sample(f"{name}_shape", dist.Normal(0, LOG_SHAPE_SD))
    places = jnp.arange(len(GRID), dtype=float)
    place = numpyro.sample(f"{name}_place", dist.Uniform(0, len(GRID) - 1).expand([count]))
    numpyro.factor(f"{name}_prior", jnp.log(jnp.interp(place, places, prior_weights(jnp.stack([mean, shape])))).sum())
    return numpyro.deterministic(name, jnp.exp(jnp.interp(place, places, np.log(GRID))))


def for_nuts(model) -> None:
    fraction = continuous_rates("fraction", len(model.calls) - 1, GAP_LOG_MEAN)
    error = continuous_rates("error", len(model.calls), ERROR_LOG_MEAN)
    numpyro.deterministic("miscoding", error @ model.calls / model.calls.sum())
    numpyro.factor("calls", jaxmap.log_likelihood(model, fraction, error))


def beside_nuts() -> None:
    print("\n| cross | quantity | jaxmap, mean ± sd | NUTS | difference in Monte Carlo errors |\n" + "| --- " * 5 + "|")
    for cross in ("bc", "f2"):
        model = jaxmap.prepare(simulated(cross, 200, [0, 3, 8, 20, 26]), cross=cross, fixed_order=True)
        # `log_likelihood` has independent errors, at one rate for each marker.
        model = replace(model, plan=replace(model.plan, levels=False, shared=False))
        key = jax.random.key(0, impl="philox4x32")
        gibbs = MCMC(jaxmap.MapKernel(model), num_warmup=500, num_samples=20_000, progress_bar=False)
        nuts = MCMC(NUTS(for_nuts, target_accept_prob=0.9), num_warmup=400, num_samples=2500, progress_bar=False)
        gibbs.run(key)
        nuts.run(key, model)
        traces = [
            np.column_stack([np.reshape(draws["fraction"], (len(draws["miscoding"]), -1)), draws["miscoding"]])
            for draws in (gibbs.get_samples(), nuts.get_samples())
        ]
        error = np.sqrt(sum(trace.var(0) / effective_sample_size(trace[None]) for trace in traces))
        for column, name in enumerate(["θ1", "θ2", "θ3", "θ4", "π"]):
            ours, theirs = (trace[:, column] for trace in traces)
            cells = (f"{trace.mean():.4f} ± {trace.std():.4f} |" for trace in (ours, theirs))
            print(f"| {cross} | {name} |", *cells, f"{(ours.mean() - theirs.mean()) / error[column]:+.1f} |")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--store", action="store_true")
    beside_rqtl(arguments.parse_args().store)
    beside_nuts()


if __name__ == "__main__":
    main()
