"""The arguments of a fit, checked and settled before any work is done."""

from __future__ import annotations

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.formats.arrays import as_genotypes
from jaxmap.formats.marker_table import Table
from jaxmap.genetics.cross_check import resolve_cross
from jaxmap.genetics.crosses import MAP_FUNCTIONS, Cross
from jaxmap.genetics.genotypes import Genotypes
from jaxmap.grouping.guide import Given, Guide, guided

if TYPE_CHECKING:
    from jaxmap.inference.rosa.prior import RosaPrior

Kept = bool | Collection[str] | None
FEWEST_INDIVIDUALS = 10
USUAL_CHAINS = {"loci": 2, "rosa": 4}  # of each model
_MOST_CHAINS = 64


def _refuse_tracers(*arguments: Any) -> None:
    if "jax" not in sys.modules:  # then nothing is being traced, and the import can wait
        return
    import jax

    if any(isinstance(argument, jax.core.Tracer) for argument in arguments):
        raise InputError(
            "A fit cannot run under jax.jit or jax.vmap, since the data decide its groups and shapes; it compiles "
            "its own sampler. For many data sets use jaxmap.fit_many, and for a pure function of one group jaxmap.step."
        )


def seed_words(key: Any) -> list[int]:
    """The bits of a typed or legacy JAX key. An integer stands for `jax.random.key` of it."""
    if isinstance(key, int | np.integer) and not isinstance(key, bool):
        return [int(key) >> 32 & 0xFFFFFFFF, int(key) & 0xFFFFFFFF]
    import jax

    _refuse_tracers(key)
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
    places = pd.Index(names).get_indexer(wanted) if wanted else np.array([], int)
    if (places < 0).any():
        raise InputError(f"{source} has no {what} named {wanted[places.argmin()]!r} to {verb}. Check the spelling.")
    return np.isin(np.arange(len(names)), places)


@dataclass(frozen=True, eq=False)
class Options:
    """Those of `jaxmap.fit` that shape the result. Its docstring explains them."""

    cross: str | None = None
    missing: Any = None
    parents: Sequence[Any] | None = None
    reads: Any = None
    likelihoods: Any = None
    map_function: str = "haldane"
    expected_groups: int | None = None
    groups: Given = None
    order: Given = None
    anchors: Given = None
    assembly: Table | None = None
    keep_markers: Kept = False
    keep_individuals: Kept = False
    model: str = "loci"
    prior: RosaPrior | None = None
    chains: int | None = None

    def __post_init__(self) -> None:
        expected, chains = self.expected_groups, self.chains
        if str(self.map_function).lower() not in MAP_FUNCTIONS:
            raise InputError(f"Unknown map function {self.map_function!r}. Give {' or '.join(MAP_FUNCTIONS)}.")
        if expected is not None and not (isinstance(expected, int | np.integer) and expected >= 1):
            raise InputError(f"The expected number of groups must be a whole number from 1, not {expected!r}.")
        if chains is not None and not (isinstance(chains, int | np.integer) and 2 <= chains <= _MOST_CHAINS):
            raise InputError(
                f"Give from 2 to {_MOST_CHAINS} chains, not {chains!r}: one cannot show that it has converged."
            )
        if self.model not in USUAL_CHAINS:
            raise InputError(f"Unknown model {self.model!r}. Give loci (the default) or rosa.")
        if self.model == "loci" and self.prior is not None:
            raise InputError('A prior belongs to the 2002 model. Add model="rosa".')
        for name in ("groups", "order", "expected_groups"):
            if self.model == "rosa" and getattr(self, name) is not None:
                raise InputError(
                    f"The 2002 model has one group in an unknown order, so it takes no {name}. Leave it out."
                )


class Job(NamedTuple):
    """All that a fit's result depends on."""

    genotypes: Genotypes
    """In the genotypes of the cross."""
    cross: Cross
    guide: Guide
    kept_markers: np.ndarray
    kept_individuals: np.ndarray
    prior: RosaPrior | None
    settings: dict[str, Any]
    """As `summary.json` gives them."""

    @property
    def identity(self) -> list[Any]:
        """What makes another job the same one. A file may have moved, so the words that name it are left out."""
        genotypes = replace(self.genotypes, source="", notes=(), parents=None)
        parents = self.genotypes.parents and replace(self.genotypes.parents, source="", notes=())
        prior = self.prior and self.prior.as_settings()
        return [genotypes, parents, self.guide, self.kept_markers, self.kept_individuals, prior, self.settings]


def job_of(M: Any, key: Any, options: Options) -> Job:
    _refuse_tracers(M, options.reads, options.likelihoods)
    seed = seed_words(key)
    given = as_genotypes(
        M,
        cross=options.cross,
        missing=options.missing,
        reads=options.reads,
        likelihoods=options.likelihoods,
        parents=options.parents,
    )
    if len(given.individuals) < FEWEST_INDIVIDUALS:
        raise InputError(
            f"{given.source} has {len(given.individuals)} individuals, and linkage cannot be shown with fewer than "
            f"{FEWEST_INDIVIDUALS}. Check that individuals are in rows and markers in columns."
        )
    given, guide = guided(given, options.groups, options.order, options.anchors, options.assembly)
    genotypes, cross = resolve_cross(given, options.cross, residual=options.model == "loci")
    kept_markers = named(genotypes.markers, options.keep_markers, "marker", genotypes.source)
    kept_individuals = named(genotypes.individuals, options.keep_individuals, "individual", genotypes.source)
    settings = {
        "map_function": options.map_function.lower(),
        "key": seed,
        "model": options.model,
        "chains": int(options.chains or USUAL_CHAINS[options.model]),
        "expected_groups": None if options.expected_groups is None else int(options.expected_groups),
        "given_groups": len(guide.groups),
        "fixed_order": guide.fixed,
        "kept_markers": int(kept_markers.sum()),
        "kept_individuals": int(kept_individuals.sum()),
    }
    return Job(genotypes, cross, guide, kept_markers, kept_individuals, options.prior, settings)
