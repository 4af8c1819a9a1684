"""With the groups sketched, hold each call against its neighbours: learn how reads and calls err, and find aliens."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxmap.genetics import reads
from jaxmap.genetics.family import Family, tiles
from jaxmap.genetics.notes import Note, Reason
from jaxmap.grouping.consensus import MISCODING, Consensus, consensus, from_the_others, miscoded
from jaxmap.grouping.descent import log_likelihoods, wide_bins
from jaxmap.grouping.draft import DraftGroup
from jaxmap.grouping.strays import TIMES_USUAL
from jaxmap.runtime.parallel import in_parallel

_SAMPLED_CELLS = 2**18  # enough for what all sites have in common
_FEWEST_SITES = 300  # however many individuals there are, since the sites differ
_RATES = np.geomspace(0.001, 0.6, 22, dtype=np.float32)  # of miscoding, or of foreign DNA
_TESTED_SITES, _TESTED_CALLS = 1000, 4000  # markers on which individuals are judged, with and without reads
_UNEVEN = 3.0  # the chi-square for each individual, which is about 1 if all have the same rate
_ALIEN = 0.06  # the least such rate that sets an individual aside; a half sib has about 0.25
_RULED_OUT = 6  # in log-likelihood: the true rate falls so far below the best in under one individual of 1,000
_ROUNDS, _PSEUDOCOUNT = 10, 0.1  # both keep the fitted distribution of the individuals' rates smooth
_BETTER = 0.25  # the quantile of the individuals' rates that is left to the markers' own miscoding
_MOST_EXTRA = 0.25  # with two genotypes, half of such a sample's calls are random


def _sample(biallelic: list[np.ndarray], sites: int) -> list[np.ndarray]:
    """Some of these rows of each sketch, spread over its good and poor markers alike."""
    return [rows[:: sum(map(len, biallelic)) // sites + 1] for rows in biallelic]


def _inherited_doses(family: Family, sketch: DraftGroup, along: Consensus, rows: np.ndarray) -> np.ndarray:
    """(3, rows, individuals) probabilities."""
    implied = family.alleles.classes[sketch.coding[rows]][:, None] == np.arange(3)[:, None]
    states = from_the_others(family, sketch, along, rows).swapaxes(0, 1)
    return np.ascontiguousarray((implied.astype(np.float32) @ states).swapaxes(0, 1))


def with_read_model(family: Family, sketches: Sequence[DraftGroup]) -> Family:
    """Sites in no sketch keep the plain shares."""
    count = len(family.individuals)
    consensuses = in_parallel(lambda sketch: consensus(family, sketch), sketches)

    def cells(group: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sketch = sketches[group]
        return family.reads(sketch.markers[rows]), _inherited_doses(family, sketch, consensuses[group], rows)

    biallelic = [np.flatnonzero(family.kinds[sketch.markers] == 0) for sketch in sketches]
    sample = _sample(biallelic, max(_SAMPLED_CELLS // count, _FEWEST_SITES))
    if not any(map(len, sample)):
        return family
    counts, inherited = zip(*(cells(*job) for job in enumerate(sample)), strict=True)
    _, population = reads.learn(np.concatenate(counts), np.concatenate(inherited, 1))
    share_of_b = np.tile(reads.PLAIN[:, None], len(family.kinds))

    def learn(job: tuple[int, np.ndarray]) -> None:
        share_of_b[:, sketches[job[0]].markers[job[1]]] = reads.learn(*cells(*job), population)[0]

    in_parallel(learn, [(group, tile) for group, rows in enumerate(biallelic) for tile in tiles(rows, 8 * count)])
    return family.with_errors(read_model=reads.ReadModel(share_of_b, population.overdispersion))


def _mixture_fits(family: Family, sites: DraftGroup, along: Consensus) -> np.ndarray:
    """(rates, individuals) multipoint log-likelihoods, where the foreign DNA has both alleles alike.

    Mixed calls pass for heterozygous, so each rate has to find the inherited states afresh.
    """
    assert family.errors.read_model is not None
    counts, own = family.reads(sites.markers), family.errors.read_model.share_of_b[:, sites.markers]
    doses, each = family.alleles.classes[sites.coding].T, np.arange(len(sites.markers))
    member = along.members(sites.position)

    def binned(rate: np.float32) -> np.ndarray:
        logs = reads.log_likelihoods(counts, own + rate * (own[1] - own), 0.0)
        most = logs.max(0)
        logs = np.log(miscoded(np.exp(logs - most), np.full(len(each), 3))) + most
        return member @ logs[doses, each]

    logs = np.concatenate([binned(rate) for rate in _RATES], 2, dtype=float)
    return log_likelihoods(logs, along.pairs).reshape(len(_RATES), -1)


def _far_out(fits: np.ndarray) -> dict[int, float]:
    """The likeliest rate of each individual whose calls rule out a usual one."""
    rate = _RATES[fits.argmax(0)]
    least = _RATES[(fits > fits.max(0) - _RULED_OUT).argmax(0)]
    usual = max(_ALIEN, TIMES_USUAL * np.median(rate) + MISCODING)
    return {column: rate[column] for column in np.flatnonzero(least > usual).tolist()}


def _fits(family: Family, sketch: DraftGroup, stride: int) -> np.ndarray:
    """(2, rates, individuals): the log-likelihoods of each rate of miscoding, and of each of foreign DNA."""
    rows, along = np.arange(0, sketch.sampled, stride), consensus(family, sketch)
    markers, states = sketch.markers[rows], from_the_others(family, sketch, along, rows)
    right = (states * family.by_state(markers, sketch.coding[rows])).sum(0) / family.genotype_counts(markers)[:, None]
    wrong = (1 - right) / np.array(family.genotype_counts(markers) - 1, np.float32)[:, None]
    fits = np.zeros((2, len(_RATES), len(family.individuals)))
    fits[0] = [np.log(right + rate * (wrong - right)).sum(0) for rate in _RATES]
    # A site with a null allele has classes that are no doses.
    rows = rows[(family.kinds[markers] == 0) & (family.alleles.classes[sketch.coding[rows]] < 3).all(1)]
    # Without heterozygotes to explain them, a line's mixed calls show as miscoding.
    if family.errors.read_model is not None and 1 in family.cross.doses and len(rows):
        sites = sketch.rows(rows)
        fits[1] = _mixture_fits(family, sites, consensus(family, sites, position=wide_bins(sites)))
    return fits


def _extra_miscoding(family: Family, fits: np.ndarray) -> np.ndarray | None:
    """Each individual's rate beyond that of the better ones; None unless the rates clearly differ.

    Calls made from a shallow sample are often wrong in runs, which at the markers' own rates pass for crossovers.
    """
    chi_square = 2 * (fits.max(0).sum() - fits.sum(1).max())
    if chi_square < _UNEVEN * fits.shape[1]:
        return None
    likelihood, prior = np.exp(fits - fits.max(0)), np.ones(len(_RATES))
    for _ in range(_ROUNDS):
        posterior = prior[:, None] * likelihood / (prior @ likelihood)
        prior = posterior.sum(1) + _PSEUDOCOUNT
    rate = _RATES @ posterior
    extra = np.zeros(len(family.genotypes.individuals), np.float32)
    extra[family.individuals] = np.clip(rate - np.quantile(rate, _BETTER), 0, _MOST_EXTRA)
    return extra


def with_misfits(family: Family, sketches: Sequence[DraftGroup]) -> tuple[Family, dict[int, Note]]:
    """The evidence with each individual's own miscoding, and notes by row for a wrong father or mixed DNA."""
    stride = sum(sketch.sampled for sketch in sketches) // (_TESTED_SITES if family.is_soft else _TESTED_CALLS) + 1
    wrong, mixed = np.sum(in_parallel(lambda sketch: _fits(family, sketch, stride), sketches), 0)
    notes = {column: Note(Reason.DEFIES_NEIGHBOURS, {"share": float(rate)}) for column, rate in _far_out(wrong).items()}
    for column, rate in _far_out(mixed).items():
        notes[column] = Note(Reason.MIXTURE, {"share": float(rate)})
    usual = ~np.isin(np.arange(len(family.individuals)), list(notes))
    if not family.is_soft:  # reads show for themselves how far to trust a sample
        others = replace(family, individuals=family.individuals[usual])
        family = family.with_errors(extra_miscoding=_extra_miscoding(others, wrong[:, usual]))
    return family, {int(family.individuals[column]): note for column, note in notes.items()}
