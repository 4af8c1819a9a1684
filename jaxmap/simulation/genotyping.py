"""From inherited states to the calls and reads that a laboratory reports, a block of individuals at a time."""

from __future__ import annotations

import numpy as np

from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.genotypes import MISSING, Genotypes
from jaxmap.simulation.assay import FATHER, INBRED, MOTHER, PROGENY, Assay, looked_up
from jaxmap.simulation.design import Design
from jaxmap.simulation.reads import Sequencer, unevenness

_BLOCK_CELLS = 2**21


def _blocks(rows: int, columns: int) -> list[slice]:
    step = max(1, _BLOCK_CELLS // columns)
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def _unlinked_states(rng: np.random.Generator, design: Design, shape: tuple[int, int]) -> np.ndarray:
    if design.outbred:
        return rng.choice(PROGENY, shape)
    cross = cross_named(design.cross)
    return rng.choice(INBRED[list(cross.doses)], shape, p=cross.start)


def codominant_calls(
    rng: np.random.Generator, design: Design, assay: Assay, states: np.ndarray, order: np.ndarray, junk: np.ndarray
) -> np.ndarray:
    """Progeny, selfs, strangers and repeats, in that order."""
    calls = np.empty((design.samples, design.markers), np.int8)
    for rows in _blocks(*states.shape):
        block = states[rows].take(order, axis=1)
        block[:, junk] = _unlinked_states(rng, design, (len(block), junk.sum()))
        calls[rows] = looked_up(assay.shown, block)
    strangers = calls[len(states) : len(states) + design.strangers]
    for rows in _blocks(*strangers.shape):
        shape = strangers[rows].shape
        # An outbred stranger draws any two alleles, so it can show genotypes that these parents cannot give.
        free = design.outbred and not design.coded
        strangers[rows] = looked_up(
            assay.shown, rng.integers(16, size=shape) if free else _unlinked_states(rng, design, shape)
        )
    calls[design.samples - design.repeats :] = calls[: design.repeats]
    return calls


def observe(
    rng: np.random.Generator,
    design: Design,
    assay: Assay,
    sequencer: Sequencer | None,
    true_calls: np.ndarray,
    rates: np.ndarray,
) -> tuple[np.ndarray, np.ndarray | None]:
    """The calls and reads as observed. Recodes `true_calls` in place as they are scored, to spare a copy."""
    calls = np.empty_like(true_calls)
    reads = np.empty((*calls.shape, 2), np.uint8) if sequencer else None
    by_individual, by_marker = (unevenness(rng, design.uneven_missing, count) for count in calls.shape)
    # On the scale of a hazard no rate passes 1. Rescaling restores the mean that the bend would lower.
    by_marker *= _hazard(design.missing, by_individual, by_marker)
    depths = (design.depth or 0) * unevenness(rng, design.uneven_depth, len(calls))
    for rows in _blocks(*calls.shape):
        block = assay.miscoded(rng, true_calls[rows], rates)
        hazard = np.outer(by_individual[rows].astype(np.float32), by_marker.astype(np.float32))
        block[rng.standard_exponential(block.shape, np.float32) < hazard] = MISSING
        if sequencer and reads is not None:
            reads[rows] = sequencer.reads(rng, block, depths[rows])
            calls[rows] = sequencer.calls(reads[rows])
        else:
            calls[rows], true_calls[rows] = looked_up(assay.scored, block), looked_up(assay.scored, true_calls[rows])
    return calls, reads


def _hazard(missing: float, by_individual: np.ndarray, by_marker: np.ndarray) -> float:
    """The scale at which the mean of 1 - exp(-scale × factors) is `missing`, by Newton's method from below."""
    levels = (np.arange(200) + 0.5) / 200
    rows, columns = (np.quantile(factor, levels, method="inverted_cdf") for factor in (by_individual, by_marker))
    factors, scale = np.outer(rows, columns), 0.0
    for _ in range(60):
        kept = np.exp(-scale * factors)
        if (excess := kept.mean() - (1 - missing)) < 1e-12:
            break
        scale += excess / (factors * kept).mean()
    return min(scale, 1e30)


def parental_genotypes(
    rng: np.random.Generator, design: Design, assay: Assay, sequencer: Sequencer | None, markers: np.ndarray
) -> Genotypes | None:
    if not sequencer and not design.snps:
        return None
    calls, reads = assay.shown[:, [MOTHER, FATHER] if design.outbred else INBRED[::2]].T.copy(), None
    if sequencer:
        reads = sequencer.reads(rng, calls, np.full(2, design.parent_depth))
        calls = sequencer.calls(reads)
    return Genotypes(calls, markers, np.array(["P1", "P2"], object), reads=reads)
