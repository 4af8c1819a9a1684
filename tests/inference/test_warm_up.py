import numpy as np
import pytest

import jaxmap
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.family import family_of
from jaxmap.genetics.genotypes import BB
from jaxmap.grouping.draft import DraftGroup
from jaxmap.inference import warm_up
from jaxmap.inference.draws import compact
from jaxmap.inference.group_chains import Record
from jaxmap.inference.run import started

LOCUS = np.arange(80) // 8  # ten clumps
TRUE, FOLDED = np.arange(10), np.r_[:3, 7:2:-1, 8:10]


@pytest.fixture(scope="module")
def made():
    return jaxmap.simulate("dh", 100, positions=[LOCUS * 5.0], error=0, missing=0, shuffle=False)


def records(made, order=TRUE, doubles=0, shared=0.0):
    """With the clumps in this order, and the fifth explained by so many double crossovers or by a shared rate."""
    paths = (made.true_calls.T[::8] == BB)[order].astype(np.int8)
    paths[4, :doubles] ^= 1
    draw = compact(np.argsort(order)[LOCUS], np.zeros((1, 10)), paths, 0, cross_named("dh"))
    noise = np.random.default_rng(0).random((20, 80)) / 1000
    return [Record(draw, shared * (LOCUS == 4) + own, 0 * LOCUS, shared * (LOCUS == 4)) for own in noise]


@pytest.mark.parametrize(
    ("one", "other", "restarted"),
    [
        ({}, {"order": FOLDED}, [False, True]),
        ({}, {"order": TRUE[::-1]}, [False, False]),
        ({"doubles": 40}, {"shared": 0.4}, [True, False]),
    ],
)
def test_only_a_chain_that_fits_far_worse_restarts(made, one, other, restarted, monkeypatch):
    def scrambling(driver, groups, again):
        for chain in groups[0].chains:
            chain.state = None

    monkeypatch.setattr(warm_up, "warm_up", scrambling)
    draft = DraftGroup(np.arange(80), np.zeros(80, np.int8), LOCUS / 10, fixed=True)
    (group,) = started(family_of(made.genotypes, cross_named("dh")), [draft], np.random.SeedSequence(0), 2)
    group.records, before = [records(made, **one), records(made, **other)], [chain.state for chain in group.chains]
    assert warm_up.leave_worse_modes(None, [group]) == [group] * any(restarted)
    assert [chain.state is not state for chain, state in zip(group.chains, before, strict=True)] == restarted
