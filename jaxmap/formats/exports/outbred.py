"""An outbred family's calls as sets of AC, AD, BC and BD, and as JoinMap's codes."""

from __future__ import annotations

import numpy as np

from jaxmap.formats.exports.family import ExportedFamily
from jaxmap.genetics.genotypes import AA, AB, AC, AD, ANY_OUTBRED, BB, BC, BD, MISSING, OUTBRED_CALLS, SWAPPED

_STATES = (AC, AD, BC, BD)
_MOST_LOST = 0.25  # the share of a marker's calls that its own type's codes may fail to express


def _moved(targets: tuple[int, ...]) -> np.ndarray:
    """For each set of states, the set in which AC, AD, BC and BD have become `targets`."""
    return np.array([sum(to for state, to in zip(_STATES, targets, strict=True) if call & state) for call in range(16)])


_MOTHER_TURNED, _FATHER_TURNED = _moved((BC, BD, AC, AD)), _moved((AD, AC, BD, BC))
_PARENTS_EXCHANGED = _moved((AC, BC, AD, BD))
# The states that give AA, AB and BB. Where one parent is heterozygous, BB is a heterozygote whose A was missed.
_DOSAGES = {"hkxhk": (AC, AD | BC, BD), "lmxll": (AC | AD, BC | BD, BC | BD), "nnxnp": (AC | BC, AD | BD, AD | BD)}


def typed_calls(family: ExportedFamily) -> tuple[np.ndarray, np.ndarray]:
    """Unphased calls, and each marker's segregation type. Where the type is unknown, "", the calls stay dosages."""
    calls, genotypes = family.observed(), family.genotypes
    stated = (
        np.full(calls.shape[1], "", object) if genotypes.segregation is None else genotypes.segregation[family.columns]
    )
    fitted = family.map["segregation"].astype(object).fillna("").to_numpy()
    types = np.where(fitted != "", fitted, np.where(stated != "", stated, _from_parents(family)))
    exchanged = ((stated == "lmxll") & (types == "nnxnp")) | ((stated == "nnxnp") & (types == "lmxll"))
    calls[:, exchanged] = _PARENTS_EXCHANGED[calls[:, exchanged]]
    for name, states in _DOSAGES.items():
        markers = (stated == "") & (types == name)
        dosages = calls[:, markers]
        if name != "hkxhk":
            dosages = np.where((dosages == BB).sum(0) > (dosages == AA).sum(0), SWAPPED[dosages], dosages)
        sets = np.bitwise_or.reduce([(np.arange(8) & bit > 0) * s for bit, s in zip((AA, AB, BB), states, strict=True)])
        calls[:, markers] = np.where(sets == ANY_OUTBRED, MISSING, sets).astype(np.int8)[dosages]
    return calls, types


def of_known_type(family: ExportedFamily, types: np.ndarray) -> np.ndarray:
    """The markers that can be written in JoinMap's codes."""
    known = types != ""
    if not known.any():
        raise family.refusal("this format needs each marker's segregation type. Give --parents, or build a map first.")
    if not known.all():
        family.notes.append(f"Left out {(~known).sum():,} markers whose segregation type the parents do not give.")
    return known


def _from_parents(family: ExportedFamily) -> np.ndarray:
    types = np.full((8, 8), "", object)
    types[AB, AB], types[AB, [AA, BB]], types[[AA, BB], AB] = "hkxhk", "lmxll", "nnxnp"
    parents = family.genotypes.parents
    mother, father = np.zeros((2, len(family.columns)), int) if parents is None else parents.calls[:, family.columns]
    return types[mother, father]


def phased_calls(family: ExportedFamily) -> np.ndarray:
    """Calls in which A and B are the mother's two homologues along each group, and C and D the father's."""
    phases = family.map["phase"]
    if phases.isna().any():
        raise family.refusal(
            "this format needs an outbred family's phases. Run jaxmap build, and then jaxmap export on its folder."
        )
    calls, _ = typed_calls(family)
    for parent, turned in enumerate((_MOTHER_TURNED, _FATHER_TURNED)):
        markers = (phases.str[parent] == "1").to_numpy(bool)
        calls[:, markers] = turned.astype(np.int8)[calls[:, markers]]
    return calls


def _codes(segregation: str) -> list[str]:
    """For each set of states, the narrowest code that holds it."""
    narrowest_first = sorted(OUTBRED_CALLS[segregation].items(), key=lambda item: item[1].bit_count())
    return [
        "--",
        *(next((code for code, held in narrowest_first if call & held == call), "--") for call in range(1, 16)),
    ]


CODES = {segregation: np.array(_codes(segregation), object) for segregation in OUTBRED_CALLS}


def codable_types(family: ExportedFamily, calls: np.ndarray, types: np.ndarray) -> np.ndarray:
    """The types to write. A marker with a null allele may have codes only as a marker of one parent."""
    lost = {name: (codes == "--")[calls].sum(0) - (calls == MISSING).sum(0) for name, codes in CODES.items()}
    own = np.select([types == name for name in lost], list(lost.values()))
    one_parent = np.minimum(lost["lmxll"], lost["nnxnp"])
    simpler = (own > _MOST_LOST * np.count_nonzero(calls, axis=0)) & (one_parent < own)
    family.note_lost(int(np.where(simpler, one_parent, own).sum()))
    if simpler.any():
        family.notes.append(f"{simpler.sum():,} markers have no JoinMap type, and are written for one parent only.")
    return np.where(simpler, np.where(lost["lmxll"] == one_parent, "lmxll", "nnxnp"), types)
