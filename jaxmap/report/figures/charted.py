"""A group as the charts see it: samples of its markers, whose size does not depend on how many it has."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd

from jaxmap.genetics.family import is_telling
from jaxmap.graph.correlation import centred
from jaxmap.inference.posterior import GroupPosterior
from jaxmap.report.figures.chart import Track
from jaxmap.results import skew
from jaxmap.results.calls import state_probabilities
from jaxmap.results.estimate import Estimate, MappedGroup
from jaxmap.results.findings import PARENTS
from jaxmap.results.measures import with_few_draws
from jaxmap.results.tables import placed_rows

_LEAST = 1e-3  # the probability of a state that no draw has

CLOSE_UP = 1000  # markers of a chart of dots, which can be zoomed


def spaced(items: np.ndarray, most: int) -> np.ndarray:
    """At most that many, evenly from the first to the last."""
    return items[np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]


def sampled(shown: int, total: int, what: str = "markers") -> str:
    return f"All {total:,} {what}" if shown == total else f"{shown:,} of the {total:,} {what}, evenly sampled"


def labelled(names: Iterable[str], cm: np.ndarray, group: str = "") -> list[str]:
    return [f"{name} ({group}{at:.1f} cM)" for name, at in zip(names, cm, strict=True)]


class Scored(NamedTuple):
    """Markers in map order, as evidence of one strand."""

    names: np.ndarray
    cm: np.ndarray
    scores: np.ndarray
    """(markers, individuals), as `jaxmap.graph` takes them, and in phase."""


class ChartedGroup:
    """A *row* is a marker's place in the arrays of the group."""

    def __init__(self, fit: Estimate, group: MappedGroup) -> None:
        self.fit, self.family = fit, fit.family.at(group.posterior.markers)
        self.mapped = group
        self.name, self.posterior, self.positions = group
        self.summary: dict[str, Any] = next(entry for entry in fit.summary["groups"] if entry["name"] == group.name)
        self.size, self.length = len(self.positions.cm), group.length
        self.significant = skew.significant(fit.summary)
        self.strands = [PARENTS[name].capitalize() for name in self.family.cross.maps]

    @cached_property
    def order(self) -> np.ndarray:
        """The rows in map order."""
        return np.lexsort((self.posterior.reference, self.positions.bin))

    def names(self, rows: np.ndarray) -> list[str]:
        return self.fit.genotypes.markers[self.posterior.markers[rows]].tolist()

    def part(self, rows: np.ndarray) -> GroupPosterior:
        """With these rows and a few draws."""
        return with_few_draws(self.posterior).only(rows)

    @cached_property
    def table(self) -> pd.DataFrame:
        """Its part of the map's table, whose order within a bin is not that of `order`."""
        number = [group.name for group in self.fit.groups].index(self.name)
        return self.fit.map.iloc[placed_rows(self.fit.groups)[number]]

    def track(self, axis: str) -> Track:
        """For the x or y axis of a panel, which holds its cM."""
        ends = [0, self.length]
        return Track(self.name, ends, x=ends) if axis == "x" else Track(self.name, ends, y=ends)

    def steps(self, names: Sequence[str], cm: np.ndarray, axes: str = "x", first: int = 0) -> list[Track]:
        """For the axes that have a step for each of these markers."""
        at, track = first + np.arange(len(cm)), Track(self.name, cm, names=list(names))
        return [track._replace(x=at) if axis == "x" else track._replace(y=at) for axis in axes]

    @cached_property
    def informative(self) -> Annotated[np.ndarray, "strands rows"]:
        return self.family.informative(self.posterior.markers, self.posterior.coding).T

    def showing(self, strand: int) -> np.ndarray:
        """The rows that show anything of a strand, in map order."""
        return self.order[self.informative[strand, self.order]]

    def clear(self, strand: int) -> np.ndarray:
        """Of those, the ones that show it by itself. An hkxhk marker mixes the two parents."""
        rows = self.showing(strand)
        mixes = (self.informative[:, rows].sum(0) > 1) & (
            self.family.genotype_counts(self.posterior.markers[rows]) == 3
        )
        return rows[~mixes]

    def telling(self, strand: int) -> np.ndarray:
        """The `clear` rows, unless they are under half of those that show the strand."""
        clear, shown = self.clear(strand), self.showing(strand)
        return clear if len(clear) >= max(len(shown) / 2, 2) else shown

    def spread(self, rows: np.ndarray, most: int) -> np.ndarray:
        """Of rows in map order, the least miscoded in each of `most` equal stretches."""
        if len(rows) <= most:
            return rows
        stretch = (self.positions.cm[rows] * (most / (self.length + 1e-6))).astype(int)
        best = np.lexsort((self.posterior.error[rows], stretch))
        return rows[best[np.unique(stretch[best], return_index=True)[1]]]

    def scored(self, rows: np.ndarray, strand: int) -> Scored:
        """Each call's expected state of the strand, by itself and by what any other strand has."""
        cross, weights = (
            self.family.cross,
            self.family.by_state(self.posterior.markers[rows], self.posterior.coding[rows]),
        )
        called, weights = is_telling(weights), weights * cross.state_start.astype(np.float32)[:, None, None]
        # Two hk x hk markers in mixed phase would otherwise seem unlinked.
        for other in np.delete(cross.strand_states, strand, 0):
            weights *= np.tensordot(other[:, None] == other, state_probabilities(self.part(rows)), 1) + _LEAST
        expected = np.tensordot(cross.strand_states[strand].astype(np.float32), weights, 1) / (weights.sum(0) + 1e-30)
        scores = centred(np.where(called, expected, np.nan))
        return Scored(np.array(self.names(rows), object), self.positions.cm[rows], scores)
