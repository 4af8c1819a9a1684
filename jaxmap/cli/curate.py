"""Correct a built map: join, split, reverse or rename groups, and drop or keep markers and individuals."""

from __future__ import annotations

import argparse
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import jaxmap
from jaxmap.cli.fitting import announce, listed_names

_LISTS = {
    "drop_markers": "markers to leave out",
    "keep_markers": "unplaced markers to put where they fit best",
    "drop_individuals": "individuals to leave out",
    "keep_individuals": "individuals to use after all",
}


def _pair(argument: str) -> tuple[str, str]:
    group, equals, value = argument.partition("=")
    if not (group and equals and value):
        raise argparse.ArgumentTypeError(f"write {argument!r} as a group, =, and a value, such as LG3=45")
    return group.strip(), value.strip()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Edits apply in the order listed, and each may be repeated. @FILE gives names, one on each line."
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder that jaxmap build wrote")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write the corrected map")

    def edit(name: str, action: str, kind: Callable[[str], object], metavar: str, text: str) -> None:
        flag = "--" + name.replace("_", "-")
        parser.add_argument(flag, action=action, type=kind, default=[], metavar=metavar, help=text)

    for name, text in _LISTS.items():
        edit(name, "extend", listed_names, "NAME,...", text)
    edit("split", "append", _pair, "GROUP=AT", "cut after a cM or a marker, into GROUP.1 and GROUP.2")
    edit("join", "append", listed_names, "GROUP,GROUP", "make one group, under the first name")
    edit("reverse", "extend", listed_names, "GROUP,...", "measure from the other end")
    edit("rename", "append", _pair, "GROUP=NAME", "such as LG1=5A")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the same seed gives the same map")
    parser.add_argument("--progress", action=argparse.BooleanOptionalAction, help="a bar (default: on a terminal)")


def run(options: argparse.Namespace) -> None:
    from jaxmap.runtime.staging import staged

    edits = {name: getattr(options, name) for name in (*_LISTS, "join", "reverse")}
    if not (any(edits.values()) or options.split or options.rename):
        raise jaxmap.InputError("No edit is given. See jaxmap curate --help.")
    cuts = defaultdict(list)
    for group, at in options.split:
        cuts[group].append(at)
    fit = jaxmap.load(options.folder)
    with staged(options.out):  # an unwritable folder is refused before the sampling, not after it
        result = jaxmap.curate(
            fit, options.seed, split=cuts, rename=dict(options.rename), progress=options.progress, **edits
        )
        result.save(options.out)
    print(f"Sampled again: {', '.join(result.summary['curations'][-1]['sampled_again']) or 'nothing'}.")
    announce(result, options.out)
