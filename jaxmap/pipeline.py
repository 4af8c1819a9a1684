"""`jaxmap.fit`: genotypes → draft → chains → tables."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jaxmap.assembly import with_comparison
from jaxmap.crosses import MAP_FUNCTIONS
from jaxmap.errors import InputError
from jaxmap.fitted.anchors import anchored
from jaxmap.fitted.fit import Fit
from jaxmap.formats.arrays import as_genotypes
from jaxmap.genotypes import Genotypes
from jaxmap.guidance.drafting import guided_outline
from jaxmap.guidance.guide import Given, guided
from jaxmap.guidance.marker_table import Table
from jaxmap.guidance.x_chromosome import on_x
from jaxmap.mapping import map_draft, with_x
from jaxmap.model.cross_check import resolve_cross
from jaxmap.model.evidence import Evidence
from jaxmap.runtime.checkpoint import Checkpoint
from jaxmap.runtime.memory import check_memory
from jaxmap.runtime.parallel import import_meanwhile, is_first_process, one_blas_thread
from jaxmap.runtime.progress import Progress

if TYPE_CHECKING:
    from jaxmap.rosa import RosaPrior

Kept = bool | Collection[str] | None
FEWEST_INDIVIDUALS = 10
_CHAINS, _MOST_CHAINS = 2, 64


def seed_words(key: Any) -> list[int]:
    """The bits of a typed or legacy JAX key. An integer stands for `jax.random.key` of it."""
    if isinstance(key, int | np.integer) and not isinstance(key, bool):
        return [int(key) >> 32 & 0xFFFFFFFF, int(key) & 0xFFFFFFFF]
    import jax

    if isinstance(key, jax.Array) and jax.dtypes.issubdtype(key.dtype, jax.dtypes.prng_key):
        key = jax.random.key_data(key)
    bits = np.asarray(key)
    if bits.dtype != np.uint32 or bits.ndim != 1:
        raise InputError(f"key must be one JAX random key, such as jax.random.key(0), or an integer, not {key!r}.")
    return bits.tolist()


def named(names: np.ndarray, kept: Kept, what: str, source: str, verb: str = "keep") -> np.ndarray:
    """A mask over `names`."""
    if kept is None or isinstance(kept, bool | np.bool_):
        return np.full(len(names), bool(kept))
    wanted = [kept] if isinstance(kept, str) else list(map(str, kept))
    if (index := pd.Index(names).get_indexer(wanted) if wanted else np.array([], int)).min(initial=0) < 0:
        raise InputError(f"{source} has no {what} named {wanted[index.argmin()]!r} to {verb}. Check the spelling.")
    return np.isin(np.arange(len(names)), index)


def _check_options(map_function: str, expected_groups: int | None, chains: int | None) -> None:
    if map_function not in MAP_FUNCTIONS:
        raise InputError(f"Unknown map function {map_function!r}. Give {' or '.join(MAP_FUNCTIONS)}.")
    if expected_groups is not None and not (isinstance(expected_groups, int | np.integer) and expected_groups >= 1):
        raise InputError(f"The expected number of groups must be a whole number from 1, not {expected_groups!r}.")
    if chains is not None and not (isinstance(chains, int | np.integer) and 2 <= chains <= _MOST_CHAINS):
        raise InputError(
            f"Give from 2 to {_MOST_CHAINS} chains, not {chains!r}: one cannot show that it has converged."
        )


def _check_model(model: str, prior: RosaPrior | None, **default_only: Any) -> None:
    if model not in ("loci", "rosa"):
        raise InputError(f"Unknown model {model!r}. Give loci (the default) or rosa.")
    if model == "loci" and prior is not None:
        raise InputError('A prior belongs to the 2002 model. Add model="rosa".')
    if model == "rosa" and (given := [name for name, value in default_only.items() if value is not None]):
        raise InputError(f"The 2002 model has one group in an unknown order, so it takes no {given[0]}. Leave it out.")


def _checkpoint(folder: str | os.PathLike[str] | None, genotypes: Genotypes, *choices: Any) -> Checkpoint | None:
    if folder is None:
        return None
    inputs = genotypes.calls, genotypes.reads, genotypes.likelihoods, genotypes.markers, genotypes.individuals
    return Checkpoint(folder, (*inputs, genotypes.cross, *choices), writes=is_first_process())


def fit(
    M: Any,
    key: Any,
    *,
    cross: str | None = None,
    missing: Any = None,
    parents: Sequence[Any] | None = None,
    reads: Any = None,
    likelihoods: Any = None,
    map_function: str = "haldane",
    expected_groups: int | None = None,
    groups: Given = None,
    order: Given = None,
    anchors: Given = None,
    assembly: Table | None = None,
    keep_markers: Kept = False,
    keep_individuals: Kept = False,
    model: str = "loci",
    prior: RosaPrior | None = None,
    chains: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> Fit:
    """Build a linkage map.

    Args:
        M: Individuals in rows and markers in columns: an array, a DataFrame, or what `jaxmap.read` returns.
        key: A JAX random key, or an integer seed. The same key gives the same map on the same device.
        cross: bc, dh, hap, f2 to f12, ril, risib, cp, or with generations bc1f3, ail6, iril6.
        missing: A code for a missing call, besides NaN and a mask.
        parents: The two parents' rows, by name; each may be a list. The first gives allele A.
        reads: (individuals, markers, 2) counts of the two alleles, in place of calls.
        likelihoods: (individuals, markers, 3) likelihoods of AA, AB and BB, in place of calls.
        map_function: "haldane" or "kosambi".
        expected_groups: A hint that settles doubtful joins. It never overrules clear evidence.
        groups: Linkage groups to keep: a table (a path or DataFrame) of marker and group, or True for those of `M`.
        order: Likewise, an order to keep, so that only the distances are estimated.
        anchors: Likewise, known positions that name and turn the groups.
        assembly: A table of marker, contig and bp, in place of those of `M`. It never steers the order.
        keep_markers: Names of markers to place even if the checks would leave them out, or True for all.
        keep_individuals: Likewise for individuals.
        model: "rosa" for the model of Rosa, Yandell & Gianola 2002: one group, phase as given, nothing left out.
        prior: Its priors, as a `jaxmap.RosaPrior`.
        chains: How many chains to run for each group: by default 2, and more in the 2002 model.
        checkpoint: A folder in which a long run of the default model keeps its progress, to go on from if stopped.
        progress: Whether to show a bar on standard error. By default, only on a terminal.

    Raises:
        InputError: With the place, the cause and the way out.
    """
    map_function = str(map_function).lower()
    _check_options(map_function, expected_groups, chains)
    _check_model(model, prior, groups=groups, order=order, expected_groups=expected_groups)
    seed = seed_words(key)
    given = as_genotypes(M, cross=cross, missing=missing, reads=reads, likelihoods=likelihoods, parents=parents)
    if len(given.individuals) < FEWEST_INDIVIDUALS:
        raise InputError(
            f"{given.source} has {len(given.individuals)} individuals, and linkage cannot be shown with fewer than "
            f"{FEWEST_INDIVIDUALS}. Check that individuals are in rows and markers in columns."
        )
    check_memory(given)
    given, guide = guided(given, groups, order, anchors, assembly)
    genotypes, inheritance = resolve_cross(given, cross)
    kept_markers = named(genotypes.markers, keep_markers, "marker", genotypes.source)
    kept_individuals = named(genotypes.individuals, keep_individuals, "individual", genotypes.source)
    settings = {
        "map_function": map_function,
        "key": seed,
        "model": model,
        "chains": int(chains or _CHAINS),
        "expected_groups": None if expected_groups is None else int(expected_groups),
        "given_groups": len(guide.groups),
        "fixed_order": guide.fixed,
        "kept_markers": int(kept_markers.sum()),
        "kept_individuals": int(kept_individuals.sum()),
    }
    saved = _checkpoint(checkpoint, genotypes, settings, kept_markers, kept_individuals, *guide.groups.values())
    with Progress(progress if is_first_process() else False, saved) as bar, one_blas_thread():
        if model == "rosa":
            from jaxmap.rosa import fit_rosa

            result = fit_rosa(genotypes, inheritance, seed, settings | {"chains": chains}, prior, bar)
        else:
            bar.stage("grouping")
            import_meanwhile("jaxmap.chains.run", "numpyro.diagnostics")
            evidence = Evidence(genotypes, inheritance, np.arange(len(genotypes.individuals)))
            aside = on_x(genotypes, inheritance)
            draft, names = guided_outline(evidence, guide, aside, kept_individuals, kept_markers, expected_groups)
            result = with_x(map_draft(draft, names, kept_markers, settings, bar), guide, kept_markers, bar)
        result = with_comparison(result if guide.anchors is None else anchored(result, guide.anchors))
    if saved is not None:
        saved.discard()
    return result
