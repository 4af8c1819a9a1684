"""Read counts as beta-binomial draws, with a share of allele B for each site and genotype.

Free shares cover sequencing error, allele bias and the fixed copy of a collapsed site alike. Each is shrunk towards a
distribution that is learned over all sites.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

PLAIN = np.array([0.005, 0.5, 0.995], np.float32)
COLLAPSED = 0.15  # a homozygote with this share of the other allele collects the reads of a second locus
_SHARES = 1 / (1 + np.exp(-np.sinh(np.linspace(-2.8, 2.8, 57))))  # finest round one half, and down to 0.0003
_DISPERSIONS = np.r_[0, np.geomspace(0.004, 1, 17)]
_FIRST_MISCODING = 0.01
_PRIOR_CALLS = 100  # the weight of the mean miscoding rate in each site's own


class ReadModel(NamedTuple):
    share_of_b: np.ndarray
    """float32 (3, sites): the mean share of allele B in the reads of AA, AB and BB."""
    overdispersion: float
    """The correlation between two reads of a balanced heterozygote."""

    @property
    def collapsed(self) -> np.ndarray:
        return (self.share_of_b[0] > COLLAPSED) | (self.share_of_b[2] < 1 - COLLAPSED)


class Population(NamedTuple):
    """What all sites have in common."""

    weights: np.ndarray
    """(3, grid): the distribution of each genotype's share."""
    overdispersion: float
    miscoding: float


def _spread(share_of_b: np.ndarray, overdispersion: float) -> np.ndarray:
    """1 / (α + β) of the beta distribution. Uneven amplification hardly affects an allele that is not there."""
    return 4 * share_of_b * (1 - share_of_b) * np.float32(overdispersion / (1 - overdispersion))


def log_likelihoods(reads: np.ndarray, share_of_b: np.ndarray, overdispersion: float) -> np.ndarray:
    """(genotypes, sites, individuals) from (sites, individuals, 2) reads, less the binomial coefficient.

    `share_of_b` is (genotypes, sites), or (genotypes, 1) for all sites alike.
    """
    a, b, share = reads[..., 0], reads[..., 1], share_of_b[..., None]
    if not overdispersion:
        return a * np.log1p(-share) + b * np.log(share)
    spread = _spread(share, overdispersion)

    def rising(start: np.ndarray | float, counts: np.ndarray) -> np.ndarray:
        size = int(counts.max(initial=0)) + 1
        table = np.zeros((*share_of_b.shape, size), np.float32)
        np.log(start + spread * np.arange(size - 1, dtype=np.float32)).cumsum(-1, out=table[..., 1:])
        return table.reshape(len(table), -1).take(counts + size * np.arange(table.shape[1])[:, None], 1)

    return rising(1 - share, a) + rising(share, b) - rising(1.0, a.astype(np.int16) + b)


def shares(reads: np.ndarray, share_of_b: np.ndarray, overdispersion: float) -> np.ndarray:
    """float32 (3, sites, individuals) likelihoods, scaled to sum to 1."""
    logs = log_likelihoods(reads, share_of_b, overdispersion)
    likelihoods = np.exp(logs - logs.max(0))
    return likelihoods / likelihoods.sum(0)


def _first_weights() -> np.ndarray:
    logit = np.log(_SHARES / (1 - _SHARES))
    centres = np.log(PLAIN / (1 - PLAIN))[:, None]
    weights = np.gradient(logit) / (1 + ((logit - centres) / np.array([[1.0], [0.3], [1.0]])) ** 2) ** 2
    return weights / weights.sum(1, keepdims=True)


def _share_likelihoods(reads: np.ndarray, shown: np.ndarray, model: ReadModel) -> np.ndarray:
    """(3, sites, grid). The reads of one call are correlated, so each counts for less than one."""
    counts = reads.astype(np.float32)
    spread = _spread(model.share_of_b, model.overdispersion)[..., None]
    weight = shown / (1 + np.maximum(counts[..., 0] + counts[..., 1] - 1, 0) * (spread / (1 + spread)))
    totals = np.matmul(weight.swapaxes(0, 1), counts).swapaxes(0, 1)
    logs = totals @ np.log([1 - _SHARES, _SHARES])
    return np.exp(logs - logs.max(-1, keepdims=True))


def _overdispersion(reads: np.ndarray, inherited: np.ndarray, share_of_b: np.ndarray, miscoding: np.ndarray) -> float:
    """The likeliest on a grid, from a few hundred sites. Only the heterozygote's term is worked out afresh."""
    some = slice(None, None, len(reads) // 300 + 1)
    reads, share_of_b = reads[some], share_of_b[:, some]
    prior = _miscoded(inherited[:, some], miscoding[some])
    logs = log_likelihoods(reads, share_of_b[::2], 0) + np.log(prior[::2])
    homozygous = np.logaddexp(*logs) - np.log(prior[1])
    correlations = _DISPERSIONS / (1 + _DISPERSIONS)
    fits = [
        np.logaddexp(homozygous, log_likelihoods(reads, share_of_b[1:2], rho)).sum(dtype=float) for rho in correlations
    ]
    return float(correlations[np.argmax(fits)])


def _miscoded(inherited: np.ndarray, miscoding: np.ndarray) -> np.ndarray:
    return miscoding / 2 + (1 - 1.5 * miscoding) * inherited


def _likeliest_weights(on_grid: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Some steps of EM from `weights`, with the first ones counting for ten sites."""
    prior = 10 * _first_weights()
    for _ in range(10):
        counts = weights * (on_grid / (on_grid @ weights[..., None])).sum(1) + prior
        weights = counts / counts.sum(1, keepdims=True)
    return weights


def _mean_shares(on_grid: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(3, sites) posterior means."""
    means = (on_grid @ (weights * _SHARES)[..., None]) / (on_grid @ weights[..., None])
    return means[..., 0].astype(np.float32)


def learn(
    reads: np.ndarray, inherited: np.ndarray, population: Population | None = None
) -> tuple[np.ndarray, Population]:
    """Each site's shares by EM, given the (3, sites, individuals) probabilities of the genotypes from its neighbours.

    Without a `population`, that is learned too.
    """
    fixed = population is not None
    weights, overdispersion, mean = population or Population(_first_weights(), 0.0, _FIRST_MISCODING)
    has_reads = (reads[..., 0] | reads[..., 1]) > 0
    is_inherited = inherited.any(-1)
    share = np.tile(PLAIN[:, None], len(reads))
    miscoding = np.full((len(reads), 1), mean, np.float32)
    # The first round takes the neighbours at their word. Otherwise a collapsed site would pass for a miscoded one.
    shown = inherited**2 / (inherited**2).sum(0)
    for step in range(5 if fixed else 9):
        if step:
            likelihood = shares(reads, share, overdispersion)
            shown = likelihood * _miscoded(inherited, miscoding)
            total = shown.sum(0)
            shown /= total
            wrong = (has_reads * (1 - (1 - miscoding) * (likelihood * inherited).sum(0) / total)).sum(1)
            mean = mean if fixed else float(np.clip(wrong.sum() / max(has_reads.sum(), 1), 1e-4, 0.3))
            miscoding = np.array((wrong + _PRIOR_CALLS * mean) / (has_reads.sum(1) + _PRIOR_CALLS), np.float32)[:, None]
        on_grid = _share_likelihoods(reads, shown, ReadModel(share, overdispersion))
        if not fixed and step >= 2:
            weights = _likeliest_weights(on_grid, weights)
        share = np.where(is_inherited, _mean_shares(on_grid, weights), PLAIN[:, None])
        if not fixed and step % 3 == 1:
            overdispersion = _overdispersion(reads, inherited, share, miscoding)
    return share, Population(weights, overdispersion, mean)
