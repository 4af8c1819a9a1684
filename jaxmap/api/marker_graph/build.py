"""`jaxmap.graph_markers`: the three steps of Wang, van Eeuwijk and Jansen (2016), on the groups of a fit."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from jaxmap.api.fit import Fit
from jaxmap.api.marker_graph import tables
from jaxmap.api.marker_graph.result import MarkerGraph
from jaxmap.api.marker_graph.tables import Part
from jaxmap.api.marker_graph.testcross import pseudo_testcrosses
from jaxmap.api.pipeline import fit
from jaxmap.errors import InputError
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.genotypes import AA, AB, BB, Genotypes
from jaxmap.genetics.notes import Reason, note_on
from jaxmap.graph.correlation import centred
from jaxmap.graph.framework import group_graph
from jaxmap.graph.skeleton import check_alpha

_CROSSOVERS_A_GAP = 3  # between medoids; with fewer, chance and errors decide the edges
_FEWEST_MEDOIDS, _USUAL_MOST_MEDOIDS, _MOST_MEDOIDS = 20, 500, 5000


def graph_markers(
    M: Any, key: Any = 0, *, alpha: float = 0.05, framework: int | None = None, **options: Any
) -> MarkerGraph:
    """The conditional-independence graph of each linkage group, with its strings, bad markers and translocations.

    Args:
        M: A result of `jaxmap.fit`, or anything that it takes. The fit gives the groups and fills in missing calls.
        key: For that fit. The graph itself is the same for the same imputed calls.
        alpha: The level of the tests of independence. A smaller one gives fewer edges and more components.
        framework: The most markers of a group to put in its graph; the rest are placed beside them. By default, one
            for every three crossovers in the population, from 20 to 500.
        options: For that fit, such as `cross="dh"`.
    """
    check_alpha(alpha)
    if framework is not None and not (isinstance(framework, Integral) and 3 <= framework <= _MOST_MEDOIDS):
        raise InputError(f"framework is {framework!r}. Give a whole number of markers from 3 to {_MOST_MEDOIDS:,}.")
    if isinstance(M, Fit) and options:
        raise InputError(f"{', '.join(options)} cannot change a finished fit. Pass the genotypes instead.")
    fits, left_out, cross = _fits(M, key, options)
    parts = [part for prefix, mapped in fits.items() for part in _parts(mapped, prefix, alpha, framework)]
    if not parts:
        raise InputError("No two markers are linked, so there is no graph. Check the codes and the cross.")
    unplaced = pd.concat([*(mapped.map[mapped.map.group.isna()] for mapped in fits.values()), left_out])
    edges = pd.concat(map(tables.edge_table, parts), ignore_index=True)
    tree = pd.concat([tables.pair_table(part, part.graph.tree) for part in parts], ignore_index=True)
    notes = tuple(note for part in parts for note in tables.notes(part))
    return MarkerGraph(tables.marker_table(parts, unplaced), edges, tree, notes, alpha, cross)


def _fits(M: Any, key: Any, options: dict[str, Any]) -> tuple[dict[str, Fit], pd.DataFrame | None, str]:
    """The fits, by the prefix of their groups' names; the markers that none of them lists; and the cross."""
    source = M.genotypes if isinstance(M, Fit) else M
    stated = options.get("cross") or (source.cross if isinstance(source, Genotypes) else None)
    if stated is None or cross_named(stated).name != "cp":
        mapped = M if isinstance(M, Fit) else fit(M, key, **options)
        return {"": mapped}, None, mapped.cross
    if not isinstance(source, Genotypes) or source.segregation is None:
        raise InputError(
            "The graph of an outbred family needs each marker's segregation type, such as lmxll. Give a JoinMap or "
            "OneMap file, or one parent's markers as a backcross (--cross bc)."
        )
    sides, rest = pseudo_testcrosses(source, source.segregation)
    notes = dict.fromkeys(rest, "does not show which allele each parent gave") | source.dropped
    options = {**options, "cross": "bc"}
    fits = {f"{parent} ": fit(side, key, **options) for parent, side in sides.items()}
    return fits, pd.DataFrame({"marker": list(notes), "note": list(notes.values())}), "cp"


def _calls(mapped: Fit) -> pd.DataFrame:
    """(placed markers, used individuals): the observed calls, with the likeliest for the missing and dominant ones."""
    observed = mapped.imputed(missing_only=True)
    calls = observed.calls
    if (dominant := ~np.isin(calls, [AA, AB, BB])).any():
        calls = np.where(dominant, mapped.imputed().calls, calls)
    return pd.DataFrame(calls.T, observed.markers)


def _parts(mapped: Fit, prefix: str, alpha: float, framework: int | None) -> Iterator[Part]:
    calls = _calls(mapped)
    # The population's crossovers in 1 cM, from those in 0.01 cM, where none cancel.
    per_cm = calls.shape[1] * float(cross_named(mapped.cross).junctions(np.array(1e-4))) * 100
    lengths = {group["name"]: group["length"] for group in mapped.summary["groups"]}

    def part(names: list[str]) -> Part:
        rows = mapped.map[mapped.map.group.isin(names)].sort_values("marker")
        supported = per_cm * sum(lengths[name] for name in names) / _CROSSOVERS_A_GAP
        size = framework or int(np.clip(supported, _FEWEST_MEDOIDS, _USUAL_MOST_MEDOIDS))
        doses = (calls.loc[rows.marker].to_numpy() >> 1).astype(np.float32)  # AA, AB and BB are 1, 2 and 4
        return Part("+".join(prefix + name for name in names), rows, group_graph(centred(doses), alpha, size))

    # The fit reports the arms of a translocation as groups of their own, and the graph shows them as one cross.
    together: dict[str | int, list[str]] = {}
    for name, posterior, _ in mapped.groups:
        arm = note_on(posterior.notes, Reason.ARM)
        together.setdefault(arm.details["translocation"] if arm else name, []).append(name)
    return map(part, together.values())
