"""A map with its posterior: the record that tables, figures and exports are made from."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.genetics.crosses import MAP_FUNCTIONS, MapFunction
from jaxmap.genetics.family import Family
from jaxmap.genetics.genotypes import MISSING, Genotypes
from jaxmap.genetics.miscoding import ErrorModel
from jaxmap.genetics.notes import Note
from jaxmap.inference.draws import evenly
from jaxmap.inference.positions import Positions
from jaxmap.inference.posterior import GroupPosterior
from jaxmap.results.calls import genotype_probabilities, miscall_probabilities
from jaxmap.runtime.wording import listed

_TILE = 8192  # markers; every draw is unpacked again for each tile, so they are large


class MappedGroup(NamedTuple):
    name: str
    posterior: GroupPosterior
    positions: Positions

    @property
    def length(self) -> float:
        return float(self.positions.cm.max())

    def thinned(self, each: int) -> MappedGroup:
        """With at most `each` draws of each chain."""
        draws = self.posterior.draws
        step = len(draws) // self.posterior.chains
        kept = [draw for first in range(0, len(draws), step) for draw in evenly(draws[first : first + step], each)]
        return self._replace(posterior=replace(self.posterior, draws=kept))


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """`map`, `individuals` and `summary` hold what the files of those names do."""

    map: pd.DataFrame
    individuals: pd.DataFrame
    summary: dict[str, Any]
    families: list[Family]
    groups: list[MappedGroup]
    marker_notes: np.ndarray
    """A `MarkerNote` for each column of the genotypes."""
    individual_notes: dict[int, Note]
    """By row."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Further tables, each saved as its name with `.csv`."""

    @property
    def family(self) -> Family:
        (only,) = self.families
        return only

    @property
    def evidence(self) -> ErrorModel:
        """What was learned of how the calls and reads err."""
        return self.family.errors

    @property
    def genotypes(self) -> Genotypes:
        """All the input's individuals and markers, in the genotypes of the cross."""
        return self.family.genotypes

    @property
    def cross(self) -> str:
        return self.summary["cross"]

    @property
    def map_function(self) -> MapFunction:
        return MAP_FUNCTIONS[self.summary["map_function"]]

    @property
    def fixed_order(self) -> bool:
        """Whether the order was given, so that it says nothing of the data."""
        return bool(self.summary["settings"].get("fixed_order"))

    def group(self, name: str | None = None) -> MappedGroup:
        """The name may be left out if there is only one."""
        names = [group.name for group in self.groups]
        if name is None and len(names) == 1:
            return self.groups[0]
        if name is None or str(name) not in names:
            cause = "Name a group of the fit" if name is None else f"The fit has no group {name!r}"
            raise InputError(f"{cause}. Its groups are {listed(names, 30) or 'none'}.")
        return self.groups[names.index(str(name))]

    def _tiles(self) -> Iterator[GroupPosterior]:
        for group in self.groups:
            for first in range(0, len(group.posterior.markers), _TILE):
                yield group.posterior.only(slice(first, first + _TILE))

    def _by_input(self, trailing: tuple[int, ...] = ()) -> np.ndarray:
        return np.full((*self.genotypes.calls.shape, *trailing), np.nan, np.float32)

    def genotype_probabilities(self) -> np.ndarray:
        """(individuals, markers, states) in the input's order, phased. NaN for what the map does not use.

        The states are the cross's genotypes from AA to BB, or for `cp` the pairs of homologues 00, 01, 10 and 11.
        """
        result = self._by_input(self.family.alleles.state_calls.shape)
        for tile in self._tiles():
            result[np.ix_(self.family.individuals, tile.markers)] = genotype_probabilities(tile, self.family).T
        return result

    def miscall_probabilities(self) -> np.ndarray:
        """(individuals, markers) in the input's order: that each call is wrong. NaN where missing or not used."""
        result = self._by_input()
        for tile in self._tiles():
            result[np.ix_(self.family.individuals, tile.markers)] = miscall_probabilities(tile, self.family).T
        return result

    def imputed(self, missing_only: bool = False) -> Genotypes:
        """The likeliest genotypes of the used individuals at the placed markers, in map order and phased.

        With `missing_only` the observed calls stay as they are, apart from their phase. For `cp`, A and B are the
        mother's two homologues and C and D the father's, and `segregation` is the fitted type.
        """
        family, alleles = self.family, self.family.alleles
        calls = np.zeros((len(self.genotypes.markers), len(family.individuals)), np.int8)
        for tile in self._tiles():
            columns = tile.markers
            calls[columns] = alleles.state_calls[genotype_probabilities(tile, family).argmax(0)]
            if missing_only:
                observed = alleles.phased(family.calls(columns), family.kinds[columns], tile.coding)
                calls[columns] = np.where(observed == MISSING, calls[columns], observed)
        in_map_order = pd.Index(self.genotypes.markers).get_indexer(self.map["marker"][self.map["group"].notna()])
        bare = replace(self.genotypes, reads=None, likelihoods=None, parents=None, dropped={}, notes=())
        chosen = bare.select(family.individuals, in_map_order)
        if "segregation" in self.map:
            chosen = replace(chosen, segregation=self.map["segregation"].dropna().to_numpy(object))
        return replace(chosen, calls=np.ascontiguousarray(calls[in_map_order].T))
