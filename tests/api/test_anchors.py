import numpy as np
import pandas as pd

import jaxmap
from jaxmap.api.anchors import anchored


def test_anchors_name_and_turn_the_groups(anchored_fit, plain_population):
    both = anchored_fit.map.merge(plain_population.truth, on="marker", suffixes=("", "_true"))
    assert list(both["group"].unique()) == ["chr1", "chr2", "chr3"]
    assert (both["group"] == both["contig_true"]).all()
    assert all(rows["cM"].corr(rows["cM_true"]) > 0.98 for _, rows in both.groupby("group"))
    assert {group["nearest"]["group"] for group in anchored_fit.summary["groups"]} <= {"chr1", "chr2", "chr3"}


def test_groups_of_one_chromosome_are_numbered_along_it(anchored_fit, plain_population):
    truth = plain_population.truth
    anchors = pd.DataFrame(
        {"label": truth["chrom"].map({1: "7", 2: "7"}), "position": -truth["cM"] - 100 * truth["chrom"]}
    )
    result = anchored(anchored_fit, anchors)
    assert [group.name for group in result.groups] == ["7.1", "7.2", "chr3"]
    assert result.groups[0].posterior.draws is anchored_fit.groups[1].posterior.draws
    np.testing.assert_allclose(result.groups[0].positions.cm, np.ptp(old := anchored_fit.groups[1].positions.cm) - old)
    assert "most of the anchors of: chr3" in str(result)


def test_physical_positions_never_steer_the_map(anchored_fit, plain_population):
    scrambled = plain_population.truth[["contig", "bp"]].assign(
        marker=plain_population.truth["marker"].to_numpy()[::-1]
    )
    other = jaxmap.fit(
        plain_population.genotypes, 0, assembly=scrambled, anchors=plain_population.truth[["marker", "contig", "bp"]]
    )
    pd.testing.assert_frame_equal(*(table.drop(columns=["contig", "bp"]) for table in (other.map, anchored_fit.map)))
    assert other.map.set_index("marker")["bp"].to_dict() == scrambled.set_index("marker")["bp"].to_dict()
