"""Fills page.html with the verdict, the charts and the search index, within a limit of size."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path, PurePath
from string import Template
from typing import Any

from jaxmap.report.address import address
from jaxmap.report.figures.catalogue import OF_GENOME, OF_GROUP, charted
from jaxmap.report.figures.chart import Chart
from jaxmap.report.figures.charted import ChartedGroup
from jaxmap.report.listings import MOST_ROWS, listings
from jaxmap.report.packing import packed_json, plain_chart, search_index
from jaxmap.results.estimate import Estimate
from jaxmap.results.findings import findings
from jaxmap.results.markup import as_html
from jaxmap.runtime.wording import plural

MOST_BYTES = 9_900_000
_FOR_CHARTS = 0.6  # of that at most, which only very long names reach
_SCRIPTS = ("svg", "ticks", "places", "panel", "pointing", "saving", "chart", "search", "page")


def _asset(name: str) -> str:
    return (Path(__file__).parent / name).read_text(encoding="utf-8")


def _view(charts: Mapping[str, Chart | None], line: str = "") -> str:
    return packed_json({"line": line, "charts": [plain_chart(kind, chart) for kind, chart in charts.items() if chart]})


def _group_view(group: ChartedGroup) -> str:
    line = "{markers:,} markers in {bins:,} bins; {length:.1f} cM (95% interval {length_low:.1f} to {length_high:.1f})."
    note = f" Note: {group.summary['note']}." if group.summary["note"] else ""
    return _view({kind: make(group) for kind, make in OF_GROUP.items()}, line.format(**group.summary) + note)


def _views(groups: Sequence[ChartedGroup]) -> dict[str, Any]:
    """Each is packed apart, so that the browser opens only what it shows."""
    if not groups:
        return {"genome": None, "groups": []}
    # The charts of a lone group would come twice.
    genome = _view({kind: make(groups) for kind, make in OF_GENOME.items() if len(groups) > 1 or kind not in OF_GROUP})
    views, room = [], _FOR_CHARTS * MOST_BYTES - len(genome)
    for group in groups:
        view = _group_view(group)
        room -= len(view)
        if room < 0:
            break
        views.append({"name": group.name, "view": view})
    return {"genome": genome, "groups": views}


def _inert(value: Any) -> str:
    """JSON that cannot end the element that holds it."""
    return json.dumps(value).replace("<", r"\u003c")


def _title(fit: Estimate) -> dict[str, str]:
    """With the file's folder, since many files are named genotypes.csv, and figures that tell its maps apart."""
    path, summary = PurePath(fit.genotypes.source), fit.summary
    folder = f"{path.parent.name}/" if path.parent.name.strip(".") else ""
    size = f"{summary['placed']:,} markers in {plural(len(fit.groups), 'group')}, {summary['length']:,.1f} cM"
    curated = ", curated" * bool(summary.get("curations"))
    return {"source": escape(folder + path.name), "figures": escape(f"{fit.cross}, {size}{curated}")}


def write_report(fit: Estimate, path: str | os.PathLike[str]) -> None:
    """Write the page: the verdict, a marker search, and charts of the whole map and of each group."""
    groups = charted(fit)
    views, summary, template = _views(groups), fit.summary, Template(_asset("page.html"))
    partly = f"{len(views['groups'])} of the {len(fit.groups):,} groups are drawn here; jaxmap plot draws any other."
    fields = _title(fit) | {
        "verdict": as_html(summary, findings(fit), MOST_ROWS, address),
        "tables": listings(fit),
        "partly": partly if len(views["groups"]) < len(fit.groups) else "",
        "versions": escape(", ".join(f"{name} {version}" for name, version in summary["versions"].items())),
        "style": _asset("page.css"),
        "script": "".join(_asset(f"scripts/{name}.js") for name in _SCRIPTS),
        "views": _inert(views),
    }
    room = MOST_BYTES - len(template.substitute(fields, index="", limits="").encode(errors="replace"))
    index, limits = search_index(fit.map, max(room, MOST_BYTES // 10))
    page = template.substitute(fields, index=_inert(index), limits=limits)
    Path(path).write_text(page, encoding="utf-8", errors="replace")
