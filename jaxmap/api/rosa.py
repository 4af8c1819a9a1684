"""`fit_rosa`: every marker in one group, phase as given, nothing filtered."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from jaxmap.api.assemble import assemble
from jaxmap.api.fit import Fit
from jaxmap.errors import InputError
from jaxmap.genetics.crosses import Cross
from jaxmap.genetics.family import Family, family_of
from jaxmap.genetics.genotypes import Genotypes
from jaxmap.genetics.notes import Note, Reason, marker_notes
from jaxmap.grouping.draft import Draft
from jaxmap.inference.chains import Chain, Driver
from jaxmap.inference.convergence import acceptance
from jaxmap.inference.orders import likeliest_orders, numbered_orders, orders_table
from jaxmap.inference.posterior import GroupPosterior
from jaxmap.inference.rosa.bayes_factor import BayesFactor, bayes_factor
from jaxmap.inference.rosa.chains import pinned_chains, pinned_group
from jaxmap.inference.rosa.prior import RosaPrior, tabulated
from jaxmap.inference.rosa.sampling import CAP, Diagnostics, Sampled, first_round, sample
from jaxmap.runtime.progress import Progress
from jaxmap.sampler.pinned import KERNELS, Trace

MOST_MARKERS = 100
MOST_INDIVIDUALS = 5000
_UNLINKED = 0.4  # a recombination fraction


def _refuse_unsuitable(genotypes: Genotypes, cross: Cross) -> None:
    individuals, markers = genotypes.calls.shape
    way_out = "Leave out --model rosa (model= in Python) to use the default model"
    if cross.states != 2 or not np.allclose(cross.start, 0.5):
        raise InputError(
            f"{genotypes.source}: the 2002 model is for crosses with two equally likely genotypes (bc, dh, hap, ril, "
            f"risib, iril), and {cross.name} is not one. {way_out}."
        )
    if markers > MOST_MARKERS or individuals > MOST_INDIVIDUALS:
        raise InputError(
            f"{genotypes.source} has {markers:,} markers and {individuals:,} individuals, and the 2002 model takes one "
            f"linkage group of up to {MOST_MARKERS} markers and {MOST_INDIVIDUALS:,} individuals. {way_out}."
        )
    if markers < 2:
        raise InputError(
            f"{genotypes.source} has {markers} marker, and a map needs two. Check that they are in columns."
        )


def _report(sampled: Sampled) -> dict[str, Any]:
    diagnostics, accepted = sampled.diagnostics, acceptance(KERNELS, sampled.accepted, np.isfinite(sampled.accepted))
    figures = {name: round(value, 4) for name, value in diagnostics._asdict().items()}
    return {"converged": diagnostics.converged, "precise": diagnostics.precise, **figures, "accepted": accepted}


def _notes(diagnostics: Diagnostics, trace: Trace) -> Iterator[Note]:
    if np.median(np.asarray(trace.fraction).max(-1)) > _UNLINKED:
        yield Note(Reason.HARDLY_LINKED)
    if diagnostics.converged and not diagnostics.precise:
        yield Note(Reason.IMPRECISE, {"error": diagnostics.order_error})


def _sampled(
    family: Family, prior: RosaPrior, settings: dict[str, Any], driver: Driver
) -> tuple[Sampled, Sampled, BayesFactor]:
    """The run under this prior; the run with miscoding, which is the same one if the prior allows it; its factor."""
    names, individuals = list(family.genotypes.markers), len(family.individuals)
    group, rng = pinned_group(family.likelihood(np.arange(len(names)))), np.random.default_rng(settings["key"])

    def run(prior: RosaPrior) -> tuple[list[Chain], Sampled]:
        chains = pinned_chains([group] * settings["chains"], tabulated(prior, names, individuals), rng)
        return chains, sample(driver, chains, family.cross)

    chains, asked = run(prior)
    chains, tested = (chains, asked) if prior.miscoding else run(replace(prior, miscoding=True))
    driver.progress.stage("testing for miscoding", 0)
    return asked, tested, bayes_factor(driver, chains, tested.trace, CAP * first_round(chains))


def _posterior(sampled: Sampled, names: np.ndarray, chains: int) -> GroupPosterior:
    """It runs along the likeliest order, from the end whose name comes first."""
    trace, draws, diagnostics, _ = sampled
    best = numbered_orders(np.asarray(trace.order).reshape(-1, len(names)))[1][0]
    reference = np.argsort(best if names[best[0]] < names[best[-1]] else best[::-1]).astype(float)
    markers, as_given = np.arange(len(names)), np.zeros(len(names), int)
    error = np.full(len(names), trace.error.mean(dtype=float))
    unsampled, notes = np.full(len(names), np.nan), tuple(_notes(diagnostics, trace))
    return GroupPosterior(markers, as_given, unsampled, reference, error, draws, chains, _report(sampled), notes)


def fit_rosa(
    genotypes: Genotypes,
    cross: Cross,
    settings: dict[str, Any],
    prior: RosaPrior | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Fit the paper's model to what `resolve_cross` returns. `settings` gives `map_function`, `key` and `chains`."""
    _refuse_unsuitable(genotypes, cross)
    prior, progress, names = prior or RosaPrior(), progress or Progress(), genotypes.markers
    if genotypes.reads is not None or genotypes.likelihoods is not None:
        notes = (*genotypes.notes, "The 2002 model used the calls alone, not the reads or likelihoods behind them.")
        genotypes = replace(genotypes, reads=None, likelihoods=None, notes=notes)
    family = family_of(genotypes, cross)
    asked, tested, factor = _sampled(family, prior, settings, Driver(progress, together=True))

    progress.stage("summarising")
    posterior = _posterior(asked, names, settings["chains"])
    draft = Draft(family, [], marker_notes(len(names)), {})
    fit = assemble(draft, [posterior], settings | {"prior": prior.as_settings()})
    fit.summary["log10_bayes_factor"] = round(factor.log10, 3)
    fit.summary["log10_bayes_factor_error"] = round(factor.error, 3)
    if not (prior.miscoding or tested.diagnostics.converged):
        fit.summary["notes"].append("The chains with miscoding did not converge, so doubt the Bayes factor.")
    # Every iteration counts towards the orders, where a default fit has only its kept draws.
    orders = likeliest_orders(np.asarray(asked.trace.order).reshape(-1, len(names)), posterior.reference)
    fit.tables["orders"] = orders_table({fit.groups[0].name: (names, orders)})
    return fit
