import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap.cli import main

POSITIONS = [np.linspace(0, 120, 13), np.linspace(0, 160, 17), np.linspace(0, 60, 21)]
BAD = 40


@pytest.fixture(scope="module")
def population():
    """A translocation of two chromosomes, and a third with one bad marker."""
    errors = np.where(np.arange(51) == BAD, 0.08, 0)
    design = {"positions": POSITIONS, "breakpoints": (55.0, 85.0), "error": errors, "swapped": 0.3, "shuffle": False}
    return jaxmap.simulate("dh", 231, **design)


@pytest.fixture(scope="module")
def written(population, tmp_path_factory):
    """The command's output for that population, with a constant marker and a name that is not plain text."""
    folder = tmp_path_factory.mktemp("graph")
    calls = pd.DataFrame(np.array(list("-AH-B"))[population.genotypes.calls], columns=population.genotypes.markers)
    calls = calls.rename(columns={calls.columns[BAD]: r"=$\x$ <&>"}).assign(constant="A")
    calls.set_axis([f"line{row}" for row in calls.index]).rename_axis("id").to_csv(folder / "cross.csv")
    assert main(["graph", str(folder / "cross.csv"), "--cross", "dh", "--out", str(folder / "out")]) == 0
    return folder / "out"


def test_the_files_agree(written):
    markers, edges = pd.read_csv(written / "markers.csv"), pd.read_csv(written / "edges.csv")
    assert list(markers.columns[:5]) == ["marker", "component", "rank", "aside", "stress"] and len(markers) == 52
    assert list(edges.columns[:3]) == ["a", "b", "partial_correlation"]
    assert edges.partial_correlation.between(-1, 1).all() and edges.partial_correlation.median() > 0.3
    graph = nx.read_graphml(written / "graph.graphml")
    assert (len(graph), graph.number_of_edges()) == (52, len(edges))
    assert graph.nodes[r"=$\x$ <&>"]["aside"] is True
    assert (written / "graph.png").read_bytes().startswith(b"\x89PNG")


def test_bad_and_unplaced_markers_are_aside(written):
    markers = pd.read_csv(written / "markers.csv").set_index("marker")
    assert markers.stress.idxmax() == r"'=$\x$ <&>" and markers.aside.sum() <= 4
    assert markers.aside["constant"] and pd.isna(markers.component["constant"]) and markers.note["constant"]


def test_ranks_follow_the_chromosome_and_the_arms(written, population):
    truth = population.truth[["chrom", "cM"]].set_axis(population.genotypes.markers)
    markers = pd.read_csv(written / "markers.csv").query("not aside").join(truth, on="marker")
    line = markers[markers.chrom == 3]
    assert line.arm.isna().all() and abs(line["rank"].corr(line.cM, "spearman")) > 0.999
    cross = markers[markers.chrom < 3].assign(out=lambda rows: abs(rows.cM - np.where(rows.chrom == 1, 55, 85)))
    assert cross.component.nunique() == 1 and set(cross.arm) == {"1", "2", "3", "4", "centre"}
    for _, arm in cross[cross.arm != "centre"].groupby("arm"):
        assert arm.chrom.nunique() == 1 and arm.sort_values("rank").out.is_monotonic_increasing


def test_a_fit_gives_the_graph_and_alpha_thins_it(population):
    fit = jaxmap.fit(population.genotypes, 0)
    loose, strict = (jaxmap.graph_markers(fit, alpha=alpha) for alpha in (0.3, 1e-12))
    assert len(loose.edges) > len(strict.edges) and "reciprocal translocation" in loose.notes[0]
    assert jaxmap.graph_markers(fit, framework=10).markers.represented_by.nunique() == 20
    with pytest.raises(jaxmap.InputError, match="finished fit"):
        jaxmap.graph_markers(fit, cross="ril")


def test_an_outbred_family_has_a_graph_for_each_parent():
    population = jaxmap.simulate("cp", 231, 50, 1, error=0)
    markers = jaxmap.graph_markers(population.genotypes).markers
    truth = population.truth.set_axis(population.genotypes.markers)
    markers = markers.join(truth[["cM", "segregation"]], on=markers.marker.str.split().str[0].to_numpy())
    assert (markers.group.isna() == (markers.segregation == "hkxhk")).all()
    assert len(markers) == 50 + truth.segregation.isin(["abxcd", "efxeg"]).sum()
    for parent, other in (("mother", "nnxnp"), ("father", "lmxll")):
        rows = markers[markers.group == f"{parent} LG1"].reset_index(drop=True)
        assert other not in set(rows.segregation) and abs(rows.cM.corr(rows.index.to_series())) > 0.9


@pytest.mark.parametrize(
    ("options", "cause"), [({"alpha": 5}, "alpha"), ({"framework": 1}, "framework"), ({"cross": "cp"}, "segregation")]
)
def test_bad_settings_are_refused_before_the_fit(options, cause):
    with pytest.raises(jaxmap.InputError, match=cause):
        jaxmap.graph_markers(np.zeros((2, 2)), **options)
