"""Choose the coding of outbred markers: the progeny decide, and the parents' calls are evidence like any other."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from jaxmap.genetics import codings, reads
from jaxmap.genetics.evidence import Evidence, tiles
from jaxmap.grouping.consensus import miscoded
from jaxmap.grouping.sketch import Sketch
from jaxmap.runtime.parallel import in_parallel

_WRONG_PARENT = 0.01
_ODD_CALLS = 0.01
_NULL_ALLELE = 0.01
# Shares of allele B in the reads of AA, AB and BB: plain, biased either way, and collapsed with a fixed A or B.
_ROUGH_SHARES = np.array(
    [reads.PLAIN, [0.005, 0.35, 0.995], [0.005, 0.65, 0.995], [0.005, 0.25, 0.5], [0.5, 0.75, 0.995]], np.float32
)
_ROUGH_PRIOR = np.log([0.8, 0.09, 0.09, 0.01, 0.01])
_LEAST_STEP = 0.004  # added to each distance, since rough positions may tie
_PAIRINGS = np.eye(4, dtype=np.float32)[codings.CLASSES].reshape(len(codings.CLASSES), 16)  # (codings, state × class)
SEGREGATING = np.ptp(codings.CLASSES, axis=1) > 0


def small_tiles(evidence: Evidence, markers: np.ndarray) -> list[np.ndarray]:
    """For work that keeps a number for each coding of each call."""
    return list(tiles(markers, 8 * len(evidence.individuals)))


def log_prior(evidence: Evidence, markers: np.ndarray) -> np.ndarray:
    """(markers, codings), from the stated type or from the parents' calls."""
    prior = np.full((len(markers), len(codings.CLASSES)), -np.inf, np.float32)
    with_null = codings.HEMIZYGOUS[: codings.STATED].any(1)
    biallelic = np.tile(with_null * np.log(_NULL_ALLELE), (len(markers), 1))
    if (parents := evidence.genotypes.parents) is not None:
        shares = replace(evidence, genotypes=parents, individuals=np.arange(2)).shares(markers)
        for parent, doses in enumerate(codings.PARENT_DOSES.T):
            biallelic += np.log(_WRONG_PARENT + shares[doses, :, parent].T)
    stated = evidence.kinds[markers] > 0
    prior[~stated, : codings.STATED] = biallelic[~stated]
    # A reader that met several alleles and no parents had to guess which parent is which.
    guessed = evidence.is_soft and parents is None
    prior[stated, codings.STATED :] = np.repeat([0, 0 if guessed else np.log(_WRONG_PARENT)], codings.PHASES)
    prior[codings.TYPES[evidence.kinds[markers]] == "hkxhk", codings.STATED :] = 0  # the same either way round
    if evidence.read_model is not None:  # a null allele would add a class to stand in for the heterozygote
        prior[np.ix_(evidence.read_model.collapsed[markers], codings.HEMIZYGOUS.any(1))] = -np.inf
    return prior


def class_likelihoods(evidence: Evidence, markers: np.ndarray) -> np.ndarray:
    """(markers, classes, individuals)."""
    return np.ascontiguousarray(miscoded(evidence.shares(markers), evidence.classes(markers)).swapaxes(0, 1))


def log_predictive(likelihoods: np.ndarray, states: np.ndarray) -> np.ndarray:
    """(markers, codings): the log-likelihood of the calls, given (markers, states, individuals) probabilities."""
    pairs = (states[:, :, None] * likelihoods[:, None]).reshape(len(likelihoods), 16, likelihoods.shape[-1])
    terms = _PAIRINGS @ pairs
    return np.log(terms, out=terms).sum(-1)


def unlinked_fits(evidence: Evidence, markers: np.ndarray) -> np.ndarray:
    """(markers, codings) log posteriors from each marker's own calls, which tell its type but not its phase."""
    frequencies, pattern = np.unique(_PAIRINGS.reshape(-1, 4, 4).mean(1), axis=0, return_inverse=True)
    fits = np.log(frequencies @ class_likelihoods(evidence, markers)).sum(-1)
    return fits[:, pattern] + log_prior(evidence, markers)


def with_collapsed_sites(evidence: Evidence) -> Evidence:
    """A first read model, from each site's own counts. Read plainly, a collapsed site takes the wrong type."""
    count = len(evidence.kinds)
    frequencies = np.unique(_PAIRINGS[: codings.STATED].reshape(-1, 4, 4).mean(1)[:, :3], axis=0)

    def fits(markers: np.ndarray, overdispersion: float) -> np.ndarray:
        counts = evidence.reads(markers)
        logs = np.stack([reads.log_likelihoods(counts, shares[:, None], overdispersion) for shares in _ROUGH_SHARES])
        # A call that nothing explains is as likely as if the heterozygote's share could be anything.
        odd = np.log(_ODD_CALLS) + reads.log_likelihoods(counts, np.array([[0.5]], np.float32), 1 / 3)[0]
        likelihoods = np.exp(np.minimum(logs - odd, 60)) + 1
        return np.log(frequencies @ likelihoods.swapaxes(1, 2)).sum(-1).max(-1) + _ROUGH_PRIOR[:, None]

    some = np.argsort(evidence.twins, kind="stable")[:: count // 200 + 1]
    overdispersion = max((0.0, 0.03, 0.1, 0.25), key=lambda rho: fits(some, rho).max(0).sum())
    everything = small_tiles(evidence, np.arange(count))
    chosen = np.concatenate(in_parallel(lambda tile: fits(tile, overdispersion).argmax(0), everything))
    return replace(evidence, read_model=reads.ReadModel(_ROUGH_SHARES[chosen].T, overdispersion))


def mothers_lead(evidence: Evidence, markers: np.ndarray, coding: np.ndarray) -> float:
    """The log odds that these codings have mother and father the right way round."""
    prior, rows = log_prior(evidence, markers), np.arange(len(markers))
    return float((prior[rows, coding] - prior[rows, codings.EXCHANGED[coding]]).sum())


def threaded(
    evidence: Evidence, markers: np.ndarray, position: np.ndarray, paces: tuple[float, float]
) -> tuple[Sketch, float]:
    """Markers in rough order, each with the coding that those before it predict best, and their log posterior.

    `paces` turn the distances into those of each parent.
    """
    likelihoods = class_likelihoods(evidence, markers)
    prior = np.where(SEGREGATING, log_prior(evidence, markers), -np.inf)
    coding, total = np.zeros(len(markers), int), 0.0
    belief = np.full((4, len(evidence.individuals)), 0.25, np.float32)
    order = np.argsort(position, kind="stable")
    gaps = np.diff(position[order], append=position.max()) + _LEAST_STEP
    mother, father = (evidence.cross.transition(evidence.cross.fraction_at_decay(pace * gaps)) for pace in paces)
    steps = np.einsum("gab,gcd->gacbd", mother, father).reshape(-1, 4, 4).astype(np.float32)
    for row, step in zip(order.tolist(), steps, strict=True):
        fits = log_predictive(likelihoods[row, None], belief[None])[0] + prior[row]
        coding[row] = fits.argmax()
        total += float(fits[coding[row]])
        belief = belief * likelihoods[row, codings.CLASSES[coding[row]]]
        belief = step @ (belief / belief.sum(0))
    lead = mothers_lead(evidence, markers, coding)
    return Sketch(markers, coding if lead >= 0 else codings.EXCHANGED[coding], position), total + max(-lead, 0)
