"""The usual spellings of ids, numbers and times, read a column at a time. The rest goes to the parser of one cell."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reachcurve.formats.grid import Part, factorized, where
from reachcurve.formats.id_cells import read_id
from reachcurve.formats.spellings import TYPED
from reachcurve.schemas.layout import DecimalMark

_DATE_AND_CLOCK = (
    r"^[0-9]{1,4}[./-][0-9]{1,2}[./-][0-9]{1,4}[T ]"
    r"(([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,6})?)?(Z| UTC|[+-][0-9]{2}(:?[0-9]{2})?)?"
    r"|(0?[1-9]|1[0-2]):[0-5][0-9](:[0-5][0-9])? [AP]M)$"
)


def read_ids_of(part: Part, column: str) -> pl.Series:
    """One id on each row, or null."""
    cells = part.cells(column)
    return part.read(column, read_id, pl.String, where(~cells.str.contains(rf"^$|^['#\[{TYPED}]|E\+"), cells))


def plain_numbers(cells: pl.Series, decimal: DecimalMark | None) -> pl.Series:
    """Those that are only digits and this decimal mark, or that had a number's type; null for the others."""
    fraction = {"point": r"(\.[0-9]+)?", "comma": "(,[0-9]+)?", None: ""}[decimal]
    plain = cells.str.contains(rf"^([0-9]{{1,19}}{fraction}|{TYPED}[0-9]+\.[0-9]+)$")
    if not plain.any():
        return pl.repeat(None, len(cells), dtype=pl.Float64, eager=True)
    digits = where(plain, cells).str.strip_chars_start()
    return (digits.str.replace(",", ".", literal=True) if decimal == "comma" else digits).cast(pl.Float64)


def split_clock(cells: pl.Series) -> tuple[pl.Series, NDArray[Any]]:
    """Each date with a time of day as its midnight, and the time since. A table has far fewer days than times."""
    if not (fits := cells.str.contains(_DATE_AND_CLOCK)).any():
        return cells, np.zeros(len(cells), "m8[us]")
    # On either side of the first colon, there are few different texts to take apart.
    (heads, of_head), (tails, of_tail) = map(factorized, where(fits, cells).str.splitn(":", 2).struct.unnest())
    day, hour = heads.str.extract_groups("^(.*)[T ]([0-9]+)$").struct.unnest()
    minute, second, rest = tails.str.extract_groups("^([0-9]+)(?::([0-9.]+))?(.*)$").struct.unnest()
    by_twelve, hours = rest.str.ends_with("M").fill_null(False), hour.cast(pl.Int64).fill_null(0).to_numpy()[of_head]
    if by_twelve.any():
        hours = np.where(
            by_twelve.to_numpy()[of_tail], hours % 12 + 12 * rest.eq_missing(" PM").to_numpy()[of_tail], hours
        )
    seconds = 60 * minute.cast(pl.Float64).fill_null(0) + second.cast(pl.Float64).fill_null(0)
    since = 3600 * 10**6 * hours + (seconds * 1e6).round().cast(pl.Int64).to_numpy()[of_tail]
    days = (day + " 00:00")[of_head] + where(~by_twelve, rest, "")[of_tail]
    return days.fill_null(cells), since.astype("m8[us]")
