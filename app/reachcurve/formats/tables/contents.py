"""What the first cells of a column show about it, whatever its name."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal

import numpy as np

from reachcurve.errors import InvalidInput
from reachcurve.formats.calendars import Span, to_date
from reachcurve.formats.grid import Table
from reachcurve.formats.spellings import NO_VALUE, Cell, read_clock, read_value, typed
from reachcurve.formats.tables.vocabulary import (
    FLAGS,
    hint,
    hinted,
    period_in,
    roles_of,
    words_of,
)
from reachcurve.schemas.layout import DateOrder

_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy")
_LOOKED_AT = 50  # cells, to tell whether a column holds dates
_FEWEST_STEPS = 5  # from day to day, before a table with no telling name looks like one of daily counts


class Contents:
    def __init__(self, table: Table) -> None:
        self._table = table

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

    def regions(self, texts: list[str], names: list[str]) -> list[str]:
        """The columns by whose values a table has several rows for each date, and one for each value."""
        dates = self._table.sample(next(iter(self.dated(names)), texts[0]))
        pairs = {name: set(zip(self._table.sample(name), dates, strict=False)) for name in texts}
        return [name for name in texts if len(set(dates)) < 0.9 * len(dates) <= len(pairs[name])]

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
        ids = [name for name in ids if kind(name) == "text" or {"cascade", "source"} & set(roles_of(name))]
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
    """Whether no series has a time twice, and most of their steps are one day, or one week."""
    steps = Counter(b - a for cells in series for a, b in itertools.pairwise(sorted(_whole_numbers(cells, order))))
    return not steps[0] and max(steps[1], steps[7]) >= max(_FEWEST_STEPS, 0.8 * steps.total())
