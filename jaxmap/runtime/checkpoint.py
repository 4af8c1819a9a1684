"""Keeping a long run's progress, so that the same call can go on after it was stopped."""

from __future__ import annotations

import json
import os
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cached_property
from hashlib import blake2b
from importlib.metadata import version
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import pandas as pd

from jaxmap import __version__
from jaxmap.errors import InputError
from jaxmap.runtime.parallel import is_first_process

INTERVAL = 20.0  # least seconds between checkpoints, which are written as stages end; short runs write none
_PATTERN = "chains-*.npz"


def _pieces(value: Any) -> Iterator[bytes | memoryview]:
    """Each container first gives its size, so that unlike values never join into like bytes."""
    if isinstance(value, pd.DataFrame):
        yield from _pieces(
            [(str(label), pd.util.hash_pandas_object(cells).to_numpy()) for label, cells in value.items()]
        )
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield f"{value.dtype}{value.shape}".encode()
        yield from (np.ascontiguousarray(row).data for row in np.atleast_2d(value))  # with no copy of the whole
    elif is_dataclass(value):
        yield from _pieces([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, Mapping):
        yield from _pieces(list(value.items()))
    elif isinstance(value, list | tuple):
        yield f"[{len(value)}".encode()
        for item in value:
            yield from _pieces(item)
    else:
        yield json.dumps(value.tolist() if isinstance(value, np.ndarray) else value).encode() + b","


def digest(value: Any) -> str:
    """Of arrays, tables, records and plain values, nested in any way."""
    result = blake2b(digest_size=12)
    for piece in _pieces(value):
        result.update(piece)
    return result.hexdigest()


def run_digest(identity: Any) -> str:
    """With the versions of the code, since another may give another result."""
    return digest([identity, __version__, version("jax"), version("numpy")])


class Checkpoint:
    """A folder with a file for each task of a run. `identity` is what makes it the same run."""

    def __init__(self, folder: str | os.PathLike[str], identity: Any) -> None:
        self.folder, self._identity = Path(folder), identity
        self._last = time.monotonic()
        earlier = list(self.folder.glob(_PATTERN))
        self._is_resumed = bool(earlier)
        if any(not file.name.startswith(self._prefix) for file in earlier):
            raise InputError(
                f"{self.folder} holds an unfinished run of other genotypes, other settings or another version of "
                "jaxmap, JAX or NumPy. Repeat that run to finish it, choose another folder, or delete this one."
            )

    @cached_property
    def _prefix(self) -> str:
        """Found late, since most runs are too short to need it."""
        return f"chains-{run_digest(self._identity)}-"

    def _file(self, task: str) -> Path:
        return self.folder / f"{self._prefix}{task}.npz"

    def load(self, task: str) -> dict[str, np.ndarray] | None:
        if not (self._is_resumed and self._file(task).exists()):
            return None
        try:
            with np.load(self._file(task), allow_pickle=False) as arrays:
                return dict(arrays)
        except (zipfile.BadZipFile, zlib.error, TokenError, EOFError, OSError, RuntimeError, ValueError) as error:
            raise InputError(f"{self._file(task)} is damaged ({error}). Delete it to start again.") from error

    def save_if_due(self, task: str, arrays: Callable[[], dict[str, Any]]) -> bool:
        """Whether it was due. The task's earlier file stays until the new one is whole on disk."""
        if time.monotonic() - self._last < INTERVAL:
            return False
        if is_first_process():
            self._write(self._file(task), arrays())
        self._last = time.monotonic()
        return True

    def _write(self, target: Path, arrays: dict[str, Any]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with open(self._partial, "wb") as file:
                np.savez(file, **arrays)
                file.flush()
                os.fsync(file.fileno())
            self._partial.replace(target)
        finally:
            self._partial.unlink(missing_ok=True)

    @property
    def _partial(self) -> Path:
        return self.folder / "chains.unfinished"

    def discard(self) -> None:
        """Remove a finished run's checkpoints, any that a kill left half written, and nothing else."""
        if is_first_process() and self.folder.is_dir():
            for file in [*self.folder.glob(_PATTERN), self._partial]:
                file.unlink(missing_ok=True)
            with suppress(OSError):
                self.folder.rmdir()
