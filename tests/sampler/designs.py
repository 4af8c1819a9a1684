"""Two families that jaxmap does not map, as data alone, beside those that it does."""

from functools import cache
from itertools import combinations, product

import numpy as np

from experiments.prior import Design, design_named
from jaxmap.genetics.crosses import Cross
from jaxmap.sampler.rates import GRID, grid
from jaxmap.sampler.state import Inheritance


def _design(cross, fractions, classes, exchanged_states, exchanged_codings):
    rates = (table.astype(np.float32) for table in (cross.start, cross.transition(fractions), cross.follows))
    tables = (table.astype(np.int32) for table in (classes, exchanged_states, exchanged_codings))
    genotype = np.arange(classes.max(1).sum(0).max() + 1)
    return Design(cross, Inheritance(*rates, *tables), genotype[None], np.zeros((1, *classes.shape[:2])))


def founders(count=8):
    """Selfed lines of many founders. A state is a founder, and each founder's allele is a block."""

    def joint(r):
        kept = ((1 - r) ** 2 / (1 + 2 * r))[..., None, None]
        return np.where(same, kept, (1 - kept) / (count - 1)) / count

    same = np.eye(count, dtype=int)
    cross = Cross("founders", (0,) * count, joint, junction_counts=1 - same)
    classes, as_in_a_large_family = same[:, None] * np.arange(2)[:, None], grid(2 * len(GRID))
    return _design(cross, as_in_a_large_family, classes, np.zeros((0, count)), np.zeros((0, count, 2)))


def tetraploid():
    """A gamete is two of its parent's four homologues, and each parent's four alleles are a block."""
    pairs = np.array([np.isin(range(4), pair) for pair in combinations(range(4), 2)], int)
    alleles, apart = np.array(list(product((0, 1), repeat=4))), 2 - pairs @ pairs.T

    def joint(r):
        r = r[..., None, None]
        return np.choose(apart, [(1 - r) ** 2, r * (1 - r) / 2, r**2]) / 6

    def renamed(rows, names):
        return (rows[:, None, names] == rows).all(2).argmax(1)

    cross = Cross("tetraploid", (0,) * 6, joint, maps=("female", "male"), junction_counts=apart)
    states, codings = [], []
    for parent, (one, other) in product(range(2), combinations(range(4), 2)):
        names = np.tile(np.arange(4), (2, 1))
        names[parent, [one, other]] = other, one
        states.append(np.add.outer(6 * renamed(pairs, names[0]), renamed(pairs, names[1])).ravel())
        codings.append([renamed(alleles, own) for own in names])
    doses = (alleles @ pairs.T)[:, cross.strand_states].swapaxes(0, 1)
    return _design(cross, GRID, doses, np.array(states), np.array(codings))


@cache
def design(name):
    made_up = {"founders": founders, "tetraploid": tetraploid}
    return made_up[name]() if name in made_up else design_named(name)
