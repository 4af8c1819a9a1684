"""All groups share their samples and their assay. So in warm-up, each one's priors on miscoding learn from the rest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from jaxmap.genetics.miscoding import LEVEL_PRIOR, LEVELS, chance_of_random, miscoded
from jaxmap.inference.group_chains import GroupChains
from jaxmap.inference.start import padded
from jaxmap.runtime.parallel import in_parallel

_SPREAD = 1.0  # the sd of groups' log mean rates
_FEWEST_MARKERS = 50  # in the other groups, below which they say less than the first prior does
_MARKERS = slice(256)
_POWER = 0.5  # since calls that are wrong together would count twice


def _log_likelihood(group: GroupChains) -> Annotated[np.ndarray, "individuals levels"]:
    """Given the first chain's last draw."""
    (draw, error, coding, _), markers = group.records[0][-1], group.sampled.markers[_MARKERS]
    inherited = draw.states()[draw.locus[_MARKERS]]
    likelihood = np.take_along_axis(group.family.by_state(markers, coding[_MARKERS]), inherited[None], 0)[0]
    mean_level = LEVELS[np.asarray(group.chains[0].state.level)[: draw.individuals]].mean()
    at_random = np.minimum(chance_of_random(error[_MARKERS], group.family.genotype_counts(markers)) / mean_level, 0.9)
    return np.stack([np.log(miscoded(likelihood, at_random[:, None], times)).sum(0) for times in LEVELS], 1)


def _believe(group: GroupChains, **priors: Any) -> None:
    for chain in group.chains:
        data, inheritance = chain.inputs
        chain.inputs = data._replace(**{name: np.float32(prior) for name, prior in priors.items()}), inheritance


def _pool_levels(groups: Sequence[GroupChains]) -> None:
    own = in_parallel(_log_likelihood, groups)
    everywhere = np.sum(own, 0)
    for group, part in zip(groups, own, strict=True):
        others = padded(_POWER * (everywhere - part), (group.shape.individuals, len(LEVELS)))
        _believe(group, level_prior=LEVEL_PRIOR + others - others.max(1, keepdims=True))


def _pool_rates(groups: Sequence[GroupChains]) -> None:
    """Where the other groups are clean, a group's far end marker is then taken for distant and not for bad."""
    sizes = np.array([group.size.markers for group in groups])
    logs = np.array([np.mean([chain.state.error_prior[0] for chain in group.chains]) for group in groups])
    for group, size, log in zip(groups, sizes, logs, strict=True):
        if (others := sizes.sum() - size) >= _FEWEST_MARKERS:
            _believe(group, error_belief=[(sizes @ logs - size * log) / others, _SPREAD])


def pool_priors(groups: Sequence[GroupChains]) -> None:
    _pool_rates(groups)
    if len(groups) > 1 and groups[0].plan.levels:
        _pool_levels(groups)
