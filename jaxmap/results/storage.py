"""`fit.npz`: a whole fit as plain arrays and one JSON document, with no pickle.

The keys written here are the file format, whatever the code calls its fields. A change to them needs a new `FORMAT`,
and a migration like that of `format_1`.
"""

from __future__ import annotations

import json
import os
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.family import Family, family_of
from jaxmap.genetics.genotypes import Genotypes
from jaxmap.genetics.miscoding import Dropout, Failure
from jaxmap.genetics.notes import MarkerNote, Note, Reason
from jaxmap.genetics.reads import ReadModel
from jaxmap.inference.draws import packed, unpacked
from jaxmap.inference.positions import Positions
from jaxmap.inference.posterior import GroupPosterior
from jaxmap.results import archive, format_1
from jaxmap.results.estimate import Estimate, MappedGroup
from jaxmap.results.tables import with_gaps_and_distortion

FILE = "fit.npz"
FORMAT = 2
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, NotImplementedError)
Document = dict[str, Any]

# For each record, its keys in the file and the attributes that they hold.
_GENOTYPES = {
    "calls": "calls",
    "markers": "markers",
    "individuals": "individuals",
    "cross": "cross",
    "reads": "reads",
    "likelihoods": "likelihoods",
    "segregation": "segregation",
    "positions": "positions",
    "phenotypes": "phenotypes",
    "source": "source",
    "pedigree": "pedigree",
}
_READ_MODEL = {"share_of_b": "share_of_b", "overdispersion": "overdispersion"}
_DROPOUT = {"by_marker": "by_marker", "by_individual": "by_individual"}
_FAILURE = {"markers": "markers", "individuals": "individuals"}
_POSTERIOR = {
    "markers": "markers",
    "coding": "coding",
    "coding_probability": "coding_probability",
    "reference": "reference",
    "error": "error",
    "chains": "chains",
    "diagnostics": "diagnostics",
}
_POSITIONS = {"cM": "cm", "low": "low", "high": "high", "bin": "bin", "by_map": "by_map"}
_DRAWS = ("locus", "fraction", "changes", "steps", "miscoding", "sizes")  # in the order of `packed`
_FIT = {"map": "map", "individuals": "individuals", "summary": "summary", "tables": "tables"}


def _keys(record: Any, schema: dict[str, str]) -> Any:
    return record and {key: getattr(record, attribute) for key, attribute in schema.items()}


def _record(kind: Any, saved: Document | None, schema: dict[str, str], **others: Any) -> Any:
    return saved and kind(**{attribute: saved[key] for key, attribute in schema.items()}, **others)


def _save_notes(notes: Iterable[Note]) -> list[Document]:
    return [{"reason": note.reason.name, "details": dict(note.details)} for note in notes]


def _load_note(saved: Document) -> Note:
    return Note(Reason[saved["reason"]], saved["details"])


def _save_genotypes(genotypes: Genotypes | None) -> Document | None:
    if genotypes is None:
        return None
    others = {"dropped": list(genotypes.dropped.items()), "notes": genotypes.notes}
    return _keys(genotypes, _GENOTYPES) | others | {"parents": _save_genotypes(genotypes.parents)}


def _load_genotypes(saved: Document | None) -> Any:
    if saved is None:
        return None
    others = {"dropped": dict(saved["dropped"]), "notes": tuple(saved["notes"])}
    return _record(Genotypes, saved, _GENOTYPES, parents=_load_genotypes(saved["parents"]), **others)


def _save_family(family: Family) -> Document:
    return {
        "genotypes": _save_genotypes(family.genotypes),
        "cross": family.cross.name,
        "individuals": family.individuals,
        "read_model": _keys(family.errors.read_model, _READ_MODEL),
        "dropout": _keys(family.errors.dropout, _DROPOUT),
        "extra_miscoding": family.errors.extra_miscoding,
        "right_or_wrong": family.errors.right_or_wrong,
        "failures": [_keys(failure, _FAILURE) for failure in family.errors.failures],
    }


def _load_family(saved: Document) -> Family:
    family = family_of(_load_genotypes(saved["genotypes"]), cross_named(saved["cross"]), saved["individuals"])
    return family.with_errors(
        read_model=_record(ReadModel, saved["read_model"], _READ_MODEL),
        dropout=_record(Dropout, saved["dropout"], _DROPOUT),
        extra_miscoding=saved["extra_miscoding"],
        right_or_wrong=saved["right_or_wrong"],
        failures=tuple(_record(Failure, failure, _FAILURE) for failure in saved["failures"]),
    )


def _save_group(group: MappedGroup) -> Document:
    name, posterior, positions = group
    return _keys(posterior, _POSTERIOR) | {
        "name": name,
        "draws": dict(zip(_DRAWS, packed(posterior.draws), strict=True)),
        "notes": _save_notes(posterior.notes),
        "positions": _keys(positions, _POSITIONS),
    }


def _load_group(saved: Document, family: Family) -> MappedGroup:
    draws = unpacked(
        [saved["draws"][key] for key in _DRAWS], family.at(saved["markers"]).cross, len(family.individuals)
    )
    posterior = _record(GroupPosterior, saved, _POSTERIOR, draws=draws, notes=tuple(map(_load_note, saved["notes"])))
    return MappedGroup(saved["name"], posterior, _record(Positions, saved["positions"], _POSITIONS))


def write_fit(fit: Estimate, path: Path) -> None:
    document = _keys(fit, _FIT) | {
        "families": list(map(_save_family, fit.families)),
        "groups": list(map(_save_group, fit.groups)),
        "marker_notes": {"names": [note.name for note in MarkerNote], "of_marker": fit.marker_notes},
        "individual_notes": {"rows": list(fit.individual_notes), "notes": _save_notes(fit.individual_notes.values())},
    }
    archive.write(path, {"format": FORMAT, "tables": list(fit.tables)}, document)


def _fields(saved: Document) -> dict[str, Any]:
    families, markers, individuals = (
        list(map(_load_family, saved["families"])),
        saved["marker_notes"],
        saved["individual_notes"],
    )
    table, groups = saved["map"], [_load_group(group, families[0]) for group in saved["groups"]]
    if "gap" not in table:  # saved before the map had these columns
        columns = pd.Index(families[0].genotypes.markers).get_indexer(table["marker"])
        table = with_gaps_and_distortion(table, columns, families[0], groups, saved["summary"]["map_function"])
    return _record(dict, saved, _FIT) | {
        "map": table,
        "families": families,
        "groups": groups,
        "marker_notes": np.array([MarkerNote[name] for name in markers["names"]], np.int8)[markers["of_marker"]],
        "individual_notes": dict(zip(individuals["rows"], map(_load_note, individuals["notes"]), strict=True)),
    }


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
                saved = archive.read(document["fit"], arrays)
                return _fields(format_1.migrated(saved) if document["format"] == 1 else saved)
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged or is not a saved fit ({error}). Build the map again.") from error
    raise InputError(f"{path} has format {document['format']}, from a later jaxmap than this one. Upgrade jaxmap.")
