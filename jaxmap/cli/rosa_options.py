"""The arguments that set the priors of `--model rosa`."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

from jaxmap.cli.reading import listed
from jaxmap.errors import InputError

if TYPE_CHECKING:
    from jaxmap.inference.rosa.prior import RosaPrior

_OPTIONS = ("no_miscoding", "theta_prior", "pi_prior", "pair_prior", "order_weight", "other_orders")


def add_rosa_arguments(parser: argparse.ArgumentParser) -> None:
    priors = parser.add_argument_group("priors of --model rosa", "Each Beta is cut off at 1/2, and 1 1 is uniform.")
    priors.add_argument("--no-miscoding", action="store_true", default=None, help="take every call to be right")
    for name, what in (("theta", "each recombination fraction"), ("pi", "the miscoding rate")):
        priors.add_argument(f"--{name}-prior", type=float, nargs=2, metavar=("A", "B"), help=f"Beta(A, B) on {what}")
    priors.add_argument(
        "--pair-prior",
        nargs=3,
        action="append",
        metavar=("NAME,NAME", "A", "B"),
        help="Beta(A, B) between two markers where they are neighbours; may be repeated",
    )
    priors.add_argument(
        "--order-weight",
        nargs=2,
        action="append",
        metavar=("NAME,...", "W"),
        help="the prior weight of an order of all the markers; may be repeated",
    )
    priors.add_argument("--other-orders", type=float, metavar="W", help="the weight of any other order (default 1)")


def _by_markers(entries: list[list[str]] | None, flag: str) -> dict[Any, Any]:
    result = {}
    for names, *numbers in entries or []:
        markers = tuple(listed(names))
        if markers in result:
            raise InputError(f"{flag} {names} is given twice. Give it once.")
        try:
            result[markers] = tuple(map(float, numbers))
        except ValueError:
            raise InputError(
                f"{flag} takes markers joined by commas and then numbers, not {' '.join([names, *numbers])!r}."
            ) from None
    return result


def rosa_prior(options: argparse.Namespace) -> RosaPrior | None:
    """The prior that the arguments give. With another model there is none, and giving one is refused."""
    if options.model != "rosa":
        if given := [name for name in _OPTIONS if getattr(options, name) is not None]:
            raise InputError(f"--{given[0].replace('_', '-')} sets a prior of the 2002 model. Add --model rosa.")
        return None
    from jaxmap.inference.rosa.prior import RosaPrior

    return RosaPrior(
        miscoding=not options.no_miscoding,
        theta=options.theta_prior or RosaPrior.theta,
        pi=options.pi_prior or RosaPrior.pi,
        pairs=_by_markers(options.pair_prior, "--pair-prior"),
        orders={order: weight for order, (weight,) in _by_markers(options.order_weight, "--order-weight").items()},
        other_orders=RosaPrior.other_orders if options.other_orders is None else options.other_orders,
    )
