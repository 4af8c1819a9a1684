"""What the codes in a table or array mean: letters, numbers, probabilities, nucleotides or outbred types."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from jaxmap.errors import InputError
from jaxmap.formats import heterozygote, likeness, named
from jaxmap.formats.cells import FRACTION, Cells, is_size, number, plain_code
from jaxmap.formats.options import ReadOptions
from jaxmap.genetics.crosses import SUPPORTED, cross_named
from jaxmap.genetics.genotypes import (
    AA,
    AB,
    BB,
    FOUR_WAY_CALLS,
    LETTERS,
    MISSING,
    NOT_AA,
    NOT_BB,
    OUTBRED_CALLS,
    Genotypes,
)

# All tables here are in the form that `_folded` gives.
_MISSING = {"", "-", "--", "na", "nan", "<na>", "#na", "n", "nn", "u", "uu", "?", "??", "*", "_", "null", "none"}
_MISSING |= {"nc", "nocall", "missing", ".", "..", "\N{EN DASH}", "\N{EM DASH}"}
_MISSING |= {"---", "nd", "fail", "failed", "otv", "undetermined", "invalid"}
_MISSING |= {"uncallable", "ntc", "bad", "dupe", "short", "over", "unused", "empty"}  # KASP's
_MISSING_NUMBERS = {"9", "-9", "99", "-99", "-999"}
_STRAY = 0.002  # a number that is rarer than this, beside the commonest, is a slip
_LETTER_CALLS = {"a": AA, "h": AB, "b": BB, "c": NOT_AA, "d": NOT_BB, "aa": AA, "ab": AB, "ba": AB, "bb": BB}
_LETTER_CALLS |= {"notaa": NOT_AA, "notbb": NOT_BB}  # as R/qtl writes them
_ALLELE_PAIRS = {"00": AA, "01": AB, "10": AB, "11": BB}
_ONE_LETTER = {"AA": AA, "Aa": AB, "aA": AB, "aa": BB}
_OUTBRED = {
    spelling: (kind, call)
    for kind, calls in OUTBRED_CALLS.items()
    for code, call in calls.items()
    for spelling in (code, code[::-1])
}
_OUTBRED_DOSES = {"ll": 0, "nn": 0, "hh": 0, "lm": 2, "np": 2, "kk": 2}
DOSAGES = {"0": AA, "1": AB, "2": BB}


@lru_cache(1024)
def kind_of(cell: str, declared: frozenset[str] = frozenset()) -> str:
    """Whether a cell is "missing", a "letter" code, a "number" that may be a code, or "other"."""
    code = plain_code(cell)
    folded = _folded(code)
    if code in declared:
        return "letter" if number(code) is None else "number"
    if code == FRACTION or code in ("-1", "0", "0.5", "1", "2", "3", "4"):
        return "number"
    if folded in _LETTER_CALLS or folded in _OUTBRED or (folded in _ALLELE_PAIRS and folded != code):
        return "letter"
    if folded in _MISSING or code in _MISSING_NUMBERS:
        return "missing"
    return "letter" if named.is_plain_pair(code) else "other"


def _folded(code: str) -> str:
    """In lower case, and with nothing between two alleles."""
    code = code.replace(" / ", "/")
    if len(code) == 3 and code[1] in "/|: ":
        code = code[::2]
    return code.lower().replace("n/a", "na").replace(" ", "")


@dataclass(frozen=True)
class Decoder:
    """Turns cells, with individuals in rows, into genotypes."""

    cells: Cells
    options: ReadOptions
    place: Callable[[int, int], str]
    """Names an individual's cell at a marker, source included."""
    in_python: bool = False
    """For an array: no number is missing unless `missing=` says so, and two numbers are a doubled haploid."""

    numbers: Mapping[str, int] | None = None
    """What the table's maker means by numbers."""

    def genotypes(self, blank: Genotypes) -> Genotypes:
        """`blank` has all but the calls."""
        counts = _counts(self.cells, self.options)
        if self.options.codes:
            return replace(blank, calls=self._calls(counts, self._declared(counts)))
        kind, meanings = _coding(counts, self.options)
        if not any(_folded(code) not in _MISSING or _folded(code) == "nn" for code in counts):
            raise InputError(f"{blank.source}: every call is missing. Check the table, and the codes given as missing.")
        if kind == "numbers":
            return self._from_numbers(blank, counts)
        if kind == "outbred":
            return self._from_outbred(blank, counts)
        if kind == "alleles":
            return self.by_name(blank)
        calls = self._calls(counts, meanings)
        if not self.in_python and (other := heterozygote.linked_as_heterozygote(calls, blank.cross)):
            commonest = {meanings[code]: code for code in sorted(meanings, key=counts.__getitem__)}
            readings = [
                ",".join(f"{commonest[call]}={LETTERS[table[call]]}" for call in (AA, AB, BB))
                for table in (heterozygote.exchanged(other), range(8))
            ]
            raise InputError(
                f"{blank.source}: linked markers agree plainly better if {commonest[other]} is the heterozygote and "
                f"not {commonest[AB]}. Give --codes {readings[0]} for that, or else --codes {readings[1]}."
            )
        return replace(blank, calls=calls)

    def by_name(self, blank: Genotypes, listed: Sequence[str] | None = None) -> Genotypes:
        """For calls that are known to name their alleles."""
        counts = _counts(self.cells, self.options)
        pairs = _pairs(counts, self.options)
        self._refuse_unknown(counts, pairs)
        return named.decode(self.cells, pairs, blank, self.options, listed)

    def _calls(self, counts: Mapping[str, int], meanings: Mapping[str, int]) -> np.ndarray:
        self._refuse_unknown(counts, meanings)
        return self.cells.through(
            [meanings.get(code, MISSING) if code in counts else MISSING for code in self.cells.codes]
        )

    def _refuse_unknown(self, counts: Mapping[str, int], meanings: Mapping[str, object]) -> None:
        others = [code for code in counts if code not in meanings]
        unknown = [code for code in others if _folded(code) not in _MISSING]
        if "." in others and any(code and counts[code] > counts["."] for code in others):
            unknown.append(".")  # beside a commoner code for missing, a dot is as likely a slip or a ditto mark
        if not unknown:
            return
        code = unknown[0]
        shown = "a fraction" if code == FRACTION else f"the code {code[:40]!r}"
        rest = f" Also unknown: {', '.join(repr(other[:20]) for other in unknown[1:6])}." if unknown[1:] else ""
        known = ", ".join(sorted(other for other in counts if meanings.get(other))[:10])
        cell = self.cells.first(code)
        if self.in_python:
            remedy = "Correct it, or give missing= if it marks a missing call."
        else:
            remedy = "Correct it, or explain it with --missing, --codes (as in SS=A,SB=H,BB=B) or --phenotype-columns."
        cause = self._line_without_calls(*cell, meanings) if known else ""
        raise InputError(
            f"{self.place(*cell)}: {shown} is unknown{f' among the calls {known}' if known else ''} "
            f"({counts[code]:,} in all).{rest} {remedy}{cause}"
        )

    def _line_without_calls(self, individual: int, marker: int, meanings: Mapping[str, object]) -> str:
        """A further sentence, if a cell's whole marker or individual seems to be something else."""
        is_call = np.array([bool(meanings.get(code)) for code in self.cells.codes])
        if not is_call[self.cells.indices[:, marker]].any():
            return " That marker has no known call at all: if it is a trait or a comment, take it out of the calls."
        if not is_call[self.cells.indices[individual]].any():
            return " That individual has no known call at all: if it only describes the markers, remove it."
        return ""

    def _declared(self, counts: Mapping[str, int]) -> dict[str, int]:
        """The user's codes, which win over the usual letters. Numbers have no usual meaning beside them."""
        meanings = {}
        for code, call in (self.options.codes or {}).items():
            folded = _folded(str(call).strip())
            if folded not in _LETTER_CALLS and folded not in _MISSING:
                raise InputError(f"--codes: {call!r} is not a call. Give A, H, B, C (not A), D (not B) or - (missing).")
            meanings[plain_code(str(code))] = _LETTER_CALLS.get(folded, MISSING)
        return _spelled(counts, _LETTER_CALLS | {_folded(code): call for code, call in meanings.items()}) | meanings

    def _from_numbers(self, blank: Genotypes, counts: Mapping[str, int]) -> Genotypes:
        values = {code for code in counts if code == FRACTION or number(code) is not None}
        if self.options.cross == "cp" and "4" in values and "0" not in values:
            calls = self._calls(counts, {str(code): call for code, call in enumerate(FOUR_WAY_CALLS, 1)})
            segregation = np.full(len(blank.markers), "abxcd", object)
            return replace(
                blank,
                calls=calls,
                segregation=segregation,
                notes=(*blank.notes, "Read the codes of an R/qtl 4way cross."),
            )
        absent = set() if self.in_python else values & (_MISSING_NUMBERS | ({"-1"} if "2" in values else set()))
        values -= absent
        notes = (*blank.notes, *(f"Read {code} as missing." for code in sorted(absent)))
        meanings = dict.fromkeys(absent, MISSING)
        if FRACTION in values and not values & {"2", "-1"}:
            return self._from_probabilities(replace(blank, notes=notes), counts, meanings)
        is_makers = self.numbers is not None and "0" in values and values <= self.numbers.keys()
        coding = dict(self.numbers or {}) if is_makers else self._number_coding(values, counts, blank.source)
        calls, why = self._calls(counts, meanings | coding), ""
        if AB in coding.values() and BB in coding.values():
            linked = heterozygote.linked_as_heterozygote(calls, blank.cross)
            if other := linked or heterozygote.segregating_as_heterozygote(calls, blank.cross):
                coding = {code: int(heterozygote.exchanged(other)[call]) for code, call in coding.items()}
                calls = self._calls(counts, meanings | coding)
                why = f", since {'linkage' if linked else 'segregation'} is plainly worse the usual way"
        cross = blank.cross
        if self.in_python and cross is None and AB not in coding.values() and "2" not in values:
            cross = "dh"
        if why or not self.in_python:
            notes += (f"Read {', '.join(f'{code} as {LETTERS[call]}' for code, call in coding.items())}{why}.",)
        return replace(blank, calls=calls, cross=cross, notes=notes)

    def _number_coding(self, values: set[str], counts: Mapping[str, int], source: str) -> dict[str, int]:
        def usual(code: str) -> bool:  # a stray value must be named as unknown, not change what the others mean
            return code in values and counts[code] >= _STRAY * max(counts[value] for value in values)

        if "2" in values and "0" in values and usual("3"):
            raise InputError(
                f"{self.place(*self.cells.first('3'))}: the values go past 2, as the dosages of a polyploid do. "
                f"Only diploid crosses are supported: {SUPPORTED}. "
                "If 0 or 3 marks a missing call, give --missing (missing= in Python)."
            )
        if "-1" in values and "0" in values and "2" not in values:
            if not self.options.missing:
                missing, dosage = (
                    ("missing=-1", "M + 1") if self.in_python else ("--missing=-1", "--codes=-1=A,0=H,1=B")
                )
                raise InputError(
                    f"{source}: the values -1, 0 and 1 have two common readings. If 0 and 1 are the calls and -1 is "
                    f"missing, give {missing}. If -1, 0 and 1 are A, H and B, give {dosage}. "
                    f"If 0 is missing, give {missing[:-2]}0."
                )
            return {"-1": AA, "0": AB, "1": BB}
        if "0.5" in values and "2" not in values and usual("0.5"):
            return {"0": AA, "0.5": AB, "1": BB}
        if "2" in values and "0" not in values and usual("3"):
            return {"1": AA, "2": AB, "3": BB}
        if "2" in values and ("0" in values or "1" not in values):
            return DOSAGES
        first, second = ("1", "2") if "2" in values else ("-1", "1") if "-1" in values else ("0", "1")
        heterozygous = self.options.cross is not None and cross_named(self.options.cross).doses == (0, 1)
        return {first: AA, second: AB if heterozygous else BB}

    def _from_probabilities(self, blank: Genotypes, counts: Mapping[str, int], absent: Mapping[str, int]) -> Genotypes:
        self._refuse_unknown(counts, {**absent, **dict.fromkeys(("0", "0.5", "1", FRACTION), AA)})
        assert self.cells.fractions is not None
        exact = {"0": 0, "1": 1, FRACTION: 0}
        first = self.cells.through([exact.get(c, 0.5) if c in counts else 0.5 for c in self.cells.codes], np.float32)
        first += self.cells.fractions
        likelihoods = np.zeros((*first.shape, 3), np.float16)
        likelihoods[..., 0], likelihoods[..., 2] = first, 1 - first
        calls = (first > 0.5) * np.int8(AA) + (first < 0.5) * np.int8(BB)
        note = "Read each cell as the probability of A rather than B."
        return replace(blank, calls=calls, likelihoods=likelihoods, notes=(*blank.notes, note))

    def _from_outbred(self, blank: Genotypes, counts: Mapping[str, int]) -> Genotypes:
        meanings = {code: _OUTBRED[_folded(code)] for code in counts if _folded(code) in _OUTBRED}
        calls = self._calls(counts, {code: call for code, (_, call) in meanings.items()})
        kinds = ["", *OUTBRED_CALLS]
        kind = self.cells.through(
            [kinds.index(meanings[code][0]) if code in meanings else 0 for code in self.cells.codes]
        )
        usual = np.stack([(kind == k).sum(0) for k in range(1, len(kinds))]).argmax(0) + 1
        foreign = (kind != usual.astype(np.int8)) & (kind != 0)
        if foreign.any():
            row, column = map(int, np.unravel_index(foreign.argmax(), foreign.shape))
            raise InputError(
                f"{self.place(row, column)}: {self.cells.codes[self.cells.indices[row, column]]!r} cannot occur at a "
                f"marker whose other calls are <{kinds[usual[column]]}>. Correct it, or check --layout."
            )
        segregation = np.array(kinds, object)[usual]
        return replace(blank, calls=calls, segregation=segregation, cross=blank.cross or "cp")


def _counts(cells: Cells, options: ReadOptions) -> dict[str, int]:
    """Of the codes that occur and that the user has not called missing."""
    stated = set(map(plain_code, options.missing))
    return {code: n for code, n in zip(cells.codes, cells.counts.tolist(), strict=True) if n and code not in stated}


def _pairs(counts: Mapping[str, int], options: ReadOptions) -> dict[str, named.Pair]:
    """A dash may be a deletion, which only its marker can tell."""
    called = {code: n for code, n in counts.items() if _folded(code) not in _MISSING - {"-", "--"}}
    return named.pairs_of(called, options.missing)


def _coding(counts: Mapping[str, int], options: ReadOptions) -> tuple[str, dict[str, int]]:
    """The kind that explains most cells: "numbers", "letters", "outbred" or "alleles", with the letters' meanings."""
    called = {code: n for code, n in counts.items() if _folded(code) not in _MISSING or _folded(code) == "nn"}

    def cells(codes: Iterable[str]) -> int:
        return sum(called.get(code, 0) for code in codes)

    numbers = [code for code in called if code == FRACTION or number(code) is not None]
    if 2 * cells(numbers) > cells(called) and not {"00", "01"} & set(called):
        return "alleles" if 2 * cells(filter(is_size, numbers)) > cells(numbers) else "numbers", {}
    if {"Aa", "aA"} & set(called) and not any("b" in code.lower() for code in called):
        return "letters", _ONE_LETTER
    letters = max(
        (_spelled(called, known) for known in (_LETTER_CALLS, _ALLELE_PAIRS, _two_letters(called))), key=cells
    )
    absent, pairs = cells(code for code in called if _folded(code) == "nn"), _pairs(counts, options)
    explained = {
        "letters": cells(letters) + absent,
        "outbred": cells(code for code in called if _folded(code) in _OUTBRED),
        "alleles": (cells(pairs) + absent) * (1 - _STRAY),  # a stray AC among AA, AB and BB is a slip
    }
    return max(explained, key=explained.__getitem__), letters


def initials(cells: Sequence[str]) -> frozenset[str]:
    """Those of some cells, not all calls, that are spelled with the two letters of the commonest."""
    commonest = [cell for cell, _ in Counter(cell for cell in cells if kind_of(cell) != "missing").most_common(3)]
    known = _two_letters(commonest) or _two_letters(commonest[:2])
    return frozenset(cell for cell in set(cells) if _folded(cell) in known)


def _two_letters(codes: Iterable[str]) -> dict[str, int]:
    """R/qtl spells calls with the parents' initials, as in SS, SB, BB and "not SS". The first parent's leads."""
    words = sorted({word for code in codes if (word := _folded(code).removeprefix("not")) != "nn"})
    letters = "".join(dict.fromkeys("".join(sorted(words, key=lambda word: word[:1] == word[1:]))))
    if len(letters) != 2 or not letters.isalpha() or {len(word) for word in words} != {2}:
        return {}
    if not letters.strip("acgt") or all(word in _OUTBRED for word in words):
        return {}
    a, b = letters[0], letters[1]
    return {a + a: AA, a + b: AB, b + a: AB, b + b: BB, f"not{a}{a}": NOT_AA, f"not{b}{b}": NOT_BB}


def _spelled(codes: Iterable[str], meanings: Mapping[str, int]) -> dict[str, int]:
    """Meanings by folded code, as meanings by the codes that occur."""
    return {code: meanings[_folded(code)] for code in codes if _folded(code) in meanings}


def mostly_unknown(cells: Cells, options: ReadOptions) -> bool:
    if options.codes or options.missing or options.cross == "cp":
        return False
    counts = _counts(cells, options)
    kind, letters = _coding(counts, options)
    known = _pairs(counts, options) if kind == "alleles" else letters
    return (
        2 * sum(n for code, n in counts.items() if kind_of(code) == "other" and code not in known) > cells.counts.sum()
    )


def likeness_of(cells: Cells, options: ReadOptions) -> likeness.Likeness:
    """What some of the cells say about the layout, before it is known and they can be decoded."""
    some, counts = cells.sample(likeness.SAMPLED_LINES), _counts(cells, options)
    kind, letters = ("declared", {}) if options.codes else _coding(counts, options)
    if kind == "alleles":
        pairs = _pairs(counts, options)
        alleles = [[a for a in pairs.get(code, ()) if a not in ("", "-")] for code in some.codes]
        ranked = list(dict.fromkeys(allele for code in np.argsort(-some.counts) for allele in alleles[code]))
        bit = {allele: 1 << rank % 63 for rank, allele in enumerate(ranked)}
        sets = some.through([sum({bit[allele] for allele in pair}) for pair in alleles], np.int64)
        if (by_alleles := likeness.of_alleles(sets)).clear:
            return by_alleles
        doses = [pair.count(ranked[0]) if pair else np.nan for pair in alleles]
    else:
        meant = [_folded(str((options.codes or {}).get(code, code))) for code in some.codes]
        doses = [_dose(code, folded, letters) for code, folded in zip(some.codes, meant, strict=True)]
    values = some.through(np.where([code in counts for code in some.codes], doses, np.nan), np.float32)
    return likeness.of_doses(values if some.fractions is None else values + some.fractions)


def _dose(code: str, folded: str, letters: Mapping[str, int]) -> float:
    """A number that rises from one homozygote to the other, or NaN."""
    if call := letters.get(code) or _LETTER_CALLS.get(folded):
        return likeness.DOSE_OF_CALL[call]
    if folded in _OUTBRED and code not in ("NN", "N/N"):
        return _OUTBRED_DOSES.get(folded, 1)
    value = 0 if code == FRACTION else number(code)
    return value if value is not None and -1 <= value <= 4 else np.nan
