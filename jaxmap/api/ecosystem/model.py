"""One linkage group as a pytree, from genotypes or from a fit."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from jaxmap.api.fit import Fit
from jaxmap.errors import InputError
from jaxmap.formats.arrays import as_genotypes
from jaxmap.genetics.cross_check import resolve_cross
from jaxmap.genetics.crosses import MAP_FUNCTIONS, Cross, MapFunction
from jaxmap.genetics.family import Family, family_of
from jaxmap.genetics.miscoding import LEVELS, wrong_in_all
from jaxmap.grouping.draft import DraftGroup
from jaxmap.inference.group_chains import laid_out, plan_for
from jaxmap.inference.shapes import Shape, loci_for
from jaxmap.inference.start import group_of, inheritance_of, sharing, state_at
from jaxmap.results.estimate import MappedGroup
from jaxmap.sampler.state import Group, Inheritance, State
from jaxmap.sampler.sweep import Plan


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `init` and `step` condition on. Nothing is padded. Pass it through `jit` and `vmap` like any pytree."""

    group: Group
    inheritance: Inheritance
    start: State
    """Where chains begin, but for the inherited states."""
    called: Annotated[Array, "markers individuals"]
    cross: Cross = field(metadata={"static": True})
    plan: Plan = field(metadata={"static": True})

    def __repr__(self) -> str:
        markers, individuals = self.group.likelihood.shape[-2:]
        order = f"{self.start.paths.shape[-2]} loci" if self.plan.place else "a fixed order"
        return f"Model({self.cross.name}: {individuals} individuals, {markers} markers on {order})"


@jax.jit
def miscoding(state: State, model: Model) -> Array:
    """The share of all calls that is wrong, alone or with the others at their locus."""
    calls = model.called.astype(jnp.float32)
    at_level = jnp.zeros(len(LEVELS), jnp.float32).at[state.level].add(calls.sum(0) + 1e-3)
    with jax.numpy_rank_promotion("allow"):
        wrong = wrong_in_all(state.error, state.shared[state.locus], model.group.genotypes, at_level)
    return (wrong * calls.sum(1)).sum() / calls.sum().clip(1)


def map_function_named(name: str) -> MapFunction:
    if str(name).lower() not in MAP_FUNCTIONS:
        raise InputError(f"Unknown map function {name!r}. Give {' or '.join(MAP_FUNCTIONS)}.")
    return MAP_FUNCTIONS[name.lower()]


def map_order(fit: Fit, group: MappedGroup) -> np.ndarray:
    """The entries of the group's arrays, in the order of its rows in `fit.map`."""
    names = fit.map["marker"][fit.map["group"] == group.name]
    return pd.Index(fit.genotypes.markers[group.posterior.markers]).get_indexer(names)


def _fitted(fit: Fit, name: str | None) -> tuple[Family, DraftGroup, np.ndarray]:
    group = fit.group(name)
    rows, posterior = map_order(fit, group), group.posterior
    fraction = -np.expm1(-np.diff(group.positions.cm[rows], prepend=0) / 50) / 2
    family = fit.family.at(posterior.markers)
    position = family.cross.decay(fraction).cumsum()
    return family, DraftGroup(posterior.markers[rows], posterior.coding[rows], position), posterior.error[rows]


def _given(M: Any, cross: str | None, options: dict[str, Any]) -> tuple[Family, DraftGroup, None]:
    genotypes, model = resolve_cross(as_genotypes(M, cross=cross, **options), cross)
    if model.is_outbred:
        raise InputError(
            f"{genotypes.source}: the phases of an outbred family must be found first. Pass the result of jaxmap.fit."
        )
    family = family_of(genotypes, model)
    markers = np.arange(len(genotypes.markers))
    coding = np.zeros_like(markers)
    doses = np.tensordot(np.arange(model.states, dtype=float), family.by_state(markers, coding), 1)
    doses -= doses.mean(1, keepdims=True)
    doses = doses / (np.linalg.norm(doses, axis=1, keepdims=True) + 1e-9)
    decay = -np.log(np.clip((doses[:-1] * doses[1:]).sum(1), 0.1, 1))
    return family, DraftGroup(markers, coding, np.r_[0, decay.cumsum()]), None


def prepare(
    source: Any, group: str | None = None, *, cross: str | None = None, fixed_order: bool = False, **options: Any
) -> Model:
    """The default model of one linkage group, for `init`, `step`, `MapKernel` and `maximum_likelihood`.

    Args:
        source: A `Fit`, or genotypes as `jaxmap.fit` takes them. Genotypes must be one group with its alleles in
            phase; nothing is filtered, and chains start from the order of the columns.
        group: Which group of a `Fit`. Its markers come in the order of their rows in `fit.map`.
        cross: As for `jaxmap.fit`.
        fixed_order: Keep the markers in their order, one at each locus.
        options: `missing`, `parents`, `reads` or `likelihoods`, as for `jaxmap.fit`.
    """
    if isinstance(source, Fit) and (cross is not None or options):
        raise InputError("A fit has its cross and its calls already. Give only the group and fixed_order with it.")
    if not isinstance(source, Fit) and group is not None:
        raise InputError(f"Genotypes have no group {group!r}. Pass a fit, or only that group's columns.")
    family, draft, error = _fitted(source, group) if isinstance(source, Fit) else _given(source, cross, options)
    markers, individuals = len(draft.markers), len(family.individuals)
    if markers < 2:
        raise InputError(f"A map needs two markers or more, and {family.genotypes.source} gives {markers} here.")
    shape = Shape(markers, individuals, loci_for(draft._replace(fixed=fixed_order), family.cross, individuals))
    together = isinstance(source, Fit) and "shared" in source.group(group).posterior.diagnostics.get("accepted", ())
    # Genotypes come in phase.
    plan = replace(plan_for(family, shape, fixed_order, 1, together), phase=isinstance(source, Fit))
    start = state_at(*laid_out(draft.position, fixed_order, shape.loci), draft.coding, error, family.cross, shape)
    model = Model(
        group_of(family, draft.markers, draft.coding, shape, shape.loci),
        inheritance_of(family.alleles, individuals),
        sharing(start, plan),
        jnp.asarray(family.has_call(draft.markers)),
        family.cross,
        plan,
    )
    return jax.device_put(model)
