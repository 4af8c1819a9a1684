"""Restate the markers whose stated type has the parents the wrong way round, so that no later step need know."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from jaxmap.genetics import codings
from jaxmap.genetics.evidence import Evidence
from jaxmap.grouping.sketch import Sketch

_EXCHANGED_TYPES = {"lmxll": "nnxnp", "nnxnp": "lmxll"}


def as_inherited(evidence: Evidence, sketches: list[Sketch]) -> tuple[Evidence, list[Sketch]]:
    genotypes = evidence.genotypes
    exchanged = [codings.is_exchanged(sketch.coding) for sketch in sketches]
    if genotypes.segregation is None or not any(rows.any() for rows in exchanged):
        return evidence, sketches
    wrong = np.concatenate([sketch.markers[rows] for sketch, rows in zip(sketches, exchanged, strict=True)])
    calls, segregation, notes = genotypes.calls.copy(), genotypes.segregation.copy(), genotypes.notes
    calls[:, wrong] = codings.CALLS_EXCHANGED[calls[:, wrong]]
    segregation[wrong] = [_EXCHANGED_TYPES.get(name, name) for name in segregation[wrong]]
    if count := np.count_nonzero(segregation[wrong] != "hkxhk"):
        notes += (f"At {count:,} markers the progeny show that the stated type has mother and father exchanged.",)
    restated = [
        sketch._replace(coding=sketch.coding - np.int8(codings.PHASES) * rows)
        for sketch, rows in zip(sketches, exchanged, strict=True)
    ]
    return replace(evidence, genotypes=replace(genotypes, calls=calls, segregation=segregation, notes=notes)), restated
