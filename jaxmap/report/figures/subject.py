"""A group as the charts see it: samples of its markers, whose size does not depend on how many it has."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from jaxmap.genetics import codings
from jaxmap.genetics.distortion import distortion
from jaxmap.genetics.evidence import Evidence
from jaxmap.graph.correlation import centred
from jaxmap.inference.draws import Draw
from jaxmap.inference.posterior import GroupPosterior
from jaxmap.inference.x_chromosome import XModel, x_model
from jaxmap.results.estimate import Estimate, MappedGroup
from jaxmap.results.measures import few_draws

PARENTS = ("Mother", "Father")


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


class Subject:
    """A *row* is a marker's place in the arrays of the group."""

    def __init__(self, fit: Estimate, group: MappedGroup) -> None:
        self.fit, self.evidence = fit, fit.evidence
        self.name, self.posterior, self.positions = group
        self.summary: dict[str, Any] = next(entry for entry in fit.summary["groups"] if entry["name"] == group.name)
        self.size, self.length = len(self.positions.cm), group.length
        self.significant = 0.05 / fit.summary["markers"]
        """The P value of distortion that has a chance of 5% among all markers."""
        self.strands = PARENTS if self.evidence.is_outbred else ("",)

    @cached_property
    def order(self) -> np.ndarray:
        """The rows in map order."""
        return np.lexsort((self.posterior.reference, self.positions.bin))

    @cached_property
    def draws(self) -> list[Draw]:
        return few_draws(self.posterior)

    @cached_property
    def x(self) -> XModel | None:
        """The model of an X chromosome, whose calls mean different things in the two sexes."""
        if not self.fit.on_x[self.posterior.markers].any():
            return None
        model = x_model(self.evidence, self.posterior.markers)
        return model if isinstance(model, XModel) else None

    def names(self, rows: np.ndarray) -> list[str]:
        return self.fit.genotypes.markers[self.posterior.markers[rows]].tolist()

    def part(self, rows: np.ndarray) -> GroupPosterior:
        """With these rows and a few draws."""
        return replace(self.posterior, draws=self.draws).only(rows)

    def segregating(self, rows: np.ndarray) -> tuple[Evidence, np.ndarray, np.ndarray]:
        """Evidence in which every individual follows one model, with the rows' columns and codings there."""
        if self.x is None:
            return self.evidence, self.posterior.markers[rows], self.posterior.coding[rows]
        return self.x.evidence, rows, self.posterior.coding[rows] ^ self.x.swapped[rows]

    def distortion(self, rows: np.ndarray) -> np.ndarray:
        """P values."""
        evidence, columns, _ = self.segregating(rows)
        return distortion(replace(evidence, genotypes=evidence.genotypes.select(markers=columns), read_model=None))

    @cached_property
    def informative(self) -> np.ndarray:
        """bool (strands, rows)."""
        if not self.evidence.is_outbred:
            return np.ones((1, self.size), bool)
        return codings.informative(self.evidence.kinds[self.posterior.markers], self.posterior.coding).T

    def showing(self, strand: int) -> np.ndarray:
        """The rows that show anything of a strand, in map order."""
        return self.order[self.informative[strand, self.order]]

    def clear(self, strand: int) -> np.ndarray:
        """Of those, the ones that show it by itself. An hkxhk marker mixes the two parents."""
        rows = self.showing(strand)
        if not self.evidence.is_outbred:
            return rows
        return rows[~(self.informative[:, rows].all(0) & (self.evidence.classes(self.posterior.markers[rows]) == 3))]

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
        """Each call's expected state of the strand, by itself alone."""
        evidence, columns, coding = self.segregating(rows)
        cross, weights = evidence.cross, evidence.by_state(columns, coding)
        called = np.ptp(weights, axis=0) > 0.01
        doses = np.arange(cross.states, dtype=np.float32)
        if evidence.is_outbred:
            doses = (doses // 2, doses % 2)[strand]
        else:
            weights = weights * cross.start.astype(np.float32)[:, None, None]
        expected = np.tensordot(doses, weights, 1) / (weights.sum(0) + 1e-30)
        scores = centred(np.where(called, expected, np.nan))
        return Scored(np.array(self.names(rows), object), self.positions.cm[rows], scores)
