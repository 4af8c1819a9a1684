"""Conversions between reads, likelihoods and calls. The last axis runs over alleles A, B or over AA, AB, BB."""

from __future__ import annotations

import numpy as np

from jaxmap.genetics.genotypes import AA, AB, BB, MISSING, NOT_AA, NOT_BB

READ_ERROR = 0.01
"""Assumed only where a reader must weigh reads itself. A fit learns its own."""

_CALL_OF_BITS = np.array([MISSING, AA, AB, NOT_BB, BB, MISSING, NOT_AA, MISSING], np.int8)


def capped_reads(reads: np.ndarray) -> np.ndarray:
    """As uint8. Past 255 both counts shrink in proportion."""
    if reads.max(initial=0) > 255:
        larger = np.maximum(reads[..., :1], reads[..., 1:])
        reads = np.rint(reads * (255 / np.maximum(larger, 255)))
    return reads.astype(np.uint8)


def likelihoods_from_reads(reads: np.ndarray) -> np.ndarray:
    """Scaled to a largest value of 1."""
    share_of_b = np.array([READ_ERROR, 0.5, 1 - READ_ERROR], np.float32)
    logs = reads[..., :1] * np.log1p(-share_of_b) + reads[..., 1:] * np.log(share_of_b)
    return np.exp(logs - logs.max(-1, keepdims=True))


def likelihoods_from_calls(calls: np.ndarray) -> np.ndarray:
    """1 for each genotype that a call allows, and 0 for the others."""
    allowed = (calls[..., None] & np.array([AA, AB, BB], np.int8)) > 0
    return (allowed | (calls[..., None] == MISSING)).astype(np.float16)


def calls_from_likelihoods(likelihoods: np.ndarray) -> np.ndarray:
    """The likeliest genotypes, or a missing call where that says nothing."""
    aa, ab, bb = np.moveaxis(likelihoods, -1, 0)
    best = np.maximum(np.maximum(aa, ab), bb)
    return _CALL_OF_BITS[AA * (aa == best) + AB * (ab == best) + BB * (bb == best)]


def reads_from_likelihoods(likelihoods: np.ndarray) -> np.ndarray:
    """The read counts that say about the same: the inverse of `likelihoods_from_reads`."""
    logs = np.log(np.maximum(likelihoods.astype(np.float32), 1e-7))
    # Of each homozygote against the heterozygote, which reads never make the least likely, as a haploid's PL does.
    odds = logs[..., ::2] - np.maximum(logs[..., 1:2], np.minimum(logs[..., :1], logs[..., 2:]))
    own, other = np.log(2 * (1 - READ_ERROR)), np.log(2 * READ_ERROR)
    reads = np.rint((own * odds - other * odds[..., ::-1]) / (own**2 - other**2))
    # With one allele seen, the far homozygote's likelihood has often underflowed, so only the near one counts.
    return capped_reads(np.maximum(np.where(reads[..., ::-1] <= 0, np.rint(odds / own), reads), 0))
