"""`fit_rosa`: every marker in one group, phase as given, nothing filtered."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from jaxmap.api.assemble import assemble
from jaxmap.api.fit import Fit
from jaxmap.errors import InputError
from jaxmap.genetics.crosses import Cross
from jaxmap.genetics.evidence import Evidence
from jaxmap.genetics.genotypes import Genotypes
from jaxmap.grouping.outline import Draft
from jaxmap.inference.orders import likeliest_orders, numbered_orders, orders_table
from jaxmap.inference.posterior import GroupPosterior
from jaxmap.inference.rosa.bayes_factor import BayesFactor, bayes_factor
from jaxmap.inference.rosa.journal import Journal
from jaxmap.inference.rosa.prior import RosaPrior, tabulated
from jaxmap.inference.rosa.sampling import CAP, Diagnostics, Sampled, first_round, sample
from jaxmap.inference.rosa.team import Team, pinned_group
from jaxmap.runtime.progress import Progress
from jaxmap.sampler.pinned import Trace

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


def _sampled(
    evidence: Evidence, prior: RosaPrior, settings: dict[str, Any], progress: Progress
) -> tuple[Sampled, Sampled, BayesFactor]:
    """The run under this prior; the run with miscoding, which is the same one if the prior allows it; its factor."""
    names, individuals = list(evidence.genotypes.markers), len(evidence.individuals)
    group = pinned_group(evidence.by_state(np.arange(len(names)), np.zeros(len(names), int)))
    rng, journal = np.random.default_rng(settings["key"]), Journal(progress.checkpoint)

    def run(prior: RosaPrior) -> tuple[Team, Sampled]:
        team = Team.start([group] * settings["chains"], tabulated(prior, names, individuals), rng)
        return team, sample(team, evidence.cross, progress, journal)

    team, asked = run(prior)
    team, tested = (team, asked) if prior.miscoding else run(replace(prior, miscoding=True))
    progress.stage("testing for miscoding")
    return asked, tested, bayes_factor(team, tested.trace, CAP * first_round(team), journal)


def _posterior(sampled: Sampled, names: np.ndarray, chains: int) -> GroupPosterior:
    """It runs along the likeliest order, from the end whose name comes first."""
    trace, draws, diagnostics = sampled
    best = numbered_orders(np.asarray(trace.order).reshape(-1, len(names)))[1][0]
    reference = np.argsort(best if names[best[0]] < names[best[-1]] else best[::-1]).astype(float)
    markers, as_given = np.arange(len(names)), np.zeros(len(names), int)
    error = np.full(len(names), trace.error.mean(dtype=float))
    return GroupPosterior(
        markers, as_given, reference, error, draws, chains, _report(diagnostics), _note(diagnostics, trace)
    )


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
    evidence = Evidence(genotypes, cross, np.arange(len(genotypes.individuals)))
    asked, tested, factor = _sampled(evidence, prior, settings, progress)

    progress.stage("summarising")
    posterior = _posterior(asked, names, settings["chains"])
    draft = Draft(evidence, [], np.full(len(names), "", object), {})
    fit = assemble(draft, [posterior], settings | {"prior": prior.as_settings()})
    fit.summary["log10_bayes_factor"] = round(factor.log10, 3)
    fit.summary["log10_bayes_factor_error"] = round(factor.error, 3)
    if not (prior.miscoding or tested.diagnostics.converged):
        fit.summary["notes"].append("The chains with miscoding did not converge, so doubt the Bayes factor.")
    # Every iteration counts towards the orders, where a default fit has only its kept draws.
    orders = likeliest_orders(np.asarray(asked.trace.order).reshape(-1, len(names)), posterior.reference)
    fit.tables["orders"] = orders_table({fit.groups[0].name: (names, orders)})
    return fit
