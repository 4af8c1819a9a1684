"""From the chains of one group to its posterior."""

from __future__ import annotations

from typing import Any

import numpy as np

from jaxmap.genetics.alleles import ParentalAlleles
from jaxmap.inference import remaining
from jaxmap.inference.convergence import Diagnostics, acceptance
from jaxmap.inference.draws import Draw, compact, evenly
from jaxmap.inference.group_chains import GroupChains, Record
from jaxmap.inference.posterior import GroupPosterior
from jaxmap.sampler.sweep import KERNELS

KEPT_DRAWS = 100  # from each chain
_FEW = 32  # markers to place, for which a smaller program saves most of the time


def _named_alike(record: Record, reference: np.ndarray, alleles: ParentalAlleles, kinds: np.ndarray) -> Record:
    """With each parent's homologues named as most markers of the `reference` coding have them."""

    def agreement(coding: np.ndarray) -> int:
        return (alleles.first_alike[kinds, coding] == alleles.first_alike[kinds, reference]).sum()

    for states, codings in zip(*alleles.exchanges, strict=True):
        if agreement(codings[record.coding]) > agreement(record.coding):
            draw = record.draw
            renamed = compact(draw.locus, draw.fraction, states[draw.states()], draw.miscoding, draw.cross)
            record = record._replace(draw=renamed, coding=codings[record.coding])
    return record


def _commonest(codings: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Of (draws, markers) codings: each marker's, and its share of the draws."""
    markers = codings.shape[1]
    votes = np.bincount((count * np.arange(markers) + codings).ravel(), minlength=count * markers).reshape(markers, -1)
    return votes.argmax(1).astype(np.int8), votes.max(1) / len(codings)


def _rough_loci(position: np.ndarray, sampled: np.ndarray, locus: np.ndarray) -> np.ndarray:
    """Loci for draft positions, by matching the quantiles of the sampled markers' positions and loci."""
    rising = np.corrcoef(sampled, locus)[0, 1] >= 0
    return np.interp(position, np.sort(sampled), np.sort(locus)[:: 1 if rising else -1]).astype(np.int32)


def _with_remaining(group: GroupChains, by_chain: list[list[Draw]]) -> tuple[list[Draw], np.ndarray]:
    """The draws with the markers that the chains did not sample, and those markers' miscoding rates."""
    rest, draws = group.draft.rows(slice(group.size.markers, None)), [draw for own in by_chain for draw in own]
    if not len(rest.markers):
        return draws, np.zeros(0)
    starts = np.array([_rough_loci(rest.position, group.sampled.position, own[0].locus) for own in by_chain])
    paths, rng = np.array([[draw.states() for draw in own] for own in by_chain]), group.chains[0].rng
    shape = group.shape._replace(markers=min(_FEW, group.shape.markers)) if len(rest.markers) <= _FEW else group.shape
    loci, error, miscalls, calls = remaining.place_remaining(
        group.family, rest.markers, rest.coding, starts, paths, draws[0].miscoding, rng, shape, group.plan.window
    )
    # Past the sampled markers, the crossovers are only the prior's.
    loci = np.array([locus.clip(draw.locus.min(), draw.locus.max()) for draw, locus in zip(draws, loci, strict=True)])
    # Those markers are often the worst, so the rate of the others would understate the group's.
    sampled = group.calls.sum()
    rates = (sampled * np.array([draw.miscoding for draw in draws]) + miscalls) / max(sampled + calls, 1)
    extended = zip(draws, loci, rates.tolist(), strict=True)
    return [draw._replace(locus=np.r_[draw.locus, locus], miscoding=rate) for draw, locus, rate in extended], error


def pooled(group: GroupChains, diagnostics: Diagnostics) -> GroupPosterior:
    draft, alleles, kinds = group.draft, group.family.alleles, group.family.kinds[group.sampled.markers]
    rest = len(draft.markers) - group.size.markers
    by_chain = [
        [_named_alike(record, group.sampled.coding, alleles, kinds) for record in evenly(records, KEPT_DRAWS)]
        for records in group.records
    ]
    codings = alleles.first_alike[kinds, np.array([record.coding for records in by_chain for record in records])]
    coding, certainty = _commonest(codings, len(alleles.classes))
    each = remaining.DRAWS if rest > group.shape.markers else KEPT_DRAWS
    kept = [evenly([record.draw for record in records], each) for records in by_chain]
    draws, rest_error = _with_remaining(group, kept)
    error = np.mean([record.error for records in group.records for record in records], 0)
    report: dict[str, Any] = {"converged": diagnostics.converged, "sweeps": group.sweeps}
    report |= {name: float(f"{value:.4g}") for name, value in diagnostics._asdict().items()}
    return GroupPosterior(
        markers=draft.markers,
        coding=np.r_[coding, draft.coding[len(coding) :]],
        coding_probability=np.r_[certainty, np.full(rest, np.nan)],
        reference=draft.position,
        error=np.r_[error, rest_error],
        draws=draws,
        chains=len(by_chain),
        diagnostics=report | {"accepted": acceptance(KERNELS, *group.accepted)},
        notes=draft.notes,
    )
