from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap.cli import main
from jaxmap.results.assembly.sites import longest_rising


@pytest.fixture(scope="module")
def mapped():
    """A fit, and its true assembly at 1 Mb for each cM."""
    population = jaxmap.simulate("dh", 150, positions=[range(0, 64, 2)] * 3, error=0.005, shuffle=False)
    truth = population.truth
    assembly = truth[["marker"]].assign(contig="chr" + truth["chrom"].astype(str), bp=(truth["cM"] * 1e6).astype(int))
    return jaxmap.fit(population.genotypes, 0, anchors=assembly), assembly


def changed(assembly, rows, **columns):
    assembly = assembly.copy()
    for name, values in columns.items():
        assembly.loc[list(rows), name] = values
    return assembly


def test_a_true_assembly_has_no_conflict_and_its_rate(mapped):
    result = jaxmap.compare(*mapped, window=10**7)
    assert result.summary == {"contigs": 3, "anchored": 3, "oriented": 3, "conflicts": {}, "doubtful": 0}
    rates = result.recombination
    assert rates["start"].tolist() == [0, 10**7, 2 * 10**7, 3 * 10**7, 4 * 10**7, 5 * 10**7] * 3
    assert rates["cM_per_Mb"].mean() == pytest.approx(1, abs=0.15)
    assert ((rates["low"] < 1) & (rates["high"] > 1)).mean() > 0.85


@pytest.mark.parametrize(
    ("rows", "columns", "kind", "group"),
    [
        (range(10, 16), {"bp": np.arange(30, 18, -2) * 10**6}, "inversion", "chr1"),
        (range(5, 9), {"bp": 45 * 10**6 + np.arange(4) * 1000}, "misplaced", "chr1"),
        (range(44, 48), {"contig": "chr1", "bp": 21 * 10**6 + np.arange(4) * 1000}, "misplaced", "chr2"),
        (range(44, 48), {"contig": "chr1", "bp": 90 * 10**6 + np.arange(4) * 1000}, "chimeric", "chr2"),
        (range(32, 36), {"contig": "chr1", "bp": 90 * 10**6 + np.arange(4) * 1000}, "bridge", "chr2"),
    ],
)
def test_each_kind_of_conflict(mapped, rows, columns, kind, group):
    fit, assembly = mapped
    (found,) = jaxmap.compare(fit, changed(assembly, rows, **columns)).conflicts.itertuples()
    assert (found.kind, found.contig, found.group, found.markers) == (kind, "chr1", group, len(rows))
    assert (found.start, found.end) == (columns["bp"].min(), columns["bp"].max())
    assert found.support >= 0.95


def test_a_contig_with_others_inside_it_is_chimeric(mapped):
    fit, assembly = mapped
    (found,) = jaxmap.compare(fit, changed(assembly, [*range(6), 26, 27, 28], contig="odd")).conflicts.itertuples()
    assert (found.kind, found.contig, found.markers) == ("chimeric", "odd", 3)


def test_markers_of_one_read_are_one_site(mapped):
    fit, assembly = mapped
    result = jaxmap.compare(fit, changed(assembly, range(44, 48), contig="chr1", bp=21 * 10**6 + np.arange(4)))
    assert result.conflicts.empty
    assert result.contigs.loc[0, ["placed", "agreeing"]].tolist() == [36, 32]


def test_an_order_that_the_draws_doubt_is_no_conflict(mapped):
    fit, assembly = mapped
    inverted = changed(assembly, range(10, 16), bp=np.arange(30, 18, -2) * 10**6)
    group = fit.groups[0]
    rows = pd.Index(group.posterior.markers).get_indexer(range(10, 16))
    draws = [draw._replace(locus=draw.locus.copy()) for draw in group.posterior.draws]
    for draw in draws[-len(draws) // 4 :]:
        draw.locus[rows] = draw.locus[rows[::-1]]
    doubtful = replace(fit, groups=[group._replace(posterior=replace(group.posterior, draws=draws)), *fit.groups[1:]])
    assert jaxmap.compare(doubtful, inverted).conflicts.empty
    assert jaxmap.compare(doubtful, inverted, support=0.6).conflicts["support"].item() == pytest.approx(0.75, abs=0.03)


def test_conflicts_of_unsettled_chains_are_flagged(mapped):
    fit, assembly = mapped
    groups = [
        group._replace(posterior=replace(group.posterior, diagnostics={"converged": group.name != "chr2"}))
        for group in fit.groups
    ]
    inverted = changed(assembly, [*range(10, 16), *range(42, 48)], bp=np.tile(np.arange(30, 18, -2) * 10**6, 2))
    result = jaxmap.compare(replace(fit, groups=groups), inverted)
    assert result.conflicts["converged"].tolist() == [True, False]
    assert "In 1 of them the chains did not converge" in str(result)


def test_contigs_are_anchored_in_order_and_oriented(mapped):
    fit, assembly = mapped
    number = (assembly.index + 7) // 8
    pieces = assembly.assign(contig=[f"c{20 - piece}" for piece in number], bp=10**8 + assembly["bp"] * (-1) ** number)
    table = jaxmap.compare(fit, pieces[:32]).contigs
    assert table["contig"].tolist() == ["c20", "c19", "c18", "c17", "c16"]
    assert table["orientation"].tolist() == ["?", "-", "+", "-", "+"]


def test_a_heap_of_unplaced_sequence_is_no_contig(mapped):
    fit, assembly = mapped
    heap = changed(assembly, [*range(4), *range(44, 49)], contig="chrUn").set_index("marker").loc[fit.genotypes.markers]
    genotypes = replace(fit.genotypes, positions=heap.reset_index(drop=True))
    result = jaxmap.compare(replace(fit, families=[replace(fit.family, genotypes=genotypes)]))
    assert result.conflicts.empty
    assert result.contigs["contig"].tolist() == ["chr1", "chr2", "chr3"]


def test_longest_rising():
    assert longest_rising(np.array([0, 9, 1, 1, -5, 2])).tolist() == [0, 2, 3, 5]


def test_the_command(mapped, tmp_path, capsys):
    fit, assembly = mapped
    fit.save(tmp_path)
    assert main(["compare", str(tmp_path)]) == 2
    assert "Give --assembly" in capsys.readouterr().err
    changed(assembly, range(10, 16), bp=np.arange(30, 18, -2) * 10**6).to_csv(tmp_path / "assembly.csv", index=False)
    assert main(["compare", str(tmp_path), "--assembly", str(tmp_path / "assembly.csv")]) == 0
    assert "1 inversion" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "compared/conflicts.csv")["kind"].tolist() == ["inversion"]
