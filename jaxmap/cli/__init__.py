"""The `jaxmap` command. Each module here is one subcommand, with `add_arguments` and `run`.

They import the library inside `run`, so that help and usage errors are instant.
"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from jaxmap import __version__
from jaxmap.cli.process import prepare
from jaxmap.errors import InputError

COMMANDS = (
    "build",
    "demo",
    "batch",
    "graph",
    "inspect",
    "curate",
    "place",
    "compare",
    "framework",
    "plot",
    "export",
    "convert",
    "simulate",
)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="jaxmap", description="Build genetic linkage maps from noisy genotypes.")
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        command = import_module(f"jaxmap.cli.{name}")
        subparser = subparsers.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    options = parser.parse_args(arguments)
    try:
        prepare(getattr(options, "verbose", False), getattr(options, "distributed", False))
        options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would complain again when it flushes on the way out.
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return 141
    except (InputError, OSError) as error:
        print(f"jaxmap: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("jaxmap: interrupted", file=sys.stderr)
        return 130
    return 0
