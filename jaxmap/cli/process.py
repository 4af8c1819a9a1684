"""Settings for a process that the command owns. The library itself never touches them."""

from __future__ import annotations

import atexit
import gc
import io
import logging
import os
import re
import stat
import sys
import warnings
from pathlib import Path
from typing import Any

from jaxmap.errors import InputError

_CACHE_BYTES = 2**30
_CACHE_FAULT = r"Error (reading|writing) persistent compilation cache entry for '([\w.-]+)'"


def private_cache() -> Path | None:
    """A folder for compiled programs that only this user can write to, since whoever can may run code as them."""
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jaxmap"
        folder.mkdir(0o700, parents=True, exist_ok=True)
        status = folder.lstat()
    except (OSError, RuntimeError):
        return None
    shared = hasattr(os, "geteuid") and (status.st_uid != os.geteuid() or status.st_mode & 0o022)
    return folder if stat.S_ISDIR(status.st_mode) and not shared and os.access(folder, os.W_OK) else None


def prepare(verbose: bool = False, distributed: bool = False) -> None:
    """Call before NumPy and JAX are imported. A variable that the user has set is left alone."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ and (folder := private_cache()) is not None:
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(_CACHE_BYTES))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")
    _mend_cache_when_warned()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # on Windows, a redirected output cannot spell every name
    # Importing and tracing make many lasting objects, which the collector would keep visiting, even on the way out.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if verbose:
        log_stages()
    if distributed:
        _join_the_others()


def _mend_cache_when_warned() -> None:
    """JAX never replaces an entry that a kill or a full disk cut short. It only warns, each time, and compiles."""
    show = warnings.showwarning

    def mend_or_show(message: Warning | str, *rest: Any, **options: Any) -> None:
        fault = re.match(_CACHE_FAULT, str(message))
        if not (fault and _mended(Path(os.environ.get("JAX_COMPILATION_CACHE_DIR", os.devnull)), *fault.groups())):
            show(message, *rest, **options)

    warnings.showwarning = mend_or_show


def _mended(folder: Path, action: str, program: str) -> bool:
    """The warning names only the program, so all its entries go. One with no time of last use stops all writing."""
    try:
        damaged = list(folder.glob(f"{program}-*-cache" if action == "reading" else "*-cache"))
        if action == "writing":
            damaged = [entry for entry in damaged if not entry.with_name(f"{entry.name[:-5]}atime").exists()]
        for entry in damaged:
            entry.unlink(missing_ok=True)
    except OSError:
        return False
    return bool(damaged)


def log_stages() -> None:
    """On standard error, with the milliseconds since the start."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(relativeCreated)7d ms  %(message)s"))
    logging.getLogger("jaxmap").addHandler(handler)
    logging.getLogger("jaxmap").setLevel(logging.INFO)


def _join_the_others() -> None:
    import jax

    try:
        if not jax.distributed.is_initialized():
            jax.distributed.initialize()
    except ValueError as error:
        raise InputError(f"--distributed found no cluster ({error}). Start it with srun or mpirun.") from error
    if jax.process_index() > 0:
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115  (open for the life of the process)
