"""Whether a group's chains agree."""

from __future__ import annotations

from itertools import cycle

import numpy as np

from jaxmap.report.figures.chart import Chart, Marks, Panel, linear
from jaxmap.report.figures.charted import ChartedGroup, spaced
from jaxmap.report.figures.colours import SERIES
from jaxmap.results.measures import lengths

_LENGTHS = 48  # among all chains; each takes a pass over the loci
_RATES = 200  # of each chain
_MARKERS = 1000
_NAMED = 4  # chains, in the legend


def _traces(label: str, draws: np.ndarray, values: np.ndarray) -> Panel:
    named = len(values) <= _NAMED
    marks = [
        Marks("line", draws + 1, trace, colour=colour, size=1.2, label=f"Chain {number}" if named else "")
        for (number, trace), colour in zip(enumerate(values, 1), cycle(SERIES))
    ]
    return Panel(
        linear("Kept draw", 0, draws[-1] + 1, whole=True), linear(label, values.min(), values.max(), 4), marks, 0.33
    )


def _verdict(diagnostics: dict[str, float]) -> str:
    text = "The chains agree." if diagnostics["converged"] else "The chains did not converge."
    if "length_r_hat" not in diagnostics:
        return text
    return text + (
        " R-hat is {length_r_hat:.3f} for the length, {miscoding_r_hat:.3f} for miscoding and {order_r_hat:.3f} for "
        "the order; 1 is perfect. The draws are worth {length_ess:,.0f} independent ones for the length, and "
        "{miscoding_ess:,.0f} for miscoding."
    ).format(**diagnostics)


def convergence(group: ChartedGroup) -> Chart:
    posterior, family = group.posterior, group.family
    each = len(posterior.draws) // posterior.chains
    starts = each * np.arange(posterior.chains)[:, None]
    few, many = spaced(np.arange(each), max(_LENGTHS // posterior.chains, 8)), spaced(np.arange(each), _RATES)
    cm = lengths([posterior.draws[at] for at in (starts + few).ravel()], posterior, family, group.fit.map_function)
    explained = family.explained_miscoding(spaced(posterior.markers, _MARKERS)).mean()
    rates = explained + np.array([draw.miscoding for draw in posterior.draws])[starts + many]
    panels = [_traces("Length (cM)", few, cm.reshape(-1, len(few))), _traces("Miscoded (%)", many, 100 * rates)]
    return Chart("Convergence", _verdict(posterior.diagnostics), panels, True, 2)
