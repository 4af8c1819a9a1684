"""Let the sampled map overrule the draft's groups, and record every join that was a close call."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from jaxmap.api.editing import with_groups
from jaxmap.api.fit import Fit
from jaxmap.api.mapping import map_draft
from jaxmap.genetics.linkage import CHI_SQUARE_PER_LOD
from jaxmap.genetics.miscoding import chance_of_random
from jaxmap.grouping.draft import Draft, DraftGroup
from jaxmap.grouping.filling import finished
from jaxmap.grouping.given import unused_names
from jaxmap.grouping.review import Review
from jaxmap.results.estimate import MappedGroup
from jaxmap.results.joins import located
from jaxmap.runtime.progress import Progress

_DOUBTFUL = 1 / 3  # the share of random calls from which a marker is mostly noise
_REVISIONS = 2  # at most; a group takes part in one join at a time, and has two ends


def _as_draft(fit: Fit, group: MappedGroup) -> DraftGroup:
    places, place = np.unique(group.positions.cm, return_inverse=True)
    fractions = np.linspace(0, 0.49, 500)
    steps = fit.family.cross.decay(np.interp(np.diff(places), fit.map_function(fractions), fractions))
    posterior = group.posterior
    return DraftGroup(posterior.markers, posterior.coding, np.r_[0, steps.cumsum()][place], posterior.notes)


def _review(fit: Fit) -> tuple[Review, list[MappedGroup]]:
    autosomes = [group for group in fit.groups if not fit.family.on_x[group.posterior.markers[0]]]
    expected = fit.summary["settings"]["expected_groups"]
    expected = expected and max(expected - len(fit.groups) + len(autosomes), 1)
    doubtful = np.zeros(len(fit.marker_notes), bool)
    for _, posterior, _ in autosomes:
        at_random = chance_of_random(posterior.error, fit.family.genotype_counts(posterior.markers))
        doubtful[posterior.markers] = at_random > _DOUBTFUL
    return Review(fit.family, [_as_draft(fit, group) for group in autosomes], expected, doubtful), autosomes


def _recorded(fit: Fit, review: Review) -> Fit:
    def lod(chi_square: float) -> float:
        return round(chi_square / CHI_SQUARE_PER_LOD, 1)

    for entry, nearest in zip(fit.summary["groups"], review.neighbours(), strict=False):
        name, r = fit.groups[nearest.group].name, round(nearest.correlation, 2)
        entry["nearest"] = {"group": name, "lod": lod(nearest.chi_square), "correlation": r}
    joins = [
        {"ruling": ruling.value, "lod": lod(chi_square), "markers": fit.genotypes.markers[list(markers)].tolist()}
        for markers, chi_square, ruling in review.decisions()
    ]
    found = {"join_lod": lod(review.judge.level()), "joins": located(joins, fit.map)}
    return replace(fit, summary=fit.summary | found)


def revised(fit: Fit, kept: np.ndarray, bar: Progress) -> Fit:
    """For a map whose groups were not given. Only those that change are sampled again. Any X stays the last."""
    if all(fit.family.on_x[group.posterior.markers[0]] for group in fit.groups):
        return fit
    review, groups = _review(fit)
    for _ in range(_REVISIONS):
        gone, new = review.revision()
        if not gone:
            break
        draft = Draft(
            fit.family, [finished(fit.family, group) for group in new], fit.marker_notes.copy(), fit.individual_notes
        )
        again = map_draft(draft, (), kept, fit.summary["settings"], bar)
        staying = [group for number, group in enumerate(groups) if number not in gone]
        ranked = sorted([*staying, *again.groups], key=lambda group: -len(group.posterior.markers))
        named = [group._replace(name=name) for group, name in zip(ranked, unused_names(()), strict=False)]
        fit = with_groups(
            replace(fit, families=again.families), [*named, *fit.groups[len(groups) :]], again.marker_notes
        )
        review, groups = _review(fit)
    return _recorded(fit, review)
