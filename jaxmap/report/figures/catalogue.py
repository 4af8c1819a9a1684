"""Every kind of chart, in the order of the report. A maker gives None where its chart does not apply."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from jaxmap.report.figures import calls, chains, linkage, maps, physical, trees
from jaxmap.report.figures.chart import Chart
from jaxmap.report.figures.charted import ChartedGroup
from jaxmap.results.estimate import Estimate

MOST_GROUPS = 60

OF_GENOME: dict[str, Callable[[Sequence[ChartedGroup]], Chart | None]] = {
    "map": maps.genome_map,
    "heatmap": linkage.genome_heat_map,
    "translocation": trees.translocations,
    "crossovers": calls.genome_crossovers,
    "individuals": calls.individuals,
}
OF_GROUP: dict[str, Callable[[ChartedGroup], Chart | None]] = {
    "map": maps.group_map,
    "heatmap": linkage.group_heat_map,
    "physical": physical.against_assembly,
    "genotypes": calls.genotypes,
    "quality": calls.quality,
    "graph": trees.graph,
    "crossovers": calls.group_crossovers,
    "convergence": chains.convergence,
}
CLASSIC = "classic"  # the map with marker names, which is for paper alone
KINDS = (*(OF_GROUP | OF_GENOME), CLASSIC)


def charted(fit: Estimate) -> list[ChartedGroup]:
    """The groups in the map's order; of a great many, those with the most markers."""
    by_size = sorted(range(len(fit.groups)), key=lambda number: -len(fit.groups[number].posterior.markers))
    return [ChartedGroup(fit, fit.groups[number]) for number in sorted(by_size[:MOST_GROUPS])]
