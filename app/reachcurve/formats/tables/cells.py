"""The usual spellings of ids, numbers and times, read a column at a time. The rest goes to the parser of one cell."""

from typing import Any

import polars as pl
from numpy.typing import NDArray

from reachcurve.formats.grid import Part, factorized
from reachcurve.formats.id_cells import read_id
from reachcurve.formats.spellings import TYPED
from reachcurve.schemas.layout import DecimalMark

_DATE_AND_CLOCK = (
    r"^(?<day>[0-9]{1,4}[./-][0-9]{1,2}[./-][0-9]{1,4})[T ](?<hour>[01]?[0-9]|2[0-3]):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-5][0-9](?:\.[0-9]{1,6})?))?(?<rest>Z| UTC|[+-][0-9]{2}(?::?[0-9]{2})?| [AP]M)?$"
)


def read_ids_of(part: Part, column: str) -> pl.Series:
    """One id on each row, or null."""
    cells = part.cells(column)
    return part.read(column, read_id, pl.String, cells.set(cells.str.contains(rf"^$|^['#\[{TYPED}]|E\+"), None))


def plain_numbers(cells: pl.Series, decimal: DecimalMark | None) -> pl.Series:
    """Those that are only digits and this decimal mark, or that had a number's type; null for the others."""
    fraction = {"point": r"(\.[0-9]+)?", "comma": "(,[0-9]+)?", None: ""}[decimal]
    plain = cells.str.contains(rf"^([0-9]{{1,19}}{fraction}|{TYPED}[0-9]+\.[0-9]+)$")
    digits = cells.set(~plain, None).str.strip_chars_start()
    return (digits.str.replace(",", ".", literal=True) if decimal == "comma" else digits).cast(pl.Float64)


def split_clock(cells: pl.Series) -> tuple[pl.Series, NDArray[Any]]:
    """Each date with a time of day as its midnight, and the time since. A table has far fewer days than times."""
    distinct, codes = factorized(cells)
    hour, rest = pl.col("hour").cast(pl.Int64), pl.col("rest").fill_null("")
    by_twelve = rest.str.ends_with("M")
    hours = pl.when(by_twelve).then(hour % 12 + 12 * (rest == " PM")).otherwise(hour)
    seconds = 3600 * hours + 60 * pl.col("minute").cast(pl.Int64) + pl.col("second").cast(pl.Float64).fill_null(0)
    parts = distinct.str.extract_groups(_DATE_AND_CLOCK).struct.unnest()
    fits = pl.col("day").is_not_null() & (~by_twelve | hour.is_between(1, 12))
    days, since = parts.select(
        day=pl.when(fits).then(pl.col("day") + " 00:00" + pl.when(by_twelve).then(pl.lit("")).otherwise(rest)),
        since=pl.when(fits).then((seconds * 1e6).round().cast(pl.Int64)).otherwise(0),
    )
    return days.fill_null(distinct)[codes], since.to_numpy()[codes].astype("m8[us]")
