"""Tables that a lab's or a program's own headings give away, so that nothing in them is guessed."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import takewhile

from jaxmap.formats.cells import FRACTION, plain_code
from jaxmap.formats.codes import DOSAGES, kind_of
from jaxmap.formats.margins import HEADER_ROWS, POSITION_ROLES, UNUSED, Margins, folded, role_of
from jaxmap.formats.options import ReadOptions
from jaxmap.formats.rows import Rows, used_width

_TELLING = 60  # a header's first labels
_DART_FACTS = (
    r"cloneid|alleleid|markername|(allele|trimmed|clusterconsensus)sequence(ref|snp)?|cluster.*|aln(cnt|evalue).*"
    r"|chrom.*|strand.*|snp|snpposition|callrate|oneratio.*|freqhom.*|freqhets|pic(ref|snp)?|avg.*|stdev.*|qpmr"
    r"|repavg|reproducibility|discordance|rdepth|(total)?picrep.*|ratioavg.*|sequence"
)


@dataclass(frozen=True)
class Lab:
    """Patterns are of labels as `folded` gives them."""

    name: str
    header: str
    """Of the labels between commas. Its first group is that of the names."""
    facts: str = ""
    """Columns that hold no calls and are not used."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """Columns that are used, each with the label that it gets. Of two with one label, the earlier pattern wins."""
    ending: str = ""
    """Of the labels as they are written. It marks a column of calls, and its first group is cut off."""
    others: str = ""
    """Likewise, of the further columns that each sample or marker has."""
    codes: Mapping[str, str] = field(default_factory=dict)
    """Patterns of its own codes, each with the usual spelling."""
    numbers: Mapping[str, int] | None = None
    in_columns: bool = False
    """Whether the markers are."""

    def usual(self, code: str) -> str:
        return next((usual for pattern, usual in self.codes.items() if re.fullmatch(pattern, code, re.I)), code)


DART = Lab(
    "DArT",
    r",(alleleid|cloneid|markername(?=,.*(?:avgcount|oneratio))),",
    _DART_FACTS,
    {"chrompossnp.*": "bp", "chrompos.*": "bp", "chrom(?!pos).*": "chrom"},
    codes={"X": "-"},
)
AXIOM = Lab(
    "Axiom",
    r",(probesetid),",
    r"affysnpid|dbsnprsid|allele[ab]|cr|fld|homfld|hetso|homro|n(aa|ab|bb|nc)|bestprobeset|bestandrecommended"
    r"|conversiontype|hemizygous|homhet|nclus|nminorallele|minorallelefrequency|(chromosome)?stop",
    {"chrid": "chrom", "(chromosome)?start": "bp"},
    ending=r"(_call_code)$|\.CEL$",
    others=r"\.CEL_(?!call_code$)",
    codes={"-1|-2": "NA"},
    numbers=DOSAGES,
)
PLINK_RAW = Lab(
    "PLINK",
    r",(iid),(?:[^,]*,)?pat,mat,",
    labels={word: word for word in ("fid", "pat", "mat", "sex", "phenotype")},
    ending=r".(_[^_]+)$",
    others="_HET$",
    numbers=DOSAGES,
    in_columns=True,
)
MAPPOLY = Lab(
    "MAPpoly",
    r"^,([^,]*),(?!(?:ref|alt|alleles?|chr.*|id),)[^,]+,[^,]+,(?:sequence,sequenceposition|chrom,genomepos),",
    labels={"sequence|chrom": "chrom", "sequenceposition|genomepos": "bp"},
    numbers=DOSAGES,
)
STACKS = Lab(
    "Stacks",
    r",(catalog(?:locus)?id|locus(?=,parents,count,)),",
    r"cnt|count|segdist|f",
    {"marker|parents": "mating"},
    codes={"consensus|.*/.*/.*": "NA"},
)
GENOME_STUDIO = Lab(
    "GenomeStudio", r",(name),.*gtype,", labels={"position": "bp"}, ending=r"(\.GType)$", others=r"(?<!\.GType)$"
)
AGRIPLEX = Lab("AgriPlex", r",(sampleid),(.*,)?allele2,", in_columns=True)
HAPMAP = Lab("HapMap", "", codes={"0": "+/-", "00": "N"})
_LABS = (DART, AXIOM, PLINK_RAW, MAPPOLY, STACKS, GENOME_STUDIO)


def find_lab(rows: Rows, options: ReadOptions) -> tuple[Lab, Margins] | None:
    for index, row in enumerate(rows.preview[:-1][:HEADER_ROWS]):
        labels = list(map(folded, row[:_TELLING]))
        spelled = f",{','.join(labels)},"
        if re.search(AGRIPLEX.header, spelled) and (margins := _agriplex(rows, index, labels)):
            return AGRIPLEX, margins
        for lab in _LABS:
            if (match := re.search(lab.header, spelled)) and 2 * used_width(row) > used_width(rows.preview[index + 1]):
                return lab, _margins(lab, rows, index, spelled.count(",", 0, match.start(1)) - 1, options)
    return None


def _margins(lab: Lab, rows: Rows, index: int, names: int, options: ReadOptions) -> Margins:
    header, body = rows.preview[index], rows.preview[index + 1 :]
    header = header[: used_width(header)]
    outer = sorted({*range(min(len(header), _TELLING)), *range(max(len(header) - 3 * _TELLING, 0), len(header))})
    labels = {place: folded(header[place]) for place in outer if place != names}
    text: dict[int, str] = {}
    for pattern, label in lab.labels.items():
        for place in (place for place, given in labels.items() if re.fullmatch(pattern, given)):
            text.setdefault(place, UNUSED if label in text.values() else label)
    above = rows.preview[index - 1] if index else []
    for place, label in labels.items():
        if role_of(label) in POSITION_ROLES:
            text.setdefault(place, header[place])
        elif role_of(label) == "annotation" or above[place : place + 1] == ["*"]:
            text.setdefault(place, UNUSED)
        elif (re.fullmatch(lab.facts, label) or role_of(label) == "fact") and (
            "*" not in above or not "".join(above[place : place + 1])
        ):
            text.setdefault(place, UNUSED)  # unless DArT's rows above the header describe it as a sample
    text |= {place: label for place, label in enumerate(header) if label in options.phenotype_columns}
    rest = [place for place in range(len(header)) if place != names and place not in text]
    text |= {place: UNUSED for place in rest if lab.others and re.search(lab.others, header[place], re.I)}
    unmarked = []
    for place in (place for place in rest if place not in text):
        if ending := lab.ending and re.search(lab.ending, header[place], re.I):
            header[place] = header[place].removesuffix(ending[1] or "")
        else:
            unmarked.append(place)

    def is_text(place: int) -> bool:
        cells = [row[place] for row in body if place < len(row)]
        calls = sum(kind_of(cell) in ("letter", "number") and plain_code(cell) != FRACTION for cell in cells)
        return 10 * calls <= len(cells) and (len(unmarked) < len(rest) or any(kind_of(c) != "missing" for c in cells))

    if len(unmarked) < len(rest):
        text |= dict.fromkeys(filter(is_text, unmarked), UNUSED)
    elif rest and not is_text(rest[len(rest) // 2]):  # as it is in a report of read counts
        text |= dict.fromkeys([*takewhile(is_text, rest), *takewhile(is_text, reversed(rest))], UNUSED)
    return Margins(header, rows.preview_numbers[index + 1], names, text, {})


def _agriplex(rows: Rows, index: int, labels: list[str]) -> Margins | None:
    """The markers are named some rows above the samples' heading, which holds each one's second allele."""
    corner = labels.index("allele2")
    above = {folded(row[corner]): row for row in rows.preview[:index] if corner < len(row)}
    names = next((above[label] for label in ("customermarkerid", "agriplexid", "snpid") if label in above), None)
    if names is None:
        return None
    header = [*rows.preview[index][: corner + 1], *names[corner + 1 : used_width(names)]]
    samples = labels.index("sampleid")
    text = {place: header[place] if place < corner else UNUSED for place in range(corner + 1) if place != samples}
    return Margins(header, rows.preview_numbers[index + 1], samples, text, {})
