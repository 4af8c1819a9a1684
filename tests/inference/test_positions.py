import numpy as np
import pytest

from jaxmap.genetics.crosses import MAP_FUNCTIONS, cross_named
from jaxmap.inference import positions
from jaxmap.inference.draws import compact, junctions

HALDANE = MAP_FUNCTIONS["haldane"]


def test_only_what_lies_between_markers_is_measured():
    """Of ten lines, one crosses over before the first marker, one twice between the two, and two once between them."""
    paths = np.zeros((5, 10), np.int8)
    paths[1:, 0] = paths[2, 1] = paths[2:, 2] = paths[3:, 3] = 1
    draw = compact(np.array([3, 1]), np.array([[0.5, 0.3, 0.1, 0.1, 0.3]], np.float32), paths, 0, cross_named("dh"))
    by_interval, by_individual = junctions([draw])
    assert by_interval.tolist() == [[[2, 0, 0, 0, 0]]]
    assert by_individual.tolist() == [[0, 0, 1, 1, 0, 0, 0, 0, 0, 0]]
    (along,) = positions.locus_cm([draw], HALDANE)
    assert along[0, draw.locus] == pytest.approx([HALDANE(0.2), 0], rel=1e-4)
    assert positions.lengths([draw], HALDANE) == pytest.approx([2 * HALDANE(0.1)], rel=1e-4)


@pytest.mark.parametrize("name", ["risib", "f2", "cp"])
@pytest.mark.parametrize("markers", [1, 2, 3, 8])
def test_a_draw_measures_the_same_alone_as_among_others(name, markers):
    cross, rng = cross_named(name), np.random.default_rng(markers)

    def drawn():
        paths = ((rng.random((9, 30)) < 0.1).cumsum(0) % cross.states).astype(np.int8)
        return compact(
            rng.integers(9, size=markers), rng.random((len(cross.map_names), 9)) / 5, paths, rng.random() / 50, cross
        )

    draws = [drawn() for _ in range(12)]
    for measure in (
        lambda some: list(positions.lengths(some, HALDANE)),
        lambda some: list(positions.locus_cm(some, HALDANE)),
    ):
        np.testing.assert_allclose(measure(draws), [measure([draw])[0] for draw in draws], atol=1e-9)


@pytest.mark.parametrize(
    ("name", "function", "fraction_at"),
    [("risib", "haldane", lambda d: -np.expm1(-2 * d) / 2), ("dh", "kosambi", lambda d: np.tanh(2 * d) / 2)],
)
def test_doubles_that_a_markov_chain_does_not_expect_are_no_miscoding(name, function, fraction_at):
    """Markers 6 cM apart with 1% miscoded, as a chain fits them: by the correlations across one gap and two."""
    cross = cross_named(name)
    one, two = 0.98**2 * (1 - 2 * cross.junctions(fraction_at(np.array([0.06, 0.12]))))
    found, fraction = (1 - one / np.sqrt(two)) / 2, cross.fraction_at_decay(np.log(one / two))
    draws = [compact(np.arange(11), np.full((1, 11), fraction), np.zeros((11, 1), np.int8), found, cross)]
    assert found != pytest.approx(0.01, rel=0.25)
    assert positions.net_miscoding(draws, MAP_FUNCTIONS[function]) == pytest.approx([0.01], rel=0.15)
    assert positions.lengths(draws, MAP_FUNCTIONS[function]) == pytest.approx([60], rel=0.03)
