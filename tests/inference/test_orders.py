import numpy as np
import pytest

from jaxmap.genetics.crosses import cross_named
from jaxmap.inference import orders
from jaxmap.inference.draws import Draw
from jaxmap.inference.posterior import GroupPosterior


def group_with(loci, fractions=None):
    loci, nothing = np.asarray(loci), np.array([], np.int32)
    fractions = np.full((len(loci), loci.max() + 1), 0.1) if fractions is None else np.asarray(fractions)
    draws = [
        Draw(locus, row[None], nothing, nothing, 0.0, cross_named("dh"), 1)
        for locus, row in zip(loci, fractions, strict=True)
    ]
    markers = np.arange(loci.shape[1])
    return GroupPosterior(markers, 0 * markers, 1.0 + 0 * markers, markers.astype(float), 0.0 * markers, draws, 2, {})


def scattered(rng, draws, spread):
    """Loci of markers that each wander round their own place, mirrored in half of the draws."""
    loci = np.clip(np.round((np.arange(len(spread)) + spread * rng.normal(size=(draws, len(spread)))) / 2), 0, 999)
    return np.where(rng.random((draws, 1)) < 0.5, loci, 999 - loci).astype(int)


def test_mirrors_are_one_order_and_markers_at_one_locus_are_in_none():
    group = group_with([[0, 1, 2, 3], [3, 2, 1, 0], [0, 1, 1, 3], [3, 1, 1, 0]] * 500)
    found = orders.recurring_orders(group)
    assert found.markers.tolist() == [[0, 1, 2, 3], [0, 2, 1, 3]]
    assert found.probability == pytest.approx([0.75, 0.25], abs=0.03)
    assert [orders.precedence(group, *pair) for pair in ((1, 2), (2, 1), (0, 3))] == [0.75, 0.25, 1]

    table = orders.orders_table({"LG1": (np.array(list("abcd"), object), found), "LG2": (np.array(["e"]), None)})
    assert list(table) == ["group", "order", "probability", "rank", "marker"]
    assert "".join(table["marker"]) == "abcdacbd"
    assert table["rank"].tolist() == [1, 2, 3, 4] * 2


def test_orders_that_do_not_recur_are_not_listed_and_a_dense_group_is_never_sorted(monkeypatch):
    rng = np.random.default_rng(0)
    assert orders.recurring_orders(group_with([rng.permutation(12) for _ in range(200)])) is None
    monkeypatch.delattr(orders, "_places")
    assert orders.recurring_orders(group_with(rng.integers(50, size=(200, 1000)))) is None


def test_fractions_come_from_the_draws_with_the_order_and_combine_across_loci():
    loci = [[0, 1, 3], [3, 2, 0], [1, 0, 3]]
    group = group_with(loci, [[0.5, 0.05, 0.1, 0.2], [0.5, 0.2, 0.1, 0.05], [0.5, 0.3, 0.3, 0.3]])
    fractions = orders.fractions_in_order(group, np.arange(3))
    np.testing.assert_allclose(fractions[:, 0], [[0.05, 0.1 * 0.8 + 0.9 * 0.2]] * 2, atol=1e-4)


@pytest.mark.parametrize("probability", [0.8, 0.95])
def test_a_framework_holds_as_often_as_it_says_in_fresh_draws(probability):
    rng, held, sizes = np.random.default_rng(1), [], []
    for _ in range(30):
        spread = rng.choice([1.5, 8], 300)
        chosen, share = orders.framework_of(group_with(scattered(rng, 200, spread)), probability)
        fresh = np.diff(scattered(rng, 500, spread)[:, chosen] + rng.random((500, len(chosen))))
        assert share >= probability
        held.append(((fresh > 0).all(1) | (fresh < 0).all(1)).mean())
        sizes.append(len(chosen))
    assert probability - 0.02 < np.mean(held) < probability + 0.05
    # Evenly spaced good markers, 3.2 standard deviations of a difference apart, would number about 40.
    assert np.mean(sizes) > 28


def test_a_certain_order_is_its_own_framework_and_an_unknown_one_leaves_two_markers():
    assert orders.framework_of(group_with([range(6)] * 200), 0.95)[0].tolist() == list(range(6))
    assert len(orders.framework_of(group_with([[0] * 6] * 200), 0.95)[0]) == 2
    assert orders.framework_of(group_with([[0, 1]] * 200), 0.95)[0].tolist() == [0, 1]
