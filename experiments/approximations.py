"""How far the default sampler's approximations move what it draws from, each against float64 without it."""

import jax
import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import softmax

import jaxmap
from jaxmap.genetics.alleles import inbred_alleles
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.miscoding import LEVELS, TYPICAL, chance_of_random, chance_of_wrong, miscoded
from jaxmap.inference.start import inheritance_of
from jaxmap.sampler.miscoding import AT_RANDOM, error_log_likelihood
from jaxmap.sampler.rates import GRID, OUTLIERS, grid, prior_weights
from jaxmap.sampler.state import log_odds

KEY = jax.random.key(0, impl="philox4x32")


def rounding() -> None:
    """Each marker's conditional distribution over the loci, given the states that they show."""
    print("| evidence | individuals | total variation of a marker's locus: mean | largest |\n" + "| --- " * 4 + "|")
    for individuals, depth in ((200, {}), (200, {"depth": 2}), (1000, {"depth": 2})):
        population = jaxmap.simulate("f2", individuals, 200, 1, length=20, error=0.02, shuffle=False, **depth)
        model = jaxmap.prepare(population.genotypes, cross="f2")
        state, step = jax.jit(jaxmap.init)(KEY, model), jax.jit(jaxmap.step)
        for key in jax.random.split(KEY, 30):
            state = step(key, state, model)
        rounded = np.asarray(jax.jit(log_odds)(model.group.likelihood, state, model.group), float)
        likelihood, error = (np.asarray(array, float) for array in (model.group.likelihood, state.error))
        logs = np.log(miscoded(likelihood, chance_of_random(error[:, None], 3), LEVELS[state.level]))
        seen = np.stack([np.asarray(state.shown) == 1, np.asarray(state.shown) == 2], 1).astype(float)
        one, other = (
            softmax(np.tensordot(odds, seen, ((1, 2), (1, 2))), 1)
            for odds in (rounded, np.moveaxis(logs[1:] - logs[0], 0, 1))
        )
        distance = abs(one - other).sum(1) / 2
        print(f"| {'reads' if depth else 'calls'} | {individuals} | {distance.mean():.1e} | {distance.max():.1e} |")


def interpolation() -> None:
    """One rate shared by 300 markers on 200 individuals, as the learned prior pools them, given the true states."""
    print("\n| depth | true π | posterior mean: exact | interpolated |\n" + "| --- " * 4 + "|")
    rng, fine = np.random.default_rng(0), np.linspace(1e-5, 0.05, 5000)  # pooled markers are finer than the grid
    tabulate, rates = jax.jit(error_log_likelihood, static_argnums=2), chance_of_wrong(AT_RANDOM, 3)
    for depth in (1, 3, 10):
        for error in (0.001, 0.02):
            inherited = rng.binomial(2, 0.5, (300, 200))
            shown = (inherited + (rng.random(inherited.shape) < error) * rng.integers(1, 3, inherited.shape)) % 3
            total = rng.poisson(depth, inherited.shape)
            of_b = rng.binomial(total, np.array([0.005, 0.5, 0.995])[shown])
            model = jaxmap.prepare(None, cross="f2", reads=np.stack([total - of_b, of_b]).T, fixed_order=True)
            likelihood = np.take_along_axis(np.asarray(model.group.likelihood), inherited[None], 0)[0]
            tabulated = tabulate(likelihood, np.full(200, TYPICAL), model.plan.knots)
            exact = np.log(miscoded(likelihood.reshape(-1, 1), AT_RANDOM.astype(float))).sum(0)
            means = (softmax(CubicSpline(rates, logs)(fine)) @ fine for logs in (exact, np.sum(tabulated, 0)))
            print(f"| {depth} | {error} |", *(f"{mean:.4f} |" for mean in means))


def coarseness() -> None:
    """One gap with k recombinants in n meioses, for every k to 0.4 n, under a prior with mean 0.05 and shape 1."""
    print("\n| meioses | largest shift of the mean, in sd | sd on the grid over the true sd |\n" + "| --- " * 3 + "|")
    fine = np.geomspace(GRID[0], GRID[-1], 5000)
    gamma, outliers = np.exp(-fine / 0.05) * np.gradient(fine), np.gradient(np.interp(fine, GRID, range(len(GRID))))
    continuous = (1 - OUTLIERS) * gamma / gamma.sum() + OUTLIERS * outliers / outliers.sum()
    for meioses in (100, 400, 800, 1000, 4000):
        points = len(inheritance_of(inbred_alleles(cross_named("dh")), meioses).transitions)
        on_grid = np.asarray(prior_weights(np.float32([np.log(0.05), 0]), points), float)
        count, moments = np.arange(0.4 * meioses)[:, None], []
        for rates, prior in ((grid(points), on_grid), (fine, continuous)):
            posterior = softmax(count * np.log(rates) + (meioses - count) * np.log1p(-rates) + np.log(prior), 1)
            moments.append((mean := posterior @ rates, np.sqrt(posterior @ rates**2 - mean**2)))
        (mean, sd), (true_mean, true_sd) = moments
        ratio = sd / true_sd
        print(f"| {meioses} | {max(abs(mean - true_mean) / true_sd):.2f} | {ratio.min():.2f} to {ratio.max():.2f} |")


if __name__ == "__main__":
    rounding()
    interpolation()
    coarseness()
