"""The arguments that choose how a map is fitted, shared by the subcommands that fit one."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxmap.cli.reading import listed
from jaxmap.cli.rosa_options import add_rosa_arguments, rosa_prior
from jaxmap.errors import InputError

if TYPE_CHECKING:
    from jaxmap.api.fit import Fit

_KNOWN = {
    "groups": "keep these linkage groups: marker and chr",
    "order": "keep this order, and only estimate distances: marker, chr and any position",
    "anchors": "name and turn the groups by these: marker, chr and position",
}


def listed_names(argument: str) -> list[str]:
    """Separated by commas or, after @, the lines of a file."""
    if not argument.startswith("@"):
        return listed(argument)
    from jaxmap.formats.text import lines

    try:
        return [name for line in lines(Path(argument[1:])) if (name := line.strip())]
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _kept(argument: str) -> bool | list[str]:
    return True if argument == "all" else listed_names(argument)


def add_fitting_arguments(parser: argparse.ArgumentParser, several_processes: bool = True) -> None:
    parser.add_argument("--map-function", default="haldane", metavar="F", help="haldane (the default) or kosambi")
    parser.add_argument("--expected-groups", type=int, metavar="N", help="a hint: how many chromosomes there are")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the same seed gives the same map")
    known = parser.add_argument_group("what you already know (with no TABLE: the positions in FILE or --assembly)")
    for name, text in _KNOWN.items():
        known.add_argument(f"--{name}", type=Path, nargs="?", const=True, metavar="TABLE", help=text)
    known.add_argument("--assembly", type=Path, metavar="TABLE", help="compare the map with it: marker, contig and bp")
    checks = parser.add_argument_group("to overrule the checks")
    for what in ("markers", "individuals"):
        checks.add_argument(
            f"--keep-{what}", type=_kept, default=False, metavar="NAME,...", help=f"{what} never to leave out, or all"
        )
    sampler = parser.add_argument_group("the sampler")
    sampler.add_argument("--model", default="loci", choices=("loci", "rosa"), help="rosa is the 2002 paper's, exactly")
    sampler.add_argument("--chains", type=int, metavar="N", help="chains for each group (default 2; rosa 4)")
    sampler.add_argument("--verbose", action="store_true", help="log each stage and compile, with the time")
    if several_processes:
        sampler.add_argument("--distributed", action="store_true", help="be one of several processes, as under Slurm")
    sampler.add_argument("--progress", action=argparse.BooleanOptionalAction, help="a bar (default: on a terminal)")
    add_rosa_arguments(parser)


def fitting_options(options: argparse.Namespace) -> dict[str, Any]:
    """Keyword arguments for `jaxmap.fit`, apart from `progress` and `checkpoint`."""
    names = ("cross", "map_function", "expected_groups", "keep_markers", "keep_individuals", "chains", "assembly")
    return {name: getattr(options, name) for name in (*names, *_KNOWN, "model")} | {"prior": rosa_prior(options)}


def announce(fit: Fit, folder: Path) -> None:
    print(fit, f"Written to {folder}", sep="\n\n")
