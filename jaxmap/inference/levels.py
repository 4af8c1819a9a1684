"""A poor sample is poor in every group. So in warm-up, each group's prior on the levels learns from the others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from jaxmap.genetics.miscoding import LEVELS, chance_of_random, miscoded
from jaxmap.inference.group_chains import GroupChains
from jaxmap.inference.start import LEVEL_PRIOR, padded
from jaxmap.runtime.parallel import in_parallel

_MARKERS = slice(256)
_POWER = 0.5  # since calls that are wrong together would count twice


def _log_likelihood(group: GroupChains) -> Annotated[np.ndarray, "individuals levels"]:
    """Given the first chain's last draw."""
    (draw, error, coding), markers = group.records[0][-1], group.sampled.markers[_MARKERS]
    inherited = draw.states()[draw.locus[_MARKERS]]
    likelihood = np.take_along_axis(group.family.by_state(markers, coding[_MARKERS]), inherited[None], 0)[0]
    mean_level = LEVELS[np.asarray(group.chains[0].state.level)[: draw.individuals]].mean()
    at_random = np.minimum(chance_of_random(error[_MARKERS], group.family.genotype_counts(markers)) / mean_level, 0.9)
    return np.stack([np.log(miscoded(likelihood, at_random[:, None], times)).sum(0) for times in LEVELS], 1)


def pool_levels(groups: Sequence[GroupChains]) -> None:
    own = in_parallel(_log_likelihood, groups)
    everywhere = np.sum(own, 0)
    for group, part in zip(groups, own, strict=True):
        others = padded(_POWER * (everywhere - part), (group.shape.individuals, len(LEVELS)))
        prior = (LEVEL_PRIOR + others - others.max(1, keepdims=True)).astype(np.float32)
        for chain in group.chains:
            data, inheritance = chain.inputs
            chain.inputs = data._replace(level_prior=prior), inheritance
