"""Which way round a table is. A table read the wrong way round still gives a map, so a doubt is never passed over.

Each sign votes: upwards for markers in columns, downwards for markers in rows.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from jaxmap.errors import InputError
from jaxmap.formats.likeness import FEWEST_LINES, Likeness
from jaxmap.formats.margins import role_of

_MARKER_NAME = re.compile(
    r"(m|mk|mrk|marker|snp|rs|loc|locus|ssr|ax|unc)[\W_]?\d|(s|chr|gm|scaffold|contig|ctg)_?\d+\w?[_:.-]\d{3}|d\d+mit",
    re.I,
)
_INDIVIDUAL_NAME = re.compile(
    r"(i|id|ind|indiv|individual|sample|line|plant|progeny|ril?|dh|(f|bc)\d[\W_])[\W_]?\d", re.I
)
_SLIGHT, _ENOUGH, _STRONG = 1, 2, 3
_SAMPLED_NAMES = 50


@dataclass(frozen=True)
class Signs:
    corner: str
    """The heading above the names of the rows."""
    across: Sequence[str]
    down: Sequence[str]
    """A name for each column and row of calls, empty where there is none."""
    likeness: Likeness

    @cached_property
    def votes(self) -> dict[str, int]:
        votes = {
            f"the heading {self.corner!r}": _heading(self.corner),
            "the names": _look(self.across) - _look(self.down),
            "its shape": _outnumbers(self.across, self.down) - _outnumbers(self.down, self.across),
        }
        if self.likeness.clear or abs(sum(votes.values())) < _STRONG:
            votes["linkage among the calls"] = self.likeness.side * (_STRONG if self.likeness.clear else _SLIGHT)
        return {reason: vote for reason, vote in votes.items() if vote}

    def reasons(self, side: int) -> list[str]:
        return [reason for reason, vote in self.votes.items() if vote * side > 0]

    @property
    def lead(self) -> int:
        return sum(self.votes.values())

    @property
    def winner(self) -> int:
        """1 for markers in columns, -1 for markers in rows, and 0 if the vote is close."""
        needed = _STRONG if self.reasons(1) and self.reasons(-1) else _ENOUGH
        return 0 if abs(self.lead) < needed else 1 if self.lead > 0 else -1


def markers_in_columns(signs: Signs, source: str) -> tuple[bool, list[str]]:
    """The layout of a table that does not state it, and a note if little shows it. A close vote is refused."""
    if signs.winner:
        side = signs.winner
        if signs.likeness.clear or abs(signs.lead) > _ENOUGH or not signs.likeness.side:
            return side > 0, []
        names = "columns" if side > 0 else "rows"
        return side > 0, [f"Took the {names} for markers{_support(signs.reasons(side))}. If wrong, give --layout."]
    # The heading `id` often survives transposing. Alone, it counts only where a wrong reading would give no map.
    if _heading(signs.corner) == _SLIGHT and not signs.reasons(-1) and not signs.likeness.linked:
        note = f"Only the heading {signs.corner!r} says that rows are individuals. If they are not, give --layout."
        return True, [note]
    if not signs.reasons(-1):  # the usual layout needs less, as long as nothing speaks against it
        only_mappable = len(signs.across) < FEWEST_LINES <= len(signs.down)
        if only_mappable or signs.likeness.side > 0:
            reasons = signs.reasons(1) + [f"there being under {FEWEST_LINES}"] * only_mappable
            return True, [f"Took the columns for markers{_support(reasons)}. If wrong, give --layout."]
    raise _either_way(signs, signs.reasons(1), signs.reasons(-1), source)


def check_implied(signs: Signs, in_columns: bool, reason: str, source: str) -> None:
    """Refuse the layout that positions or a lab's headings imply if it is in doubt: a trait too may be named "cm"."""
    side = 1 if in_columns else -1
    denied_by_calls = signs.likeness.clear and signs.likeness.side != side
    if denied_by_calls or -side * signs.lead >= _STRONG:
        implied, denied = [reason], signs.reasons(-side)
        raise _either_way(signs, *((implied, denied) if in_columns else (denied, implied)), source)


def check_array(signs: Signs, source: str) -> list[str]:
    """Refuse an array that plainly has its markers in rows. For one that may have, give a note."""
    if signs.winner < 0 or (signs.likeness.clear and signs.likeness.side < 0):
        raise InputError(
            f"{source}: individuals must be in rows, but its {len(signs.down):,} rows seem to be markers"
            f"{_support(signs.reasons(-1))}. Transpose it. If the rows are individuals after all, pass "
            'jaxmap.as_genotypes(M, layout="markers-in-columns") in its place.'
        )
    if signs.likeness.side < 0 and signs.lead < 0:
        return [f"The rows of {source} behave more like markers than its columns do. It may need transposing."]
    return []


def _either_way(signs: Signs, for_columns: list[str], for_rows: list[str], source: str) -> InputError:
    rows, columns = len(signs.down), len(signs.across)
    return InputError(
        f"{source}: the table can be read either way round, and nothing in it settles which. "
        f"Give --layout markers-in-columns for {rows:,} individuals and {columns:,} markers{_support(for_columns)}, "
        f"or --layout markers-in-rows for {columns:,} individuals and {rows:,} markers{_support(for_rows)}."
    )


def _support(reasons: list[str]) -> str:
    return f" (suggested by {' and '.join(reasons)})" if reasons else ""


def _heading(corner: str) -> int:
    if corner.lower().strip("#") == "id":
        return _SLIGHT
    return {"individual": _ENOUGH, "marker": -_ENOUGH}.get(role_of(corner) or "", 0)


def _outnumbers(names: Sequence[str], others: Sequence[str]) -> bool:
    """Few families have thousands of individuals and far fewer markers."""
    return len(names) > max(2_000, 5 * len(others))


def _look(names: Sequence[str]) -> int:
    """1 if most names look like a marker's, -1 if like an individual's, and else 0."""
    some = names[:: max(1, len(names) // _SAMPLED_NAMES)]

    def mostly(pattern: re.Pattern[str]) -> bool:
        return 2 * sum(bool(pattern.match(name)) for name in some) > len(some)

    return mostly(_MARKER_NAME) - mostly(_INDIVIDUAL_NAME)
