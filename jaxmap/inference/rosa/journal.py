"""Checkpoints for the 2002 model.

Given what its chains return, the rest of a run is quick and decides the same again. So a resumed run starts from the
top, and reads back the steps that the stopped one finished.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Sequence

import numpy as np

from jaxmap.inference.rosa.team import Team
from jaxmap.runtime.checkpoint import Checkpoint

Arrays = Sequence[np.ndarray]


class Journal:
    """Each file holds the steps since the file before, and is named for the first of them."""

    def __init__(self, checkpoint: Checkpoint | None) -> None:
        self._checkpoint, self._steps = checkpoint, 0
        self._recalled: deque[list[np.ndarray]] = deque()
        self._unsaved: list[list[np.ndarray]] = []

    def step(self, team: Team, work: Callable[[], Arrays]) -> Arrays:
        """What `work` returns, with `team` as it leaves it. It may change nothing else."""
        if self._checkpoint is None:
            return work()
        task = f"from-{self._steps - len(self._unsaved)}"
        self._steps += 1
        if not (self._recalled or self._unsaved):
            self._recalled = _by_step(self._checkpoint.load(task) or {})
        if self._recalled:
            return team.restore(self._recalled.popleft())
        result = work()
        self._unsaved.append([*team.arrays(), *result])
        if self._checkpoint.save_if_due(task, lambda: _by_name(self._unsaved)):
            self._unsaved = []
        return result

    def run(self, team: Team, iterations: int) -> np.ndarray:
        """`Team.run` as one step. Of the trace, only the (chains, iterations) miscoded calls are kept."""
        return self.step(team, lambda: [np.asarray(team.run(iterations).miscoded)])[0].astype(float)


def _by_name(steps: Sequence[Arrays]) -> dict[str, np.ndarray]:
    return {f"{step}.{part}": array for step, arrays in enumerate(steps) for part, array in enumerate(arrays)}


def _by_step(named: dict[str, np.ndarray]) -> deque[list[np.ndarray]]:
    steps = defaultdict(list)
    for name, array in named.items():  # in the order of writing
        steps[name.partition(".")[0]].append(array)
    return deque(steps.values())
