"""MapChart's `.mct`, which is also the layout of JoinMap's `.map`."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from jaxmap.formats.exports import Needs
from jaxmap.formats.exports.family import ExportedFamily
from jaxmap.formats.exports.words import Words

SUFFIX, NEEDS = ".mct", Needs.MAP


def write(family: ExportedFamily, path: Path) -> None:
    words, table = Words(), family.placed("MapChart")
    write_groups(table.assign(marker=words(table["marker"], "marker")), words, path)
    words.record(family, path)


def write_groups(table: pd.DataFrame, words: Words, path: Path) -> None:
    groups = table.groupby("group", sort=False)
    with open(path, "w", encoding="utf-8") as file:
        for name, (_, group) in zip(words(table["group"].unique(), "group"), groups, strict=True):
            file.write(f"group {name}\n")
            file.writelines(map("{} {:.3f}\n".format, group["marker"].tolist(), group["cM"].tolist()))
            file.write("\n")
