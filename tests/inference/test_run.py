import numpy as np

import jaxmap
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.family import family_of
from jaxmap.grouping.draft import DraftGroup
from jaxmap.inference.run import started


def test_a_small_groups_kernels_do_not_depend_on_a_large_group_beside_it():
    places = [np.linspace(0, 60, count) for count in (20, 300)]
    population = jaxmap.simulate("dh", 60, positions=places, shuffle=False)
    family = family_of(population.genotypes, cross_named("dh"))
    small, large = (
        DraftGroup(rows.index.to_numpy(), np.zeros(len(rows), np.int8), rows["cM"].to_numpy() / 50)
        for _, rows in population.truth.groupby("chrom")
    )
    (alone,), (dense, beside) = (
        started(family, drafts, np.random.SeedSequence(0), 2) for drafts in ([small], [large, small])
    )
    assert (beside.plan, beside.size) == (alone.plan, alone.size)
    assert beside.plan.shuffles and not dense.plan.shuffles
