"""What every matplotlib figure of a map shares: how it shows text and itself, and how it is written."""

from __future__ import annotations

from io import BytesIO
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

_MOST_PIXELS = 50e6  # a sheet of dozens of groups gets fewer to the inch


class PaperFigure(Figure):
    """Shows itself in a notebook, which otherwise needs pyplot to have been used."""

    def _repr_png_(self) -> bytes:
        self.savefig(picture := BytesIO(), format="png")
        return picture.getvalue()


def plain(text: str) -> str:
    """Matplotlib reads what lies between two dollar signs as a formula."""
    return text.replace("$", r"\$")


def write_figure(figure: Figure, path: Path, dpi: int = 300) -> None:
    """Text stays text, which journals ask for and editors can change."""
    with rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}):
        figure.savefig(path, dpi=min(dpi, (_MOST_PIXELS / figure.get_size_inches().prod()) ** 0.5))
