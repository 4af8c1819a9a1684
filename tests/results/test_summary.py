import re

import pytest

from jaxmap.api.editing import with_groups


def test_a_length_lies_inside_its_interval(awkward_fit, outbred_fit):
    for group in (*awkward_fit.summary["groups"], *outbred_fit.summary["groups"]):
        assert group["length_low"] < group["length"] < group["length_high"] and not group["note"]


def test_a_map_much_shorter_than_its_draws_says_so(awkward_fit):
    group = awkward_fit.groups[0]
    bunched = with_groups(awkward_fit, [group._replace(positions=group.positions._replace(cm=group.positions.cm / 2))])
    (entry,) = bunched.summary["groups"]
    assert entry["length_low"] == entry["length"]
    assert float(entry["note"].split()[-2]) == pytest.approx(group.length, rel=0.05)
    assert re.search(r"Its order is so uncertain.*: LG1\.", repr(bunched))
