"""How large an input may be. Each limit lies well above real use, and is checked before the memory is spent."""

from jaxmap.errors import InputError

MAX_MARKERS = 20_000_000
MAX_INDIVIDUALS = 200_000
MAX_CELLS = 10_000_000_000
MAX_SHEET_CELLS = 100_000_000
MAX_UNPACKED_BYTES = 2**38
"""Of a file that is read as a stream."""
MAX_WHOLE_BYTES = 2**32
"""Of a file or archive that is held in memory at once."""
MAX_LINE_BYTES = 2**29


def check_size(individuals: int, markers: int, source: object) -> None:
    """Refuse a population past the limits. A reader may call this with the counts so far."""
    for count, limit, what in (
        (individuals, MAX_INDIVIDUALS, "individuals"),
        (markers, MAX_MARKERS, "markers"),
        (individuals * markers, MAX_CELLS, "calls"),
    ):
        if count > limit:
            raise InputError(
                f"{source}: {count:,} {what} are more than the limit of {limit:,}. "
                "Check that markers and individuals are the right way round, or thin the data."
            )


def check_line(characters: int, cells: int, most_cells: int, source: object) -> None:
    """With the counts so far. A line may have some cells that hold no calls."""
    if characters >= MAX_LINE_BYTES:
        raise InputError(f"{source}: a line is longer than the limit of {MAX_LINE_BYTES:,} characters. Thin the data.")
    if cells > most_cells + 1000:
        raise InputError(f"{source}: a line has more cells than the limit of {most_cells:,}. Thin the data.")


def check_unpacked(size: int, source: object, limit: int = MAX_UNPACKED_BYTES) -> None:
    if size > limit:
        raise InputError(f"{source}: unpacks to more than the limit of {limit / 2**30:g} GiB. Thin or split the data.")
