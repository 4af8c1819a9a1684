"""Build a map from each of many files, with one compile, and sum them up in a table."""

from __future__ import annotations

import argparse
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from jaxmap.cli.fitting import add_fitting_arguments, fitting_options
from jaxmap.cli.reading import add_reading_arguments, input_files, read_input
from jaxmap.errors import InputError

if TYPE_CHECKING:
    from jaxmap.api.fit import Fit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_reading_arguments(parser, several=True)
    parser.add_argument(
        "--out", type=Path, default=Path("jaxmap-out"), metavar="DIR", help="gets batch.csv and a folder for each file"
    )
    add_fitting_arguments(parser)


def folder_names(files: list[Path]) -> dict[str, Path]:
    """Each file's path below the folder that holds them all, without its suffixes unless two would then clash."""
    paths = list(dict.fromkeys(Path(os.path.abspath(file)) for file in files))
    root = os.path.commonpath([path.parent for path in paths])
    whole = [path.relative_to(root) for path in paths]
    short = [str(path.with_name(Path(path.name.removesuffix(".gz")).stem)) for path in whole]
    distinct = len({name.lower() for name in short}) == len(short)
    return dict(zip(short if distinct else [f"{path}-map" for path in whole], paths, strict=True))


def run(options: argparse.Namespace) -> None:
    from jaxmap.api.batch import attempts, build_once, table_of
    from jaxmap.api.job import Options, job_of
    from jaxmap.runtime.parallel import is_first_process
    from jaxmap.runtime.spreadsheet import write_csv
    from jaxmap.runtime.staging import refuse_overwriting, staged

    inputs, chosen = input_files(options), Options(**fitting_options(options))
    refuse_overwriting([options.out / "batch.csv"], inputs)

    def one(name: str, file: Path) -> Fit:
        job = job_of(read_input(options, file), options.seed, chosen)
        return build_once(job, options.out / name, options.progress, inputs)

    rows = []
    for row, _ in attempts({name: partial(one, name, file) for name, file in folder_names(options.file).items()}):
        rows.append(row)
        print(f"{row['name']}:", row["problem"] or f"{row['groups']} groups, {row['length']:,.1f} cM", flush=True)
        if is_first_process():
            with staged(options.out, inputs) as stage:
                write_csv(table_of(rows), stage / "batch.csv")
    if failed := sum(bool(row["problem"]) for row in rows):
        raise InputError(f"{failed} of the {len(rows)} files gave no map. {options.out / 'batch.csv'} says why.")
    print(f"Written to {options.out}")
