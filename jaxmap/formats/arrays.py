"""Genotypes from what a Python caller holds: NumPy, JAX or masked arrays, and DataFrames."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.formats import likeness, limits, lookalikes, orientation, text
from jaxmap.formats.cells import CellCollector, evenly_spread, row_blocks
from jaxmap.formats.codes import Decoder, likeness_of
from jaxmap.formats.evidence import calls_from_likelihoods, capped_reads, likelihoods_from_reads
from jaxmap.formats.margins import NAME_ROLES, role_of
from jaxmap.formats.options import IN_ROWS, ReadOptions, as_strings, parent_samples
from jaxmap.formats.parents import split_parents
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.genotypes import Genotypes

_ARRAY, _FRAME = "the array", "the DataFrame"
_SHAPES = "(individuals, markers) for calls, (individuals, markers, 2) for read counts or (..., 3) for likelihoods"


def as_genotypes(
    M: Any,
    *,
    cross: str | None = None,
    missing: Any = None,
    reads: Any = None,
    likelihoods: Any = None,
    parents: Sequence[Any] | None = None,
    layout: str | None = None,
) -> Genotypes:
    """`M`, with individuals in rows and markers in columns, as `Genotypes`. No argument is changed.

    NaN, a mask and the codes in `missing` are missing calls. `reads` (individuals, markers, 2) or `likelihoods`
    (individuals, markers, 3) replace the calls as evidence; either may also be given as `M`, or with `M=None`.
    `parents` names two rows, or two lists of rows. A bare array's rows and columns are named by their indices.
    An array that plainly has its markers in rows is refused, unless `layout` says which way round it is.
    """
    options = ReadOptions(
        cross=None if cross is None else cross_named(cross).name,
        parents=parent_samples(parents),
        missing=as_strings(missing.tolist() if hasattr(missing, "tolist") else missing),
        layout=layout,
    )
    if isinstance(M, str | bytes) or hasattr(M, "__fspath__"):
        raise InputError(f"{M!r} is a name, not genotypes. Pass jaxmap.read({M!r}).")
    if not isinstance(M, Genotypes | pd.DataFrame | None):
        M = _array(M, _ARRAY)
        if M.ndim == 3 and M.shape[2] in (2, 3) and reads is None and likelihoods is None:
            M, reads, likelihoods = (None, M, None) if M.shape[2] == 2 else (None, None, M)
    if reads is not None and likelihoods is not None:
        raise InputError("Give reads or likelihoods, not both: they are the same evidence twice.")

    genotypes = None if M is None else _from_calls(M, options)
    if reads is not None or likelihoods is not None:
        genotypes = _with_evidence(genotypes, reads, likelihoods, options)
    if genotypes is None:
        raise InputError(f"No genotypes were given. Pass an array of shape {_SHAPES}.")
    return split_parents(replace(genotypes, cross=options.cross or genotypes.cross), options.parents)


def _array(values: Any, source: str) -> np.ndarray:
    try:
        return values if np.ma.isMaskedArray(values) else np.asarray(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{source}: cannot be made an array ({error}). Its shape must be {_SHAPES}.") from None


def _check_shape(shape: tuple[int, ...], trailing: tuple[int, ...], source: str) -> None:
    if len(shape) < 2 or shape[2:] != trailing or 0 in shape:
        raise InputError(f"{source}: has shape {shape}. It must be {_SHAPES}, and not empty.")


def _indices_as_names(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    return text.numbered("", shape[0], first=0), text.numbered("", shape[1], first=0)


def _from_calls(M: Genotypes | pd.DataFrame | np.ndarray, options: ReadOptions) -> Genotypes:
    if isinstance(M, Genotypes):
        if options.missing:
            raise InputError(f"{M.source}: its calls are already decoded. Give missing= to jaxmap.read instead.")
        return M
    source = _FRAME if isinstance(M, pd.DataFrame) else _ARRAY
    _check_shape(M.shape, (), source)
    corner = ""
    if isinstance(M, pd.DataFrame):
        if M.shape[1] > 1 and role_of(str(M.columns[0])) in NAME_ROLES:
            M = M.iloc[:, 1:].set_axis(M.iloc[:, 0])
        M = M.T if options.layout == IN_ROWS else M
        corner = str(M.index.name or "")
        individuals = text.sample_names(map(str, M.index), source, "row", range(len(M)))
        markers = text.unique_names(map(str, M.columns), "marker", source, "column", range(M.shape[1]))
        values = M.to_numpy()
    else:
        values = M.T if options.layout == IN_ROWS else M
        individuals, markers = _indices_as_names(values.shape)
    limits.check_size(len(individuals), len(markers), source)
    if values.dtype.kind in "cmM" or values.dtype.names:
        raise InputError(f"{source}: holds {values.dtype}. Calls must be real numbers or letters.")

    def place(row: int, column: int) -> str:
        return f"{source}, row {individuals[row]}, column {markers[column]}"

    collector = CellCollector(len(markers), place)
    for rows in row_blocks(values):
        collector.add_values(_unmasked(values[rows]))
    cells = collector.finish()
    notes = []
    if options.layout is None:
        signs = orientation.Signs(corner, markers.tolist(), individuals.tolist(), likeness_of(cells, options))
        notes = orientation.check_array(signs, source)
    if source == _FRAME and cells.are_numbers:
        for names, what in ((markers, "markers"), (individuals, "individuals")):
            notes += lookalikes.doubt_names(names.tolist(), what, "drop them", options.parent_names)
    blank = Genotypes(np.zeros((0, 0), np.int8), markers, individuals, options.cross, source=source)
    genotypes = Decoder(cells, options, place, in_python=True).genotypes(blank)
    return replace(genotypes, notes=(*genotypes.notes, *notes))


def _unmasked(block: np.ndarray) -> np.ndarray:
    """In a type that pandas can factorise, with NaN where masked."""
    data = np.ma.getdata(block)
    data = data.astype(str).astype(object) if data.dtype.kind in "SUT" else data
    data = data if data.dtype == object else data.astype(np.float64)
    return np.where(np.ma.getmaskarray(block), np.nan, data) if np.ma.is_masked(block) else data


def _with_evidence(genotypes: Genotypes | None, reads: Any, likelihoods: Any, options: ReadOptions) -> Genotypes:
    counted = reads is not None
    source, width = ("the read counts", 2) if counted else ("the likelihoods", 3)
    values = _array(reads if counted else likelihoods, source)
    _check_shape(values.shape, (width,), source)
    values = values.swapaxes(0, 1) if options.layout == IN_ROWS else values
    limits.check_size(values.shape[0], values.shape[1], source)
    if genotypes is not None and genotypes.calls.shape != values.shape[:2]:
        raise InputError(
            f"{source}: have shape {values.shape}, but the calls have {genotypes.calls.shape}. Match them."
        )
    calls, evidence = _compacted(values, counted, options, source)
    if genotypes is None:
        individuals, markers = _indices_as_names(values.shape)
        notes = []
        if options.layout is None:
            doses = likeness.DOSE_OF_CALL[calls[evenly_spread(calls.shape, likeness.SAMPLED_LINES)]]
            signs = orientation.Signs("", markers.tolist(), individuals.tolist(), likeness.of_doses(doses))
            notes = orientation.check_array(signs, source)
        genotypes = Genotypes(calls, markers, individuals, notes=tuple(notes), source=source)
    elif genotypes.source in (_ARRAY, _FRAME):
        genotypes = replace(genotypes, cross=None)  # two values in the calls say nothing once reads replace them
    return replace(
        genotypes, calls=calls, reads=evidence if counted else None, likelihoods=None if counted else evidence
    )


def _compacted(values: np.ndarray, counted: bool, options: ReadOptions, source: str) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest calls, and the reads or likelihoods as `Genotypes` holds them."""
    if values.dtype.kind not in "biufV" or values.dtype.names:
        raise InputError(f"{source}: hold {values.dtype}. They must be real numbers.")
    evidence = np.empty(values.shape, np.uint8 if counted else np.float16)
    calls = np.empty(values.shape[:2], np.int8)
    absent = pd.to_numeric(list(options.missing), errors="coerce")
    for rows in row_blocks(values):
        block = _unmasked(values[rows])
        block[(np.isnan(block) | np.isin(block, absent)).any(-1)] = 0
        wrong = (block < 0) | np.isinf(block) | (counted & (block != np.floor(block)))
        if wrong.any():
            row, column, _ = np.argwhere(wrong)[0]
            remedy = (
                "Counts are whole numbers from 0" if counted else "Give likelihoods, not logs: 10**GL or 10**(-PL/10)"
            )
            raise InputError(
                f"{source}, row {rows.start + row}, column {column}: {block[row, column].tolist()} cannot be. "
                f"{remedy}; missing= names a code for missing."
            )
        if counted:
            evidence[rows] = capped_reads(block)
            calls[rows] = calls_from_likelihoods(likelihoods_from_reads(evidence[rows]))
        else:
            largest = block.max(-1, keepdims=True)
            if values.dtype.kind in "iu" and largest.max() > 1:
                raise InputError(
                    f"{source}: are whole numbers, as PL is. Give 10**(-PL/10), or floats if they are not PL."
                )
            evidence[rows] = np.divide(block, largest, out=np.ones_like(block), where=largest > 0)
            calls[rows] = calls_from_likelihoods(evidence[rows])
    return calls, evidence
