"""R/qtl2: a YAML or JSON control file with its tables, or a zip file of them."""

from __future__ import annotations

import re
import zipfile
from itertools import repeat
from pathlib import Path

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.formats import limits, text, workbook
from jaxmap.formats.marker_rows import Codes
from jaxmap.formats.options import ReadOptions
from jaxmap.formats.rqtl2_bundle import Bundle, control_files
from jaxmap.genetics.genotypes import AA, AB, BB, MISSING, NOT_AA, NOT_BB, Genotypes
from jaxmap.runtime.spreadsheet import unguarded

CROSS_OF_TYPE = {"bc": "bc", "f2": "f2", "riself": "ril", "risib": "risib", "dh": "dh", "haploid": "hap", "ail": "ail"}
_DEFAULT_CODES = {"A": "1", "H": "2", "B": "3", "D": "4", "C": "5"}
_CALLS = {"0": MISSING, "1": AA, "2": AB, "3": BB, "4": NOT_BB, "5": NOT_AA}
_UNKNOWN = -1
_MOST_UNKNOWN = 0.15  # past this share, a code is missing from the control file rather than meant as missing
_LONGEST_MBP = 10_000


def recognises(path: Path, head: str) -> bool:
    if not head.startswith(text.ZIP_START):
        return bool(re.search(r"""(?m)(^|[{,])[ \t]{0,16}["']?crosstype["']? ?:""", head))
    try:
        with zipfile.ZipFile(path) as archive:
            return bool(control_files(archive)) and not workbook.is_workbook(path)
    except text.ZIP_FAULTS:
        return path.suffix.lower() == ".zip"


def read(path: Path, options: ReadOptions) -> Genotypes:
    bundle = Bundle(path)
    stated = bundle.setting("crosstype").lower()
    if stated not in CROSS_OF_TYPE:
        raise InputError(
            f"{path}: crosstype is {stated[:30]!r}. "
            f"Only crosses of two founders are supported: {', '.join(CROSS_OF_TYPE)}."
        )
    notes: list[str] = []
    calls, individuals, markers = _calls(bundle, _codes(bundle, stated, options), notes)
    phenotypes = _joined([_table(bundle, key, bundle.listed(key), individuals) for key in ("pheno", "covar")])
    cross: str | None = CROSS_OF_TYPE[stated]
    if (sex := _coded(bundle, "sex", phenotypes)) is not None:
        phenotypes["sex"] = sex
    direction = _coded(bundle, "cross_info", phenotypes)
    if cross == "ail":
        cross = _intercross(direction, notes)
    elif direction is not None:
        phenotypes["pgm"] = direction
    return Genotypes(
        calls,
        markers,
        individuals,
        cross=cross,
        positions=_positions(bundle, markers, notes),
        phenotypes=phenotypes.fillna("").astype(str).reset_index(drop=True) if phenotypes.shape[1] else None,
        notes=tuple(notes),
        source=str(path),
    )


def named_files(path: Path) -> list[Path]:
    """If `path` is a control file, the tables that it names."""
    head = text.head(path)
    if head.startswith(text.ZIP_START) or not recognises(path, head):
        return []
    bundle = Bundle(path)
    names = [name for key in ("geno", "gmap", "pmap", "pheno", "covar", "phenocovar") for name in bundle.listed(key)]
    return [path.parent / name for name in names]


def _absent(bundle: Bundle) -> list[str]:
    return ["", "NA", "-", "NaN", "N/A", "n/a", *bundle.listed("na.strings")]


def _codes(bundle: Bundle, crosstype: str, options: ReadOptions) -> Codes:
    numbers = bundle.pairs("genotypes") or _DEFAULT_CODES
    if wrong := set(numbers.values()) - _CALLS.keys():
        raise InputError(f"{bundle.path}: genotypes has the value {min(wrong)[:30]!r}. Give each code one of 1 to 5.")
    two_states = crosstype not in ("bc", "f2", "ail") and "3" not in numbers.values()
    calls = {code: BB if two_states and number == "2" else _CALLS[number] for code, number in numbers.items()}
    return Codes(dict.fromkeys(_absent(bundle), MISSING) | calls, options)


def _names(cells: list[str], kind: str, place: str) -> np.ndarray:
    return text.unique_names((unguarded(cell.strip()) for cell in cells), kind, place)


def _calls(bundle: Bundle, codes: Codes, notes: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Calls, individuals and markers of the genotype files, joined by individual."""
    transposed = bundle.is_transposed("geno")
    parts, unknown = [], ""
    for name in dict.fromkeys(bundle.listed("geno")):
        rows = bundle.rows(name)
        header, labels, decoded = next(rows)[1:], [], []
        for label, *cells in rows:
            labels.append(label)
            limits.check_size(*((len(header), len(labels)) if transposed else (len(labels), len(header))), bundle.path)
            row = np.fromiter(map(codes.get, cells, repeat(_UNKNOWN)), np.int8, len(cells))
            for index in np.flatnonzero(row == _UNKNOWN):
                if codes.knows(code := cells[index].strip()):
                    row[index] = codes[cells[index]] = codes[code]
                elif not unknown:
                    unknown = f"{code[:30]!r} in row {label[:60]!r}, column {header[index][:60]!r} of {name}"
            decoded.append(row)
        block = np.array(decoded, np.int8).reshape(len(labels), len(header))
        along, across, block = (header, labels, block.T) if transposed else (labels, header, block)
        parts.append((_names(along, "individual", bundle.place(name)), across, block))
    individuals = pd.Index(list(dict.fromkeys(name for ids, _, _ in parts for name in ids)), dtype=object)
    markers = _names([name for _, names, _ in parts for name in names], "marker", str(bundle.path))
    if not (len(individuals) and len(markers)):
        raise InputError(f"{bundle.path}: the geno files hold no calls. Check that they are whole.")
    limits.check_size(len(individuals), len(markers), bundle.path)
    calls, start = np.zeros((len(individuals), len(markers)), np.int8), 0
    for ids, names, block in parts:
        calls[individuals.get_indexer(ids), start : start + len(names)] = block
        start += len(names)
    if unknown:
        strange = calls == _UNKNOWN
        cause = f"{strange.sum():,} calls have a code that the control file does not list, such as {unknown}"
        if strange.sum() > _MOST_UNKNOWN * np.count_nonzero(calls):
            raise InputError(f"{bundle.path}: {cause}. Add it under genotypes or na.strings.")
        calls[strange] = MISSING
        notes.append(f"{cause}. As in R/qtl2, they are missing.")
    return calls, individuals.to_numpy(), markers


def _frame(bundle: Bundle, key: str, name: str, kind: str) -> pd.DataFrame:
    """A table as text, indexed by its first column."""
    rows = list(bundle.rows(name))
    header, *body = [list(column) for column in zip(*rows, strict=True)] if bundle.is_transposed(key) else rows
    absent = set(_absent(bundle))
    return pd.DataFrame(
        [[None if cell in absent else unguarded(cell) for cell in map(str.strip, row[1:])] for row in body],
        index=pd.Index(_names([row[0] for row in body], kind, bundle.place(name)), dtype=object),
        columns=_names(header[1:], "column", bundle.place(name)),
        dtype=object,
    )


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(tables, axis=1)
    return table.loc[:, ~table.columns.duplicated()].copy()


def _table(bundle: Bundle, key: str, names: list[str], individuals: np.ndarray | pd.Index) -> pd.DataFrame:
    index = pd.Index(individuals, dtype=object)
    tables = [_frame(bundle, key, name, "individual") for name in dict.fromkeys(names)]
    for name, table in zip(dict.fromkeys(names), tables, strict=True):
        if not table.index.isin(index).any():
            raise InputError(f"{bundle.place(name)}: shares no individual with the genotypes. Make the ids agree.")
    return _joined([pd.DataFrame(index=index), *(table.reindex(index) for table in tables)])


def _coded(bundle: Bundle, key: str, phenotypes: pd.DataFrame) -> pd.Series | None:
    """The sex or the cross information: a covariate or a file, with the meanings of its codes."""
    meanings = {"file": bundle.setting(key)} if isinstance(bundle.settings.get(key), str) else dict(bundle.pairs(key))
    covariate, file = meanings.pop("covar", None), meanings.pop("file", None)
    if file:
        values = _table(bundle, key, [file], phenotypes.index).iloc[:, 0]
    elif covariate is None:
        return None
    elif covariate in phenotypes:
        values = phenotypes[covariate]
    else:
        raise InputError(f"{bundle.path}: {key} names the covariate {covariate[:60]!r}, which covar lacks. Correct it.")
    return values.map(lambda value: meanings.get(value, value)).astype(object)


def _intercross(generations: pd.Series | None, notes: list[str]) -> str | None:
    numbers = pd.to_numeric(generations, errors="coerce").dropna() if generations is not None else pd.Series([])
    if numbers.empty or not 2 <= numbers.mean() <= 99:
        notes.append("cross_info gives no generation for this advanced intercross: give it as in --cross ail6.")
        return None
    if numbers.nunique() > 1:
        notes.append(f"The generations run from {numbers.min():g} to {numbers.max():g}; their mean is used for all.")
    return f"ail{round(numbers.mean())}"


def _positions(bundle: Bundle, markers: np.ndarray, notes: list[str]) -> pd.DataFrame | None:
    positions = pd.DataFrame(index=pd.Index(markers, dtype=object))
    for key, chromosome, position in (("gmap", "chrom", "cM"), ("pmap", "contig", "bp")):
        tables = [_frame(bundle, key, name, "marker") for name in dict.fromkeys(bundle.listed(key))]
        if not tables:
            continue
        if any(table.shape[1] < 2 for table in tables):
            raise InputError(f"{bundle.path}: {key} needs the columns marker, chr and pos. Add them.")
        table = pd.concat([table.iloc[:, :2].set_axis([chromosome, position], axis=1) for table in tables])
        text.unique_names(table.index, "marker", f"{bundle.path} ({key})")
        if positions.index.intersection(table.index).empty:
            raise InputError(
                f"{bundle.path}: {key} has none of the genotypes' markers, such as {markers[0]!r}. Make the names "
                "agree. If that is an individual, geno is the other way round: correct geno_transposed."
            )
        if len(unlisted := positions.index.difference(table.index)):
            notes.append(f"{key} lacks {len(unlisted):,} markers, such as {unlisted[0]!r}. They are kept all the same.")
        numbers = pd.to_numeric(table[position], errors="coerce").astype(float)
        if (wrong := table[position].notna() & ~(numbers.abs() < 1e12)).any():
            raise InputError(
                f"{bundle.path}: in {key}, the marker {wrong.idxmax()!r} has the position "
                f"{table[position][wrong].iloc[0][:30]!r}. Give marker, chr and a number, in that order."
            )
        if key == "pmap":
            numbers = (numbers * (1e6 if numbers.abs().max() < _LONGEST_MBP else 1)).round().astype("Int64")
        positions[chromosome], positions[position] = table[chromosome], numbers
    if not positions.shape[1]:
        return None
    labels = positions["chrom" if "chrom" in positions else "contig"]
    if (on_x := labels.isin(bundle.listed("x_chr"))).any():
        positions["chrom"] = labels.mask(on_x, "X")
    return positions.reset_index(drop=True)
