"""Lep-MAP3's posteriors: six rows of pedigree, then ten likelihoods for each sample at each site."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from jaxmap.errors import InputError
from jaxmap.formats import alleles, limits, pedigree, text
from jaxmap.formats.marker_rows import AS_BLANKS, content
from jaxmap.formats.options import ReadOptions
from jaxmap.formats.sites import Observed, Site, Sites
from jaxmap.genetics.genotypes import Genotypes

_HEADER = re.compile(r'"?CHR(?:OM)?"?[\s,;]+"?POS"?[\s,;]', re.I)
_GENOTYPES = 10
_AS_IN_VCF = [0, 1, 4, 2, 5, 7, 3, 6, 8, 9]  # from AA AC AG AT CC CG CT GG GT TT


def recognises(path: Path, head: str) -> bool:
    lines = [line for _, line in content(head.splitlines()[:20], "#")]
    headers = [index for index, line in enumerate(lines) if _HEADER.match(line)]
    if len(headers) != 1 or headers[0] == len(lines) - 1:
        return len(headers) > 1
    names, first = (len(line.translate(AS_BLANKS).split()) - 2 for line in lines[headers[0] :][:2])
    return first == _GENOTYPES * names or (first > 2 * names > 100 and headers[0] == len(lines) - 2)


def read(path: Path, options: ReadOptions) -> Genotypes:
    lines = ((row, line) for row, line in content(text.lines(path)) if line[0] != "#" and line.strip(",;"))
    header: list[list[str]] = []
    first = []
    for row, line in lines:
        if _HEADER.match(line) and len(header) <= 6:
            fields = line.split("\t") if "\t" in line else line.translate(AS_BLANKS).split()
            limits.check_size(len(fields) // _GENOTYPES, 0, path)
            header.append([field.strip() for field in fields[2:]])
        elif header:
            first.append((row, line))
            break
    if len(header) not in (1, 6) or len(set(map(len, header))) > 1 or not header[0]:
        raise InputError(
            f"{path}: Lep-MAP3's file starts with six rows of one length, each headed CHR and POS: the family, "
            "individual, father, mother, sex and phenotype. Correct them."
        )
    if all(row[::_GENOTYPES] == row[i::_GENOTYPES] for row in header for i in range(_GENOTYPES)):
        header = [row[::_GENOTYPES] for row in header]  # a name above each likelihood
    names, family, phenotypes = pedigree.from_linkage(header) if header[1:] else (header[0], None, None)
    samples = text.sample_names(names, path)
    sites = Sites(path, samples, pedigree.with_parents(options, family, samples))
    for block in sites.blocks(chain(first, lines)):
        _add(sites, [_site(line, len(samples), f"{path}, line {row}") for row, line in block])
    return replace(sites.genotypes(), pedigree=family, phenotypes=phenotypes)


def _add(sites: Sites, block: list[tuple[Site, np.ndarray]]) -> None:
    logs = np.log10(np.maximum([likelihoods for _, likelihoods in block], 1e-30))[..., _AS_IN_VCF]
    # Most sites show two bases. Cutting them down here, all at once, spares `Sites` a visit to each.
    high, low = np.tril_indices(4)
    best, called = logs.argmax(2), np.ptp(logs, axis=2) > 0
    carriers = np.stack([(called & ((high == base) | (low == base))[best]).sum(1) for base in range(4)], 1)
    is_plain = alleles.segregates(carriers, called.sum(1, keepdims=True)).sum(1) == 2
    a, b = np.sort(np.argsort(-carriers)[:, :2]).T
    columns = np.stack([a * (a + 3) // 2, b * (b + 1) // 2 + a, b * (b + 3) // 2], 1)

    def observed(rows: np.ndarray, count: int) -> Observed:
        values = np.take_along_axis(logs[rows], columns[rows, None], 2) if count == 2 else logs[rows]
        return Observed(np.full((*values.shape[:2], 2), -1, np.int8), None, values)

    sites.add(
        [site._replace(alleles=2) if two else site for (site, _), two in zip(block, is_plain, strict=True)], observed
    )


def _site(line: str, samples: int, place: str) -> tuple[Site, np.ndarray]:
    contig, position, values = [*line.translate(AS_BLANKS).split(None, 2), "", ""][:3]
    try:
        likelihoods = np.loadtxt([values or "?"], np.float32, comments=None, ndmin=1).reshape(samples, _GENOTYPES)
        if not (np.isfinite(likelihoods) & (likelihoods >= 0)).all():
            raise ValueError
    except ValueError:
        raise InputError(
            f"{place}: needs ten likelihoods, from 0 up, for each of the {samples:,} samples. "
            "If the file is cut short, copy it again."
        ) from None
    position = position.rstrip("*")  # ParentCall2's mark on a sex-linked site
    bp = int(position) if position.isdecimal() and len(position) < 19 else None
    return Site(f"{contig}_{position}", contig, bp, 4), likelihoods
