"""`summary.json`: a fit's totals, and each group's length and diagnostics."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from jaxmap import __version__
from jaxmap.genetics.crosses import MAP_FUNCTIONS, MapFunction
from jaxmap.genetics.evidence import Evidence
from jaxmap.genetics.genotypes import MISSING
from jaxmap.inference.draws import evenly
from jaxmap.inference.parents import measured
from jaxmap.inference.positions import INTERVAL, locus_cm
from jaxmap.results.estimate import MappedGroup
from jaxmap.results.measures import lengths, miscoding_rates

_BUNCHED = 0.9  # of the length that the draws' own crossovers give
_COUNTED_DRAWS = 40
_DETAIL = r"(?<=^repeat) of .*|:.*"  # of a note on an individual, which its kind is counted without


def _parents_lengths(evidence: Evidence, groups: Sequence[MappedGroup]) -> dict[str, float]:
    if not evidence.is_outbred:
        return {}
    female, male = sum((group.positions.strand_cm.max(1) for group in groups), np.zeros(2)).round(2).tolist()
    return {"length_female": female, "length_male": male}


def _read_model(evidence: Evidence, placed: np.ndarray) -> dict[str, Any]:
    sites = placed[evidence.kinds[placed] == 0]
    if (model := evidence.read_model) is None or not len(sites):
        return {}
    in_aa, in_ab, in_bb = model.share_of_b[:, sites].astype(float)
    figures = {
        "error": np.median((in_aa + 1 - in_bb) / 2),
        "allele_balance": 1 - in_ab.mean(),
        "allele_balance_sd": in_ab.std(),
        "overdispersion": model.overdispersion,
    }
    collapsed = int(model.collapsed[sites].sum())
    return {"reads": {**{name: round(float(value), 4) for name, value in figures.items()}, "collapsed": collapsed}}


def _miscoding(evidence: Evidence, groups: Sequence[MappedGroup], placed: np.ndarray) -> float | None:
    """The mean rate over all calls of the placed markers."""
    if not groups:
        return None
    calls = np.zeros(len(evidence.genotypes.markers), np.int32)
    for row in evidence.individuals:
        calls += evidence.genotypes.calls[row] != MISSING
    rates = np.concatenate([miscoding_rates(group.posterior, evidence) for group in groups])
    return round(float(rates @ calls[placed] / max(calls[placed].sum(), 1)), 6)


def _bunching(group: MappedGroup, evidence: Evidence, map_function: MapFunction) -> str:
    """A remark if the map is shorter than its draws: a marker that may be at either end has its mean in the middle."""
    draws = measured(evenly(group.posterior.draws, _COUNTED_DRAWS), group.posterior, evidence)
    spans = [along.max(1).mean() for along in locus_cm(draws, evidence.cross, len(evidence.individuals), map_function)]
    if group.length >= _BUNCHED * (typical := np.median(spans)):
        return ""
    return f"its order is so uncertain that the markers' mean positions bunch; a typical order spans {typical:.0f} cM"


def _group(group: MappedGroup, evidence: Evidence, map_function: MapFunction) -> dict[str, Any]:
    name, posterior, positions = group
    low, high = np.quantile(lengths(posterior.draws, posterior, evidence, map_function), INTERVAL, method="weibull")
    bunching = _bunching(group, evidence, map_function) if group.length < low else ""
    return {
        "name": name,
        "markers": len(posterior.markers),
        "bins": int(positions.bin.max()) + 1,
        "length": round(group.length, 2),
        # The map is a mean of the draws and not one of them, so their interval is widened to hold it.
        "length_low": round(min(float(low), group.length), 2),
        "length_high": round(max(float(high), group.length), 2),
        **_parents_lengths(evidence, [group]),
        "note": "; ".join(filter(None, (posterior.note, bunching))),
        "diagnostics": posterior.diagnostics,
    }


def summary(
    evidence: Evidence,
    groups: Sequence[MappedGroup],
    markers: pd.DataFrame,
    individuals: pd.DataFrame,
    settings: dict[str, Any],
) -> dict[str, Any]:
    placed = np.concatenate([np.array([], int), *(group.posterior.markers for group in groups)])
    unused = individuals["note"][~individuals["used"]].str.replace(_DETAIL, "", regex=True)
    return {
        "cross": evidence.cross.name,
        "map_function": settings["map_function"],
        "markers": len(markers),
        "placed": len(placed),
        "unplaced": markers["note"][markers["group"].isna()].value_counts().to_dict(),
        "flipped": int(markers["flipped"].sum()),
        "individuals": len(individuals),
        "used": len(evidence.individuals),
        "unused": unused.value_counts().to_dict(),
        "miscoding": _miscoding(evidence, groups, placed),
        "length": round(sum(group.length for group in groups), 2),
        **_parents_lengths(evidence, groups),
        **_read_model(evidence, placed),
        "groups": [_group(group, evidence, MAP_FUNCTIONS[settings["map_function"]]) for group in groups],
        "converged": all(group.posterior.diagnostics["converged"] for group in groups),
        "notes": list(evidence.genotypes.notes),
        "versions": {"jaxmap": __version__, "jax": version("jax"), "numpy": np.__version__},
        "settings": settings,
    }
