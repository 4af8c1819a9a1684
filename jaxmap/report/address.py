"""The address within the page that shows a place. scripts/page.js reads it."""

from __future__ import annotations

from urllib.parse import urlencode

from jaxmap.results.doubts import Place


def address(place: Place) -> str:
    ends = {key: f"{cm:.2f}" for key, cm in (("from", place.cm), ("to", place.end)) if cm is not None}
    parts = {"group": place.group, "marker" if place.group else "individual": place.name, **ends, "chart": place.chart}
    return "#" + urlencode({key: value for key, value in parts.items() if value}, errors="replace")
