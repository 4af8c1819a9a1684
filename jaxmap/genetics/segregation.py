"""How the calls fall into classes, and which crosses that allows.

The bounds are wide, since real lines keep heterozygotes, sequencing hides them, and selection distorts every ratio.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from jaxmap.genetics import linkage
from jaxmap.genetics.crosses import Cross, selfed_generation
from jaxmap.genetics.genotypes import AA, AB, BB, NOT_AA, NOT_BB

Counts = dict[int, np.ndarray]
"""For each call, how often each marker has it."""

MANY_HETEROZYGOTES = 0.02
_BEYOND_CHANCE = 7.0  # nats, so about one in a thousand
_RAREST = 0.02  # miscoding makes no class impossible
_MONOMORPHIC = 0.9  # the share of one class from which a marker does not segregate
_FEWEST_FOR_RATIO = 25  # calls; with fewer, 1:1 and 1:2:1 overlap
_SAMPLED, _LINKED, _FEWEST_LINKS = 500, 20.0, 10  # lines on each side; chi-square; pairs of markers


@dataclass(frozen=True)
class Segregation:
    """How the calls fall into classes. Monomorphic markers are left out, since an array may hold mostly those."""

    typed: float
    """Individuals called at a marker, on average. Zero if no codominant marker segregates."""
    heterozygous: float
    rarer_homozygote: float
    """Share of calls that are their marker's rarer homozygote: 0 in a backcross, near 1/4 in an F2."""
    one_to_one: float
    """Share of markers that plainly segregate as a backcross does."""
    one_two_one: float
    """Share of markers that plainly segregate as an F2 does."""
    dominant: float
    """Share of dominant calls at the markers scored that way: 3/4 in an F2."""

    @property
    def two_homozygotes(self) -> bool:
        return self.heterozygous < self.rarer_homozygote / 4

    @property
    def plain_cross(self) -> str | None:
        """The cross, if the calls are plainly a backcross or an F2."""
        if 0.35 < self.heterozygous < 0.65 and self.rarer_homozygote < 0.03 and self.one_two_one < 0.03:
            return "bc"
        if 0.43 < self.heterozygous < 0.6 and self.rarer_homozygote > 0.16 and self.one_to_one < 0.15:
            return "f2"
        return None

    @property
    def selfed_cross(self) -> str:
        return f"f{selfed_generation(self.heterozygous)}"

    def __str__(self) -> str:
        return (
            f"{self.heterozygous:.0%} of the calls at segregating markers are heterozygous "
            f"and {self.rarer_homozygote:.0%} are the rarer homozygote"
        )


def count_calls(calls: np.ndarray) -> Counts:
    counts = {call: np.zeros(calls.shape[1], np.int64) for call in (AA, AB, BB, NOT_AA, NOT_BB)}
    for start in range(0, len(calls), 64):  # few enough rows to add up in bytes, which is several times faster
        for call, count in counts.items():
            count += (calls[start : start + 64] == call).view(np.uint8).sum(0, np.uint8)
    return counts


def segregation(counts: Counts) -> Segregation:
    classes = np.stack([counts[AA], counts[AB], counts[BB]])
    dominant_calls = counts[NOT_AA] + counts[NOT_BB]
    typed = classes.sum(0)
    scored_dominant = dominant_calls > typed / 4
    mixed = scored_dominant & (typed > 0)
    dominant = dominant_calls[mixed].sum() / max((dominant_calls + typed)[mixed].sum(), 1)
    used = ~scored_dominant & (classes.max(0) < _MONOMORPHIC * typed)
    if not used.any():
        return Segregation(0, 0, 0, 0, 0, dominant)
    typed, heterozygous, rarer = typed[used], classes[1, used], classes[::2, used].min(0)
    judged = (typed >= _FEWEST_FOR_RATIO) & (heterozygous > 0.3 * typed)
    return Segregation(
        typed=typed.mean(),
        heterozygous=heterozygous.sum() / typed.sum(),
        rarer_homozygote=rarer.sum() / typed.sum(),
        one_to_one=(judged & (rarer < 0.04 * typed)).mean(),
        one_two_one=(judged & (rarer > 0.17 * typed)).mean(),
        dominant=dominant,
    )


def has_two_meioses(calls: np.ndarray) -> bool:
    """Whether markers of two classes show the meioses of two parents, and not the one of a backcross.

    A backcross may mix A/H and H/B markers too. But there the two kinds are linked, and always H with H.
    """
    some = calls[:: len(calls) // _SAMPLED + 1, :: calls.shape[1] // _SAMPLED + 1]
    counts = count_calls(some)
    homozygous = np.maximum(counts[AA], counts[BB])
    used = (np.minimum(counts[AB], homozygous) > 0.3 * (counts[AB] + homozygous)) & (
        np.minimum(counts[AA], counts[BB]) < homozygous / 3
    )
    is_b = (counts[BB] > counts[AA])[used]
    if not used.any() or not 0.15 < is_b.mean() < 0.85:
        return False
    some = some.T[used]
    scores = linkage.standardised((some == AB).astype(np.float32), np.isin(some, (AA, AB, BB)), expected_sd=0.5)
    links = linkage.links(scores)
    linked, alike = np.triu(links.chi_square > _LINKED, 1), is_b == is_b[:, None]
    if linked.sum() < _FEWEST_LINKS:
        return False
    return bool(linked[~alike].mean() < linked[alike].mean() / 20 or (links.r[linked] < 0).mean() > 0.25)


def expected_heterozygosity(cross: Cross) -> float:
    return 0.5 if cross.is_outbred else float(cross.start[np.array(cross.doses) == 1].sum())


def beyond_chance(share: float, expected: float, individuals: float) -> bool:
    """By the Chernoff bound. Markers may all be linked, so only individuals count as independent."""
    expected = min(max(expected, _RAREST), 1 - _RAREST)
    divergence = sum(p * np.log(p / q) for p, q in ((share, expected), (1 - share, 1 - expected)) if p > 0)
    return individuals * divergence > _BEYOND_CHANCE


def likely_crosses(seen: Segregation) -> str:
    """The options that a user should try."""
    if not seen.typed:
        return "--cross with the cross that was made"
    if seen.heterozygous > 0.75:
        return "--codes, if the heterozygote has been taken for a homozygote or the reverse"
    if seen.one_to_one > 0.25 and seen.one_two_one > 0.08:
        return "--cross cp, as some markers segregate 1:1 and others 1:2:1"
    if seen.heterozygous < MANY_HETEROZYGOTES:
        return "--cross dh (or bc, hap) for one meiosis, or ril (or risib) for inbred lines, whose map is half as long"
    if seen.rarer_homozygote < 0.08 and not seen.two_homozygotes:
        return (
            "--cross bc (or bc2, bc1f2 and the like), cp if the parents are outbred, "
            "or --codes if H stands for the other homozygote"
        )
    if seen.heterozygous > 0.36:
        return "--cross f2"
    selfed = f"--cross {seen.selfed_cross}"
    if seen.heterozygous < 0.1:
        return f"{selfed} for selfed lines, ril or risib for fixed ones, or dh to set the heterozygotes aside"
    return f"{selfed} for selfed lines, or f2 if shallow sequencing has hidden heterozygotes"


def misfit(cross: Cross, seen: Segregation) -> str | None:
    """What the cross has and the codominant calls plainly have not, if anything."""
    if not seen.typed:
        return None
    if cross.is_plain_backcross:
        third_class = seen.heterozygous if seen.two_homozygotes else seen.rarer_homozygote
        has_three = seen.one_two_one > 0.12 or (third_class > 0.16 and beyond_chance(third_class, 0, seen.typed))
        return "it has two classes of call at a marker" if has_three else None

    expected = expected_heterozygosity(cross)
    too_many = seen.heterozygous > max(expected + 0.2, 0.25)
    too_few = expected > 0.2 and seen.heterozygous < expected / 5
    if (too_many or too_few) and beyond_chance(seen.heterozygous, expected, seen.typed):
        return f"it has {expected:.0%} heterozygotes"
    if cross.scheme.backcrosses:
        donor = cross.start[-1]
        homozygotes_balance = seen.rarer_homozygote > 0.39 * (1 - seen.heterozygous)
        if homozygotes_balance and beyond_chance(seen.rarer_homozygote, donor, seen.typed):
            return f"it has {donor:.0%} homozygotes of the donor parent"
    elif not cross.is_outbred and seen.one_to_one > 0.4:
        return f"it has both homozygotes, which {seen.one_to_one:.0%} of the markers lack"
    return None
