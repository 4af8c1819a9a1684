"""Choose the coding of outbred markers: the progeny decide, and the parents' calls are evidence like any other."""

from __future__ import annotations

import numpy as np

from jaxmap.genetics import outbred, reads
from jaxmap.genetics.family import Family, tiles
from jaxmap.grouping.consensus import filtered, miscoded
from jaxmap.grouping.draft import DraftGroup
from jaxmap.runtime.parallel import in_parallel

_ODD_CALLS = 0.01  # the share that fit no genotype, so that a few cannot decide a site's type
# Shares of allele B in the reads of AA, AB and BB: plain, biased either way, and collapsed with a fixed A or B.
_ROUGH_SHARES = np.array(
    [reads.PLAIN, [0.005, 0.35, 0.995], [0.005, 0.65, 0.995], [0.005, 0.25, 0.5], [0.5, 0.75, 0.995]], np.float32
)
_ROUGH_PRIOR = np.log([0.8, 0.09, 0.09, 0.01, 0.01])
_LEAST_STEP = 0.004  # added to each distance, since rough positions may tie
_PAIRINGS = np.eye(4, dtype=np.float32)[outbred.CLASSES].reshape(len(outbred.CLASSES), 16)  # (codings, state × class)


def small_tiles(family: Family, markers: np.ndarray) -> list[np.ndarray]:
    """For work that keeps a number for each coding of each call."""
    return list(tiles(markers, 8 * len(family.individuals)))


def class_likelihoods(family: Family, markers: np.ndarray) -> np.ndarray:
    """(markers, classes, individuals)."""
    return np.ascontiguousarray(miscoded(family.observed(markers), family.genotype_counts(markers)).swapaxes(0, 1))


def log_predictive(likelihoods: np.ndarray, states: np.ndarray) -> np.ndarray:
    """(markers, codings): the log-likelihood of the calls, given (markers, states, individuals) probabilities."""
    pairs = (states[:, :, None] * likelihoods[:, None]).reshape(len(likelihoods), 16, likelihoods.shape[-1])
    terms = _PAIRINGS @ pairs
    return np.log(terms, out=terms).sum(-1)


def unlinked_fits(family: Family, markers: np.ndarray) -> np.ndarray:
    """(markers, codings) log posteriors from each marker's own calls, which tell its type but not its phase."""
    frequencies, pattern = np.unique(_PAIRINGS.reshape(-1, 4, 4).mean(1), axis=0, return_inverse=True)
    fits = np.log(frequencies @ class_likelihoods(family, markers)).sum(-1)
    return fits[:, pattern] + family.allele_prior(markers)


def with_collapsed_sites(family: Family) -> Family:
    """A first read model, from each site's own counts. Read plainly, a collapsed site takes the wrong type."""
    count = len(family.kinds)
    frequencies = np.unique(_PAIRINGS[: outbred.STATED].reshape(-1, 4, 4).mean(1)[:, :3], axis=0)

    def fits(markers: np.ndarray, overdispersion: float) -> np.ndarray:
        counts = family.reads(markers)
        logs = np.stack([reads.log_likelihoods(counts, shares[:, None], overdispersion) for shares in _ROUGH_SHARES])
        # A call that nothing explains is as likely as if the heterozygote's share could be anything.
        odd = np.log(_ODD_CALLS) + reads.log_likelihoods(counts, np.array([[0.5]], np.float32), 1 / 3)[0]
        likelihoods = np.exp(np.minimum(logs - odd, 60)) + 1
        return np.log(frequencies @ likelihoods.swapaxes(1, 2)).sum(-1).max(-1) + _ROUGH_PRIOR[:, None]

    some = np.argsort(family.twins, kind="stable")[:: count // 200 + 1]
    overdispersion = max((0.0, 0.03, 0.1, 0.25), key=lambda rho: fits(some, rho).max(0).sum())
    everything = small_tiles(family, np.arange(count))
    chosen = np.concatenate(in_parallel(lambda tile: fits(tile, overdispersion).argmax(0), everything))
    return family.with_errors(read_model=reads.ReadModel(_ROUGH_SHARES[chosen].T, overdispersion))


def mothers_lead(family: Family, markers: np.ndarray, coding: np.ndarray) -> float:
    """The log odds that these codings have mother and father the right way round."""
    prior, rows = np.nan_to_num(family.allele_prior(markers), neginf=-100), np.arange(len(markers))
    return float((prior[rows, coding] - prior[rows, outbred.EXCHANGED[coding]]).sum())


def threaded(
    family: Family, markers: np.ndarray, position: np.ndarray, paces: tuple[float, float]
) -> tuple[DraftGroup, float]:
    """Markers in rough order, each with the coding that those before it predict best, and their log posterior.

    `paces` turn the distances into those of each parent.
    """
    likelihoods = class_likelihoods(family, markers)
    prior = family.allele_prior(markers)
    coding, total = np.zeros(len(markers), int), 0.0
    belief = np.full((4, len(family.individuals)), 0.25, np.float32)
    order = np.argsort(position, kind="stable")
    gaps = np.diff(position[order], append=position.max()) + _LEAST_STEP
    mother, father = (family.cross.transition(family.cross.fraction_at_decay(pace * gaps)) for pace in paces)
    steps = np.einsum("gab,gcd->gacbd", mother, father).reshape(-1, 4, 4).astype(np.float32)
    for row, step in zip(order.tolist(), steps, strict=True):
        fits = log_predictive(likelihoods[row, None], belief[None])[0] + prior[row]
        coding[row] = fits.argmax()
        total += float(fits[coding[row]])
        belief = step @ filtered(belief, likelihoods[row, outbred.CLASSES[coding[row]]])[0]
    lead = mothers_lead(family, markers, coding)
    return DraftGroup(markers, coding if lead >= 0 else outbred.EXCHANGED[coding], position), total + max(-lead, 0)
