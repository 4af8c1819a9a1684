from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap.api.editing import mirrored, with_groups
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.genotypes import BB
from jaxmap.genetics.notes import Note, Reason
from jaxmap.graph.correlation import centred
from jaxmap.report.figures import calls, chains, linkage, maps, physical, trees
from jaxmap.report.figures.catalogue import OF_GENOME, OF_GROUP, charted
from jaxmap.report.figures.chart import Axis, gap_lines, in_order
from jaxmap.report.figures.colours import RED


def size(chart):
    marks = sum(len(marks.coordinates()[0]) for panel in chart.panels for marks in panel.marks)
    return marks + sum(panel.cells.codes.size for panel in chart.panels if panel.cells)


def fractions(panel):
    """Between neighbours, as the heat map's colours say."""
    return np.array([float(panel.cells.meanings[code].split()[-1]) for code in panel.cells.codes.diagonal(1)])


def test_two_point_figures_are_those_of_counting_recombinants():
    first = np.tile([0.0, 1.0], 50)
    scores = centred(np.stack([first, np.where(np.arange(100) < 10, 1 - first, first)]))
    fraction, lod = linkage.two_point(scores, cross_named("dh"))
    assert fraction[0, 1] == pytest.approx(0.1, abs=1e-4)
    assert lod[0, 1] == pytest.approx(10 * np.log10(0.2) + 90 * np.log10(1.8), rel=1e-4)
    assert linkage.two_point(scores, cross_named("ril"))[0][0, 1] == pytest.approx(0.1 / 1.8, abs=1e-4)


def test_the_heat_map_is_in_order_and_in_phase(awkward_fit):
    assert awkward_fit.summary["flipped"]
    assert max(fractions(linkage.group_heat_map(group).panels[0]).max() for group in charted(awkward_fit)) < 0.2


def test_each_parent_has_its_own_map_and_heat_map(outbred_fit):
    group = charted(outbred_fit)[0]
    bars = [marks.x2 for marks in maps.group_map(group).panels[0].marks if marks.kind == "boxes"]
    assert bars == pytest.approx([group.summary["length_female"], group.summary["length_male"]], abs=0.01)
    mother, father = linkage.group_heat_map(group).panels
    assert (mother.title, father.title) == ("Mother", "Father")
    types = outbred_fit.map.set_index("marker").segregation
    for panel, silent in ((mother, "nnxnp"), (father, "lmxll")):
        assert silent not in set(types[panel.x.texts]) and fractions(panel).max() < 0.25


def test_black_cells_are_the_miscoded_calls(awkward_fit, awkward_population):
    genotypes, marked = awkward_population.genotypes, []
    wrong = pd.DataFrame(genotypes.calls != awkward_population.true_calls, genotypes.individuals, genotypes.markers)
    for group in charted(awkward_fit):
        cells = calls.genotypes(group).panels[0].cells
        rows, columns = np.nonzero(cells.codes == cells.meanings.index("Probably miscoded"))
        marked += [
            wrong.loc[cells.rows[r], cells.columns[c].rsplit(" (")[0]] for r, c in zip(rows, columns, strict=True)
        ]
    assert np.mean(marked) > 2 / 3  # each is likelier wrong than right, where 2% of all calls are
    assert sum(marked) > 0.6 * (wrong.to_numpy() & ~genotypes.missing).sum()


def test_the_x_is_judged_by_its_one_meiosis():
    options = {"positions": [range(0, 56, 4)], "error": 0, "missing": 0, "shuffle": False}
    autosome, gamete = (jaxmap.simulate(cross, 150, **options).genotypes for cross in ("f2", "hap"))
    male, has_b = np.arange(150) % 2 == 0, gamete.calls == BB
    on_x = (1 << has_b * np.where(male, 2, 1)[:, None]).astype(np.int8)
    genotypes = jaxmap.Genotypes(
        np.hstack([autosome.calls, on_x]),
        np.array([f"m{number}" for number in range(28)], object),
        autosome.individuals,
        "f2",
        positions=pd.DataFrame({"chrom": ["1"] * 14 + ["X"] * 14}),
        phenotypes=pd.DataFrame({"sex": np.where(male, "m", "f"), "pgm": "0"}),
    )
    fit = jaxmap.fit(genotypes, 0)
    group = charted(fit)[1]
    assert group.name == "X" and all(make(group) for kind, make in OF_GROUP.items() if kind != "physical")
    assert group.table["distortion_p"].min() > 1e-3
    assert fractions(linkage.group_heat_map(group).panels[0]).max() < 0.12
    assert f"The mean is {np.diff(has_b).sum(1).mean():.1f}" in calls.group_crossovers(group).caption


def test_arms_start_at_the_breakpoint_however_they_are_turned(awkward_fit):
    group = awkward_fit.groups[0]
    order = charted(awkward_fit)[0].order
    arms = []
    for number, rows in enumerate((order[:7], order[7:])):
        note = Note(Reason.ARM, {"arm": number + 1, "arms": 2, "translocation": 1})
        posterior = replace(group.posterior.only(rows), notes=(note,))
        positions = type(group.positions)(*(values[..., rows] for values in group.positions))
        positions = positions._replace(cm=positions.cm - positions.cm.min())
        arms.append(group._replace(name=f"arm{number}", posterior=posterior, positions=positions))
    for groups in (arms, [mirrored(arm) for arm in arms]):
        dots = trees.translocations(charted(with_groups(awkward_fit, groups))).panels[0].marks[1:]
        inner = [marks.names[np.hypot(marks.x, marks.y).argmin()] for marks in dots]
        assert inner == charted(awkward_fit)[0].names(order[6:8])


def test_contigs_are_laid_end_to_end_and_conflicts_marked(awkward_fit):
    group, positions = charted(awkward_fit)[0], awkward_fit.genotypes.positions.copy()
    columns, step = group.posterior.markers[group.order], np.arange(group.size)
    positions.loc[columns, "contig"] = np.array(["z", "a", "k"])[step // 5]
    positions.loc[columns, "bp"] = (step % 5 + 1) * 10**6
    conflicts = pd.DataFrame({"group": ["LG1"], "contig": ["a"], "start": [2 * 10**6], "end": [3 * 10**6]})
    family = replace(awkward_fit.family, genotypes=replace(awkward_fit.genotypes, positions=positions))
    panel = physical.against_assembly(
        charted(replace(awkward_fit, families=[family], tables={"conflicts": conflicts}))[0]
    ).panels[0]
    x, y = np.hstack([marks.coordinates() for marks in panel.marks])
    assert x[np.lexsort((x, y))] == pytest.approx(step - step // 5)
    assert list(panel.marks[-1].names) == [f"{name} (a)" for name in group.names(group.order[6:8])]


def test_charts_stop_growing_with_the_markers(enlarge):
    def total(groups):
        charts = [*(make(groups) for make in OF_GENOME.values()), *(make(groups[0]) for make in OF_GROUP.values())]
        return sum(size(chart) for chart in charts if chart)

    assert total(charted(enlarge(2, 20_000))) < 1.01 * total(charted(enlarge(2, 1500)))


def test_a_parents_genotypes_are_of_the_markers_that_show_its_meiosis(outbred_fit):
    rows = outbred_fit.map[outbred_fit.map.group == "LG1"]
    for panel, silent in zip(calls.genotypes(charted(outbred_fit)[0]).panels, ("nnxnp", "lmxll"), strict=True):
        assert set(panel.x.texts) == set(rows.marker[rows.segregation != silent])


def test_the_charts_miscoding_is_that_of_the_table(awkward_fit):
    family = awkward_fit.family.with_errors(extra_miscoding=np.full(150, 0.05, np.float32))
    fit = with_groups(replace(awkward_fit, families=[family]), awkward_fit.groups)
    (dots,) = calls.quality(charted(fit)[0]).panels[0].marks
    errors = fit.map.set_index("marker")["error"][dots.names]
    assert dots.y == pytest.approx(100 * errors.to_numpy(), abs=1e-3)
    traces = chains.convergence(charted(fit)[0]).panels[1].marks
    assert np.mean([trace.y for trace in traces]) == pytest.approx(100 * errors.mean(), abs=0.3)


def test_the_graph_alarms_only_for_a_misplaced_stretch(awkward_fit, outbred_fit):
    def alarms(group):
        return [
            marks
            for panel in trees.graph(group).panels
            for marks in panel.marks
            if marks.colour == RED and len(marks.x)
        ]

    assert not any(map(alarms, [*charted(awkward_fit), *charted(outbred_fit)]))
    group, order = awkward_fit.groups[0], charted(awkward_fit)[0].order
    folded = np.empty_like(order)
    folded[order] = np.r_[order[:6], order[:5:-1]]
    group = group._replace(positions=type(group.positions)(*(values[..., folded] for values in group.positions)))
    assert alarms(charted(replace(awkward_fit, groups=[group]))[0])


def test_a_tick_gives_its_markers_own_position_and_a_gap_is_marked():
    cm = np.r_[np.linspace(0, 22, 50), np.linspace(85, 110, 30)]
    axis = in_order(["m"] * 80, cm)
    assert len(axis.ticks) > 2 and list(map(float, axis.texts)) == pytest.approx(cm[axis.ticks], abs=0.5)
    assert gap_lines(cm, Axis("", 0, 1)).x.tolist() == [49.5]


def test_the_order_panel_shows_where_the_chains_differ(unsettled_fit):
    chart = chains.convergence(charted(unsettled_fit)[0])
    assert "did not converge. Missed: R-hat of the order 1.410, limit 1.1. Met: R-hat of the length" in chart.caption
    _, one, other = chart.panels[2].marks
    assert np.flatnonzero(abs(one.y - other.y) > 5)[[0, -1]].tolist() == [8, 11]
