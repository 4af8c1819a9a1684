"""Keep each parent's map to the stretch that its markers cover."""

from __future__ import annotations

import numpy as np

from jaxmap.genetics import codings
from jaxmap.genetics.evidence import Evidence
from jaxmap.grouping.sketch import Sketch
from jaxmap.inference.draws import Draw
from jaxmap.inference.posterior import GroupPosterior


def measured(draws: list[Draw], group: GroupPosterior | Sketch, evidence: Evidence) -> list[Draw]:
    """The draws to take distances from. Past a parent's last heterozygous marker, its crossovers are only the prior's.

    So they are left out, and these draws do not give the inherited states.
    """
    if not evidence.is_outbred:
        return draws
    shown = codings.informative(evidence.kinds[group.markers], group.coding) | codings.HEMIZYGOUS[group.coding]

    def clipped(draw: Draw) -> Draw:
        covered = np.zeros(draw.fraction.shape, bool)
        for gaps, loci in zip(covered, (draw.locus[markers] for markers in shown.T), strict=True):
            if len(loci):
                gaps[loci.min() + 1 : loci.max() + 1] = True
        kept = covered.ravel()[draw.changes // len(evidence.individuals)]
        return draw._replace(fraction=draw.fraction * covered, changes=draw.changes[kept], steps=draw.steps[kept])

    return list(map(clipped, draws))
