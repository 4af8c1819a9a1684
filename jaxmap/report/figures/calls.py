"""The quality of the calls: graphical genotypes, figures along a group, and figures for each individual."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from jaxmap.report.figures.chart import Axis, Cells, Chart, Marks, Panel, Track, gap_lines, in_order, linear
from jaxmap.report.figures.charted import CLOSE_UP, ChartedGroup, labelled, sampled, spaced
from jaxmap.report.figures.colours import BLUE, GREEN, GREY, INK, ORANGE, RED, WHITE, shades
from jaxmap.results.calls import genotype_probabilities, miscall_probabilities
from jaxmap.results.estimate import Estimate
from jaxmap.results.measures import crossovers

_COLUMNS, _ROWS = 200, 200  # of the graphical genotypes
_SHARES = 300  # markers
_WORST = 20  # the most miscoded or distorted markers or individuals, which every sample holds
_INDIVIDUALS = 2000
_BARS = 40
_GENOTYPES = (("AA", "#3C93C9"), ("AB", "#F3E79B"), ("BB", "#E07B39"))
_HOMOLOGUES = (("Homologue 1", _GENOTYPES[0][1]), ("Homologue 2", _GENOTYPES[2][1]))


def _by_strand(group: ChartedGroup, rows: np.ndarray) -> list[np.ndarray]:
    """For each strand, the (states, rows, individuals) probabilities of the states of the stated cross."""
    probabilities, strands = genotype_probabilities(group.part(rows), group.fit.family), len(group.strands)
    digits = probabilities.reshape(*[round(len(probabilities) ** (1 / strands))] * strands, *probabilities.shape[1:])
    return [np.moveaxis(digits, strand, 0).sum(tuple(range(1, strands))) for strand in range(strands)]


def _keys(group: ChartedGroup) -> Sequence[tuple[str, str]]:
    """The name and colour of each of a strand's states."""
    return _HOMOLOGUES if len(group.strands) > 1 else [_GENOTYPES[dose] for dose in group.fit.family.cross.doses]


def _sorted_by_pattern(states: np.ndarray) -> np.ndarray:
    """An order of the individuals in which their first crossovers make a staircase."""
    changed = np.vstack([states != states[0], np.ones(states.shape[1], bool)])
    return np.lexsort((states[-1], changed.argmax(0), states[0]))


def _genotypes_of(group: ChartedGroup, strand: int, rows: np.ndarray, chosen: np.ndarray) -> Panel:
    """Of these markers, and these of the individuals in use."""
    family, keys = group.family, _keys(group)
    wrong = miscall_probabilities(group.part(rows), family)[:, chosen]
    states = _by_strand(group, rows)[strand][..., chosen].argmax(0)
    labels, colours = zip(*keys, strict=True)
    palette = [*colours, *(shades((colour, WHITE), 3)[1] for colour in colours), INK]
    meanings = [*labels, *(f"{label}, imputed" for label in labels), "Probably miscoded"]
    miscoded, order = len(meanings) - 1, _sorted_by_pattern(states)
    codes = np.where(wrong > 0.5, miscoded, states + len(keys) * np.isnan(wrong)).T[order]
    names, cm = group.names(rows), group.positions.cm[rows]
    individuals = family.genotypes.individuals[family.individuals[chosen[order]]].tolist()
    cells = Cells(codes, palette, meanings, individuals, labelled(names, cm), [*range(len(keys)), miscoded])
    side = Axis("Individuals", len(order) - 0.5, -0.5)
    gaps = [gap_lines(cm, side)]
    return Panel(in_order(names, cm), side, gaps, 0.42, group.strands[strand], cells, group.steps(names, cm))


def genotypes(group: ChartedGroup) -> Chart | None:
    individuals = len(group.family.individuals)
    chosen, panels = spaced(np.arange(individuals), _ROWS), []
    caption = (
        "The likeliest inherited genotypes, paler where the call is missing, and black where it is more likely wrong "
        f"than right. {sampled(len(chosen), individuals, 'individuals')}, sorted by their first crossover."
    )
    for strand, parent in enumerate(group.strands):
        shown = group.showing(strand)
        if len(rows := spaced(shown, _COLUMNS)):
            panels.append(_genotypes_of(group, strand, rows, chosen))
            what = f"markers that show the {parent.lower()}'s meiosis" if parent else "markers"
            caption += f" {sampled(len(rows), len(shown), what)}."
    panels = [panel._replace(aspect=panel.aspect * len(panels)) for panel in panels]
    return Chart("Graphical genotypes", caption, panels, True, len(panels)) if panels else None


def _allele_shares(group: ChartedGroup, rows: np.ndarray) -> list[Marks]:
    """By the inherited states, so that missing and miscoded calls play no part."""
    strands, cm = [shares.mean(2) for shares in _by_strand(group, rows)], group.positions.cm[rows]
    if len(strands) > 1:
        parents = zip(strands, group.strands, (RED, BLUE), strict=True)
        lines = [(shares[0], f"{parent}'s homologue 1", colour) for shares, parent, colour in parents]
    else:
        states = zip(strands[0], group.fit.family.cross.doses, strict=True)
        lines = [(shares, _GENOTYPES[dose][0], (BLUE, GREEN, RED)[dose]) for shares, dose in states]
    return [Marks("line", cm, 100 * shares, colour=colour, size=1.6, label=label) for shares, label, colour in lines]


def quality(group: ChartedGroup) -> Chart:
    even = spaced(group.order, CLOSE_UP)
    axis, tracks = linear("Position (cM)", 0, group.length, 12), [group.track("x")]
    bare = axis._replace(label="")

    def dots(label: str, names: list[str], cm: np.ndarray, values: np.ndarray, least: float, *more: Marks) -> Panel:
        marks = Marks("dots", cm, values, size=3.5 if len(cm) > 50 else 6, names=names)
        return Panel(bare, linear(label, 0, 1.05 * np.nanmax([*values, least]), 4), [marks, *more], 0.11, tracks=tracks)

    def of_table(values: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray]:
        rows = np.union1d(spaced(np.arange(group.size), CLOSE_UP), np.argsort(-values, kind="stable")[:_WORST])
        part = group.table.iloc[rows]
        return part["marker"].tolist(), part["cM"].to_numpy(float), values[rows]

    limit = -np.log10(group.significant)
    significant = Marks("strokes", axis.start, limit, axis.end, limit, ORANGE, 1.2, "P = 0.05 over all markers")
    surprise = -np.log10(np.maximum(group.table["distortion_p"].to_numpy(float), 1e-300))
    missing = 100 * (1 - group.family.has_call(group.posterior.markers[even]).mean(1))
    shares = _allele_shares(group, spaced(group.order, _SHARES))
    panels = [
        dots("Miscoded (%)", *of_table(100 * group.table["error"].to_numpy(float)), 1),
        dots("Missing (%)", group.names(even), group.positions.cm[even], missing, 1),
        dots("−log10 P", *of_table(surprise), limit, significant)._replace(title="Segregation distortion"),
        Panel(axis, linear("Inherited (%)", 0, 100, 4), shares, 0.11, tracks=tracks),
    ]
    with_worst = f", with the {_WORST} most miscoded and most distorted" if len(even) < group.size else ""
    caption = (
        f"{sampled(len(even), group.size)}{with_worst}. P tests "
        "each marker's calls against the ratio of the cross. Distortion over a whole stretch points to selection, and "
        "at a lone marker to its assay."
    )
    return Chart("Miscoding, missing calls and distortion", caption, panels, wide=True)


def _histogram(means: np.ndarray, fit: Estimate) -> Chart:
    counts = np.round(means).astype(int)
    first, width = counts.min(), int(np.ptp(counts)) // _BARS + 1
    heights = np.bincount((counts - first) // width)
    left = first - 0.5 + width * np.arange(len(heights))
    spans = [f"{start + 0.5:.0f}" + f" to {start + width - 0.5:.0f}" * (width > 1) for start in left]
    names = [f"Crossovers: {span}\nIndividuals: {height}" for span, height in zip(spans, heights, strict=True)]
    bars = Marks("boxes", left + 0.06 * width, 0, left + 0.94 * width, heights, names=names)
    most = np.argsort(means)[-_ROWS:]
    track = Track("", (), means[most], names=fit.genotypes.individuals[fit.family.individuals[most]].tolist())
    x = linear("Crossovers", left[0], left[-1] + width, whole=True)
    y = linear("Individuals", 0, heights.max(), whole=True)._replace(start=0)
    caption = (
        f"The mean is {means.mean():.1f}, with miscoding allowed for. An individual far to the right may be a "
        "mixed or mislabelled sample."
    )
    return Chart("Crossovers per individual", caption, [Panel(x, y, [bars], 0.4, tracks=[track])])


def group_crossovers(group: ChartedGroup) -> Chart:
    return _histogram(crossovers(group.posterior), group.fit)


def genome_crossovers(groups: Sequence[ChartedGroup]) -> Chart:
    fit = groups[0].fit
    return _histogram(fit.individuals["crossovers"].to_numpy(float)[fit.family.individuals], fit)


def individuals(groups: Sequence[ChartedGroup]) -> Chart:
    fit = groups[0].fit
    table = fit.individuals.iloc[fit.family.individuals]
    missing, error = 100 * table["missing"].to_numpy(float), 100 * table["error"].to_numpy(float)
    shown = np.union1d(spaced(np.argsort(error), _INDIVIDUALS), np.argsort(error)[-_WORST:])
    dots = Marks("dots", missing[shown], error[shown], size=4.5, names=table["id"].iloc[shown].tolist())
    x, y = linear("Missing (%)", 0, max(missing.max(), 1)), linear("Miscoded (%)", 0, max(error.max(), 0.5))
    median = Marks("strokes", x.start, np.median(error), x.end, np.median(error), GREY, 1, "Median")
    caption = f"{sampled(len(shown), len(table), 'individuals in use')}. One far above the rest has poor or mixed DNA."
    return Chart("Calls of each individual", caption, [Panel(x, y, [median, dots], 0.4)])
