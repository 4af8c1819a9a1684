"""How many loci a group gets, and the few padded shapes that programs are compiled for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np

from jaxmap.genetics.crosses import Cross
from jaxmap.grouping.draft import DraftGroup

SHORT_ROW = 128  # loci: up to this many, a marker may move to any of them
_MOST_LOCI = 1536
_SPARSE = 256  # up to this many markers, the loci are permuted as well
_FEW_LOCI = 32  # up to this many, orders recur, and their probabilities need many draws, nearly independent
_COMPILE = 1e6  # the `work` of a draw that, over a run, takes about as long as compiling another shape


class Shape(NamedTuple):
    markers: int
    individuals: int
    loci: int

    @property
    def cells(self) -> int:
        return (self.markers + self.loci) * self.individuals

    @property
    def thin(self) -> int:
        """Sweeps between draws. A sparse group's order has further to go, and a small group's sweeps cost little."""
        if self.is_sparse:
            return 8 if self.loci <= _FEW_LOCI else 4
        return int(np.clip(2e5 / self.cells, 1, 4))

    @property
    def draws(self) -> int:
        """From each chain in a round."""
        return 100 if self.loci <= _FEW_LOCI else 50

    @property
    def work(self) -> int:
        return self.cells * self.thin

    @property
    def is_sparse(self) -> bool:
        return self.markers <= _SPARSE


def bucket(size: int, unit: int, per_doubling: int = 4) -> int:
    """The next multiple of `unit` among about so many sizes for each doubling."""
    step = max(unit, 2 ** (int(size - 1).bit_length() - 1) // per_doubling)
    return -(-size // step) * step


def loci_for(draft: DraftGroup, cross: Cross, individuals: int) -> int:
    """About two for each crossover, so that each can be told from the next, but no more than the markers can use."""
    if draft.fixed:
        return len(draft.markers)
    usable = max(2 * min(draft.sampled, _SPARSE) + 2, 1.25 * draft.sampled)
    small = np.array(0.001)
    crossovers = individuals * cross.strands * draft.span * cross.junctions(small) / cross.decay(small)
    return int(np.clip(min(2 * crossovers + 16, usable), 4, _MOST_LOCI))


_in_use: ContextVar[list[Shape] | None] = ContextVar("shapes in use", default=None)


@contextmanager
def sharing_shapes() -> Iterator[None]:
    """Within this, fits of similar data sets are padded to one shape, and so share one compile."""
    token = _in_use.set([])
    try:
        yield
    finally:
        _in_use.reset(token)


def shapes_in_use() -> list[Shape]:
    """The list that `sharing_shapes` keeps, to read or to restore."""
    in_use = _in_use.get()
    assert in_use is not None, "only within `sharing_shapes`"
    return in_use


def _shared(needed: Shape) -> Shape:
    if (in_use := _in_use.get()) is None:
        return needed
    for shape in in_use:
        roomy = all(size >= least for size, least in zip(shape, needed, strict=True))
        if roomy and shape.is_sparse == needed.is_sparse and shape.work < 3 * needed.work:
            return shape
    # With room for the next data set to be somewhat larger.
    markers = needed.markers if needed.markers == _SPARSE else bucket(needed.markers + 1, 32)
    in_use.append(Shape(markers, bucket(needed.individuals * 9 // 8, 16), bucket(needed.loci * 9 // 8 + 32, 32)))
    return in_use[-1]


def shapes_for(sizes: Sequence[Shape]) -> list[Shape]:
    """A shape for each group: the largest, unless a smaller one saves more time than it takes to compile."""
    shapes: dict[int, Shape] = {}

    def covering(groups: list[int]) -> Shape:
        most_markers, individuals, most_loci = np.max([sizes[group] for group in groups], 0).tolist()
        # Loci follow the draft's estimate of length. Their sizes are fewer, so that a cached program still fits.
        return Shape(bucket(most_markers, 32, 8), bucket(individuals, 16, 16), bucket(most_loci, 32))

    left = sorted(range(len(sizes)), key=lambda group: sizes[group].cells)
    while left:
        whole = covering(left)
        savings = [count * (whole.work - covering(left[:count]).work) for count in range(1, len(left))]
        smaller = int(np.argmax(savings)) + 1 if savings and max(savings) > _COMPILE else 0
        shapes |= dict.fromkeys(left[smaller:], _shared(whole))
        left = left[:smaller]
    return [shapes[group] for group in range(len(sizes))]
