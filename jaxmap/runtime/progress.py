"""How far a run has come: one bar on standard error, a log of its stages, and its checkpoint."""

from __future__ import annotations

import logging
from threading import Lock
from typing import Any

from jaxmap.runtime.checkpoint import Checkpoint
from jaxmap.runtime.parallel import is_first_process

_log = logging.getLogger(__name__)


class Progress:
    """`show` None means: where standard error is a terminal."""

    def __init__(self, show: bool | None = False, checkpoint: Checkpoint | None = None) -> None:
        self.checkpoint = checkpoint
        self._bar: Any = None
        self._lock = Lock()
        if show is not False and is_first_process():
            from tqdm import tqdm

            layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}"
            self._bar = tqdm(total=1, desc="starting", bar_format=layout, leave=False, disable=False if show else None)

    def stage(self, name: str, steps: int = 1) -> None:
        _log.info(name)
        if self._bar is not None:
            self._bar.set_description_str(name, refresh=False)
            self._bar.reset(steps)

    def step(self) -> None:
        if self._bar is not None:
            with self._lock:
                self._bar.update()

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()
