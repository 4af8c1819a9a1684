"""The migration from format 1, which held notes as words, and the X's draws in the states of the autosomes.

The words here are those that it wrote, and never change.
"""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.family import family_of
from jaxmap.genetics.genotypes import Genotypes
from jaxmap.inference.draws import compact, packed, unpacked

Document = dict[str, Any]
_OF_MARKERS = {
    "NONE": "",
    "EMPTY": "empty",
    "MONOMORPHIC": "monomorphic",
    "NEARLY_MONOMORPHIC": "nearly monomorphic",
    "UNLINKED": "unlinked",
    "FITS_NOWHERE": "fits nowhere",
    "HALF_LINKED": "paralogous.*",
    "UNORDERED": "not in the given order",
    "APART_FROM_GROUP": "not linked to its given group",
    "APART_FROM_MAP": "not linked to the map",
    "DROPPED": "dropped by the user",
    "LAST_OF_GROUP": "the last of its group",
    "X_NEEDS_SEX": "on X, which needs each.*",
    "X_NEEDS_DIRECTION": "on X, which needs the cross.*",
    "X_NEEDS_BOTH": "on X, which needs sex.*",
    "X_HAS_NO_MODEL": "on X, for which.*",
    "X_MISFITS": "on X, but.*",
    "COLLAPSED": "collapsed.*",
    "NULL_IN_MOTHER": "null allele in the mother",
    "NULL_IN_FATHER": "null allele in the father",
    "XY_LINKED": r"sex-linked \(XY\)",
    "XY_HEMIZYGOUS": r"sex-linked \(XY\), hemizygous",
    "ZW_LINKED": r"sex-linked \(ZW\)",
    "ZW_HEMIZYGOUS": r"sex-linked \(ZW\), hemizygous",
}
_OF_OTHERS = {
    "EMPTY": "empty",
    "NEARLY_EMPTY": r"nearly empty: (?P<missing>\d+%).*",
    "REPEAT": "repeat of (?P<of>.*)",
    "IGNORES_LINKAGE": "not of this cross: its calls.*",
    "DEFIES_NEIGHBOURS": r"not of this cross: about (?P<share>\d+%).*",
    "LIKE_A_PARENT": "a parent or its self: nearly all calls are (?P<call>.)",
    "NO_CROSSOVERS": "a parent or its self: it has no crossovers",
    "HYBRID": "the F1 or a mixture.*",
    "INBRED": "an inbred line.*",
    "MIXTURE": r"a mixture: about (?P<share>\d+%).*",
    "DROPPED": "dropped by the user",
    "ARM": r"arm (?P<arm>\d+) of (?P<arms>\d+) of reciprocal translocation (?P<translocation>\d+).*",
    "BREAKPOINT": "it begins with.*",
    "HALF_FLIPPED": "about half its markers.*",
    "SEXES_UNKNOWN": "nothing tells mother.*",
    "ONE_PARENT": "its markers show one parent.*",
    "HINGED": "the parents share markers.*",
    "UNLINKED_GAP": "it spans a gap.*",
    "SEX_CHROMOSOME": r"the sex chromosome \((?P<system>..)\), with (?P<linked>[\d,]+) .*",
    "HARDLY_LINKED": "some neighbours are hardly linked.*",
    "IMPRECISE": r"the chains agree.* about (?P<error>[\d.]+)",
}


def _matched(words: str, patterns: dict[str, str]) -> tuple[str, dict[str, str]]:
    for name, pattern in patterns.items():
        if match := re.fullmatch(pattern, words, re.DOTALL):
            return name, match.groupdict()
    raise ValueError(f"it has the unknown note {words!r}")


def _note(words: str) -> Document:
    def value(name: str, text: str) -> Any:
        if name in ("of", "call", "system"):
            return text
        return (
            float(text[:-1]) / 100 if text.endswith("%") else float(text) if "." in text else int(text.replace(",", ""))
        )

    reason, details = _matched(words, _OF_OTHERS)
    return {"reason": reason, "details": {name: value(name, text) for name, text in details.items()}}


def _draws_on_x(parts: list[np.ndarray], markers: np.ndarray, evidence: Document) -> list[np.ndarray]:
    """In the X's own two states."""
    genotypes, cross, rows = evidence["genotypes"], cross_named(evidence["cross"]), evidence["individuals"]
    kept = ("calls", "markers", "individuals", "cross", "positions", "phenotypes")
    x = family_of(Genotypes(**{name: genotypes[name] for name in kept}), cross, rows).at(markers)
    if x.alleles.reported is None:
        return parts
    second = x.alleles.reported[1].argmax(0)[rows]
    draws = unpacked(parts, cross, len(rows))
    return packed(
        [compact(*draw[:2], (draw.states() == second).astype(np.int8), draw.miscoding, x.cross) for draw in draws]
    )


def _group(group: Document, evidence: Document) -> Document:
    posterior, positions = group["posterior"], group["positions"]
    draws = _draws_on_x(posterior["draws"], posterior["markers"], evidence)
    return posterior | {
        "name": group["name"],
        "coding_probability": np.full(len(posterior["markers"]), np.nan),
        "draws": dict(zip(("locus", "fraction", "changes", "steps", "miscoding", "sizes"), draws, strict=True)),
        "notes": [_note(words) for words in posterior["note"].split("; ") if words],
        "positions": positions | {"cM": positions["cm"], "by_map": positions["strand_cm"]},
    }


def _with_pedigree(genotypes: Document | None) -> Document | None:
    return genotypes and genotypes | {"pedigree": None, "parents": _with_pedigree(genotypes["parents"])}


def migrated(fit: Document) -> Document:
    """As format 2 has it."""
    evidence, table = fit["evidence"], fit["map"]
    rows = pd.Index(table["marker"], dtype=object).get_indexer(evidence["genotypes"]["markers"])
    of_marker, words = pd.factorize(table["note"].to_numpy(object)[rows])
    noted = {row: _note(note) for row, note in enumerate(fit["individuals"]["note"]) if note}
    return fit | {
        "families": [evidence | {"genotypes": _with_pedigree(evidence["genotypes"]), "failures": []}],
        "groups": [_group(group, evidence) for group in fit["groups"]],
        "marker_notes": {"names": [_matched(note, _OF_MARKERS)[0] for note in words], "of_marker": of_marker},
        "individual_notes": {"rows": list(noted), "notes": list(noted.values())},
    }
