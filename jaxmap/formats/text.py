"""Opening plain or gzipped text, and the checks on names that every reader needs."""

from __future__ import annotations

import gzip
import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from jaxmap.errors import InputError
from jaxmap.formats import limits

_HEAD_BYTES, _PIECE = 2**16, 2**20
_BGZF_START, _BGZF_END = b"\x1f\x8b\x08\x04", b"BC\x02\0\x1b\0\x03\0" + bytes(8)
ZIP_START = "PK"
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, KeyError)


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    """The file's bytes, unpacked if it is gzipped. Faults met while reading them become input errors."""
    try:
        with open(path, "rb") as stream:
            if (start := stream.peek(16)).startswith(_BGZF_START) and start[12:14] == b"BC":
                # Each block of BGZF is a whole gzip file, so only the empty last one shows that none is lost.
                stream.seek(-len(_BGZF_END), io.SEEK_END)
                if stream.read() != _BGZF_END:
                    raise EOFError("it is truncated before BGZF's end-of-file block")
                stream.seek(0)
            yield gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(b"\x1f\x8b") else stream
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip file is damaged or cut short ({error}). Copy it again.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the name of the file.") from None
    except UnicodeError:
        raise InputError(f"{path}: is not Unicode text. Save it again as UTF-8 (in Excel, 'CSV UTF-8').") from None


def head(path: Path) -> str:
    """The start of the unpacked file, with no byte-order mark. ASCII bytes of a binary file stay."""
    with open_bytes(path) as stream:
        start = stream.read(_HEAD_BYTES)
    return start.decode(json.detect_encoding(start), "replace")


def lines(path: Path, most_cells: int | None = None) -> Iterator[str]:
    with open_bytes(path) as stream:
        yield from lines_of(stream, path, most_cells)


def lines_of(stream: Any, source: object, most_cells: int | None = None) -> Iterator[str]:
    """Each line in turn. Any line end comes as a newline, and a byte-order mark gives the encoding.

    A long line is read in pieces, and refused as soon as it passes `most_cells`, by default the limit on markers.
    """
    size, step = 0, min(_PIECE, limits.MAX_LINE_BYTES)
    with io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4])) as text:
        while line := text.readline(step):
            if len(line) == step:
                pieces, cells = [line], np.zeros(5, int)
                while len(piece := pieces[-1]) == step and piece[-1] != "\n":
                    cells += [*map(piece.count, "\t,;|"), len(piece.split()) if " " in piece else 0]
                    limits.check_line(step * len(pieces), int(cells.max()), most_cells or limits.MAX_MARKERS, source)
                    pieces.append(text.readline(step))
                line = "".join(pieces)
                del pieces
            size += len(line)
            limits.check_unpacked(size, source)
            yield line


def unique_names(
    names: Iterable[str], kind: str, source: object, unit: str = "number", places: Sequence[int] | None = None
) -> np.ndarray:
    """Names as an object array. An empty or repeated one is refused, with its `unit` and place (by default from 1)."""
    listed = list(names)
    distinct = set(listed)
    if len(distinct) < len(listed) or "" in distinct:
        seen: dict[str, int] = {}
        for name, place in zip(listed, range(1, len(listed) + 1) if places is None else places, strict=True):
            if not name:
                raise InputError(f"{source}: the {kind} at {unit} {place} has no name. Give it one, or remove it.")
            if name in seen:
                raise InputError(
                    f"{source}: two {kind}s are named {name!r}, at {unit} {seen[name]} and {unit} {place}. "
                    "Rename or remove one."
                )
            seen[name] = place
    return np.array(listed, dtype=object)


def sample_names(
    names: Iterable[str], source: object, unit: str = "number", places: Sequence[int] | None = None
) -> np.ndarray:
    """Like `unique_names`, but replicates may share a name."""
    listed = list(names)
    if "" in listed:
        index = listed.index("")
        unique_names([""], "individual", source, unit, [index + 1 if places is None else places[index]])
    return np.array(listed, dtype=object)


def numbered_repeats(names: list[str]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Unique names, and a note if any changed. Split multi-allelic sites, and SNPs of one tag, often share one."""
    unique = np.array(names, dtype=object)
    if len(set(names)) == len(names):
        return unique, ()
    uses: dict[str, int] = {}
    for index, name in enumerate(names):
        while unique[index] in uses:
            uses[name] += 1
            unique[index] = f"{name}_{uses[name]}"
        uses[unique[index]] = 1
    renamed = (unique != np.array(names, dtype=object)).sum()
    return unique, (f"{renamed:,} sites repeat an earlier name, and have _2, _3 and so on added.",)


def site_names(names: Sequence[str], contigs: Sequence[str], bp: Sequence[str]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Like `numbered_repeats`. A site with no name is named by its place."""
    places = zip(names, contigs, bp, strict=True)
    return numbered_repeats([f"{contig}_{at}" if name in ("", ".") else name for name, contig, at in places])


def numbered(prefix: str, count: int, first: int = 1) -> np.ndarray:
    """Names for a source that has none."""
    return np.array([f"{prefix}{number}" for number in range(first, first + count)], dtype=object)
