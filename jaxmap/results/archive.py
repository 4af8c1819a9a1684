"""Dicts, lists, arrays and tables in an `.npz` file: one JSON document, in which each array is named."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


def _as_bytes(value: Any) -> np.ndarray:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _holds_arrays(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return isinstance(value, np.ndarray | pd.DataFrame) or any(map(_holds_arrays, items))


def write(path: Path, header: dict[str, Any], content: dict[str, Any]) -> None:
    arrays: dict[str, Any] = {}

    def column(cells: pd.Series) -> dict[str, Any]:
        plain = isinstance(cells.dtype, np.dtype) and cells.dtype.kind != "O"
        values = cells.to_numpy() if plain else cells.to_numpy(object, na_value=None)
        return {"label": cells.name, "dtype": str(cells.dtype), "values": node(values)}

    def node(value: Any) -> dict[str, Any]:
        if isinstance(value, np.ndarray):
            name, is_text = f"a{len(arrays)}", value.dtype.kind in "OU"
            arrays[name] = _as_bytes(value.tolist()) if is_text else value
            return {"kind": "text" if is_text else "array", "name": name}
        if isinstance(value, pd.DataFrame):
            return {"kind": "table", "rows": len(value), "columns": [column(cells) for _, cells in value.items()]}
        if not _holds_arrays(value):
            return {"kind": "plain", "value": value}
        if isinstance(value, dict):
            return {"kind": "dict", "items": {name: node(item) for name, item in value.items()}}
        return {"kind": "list", "items": list(map(node, value))}

    np.savez(path, document=_as_bytes(header | {"fit": node(content)}), **arrays)


def read(node: dict[str, Any], arrays: Any) -> Any:
    match node:
        case {"kind": "array", "name": name}:
            return arrays[name]
        case {"kind": "text", "name": name}:
            return np.array(json.loads(arrays[name].tobytes()), object)
        case {"kind": "table", "rows": rows, "columns": columns}:
            cells = {item["label"]: pd.Series(read(item["values"], arrays), dtype=item["dtype"]) for item in columns}
            return pd.DataFrame(cells, index=pd.RangeIndex(rows))
        # Format 1 also has `fields`, `parts` and a cross's `name`.
        case {"items": dict(items)} | {"fields": items}:
            return {name: read(item, arrays) for name, item in items.items()}
        case {"items": items} | {"parts": items}:
            return [read(item, arrays) for item in items]
        case {"value": value} | {"kind": "cross", "name": value}:
            return value
    raise ValueError(f"it has an entry of kind {node['kind']!r}")
