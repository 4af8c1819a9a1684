"""Names for the formats that split at blanks and have no quoting."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from jaxmap.formats.exports.family import ExportedFamily
from jaxmap.runtime.spreadsheet import guarded, write_csv

_BREAKS = re.compile(r"""[\s;=<>{}()"]""")
_KEYWORDS = ("group", "chrom", "qtls", "segments", "individual")


class Words:
    """Makes each name one word, and lists in a file those that had to change."""

    def __init__(self, longest: int | None = None) -> None:
        self._longest = longest
        self._changes: list[tuple[str, str, str]] = []

    def __call__(self, names: Iterable[object], kind: str) -> list[str]:
        given = list(map(str, names))
        words = [self._word(name) for name in given]
        taken = {word for name, word in zip(given, words, strict=True) if name == word}
        serial = 1
        for index, (name, word) in enumerate(zip(given, words, strict=True)):
            if name != word:
                while words[index] in taken:
                    serial += 1
                    words[index] = word[: self._longest and self._longest - len(f"_{serial}")] + f"_{serial}"
                taken.add(words[index])
                self._changes.append((kind, name, words[index]))
        return words

    def _word(self, name: str) -> str:
        word = _BREAKS.sub("_", name)
        risky = word != guarded(word) or word.startswith("#") or word.lower() in _KEYWORDS
        return ("_" * risky + word)[: self._longest]

    def record(self, family: ExportedFamily, path: Path) -> None:
        if self._changes:
            file = path.with_name(f"{path.stem}_names.csv")
            write_csv(pd.DataFrame(self._changes, columns=["kind", "name", "written"]), file)
            family.notes.append(f"{len(self._changes):,} names are changed to fit the format; {file.name} lists them.")
