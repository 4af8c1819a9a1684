"""Genotypes and their map, lined up for a writer."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.genetics.crosses import Cross, cross_named
from jaxmap.genetics.genotypes import AA, AB, BB, MISSING, SWAPPED, Genotypes
from jaxmap.genetics.sexes import MALE, declared_x, named_x, sexes
from jaxmap.runtime.wording import plural

_COLUMNS = ["marker", "group", "cM", "cM_female", "cM_male", "bin", "flipped", "contig", "bp", "segregation", "phase"]
_BACKCROSS_SWAPPED = np.array([MISSING, AB, AA, AA | AB, BB, AB | BB, AA, MISSING], np.int8)
_SHALLOW = 6  # reads in a typical cell, below which hard calls miss many heterozygotes


@dataclass(eq=False)
class ExportedFamily:
    genotypes: Genotypes
    """As given, with every marker."""
    columns: np.ndarray
    """The markers to write, in order."""
    map: pd.DataFrame
    """A row for each of `columns`, with all the columns of map.csv that a writer may need, empty where unknown."""
    notes: list[str] = field(default_factory=list)
    folder: Path = Path()
    """Where the files will lie once they are complete."""

    @property
    def cross(self) -> Cross | None:
        name = self.genotypes.cross or ("cp" if self.genotypes.segregation is not None else None)
        return None if name is None else cross_named(name)

    @property
    def is_outbred(self) -> bool:
        return self.cross is not None and self.cross.is_outbred

    @property
    def on_x(self) -> np.ndarray:
        """The markers of the group that is named X, or whose markers the input mostly declared to be on X."""
        groups = self.map["group"]
        if (named := named_x(groups)).any():
            return named
        declared = pd.Series(declared_x(self.genotypes)[self.columns])
        return (declared.groupby(groups).transform("mean") > 0.5).to_numpy()

    @property
    def males(self) -> np.ndarray:
        return sexes(self.genotypes) == MALE

    def refusal(self, cause: str) -> InputError:
        return InputError(f"{self.genotypes.source}: {cause}")

    def stated_cross(self, program: str) -> Cross:
        if self.cross is None:
            raise self.refusal(f"{program} needs to know the cross, which the file does not state. Give --cross.")
        return self.cross

    def placed(self, program: str) -> pd.DataFrame:
        """The markers with a position, each group together and in rising order."""
        table = self.map.dropna(subset=["group", "cM"])
        if table.empty:
            raise self.refusal(f"{program} needs a map. Run jaxmap build, and then jaxmap export on its folder.")
        return table.iloc[np.lexsort((table["cM"], pd.factorize(table["group"])[0]))]

    def observed(self) -> np.ndarray:
        """A copy of the calls at `columns`."""
        if self.genotypes.reads is not None:
            depths = self.genotypes.reads[:, self.columns[:: len(self.columns) // 1000 + 1]].sum(-1)
            if depths.any() and np.median(depths[depths > 0]) < _SHALLOW:
                self.notes.append(
                    "These are hard calls from few reads, which miss many heterozygotes. "
                    "To use the depths, run jaxmap build and then jaxmap export --imputed."
                )
        return self.genotypes.calls.take(self.columns, 1)

    def phased(self) -> np.ndarray:
        """The calls of an inbred cross, with the flipped markers put right."""
        calls, flipped = self.observed(), self.map["flipped"].to_numpy()
        if self.cross is None or not self.cross.is_plain_backcross:
            calls[:, flipped] = SWAPPED[calls[:, flipped]]
            return calls
        # A flipped marker of a backcross shows AB and BB, or AA and AB the wrong way round.
        hemizygous = self.males[:, None] & self.on_x
        calls[hemizygous & (calls == AB)] = BB
        soft = self.genotypes.reads is not None or self.genotypes.likelihoods is not None
        mirrored = hemizygous | ((calls == BB).sum(0) > (calls == AA).sum(0))
        calls = np.where(flipped, np.where(mirrored, SWAPPED[calls], _BACKCROSS_SWAPPED[calls]), calls)
        if soft:
            calls[(calls == BB) & ~hemizygous] = AB  # reads of B alone can only come from a heterozygote
        return calls

    def restricted(self, calls: np.ndarray, doses: tuple[int, ...], dominant: bool = True) -> np.ndarray:
        """Calls narrowed to the genotypes that a format allows, in place. Those lost are counted in a note."""
        allowed = sum(1 << dose for dose in doses)
        narrowed = np.arange(8, dtype=np.int8) & allowed
        narrowed[~np.isin(narrowed, (AA, AB, BB, AA | AB, AB | BB) if dominant else (AA, AB, BB))] = MISSING
        narrowed[narrowed == allowed] = MISSING
        before = np.count_nonzero(calls)
        for row in calls:
            row[:] = narrowed[row]
        self.note_lost(int(before - np.count_nonzero(calls)))
        return calls

    def note_inexact(self, program: str, written: str) -> None:
        name = self.stated_cross(program).name
        self.notes.append(f"{program} has no model of {name}. As {written}, its own distances will be off.")

    def note_lost(self, count: int) -> None:
        if count:
            self.notes.append(f"{count:,} calls have no code in this format and cross, and are written as missing.")

    def phenotypes(self) -> pd.DataFrame:
        """With the individuals' names first, as `id`."""
        given = self.genotypes.phenotypes
        table = pd.DataFrame(index=range(len(self.genotypes.individuals))) if given is None else given
        table = table.mask(table.isin(["", "-", "NA"])).reset_index(drop=True)
        table = table.rename(columns=lambda c: f"{c}_given" if str(c).lower() == "id" else c)
        return pd.concat([pd.DataFrame({"id": self.genotypes.individuals}), table], axis=1)


def arranged(genotypes: Genotypes, map_table: pd.DataFrame | None) -> ExportedFamily:
    """The placed markers in map order or, with no map, all markers with the positions that the source gave."""
    notes = []
    given = pd.DataFrame() if genotypes.positions is None else genotypes.positions.reset_index(drop=True)
    if map_table is None:
        columns = np.arange(len(genotypes.markers))
        table = given.rename(columns={"chrom": "group"}).assign(marker=genotypes.markers)
    else:
        table = map_table[map_table["group"].notna() & (map_table["group"] != "")].reset_index(drop=True)
        if table.empty:
            raise InputError(f"{genotypes.source}: no marker is placed, so there is no map to write. See map.csv.")
        columns = pd.Index(genotypes.markers).get_indexer(table["marker"])
        if (columns < 0).any():
            name = table["marker"][columns.argmin()]
            raise InputError(f"{genotypes.source}: lacks the map's marker {name!r}. Give the genotypes of this map.")
        for name in {"contig", "bp"} & (set(given) - set(table)):
            table[name] = given[name].iloc[columns].reset_index(drop=True)
        if unplaced := len(map_table) - len(table):
            notes.append(f"Left out {plural(unplaced, 'unplaced marker')}; map.csv says why.")
    table = table.reindex(columns=_COLUMNS)
    table["flipped"] = table["flipped"].isin([True])
    phases = table["phase"].dropna().astype(str).str.strip("{}")
    if not phases.str.fullmatch("([01-]{2})?").all():
        raise InputError("The map's phases must be two characters, such as 01 or 1-. Read that column as text.")
    table["phase"] = phases[phases != ""].astype(object)
    for name in ("cM", "cM_female", "cM_male"):
        table[name] = table[name].astype(float).round(4) + 0.0  # the sum turns -0.0 into 0.0
    return ExportedFamily(genotypes, columns, table, notes)


def already_phased(map_table: pd.DataFrame, genotypes: Genotypes) -> pd.DataFrame:
    """The map for calls that need no flipping, and whose outbred bits already name the parents' homologues."""
    table = map_table.assign(flipped=False)
    if genotypes.segregation is not None:
        stated = table["marker"].map(pd.Series(genotypes.segregation, genotypes.markers)).fillna("")
        phases = stated.map({"lmxll": "0-", "nnxnp": "-0"}).fillna("00")
        table["segregation"] = stated.where(stated != "", table.get("segregation"))
        table["phase"] = phases.where(stated != "", table.get("phase"))
    return table
