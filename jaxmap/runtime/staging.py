"""Writing that loses no earlier output and overwrites no input."""

from __future__ import annotations

import logging
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from jaxmap.errors import InputError

_log = logging.getLogger(__name__)
Files = Collection[str | os.PathLike[str]]


def is_among(file: Path, others: Files) -> bool:
    """Under whatever name or link. `others` may hold text that is no path."""
    return file.exists() and any(os.path.isfile(other) and file.samefile(other) for other in others)


def refuse_overwriting(targets: Iterable[Path], protected: Files) -> None:
    for target in targets:
        if is_among(target, protected):
            raise InputError(f"{target} is an input, and would be overwritten. Write the output elsewhere.")


def spared(target: Path, opening: str, protected: Files) -> str:
    """The name to write: the target's, unless a file there is an input or does not open as that output does."""
    if not target.is_file():
        return target.name
    with target.open("rb") as file:
        if file.read(len(opening)) == opening.encode() and not is_among(target, protected):
            return target.name
    other = target.with_stem(f"{target.stem}.jaxmap")
    _log.warning("%s is your own file, so it stays. See %s for jaxmap's.", target, other.name)
    return spared(other, opening, protected)


@contextmanager
def staged(folder: str | os.PathLike[str], protected: Files = ()) -> Iterator[Path]:
    """Yield an empty folder whose files move into `folder` if the block succeeds. Other files there stay.

    If one would replace a `protected` file, none moves.
    """
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but the output needs a folder. Choose another name.")
    created = [place for place in (folder, *folder.parents) if not place.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        # Inside the destination, so that each move is a rename within one file system.
        with TemporaryDirectory(prefix=".unfinished-", dir=folder) as name:
            stage = Path(name)
            yield stage
            moves = {file: folder / file.relative_to(stage) for file in sorted(stage.rglob("*")) if file.is_file()}
            refuse_overwriting(moves.values(), protected)
            for target in moves.values():
                if target.is_dir():
                    raise InputError(
                        f"{target} is a folder, but the output needs that name. Move it or write elsewhere."
                    )
                target.parent.mkdir(parents=True, exist_ok=True)
            for file, target in moves.items():
                file.replace(target)
    except BaseException:
        for place in created:
            with suppress(OSError):
                place.rmdir()
        raise
