"""Bring chains from the draft to the posterior. Nothing here need leave the posterior invariant."""

from __future__ import annotations

import numpy as np

from jaxmap.genetics.crosses import Cross
from jaxmap.genetics.evidence import Evidence
from jaxmap.grouping.sketch import Sketch
from jaxmap.inference import device
from jaxmap.inference.chain import RECORDS, Chain, Problem, Stage, heat
from jaxmap.inference.polish import polished
from jaxmap.inference.shapes import Shape
from jaxmap.inference.start import group_of, inheritance_of, spread_over_loci, state_at
from jaxmap.sampler.placement import SHORT_ROW, WINDOW
from jaxmap.sampler.state import State
from jaxmap.sampler.sweep import Heat, Plan

_ANNEALINGS = 3
_AVERAGED = 3  # the last records of an annealing, whose miscoding rates start the next
_SHUFFLES = 6
_SCATTER = 0.03  # chains start apart: each marker is moved at random by about 1.5 cM
_DENSITY = 100.0  # markers for each unit of decay (50 cM) whose evidence an annealing starts with


def problem_of(evidence: Evidence, sketch: Sketch, shape: Shape, loci: int) -> Problem:
    sketch = sketch.rows(slice(sketch.sampled))
    present = evidence.scores(sketch.markers).present
    shuffles = _SHUFFLES if shape.is_sparse and not sketch.fixed else 0
    # A marker that misses most calls sees few of the crossovers, so its place is uncertain over many more loci.
    window = 2 * WINDOW if shape.loci > SHORT_ROW and present.mean() < 0.5 else WINDOW
    plan = Plan(evidence.knots, shuffles, place=not sketch.fixed, window=window, by_doubling=not device.on_cpu())
    group = group_of(evidence, sketch, shape, loci)
    return Problem(sketch, shape, plan, group, inheritance_of(evidence.cross), present.sum(1))


def _laid_out(problem: Problem, position: np.ndarray, error: np.ndarray | None, cross: Cross) -> State:
    if problem.sketch.fixed:
        steps = np.diff(problem.sketch.position, prepend=problem.sketch.position[0])
        return state_at(np.arange(len(steps)), abs(steps), error, cross, problem.shape)
    return state_at(*spread_over_loci(position, int(problem.group.loci)), error, cross, problem.shape)


def new_chain(problem: Problem, seed: np.random.SeedSequence, cross: Cross) -> Chain:
    rng = np.random.default_rng(seed)
    position = problem.sketch.position + rng.normal(0, _SCATTER, len(problem.calls))
    return Chain(problem, rng, _laid_out(problem, position, None, cross))


def _annealing(problem: Problem) -> Heat:
    """Weaken the evidence of a dense group at first, so that its crossovers can still slide."""
    power = np.geomspace(min(1.0, _DENSITY * problem.sketch.span / len(problem.calls) + 0.02), 1, RECORDS)
    if problem.plan.shuffles:
        return heat(power, learn=np.arange(RECORDS) > 2)
    return heat(power, np.geomspace(0.5, 1, RECORDS), learn=False)


def _settling_thin(shape: Shape) -> int:
    """The more markers hold a crossover in place, the more sweeps it takes to slide to where it belongs."""
    return max(2 * shape.thin, shape.markers // 512)


def stages(cross: Cross) -> list[Stage]:
    """Anneal, unfold and spread the loci anew, a few times; then run the chain proper for a while."""

    def restart(chain: Chain) -> None:
        problem, position = chain.problem, chain.problem.sketch.position
        if not problem.sketch.fixed:
            position = polished(chain.draws[-1], int(problem.group.individuals), cross.variance)
        chain.state = _laid_out(problem, position, np.mean(chain.errors[-_AVERAGED:], 0), cross)
        chain.forget()

    anneal = Stage(_annealing, lambda shape: shape.thin, kept=_AVERAGED, then=restart)
    # The first record draws the inherited states that a new layout lacks.
    settle = Stage(lambda _: heat(learn=np.arange(RECORDS) > 0), _settling_thin, kept=0)
    return [anneal] * _ANNEALINGS + [settle]
