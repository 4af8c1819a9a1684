"""Time and peak memory of `jaxmap.read`, each in a fresh process."""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np

import jaxmap
from experiments.common import Row, show
from experiments.speed.process import measured
from jaxmap.formats.exports.vcf import write_vcf

_FORMATS = ("vcf", "hapmap", "rqtl2", "mstmap", "joinmap", "mapmaker", "onemap")
_TABLES = {"A/B/-, markers in columns": ("A B -", False), "0/2/NA, markers in rows": ("0 2 NA", True)}
_TINY = 10  # markers
_HAPMAP = "rs# alleles chrom pos strand assembly# center protLSID assayLSID panelLSID QCcode"
# The first read, of a tiny file, pays for the imports.
_SCRIPT = """
import sys, time
import jaxmap
jaxmap.read(sys.argv[1])
imported = time.process_time()
shape = jaxmap.read(sys.argv[2]).calls.shape
print(*shape, imported, time.process_time() - imported, file=sys.stderr)
"""


def write_table(kind: str, markers: int, path: Path, individuals: int = 300) -> None:
    """Random calls, a tenth of them missing."""
    codes, markers_in_rows = _TABLES[kind]
    rng, sides = np.random.default_rng(0), [("id", "i", individuals), ("marker", "m", markers)]
    (corner, down, rows), (_, across, columns) = sides[::-1] if markers_in_rows else sides
    urn = np.repeat([f",{code}".encode() for code in codes.split()], [9, 9, 2])
    with open(path, "wb") as file:
        file.write(",".join([corner, *(f"{across}{j}" for j in range(columns))]).encode() + b"\n")
        for i in range(rows):
            cells = urn[rng.integers(len(urn), size=columns)].tobytes().replace(b"\0", b"")
            file.write(f"{down}{i}".encode() + cells + b"\n")


def write_f2(format: str, markers: int, path: Path, individuals: int = 200) -> None:
    genotypes = jaxmap.simulate("f2", individuals, markers, depth=4 if format == "vcf" else None).genotypes
    names = " ".join(genotypes.individuals)
    # Header, start of a marker's line, and the codes of a missing call, AA, AB and BB.
    unwritable = {
        "hapmap": (f"{_HAPMAP} {names}", "{} A/G 1 1" + " NA" * 7, "NN AA AG GG"),
        "mapmaker": (f"data type f2 intercross\n{individuals} {markers} 0", "*{}", "- A H B"),
        "onemap": (f"data type f2 intercross\n{individuals} {markers} 0 0 0\n{names}", "*{} A.H.B", "- a ab b"),
    }
    if format == "vcf":
        write_vcf(genotypes, path)
    elif format in unwritable:
        header, start, spelled = unwritable[format]
        codes = np.array(spelled.split(), object)[[0, 1, 2, 0, 3]]
        with open(path, "w") as file:
            print(header, file=file)
            for name, calls in zip(genotypes.markers, genotypes.calls.T, strict=True):
                print(start.format(name), " ".join(codes[calls].tolist()), file=file)
    else:
        jaxmap.write(genotypes, None, format, path)


def _reading(tiny: Path, file: Path) -> Row:
    usage = measured([sys.executable, "-c", _SCRIPT, tiny, file])
    individuals, markers, importing, reading = usage.log.splitlines()[-1].split()
    return {
        "size": f"{individuals} × {int(markers):,}",
        "imports, CPU s": float(importing),
        "reading, CPU s": float(reading),
        "peak MiB": usage.peak // 2**20,
    }


def show_all(largest: int, folder: Path) -> None:
    """Tables go up to `largest` markers, and the other formats to a tenth of that. Each is read at a tenth, too."""
    kinds = [(kind, write_table, largest) for kind in _TABLES] + [(kind, write_f2, largest // 10) for kind in _FORMATS]
    tiny, file, rows = folder / "tiny", folder / "large", []
    for kind, write, most in kinds:
        write(kind, _TINY, tiny)
        rows.append({"format": kind, **_reading(tiny, tiny)})
        for markers in (most // 10, most):
            write(kind, markers, file)
            rows.append({"format": kind, **_reading(tiny, file)})
    show("Readers", rows)
