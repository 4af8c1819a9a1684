"""Facts that look like calls. A plate's number or a count of hits may hold only 0, 1 and 2, as dosages do.

The cells cannot tell them apart, so their headings must: by a known word, or by being unlike all the other names.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence

from jaxmap.runtime.wording import listed

# As `margins.folded` spells them. None ends in a number, since Plate1 or Rep2 may well name a sample.
WORDS = (
    "(num|no|n|number|count|total)?(of)?(dna|pcr|seq|sample|blast|aln)?"
    "(plate|well|row|col|column|batch|lane|run|flowcell|library|tray|box|rep|replicate|replication|block|plot|trial"
    "|year|season|site|location|env|environment|treatment|trt|family|fam|pop|population|cross|generation|cohort|group"
    "|cluster|class|category|type|status|affected|ploidy|pheno|phenotype|trait|score|hit|match|matche|mismatch"
    "|mismatche|alignment|copy|copie|missing|depth|qc|quality|flag|filter|pass|passed|keep|include|exclude|selected"
    "|duplicate|tier|priority)s?(id|no|num|number|count|code|flag|pass|score|status)?|numalleles|nalleles"
)
OUTER = 30  # names at each end of a table, among which facts are sought
_SAMPLED, _FEWEST = 200, 8
_NEARLY_ALL = 0.9
_PARENT = re.compile(r"[pf]\W?[12ab]|.*(parent|mother|father|male).*|sire|dam", re.I)


def _stem(name: str) -> str | None:
    """What comes before its first digit, or None if it has none."""
    found = re.match(r"(\D*)\d", name)
    return found and found[1].lower()


def odd_names(names: Sequence[str], parents: Collection[str] = ()) -> list[int]:
    """The places of the names at either end that break the pattern of the rest: a common stem, or else a number."""
    inner = names[len(names) // 4 : len(names) - len(names) // 4]
    stems = Counter(map(_stem, inner[:: len(inner) // _SAMPLED + 1]))
    if len(names) < _FEWEST or stems[None] > (1 - _NEARLY_ALL) * stems.total():
        return []

    def is_odd(place: int) -> bool:
        return (stem := _stem(names[place])) is None or (len(stems) == 1 and stem not in stems)

    found, reach = [], min(OUTER, len(names) // 4)
    for inwards in (range(reach), range(len(names) - 1, len(names) - 1 - reach, -1)):
        run = inwards[: next((count for count, place in enumerate(inwards) if not is_odd(place)), reach)]
        # Names that share a stem among themselves are a series of their own, such as another chromosome's.
        series = Counter(_stem(names[place]) for place in run)
        found += [place for place in run if (stem := _stem(names[place])) is None or series[stem] < 3]
    return sorted(place for place in found if names[place] not in parents and not _PARENT.fullmatch(names[place]))


def doubt_names(names: Sequence[str], what: str, remedy: str, parents: Collection[str] = ()) -> list[str]:
    """A note on the odd names that were read as markers or individuals, which they may well be."""
    odd = [names[place][:40] for place in odd_names(names, parents) if names[place]]
    return [f"Read these as {what}, though named unlike the rest: {listed(odd)}. If they are not, {remedy}."] * bool(
        odd
    )
