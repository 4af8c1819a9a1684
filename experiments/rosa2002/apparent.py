"""Figures 1 and 2: the mean and variance of apparent recombination, formula against simulation."""

import numpy as np
from matplotlib.figure import Figure

import jaxmap
from experiments.common import parser, show

FRACTIONS, ERRORS, LINES = (0.01, 0.05, 0.1, 0.2, 0.4), np.linspace(0, 0.1, 6), 20_000


def formulas(theta, pi):
    """The paper's equations (1) and (2)."""
    mean = theta + 2 * pi * (1 - pi) * (1 - 2 * theta)
    return mean, theta * (1 - theta) + 2 * pi * (1 - 3 * pi + 4 * pi**2 - 2 * pi**3) * (1 - 2 * theta) ** 2


def observed(theta, pi, seed):
    positions = [0, -50 * np.log1p(-2 * theta)]
    calls = jaxmap.simulate("dh", LINES, positions=positions, error=[pi, pi], missing=0, seed=seed).genotypes.calls
    events = calls[:, 0] != calls[:, 1]
    return events.mean(), events.var(ddof=1)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("picture", nargs="?", help="a file for the figure")
    picture = arguments.parse_args().picture
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    axes, rows = figure.subplots(1, 2), []
    for number, theta in enumerate(FRACTIONS):
        seen = np.array([observed(theta, pi, 10 * number + step) for step, pi in enumerate(ERRORS)]).T
        expected = formulas(theta, ERRORS)
        for axis, line, points, name in zip(axes, expected, seen, ("mean", "variance"), strict=True):
            axis.plot(ERRORS, line, color=f"C{number}", label=f"θ = {theta}")
            axis.plot(ERRORS, points, "o", color=f"C{number}")
            axis.set(xlabel="π", ylabel=f"{name} of apparent recombination")
        gaps = abs(seen - expected).max(1)
        z = abs((seen[0] - expected[0]) / np.sqrt(expected[1] / LINES)).max()
        rows.append({"θ": theta, "at π = 0.02": expected[0][1], "mean": gaps[0], "variance": gaps[1], "z": z})
    show("Apparent recombination, and the largest gaps between formula and simulation", rows, 4)
    if picture:
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right")
        figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    main()
