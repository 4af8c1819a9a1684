"""An R/qtl2 control file and the tables that it names, which must lie in its folder or its zip file."""

from __future__ import annotations

import csv
import io
import json
import posixpath
import re
import zipfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from jaxmap.errors import InputError
from jaxmap.formats import limits, text
from jaxmap.formats.marker_rows import check_count

MAX_CONTROL_CHARACTERS = 2**20
_STATED_SIZE = re.compile(r"^\s*(nrow|ncol)\s*(\d{1,18})")


def control_files(archive: zipfile.ZipFile) -> list[str]:
    """YAML wins over JSON."""
    names = [name for name in archive.namelist() if not posixpath.basename(name).startswith(".")]
    in_yaml = [name for name in names if name.lower().endswith((".yaml", ".yml"))]
    return in_yaml or [name for name in names if name.lower().endswith(".json")]


class Bundle:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._zipped = text.head(path).startswith(text.ZIP_START)
        self._control = self._zipped_control() if self._zipped else path.name
        self._unpacked = 0
        self.settings = self._settings()

    def setting(self, key: str, default: str = "") -> str:
        return next(iter(self.listed(key)), default)

    def listed(self, key: str) -> list[str]:
        """A setting that is one value or a list of them."""
        value = self.settings.get(key, [])
        values = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str | bool) for item in values):
            raise InputError(f"{self.path}: {key} must be a value or a list of values. Correct the control file.")
        return list(map(str, values))

    def pairs(self, key: str) -> dict[str, str]:
        """A setting that maps names to values. Of several covariates, the first counts."""
        value = self.settings.get(key) or {}
        if isinstance(value, dict) and isinstance(value.get("covar"), list) and value["covar"]:
            value = value | {"covar": value["covar"][0]}
        if not isinstance(value, dict) or not all(isinstance(item, str) for item in value.values()):
            raise InputError(f"{self.path}: {key} must be pairs of the form 'name: value'. Correct the control file.")
        return value

    def is_transposed(self, key: str) -> bool:
        return self.setting(f"{key}_transposed").lower() in ("true", "yes", "t")

    def place(self, name: str) -> str:
        return f"{self.path} ({name})"

    def rows(self, name: str) -> Iterator[list[str]]:
        """The header and then each row of a table, all of one length."""
        comment, separator = self.setting("comment.char", "#") or "#", self.setting("sep", ",").replace("\\t", "\t")
        if len(separator) != 1 or separator in '"\r\n':
            raise InputError(f"{self.path}: sep is {separator[:30]!r}. Give the one character that separates columns.")
        lines, width, count = self._lines(name), None, -1
        stated: dict[str, str] = {}
        while (line := next(lines, "")).startswith(comment):
            stated |= dict(_STATED_SIZE.findall(line[len(comment) :]))
        try:
            for row in csv.reader(chain([line], lines), delimiter=separator, skipinitialspace=separator != " "):
                if not any(map(str.strip, row)):
                    continue
                while width is None and not row[-1].strip():
                    row.pop()
                width = width or len(row)
                if width < 2:
                    raise InputError(
                        f"{self.place(name)}: the header {row[0][:30]!r} has no {separator!r} in it. Give the file's "
                        f"separator as sep in the control file, and start any line above the header with {comment}."
                    )
                if len(row) < width or "".join(row[width:]).strip():
                    raise InputError(
                        f"{self.place(name)}: the row {row[0][:30]!r} has {len(row)} columns and the header {width}. "
                        "Make them agree, with one header row."
                    )
                count += 1
                yield row[:width]
        except csv.Error as error:
            raise InputError(f"{self.place(name)}: {error}. Check its quotation marks.") from None
        if width is None:
            raise InputError(f"{self.place(name)}: is empty. Fill it, or take it out of the control file.")
        for key, found, what in (("nrow", count, "rows"), ("ncol", width, "columns")):
            check_count(int(stated.get(key, found)), found, what, f"{comment} {key}", self.place(name))

    def _zipped_control(self) -> str:
        try:
            with zipfile.ZipFile(self.path) as archive:
                size, names = sum(member.file_size for member in archive.infolist()), control_files(archive)
        except text.ZIP_FAULTS:
            raise InputError(f"{self.path}: the zip file is damaged or cut short. Copy it again.") from None
        limits.check_unpacked(size, self.path, limits.MAX_WHOLE_BYTES)  # zipfile reads no more than is declared
        if len(names) != 1:
            raise InputError(f"{self.path}: holds {len(names)} control files (.yaml or .json). Zip exactly one.")
        self._folder = posixpath.dirname(names[0])
        return posixpath.basename(names[0])

    def _settings(self) -> dict[str, Any]:
        import yaml

        source = io.StringIO()
        for line in self._lines(self._control) if self._zipped else text.lines(self.path):
            source.write(line)
            if source.tell() > MAX_CONTROL_CHARACTERS:
                raise InputError(f"{self.path}: is longer than a control file's limit of 1 MiB. Give the control file.")
        try:
            if source.getvalue().lstrip().startswith("{"):
                settings = json.loads(source.getvalue(), parse_int=str, parse_float=str)
            else:
                settings = yaml.load(source.getvalue(), yaml.BaseLoader)  # builds only text, lists and dicts
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            cause = " ".join(str(error).split())[:300]
            raise InputError(
                f"{self.path}: the control file is not valid YAML or JSON ({cause}). Correct it."
            ) from None
        if not isinstance(settings, dict) or not {"crosstype", "geno"} <= settings.keys():
            raise InputError(f"{self.path}: the control file needs the keys crosstype and geno. Add them.")
        return {key: value for key, value in settings.items() if value is not None}

    def _lines(self, name: str) -> Iterator[str]:
        """Counted over all tables, since a control file may name one many times."""
        for line in self._member_lines(name) if self._zipped else self._file_lines(name):
            self._unpacked += len(line)
            limits.check_unpacked(self._unpacked, self.path, limits.MAX_WHOLE_BYTES)
            yield line

    def _file_lines(self, name: str) -> Iterator[str]:
        folder = self.path.parent.resolve()
        try:
            file = (folder / name).resolve()
            found = file.is_relative_to(folder) and file.is_file()
        except (OSError, ValueError, RuntimeError):
            found = False
        if not found:
            raise InputError(
                f"{self.path}: {name[:200]!r} is not a file inside the control file's folder. Put it there."
            )
        return text.lines(file)

    def _member_lines(self, name: str) -> Iterator[str]:
        member = posixpath.normpath(posixpath.join(self._folder, name))
        try:
            with zipfile.ZipFile(self.path) as archive, archive.open(member) as stream:
                yield from text.lines_of(stream, self.place(name))
        except InputError:
            raise
        except KeyError:
            raise InputError(f"{self.path}: {name[:200]!r} is not in the zip file. Add it.") from None
        except UnicodeError:
            raise InputError(f"{self.place(name)}: is not Unicode text. Save it again as UTF-8.") from None
        except text.ZIP_FAULTS:
            raise InputError(f"{self.place(name)}: is damaged or encrypted. Zip the files again.") from None
