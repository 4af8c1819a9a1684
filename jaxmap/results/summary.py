"""`summary.json`: a fit's totals, and each group's length and diagnostics."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from jaxmap import __version__
from jaxmap.genetics.crosses import MAP_FUNCTIONS, MapFunction
from jaxmap.genetics.family import Family
from jaxmap.genetics.genotypes import MISSING
from jaxmap.genetics.notes import Note, in_words
from jaxmap.inference.draws import evenly
from jaxmap.inference.parents import measured
from jaxmap.inference.positions import INTERVAL, locus_cm
from jaxmap.results.estimate import MappedGroup
from jaxmap.results.interference import interference
from jaxmap.results.measures import lengths, miscoding_rates

_BUNCHED = 0.9  # of the length that the draws' own crossovers give
_COUNTED_DRAWS = 40


def _parents_lengths(family: Family, groups: Sequence[MappedGroup]) -> dict[str, float]:
    names = family.cross.map_names
    totals = sum((group.positions.by_map.max(1) for group in groups), np.zeros(len(names))).round(2).tolist()
    return {f"length_{name}": length for name, length in zip(names, totals, strict=True) if name}


def _read_model(family: Family, placed: np.ndarray) -> dict[str, Any]:
    sites = placed[family.kinds[placed] == 0]
    if (model := family.errors.read_model) is None or not len(sites):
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


def _miscoding(family: Family, groups: Sequence[MappedGroup], placed: np.ndarray) -> float | None:
    """The mean rate over all calls of the placed markers."""
    if not groups:
        return None
    calls = np.zeros(len(family.genotypes.markers), np.int32)
    for row in family.individuals:
        calls += family.genotypes.calls[row] != MISSING
    rates = np.concatenate([miscoding_rates(group.posterior, family) for group in groups])
    return round(float(rates @ calls[placed] / max(calls[placed].sum(), 1)), 6)


def _bunching(group: MappedGroup, family: Family, map_function: MapFunction) -> str:
    """A remark if the map is shorter than its draws: a marker that may be at either end has its mean in the middle."""
    draws = measured(evenly(group.posterior.draws, _COUNTED_DRAWS), group.posterior, family)
    spans = [along.max(1).mean() for along in locus_cm(draws, map_function)]
    if group.length >= _BUNCHED * (typical := np.median(spans)):
        return ""
    return f"its order is so uncertain that the markers' mean positions bunch; a typical order spans {typical:.0f} cM"


def _group(group: MappedGroup, family: Family, map_function: MapFunction) -> dict[str, Any]:
    name, posterior, positions = group
    low, high = np.quantile(lengths(posterior.draws, posterior, family, map_function), INTERVAL, method="weibull")
    bunching = _bunching(group, family, map_function) if group.length < low else ""
    return {
        "name": name,
        "markers": len(posterior.markers),
        "bins": int(positions.bin.max()) + 1,
        "length": round(group.length, 2),
        # The map is a mean of the draws and not one of them, so their interval is widened to hold it.
        "length_low": round(min(float(low), group.length), 2),
        "length_high": round(max(float(high), group.length), 2),
        **_parents_lengths(family, [group]),
        "note": "; ".join(filter(None, (in_words(posterior.notes), bunching))),
        "diagnostics": posterior.diagnostics,
    }


def summary(
    family: Family,
    groups: Sequence[MappedGroup],
    markers: pd.DataFrame,
    notes: dict[int, Note],
    settings: dict[str, Any],
) -> dict[str, Any]:
    placed = np.concatenate([np.array([], int), *(group.posterior.markers for group in groups)])
    unused = Counter(notes[row].kind for row in sorted(notes) if row not in family.individuals)
    return {
        "cross": family.genotypes.cross,
        "map_function": settings["map_function"],
        "markers": len(markers),
        "placed": len(placed),
        "unplaced": markers["note"][markers["group"].isna()].value_counts().to_dict(),
        "flipped": int(markers["flipped"].sum()),
        "individuals": len(family.genotypes.individuals),
        "used": len(family.individuals),
        "unused": dict(unused.most_common()),
        "miscoding": _miscoding(family, groups, placed),
        "length": round(sum(group.length for group in groups), 2),
        **_parents_lengths(family, groups),
        **_read_model(family, placed),
        "interference": interference(family, [group.posterior for group in groups]),
        "groups": [_group(group, family, MAP_FUNCTIONS[settings["map_function"]]) for group in groups],
        "converged": all(group.posterior.diagnostics["converged"] for group in groups),
        "notes": list(family.genotypes.notes),
        "versions": {"jaxmap": __version__, "jax": version("jax"), "numpy": np.__version__},
        "settings": settings,
    }
