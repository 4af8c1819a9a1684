"""`fit.npz`: a whole fit as plain arrays and one JSON document, with no pickle.

Field names here are the file format. A change to them needs a new `FORMAT` and a migration in `read_fields`.
"""

from __future__ import annotations

import json
import os
import zipfile
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.genetics.crosses import Cross, cross_named
from jaxmap.genetics.evidence import Dropout, Evidence
from jaxmap.genetics.genotypes import Genotypes
from jaxmap.genetics.reads import ReadModel
from jaxmap.inference.draws import Draw, packed, unpacked
from jaxmap.inference.positions import Positions
from jaxmap.inference.posterior import GroupPosterior
from jaxmap.results.estimate import Estimate, MappedGroup

FILE = "fit.npz"
FORMAT = 1
_DAMAGE = (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError)
_RECORDS: dict[str, Any] = {
    kind.__name__: kind for kind in (Evidence, Dropout, Genotypes, MappedGroup, GroupPosterior, Positions, ReadModel)
}


class _Writer:
    """Turns a value into JSON, with each array replaced by its name in the archive."""

    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}

    def array(self, values: np.ndarray) -> dict[str, Any]:
        name = f"a{len(self.arrays)}"
        is_text = values.dtype.kind in "OU"
        self.arrays[name] = np.frombuffer(json.dumps(values.tolist()).encode(), np.uint8) if is_text else values
        return {"kind": "text" if is_text else "array", "name": name}

    def column(self, column: pd.Series) -> dict[str, Any]:
        plain = isinstance(column.dtype, np.dtype) and column.dtype.kind != "O"
        values = column.to_numpy() if plain else column.to_numpy(object, na_value=None)
        return {"label": column.name, "dtype": str(column.dtype), "values": self.array(values)}

    def record(self, value: Any) -> dict[str, Any]:
        """A named tuple or a dataclass."""
        names = [field.name for field in fields(value)] if is_dataclass(value) else value._fields
        return {"kind": type(value).__name__, "fields": {name: self(getattr(value, name)) for name in names}}

    def __call__(self, value: Any) -> dict[str, Any]:
        kind = type(value).__name__
        if isinstance(value, np.ndarray):
            return self.array(value)
        if isinstance(value, pd.DataFrame):
            return {
                "kind": "table",
                "rows": len(value),
                "columns": [self.column(column) for _, column in value.items()],
            }
        if isinstance(value, Cross):
            return {"kind": "cross", "name": value.name}
        if kind in _RECORDS:
            return self.record(value)
        if isinstance(value, list) and value and isinstance(value[0], Draw):
            return {"kind": "draws", "parts": list(map(self.array, packed(value)))}
        if isinstance(value, list | tuple):
            return {"kind": kind, "items": list(map(self, value))}
        if isinstance(value, dict) and any(isinstance(item, pd.DataFrame | np.ndarray) for item in value.values()):
            return {"kind": "dict", "items": {name: self(item) for name, item in value.items()}}
        return {"kind": "plain", "value": value}


def _read(node: dict[str, Any], arrays: Any) -> Any:
    def read(child: dict[str, Any]) -> Any:
        return _read(child, arrays)

    match node["kind"]:
        case "plain":
            return node["value"]
        case "array":
            return arrays[node["name"]]
        case "text":
            return np.array(json.loads(arrays[node["name"]].tobytes()), object)
        case "table":
            columns = {item["label"]: pd.Series(read(item["values"]), dtype=item["dtype"]) for item in node["columns"]}
            return pd.DataFrame(columns, index=pd.RangeIndex(node["rows"]))
        case "cross":
            return cross_named(node["name"])
        case "draws":
            return unpacked(list(map(read, node["parts"])))
        case "list":
            return list(map(read, node["items"]))
        case "tuple":
            return tuple(map(read, node["items"]))
        case "dict":
            return {name: read(item) for name, item in node["items"].items()}
        case kind:
            return _RECORDS[kind](**{name: read(item) for name, item in node["fields"].items()})


def write_fit(fit: Estimate, path: Path) -> None:
    writer = _Writer()
    document = json.dumps({"format": FORMAT, "tables": list(fit.tables), "fit": writer.record(fit)})
    np.savez(path, document=np.frombuffer(document.encode(), np.uint8), **writer.arrays)


def saved_tables(folder: str | os.PathLike[str]) -> list[str]:
    """The names of the further tables that the fit in `folder` wrote, if there is one."""
    try:
        with np.load(Path(folder) / FILE, allow_pickle=False) as arrays:
            return [name for name in json.loads(arrays["document"].tobytes())["tables"] if name.isidentifier()]
    except (OSError, *_DAMAGE):
        return []


def read_fields(folder: str | os.PathLike[str]) -> dict[str, Any]:
    """Those of the `Estimate` that was saved in `folder`."""
    path = Path(folder) / FILE
    if not path.is_file():
        raise InputError(f"{folder} holds no saved fit ({FILE}). Give the folder that `jaxmap build` wrote.")
    try:
        with np.load(path, allow_pickle=False) as arrays:
            document = json.loads(arrays["document"].tobytes())
            if document["format"] <= FORMAT:
                return {field.name: _read(document["fit"]["fields"][field.name], arrays) for field in fields(Estimate)}
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged or is not a saved fit ({error}). Build the map again.") from error
    raise InputError(f"{path} has format {document['format']}, from a later jaxmap than this one. Upgrade jaxmap.")
