"""Tables of calls as people save them and labs send them, R/qtl's four layouts and TASSEL's ABH among them."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from jaxmap.formats import dart, facts, labs, limits, long, lookalikes, orientation, paired, pedigree, text
from jaxmap.formats.cells import Cells
from jaxmap.formats.codes import Decoder, likeness_of, mostly_unknown
from jaxmap.formats.evidence import calls_from_likelihoods, likelihoods_from_reads
from jaxmap.formats.margins import POSITION_ROLES, ROW_NAME, Margins, find_margins, role_of
from jaxmap.formats.options import IN_COLUMNS, ReadOptions
from jaxmap.formats.rows import Rows
from jaxmap.formats.scan import Side, scan
from jaxmap.genetics.genotypes import Genotypes
from jaxmap.runtime.wording import listed

_CONTROL = re.compile(r"(ntc|blank|empty|water|h2o|neg(ative)?[ _-]?(control|ctrl))([\W_].*|\d*)", re.I)
_STATED_COUNT = re.compile(r"^\W*Num (SNPs|Samples)\W+(\d{1,9})", re.I | re.M)


def recognises(path: Path, head: str) -> bool:
    return True


def read(path: Path, options: ReadOptions) -> Genotypes:
    return read_rows(Rows(text.lines(path), str(path)), options)


def read_rows(rows: Rows, options: ReadOptions, known: tuple[labs.Lab, Margins] | None = None) -> Genotypes:
    """`known` is the kind of table and its margins, if the caller has found them."""
    lab = None
    if known is None and (columns := long.find_columns(rows)):
        (cells, individuals, markers), notes = long.pivot(rows, columns), ["Read one call from each row."]
    else:
        lab, margins = known or labs.find_lab(rows, options) or (None, find_margins(rows, options))
        cells, individuals, markers, notes = _grid(rows, margins, lab, options)
    limits.check_size(len(individuals.places), len(markers.places), rows.source)
    for what, count in _STATED_COUNT.findall(rows.preamble):
        if (found := len((markers if what.lower() == "snps" else individuals).places)) < int(count):
            notes.append(f"The header counts {int(count):,} {what}, and the table has {found:,}. Is it whole?")
    genotypes = _decoded(cells, individuals, markers, lab, rows, options)
    return _without_controls(replace(genotypes, notes=(*notes, *genotypes.notes)))


def _without_controls(genotypes: Genotypes) -> Genotypes:
    names = genotypes.individuals
    wells = [row for row, name in enumerate(names) if _CONTROL.fullmatch(name)]
    wells = [row for row in wells if 2 * np.count_nonzero(genotypes.calls[row]) < len(genotypes.markers)]
    if not wells or len(wells) == len(names):
        return genotypes
    note = f"Left out the control wells {listed(list(dict.fromkeys(names[wells])))}."
    return replace(genotypes.select(np.delete(np.arange(len(names)), wells)), notes=(*genotypes.notes, note))


def _grid(
    rows: Rows, margins: Margins, lab: labs.Lab | None, options: ReadOptions
) -> tuple[Cells, Side, Side, list[str]]:
    """The cells with individuals in rows, the individuals, the markers, and notes."""
    cells, down, across = scan(rows, margins, options, only_calls=lab is not None)
    notes = down.notes
    is_ped = lab is labs.PLINK_RAW and paired.named_in_twos(across)  # under a header of its own
    if is_ped or (lab is None and not (dart.has_dart_names(down) or dart.has_dart_names(across))):
        cells, down, across, joined = paired.join_alleles(cells, down, across, options)
        notes += joined
    elif lab is not None:
        cells = cells.recoded([code if code in (options.codes or ()) else lab.usual(code) for code in cells.codes])
    upright, doubts = _markers_in_columns(cells, down, across, margins, lab, rows, options)
    individuals, markers = (down, across) if upright else (across, down)
    notes += [f"Read it as {lab.name} writes it."] if lab else _notes(individuals, markers, margins, options)
    if cells.are_numbers:
        for side, what in ((markers, "markers"), (individuals, "individuals")):
            notes += lookalikes.doubt_names(side.labels, what, "give them to --phenotype-columns", options.parent_names)
    return cells if upright else cells.transposed(), individuals, markers, doubts + notes


def _decoded(
    cells: Cells, individuals: Side, markers: Side, lab: labs.Lab | None, rows: Rows, options: ReadOptions
) -> Genotypes:
    source, numbers = rows.source, None if lab is None else lab.numbers
    found: Cells | np.ndarray = cells
    if lab is labs.DART or dart.has_dart_names(markers):
        if dart.has_two_rows(cells, markers, source):
            found, markers = dart.joined(cells, markers)
        else:
            numbers = dart.coding(cells, markers, options)
    blank = facts.without_calls(individuals, markers, lab, rows, options)
    if isinstance(found, np.ndarray):
        calls = np.stack([calls_from_likelihoods(likelihoods_from_reads(row)) for row in found])
        return replace(blank, calls=calls, reads=found, notes=(*blank.notes, "The evidence is read counts."))

    def place(individual: int, marker: int) -> str:
        parts = individuals.describe(individual), markers.describe(marker)
        return ", ".join([source, *(parts[::-1] if markers.unit == "row" else parts)])

    matings = facts.mating_types(markers, found)
    if matings and options.parents is None:
        found, blank = facts.with_parent_rows(found, blank, matings)
    decoder = Decoder(found, pedigree.with_parents(options, blank.pedigree, blank.individuals), place, numbers=numbers)
    if lab is labs.HAPMAP or (matings and not options.codes):
        return decoder.by_name(blank, markers.fact("alleles"))
    return decoder.genotypes(blank)


def _markers_in_columns(
    cells: Cells, down: Side, across: Side, margins: Margins, lab: labs.Lab | None, rows: Rows, options: ReadOptions
) -> tuple[bool, list[str]]:
    """The layout, and a note if little shows it."""
    if lab is labs.HAPMAP:
        return False, []
    if options.layout is not None:
        return options.layout == IN_COLUMNS, []
    parents = options.parent_names

    def has_positions(side: Side) -> bool:
        return any(
            role_of(label) in POSITION_ROLES and label not in options.phenotype_columns for label, _ in side.facts
        )

    def has_parents(side: Side) -> bool:
        return bool(parents) and not parents.isdisjoint(side.labels)

    if has_parents(down) != has_parents(across):
        return has_parents(down), []
    corner = "" if margins.names is None else margins.header[margins.names]
    signs = orientation.Signs(corner, across.labels, down.labels, likeness_of(cells, options))
    if (in_columns := has_positions(across)) != has_positions(down):
        reason = "what seem to be positions; name a trait with --phenotype-columns"
    elif maker := lab or (labs.GENOME_STUDIO if "[header]" in rows.preamble.lower() else None):
        in_columns, reason = maker.in_columns, f"the way that {maker.name} writes"
    elif mostly_unknown(cells, options):
        return True, []  # an unknown code is about to be refused, and that is the more useful message
    else:
        return orientation.markers_in_columns(signs, rows.source)
    orientation.check_implied(signs, in_columns, reason, rows.source)
    return in_columns, []


def _notes(individuals: Side, markers: Side, margins: Margins, options: ReadOptions) -> list[str]:
    notes = []
    if markers.unit == "row":
        notes.append(
            f"Read {len(markers.places):,} markers in rows and {len(individuals.places):,} individuals in columns."
        )
    if margins.units_row is not None:
        notes.append(f"Took row {margins.units_row} for units, as it has no name and no calls.")
    if markers.names is None:
        notes.append("The table does not name its markers, so they are numbered.")
    if individuals.names is None:
        notes.append("The table does not name its individuals, so they are numbered.")
    found = [label for label, _ in individuals.facts if label not in (*options.phenotype_columns, ROW_NAME)]
    if found and not margins.text_rows and not margins.rotated:
        notes.append(f"Took these to be phenotypes, as they hold no calls: {', '.join(found)}.")
    if unused := [label for label, _ in markers.facts if role_of(label) not in POSITION_ROLES and label != ROW_NAME]:
        notes.append(f"Left out these, as they hold neither calls nor positions: {', '.join(unused)}.")
    return notes
