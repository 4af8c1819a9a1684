"""Okabe and Ito's colours, which stay apart for colour-blind readers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

BLUE, SKY, GREEN, ORANGE, RED, PURPLE = "#0072B2", "#56B4E9", "#009E73", "#E69F00", "#D55E00", "#CC79A7"
INK, GREY, PALE, WHITE = "#1A1A1A", "#8A8A8A", "#E9ECEF", "#FFFFFF"
SERIES = (BLUE, ORANGE, GREEN, PURPLE, SKY, RED)


def shades(stops: Sequence[str], count: int) -> list[str]:
    """Evenly from the first colour to the last, through the others."""
    channels = np.array([list(bytes.fromhex(stop[1:])) for stop in stops]).T
    mixed = [np.interp(np.linspace(0, len(stops) - 1, count), range(len(stops)), channel) for channel in channels]
    return ["#" + bytes(colour).hex() for colour in np.transpose(mixed).round().astype(int).tolist()]
