"""`fit_rosa`: every marker in one group, phase as given, nothing filtered."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jaxmap.crosses import Cross
from jaxmap.draft.outline import Draft
from jaxmap.errors import InputError
from jaxmap.fitted.assemble import assemble
from jaxmap.fitted.fit import Fit
from jaxmap.genotypes import Genotypes
from jaxmap.model.evidence import Evidence
from jaxmap.posterior.group import GroupPosterior
from jaxmap.posterior.orders import likeliest_orders, numbered_orders, orders_table
from jaxmap.rosa.bayes_factor import bayes_factor
from jaxmap.rosa.prior import RosaPrior, tabulated
from jaxmap.rosa.sampling import CAP, Diagnostics, first_round, sample
from jaxmap.rosa.team import Team, pinned_group
from jaxmap.runtime.progress import Progress
from jaxmap.sampler.pinned import Trace

MOST_MARKERS = 100
MOST_INDIVIDUALS = 5000
CHAINS = 4
_UNLINKED = 0.4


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


def _report(diagnostics: Diagnostics) -> dict[str, Any]:
    figures = {name: round(value, 4) for name, value in diagnostics._asdict().items()}
    return {"converged": diagnostics.converged, "precise": diagnostics.precise, **figures}


def _note(diagnostics: Diagnostics, trace: Trace) -> str:
    remarks = []
    if np.median(np.asarray(trace.fraction).max(-1)) > _UNLINKED:
        remarks.append("some neighbours are hardly linked, and the 2002 model neither splits a group nor repairs phase")
    if diagnostics.converged and not diagnostics.precise:
        remarks.append(
            "the chains agree, but reached their cap before the usual precision: order probabilities are good to "
            f"about {diagnostics.order_error:.3f}"
        )
    return "; ".join(remarks)


def fit_rosa(
    genotypes: Genotypes,
    cross: Cross,
    seed: Sequence[int] | int,
    settings: dict[str, Any],
    prior: RosaPrior | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Fit the paper's model to what `resolve_cross` returns. `settings` gives `map_function`, and may give `chains`."""
    _refuse_unsuitable(genotypes, cross)
    prior, progress, chains = prior or RosaPrior(), progress or Progress(), settings.get("chains") or CHAINS
    if genotypes.reads is not None or genotypes.likelihoods is not None:
        notes = (*genotypes.notes, "The 2002 model used the calls alone, not the reads or likelihoods behind them.")
        genotypes = replace(genotypes, reads=None, likelihoods=None, notes=notes)
    individuals, count = genotypes.calls.shape
    evidence, markers, as_given = (
        Evidence(genotypes, cross, np.arange(individuals)),
        np.arange(count),
        np.zeros(count, int),
    )
    groups = [pinned_group(evidence.by_state(markers, as_given))] * chains
    priors, rng = tabulated(prior, list(genotypes.markers), individuals), np.random.default_rng(seed)

    team = Team.start(groups, priors, rng)
    trace, draws, diagnostics = tested = sample(team, cross, progress)
    if not prior.miscoding:
        team = Team.start(groups, tabulated(replace(prior, miscoding=True), list(genotypes.markers), individuals), rng)
        tested = sample(team, cross, progress)
    progress.stage("testing for miscoding")
    factor = bayes_factor(team, tested.trace, CAP * first_round(team))

    progress.stage("summarising")
    orders = np.asarray(trace.order).reshape(-1, count)
    best = numbered_orders(orders)[1][0]
    reference = np.argsort(best if genotypes.markers[best[0]] < genotypes.markers[best[-1]] else best[::-1]).astype(
        float
    )
    error = np.full(count, trace.error.mean(dtype=float))
    posterior = GroupPosterior(
        markers, as_given, reference, error, draws, chains, _report(diagnostics), _note(diagnostics, trace)
    )
    settings = settings | {"model": "rosa", "chains": chains, "prior": prior.as_settings()}
    fit = assemble(Draft(evidence, [], np.full(count, "", object), {}), [posterior], settings)
    fit.summary["log10_bayes_factor"] = round(factor.log10, 3)
    fit.summary["log10_bayes_factor_error"] = round(factor.error, 3)
    if not (prior.miscoding or tested.diagnostics.converged):
        fit.summary["notes"].append("The chains with miscoding did not converge, so doubt the Bayes factor.")
    # Every iteration counts towards the orders, where a default fit has only its kept draws.
    fit.tables["orders"] = orders_table({fit.groups[0].name: (genotypes.markers, likeliest_orders(orders, reference))})
    return fit
