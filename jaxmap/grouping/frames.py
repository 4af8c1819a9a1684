"""From landmarks to frames: phased pieces of chromosomes, on which all the markers can then be laid."""

from __future__ import annotations

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.genetics.genotypes import AA, BB
from jaxmap.genetics.linkage import links
from jaxmap.grouping.alignment import aligned, chromosomes
from jaxmap.grouping.draft import DraftGroup, covering_first
from jaxmap.grouping.evidence import ENOUGH, TIGHT
from jaxmap.grouping.lines import Line, lines_of, telling
from jaxmap.grouping.nodes import pool
from jaxmap.grouping.reordering import phased_in_best_order
from jaxmap.grouping.seriation import refitted
from jaxmap.grouping.views import View, Views

MOST_IN_FRAME = 300  # markers, which may have to be phased one after another


def _count(groups: list[list[Line]]) -> int:
    """Of the groups with two markers or more. One marker may be on several lines."""
    return sum(len(np.unique(np.concatenate([line.markers for line in group]))) > 1 for group in groups)


def _groups(seen: Views) -> list[list[Line]]:
    """The lines of each chromosome."""
    lines = [] if seen.single_nodes is None else lines_of(seen.single_nodes, seen.single, seen.double)
    if seen.match_nodes is None:
        return [[line] for line in lines]
    lines += lines_of(seen.match_nodes, seen.match, meioses=2)
    groups = chromosomes(lines, seen.double.markers)
    if seen.mostly_single:
        return groups
    # Matches fade twice as fast as doses, and dominant markers hardly show them, so their lines may be in pieces.
    with_doses = chromosomes(lines + lines_of(pool(seen.double.scores), seen.double), seen.double.markers)
    return with_doses if _count(with_doses) < _count(groups) else groups


def _is_dominant(family: Family, markers: np.ndarray) -> np.ndarray:
    """Whether most of each marker's calls leave only one class out."""
    calls = family.calls(markers)
    vague = np.bitwise_count(calls) == np.where(family.kinds[markers] > 0, 3, 2)[:, None]
    return 2 * vague.sum(1) > np.count_nonzero(calls, axis=1)


def has_types(family: Family) -> bool:
    """Whether a marker has more to its coding than a phase, which is the sign of its correlations."""
    return len(family.alleles.classes) > 2


def flipped_share(family: Family, group: DraftGroup) -> float:
    """Of the markers that the parents vouch for, or else of all."""
    voters = group.coding
    if (parents := family.genotypes.parents) is not None:
        vouched = (parents.calls[0, group.markers] == AA) & (parents.calls[1, group.markers] == BB)
        voters = group.coding[vouched] if vouched.any() else voters
    return float(voters.mean())


def as_most_are(family: Family, group: DraftGroup) -> DraftGroup:
    share = flipped_share(family, group)
    return group._replace(coding=group.coding ^ (group.coding[0] if share == 0.5 else share > 0.5))


def rephased(family: Family, group: DraftGroup) -> DraftGroup:
    """A frame of the group's first markers, with the codings that suit its order."""
    group = covering_first(group).rows(slice(MOST_IN_FRAME))
    if has_types(family):
        return phased_in_best_order(family, group.markers, group.position)._replace(notes=group.notes)
    position = refitted(telling(links(family.scores(group.markers))), group.position).position
    return as_most_are(family, group._replace(position=position))


def frames(family: Family, seen: Views, ranked: np.ndarray) -> list[DraftGroup]:
    rank = np.argsort(ranked)  # stands for a marker here, so that the order of the columns settles no tie
    single, double, match = (View(rank[view.markers], view.scores) for view in (seen.single, seen.double, seen.match))
    lines = list(map(aligned, _groups(seen._replace(single=single, double=double, match=match))))
    # A marker that two groups have in sight belongs to the one that it is closer to.
    closest, found = np.zeros(len(ranked)), []
    for line in lines:
        np.maximum.at(closest, line.markers, abs(line.closeness))
    for line in lines:
        group = DraftGroup(ranked[line.markers], (line.closeness < 0).astype(np.int8), line.position)
        own = abs(line.closeness) >= np.maximum(closest[line.markers], TIGHT)
        # A few dominant markers that are laid wrongly can agree on a wrong type, and would then hold each other there.
        doubtful = has_types(family) & _is_dominant(family, group.markers)
        if own.any():
            found.append(rephased(family, group.rows(own & ~doubtful if (own & ~doubtful).sum() >= ENOUGH else own)))
    return found
