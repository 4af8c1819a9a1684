"""Take the parents out of the rows, and let the first one give allele A."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from jaxmap.errors import InputError
from jaxmap.formats.options import Parents
from jaxmap.formats.replicates import merge_replicates, pooled
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.genotypes import MISSING, Genotypes

_LEAN_TO_B = np.array([0, -2, 0, -1, 2, 0, 1, 0], np.int8)  # for each call, from AA at -2 to BB at 2


def parent_rows(individuals: np.ndarray, parents: Parents, source: str) -> tuple[list[int], list[int]]:
    """The rows of each parent's samples. A name that is no sample's may be a comma-separated list of them."""
    known = dict.fromkeys(individuals)

    def rows(parent: Sequence[str]) -> list[int]:
        names: list[str] = []
        for given in parent:
            names += [given] if given in known else [name.strip() for name in given.split(",")]
        for name in names:
            if name not in known:
                near = get_close_matches(name, known, 5, 0.4) or list(known)[:5]
                raise InputError(
                    f"{source}: the parent {name!r} is not among its {len(known)} samples, "
                    f"which include {', '.join(near)}. Correct --parents."
                )
        return np.flatnonzero(np.isin(individuals, names)).tolist()

    first, second = map(rows, parents)
    if both := set(first) & set(second):
        raise InputError(f"{source}: {individuals[min(both)]!r} is named as both parents. Correct --parents.")
    if len(first) + len(second) == len(individuals):
        raise InputError(f"{source}: it holds the parents and no offspring. Give a file with the whole family.")
    return first, second


def split_parents(genotypes: Genotypes, parents: Parents | None) -> Genotypes:
    """The offspring, each once, with the named samples pooled into `.parents`. No marker is dropped.

    Unless the cross is outbred, allele A becomes the first parent's wherever the parents tell which that is.
    """
    if not parents:
        return merge_replicates(genotypes)
    first, second = parent_rows(genotypes.individuals, parents, genotypes.source)
    genotypes = merge_replicates(genotypes, set(genotypes.individuals[first + second]))
    first, second = parent_rows(genotypes.individuals, parents, genotypes.source)
    both = [pooled(genotypes.select(np.array(rows))) for rows in (first, second)]
    calls, reads, likelihoods = (None if a is None else np.stack([a, b]) for a, b in zip(*both, strict=True))
    assert calls is not None
    if genotypes.segregation is not None:
        calls[:, genotypes.segregation != ""] = MISSING  # the segregation type is all there is to say of a parent
    names = np.array([",".join(genotypes.individuals[rows]) for rows in (first, second)], object)
    family = replace(
        genotypes.select(np.delete(np.arange(len(genotypes.individuals)), first + second)),
        parents=Genotypes(
            calls, genotypes.markers, names, reads=reads, likelihoods=likelihoods, source=genotypes.source
        ),
    )
    if genotypes.cross is not None and cross_named(genotypes.cross).is_outbred:
        return family
    lean = _LEAN_TO_B[calls[0]] - _LEAN_TO_B[calls[1]]
    family.exchange_alleles(lean > 0)
    if genotypes.cross is None or lean.all():
        return family
    note = f"At {(lean == 0).sum():,} of {len(lean):,} markers the parents do not tell which allele is whose."
    return replace(family, notes=(*family.notes, note))
