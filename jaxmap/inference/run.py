"""Sample every group: warm up, then draw until the chains agree or the cap is reached."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jaxmap.genetics.evidence import Evidence
from jaxmap.grouping.sketch import Sketch
from jaxmap.inference import followers, warm_up
from jaxmap.inference.chain import RECORDS, Chain, Problem, Stage, advance, heat, restore, snapshot
from jaxmap.inference.convergence import ORDER_LIMIT, Diagnostics, diagnose, is_steady
from jaxmap.inference.draws import evenly
from jaxmap.inference.parents import measured
from jaxmap.inference.polish import refined
from jaxmap.inference.posterior import GroupPosterior
from jaxmap.inference.shapes import loci_for, shapes_for
from jaxmap.runtime.checkpoint import digest
from jaxmap.runtime.parallel import in_parallel
from jaxmap.runtime.progress import Progress

ROUNDS = 6  # of sampling, at most
KEPT_DRAWS = 100  # from each chain
_SHORT_ROUNDS = 2  # a first miss of a limit is mostly chance, which more draws of the same kind settle
_PRECISE_ORDER = 1.04  # at this R-hat, Monte Carlo error adds 2% to the error in a marker's rank


@dataclass(eq=False)
class _Team:
    """The chains of one group."""

    sketch: Sketch
    """With the markers that the chains do not sample."""
    chains: list[Chain]

    @property
    def problem(self) -> Problem:
        return self.chains[0].problem


class _Run:
    """Takes chains through stages. It counts them, so that a checkpoint can tell where to go on."""

    def __init__(self, teams: Sequence[_Team], progress: Progress) -> None:
        self.everyone, self.progress = _chains_of(teams), progress
        problems = [team.problem for team in teams]
        self._task = digest([(own.shape, int(own.group.loci), own.sketch.markers) for own in problems])
        saved = progress.checkpoint.load(self._task) if progress.checkpoint else None
        self.done = restore(self.everyone, saved) if saved else 0

    def stage(self, chains: Sequence[Chain], stage: Stage) -> None:
        advance(chains, self.everyone, stage, self.progress.step)
        self.done += 1
        if self.progress.checkpoint:
            self.progress.checkpoint.save_if_due(self._task, lambda: snapshot(self.everyone, self.done))


def lengthening(number: int) -> int:
    """How many times the sweeps of round 0 this round has."""
    return 2 ** max(number + 1 - _SHORT_ROUNDS, 0)


def is_enough(diagnostics: Diagnostics, rounds: int) -> bool:
    """Whether a group may stop after so many. While rounds are short, its order is held to a stricter limit."""
    return diagnostics.converged and (rounds >= _SHORT_ROUNDS or diagnostics.order_r_hat < _PRECISE_ORDER)


def _chains_of(teams: Sequence[_Team]) -> list[Chain]:
    return [chain for team in teams for chain in team.chains]


def _teams(evidence: Evidence, sketches: Sequence[Sketch], seed: np.random.SeedSequence, size: int) -> list[_Team]:
    cross, individuals = evidence.cross, len(evidence.individuals)
    sketches = [refined(evidence, sketch) for sketch in sketches]
    loci = [loci_for(sketch, cross, individuals) for sketch in sketches]
    shapes = shapes_for([sketch.sampled for sketch in sketches], loci, individuals)
    jobs = list(zip(sketches, shapes, loci, strict=True))
    problems = in_parallel(lambda job: warm_up.problem_of(evidence, *job), jobs)
    return [
        _Team(sketch, [warm_up.new_chain(problem, own, cross) for own in seed.spawn(size)])
        for sketch, problem in zip(sketches, problems, strict=True)
    ]


def _diagnosed(evidence: Evidence, team: _Team) -> Diagnostics:
    sampled = team.problem.sketch
    draws = [measured(chain.draws, sampled, evidence) for chain in team.chains]
    return diagnose(draws, sampled.position, evidence.cross)


def _sample(evidence: Evidence, teams: Sequence[_Team], run: _Run) -> dict[_Team, Diagnostics]:
    warming = warm_up.stages(evidence.cross)
    run.progress.stage("warming up", len(run.everyone) * len(warming[run.done :]))
    for stage in warming[run.done :]:
        run.stage(run.everyone, stage)

    diagnostics: dict[_Team, Diagnostics] = {}
    waiting = list(teams)
    while True:
        if number := run.done - len(warming):
            diagnostics |= {team: _diagnosed(evidence, team) for team in waiting}
            waiting = [team for team in waiting if not is_enough(diagnostics[team], number)]
        if number == ROUNDS or not waiting:
            return diagnostics
        name = f"sampling {len(waiting)} of the groups for longer" if number else "sampling"
        run.progress.stage(name, len(_chains_of(waiting)))
        _round(number, waiting, diagnostics, run, warming[-2:])


def _round(
    number: int, teams: Sequence[_Team], diagnostics: dict[_Team, Diagnostics], run: _Run, unfolding: Sequence[Stage]
) -> None:
    for chain in _chains_of(teams):  # the earliest draws are the likeliest cause of a missed limit
        chain.forget(len(chain.draws) // 4)
    # In a dense group, chains that still disagree on the order have folded a stretch, and must start afresh.
    folded = [
        team
        for team in teams
        if number >= _SHORT_ROUNDS and diagnostics[team].order_r_hat >= ORDER_LIMIT and not team.problem.shape.is_sparse
    ]
    # If each agrees with itself they are stuck, not slow, and a longer round would not bring them together.
    stuck = [
        team for team in folded if all(is_steady(chain.draws, team.problem.sketch.position) for chain in team.chains)
    ]
    for stage in unfolding:
        advance(_chains_of(folded), run.everyone, stage, lambda: None)
    advance(_chains_of(stuck), run.everyone, _sampling(1), run.progress.step)
    run.stage(_chains_of([team for team in teams if team not in stuck]), _sampling(lengthening(number)))


def _sampling(times: int) -> Stage:
    return Stage(lambda _: heat(), lambda shape: times * shape.thin, lambda shape: shape.draws // RECORDS)


def _posterior(evidence: Evidence, team: _Team, diagnostics: Diagnostics) -> GroupPosterior:
    sketch, chains = team.sketch, team.chains
    extra = sketch.rows(slice(sketch.sampled, None))
    by_chain = [evenly(chain.draws, followers.DRAWS if len(extra.markers) else KEPT_DRAWS) for chain in chains]
    draws = [draw for kept in by_chain for draw in kept]
    error = np.mean([chain.errors for chain in chains], (0, 1))
    if len(extra.markers):
        loci, extra_error = followers.follow(evidence, extra, chains, by_chain)
        draws = [draw._replace(locus=np.r_[draw.locus, locus]) for draw, locus in zip(draws, loci, strict=True)]
        error = np.r_[error, extra_error]
    report: dict[str, float] = {"converged": diagnostics.converged, "sweeps": chains[0].sweeps}
    report |= {name: float(f"{value:.4g}") for name, value in diagnostics._asdict().items()}
    return GroupPosterior(
        sketch.markers, sketch.coding, sketch.position, error, draws, len(chains), report, sketch.note
    )


def sample_groups(
    evidence: Evidence, sketches: Sequence[Sketch], seed: np.random.SeedSequence, chain_count: int, progress: Progress
) -> list[GroupPosterior]:
    teams = _teams(evidence, sketches, seed, chain_count)
    diagnostics = _sample(evidence, teams, _Run(teams, progress))
    progress.stage("placing markers", len(teams))
    posteriors = []
    for team in teams:
        posteriors.append(_posterior(evidence, team, diagnostics[team]))
        progress.step()
    return posteriors
