"""VCF 4.2, with allele A as REF. The bases are placeholders, since genotypes do not hold them."""

from __future__ import annotations

import os
import re

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.genetics.genotypes import AA, AB, BB, NOT_AA, NOT_BB, Genotypes

_BLOCK_CELLS = 2**18
_UNPLACED = "0"  # with POS 0, as PLINK writes it
_GT = {AA: "0/0", AB: "0/1", BB: "1/1", NOT_BB: "0/.", NOT_AA: "./1"}
_FIELDS = {
    "GT": 'Number=1,Type=String,Description="Genotype"',
    "AD": 'Number=R,Type=Integer,Description="Reads of each allele"',
    "PL": 'Number=G,Type=Integer,Description="Phred-scaled genotype likelihoods"',
}


def write_vcf(genotypes: Genotypes, path: str | os.PathLike[str]) -> None:
    """Write GT, and AD or PL where known. Parents come first, and sites with a position are sorted by it."""
    if genotypes.segregation is not None and (genotypes.segregation != "").any():
        raise InputError(
            f"{genotypes.source}: JoinMap's outbred codes cannot be written as VCF. Choose another format."
        )
    parts = [part for part in (genotypes.parents, genotypes) if part is not None]
    samples = [name for part in parts for name in part.individuals]
    sites = _sites(genotypes)
    contigs = sites.contig.unique()
    _check(genotypes, samples, r"[\t\r\n]", "a tab or a line break")
    _check(genotypes, [*genotypes.markers, *contigs], r"\s", "white space")
    keys = ["GT", *(["AD"] if genotypes.reads is not None else ["PL"] if genotypes.likelihoods is not None else [])]
    with open(path, "w", encoding="utf-8", newline="") as file:
        file.write("##fileformat=VCFv4.2\n##source=jaxmap\n")
        file.writelines(f"##contig=<ID={contig}>\n" for contig in contigs)
        file.writelines(f"##FORMAT=<ID={key},{_FIELDS[key]}>\n" for key in keys)
        file.write("\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *samples]) + "\n")
        step = max(1, _BLOCK_CELLS // len(samples))
        for start in range(0, len(sites), step):
            block = sites.iloc[start : start + step]
            cells = np.vstack([_cells(part, block.index.to_numpy(), keys) for part in parts]).T.tolist()
            for (contig, bp, name), row in zip(block.itertuples(index=False), cells, strict=True):
                file.write(f"{contig}\t{bp}\t{name}\tA\tC\t.\tPASS\t.\t{':'.join(keys)}\t" + "\t".join(row) + "\n")


def _sites(genotypes: Genotypes) -> pd.DataFrame:
    given = pd.DataFrame() if genotypes.positions is None else genotypes.positions
    given = given.reindex(index=range(len(genotypes.markers)), columns=["contig", "bp"])
    contig = given.contig.astype(object).where(given.contig.notna(), _UNPLACED).astype(str)
    sites = pd.DataFrame({"contig": contig, "bp": given.bp.fillna(0).astype(np.int64), "name": genotypes.markers})
    return sites.sort_values(["contig", "bp"], kind="stable")


def _check(genotypes: Genotypes, names: list[str], pattern: str, what: str) -> None:
    if (name := next(filter(re.compile(pattern).search, names), None)) is not None:
        raise InputError(f"{genotypes.source}: VCF cannot hold the name {name!r}, which has {what}. Rename it.")


def _cells(part: Genotypes, columns: np.ndarray, keys: list[str]) -> np.ndarray:
    """Text (individuals, columns). A cell's bytes are packed in one number, so each distinct cell is formatted once."""
    values = [part.calls[:, columns]]
    if "AD" in keys and part.reads is not None:
        values += list(np.moveaxis(part.reads[:, columns], -1, 0))
    elif "PL" in keys and part.likelihoods is not None:
        phred = -10 * np.log10(np.maximum(part.likelihoods[:, columns].astype(np.float32), 1e-9))
        values += list(np.moveaxis((phred - phred.min(-1, keepdims=True)).round().astype(np.uint8), -1, 0))
    shape = (256,) * len(values)
    codes, distinct = pd.factorize(np.ravel_multi_index(values, shape).ravel())
    texts = [
        _GT.get(call, "./.") + (":" + ",".join(map(str, numbers)) if numbers else "")
        for call, *numbers in np.transpose(np.unravel_index(distinct, shape)).tolist()
    ]
    return np.array(texts, object)[codes].reshape(values[0].shape)
