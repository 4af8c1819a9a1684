"""Each cross as data: its genotypes, their joint distribution at two loci, and how it is bred.

Throughout, r is the recombination fraction of one meiosis.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial, reduce
from typing import Annotated, Literal, NamedTuple

import numpy as np

from jaxmap.errors import InputError

LAST_SELFED = 12  # the last generation with a model of its own
MapFunction = Callable[[np.ndarray], np.ndarray]  # r → cM
MAP_FUNCTIONS: dict[str, MapFunction] = {
    "haldane": lambda r: -50 * np.log1p(-2 * r),
    "kosambi": lambda r: 50 * np.arctanh(2 * r),
}
_FRACTIONS = np.linspace(0, 0.7, 2000) ** 2  # ends at 0.49, which keeps the distance across an unlinked gap finite


class Scheme(NamedTuple):
    """The steps from the F1 to the individuals that are typed, in this order. Simulation and exports follow it."""

    backcrosses: int = 0
    intermatings: int = 0
    """Generations of random mating."""
    selfings: int = 0
    fixed_by: Literal["gametes", "doubling", "selfing", "sib-mating"] | None = None
    """The last step, if it leaves no heterozygotes."""


@dataclass(frozen=True, eq=False)
class Cross:
    """An individual is one or more *strands*: independent Markov chains along a group, each over `doses`."""

    name: str
    doses: tuple[int, ...]
    """Copies of allele B in each state of a strand."""
    joint: Callable[[np.ndarray], np.ndarray]
    """r of any shape → probabilities (..., state, state) of a strand's states at two loci."""
    scheme: Scheme = Scheme()  # noqa: RUF009
    """A model that is never simulated or exported needs none."""
    maps: tuple[str, ...] = ("",)
    """For each strand, the name of the map that its meioses follow."""
    junction_counts: np.ndarray | None = None
    """See `steps`. By default the states lie in a row, as doses do."""

    @property
    def strands(self) -> int:
        return len(self.maps)

    @property
    def map_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.maps))

    @property
    def follows(self) -> Annotated[np.ndarray, "strands maps"]:
        return np.equal.outer(self.maps, self.map_names)

    @property
    def is_outbred(self) -> bool:
        return len(self.map_names) == 2

    @property
    def is_plain_backcross(self) -> bool:
        """Whether its only genotypes are the recurrent parent's and the heterozygote."""
        return self.doses == (0, 1) and not self.is_outbred

    @property
    def is_inbred_by_descent(self) -> bool:
        """Whether its lines were fixed over generations, so that real ones keep a few heterozygous stretches."""
        return self.scheme.fixed_by in ("selfing", "sib-mating")

    @property
    def meioses(self) -> int:
        """How many a strand sums, or 0 if it is the work of several generations."""
        gamete = Scheme(backcrosses=1), Scheme(fixed_by="doubling"), Scheme(fixed_by="gametes")
        return 2 // self.strands if self.scheme == Scheme(selfings=1) else int(self.scheme in gamete)

    @property
    def states(self) -> int:
        return len(self.doses) ** self.strands

    @cached_property
    def start(self) -> np.ndarray:
        """Probabilities of a strand's states at one locus."""
        return self.joint(np.array(0.0)).sum(1)

    @cached_property
    def variance(self) -> float:
        """Of a strand's state, numbered from 0."""
        index = np.arange(len(self.doses))
        return float(self.start @ index**2 - (self.start @ index) ** 2)

    @property
    def has_many_heterozygotes(self) -> bool:
        """Beside both homozygotes."""
        return len(self.doses) == 3 and bool(self.start[1] > 0.2)

    @property
    def steps(self) -> np.ndarray:
        """The fewest junctions that lead from one state of a strand to another."""
        index = np.arange(len(self.doses))
        return abs(index[:, None] - index) if self.junction_counts is None else self.junction_counts

    def transition(self, r: np.ndarray) -> np.ndarray:
        return self.joint(r) / self.start[:, None]

    @property
    def state_start(self) -> np.ndarray:
        """Like `start`, for the states of all strands together."""
        return reduce(np.kron, [self.start] * self.strands)

    def state_transition(self, r: np.ndarray) -> np.ndarray:
        """Like `transition`, for the states of all strands together, with the same distance in each."""
        joint = one = self.transition(r)
        for _ in self.maps[1:]:
            joint = np.einsum("...ab,...cd->...acbd", joint, one).reshape(
                *np.shape(r), *[joint.shape[-1] * len(self.doses)] * 2
            )
        return joint

    @property
    def strand_states(self) -> Annotated[np.ndarray, "strands states"]:
        return np.indices((len(self.doses),) * self.strands, np.int8).reshape(self.strands, -1)

    def junctions(self, r: np.ndarray) -> np.ndarray:
        """The mean of `steps` between two loci."""
        return (self.joint(r) * self.steps).sum((-2, -1))

    def fraction(self, junctions: np.ndarray) -> np.ndarray:
        """The inverse of `junctions`, which undoes the map expansion of lines with several meioses."""
        return np.interp(junctions, self._curves[0], _FRACTIONS)

    def decay(self, r: np.ndarray) -> np.ndarray:
        """Minus the log of the correlation between two loci: the distance that adds up along a Markov chain."""
        return np.interp(r, _FRACTIONS, self._curves[1])

    def fraction_at_decay(self, decay: np.ndarray) -> np.ndarray:
        return np.interp(decay, self._curves[1], _FRACTIONS)

    def decay_across(self, one: np.ndarray, other: np.ndarray, map_function: MapFunction) -> np.ndarray:
        """The decay over two adjacent intervals. In lines with several meioses it is less than the sum of theirs."""
        cm = map_function(self.fraction_at_decay(one)) + map_function(self.fraction_at_decay(other))
        return self.decay(np.interp(cm, map_function(_FRACTIONS), _FRACTIONS))

    def excess_doubles(self, one: np.ndarray, other: np.ndarray, map_function: MapFunction) -> np.ndarray:
        """The miscoding that a Markov chain sees, though there is none, between intervals of these decays."""
        return -np.expm1((self.decay_across(one, other, map_function) - one - other) / 2) / 2

    @cached_property
    def _curves(self) -> tuple[np.ndarray, np.ndarray]:
        centred = np.arange(len(self.doses)) - self.start @ np.arange(len(self.doses))
        covariance = centred @ self.joint(_FRACTIONS) @ centred
        return self.junctions(_FRACTIONS), -np.log(np.maximum(covariance / covariance[0], 1e-12))


def _table(rows: list[list[np.ndarray]]) -> np.ndarray:
    return np.stack([np.stack(row, -1) for row in rows], -2)


def _two_state(apparent: np.ndarray) -> np.ndarray:
    return _table([[1 - apparent, apparent], [apparent, 1 - apparent]]) / 2


def _selfed(r: np.ndarray, selfings: int) -> np.ndarray:
    """By a recursion whose terms are all positive, since the closed form cancels at small r."""
    same = opposite = single = repulsion = np.zeros_like(r)
    coupling = np.ones_like(r)
    for _ in range(selfings):
        kept = (1 - r) ** 2 * coupling + r**2 * repulsion
        turned = r**2 * coupling + (1 - r) ** 2 * repulsion
        same, opposite = same + single / 2 + kept / 4, opposite + single / 2 + turned / 4
        single = single / 2 + r * (1 - r) * (coupling + repulsion) / 2
        coupling, repulsion = kept / 2, turned / 2
    return _table([[same, single, opposite], [single, coupling + repulsion, single], [opposite, single, same]])


def _backcrossed(r: np.ndarray, backcrosses: int, selfings: int) -> np.ndarray:
    selfed = _selfed(r, selfings)
    recurrent, segregating = np.array([1.0, 0.0, 0.0]), _selfed(np.array(0.0), selfings).sum(1)
    one = 0.5**backcrosses
    both = (one * (1 - r) ** backcrosses)[..., None, None]
    mixed = np.outer(recurrent, segregating) + np.outer(segregating, recurrent)
    joint = both * selfed + (one - both) * mixed + (1 - 2 * one + both) * np.outer(recurrent, recurrent)
    return joint if selfings else joint[..., :2, :2]


def _intercrossed(r: np.ndarray, generation: int) -> np.ndarray:
    return _selfed((1 - (1 - 2 * r) * (1 - r) ** (generation - 2)) / 2, 1)


def _intermated(r: np.ndarray, generation: int) -> np.ndarray:
    return _two_state((1 - (1 - r) ** (generation - 2) * (1 - 2 * r) / (1 + 2 * r)) / 2)


def _nearly_fixed(r: np.ndarray, lines: Cross, selfings: int) -> np.ndarray:
    """Selfed lines, at the distance that gives them as many junctions as the fixed `lines` have."""
    apart = lines.junctions(r)
    return _selfed((1 - ((1 - 2 * apart) / (1 - apart)) ** (1 / (1 - 0.5**selfings))) / 2, selfings)


def selfed_generation(heterozygosity: float) -> int:
    """The nearest, as each selfing halves it."""
    return int(np.clip(round(1 - np.log2(heterozygosity)), 2, LAST_SELFED))


@cache
def nearly_fixed(lines: Cross, generation: int) -> Cross:
    """These lines with their name and their scale of cM, but as heterozygous as selfed lines of that generation."""
    return replace(lines, doses=(0, 1, 2), joint=partial(_nearly_fixed, lines=lines, selfings=generation - 1))


def _backcross(name: str, backcrosses: int, generation: int) -> Cross:
    selfings = generation - 1
    joint = partial(_backcrossed, backcrosses=backcrosses, selfings=selfings)
    return Cross(name, (0, 1, 2) if selfings else (0, 1), joint, Scheme(backcrosses, selfings=selfings))


_NAMED = {
    cross.name: cross
    for cross in (
        Cross("bc", (0, 1), _two_state, Scheme(backcrosses=1)),
        Cross("dh", (0, 2), _two_state, Scheme(fixed_by="doubling")),
        Cross("hap", (0, 2), _two_state, Scheme(fixed_by="gametes")),
        Cross("ril", (0, 2), partial(_intermated, generation=2), Scheme(fixed_by="selfing")),
        Cross("risib", (0, 2), lambda r: _two_state(4 * r / (1 + 6 * r)), Scheme(fixed_by="sib-mating")),
        # Each parent is bred as an F1 of its own two homologues, so the progeny come as those of a selfing do.
        Cross("cp", (0, 1), _two_state, Scheme(selfings=1), maps=("female", "male")),
    )
}
_SYNONYMS = {"haploid": "hap", "riself": "ril", "bc1": "bc", "4way": "cp", "outbred": "cp"}
SUPPORTED = f"{', '.join(_NAMED)}, f2 to f{LAST_SELFED}, or with generations bc1f3, ail6, iril6"


@cache
def cross_named(name: str) -> Cross:
    """The cross for a name in `SUPPORTED`. `bc1f3` is one backcross and two selfings, as breeders count."""
    key = str(name).strip().lower()
    key = _SYNONYMS.get(key, key)
    if key in _NAMED:
        return _NAMED[key]
    if (match := re.fullmatch(r"f(\d+)", key)) and 2 <= int(match[1]) <= LAST_SELFED:
        selfings = int(match[1]) - 1
        return Cross(key, (0, 1, 2), partial(_selfed, selfings=selfings), Scheme(selfings=selfings))
    if (match := re.fullmatch(r"bc([1-9])(?:f([1-9]\d?))?", key)) and int(match[2] or 1) <= LAST_SELFED:
        return _backcross(key, int(match[1]), int(match[2] or 1))
    if (match := re.fullmatch(r"(ail|iril)(\d\d?)", key)) and (generation := int(match[2])) >= 2:
        scheme = Scheme(intermatings=generation - 1)
        if match[1] == "ail":
            return Cross(key, (0, 1, 2), partial(_intercrossed, generation=generation), scheme)
        return Cross(key, (0, 2), partial(_intermated, generation=generation), scheme._replace(fixed_by="selfing"))
    raise InputError(
        f"Unknown cross {name!r}. Give one of {SUPPORTED}. "
        "Polyploids and pedigrees of several families are not supported."
    )
