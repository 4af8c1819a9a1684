"""From a draft to a `Fit`: the one route through the sampler, for a new map or a curated group."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxmap.api.assemble import assemble, without_misfits
from jaxmap.api.fit import Fit
from jaxmap.grouping.draft import Draft
from jaxmap.inference.shapes import loci_for
from jaxmap.runtime.memory import check_memory, needed_to_sample
from jaxmap.runtime.progress import Progress


def map_draft(draft: Draft, names: Sequence[str], kept: np.ndarray, settings: dict[str, Any], bar: Progress) -> Fit:
    """`kept` is a mask of the markers to place however badly they fit. Those of a fixed order always are."""
    bar.stage("loading JAX")
    from jaxmap.inference.chains import Driver
    from jaxmap.inference.run import sample_groups

    bar.stage("preparing the chains")
    family, genotypes, chains = draft.family, draft.family.genotypes, settings["chains"]
    rows = [group.sampled + loci_for(group, family.cross, len(family.individuals)) for group in draft.groups]
    need = needed_to_sample(len(family.individuals), len(genotypes.markers), rows, family.cross.states, chains)
    check_memory(need, "mapping", genotypes.source, genotypes.calls.shape)
    posteriors = sample_groups(family, draft.groups, np.random.SeedSequence(settings["key"]), chains, Driver(bar))
    bar.stage("summarising")
    return assemble(draft, without_misfits(draft, posteriors, kept | settings["fixed_order"]), settings, names)
