from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap.crosses import cross_named
from jaxmap.figures import calls, linkage, maps
from jaxmap.figures.catalogue import OF_GENOME, OF_GROUP, charted
from jaxmap.figures.subject import Subject
from jaxmap.fitted.editing import mirrored, with_groups
from jaxmap.genotypes import BB
from jaxmap.graph.correlation import centred
from jaxmap.report import findings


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


def test_the_heat_map_is_in_order_and_in_phase(fit):
    assert fit.summary["flipped"]
    assert max(fractions(linkage.group_heat_map(group).panels[0]).max() for group in charted(fit)) < 0.2


def test_each_parent_has_its_own_map_and_heat_map(outbred):
    group = Subject(outbred, 0)
    bars = [marks.x2 for marks in maps.group_map(group).panels[0].marks if marks.kind == "boxes"]
    assert bars == pytest.approx([group.summary["length_female"], group.summary["length_male"]], abs=0.01)
    mother, father = linkage.group_heat_map(group).panels
    assert (mother.title, father.title) == ("Mother", "Father")
    types = outbred.map.set_index("marker").segregation
    for panel, silent in ((mother, "nnxnp"), (father, "lmxll")):
        assert silent not in set(types[panel.x.texts]) and fractions(panel).max() < 0.25


def test_black_cells_are_the_miscoded_calls(fit, population):
    genotypes, marked = population.genotypes, []
    wrong = pd.DataFrame(genotypes.calls != population.true_calls, genotypes.individuals, genotypes.markers)
    for group in charted(fit):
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
    group = Subject(fit, 1)
    assert group.name == "X" and all(make(group) for kind, make in OF_GROUP.items() if kind != "physical")
    assert group.distortion(group.order).min() > 1e-3
    assert fractions(linkage.group_heat_map(group).panels[0]).max() < 0.12
    assert f"The mean is {np.diff(has_b).sum(1).mean():.1f}" in calls.group_crossovers(group).caption


def test_arms_start_at_the_breakpoint_however_they_are_turned(fit):
    group = fit.groups[0]
    order = Subject(fit, 0).order
    arms = []
    for number, rows in enumerate((order[:7], order[7:])):
        posterior = replace(group.posterior.only(rows), note=f"arm {number + 1} of 2 of reciprocal translocation 1")
        positions = type(group.positions)(*(values[..., rows] for values in group.positions))
        positions = positions._replace(cm=positions.cm - positions.cm.min())
        arms.append(group._replace(name=f"arm{number}", posterior=posterior, positions=positions))
    for groups in (arms, [mirrored(arm) for arm in arms]):
        dots = linkage.translocations(charted(with_groups(fit, groups))).panels[0].marks[1:]
        inner = [marks.names[np.hypot(marks.x, marks.y).argmin()] for marks in dots]
        assert inner == Subject(fit, 0).names(order[6:8])


def test_contigs_are_laid_end_to_end_and_conflicts_marked(fit):
    group, positions = Subject(fit, 0), fit.genotypes.positions.copy()
    columns, step = group.posterior.markers[group.order], np.arange(group.size)
    positions.loc[columns, "contig"] = np.array(["z", "a", "k"])[step // 5]
    positions.loc[columns, "bp"] = (step % 5 + 1) * 10**6
    conflicts = pd.DataFrame({"group": ["LG1"], "contig": ["a"], "start": [2 * 10**6], "end": [3 * 10**6]})
    evidence = replace(fit.evidence, genotypes=replace(fit.genotypes, positions=positions))
    panel = maps.physical(Subject(replace(fit, evidence=evidence, tables={"conflicts": conflicts}), 0)).panels[0]
    x, y = np.hstack([marks.coordinates() for marks in panel.marks])
    assert x[np.lexsort((x, y))] == pytest.approx(step - step // 5)
    assert list(panel.marks[-1].names) == [f"{name} (a)" for name in group.names(group.order[6:8])]


def test_charts_stop_growing_with_the_markers(enlarge):
    def total(groups):
        charts = [*(make(groups) for make in OF_GENOME.values()), *(make(groups[0]) for make in OF_GROUP.values())]
        return sum(size(chart) for chart in charts if chart)

    assert total(charted(enlarge(2, 20_000))) < 1.01 * total(charted(enlarge(2, 1500)))


def test_gaps_distortion_and_excess_crossovers_are_doubted(fit):
    assert not findings.doubts(fit, charted(fit))
    first, *others = fit.groups
    cm, skewed = first.positions.cm, fit.genotypes.calls.copy()
    skewed[:100, others[1].posterior.markers] = BB
    spoiled = replace(
        fit,
        groups=[first._replace(positions=first.positions._replace(cm=cm + 40 * (cm > 20))), *others],
        individuals=fit.individuals.assign(crossovers=np.where(fit.individuals.index == 7, 30, 2)),
        evidence=replace(fit.evidence, genotypes=replace(fit.genotypes, calls=skewed)),
    )
    gap, distorted, crossovers = findings.doubts(spoiled, charted(spoiled))
    assert "LG1 (4" in gap and distorted.endswith("of LG3.") and crossovers.endswith(f": {fit.individuals.id[7]}.")
