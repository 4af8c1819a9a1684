"""VCF, gzipped VCF and BCF."""

from __future__ import annotations

import re
from pathlib import Path

from jaxmap.formats.options import ReadOptions
from jaxmap.formats.sites import Site, Sites
from jaxmap.formats.vcf_fields import Fields, has_evidence
from jaxmap.formats.vcf_records import Record, is_bcf, samples_and_records
from jaxmap.genetics.genotypes import Genotypes

_MOST_ALLELES = 127


def recognises(path: Path, head: str) -> bool:
    return is_bcf(head) or bool(re.search(r"(?im)^\s{0,9}(##fileformat=VCF|#CHROM\sPOS\sID\sREF\s)", head))


def read(path: Path, options: ReadOptions) -> Genotypes:
    samples, records = samples_and_records(path)
    sites = Sites(path, samples, options)
    for block in sites.blocks(records):
        listed = [Site(record.name, record.contig, record.bp, _count(record), _fault(record)) for record in block]
        usable = [record for record, site in zip(block, listed, strict=True) if not site.fault]
        sites.add(listed, Fields(usable).observed if usable else None)
    return sites.genotypes()


def _count(record: Record) -> int:
    return record.alleles.count(",") + 1


def _fault(record: Record) -> str:
    if record.failed:
        return f"FILTER is {record.failed}"
    if not 2 <= _count(record) <= _MOST_ALLELES:
        return "no ALT allele" if _count(record) < 2 else f"over {_MOST_ALLELES} alleles"
    return "" if has_evidence(record) else "no GT, AD, PL or GL"
