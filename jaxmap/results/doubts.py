"""A reason to doubt a map, with the places that show it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from jaxmap.runtime.wording import listed

_NAMED = 6  # places, in a terminal
_SHORT = 3  # cM, of a stretch whose ends need a decimal


class Place(NamedTuple):
    """A group, a point on it, or a stretch of it. The report links to it."""

    group: str
    """Empty for an individual."""
    cm: float | None = None
    end: float | None = None
    chart: str = "map"
    """The kind of chart that holds the evidence."""
    detail: str = ""
    name: str = ""
    """Of the marker or individual, if it is one."""

    def __str__(self) -> str:
        ends = [cm for cm in (self.cm, self.end) if cm is not None]
        decimals = int(len(ends) == 2 and ends[1] - ends[0] < _SHORT)
        at = "–".join(dict.fromkeys(f"{cm:.{decimals}f}" for cm in ends))
        where = f"{self.group} at {at} cM" if at else self.group
        head, *aside = filter(None, (self.name, where, self.detail))
        return f"{head} ({', '.join(aside)})" if aside else head


class Doubt(NamedTuple):
    """It reads "Text: place, place. Advice." """

    text: str
    """With no full stop."""
    places: Sequence[Place] = ()
    advice: str = ""
    grave: bool = False
    """Whether its groups, or with no places the whole map, should not be used as they stand."""

    def around(self, places: str) -> tuple[str, str, str]:
        return self.text + ": " * bool(places), places, f". {self.advice}".rstrip()

    def __str__(self) -> str:
        rest = " in report.html" * (len(self.places) > _NAMED)
        return "".join(self.around(listed(list(map(str, self.places)), _NAMED) + rest))
