"""The chains of one linkage group, and what they have drawn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, NamedTuple

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.genetics.miscoding import LEVELS, wrong_in_all
from jaxmap.grouping.dependence import Dependence
from jaxmap.grouping.draft import DraftGroup
from jaxmap.inference import device
from jaxmap.inference.chains import Arrays, Chain, Driver, Leg
from jaxmap.inference.draws import Draw, compact, packed, unpacked
from jaxmap.inference.shapes import SHORT_ROW, Shape
from jaxmap.inference.start import group_of, inheritance_of, sharing, spread_over_loci, state_at
from jaxmap.sampler.placement import WINDOW
from jaxmap.sampler.state import State
from jaxmap.sampler.sweep import KERNELS, Heat, Plan, run_sweeps

RECORDS = 10  # states that one call of the compiled program returns
_SHUFFLES = 6
_WIDE_GAP = 0.4  # in units of `Cross.decay`: 20 cM
SCATTER = 0.03  # chains start apart: each marker is moved at random by about 1.5 cM


class Record(NamedTuple):
    draw: Draw
    error: Annotated[np.ndarray, "markers"]
    coding: Annotated[np.ndarray, "markers"]
    shared: Annotated[np.ndarray, "markers"]
    """The part of `error` that the marker's locus shares."""


def heat(paths: float | np.ndarray = 1.0, placement: float | np.ndarray = 1.0, learn: bool | np.ndarray = True) -> Heat:
    return Heat._make(
        [np.full(RECORDS, paths, np.float32), np.full(RECORDS, placement, np.float32), np.full(RECORDS, learn)]
    )


def plan_for(family: Family, size: Shape, fixed: bool, call_rate: float, errors: Dependence) -> Plan:
    """The kernels follow from a group's own size, whatever it is padded to."""
    # A marker that misses most calls sees few of the crossovers, so its place is uncertain over many more loci.
    window = SHORT_ROW if size.loci <= SHORT_ROW else WINDOW * (2 if call_rate < 0.5 else 1)
    shuffles = _SHUFFLES if size.is_sparse and not fixed else 0
    return Plan(family.knots, shuffles, not fixed, window, levels=errors.uneven, shared=errors.shared)


def sparing(plan: Plan, family: Family, draft: DraftGroup) -> Plan:
    """Less the kernels that a dense group with no wide gap hardly ever accepts, until its chains disagree."""
    if plan.shuffles or plan.levels or np.diff(np.sort(draft.position)).max(initial=0) > _WIDE_GAP:
        return plan
    return replace(plan, jumps=False, phase=len(family.alleles.classes) > 2)


def laid_out(position: np.ndarray, fixed: bool, loci: int) -> tuple[np.ndarray, np.ndarray]:
    """Each marker's locus, and the distance before each locus."""
    if fixed:
        return np.arange(len(position)), abs(np.diff(position, prepend=position[0]))
    return spread_over_loci(position, loci)


class GroupChains:
    """`size` is that of the markers that they sample, and `shape` what it is padded to."""

    def __init__(
        self,
        family: Family,
        draft: DraftGroup,
        size: Shape,
        shape: Shape,
        plan: Plan,
        seeds: Sequence[np.random.SeedSequence],
    ) -> None:
        self.family, self.draft, self.size, self.shape = family, draft, size, shape
        self.sampled = sampled = draft.rows(slice(size.markers))
        self.plan = replace(plan, by_doubling=not device.on_cpu())
        group = group_of(family, sampled.markers, sampled.coding, shape, size.loci)
        inputs = group, inheritance_of(family.alleles, size.individuals)
        called = family.has_call(sampled.markers)
        self.calls, self._calls_of_individual = called.sum(1), called.sum(0) + 1e-3
        self.chains = []
        for rng in map(np.random.default_rng, seeds):
            position = sampled.position + rng.normal(0, SCATTER, size.markers)
            self.chains.append(Chain(run_sweeps, self.plan, inputs, self.state_at(position, sampled.coding), rng))
        self.records: list[list[Record]] = [[] for _ in seeds]
        self.sweeps = 0
        self.accepted = np.zeros((2, len(KERNELS)))
        """Since the draws began: the sum of what each kernel accepted, and how often it ran."""

    @property
    def draws(self) -> list[list[Draw]]:
        return [[record.draw for record in records] for records in self.records]

    def state_at(self, position: np.ndarray, coding: np.ndarray, error: np.ndarray | None = None) -> State:
        layout = laid_out(self.sampled.position if self.draft.fixed else position, self.draft.fixed, self.size.loci)
        return sharing(state_at(*layout, coding, error, self.family.cross, self.shape), self.plan)

    def spare_nothing(self) -> None:
        self.plan = replace(self.plan, jumps=True, phase=True)
        for chain in self.chains:
            chain.plan = self.plan

    def _wrong(self, states: State, last: int) -> Annotated[np.ndarray, "2 last markers"]:
        """The share of each marker's calls, in all and with its locus."""
        markers, individuals, _ = self.size
        shared = np.take_along_axis(np.asarray(states.shared), np.asarray(states.locus), 1)[-last:, :markers]
        at_level = [
            np.bincount(row[:individuals], self._calls_of_individual, len(LEVELS)) for row in states.level[-last:]
        ]
        genotypes = self.family.genotype_counts(self.sampled.markers)
        wrong = partial(wrong_in_all, shared=shared, genotypes=genotypes, calls_at_level=np.array(at_level))
        in_all = wrong(states.error[-last:, :markers])
        return np.array([in_all, wrong(0 * shared) if self.plan.shared else shared], np.float32)

    def legs(self, heat: Heat, thin: int, calls: int = 1, kept: int = RECORDS) -> list[Leg]:
        """`thin` sweeps lie between records, and so many of each call's last records are `kept`."""
        markers, individuals, loci = self.size

        def keep(records: tuple[State, np.ndarray]) -> Arrays:
            states, accepted = records
            if not kept:
                return []
            (error, shared), coding = self._wrong(states, kept), np.array(states.coding[-kept:, :markers, 0], np.int8)
            parts = (
                states.locus[-kept:, :markers],
                states.fraction[-kept:, :, :loci],
                states.paths[-kept:, :loci, :individuals],
            )
            miscoding = error @ self.calls / max(self.calls.sum(), 1)
            draws = [compact(*part, self.family.cross) for part in zip(*parts, miscoding, strict=True)]
            return [accepted[None], error, coding, shared, *packed(draws)]

        self.sweeps += calls * RECORDS * thin
        return [Leg(chain, calls, keep, (heat,), (np.int32(thin),)) for chain in self.chains]

    def add(self, results: Sequence[Arrays]) -> None:
        for records, arrays in zip(self.records, results, strict=True):
            if arrays:
                accepted, error, coding, shared, *draws = arrays
                records += map(Record, unpacked(draws, self.family.cross, self.size.individuals), error, coding, shared)
                self.accepted += accepted.sum(0)

    def forget(self) -> None:
        self.records, self.accepted = [[] for _ in self.records], np.zeros_like(self.accepted)


def advance(driver: Driver, name: str, legs: dict[GroupChains, list[Leg]]) -> None:
    """Run the legs of all these groups as one step, and add what they draw to each."""
    everything = [leg for own in legs.values() for leg in own]
    driver.progress.stage(name, sum(leg.calls for leg in everything))
    results = iter(driver.step(everything))
    for group, own in legs.items():
        group.add([next(results) for _ in own])
