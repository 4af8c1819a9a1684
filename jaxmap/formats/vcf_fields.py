"""The samples' fields in a block of VCF records, parsed by NumPy so that no Python runs for each cell."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NoReturn

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.formats.cells import KEY_BYTES, keys_of
from jaxmap.formats.sites import Observed
from jaxmap.formats.vcf_records import Record

_LONGEST_NUMBER = 32
_CALL = re.compile(r"[/|]?(\d+|\.)(?:[/|](\d+|\.))?([/|][\d./|]*)?")
_PASSED = np.array([b"PASS", b"pass", b".", b""], "S8").view("<u8")
_UNLISTED = -30.0  # log10 likelihood of a genotype with an allele that a sample's local ones leave out


@lru_cache(256)
def _places(keys: str) -> dict[str, int]:
    return {key: place for place, key in enumerate(keys.split(":"))}


def has_evidence(record: Record) -> bool:
    return not _places(record.keys).keys().isdisjoint(("GT", "AD", "LAD", "CATG", "PL", "LPL", "GL", "GP", "DS"))


class Fields:
    """A cell is fields between colons, and a field is values between commas. `rows` always picks records."""

    def __init__(self, records: Sequence[Record]) -> None:
        self._records = records
        self._data = ("\t".join(record.cells for record in records) + "\t").encode() + bytes(_LONGEST_NUMBER)
        data = np.frombuffer(self._data, np.uint8)
        ends = np.flatnonzero((data == ord("\t")) | (data == ord(":")) | (data == ord(",")))
        marks = data[ends]
        last_values = np.flatnonzero(marks != ord(","))
        # Each array gives where its items start in the one before, and then where the last one ends.
        self._values = np.concatenate([[0], ends + 1])
        self._fields = np.concatenate([[0], last_values + 1])
        cells = np.concatenate([[0], np.flatnonzero(marks[last_values] == ord("\t")) + 1])
        self._first, self._count = cells[:-1].reshape(len(records), -1), np.diff(cells).reshape(len(records), -1)
        self._format_of, formats = pd.factorize(np.array([record.keys for record in records], object))
        self._formats = list(map(_places, formats))
        too_many = self._count.max(1) > np.array([keys.count(":") + 1 for keys in formats])[self._format_of]
        if too_many.any():
            self._misfit(int(too_many.argmax()))

    def observed(self, rows: np.ndarray, alleles: int) -> Observed:
        """For records with that many alleles."""
        pairs, depths, logs = self._pairs(rows, alleles), self._depths(rows, alleles), self._logs(rows, alleles)
        if (depth := self._words("DP", rows)) is not None:
            pairs[depth == ord("0")] = -1
        if (filters := self._words("FT", rows)) is not None:
            failed = ~np.isin(filters, _PASSED)
            for values, nothing in ((pairs, -1), (depths, -1), (logs, np.nan)):
                if values is not None:
                    values[failed] = nothing
        return Observed(pairs, depths, logs)

    def _pairs(self, rows: np.ndarray, alleles: int) -> np.ndarray:
        """A haploid call counts as a homozygote."""
        if (words := self._words("GT", rows)) is None:
            return np.full((len(rows), self._first.shape[1], 2), -1, np.int8)
        which, distinct = pd.factorize(words.ravel())
        pairs = np.empty((len(distinct), 2), np.int8)
        for index, word in enumerate(distinct.view("S8").tolist()):
            call = _CALL.fullmatch(word.decode(errors="replace").strip() or ".")
            numbers = [-1 if allele == "." else int(allele) for allele in (call[1], call[2] or call[1])] if call else []
            if call and not call[3] and max(numbers) < alleles:
                pairs[index] = numbers
                continue
            row = rows[(which == index).argmax() // words.shape[1]]
            if not call:
                self._misfit(row)
            raise InputError(
                f"{self._records[row].place}: a call has more than two alleles. Polyploids are not supported; "
                "if the species pairs like a diploid, call the genotypes again with ploidy 2."
                if call[3]
                else f"{self._records[row].place}: a call names an allele that REF and ALT do not list. Correct it."
            )
        return pairs.take(which, 0).reshape(*words.shape, 2)

    def _depths(self, rows: np.ndarray, alleles: int) -> np.ndarray | None:
        """An AD of another length, such as VarScan's one number, is not the standard field."""
        depths = self._numbers("AD", rows, alleles)
        if (by_base := self._numbers("CATG", rows, 4)) is not None:
            spelled = [self._records[row].alleles.upper().split(",") for row in rows]
            bases = np.array([["CATG".find(base) if len(base) == 1 else -1 for base in site] for site in spelled])
            by_base[(bases < 0).any(1)] = np.nan
            depths = _either(depths, np.take_along_axis(by_base, bases[:, None], 2))
        if (local := self._numbers("LAD", rows, alleles, exactly=False)) is not None:
            spread = _spread(local, self._local_alleles(rows, alleles), 0)
            depths = _either(depths, np.where(np.isnan(local[..., :1]), np.nan, spread))
        return None if depths is None else np.fmax(np.minimum(depths, 2**30), -1).astype(np.int32)

    def _logs(self, rows: np.ndarray, alleles: int) -> np.ndarray | None:
        """From the first of PL, GL, LPL, GP and DS that a cell has."""
        high, low = np.tril_indices(alleles)  # VCF's order of genotypes
        logs = None
        for key in ("PL", "GL", "LPL", "GP", "DS"):
            if key == "DS":
                dose = self._numbers(key, rows, 1) if alleles == 2 else None
                values = None if dose is None else np.maximum(1 - abs(dose - np.arange(3, dtype=np.float32)), 0)
            else:
                values = self._numbers(key, rows, len(low), exactly=False)
            if values is None:
                continue
            if key == "GL":
                values = np.maximum(values, -1e6)
            elif key.endswith("PL") or np.nanmax(values, initial=0) > 1.01:  # before VCF 4.3, GP too was Phred-scaled
                values = np.minimum(values, 1e7) * np.float32(-0.1)
            else:
                values = np.log10(np.maximum(values, 1e-30))
            if key == "LPL":
                local = self._local_alleles(rows, alleles)
                larger, smaller = (
                    np.maximum(local[..., high], local[..., low]),
                    np.minimum(local[..., high], local[..., low]),
                )
                genotypes = np.where(smaller < 0, -1, larger * (larger + 1) // 2 + smaller)
                values = np.where(np.isnan(values[..., 2:3]), np.nan, _spread(values, genotypes, _UNLISTED))
            elif (haploid := np.isnan(values[..., alleles]) & ~np.isnan(values[..., alleles - 1])).any():
                given = values[haploid][:, :alleles]
                is_flat = (given == given[:, :1]).all(1, keepdims=True)
                values[haploid] = np.where((high == low) | is_flat, given[:, high], -1e6)
            logs = _either(logs, values)
            if key == "PL" and not np.isnan(values[..., 0]).any():
                break
        return logs

    def _local_alleles(self, rows: np.ndarray, alleles: int) -> np.ndarray:
        """(rows, samples, alleles): REF, then those that LAA lists, then -1."""
        local = np.full((len(rows), self._first.shape[1], alleles), -1)
        if (listed := self._numbers("LAA", rows, alleles - 1, exactly=False)) is not None:
            local[..., 1:] = np.where((listed >= 1) & (listed < alleles), listed, -1)
        local[..., 0] = 0
        return local

    def _field(self, key: str, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """For each cell, the index of the field's first value and its number of values."""
        place = np.array([keys.get(key, -1) for keys in self._formats])[self._format_of[rows], None]
        if (place < 0).all():
            return None
        which = slice(None) if len(rows) == len(self._records) else rows
        present = (place < self._count[which]) & (place >= 0)
        field = self._first[which] + place * present
        first = self._fields.take(field)
        return first, (self._fields[1:].take(field) - first) * present

    def _words(self, key: str, rows: np.ndarray) -> np.ndarray | None:
        """The start of each cell's field, as the integer that its bytes spell."""
        if (field := self._field(key, rows)) is None:
            return None
        starts, lengths = self._extent(*field)
        return keys_of(self._data, starts, np.minimum(lengths, KEY_BYTES))

    def _extent(self, values: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        starts = self._values.take(values, mode="clip")
        return starts, (self._values[1:].take(values, mode="clip") - starts - 1) * (present > 0)

    def _numbers(self, key: str, rows: np.ndarray, width: int, exactly: bool = True) -> np.ndarray | None:
        """float32 (rows, samples, width), NaN where missing. Fewer values are padded, unless it must be `exactly`."""
        if (field := self._field(key, rows)) is None:
            return None
        first, count = field
        count *= count == width if exactly else count <= width
        numbers = np.full((*first.shape, width), np.nan, np.float32)
        for place in range(count.max()):
            starts, lengths = self._extent(first + place, count > place)
            if lengths.max() <= KEY_BYTES:
                which, distinct = pd.factorize(keys_of(self._data, starts, lengths).ravel())
                texts = distinct.view("S8")
            else:
                windows = np.lib.stride_tricks.sliding_window_view(np.frombuffer(self._data, np.uint8), _LONGEST_NUMBER)
                spelled = windows[starts.ravel()] * (np.arange(_LONGEST_NUMBER) < lengths.reshape(-1, 1))
                which, texts = np.arange(starts.size), spelled.view(f"S{_LONGEST_NUMBER}").ravel()
            texts = np.where((texts == b".") | (texts == b""), b"nan", texts)
            try:
                parsed = np.clip(texts.astype(float), -1e30, 1e30).astype(np.float32)
            except ValueError:
                wrong = pd.to_numeric(np.char.decode(texts, errors="replace"), errors="coerce")
                self._misfit(rows[(np.isnan(wrong) & (texts != b"nan"))[which].argmax() // first.shape[1]])
            numbers[..., place] = parsed.take(which).reshape(first.shape)
        return numbers

    def _misfit(self, row: int) -> NoReturn:
        record = self._records[row]
        raise InputError(
            f"{record.place}: a sample's field does not fit the FORMAT {record.keys[:60]!r}. Correct it."
        ) from None


def _either(first: np.ndarray | None, second: np.ndarray) -> np.ndarray:
    """For each cell, the first's values if it has them."""
    return second if first is None else np.where(np.isnan(first[..., :1]), second, first)


def _spread(values: np.ndarray, places: np.ndarray, otherwise: float) -> np.ndarray:
    """Values moved to their places on the last axis. Those whose place is -1 are left out."""
    spread = np.full((*values.shape[:2], values.shape[2] + 1), otherwise, np.float32)
    np.put_along_axis(spread, places, values, 2)
    return spread[..., :-1]
