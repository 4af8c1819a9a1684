"""From a draft to a `Fit`: the one route through the sampler, for a new map, its X chromosome or a curated group."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxmap.crosses import MAP_FUNCTIONS
from jaxmap.draft.outline import Draft
from jaxmap.draft.sketch import Sketch
from jaxmap.fitted.assemble import assemble, without_misfits
from jaxmap.fitted.editing import marker_notes, with_groups, with_notes
from jaxmap.fitted.fit import Fit
from jaxmap.guidance.drafting import UNORDERED, sketch_group
from jaxmap.guidance.guide import Guide
from jaxmap.guidance.x_chromosome import XModel, on_x, x_model
from jaxmap.posterior.positions import summarise
from jaxmap.results.estimate import MappedGroup
from jaxmap.runtime.progress import Progress


def map_draft(draft: Draft, names: Sequence[str], kept: np.ndarray, settings: dict[str, Any], bar: Progress) -> Fit:
    """`kept` is a mask of the markers to place however badly they fit. Those of a fixed order always are."""
    from jaxmap.chains.run import sample_groups

    seed = np.random.SeedSequence(settings["key"])
    posteriors = sample_groups(draft.evidence, draft.sketches, seed, settings["chains"], bar)
    bar.stage("summarising")
    fit = assemble(draft, without_misfits(draft, posteriors, kept | settings["fixed_order"]), settings, names)
    return with_groups(fit, [_twins_apart(fit, group) for group in fit.groups]) if settings["fixed_order"] else fit


def _twins_apart(fit: Fit, group: MappedGroup) -> MappedGroup:
    """Markers with the same calls share a position, except where a given order has put others between them."""
    posterior, evidence = group.posterior, fit.evidence
    own, map_function = np.arange(len(posterior.markers)), MAP_FUNCTIONS[fit.summary["map_function"]]
    count = len(evidence.individuals)
    return group._replace(
        positions=summarise(posterior.draws, posterior.reference, own, evidence.cross, count, map_function)
    )


def map_x(
    model: XModel,
    sketch: Sketch,
    name: str,
    kept: np.ndarray,
    settings: dict[str, Any],
    notes: np.ndarray,
    bar: Progress,
) -> MappedGroup:
    """The sketch is in the model's columns; `kept`, `notes` and the result are in those of the whole genotypes."""
    draft = Draft(model.evidence, [sketch], notes[model.markers], {})
    (group,) = map_draft(draft, [name], kept[model.markers], settings, bar).groups
    notes[model.markers] = draft.marker_notes
    return group._replace(posterior=model.lifted(group.posterior))


def with_x(fit: Fit, guide: Guide, kept: np.ndarray, bar: Progress) -> Fit:
    """With the declared X chromosome as one more group, or with the reason why its markers are left out."""
    declared = on_x(fit.genotypes, fit.evidence.cross)
    if not declared.any():
        return fit
    notes, groups = marker_notes(fit), list(fit.groups)
    given = np.concatenate([np.array([], int), *guide.groups.values()])
    notes[declared] = UNORDERED
    markers = given[declared[given]]
    if not guide.fixed:
        markers = np.r_[markers, np.setdiff1d(np.flatnonzero(declared), markers)]
    if len(markers) and isinstance(model := x_model(fit.evidence, markers), str):
        notes[markers] = model
    elif len(markers) and isinstance(model, XModel):
        own = notes[markers]
        sketch = sketch_group(model.evidence, np.arange(len(markers)), kept[markers], guide.fixed, own)
        notes[markers] = own
        if sketch is not None:
            groups.append(map_x(model, sketch, "X", kept, fit.summary["settings"], notes, bar))
            fit = with_notes(fit, model.notes)
    return with_groups(fit, groups, notes)
