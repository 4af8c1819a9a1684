"""How far one sweep of a dense group is from what a core can compute, and from what memory can deliver to it.

Operations are XLA's own count. Bytes are those of the large arrays that a sweep must write and read back.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial

import jax
import numpy as np

import jaxmap
from experiments.common import parser, show
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.family import family_of
from jaxmap.grouping.draft import DraftGroup
from jaxmap.inference import device
from jaxmap.inference.chains import Chain, Driver
from jaxmap.inference.group_chains import RECORDS, heat
from jaxmap.inference.run import started
from jaxmap.inference.shapes import Shape
from jaxmap.inference.warm_up import warm_up
from jaxmap.runtime.parallel import one_blas_thread
from jaxmap.sampler.paths import draw_paths
from jaxmap.sampler.sweep import Heat, run_sweeps, sweep

INDIVIDUALS, MARKERS, THIN = 300, 2000, 4
# float32 values moved, for each individual. At a marker: two planes of evidence read twice, and log odds written once
# and read twice. At a locus: summed log odds, two emissions before the shared errors and two after, two beliefs and
# two uniforms, each written and read.
PER_MARKER, PER_LOCUS = 7, 18


def cpu_seconds(work: Callable[[], object], repeats: int = 10) -> float:
    """The least of several, summed over threads."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        jax.block_until_ready(work())
        times.append(time.process_time() - start)
    return min(times)


def warmed_chain() -> tuple[Chain, Shape]:
    population = jaxmap.simulate("dh", INDIVIDUALS, MARKERS, 1, error=0.02, seed=1)
    family = family_of(population.genotypes, cross_named("dh"))
    cm = population.truth.set_index("marker")["cM"][population.genotypes.markers].to_numpy()
    draft = DraftGroup(np.arange(MARKERS), np.zeros(MARKERS, int), cm / 50)
    (group,) = started(family, [draft], np.random.SeedSequence(0), 1)
    warm_up(Driver(), [group])
    return group.chains[0], group.shape


def operations(chain: Chain) -> float:
    """XLA counts the body of a loop once, so the filter is counted apart, with every cell at a single locus.

    It counts the kernels that take turns as if each ran in every sweep, so this is an upper bound.
    """
    state, key = chain.state, jax.random.key(0, impl="philox4x32")

    def counted(function: Callable[..., object], *arguments: object) -> float:
        return jax.jit(function).lower(key, *arguments).cost_analysis()["flops"]

    def of_paths(paths: np.ndarray) -> float:
        row = state._replace(paths=paths, transitions=state.transitions[: len(paths)])
        return counted(draw_paths, row, (np.ones(paths.shape, np.float32),) * 2)

    whole = counted(partial(sweep, plan=chain.plan, heat=Heat(), number=np.int32(0)), state, *chain.inputs)
    return whole - of_paths(state.paths) + of_paths(state.paths.reshape(1, -1))


def main() -> None:
    parser(__doc__).parse_args()
    chain, shape = warmed_chain()
    arguments = jax.device_put((device.key_bits(chain.rng), chain.state, *chain.inputs, heat()))
    seconds = cpu_seconds(lambda: device.run(run_sweeps, chain.plan, *arguments, shared=(np.int32(THIN),)))
    seconds /= RECORDS * THIN

    square, (source, target) = np.ones((2048, 2048), np.float32), np.ones((2, 2**26), np.float32)
    with one_blas_thread():
        arithmetic = 2 * len(square) ** 3 / cpu_seconds(lambda: square @ square, 5)
    bandwidth = 2 * source.nbytes / cpu_seconds(lambda: np.copyto(target, source), 5)
    moved = 4 * shape.individuals * (PER_MARKER * shape.markers + PER_LOCUS * shape.loci)
    rows = [
        {
            "limit": name,
            "millions a sweep": need / 1e6,
            "billions a second": limit / 1e9,
            "share": need / seconds / limit,
        }
        for name, need, limit in (("operations", operations(chain), arithmetic), ("bytes", moved, bandwidth))
    ]
    show(f"A sweep of {shape} takes {1000 * seconds:.2f} ms", rows)


if __name__ == "__main__":
    main()
