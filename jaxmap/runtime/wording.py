"""Names and counts as parts of a sentence."""

from __future__ import annotations

from collections.abc import Mapping, Sequence


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tally(counts: Mapping[str, int]) -> str:
    """Counts by reason, such as "1 repeat, 2 as a parent or its self"."""
    return ", ".join(f"{count:,} {'as ' * why.startswith(('a ', 'an '))}{why}" for why, count in counts.items())
