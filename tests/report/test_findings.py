from dataclasses import replace

import numpy as np

from jaxmap.genetics.genotypes import BB
from jaxmap.report import findings
from jaxmap.report.figures.catalogue import charted


def test_gaps_distortion_and_excess_crossovers_are_doubted(awkward_fit):
    assert not findings.doubts(awkward_fit, charted(awkward_fit))
    first, *others = awkward_fit.groups
    cm, skewed = first.positions.cm, awkward_fit.genotypes.calls.copy()
    skewed[:100, others[1].posterior.markers] = BB
    spoiled = replace(
        awkward_fit,
        groups=[first._replace(positions=first.positions._replace(cm=cm + 40 * (cm > 20))), *others],
        individuals=awkward_fit.individuals.assign(crossovers=np.where(awkward_fit.individuals.index == 7, 30, 2)),
        families=[replace(awkward_fit.family, genotypes=replace(awkward_fit.genotypes, calls=skewed))],
    )
    gap, distorted, crossovers = findings.doubts(spoiled, charted(spoiled))
    assert (
        "LG1 (4" in gap and distorted.endswith("of LG3.") and crossovers.endswith(f": {awkward_fit.individuals.id[7]}.")
    )


def test_noisy_markers_are_doubted_in_the_terminal_and_the_notebook_too(awkward_fit):
    table = awkward_fit.map.copy()
    table.loc[table["marker"].isin(["m10", "m20"]), "error"] = 0.15
    table.loc[table["marker"] == "m30", "error"] = 0.3
    noisy = replace(awkward_fit, map=table)
    assert "To doubt" not in repr(awkward_fit) and "Nothing stands out" in awkward_fit._repr_html_()
    assert "To doubt:\n- Over 10% of the calls are miscoded at m30, " in repr(noisy)
    assert "miscoded at m30, " in noisy._repr_html_()


def test_the_likeliest_orders_of_small_groups_are_listed(awkward_fit):
    assert " – ".join(awkward_fit.map["marker"][awkward_fit.map["group"] == "LG3"][5:8]) in findings.tables(awkward_fit)
