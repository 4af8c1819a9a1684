"""`methods.txt`: one run's data, model, settings and exclusions as a paragraph for a paper, with its references."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import numpy as np

from jaxmap.genetics.crosses import Cross, cross_named
from jaxmap.results import skew
from jaxmap.results.estimate import Estimate
from jaxmap.runtime.wording import listed, plural, tally

OPENING = "The linkage map was built with jaxmap"
_REFERENCES = {
    "Gelman and Rubin 1992": "Gelman A, Rubin DB (1992) Inference from iterative simulation using multiple sequences. "
    "Statistical Science 7:457–472.",
    "Haldane 1919": "Haldane JBS (1919) The combination of linkage values, and the calculation of distances between "
    "the loci of linked factors. Journal of Genetics 8:299–309.",
    "Kosambi 1943": "Kosambi DD (1943) The estimation of map distances from recombination values. Annals of Eugenics "
    "12:172–175.",
    "Rosa et al. 2002": "Rosa GJM, Yandell BS, Gianola D (2002) A Bayesian approach for constructing genetic maps when "
    "markers are miscoded. Genetics Selection Evolution 34:353–369. doi:10.1051/gse:2002012",
    "Wang et al. 2016": "Wang H, van Eeuwijk F, Jansen J (2016) The potential of probabilistic graphical models in "
    "linkage map construction. Theoretical and Applied Genetics. doi:10.1007/s00122-016-2824-x",
}
_MAP_FUNCTIONS = {"haldane": "Haldane 1919", "kosambi": "Kosambi 1943"}
_LINES = {
    "gametes": "haploids",
    "doubling": "doubled haploid lines",
    "selfing": "recombinant inbred lines made by selfing",
    "sib-mating": "recombinant inbred lines made by sib-mating",
}


def _population(cross: Cross) -> str:
    backcrosses, intermatings, selfings, fixed_by = cross.scheme
    if cross.is_outbred:
        return "full sibs of two outbred parents"
    steps = (backcrosses, "backcrossing"), (intermatings, "random mating"), (selfings, "selfing")
    bred = " and ".join(f"{plural(count, 'generation')} of {step}" for count, step in steps if count)
    if fixed_by:
        return _LINES[fixed_by] + f" after {bred}" * bool(bred)
    return f"individuals bred from an F1 by {bred}"


def _data(fit: Estimate) -> Iterator[str]:
    summary, genotypes, versions = fit.summary, fit.genotypes, fit.summary["versions"]
    kinds = (genotypes.reads, "allele read counts"), (genotypes.likelihoods, "genotype likelihoods")
    evidence = next((words for cells, words in kinds if cells is not None), "genotype calls")
    file = f" in {PurePath(genotypes.source).name}" * bool(PurePath(genotypes.source).suffix)
    yield (
        f"{OPENING} {versions['jaxmap']} (JAX {versions['jax']}), which joins the methods of Rosa et al. 2002 and "
        f"Wang et al. 2016, from the {evidence}{file} of {summary['individuals']:,} "
        f"{_population(cross_named(fit.cross))} (cross type {fit.cross}) at {summary['markers']:,} markers."
    )
    for noun, counts in (("individual", summary["unused"]), ("marker", summary["unplaced"])):
        total = sum(counts.values())
        verb = "was" if total == 1 else "were"
        yield f"{plural(total, noun)} {verb} left out ({tally(counts)})." if total else f"No {noun} was left out."
        if kept := summary["settings"].get(f"kept_{noun}s"):
            yield f"The checks were waived for {plural(kept, noun)}."


def _groups(summary: dict[str, Any]) -> str:
    settings = summary["settings"]
    if settings.get("fixed_order"):
        return "The linkage groups and the order of the markers were given, and only distances were estimated."
    if settings.get("given_groups"):
        return "The linkage groups were given."
    terms = [f"a base LOD score of {summary['join_lod']:.1f} for joins"] if summary.get("join_lod") else []
    if expected := settings.get("expected_groups"):
        terms.append(f"{plural(expected, 'group')} expected")
    stated = f", with {' and '.join(terms)}" * bool(terms)
    return f"Linkage groups and phases were found from correlations and the multipoint likelihood{stated}."


def _priors(prior: dict[str, Any]) -> Iterator[str]:
    theta, pi = ("Beta({:g}, {:g})".format(*prior[name]) for name in ("theta", "pi"))
    miscoding = f"and the one rate of miscoding {pi}" if prior["miscoding"] else "and miscoding was ruled out"
    yield f"Each recombination fraction had the prior {theta}, {miscoding}; priors are confined to values under 1/2."
    if prior["pairs"] or prior["orders"]:
        pairs, orders = plural(len(prior["pairs"]), "pair"), plural(len(prior["orders"]), "order")
        yield f"Priors of their own were given for {pairs} of markers and {orders}."


def _model(fit: Estimate) -> Iterator[str]:
    summary, errors = fit.summary, fit.evidence
    if summary["settings"].get("model") == "rosa":
        yield "The model was exactly that of Rosa et al. 2002, with all markers in one group and their phase as given."
        yield from _priors(summary["settings"]["prior"])
        return
    yield _groups(summary)
    unknowns = "the order, " * (not fit.fixed_order) + "the recombination fractions"
    yield (
        f"In each group, {unknowns}{' of each parent' * fit.family.cross.is_outbred}, the inherited genotypes and each "
        "marker's rate of miscoding were inferred together, in a Bayesian hidden Markov model with no interference."
    )
    learned = (
        (errors.read_model, "each site's allele balance and read error"),
        (errors.dropout, "allele dropout"),
        (errors.extra_miscoding, "the miscoding of poor samples"),
        (errors.failures or None, "assays that failed in a batch"),
    )
    if parts := [words for part, words in learned if part is not None]:
        yield f"These were estimated beforehand and held fixed: {'; '.join(parts)}."


def _sampling(fit: Estimate) -> Iterator[str]:
    summary, settings = fit.summary, fit.summary["settings"]
    kept = sorted({len(group.posterior.draws) for group in fit.groups})
    draws = " to ".join(dict.fromkeys(f"{count:,}" for count in (kept[0], kept[-1])))
    seed = int.from_bytes(b"".join(word.to_bytes(4) for word in np.ravel(settings["key"]).tolist()))
    yield (
        f"The posterior was sampled by Markov chain Monte Carlo, with {settings['chains']} chains and {draws} kept "
        f"draws for each group (seed {seed})."
    )
    failed = [group["name"] for group in summary["groups"] if not group["diagnostics"]["converged"]]
    outcome = f"missed by {listed(failed, len(failed))}" if failed else "met by every group"
    yield f"The limits on R-hat (Gelman and Rubin 1992) and on effective sample size were {outcome}."
    if curations := summary.get("curations"):
        again = list(dict.fromkeys(name for entry in curations for name in entry["sampled_again"]))
        sampled = f", with new chains for {listed(again, len(again))}" * bool(again)
        yield f"The map was then edited in {plural(len(curations), 'round')} of curation{sampled}."


def _outcome(fit: Estimate) -> Iterator[str]:
    summary, function = fit.summary, fit.summary["map_function"]
    yield (
        "Positions are posterior means with 95% credible intervals, in cM for one meiosis by the map function of "
        f"{_MAP_FUNCTIONS[function]}."
    )
    parents = ""
    if "length_female" in summary:
        parents = " (the average of {length_female:,.1f} cM in the mother and {length_male:,.1f} cM in the father)"
    yield (
        f"The map has {summary['placed']:,} markers in {sum(group['bins'] for group in summary['groups']):,} bins and "
        f"{plural(len(fit.groups), 'linkage group')}, and spans {summary['length']:,.1f} cM"
        f"{parents.format_map(summary)}. An estimated {summary['miscoding']:.2%} of the calls were miscoded."
    )
    if "log10_bayes_factor" in summary:
        yield f"The log10 Bayes factor in favour of miscoding was {summary['log10_bayes_factor']:.1f}."
    distorted = int((fit.map["distortion_p"] < skew.significant(summary)).sum())
    yield (
        f"Pearson's chi-squared test found distorted segregation at {plural(distorted, 'mapped marker')} "
        f"(P < {skew.LEVEL} after Bonferroni's correction for all markers)."
    )
    if "assembly" in summary:
        yield "The finished map was compared with the markers' physical positions."


def methods(fit: Estimate) -> str:
    results = [*_sampling(fit), *_outcome(fit)] if fit.groups else ["No two markers were linked."]
    paragraph = " ".join([*_data(fit), *_model(fit), *results])
    sections = {
        "References": [reference for citation, reference in _REFERENCES.items() if citation in paragraph],
        "Notes on the data": fit.summary["notes"],
    }
    return "\n\n".join([paragraph, *("\n".join([title, *lines]) for title, lines in sections.items() if lines)]) + "\n"
