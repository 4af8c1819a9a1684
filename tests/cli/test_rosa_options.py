import argparse

import pytest

from jaxmap.cli.rosa_options import add_rosa_arguments, rosa_prior
from jaxmap.errors import InputError
from jaxmap.inference.rosa.prior import RosaPrior


def prior_of(line, is_rosa=True):
    parser = argparse.ArgumentParser()
    add_rosa_arguments(parser)
    parser.set_defaults(model="rosa" if is_rosa else "loci")
    return rosa_prior(parser.parse_args(line.split()))


def test_the_arguments_give_the_prior():
    assert prior_of("") == RosaPrior()
    assert prior_of("", is_rosa=False) is None
    line = (
        "--no-miscoding --theta-prior 2 9 --pi-prior 1 50 --pair-prior a,b 1 99 --order-weight a,b,c 4 --other-orders 0"
    )
    expected = RosaPrior(False, (2, 9), (1, 50), {("a", "b"): (1, 99)}, {("a", "b", "c"): 4}, 0)
    assert prior_of(line).as_settings() == expected.as_settings()


@pytest.mark.parametrize(
    ("line", "is_rosa", "message"),
    [
        ("--other-orders 0", False, "Add --model rosa"),
        ("--order-weight 4 a,b,c", True, "and then numbers"),
        ("--order-weight a,b,c 1 --order-weight a,b,c 2", True, "given twice"),
    ],
)
def test_mistakes_are_refused(line, is_rosa, message):
    with pytest.raises(InputError, match=message):
        prior_of(line, is_rosa)
