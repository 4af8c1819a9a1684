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

import numpy as np

from jaxmap.errors import InputError
from jaxmap.formats import limits

_HEAD_BYTES = 2**16
ZIP_START = "PK"
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, KeyError)


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    """The file's bytes, unpacked if it is gzipped. Faults met while reading them become input errors."""
    try:
        with open(path, "rb") as stream:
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


def lines(path: Path) -> Iterator[str]:
    """Each line in turn. Any line end comes as a newline, and a byte-order mark gives the encoding."""
    with open_bytes(path) as stream:
        text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]))
        size = 0
        while line := text.readline(limits.MAX_LINE_BYTES):
            if len(line) == limits.MAX_LINE_BYTES:
                raise InputError(f"{path}: a line is longer than the limit of {len(line):,} characters. Thin the data.")
            size += len(line)
            limits.check_unpacked(size, path)
            yield line


def read_text(path: Path) -> str:
    """The whole file, for formats that are never large."""
    text = io.StringIO()
    for line in lines(path):
        text.write(line)
        limits.check_unpacked(text.tell(), path, limits.MAX_WHOLE_BYTES)
    return text.getvalue()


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


def numbered(prefix: str, count: int, first: int = 1) -> np.ndarray:
    """Names for a source that has none."""
    return np.array([f"{prefix}{number}" for number in range(first, first + count)], dtype=object)
