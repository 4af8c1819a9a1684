"""Whether a group's chains agree."""

from __future__ import annotations

from itertools import cycle

import numpy as np

from jaxmap.report.figures.chart import Chart, Marks, Panel, linear
from jaxmap.report.figures.charted import ChartedGroup, spaced
from jaxmap.report.figures.colours import PALE, SERIES
from jaxmap.results import agreement
from jaxmap.results.measures import lengths

_LENGTHS = 48  # among all chains; each takes a pass over the loci
_RATES = 200  # of each chain
_MARKERS = 1000
_NAMED = 4  # chains, in the legend


def _lines(x: np.ndarray, values: np.ndarray) -> list[Marks]:
    named = len(values) <= _NAMED
    return [
        Marks("line", x, trace, colour=colour, size=1.2, label=f"Chain {number}" if named else "")
        for (number, trace), colour in zip(enumerate(values, 1), cycle(SERIES))
    ]


def _traces(label: str, draws: np.ndarray, values: np.ndarray) -> Panel:
    x, y = linear("Kept draw", 0, draws[-1] + 1, whole=True), linear(label, values.min(), values.max(), 4)
    return Panel(x, y, _lines(draws + 1, values), 0.55)


def _orders(group: ChartedGroup, stretch: tuple[float, float] | None) -> Panel:
    chains = agreement.by_chain(group.mapped)
    shifts = chains.placed - chains.placed.mean(0)
    reach = max(float(abs(shifts).max()), 1)
    y = linear("Shift (cM)", -reach, reach, 4)
    band = [Marks("boxes", stretch[0], y.start, stretch[1], y.end, PALE, label="Differ most")] if stretch else []
    x, marks = linear("Position (cM)", 0, group.length), [*band, *_lines(chains.cm, shifts)]
    return Panel(x, y, marks, 0.55, "Order", tracks=[group.track("x")])


def _verdict(diagnostics: dict[str, float], stretch: tuple[float, float] | None) -> str:
    checks = agreement.checks(diagnostics)
    sentences = ["The chains agree." if diagnostics["converged"] else "The chains did not converge."]
    for title, missed in (("Missed", True), ("Met", False)):
        if words := [check.words for check in checks if check.missed == missed]:
            sentences.append(f"{title}: {'; '.join(words)}.")
    if stretch:
        sentences.append("They differ most from {:.1f} to {:.1f} cM.".format(*stretch))
    elif not diagnostics["converged"]:
        sentences.append("No one stretch is at fault: they agree on the order and the length.")
    return " ".join([*sentences, "A shift is how far one chain's orders put a marker from where all of them do."])


def convergence(group: ChartedGroup) -> Chart:
    posterior, family = group.posterior, group.family
    each = len(posterior.draws) // posterior.chains
    starts = each * np.arange(posterior.chains)[:, None]
    few, many = spaced(np.arange(each), max(_LENGTHS // posterior.chains, 8)), spaced(np.arange(each), _RATES)
    cm = lengths([posterior.draws[at] for at in (starts + few).ravel()], posterior, family, group.fit.map_function)
    explained = family.explained_miscoding(spaced(posterior.markers, _MARKERS)).mean()
    rates = explained + np.array([draw.miscoding for draw in posterior.draws])[starts + many]
    panels = [_traces("Length (cM)", few, cm.reshape(-1, len(few))), _traces("Miscoded (%)", many, 100 * rates)]
    stretch = agreement.differing(group.mapped)
    return Chart("Convergence", _verdict(posterior.diagnostics, stretch), [*panels, _orders(group, stretch)], True, 3)
