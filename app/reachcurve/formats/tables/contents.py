"""What the first cells of a column show about it, whatever its name."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from functools import cache, partial

import numpy as np
import polars as pl

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.errors import InvalidInput
from reachcurve.formats.calendars import Span, to_date
from reachcurve.formats.grid import Table
from reachcurve.formats.spellings import (
    NO_VALUE,
    PADDED,
    UNKNOWN,
    Cell,
    kind_of,
    read_clock,
    read_quantity,
    read_value,
    typed,
    without_percent,
)
from reachcurve.formats.tables.vocabulary import (
    FLAGS,
    hint,
    hinted,
    period_in,
    roles_of,
    says,
    words_of,
)
from reachcurve.schemas.layout import DateOrder

_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy")
_LOOKED_AT = 50  # cells, to tell whether a column holds dates
_MANY_ROWS = 50_000
_FEWEST_STEPS = 5  # from day to day, before a table with no telling name looks like one of daily counts


class Contents:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._top = cache(partial(table.top, n_rows=_MANY_ROWS))

    def dated(self, names: list[str]) -> list[str]:
        return [
            name for name in names if self._table.kind(name) == "date" or any(_dates(self._table.sample(name), name))
        ]

    def holds_days(self, name: str) -> bool:
        dates = [date for date in _dates(self._table.sample(name), name) if date]
        return bool(dates) and all(date.time() == time() for date in dates)

    def holds_clocks(self, name: str) -> bool:
        if self._table.kind(name) != "clock" and not {"hour", "hr"} & set(words_of(name)):
            return False
        if hint(name, "clock") is None and hint(name, "start") is None and roles_of(name):
            return False
        cells, clocks = set(self._table.sample(name)) - {"", name, *NO_VALUE}, []
        with suppress(InvalidInput):
            clocks = [read_clock(cell) for cell in cells]
        return bool(clocks) and "duration" not in words_of(name)

    def holds_any(self, name: str, test: Callable[[Cell], bool]) -> bool:
        chunks = self._table.chunks([name]) if self._table.names.count(name) == 1 else ()
        return any(test(typed(cell)) for part in chunks for cell in part.cells(name).unique())

    def is_flag(self, name: str) -> bool:
        cells = self._table.sample(name)
        return len(cells) > _FEWEST_STEPS and {str(cell).lower() for cell in cells} <= {"", *FLAGS}

    def holds_years(self, name: str) -> bool:
        return all(re.fullmatch(r"(19|20)\d\d", cell) for cell in self._digits(name) or [""])

    def last_within_a_year(self, name: str) -> int | None:
        """If the column has cells such as 202503 or 2025-13: the most that stands after a year."""
        cells = [cell for cell in map(str, self._table.sample(name)) if cell[:1].isdigit()]
        if not cells or not all(re.fullmatch(r"(199\d|20\d\d)[/-]?(0[1-9]|[1-4]\d|5[0-3])", cell) for cell in cells):
            return None
        last = max(int(cell[-2:]) for cell in cells)
        return last if cells[0].isdecimal() or last > 12 or period_in(name) == "week" else None  # 2025-03 is a month

    def period_numbered(self, name: str) -> str | None:
        """Whether the column numbers the weeks, months or quarters of a year, by its name or as it counts up."""
        numbers = [int(cell) for cell in self._digits(name)]
        rises = sum(b - a == 1 for a, b in itertools.pairwise(numbers))
        if period_in(name) or rises < max(_FEWEST_STEPS, 0.7 * len(numbers)) or max(numbers) > 53:
            return period_in(name)
        return "week" if max(numbers) > 12 else "month" if max(numbers) > 4 else "quarter"

    def regions(self, names: list[str], keys: list[str]) -> list[str]:
        """The columns of names by whose values the same `keys` come again. Those that are named so come first."""
        texts = [name for name in names if self._table.kind(name) == "text" or hint(name, "region") is not None]
        texts = [name for name in texts if (self._top(name) != "").any()]
        texts += [name for name in names if self._table.kind(name) == "number" and says(name, "note")]
        n_keys, n_rows = self.n_different(keys), self.first(keys).height
        parting = [name for name in texts if n_keys < 0.9 * n_rows <= self.n_different([*keys, name])]
        named = [name for name in hinted(texts, "region") if hint(name, "region") == 0 or name in parting]
        # A file may hold one region alone, but one whose region changes from period to period has no series.
        named = [name for name in named if not self.follows(name, keys) or self.n_different([name]) == 1]
        unnamed = [name for name in parting if 2 * self.n_different([name]) <= n_rows]
        return list(dict.fromkeys([*named, *sorted(unnamed, key=lambda name: self.n_different([name]))]))

    def first(self, names: Sequence[str]) -> pl.DataFrame:
        """Of one table, enough rows to hold several regions of a long history."""
        return pl.DataFrame({str(at): self._top(name) for at, name in enumerate(names)})

    def n_different(self, names: Sequence[str]) -> int:
        return self.first(names).n_unique()

    def follows(self, name: str, keys: Sequence[str], *, blanks: bool = False, always: bool = False) -> bool:
        """Whether the rows of each key have one value, or nearly always, as one may have been restated."""
        rows = self.first([name, *keys])
        rows = rows if blanks else rows.filter(pl.nth(0) != "")
        return bool(keys) and rows.n_unique() <= (1 if always else 1.1) * rows.drop("0").n_unique()

    def every_key_has(self, name: str, keys: Sequence[str]) -> bool:
        return self.first([name, *keys]).filter(pl.nth(0) != "").drop("0").n_unique() == self.n_different(keys)

    def numbers(self, name: str) -> FloatArray:
        """The first cells, and NaN for those that are none."""
        cells, read = self._table.sample(name), {}
        for cell in set(cells) - {""}:
            with suppress(InvalidInput):
                read[cell] = read_quantity(
                    without_percent(cell), "comma" if self._table.separator(name) == ";" else None
                )
        return np.array([read.get(cell, np.nan) for cell in cells])

    def codes(self, name: str) -> IndexArray:
        """For each of the first cells, a number that equal ones share."""
        return np.unique(list(map(str, self._table.sample(name))), return_inverse=True)[1]

    def holds_numbers(self, name: str) -> bool:
        cells = self._top(name).unique(maintain_order=True)
        return (
            kind_of(list(map(typed, cells[:_LOOKED_AT]))) in ("number", None) and not cells.str.contains(PADDED).any()
        )

    def holds_truths(self, name: str) -> bool:
        return set(self._top(name).filter(~self._top(name).is_in(["", *UNKNOWN])).str.to_lowercase()) <= FLAGS.keys()

    def _digits(self, name: str) -> list[str]:
        return [cell for cell in self._table.sample(name) if isinstance(cell, str) and cell.isdecimal()]

    def always_on(self, campaigns: str, names: list[str]) -> bool:
        """Whether nearly every campaign has a row on nearly every day."""
        days = self._table.sample(next(iter(self.dated(names)), campaigns))
        n_days = Counter(id for id, _ in set(zip(self._table.sample(campaigns), days, strict=False)))
        return sum(n for n in n_days.values() if n >= 0.8 * len(set(days))) >= 0.8 * n_days.total()

    def finer(self, column: str, names: list[str]) -> str | None:
        """Another column that has this one's days, with their times of day."""
        days = _dates(self._table.sample(column), column)
        for name in hinted(names, "time"):
            pairs = [pair for pair in zip(days, _dates(self._table.sample(name), name), strict=False) if all(pair)]
            # A date may be local where the time is in UTC, which moves it by up to 14 hours.
            hours = [(fine - day).total_seconds() / 3600 for day, fine in pairs if day and fine]
            if any(hours) and all(-14 <= hour < 38 for hour in hours) and any(hour % 24 for hour in hours):
                return name
        return None

    def varying_by_day(self, times: str, numeric: list[str]) -> list[str]:
        """If the table has one row for each day, or each week: those of the numeric columns that vary."""
        kind = self._table.kind
        ids = [name for name in self._table.names if name not in self._table.joined and name != times]
        ids = [name for name in ids if kind(name) == "text" or {"cascade", "source", "region"} & set(roles_of(name))]
        ids = [name for name in ids if roles_of(name) != ["context"]]
        samples = {name: self._table.sample(name) for name in (times, *ids, *numeric)}
        series = defaultdict(list)
        for at in range(len(samples[times])):
            series[tuple(samples[name][at] for name in ids)].append(at)
        if not any(_regular([[samples[times][at] for at in rows] for rows in series.values()], o) for o in _ORDERS):
            return []
        return [
            name
            for name in numeric
            if name != times and not {"id", "index", "row", "unnamed"} & set(words_of(name))
            if any(len({samples[name][at] for at in rows}) > 1 for rows in series.values())
            if {b - a for a, b in itertools.pairwise(_whole_numbers(samples[name], None))} != {1}
        ]


def _value(cell: Cell, order: DateOrder | None) -> object:
    with suppress(InvalidInput):
        return read_value(cell, None, order)
    return None


def _dates(cells: Sequence[Cell], name: str) -> list[datetime | None]:
    """The first cells as dates without a zone. Unix times and serial days count only under a name for a time."""
    values = [_value(cell, None) for cell in cells[:_LOOKED_AT]]
    span = Span()
    span.add(np.array([float(value) for value in values if isinstance(value, Decimal)]))
    look, timely = span.look(), any(hint(name, role) is not None for role in ("time", "start", "end"))
    if look == "digits" or (timely and look in ("epoch", "excel")):
        calendar = span.likely_epoch() if look == "epoch" else look
        with suppress(InvalidInput):
            values = [to_date(value, calendar, "") if isinstance(value, Decimal) else value for value in values]
    return [value.replace(tzinfo=None) if isinstance(value, datetime) else None for value in values]


def _whole_numbers(cells: Sequence[Cell], order: DateOrder | None) -> list[float]:
    """The cells that are numbers or dates, as numbers."""
    values = [_value(cell, order) for cell in cells]
    days = [(v.replace(tzinfo=None) - datetime.min).total_seconds() / 86_400 for v in values if isinstance(v, datetime)]
    return days or [float(value) for value in values if isinstance(value, Decimal)]


def _regular(series: list[list[Cell]], order: DateOrder) -> bool:
    """Whether no series has a time twice, and most of their steps are one day, one week or one month."""
    steps = Counter(b - a for cells in series for a, b in itertools.pairwise(sorted(_whole_numbers(cells, order))))
    return not steps[0] and max(steps[1], steps[7], sum(map(steps.__getitem__, range(28, 32)))) >= max(
        _FEWEST_STEPS, 0.8 * steps.total()
    )
