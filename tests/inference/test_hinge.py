import numpy as np
import pytest

import jaxmap

PLACES = np.arange(0, 56, 2.0)
HINGE = 26


def family(shared):
    """Markers of one parent each, but for those at these places."""
    own, both = (
        jaxmap.simulate("cp", 150, positions=[PLACES], segregation=kinds, error=0, shuffle=False, seed=1).genotypes
        for kinds in ({"lmxll": 1, "nnxnp": 1}, {"abxcd": 1})
    )
    is_shared = np.isin(PLACES, shared)
    own.calls[:, is_shared], own.segregation[is_shared] = both.calls[:, is_shared], "abxcd"
    return own


def by_parent(fit):
    """The rows of the parent with fewer markers, and those of the other."""
    return sorted((fit.map[fit.map["segregation"] == kind] for kind in ("lmxll", "nnxnp")), key=len)


def covers_image(rows, pivot, length):
    return (2 * pivot - rows["cM"]).clip(0, length).between(rows["cM_low"] - 0.01, rows["cM_high"] + 0.01)


def test_one_parents_intervals_cover_its_map_turned_about_the_only_shared_marker():
    fit = jaxmap.fit(family([HINGE]), 0)
    assert "may run the other way" in fit.summary["groups"][0]["note"]
    (pivot,), (fewer, more) = fit.map["cM"][fit.map["segregation"] == "abxcd"], by_parent(fit)
    assert covers_image(fewer, pivot, fit.groups[0].length).all()
    assert covers_image(more, pivot, fit.groups[0].length).mean() < 0.5
    assert fit.map["cM"].between(fit.map["cM_low"], fit.map["cM_high"]).all()


def test_with_no_shared_marker_they_cover_it_turned_end_for_end():
    apart = jaxmap.fit(family([]), 0)
    fit = jaxmap.curate(apart, join=[group.name for group in apart.groups])
    fewer, _ = by_parent(fit)
    assert covers_image(fewer, fewer["cM"].agg(["min", "max"]).mean(), fit.groups[0].length).all()


@pytest.mark.parametrize(("shared", "fixed"), [([8, 46], False), ([HINGE], True)])
def test_two_shared_markers_or_a_given_order_settle_the_direction(shared, fixed):
    fit = jaxmap.fit(family(shared), 0, order=fixed or None)
    length = fit.groups[0].length
    assert covers_image(by_parent(fit)[0], length / 2, length).mean() < 0.5
