"""The samples and sites of a VCF or BCF file, parsed by htslib."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxmap.errors import InputError
from jaxmap.formats import limits, text

# Text is parsed under this header and not the file's own, whose types are often wrong or absent.
_HEADER = """##fileformat=VCFv4.2
##contig=<ID=c>
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=AD,Number=.,Type=Integer,Description="">
##FORMAT=<ID=PL,Number=.,Type=Float,Description="">
##FORMAT=<ID=GL,Number=.,Type=Float,Description="">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"""
_TYPES = {"AD": "Integer", "PL": "Float", "GL": "Float"}
_FIXED = 9


class Site(NamedTuple):
    place: str
    contig: str
    bp: int
    name: str | None
    alleles: int
    failed: str | None
    """The filters that the site failed."""
    keys: list[str]
    record: Any
    types: dict[str, str]
    """Of the fields, where the record cannot look them up."""

    def pairs(self) -> np.ndarray | None:
        """(samples, 2) allele numbers from GT, -1 where missing. A haploid call counts as a homozygote."""
        if "GT" not in self.keys:
            return None
        alleles = self.record.genotype.array()[:, :-1]
        if alleles.shape[1] > 2:
            raise InputError(
                f"{self.place}: a call has {alleles.shape[1]} alleles. Polyploids are not supported; "
                "if the species pairs like a diploid, call the genotypes again with ploidy 2."
            )
        if alleles.max() >= self.alleles or alleles.min() < -2:
            raise InputError(f"{self.place}: a call names an allele that REF and ALT do not list. Correct the site.")
        return np.maximum(np.where(alleles[:, -1:] == -2, alleles[:, :1], alleles[:, [0, -1]]), -1)

    def depths(self) -> np.ndarray | None:
        """(samples, alleles) from AD, negative where missing."""
        return self._numbers("AD", self.alleles)

    def log10_likelihoods(self) -> np.ndarray | None:
        """(samples, genotypes) from PL or GL, NaN where missing."""
        for key, scale in (("PL", -0.1), ("GL", 1.0)):
            values = self._numbers(key, self.alleles * (self.alleles + 1) // 2)
            if values is not None:
                return np.where(values < -2e9, np.nan, values * scale)
        return None

    def _numbers(self, key: str, count: int) -> np.ndarray | None:
        """None too where the field is not the standard one, as with VarScan's AD of one number."""
        if key not in self.keys:
            return None
        try:
            values = self.record.format(key, self.types.get(key))
        except Exception:  # cyvcf2 raises nothing narrower
            raise InputError(f"{self.place}: the header gives {key} no valid type. Write the file again.") from None
        return values if values is not None and values.dtype.kind in "if" and values.shape[1:] == (count,) else None


def is_bcf(head: str) -> bool:
    return head.startswith("BCF\x02")


def samples_and_sites(path: Path) -> tuple[np.ndarray, Iterator[Site]]:
    from cyvcf2.cyvcf2 import set_htslib_log_level

    set_htslib_log_level(0)
    names, sites = _binary(path) if is_bcf(text.head(path)) else _text(path)
    if not names:
        raise InputError(f"{path}: has no sample columns. Give a tab-separated VCF with the family's genotypes.")
    limits.check_size(len(names), 0, path)
    return text.sample_names(names, path), sites


def _text(path: Path) -> tuple[list[str], Iterator[Site]]:
    lines = ((number, line.strip()) for number, line in enumerate(text.lines(path), 1))
    header = next((line for _, line in lines if line[:6].upper() == "#CHROM"), None)
    if header is None:
        raise InputError(f"{path}: has no #CHROM line to name its samples. Give the VCF with its header.")
    names = [name.strip() for name in header.split("\t")[_FIXED:]]

    def sites() -> Iterator[Site]:
        from cyvcf2 import Writer

        parser = Writer.from_string(os.devnull, _HEADER + "\t".join(text.numbered("s", len(names))) + "\n", mode="w")
        try:
            for number, line in lines:
                if line[:6].upper() == "#CHROM" and line != header:
                    raise InputError(f"{path}, line {number}: a second header names other samples. Use bcftools merge.")
                if line and not line.startswith("#"):
                    yield _parsed(parser, line, len(names), f"{path}, line {number}")
        finally:
            parser.close()

    return names, sites()


def _parsed(parser: Any, line: str, samples: int, place: str) -> Site:
    columns = line.count("\t") + 1
    if columns != _FIXED + samples:
        raise InputError(
            f"{place}: has {columns} tab-separated columns, but the #CHROM line has {_FIXED + samples}. "
            "The file is cut short or damaged: copy or write it again."
        )
    contig, bp, name, _, alternatives, _, failed, _, keys, cells = line.split("\t", _FIXED)
    if not (bp.isdecimal() and len(bp) < 19):
        raise InputError(f"{place}: POS is {bp[:30]!r}, not a whole number. Correct it.")
    try:
        record = parser.variant_from_string(f"c\t1\t.\tN\t.\t.\t.\t.\t{keys}\t{cells}")
    except Exception:  # cyvcf2 raises nothing narrower
        raise InputError(f"{place}: a sample's field does not fit the FORMAT {keys[:60]!r}. Correct it.") from None
    alleles = 1 if alternatives == "." else alternatives.count(",") + 2
    filters = None if failed.upper() in (".", "PASS", "", "0") else failed
    return Site(place, contig, int(bp), None if name == "." else name, alleles, filters, record.FORMAT, record, _TYPES)


def _binary(path: Path) -> tuple[list[str], Iterator[Site]]:
    from cyvcf2 import VCF

    damaged = InputError(f"{path}: the BCF file is damaged or cut short. Copy or write it again.")
    # htslib overlooks some damage, so gzip checks the sums first.
    with text.open_bytes(path) as stream:
        while stream.read(2**22):
            limits.check_unpacked(stream.tell(), path)
    try:
        reader = VCF(str(path.resolve()))  # an absolute path is never taken for a URL
        names = list(reader.samples)
    except Exception:
        raise damaged from None

    def sites() -> Iterator[Site]:
        try:
            for number, record in enumerate(reader, 1):
                place, alleles = f"{path}, record {number}", len(record.ALT) + 1
                yield Site(
                    place, record.CHROM, record.POS, record.ID, alleles, record.FILTER, record.FORMAT, record, {}
                )
        except Exception:
            raise damaged from None
        finally:
            reader.close()

    return names, sites()
