"""The pedigree that a genotype file lists, and the parents that it names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from jaxmap.formats.options import Parents, ReadOptions
from jaxmap.genetics.genotypes import Genotypes
from jaxmap.runtime.wording import listed

_UNKNOWN = ("0", "", "-9", "NA", ".")


def one_family(samples: Sequence[str] | np.ndarray, mother: str, father: str) -> pd.DataFrame:
    table = pd.DataFrame({"id": list(dict.fromkeys(samples)), "mother": mother, "father": father, "sex": ""})
    table.loc[table["id"].isin([mother, father]), ["mother", "father"]] = ""
    return table


def from_linkage(columns: Sequence[Sequence[str]]) -> tuple[np.ndarray, pd.DataFrame | None, pd.DataFrame | None]:
    """Names, pedigree and phenotypes from the six columns that PLINK and Lep-MAP3 share.

    They are the family, individual, father, mother, sex and a trait. Names that recur among families get the family's.
    """
    table = pd.DataFrame(dict(zip(("family", "id", "father", "mother", "sex", "phenotype"), columns, strict=True)))
    table[["father", "mother"]] = table[["father", "mother"]].mask(table[["father", "mother"]].isin(_UNKNOWN), "")
    if table.drop_duplicates(["family", "id"])["id"].duplicated().any():
        for role in ("id", "father", "mother"):
            table[role] = (table["family"] + "_" + table[role]).mask(table[role] == "", "")
    table["sex"] = table["sex"].str.lower().map({"1": "male", "m": "male", "2": "female", "f": "female"}).fillna("")
    traits = table[["sex", "phenotype"]].mask(table[["sex", "phenotype"]].isin(["-9", "NA"]), "")
    traits = traits.loc[:, ~traits.isin(_UNKNOWN).all()]
    pedigree = table[["id", "mother", "father", "sex"]].drop_duplicates("id", ignore_index=True)
    has_parents = (pedigree[["mother", "father"]] != "").any(axis=None)
    return table["id"].to_numpy(object), pedigree if has_parents else None, traits if traits.shape[1] else None


def with_parents(options: ReadOptions, pedigree: pd.DataFrame | None, samples: np.ndarray) -> ReadOptions:
    """The options, naming the parents of a pedigree's one family if the user has not and both are typed."""
    if options.parents is not None or pedigree is None:
        return options
    matings, parents = _matings(pedigree, ~pedigree["id"].isin(_ancestors(pedigree))), None
    for _ in range(len(pedigree)):  # a pedigree may have a cycle
        if len(matings) != 1:
            break
        mother, father = matings[0]
        if mother != father and {mother, father} <= set(samples):
            parents = [mother], [father]
        if options.cross in (None, "cp"):
            break
        matings = _matings(pedigree, pedigree["id"].isin(matings[0]))  # an inbred cross starts at its founders
    return replace(options, parents=parents)


def only_offspring(genotypes: Genotypes, given: Parents | None) -> Genotypes:
    """Without the ancestors that a pedigree of one family lists, and with a note on what it shows."""
    if (pedigree := genotypes.pedigree) is None:
        return genotypes
    ancestors, notes = _ancestors(pedigree), []
    if given is None and genotypes.parents is not None:
        notes.append(f"Took {' and '.join(genotypes.parents.individuals)} for the parents, as the file has it.")
    is_ancestor = pd.Index(genotypes.individuals).isin(ancestors)
    if (families := len(_matings(pedigree, ~pedigree["id"].isin(ancestors)))) > 1:
        notes.append(f"The pedigree lists {families:,} families.")
    elif is_ancestor.any() and not is_ancestor.all():
        notes.append(f"Left out {listed(genotypes.individuals[is_ancestor].tolist())}, listed as ancestors.")
        genotypes = genotypes.select(~is_ancestor)
    return replace(genotypes, notes=(*genotypes.notes, *notes))


def _ancestors(pedigree: pd.DataFrame) -> set[str]:
    return {*pedigree["mother"], *pedigree["father"]} - {""}


def _matings(pedigree: pd.DataFrame, rows: pd.Series) -> list[tuple[str, str]]:
    return sorted(set(zip(pedigree["mother"][rows], pedigree["father"][rows], strict=True)) - {("", "")})
