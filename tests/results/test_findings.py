from dataclasses import replace

import numpy as np
import pytest

from jaxmap.api.editing import with_groups
from jaxmap.genetics.genotypes import BB
from jaxmap.results import agreement, skew
from jaxmap.results.findings import findings


def with_calls(fit, calls):
    return replace(fit, families=[replace(fit.family, genotypes=replace(fit.genotypes, calls=calls))])


def test_gaps_distortion_and_excess_crossovers_are_doubted_at_their_places(awkward_fit):
    assert not findings(awkward_fit)
    first, second, third = awkward_fit.groups
    cm, skewed = first.positions.cm, awkward_fit.genotypes.calls.copy()
    stretch, lone = third.positions.cm > 30, second.posterior.markers[0]
    skewed[:100, third.posterior.markers[stretch]] = skewed[:100, lone] = BB
    parted = cm + 40 * (cm > 20)
    groups = [first._replace(positions=first.positions._replace(cm=parted, by_map=parted[None])), second, third]
    spoiled = with_groups(with_calls(awkward_fit, skewed), groups)
    crossovers = np.where(awkward_fit.individuals.index == 7, 30, 2)
    doubts = findings(replace(spoiled, individuals=spoiled.individuals.assign(crossovers=crossovers)))
    (gap,), (distorted,), (assay,), (mixed,) = (doubt.places for doubt in doubts)
    assert gap[:4] == ("LG1", cm[cm <= 20].max(), parted[cm > 20].min(), "heatmap")
    assert distorted[:3] == ("LG3", *(pytest.approx(end(third.positions.cm[stretch]), abs=1e-3) for end in (min, max)))
    assert (assay.group, assay.name) == (second.name, awkward_fit.genotypes.markers[lone])
    assert mixed.name == awkward_fit.individuals.id[7]


def test_a_gap_in_one_parents_map_is_found_though_the_others_markers_fill_it(outbred_fit):
    group = outbred_fit.groups[0]
    of_father = outbred_fit.family.informative(group.posterior.markers, group.posterior.coding)[:, 1]
    order = np.argsort(group.positions.cm)
    kept = ~np.isin(np.arange(len(order)), order[of_father[order]][1:-1])
    positions = group.positions._make(values[..., kept] for values in group.positions)
    even = 20.0 * positions.cm.argsort().argsort()
    positions = positions._replace(cm=even, by_map=np.stack([even, even]), bin=(even / 20).astype(int))
    fit = with_groups(outbred_fit, [group._replace(posterior=group.posterior.only(kept), positions=positions)])
    row, width = fit.groups_table.iloc[0], np.ptp(even[of_father[kept]])
    assert row["largest_gap"] == 20 and row["largest_gap_male"] == width > 30
    assert f"({width:.0f} cM wide in the father)" in repr(fit)


def test_a_short_distorted_stretch_of_a_dense_map_is_told_from_scattered_bad_assays():
    cm, p = np.linspace(0, 100, 5000), np.full(5000, 0.5)
    p[::20] = p[2005:2150] = 1e-9
    (found,) = skew.stretches(cm, p, 1e-5)
    assert abs(cm[found[[0, -1]]] - cm[[2005, 2149]]).max() < 2


def test_noisy_markers_are_doubted_in_the_terminal_and_the_notebook_too(awkward_fit):
    table = awkward_fit.map.copy()
    table.loc[table["marker"].isin(["m10", "m20"]), "error"] = 0.15
    table.loc[table["marker"] == "m30", "error"] = 0.3
    noisy = replace(awkward_fit, map=table)
    assert "To doubt" not in repr(awkward_fit) and "Nothing stands out" in awkward_fit._repr_html_()
    assert "To doubt:\n- Over 10% of the calls are miscoded at 3 markers: m30 (" in repr(noisy)
    assert "miscoded at 3 markers: m30 (" in noisy._repr_html_()


def test_an_unconverged_group_gives_its_limit_and_the_stretch_where_its_chains_differ(unsettled_fit):
    (doubt,) = findings(unsettled_fit)
    (place,), cm = doubt.places, np.sort(unsettled_fit.groups[0].positions.cm)
    assert doubt.grave and (place.group, place.detail) == ("LG1", "R-hat of the order 1.410, limit 1.1")
    assert (place.cm, place.end) == pytest.approx(cm[[8, 11]], abs=1)
    assert "The map is usable, apart from LG1." in repr(unsettled_fit)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"length_r_hat": 1.06},
        {"length_ess": 39.9},
        {"order_r_hat": 1.1},
        {"miscoding_r_hat": 1.41},
        {"miscoding_ess": 5},
        {"miscoding_r_hat": 1.41, "miscoding_mcse": 0.0002},
    ],
)
def test_a_limit_is_said_to_be_missed_just_when_the_sampler_says_so(change):
    from jaxmap.inference.convergence import Diagnostics

    diagnostics = Diagnostics(1.004, 1.0, 1.0, 100, 100, 0.002)._replace(**change)
    assert any(check.missed for check in agreement.checks(diagnostics._asdict())) != diagnostics.converged
