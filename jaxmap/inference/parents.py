"""Keep each parent's map to the stretch that its markers cover."""

from __future__ import annotations

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.grouping.draft import DraftGroup
from jaxmap.inference.draws import Draw
from jaxmap.inference.posterior import GroupPosterior


def measured(draws: list[Draw], group: GroupPosterior | DraftGroup, family: Family) -> list[Draw]:
    """The draws to take distances from. Past a parent's last heterozygous marker, its crossovers are only the prior's.

    So they are left out, and these draws do not give the inherited states.
    """
    shown = family.reveals(group.markers, group.coding)
    if shown.all():
        return draws

    def clipped(draw: Draw) -> Draw:
        covered = np.zeros(draw.fraction.shape, bool)
        for gaps, loci in zip(covered, (draw.locus[markers] for markers in shown.T), strict=True):
            if len(loci):
                gaps[loci.min() + 1 : loci.max() + 1] = True
        strand, locus, _ = np.unravel_index(draw.changes, draw.shape)
        own = draw.cross.follows.argmax(1)[strand]
        # A change before the covered stretch moves to the first locus, where it adds to the state but is no junction.
        is_early = covered.cumsum(1)[own, locus] == 0
        changes, kept = draw.changes - is_early * locus * draw.individuals, is_early | covered[own, locus]
        return draw._replace(fraction=draw.fraction * covered, changes=changes[kept], steps=draw.steps[kept])

    return list(map(clipped, draws))
