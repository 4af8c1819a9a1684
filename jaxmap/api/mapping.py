"""From a draft to a `Fit`: the one route through the sampler, for a new map, its X chromosome or a curated group."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxmap.api.assemble import assemble, without_misfits
from jaxmap.api.editing import marker_notes, with_groups, with_notes
from jaxmap.api.fit import Fit
from jaxmap.grouping.given import UNORDERED, sketch_group
from jaxmap.grouping.guide import Guide
from jaxmap.grouping.outline import Draft
from jaxmap.grouping.sketch import Sketch
from jaxmap.inference.shapes import loci_for
from jaxmap.inference.x_chromosome import XModel, on_x, x_model
from jaxmap.results.estimate import MappedGroup
from jaxmap.runtime.memory import check_memory, needed_to_sample
from jaxmap.runtime.progress import Progress


def map_draft(draft: Draft, names: Sequence[str], kept: np.ndarray, settings: dict[str, Any], bar: Progress) -> Fit:
    """`kept` is a mask of the markers to place however badly they fit. Those of a fixed order always are."""
    bar.stage("loading JAX")
    from jaxmap.inference.run import sample_groups

    bar.stage("preparing the chains")
    evidence, chains = draft.evidence, settings["chains"]
    individuals, markers = len(evidence.individuals), len(evidence.genotypes.markers)
    rows = [sketch.sampled + loci_for(sketch, evidence.cross, individuals) for sketch in draft.sketches]
    need = needed_to_sample(individuals, markers, rows, evidence.cross.states, chains)
    check_memory(need, "mapping", evidence.genotypes.source, evidence.genotypes.calls.shape)
    posteriors = sample_groups(evidence, draft.sketches, np.random.SeedSequence(settings["key"]), chains, bar)
    bar.stage("summarising")
    return assemble(draft, without_misfits(draft, posteriors, kept | settings["fixed_order"]), settings, names)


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
    notes, markers = marker_notes(fit), _x_markers(declared, guide)
    notes[declared] = UNORDERED
    if not len(markers):
        return with_groups(fit, fit.groups, notes)
    model = x_model(fit.evidence, markers)
    if isinstance(model, str):
        notes[markers] = model
        return with_groups(fit, fit.groups, notes)
    own_notes = notes[markers]
    sketch = sketch_group(model.evidence, np.arange(len(markers)), kept[markers], guide.fixed, own_notes)
    notes[markers] = own_notes
    if sketch is None:
        return with_groups(fit, fit.groups, notes)
    x = map_x(model, sketch, "X", kept, fit.summary["settings"], notes, bar)
    return with_groups(with_notes(fit, model.notes), [*fit.groups, x], notes)


def _x_markers(declared: np.ndarray, guide: Guide) -> np.ndarray:
    """Those of the given groups in their order, and then, unless the order is fixed, the rest."""
    given = np.concatenate([np.array([], int), *guide.groups.values()])
    markers = given[declared[given]]
    return markers if guide.fixed else np.r_[markers, np.setdiff1d(np.flatnonzero(declared), markers)]
