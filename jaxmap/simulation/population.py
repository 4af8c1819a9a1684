"""`simulate`: a population's genotypes, with the truth behind them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxmap.errors import InputError
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.genotypes import Genotypes
from jaxmap.simulation.assay import inbred_assay, outbred_assay
from jaxmap.simulation.design import Design
from jaxmap.simulation.genome import JUNK, Genome, chosen
from jaxmap.simulation.genotyping import codominant_calls, observe, parental_genotypes
from jaxmap.simulation.reads import Sequencer, unevenness


@dataclass(frozen=True, eq=False)
class Population:
    genotypes: Genotypes
    truth: pd.DataFrame
    """One row for each marker, in the order of `genotypes`. A junk marker has `chrom` 0 and no cM."""
    true_calls: np.ndarray
    """The calls with nothing miscoded or missing. Swapped and dominant markers are coded as in `genotypes`."""
    individuals: pd.DataFrame
    """`id`, `kind` (progeny, self, stranger or repeat), `copy_of` and, with a sex chromosome, `sex`."""
    breakpoints: tuple[float, float] | None
    """The cM at which a translocation breaks chromosomes 1 and 2."""
    selected: pd.DataFrame
    """The loci that distort segregation: `chrom`, `cM`, and the founder that is `favoured` (0 for A, 1 for B)."""


def simulate(
    cross: str = Design.cross,
    individuals: int = Design.individuals,
    markers: int = Design.markers,
    chromosomes: int = Design.chromosomes,
    *,
    length: float = Design.length,
    error: ArrayLike = Design.error,
    missing: float = Design.missing,
    seed: int = Design.seed,
    positions: ArrayLike | Sequence[ArrayLike] | None = None,
    breakpoints: tuple[float, float] | None = None,
    segregation: Mapping[str, float] | None = None,
    shuffle: bool = True,
    **options: Any,
) -> Population:
    """Breed a population through real meioses, and genotype it.

    Args:
        error: The mean rate of miscoding, or one rate for each marker in map order.
        positions: The markers' cM, rising: one list, or one for each chromosome. They replace `markers`, `chromosomes`
            and `length`.
        breakpoints: The cM at which a reciprocal translocation breaks chromosomes 1 and 2.
        segregation: For `cp`, the weight of each type, such as `{"lmxll": 1, "hkxhk": 2}`.
        shuffle: False keeps the markers in map order.
        options: Any other field of `jaxmap.simulation.design.Design`, which `jaxmap simulate --help` lists too.
    """
    known = [option.name for option in fields(Design)]
    if unknown := sorted(set(options) - set(known)):
        raise InputError(f"Cannot simulate with {unknown[0]}: no such option. The options are {', '.join(known)}.")
    places = None if positions is None else _places(positions)
    if places is not None:
        markers, chromosomes, length = sum(map(len, places)), len(places), max(float(at[-1]) for at in places)
    rates = _numbers(error, "error", "a rate from 0 to 1, or one for each marker", 1)
    if breakpoints is not None:
        options["translocation"] = True
    name = cross_named(cross).name
    design = Design(name, individuals, markers, chromosomes, length, float(rates.mean()), missing, seed, **options)
    if rates.shape not in ((), (markers,)):
        raise InputError(f"Cannot simulate: error has {rates.size} rates for {markers} markers. Give one for each.")
    if segregation is not None and not design.outbred:
        raise InputError("Cannot simulate: segregation needs the cross cp.")
    return _bred(design, places, _breakpoints(breakpoints), rates, segregation, shuffle)


def _bred(
    design: Design,
    places: list[np.ndarray] | None,
    breakpoints: tuple[float, float] | None,
    rates: np.ndarray,
    segregation: Mapping[str, float] | None,
    shuffle: bool,
) -> Population:
    markers = design.markers
    # Separate streams, so that a change of noise leaves the map and the meioses as they were.
    layout, breeding, marking, noise = np.random.default_rng(design.seed).spawn(4)
    genome = Genome.drawn(layout, design, places, breakpoints)
    if genome.breakpoints and (genome.breakpoints > genome.lengths[:2]).any():
        raise InputError(f"Cannot simulate with breakpoints={breakpoints!r}. Give places within chromosomes 1 and 2.")
    order = layout.permutation(markers) if shuffle else np.arange(markers)
    truth = genome.markers().assign(error=rates * np.ones(markers)).iloc[order].reset_index(drop=True)
    truth.insert(0, "marker", _names("m", markers))
    uneven = truth.error * unevenness(noise, design.uneven_error, markers)
    truth["error"] = np.minimum(uneven, max(rates.max(), 0.5))  # unevenness alone makes no marker worse than chance
    _mark_junk(truth, chosen(marking, np.ones(markers, bool), design.junk))
    assay = outbred_assay(marking, design, truth, segregation) if design.outbred else inbred_assay(marking, design)
    truth = truth.assign(**assay.truth)

    states, heterogametic = genome.inheritance(breeding)
    true_calls = codominant_calls(breeding, design, assay, states, order, (truth.chrom == JUNK).to_numpy())
    del states
    sequencer = None if design.depth is None else Sequencer.drawn(noise, design)
    calls, reads = observe(noise, design, assay, sequencer, true_calls, truth.error.to_numpy())
    if sequencer and design.collapsed:
        truth["collapsed"] = sequencer.collapsed
    samples = _samples(design, heterogametic)
    marker_names = truth.marker.to_numpy(object)
    genotypes = Genotypes(
        calls,
        marker_names,
        samples.id.to_numpy(object),
        cross=design.cross,
        reads=reads,
        segregation=assay.truth["segregation"] if design.coded else None,
        parents=parental_genotypes(noise, design, assay, sequencer, marker_names),
        positions=truth[["contig", "bp"]].copy() if design.physical else None,
        source="the simulated population",
    )
    return Population(genotypes, truth, true_calls, samples, genome.breakpoints, genome.selected)


def _numbers(given: Any, name: str, wanted: str, highest: float = np.inf) -> np.ndarray:
    problem = InputError(f"Cannot simulate with that value of {name}. Give {wanted}.")
    try:
        numbers = np.asarray(given, float)
    except (TypeError, ValueError):
        raise problem from None
    if not numbers.size or not (np.isfinite(numbers) & (numbers >= 0) & (numbers <= highest)).all():
        raise problem
    return numbers


def _places(positions: Any) -> list[np.ndarray]:
    wanted = "cM that rise from 0 or more: one list, or one for each chromosome"
    nested = np.iterable(positions) and np.iterable(next(iter(positions), None))
    places = [_numbers(chromosome, "positions", wanted) for chromosome in (positions if nested else [positions])]
    if any(chromosome.ndim != 1 or (np.diff(chromosome) < 0).any() for chromosome in places):
        raise InputError(f"Cannot simulate with that value of positions. Give {wanted}.")
    return places


def _breakpoints(given: Any) -> tuple[float, float] | None:
    if given is None:
        return None
    wanted = "two places in cM, on chromosomes 1 and 2"
    places = _numbers(given, "breakpoints", wanted)
    if places.shape != (2,):
        raise InputError(f"Cannot simulate with breakpoints={given!r}. Give {wanted}.")
    return float(places[0]), float(places[1])


def _names(prefix: str, count: int) -> np.ndarray:
    width = len(str(count))
    return np.array([f"{prefix}{number:0{width}}" for number in range(1, count + 1)], object)


def _mark_junk(truth: pd.DataFrame, junk: np.ndarray) -> None:
    """Junk keeps its place on the assembly, as a mismapped site does."""
    places = dict.fromkeys(["cM", "cM_female", "cM_male", "breakpoint"], np.nan)
    blanks = {"chrom": JUNK, "arm": "", "sex_linked": False, **places}
    for column in truth.columns.intersection(list(blanks)):
        truth.loc[junk, column] = blanks[column]


def _samples(design: Design, heterogametic: np.ndarray | None) -> pd.DataFrame:
    names = _names("i", design.samples)
    counts = design.individuals, design.selfs, design.strangers, design.repeats
    kinds = np.repeat(["progeny", "self", "stranger", "repeat"], counts)
    originals = [""] * (design.samples - design.repeats) + list(names[: design.repeats])
    samples = pd.DataFrame({"id": names, "kind": kinds, "copy_of": originals})
    if heterogametic is not None:
        sexes = list(np.where(heterogametic == (design.sex == "XY"), "male", "female"))
        samples["sex"] = sexes + [""] * (design.selfs + design.strangers) + sexes[: design.repeats]
    return samples
