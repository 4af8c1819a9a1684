"""What to simulate. Each option is declared once, with its range and its help, for Python and the command."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from jaxmap.errors import InputError

MOST_CALLS = 4 * 10**9


def _option(default: Any, kind: type, text: str, low: float = 0, high: float = 1) -> Any:
    return field(default=default, metadata={"kind": kind, "help": text, "low": low, "high": high})


@dataclass(frozen=True, eq=False)
class Design:
    cross: str = _option("dh", str, "bc, dh, hap, f2 to f12, ril, risib, cp, ail6, iril6, or bc1f3 (two selfings)")
    individuals: int = _option(200, int, "true progeny", 1, 10**6)
    markers: int = _option(1000, int, "markers, junk included", 1, 10**7)
    chromosomes: int = _option(5, int, "chromosomes", 1, 1000)
    length: float = _option(100.0, float, "cM of each chromosome", 0, 2000)
    error: float = _option(0.01, float, "mean rate of miscoding")
    missing: float = _option(0.05, float, "mean rate of missing calls")
    seed: int = _option(0, int, "the same seed gives the same population", 0, math.inf)

    interference: float = _option(1.0, float, "gamma shape of gaps between chiasmata: 1 is none, 2.6 Kosambi", 0.1, 100)
    clustered: float = _option(0.0, float, "share of markers packed into the central 2 cM in 100", 0, 0.99)
    physical: bool = _option(False, bool, "give each marker a contig and a base pair, in positions.csv")
    translocation: bool = _option(False, bool, "make the F1 carry a reciprocal translocation of chromosomes 1 and 2")
    distorted: int = _option(0, int, "chromosomes with a locus under selection", 0, 1000)
    selection: float = _option(0.5, float, "share of the disfavoured genotype that dies at such a locus", 0, 0.99)

    uneven_error: float = _option(0.0, float, "coefficient of variation of miscoding among markers", 0, 5)
    uneven_missing: float = _option(0.0, float, "the same for missing calls, among markers and individuals", 0, 5)
    swapped: float = _option(0.0, float, "share of markers whose alleles are exchanged")
    junk: float = _option(0.0, float, "share of markers that are linked to nothing")
    dominant: float = _option(0.0, float, "share of markers (in cp, of hkxhk markers) that are dominant")
    selfs: int = _option(0, int, "added selfs of the first parent", 0, 10**5)
    strangers: int = _option(0, int, "added unrelated individuals", 0, 10**5)
    repeats: int = _option(0, int, "added second samples of the first progeny", 0, 10**5)

    depth: float | None = _option(None, float, "mean reads per call; gives read counts and parents", 0.01, 200)
    parent_depth: float = _option(20.0, float, "mean reads per call of each parent", 0, 200)
    uneven_depth: float = _option(0.0, float, "coefficient of variation of depth among markers and individuals", 0, 5)
    read_error: float = _option(0.005, float, "chance that a read shows the other allele", 0, 0.4)
    allele_bias: float = _option(0.5, float, "typical share of allele A in a heterozygote's reads", 0.01, 0.99)
    uneven_bias: float = _option(0.0, float, "standard deviation of that share's logit among markers", 0, 5)
    overdispersion: float = _option(0.0, float, "correlation between a heterozygote's reads", 0, 0.99)
    collapsed: float = _option(0.0, float, "share of sites that also collect the reads of a fixed paralogue")

    snps: bool = _option(False, bool, "cp: give A/H/B calls and parents, not JoinMap codes")
    female_to_male: float = _option(1.0, float, "cp: ratio of map lengths; 0 or inf silences one sex", 0, math.inf)
    sex: str | None = _option(None, str, "cp: XY or ZW makes the last chromosome a sex chromosome")
    sex_linked: float = _option(0.5, float, "cp: share of that chromosome where X and Y do not recombine")
    hemizygous: float = _option(0.5, float, "cp: share of SNPs there that Y or W lacks")

    def __post_init__(self) -> None:
        for option in fields(self):
            value, kind = getattr(self, option.name), option.metadata["kind"]
            if kind is str or (value is None and option.default is None):
                continue
            low, high = option.metadata["low"], option.metadata["high"]
            if not isinstance(value, Real if kind is float else Integral) or not low <= float(value) <= high:
                wanted = {float: "a number", int: "a whole number"}.get(kind)
                wanted = f"{wanted} from {low} to {high}" if wanted else "True or False"
                raise InputError(f"Cannot simulate with {option.name}={value!r}. Give {wanted}.")
        for broken, message in self._conflicts():
            if broken:
                raise InputError(f"Cannot simulate: {message}.")

    @property
    def outbred(self) -> bool:
        return self.cross == "cp"

    @property
    def coded(self) -> bool:
        """Whether calls are JoinMap's codes for a stated segregation type."""
        return self.outbred and not self.snps and self.depth is None

    @property
    def samples(self) -> int:
        return self.individuals + self.selfs + self.strangers + self.repeats

    def _conflicts(self) -> list[tuple[bool, str]]:
        defaults = {option.name: option.default for option in fields(self)}

        def need(met: bool, what: str, *names: str) -> list[tuple[bool, str]]:
            return [(not met and getattr(self, name) != defaults[name], f"{name} needs {what}") for name in names]

        reads = "parent_depth uneven_depth read_error allele_bias uneven_bias overdispersion collapsed"
        return [
            (self.samples * self.markers > MOST_CALLS, f"that is over {MOST_CALLS:,} calls. Ask for fewer"),
            (self.samples * self.length > 10**8, "individuals × length is over 100,000,000 cM. Ask for less"),
            (self.markers < self.chromosomes, "give at least as many markers as chromosomes"),
            (self.distorted > self.chromosomes, "distorted counts chromosomes, so give no more than there are"),
            (self.repeats > self.individuals, "give no more repeats than individuals"),
            (self.sex not in (None, "XY", "ZW"), f"sex is {self.sex!r}. Give XY or ZW"),
            *need(self.chromosomes >= 2 + bool(self.sex), "two autosomes. Add chromosomes", "translocation"),
            *need(self.depth is not None, "read counts. Give depth too", *reads.split()),
            *need(self.depth is None, "plain calls. Leave out depth", "dominant"),
            *need(self.outbred, "the cross cp", "snps", "female_to_male", "sex"),
            *need(not self.outbred, "inbred parents, since the phases of cp are random already", "swapped"),
            *need(self.sex is not None, "a sex chromosome. Give sex too", "sex_linked", "hemizygous"),
            *need(self.distorted > 0, "a locus to act on. Give distorted too", "selection"),
        ]
