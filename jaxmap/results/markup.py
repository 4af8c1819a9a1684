"""The verdict as HTML, for a notebook and the report. It has no script and no style."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any

from jaxmap.results.doubts import Doubt, Place
from jaxmap.results.verdict import LISTED, groups_listing, judge, unlisted
from jaxmap.runtime.wording import plural

_IN_SIGHT = 8  # places of one doubt; the rest are folded
Address = Callable[[Place], str]


class Html(str):
    """Text that is escaped already."""


def html_table(headings: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    def line(tag: str, cells: Iterable[Any]) -> str:
        texts = (cell if isinstance(cell, Html) else escape(str(cell)) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

    return (
        f"<table><thead>{line('th', headings)}</thead><tbody>{''.join(line('td', row) for row in rows)}</tbody></table>"
    )


def linked(place: Place, address: Address | None, text: str | None = None) -> Html:
    text = escape(str(place) if text is None else text)
    return Html(f'<a href="{escape(address(place))}">{text}</a>' if address else text)


def _doubt(doubt: Doubt, address: Address | None) -> str:
    links = [linked(place, address) for place in doubt.places]
    before, places, after = doubt.around(", ".join(links[:_IN_SIGHT]))
    rest = links[_IN_SIGHT:]
    folded = f"<details><summary>{plural(len(rest), 'more place')}</summary>{', '.join(rest)}</details>"
    return escape(before) + places + escape(after) + folded * bool(rest)


def as_html(
    summary: dict[str, Any], found: Sequence[Doubt] = (), most: int = LISTED, address: Address | None = None
) -> str:
    """With a table of `most` groups at most. Given an `address` for each place, they are links."""
    verdict = judge(summary, found)
    parts = {
        "To doubt": [_doubt(doubt, address) for doubt in verdict.doubts],
        "Mapped": list(map(escape, verdict.mapped)),
        "Left out": list(map(escape, verdict.left_out)) or ["Nothing."],
        "Notes": list(map(escape, verdict.notes)),
    }
    words = f'<p class="judgement"><b>{escape(verdict.judgement)}</b></p>' + "".join(
        f"<h4>{title}</h4><ul>{''.join(f'<li>{line}</li>' for line in lines)}</ul>"
        for title, lines in parts.items()
        if lines
    )
    headings, rows = groups_listing(summary, most)
    cells = ([linked(Place(name), address), *figures] for name, *figures in rows)
    table = html_table(headings, cells) + unlisted(summary, most) if rows else ""
    # The classes keep a notebook from reading the dollar signs of a name as a formula.
    return f'<div class="verdict tex2jax_ignore mathjax_ignore"><div>{words}</div><div>{table}</div></div>'
