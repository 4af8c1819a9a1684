"""VCF, gzipped VCF and BCF."""

from __future__ import annotations

import re
from pathlib import Path

from jaxmap.formats.options import ReadOptions
from jaxmap.formats.sites import Sites
from jaxmap.formats.vcf_records import is_bcf, samples_and_sites
from jaxmap.genetics.genotypes import Genotypes


def recognises(path: Path, head: str) -> bool:
    return is_bcf(head) or bool(re.search(r"(?im)^\s{0,9}(##fileformat=VCF|#CHROM\sPOS\sID\sREF\s)", head))


def read(path: Path, options: ReadOptions) -> Genotypes:
    samples, records = samples_and_sites(path)
    sites = Sites(path, samples, options)
    for site in records:
        name = site.name or f"{site.contig}_{site.bp}"
        if site.failed:
            sites.drop(name, f"FILTER is {site.failed}")
        elif site.alleles < 2:
            sites.drop(name, "no ALT allele")
        else:
            evidence = site.pairs(), site.depths(), site.log10_likelihoods()
            if all(field is None for field in evidence):
                sites.drop(name, "no GT, AD, PL or GL")
            else:
                # Callers that work without an assembly write 0 for both.
                contig, bp = (None, None) if (site.contig, site.bp) == ("0", 0) else (site.contig, site.bp)
                sites.add(name, contig, bp, site.alleles, *evidence)
    return sites.genotypes()
