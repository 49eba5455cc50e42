"""The rows of a table that hold data, brought together by cascade, and the account of those that do not."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing

import numpy as np
import polars as pl

from reachcurve.arrays import BoolArray, IndexArray
from reachcurve.cascade import FIELDS
from reachcurve.errors import InvalidInput, TooLarge
from reachcurve.formats.grid import HELD_BYTES, ROW, Frames, Part, Table, size_of, where
from reachcurve.formats.id_cells import NOT_CALCULATED, TOTAL
from reachcurve.formats.reading import Findings
from reachcurve.formats.spellings import DASHES, NESTED
from reachcurve.formats.tables.vocabulary import EXPORTED, words_of
from reachcurve.limits import MAX_EVENTS, MAX_SOURCES
from reachcurve.notices import advise, quote
from reachcurve.schemas.layout import Layout, LeftOut, RowCounts

# Columns beside a table's own:
KEY = "key"  # the id of the row's cascade
WANTED = "wanted"  # whether it has the values of `only_rows`
ABOUT = "about"  # a hash of the other cells that tell rows of counts apart, such as a device

_FIRST = "first"
_ROWS_AT_ONCE = 100_000
_MOST_ROWS = MAX_EVENTS + MAX_SOURCES  # of one cascade
_SAMPLED_EVERY = 100  # rows, to find where to cut a table that is too large to hold
_SPLITTING = {"id", "hour", "hr", "code", "age", "zip", "postcode", "store", "sku", "number"}  # though they are numbers
_WARNINGS = {
    "total": ("total_row", "it looks like a row of totals, and was left out."),
    "no_time": ("no_time", "it has no time, and was left out."),
    "no_cost": ("no_cost", "it has no cost, and was left out. Write 0 if the source is free."),
    "after_gap": ("after_gap", "its count, or that of an earlier day, is not known, so it was left out."),
    "repeated_row": ("repeated_rows", "a later row has the same period and source, so it was left out."),
    "partial_period": (
        "partial_period",
        "the table has only a part of its week or month, so it was left out. Send that whole.",
    ),
}


class Ledger:
    """The rows that were left out. A fault drops its row too, and must then be allowed by the layout."""

    def __init__(self, table: Table, earlier: "Ledger | None" = None) -> None:
        self._table = table
        self.counts: Counter[str] = earlier.counts.copy() if earlier else Counter()
        self.first: dict[str, int] = earlier.first.copy() if earlier else {}
        self.faults: dict[str, str] = earlier.faults.copy() if earlier else {}  # the first of each kind

    def leave_out(self, reason: str, numbers: IndexArray) -> None:
        if len(numbers):
            first = int(numbers[np.abs(numbers).argmin()])
            self.counts[reason] += len(numbers)
            self.first[reason] = min(self.first.get(reason, first), first, key=abs)

    def close(self, findings: Findings) -> RowCounts:
        reasons = sorted(self.first, key=self.first.__getitem__)
        for reason in filter(_WARNINGS.__contains__, reasons):
            code, message = _WARNINGS[reason]
            findings.add(code, self._table.place(self.first[reason]), message, self.counts[reason])
        if faults := "; ".join(f"{text} ({self.counts[why]:,} in all)" for why, text in self.faults.items()):
            findings.add("rows_left_out", "rows were left out", f"{faults}.")
        left_out = [LeftOut(reason=why, rows=self.counts[why], first_row=abs(self.first[why])) for why in reasons]
        return RowCounts(total=self._table.n_rows, read=self._table.n_rows - self.counts.total(), left_out=left_out)


class Rows:
    """The columns that a layout uses, with its marks for no value as nulls, and without the rows that are not data."""

    def __init__(self, table: Table, layout: Layout, also: Sequence[str] = ()) -> None:
        """`also` are further columns to carry."""
        self.table, self._layout = table, layout
        self._ids = [name for name in (layout.cascade_column, layout.source_column, layout.node_column) if name]
        self._columns = layout.model_copy(update={"join_column": None}).columns()
        self._also = [name for name in (*also, *exported_columns(table).values()) if name not in self._columns]
        self._filter = {name: kept for name, kept in (layout.only_rows or {}).items() if kept}
        self._describing = _describing(table, layout) if layout.count_column and layout.time_column else []
        self._groups: Frames | None = None
        self.far_dates: list[int] = []  # the rows whose date lies far from all others
        self.filtered: Counter[tuple[str, str]] = Counter()  # the rows without a wanted value, by column and cell
        self.ledger = Ledger(table)  # whole once `parts` has been gone through

    def parts(self) -> Iterator[Part]:
        """In the order of the file."""
        ledger, last = Ledger(self.table), None
        label = next(name for name in self.table.names if name)  # where a row of totals says that it is one
        labelled = [] if self.table.names.count(label) > 1 else [label]
        self.filtered = Counter()
        names = [*self._columns, *labelled, *self._also, *self._filter, *self._describing]
        for chunk in self.table.chunks(list(dict.fromkeys(names))):
            if part := self._sifted(chunk, [*self._columns, *labelled], ledger):
                last = part
                yield part
        self.ledger = ledger
        if last and (column := self._layout.cascade_column) and not self._layout.unit_column:
            *before, id = last.cells(column).tail(2)
            if TOTAL.fullmatch(id) and id not in before:
                raise InvalidInput(f"{self.table.place(last.numbers[-1])} looks like a row of totals; remove it")

    def grouped(self, keys: Callable[[Part], pl.Series]) -> Iterator[Part]:
        """Parts that hold whole cascades, in the order of their first rows, with the column `KEY`.

        The rows are brought together once, so a later call's `keys` must give the same.
        """
        if self._groups is None:
            self._groups = Frames(HELD_BYTES)
            for frame in _whole_cascades(part.frame.with_columns(keys(part).alias(KEY)) for part in self.parts()):
                firsts = frame.drop_in_place(_FIRST).to_numpy()
                order = np.argsort(firsts, kind="stable")
                cuts = np.unique(np.searchsorted(firsts[order], firsts[order[::_ROWS_AT_ONCE]]))
                for rows in np.split(order, cuts[1:]):
                    self._groups.append(frame[rows[0] : rows[-1] + 1] if (np.diff(rows) == 1).all() else frame[rows])
        return (Part(self.table, frame) for frame in self._groups)

    def close(self) -> None:
        if self._groups is not None:
            self._groups.close()

    def _sifted(self, given: Part, labelled: list[str], ledger: Ledger) -> Part:
        """`labelled` are the columns in which a row may say that it is a total."""
        layout = self._layout
        cells = {Part.key(name): self._cells(given, name) for name in self._columns}
        cells |= {
            Part.key(name): given.cells(name) for name in (*self._also, *self._filter) if name not in self._columns
        }
        if self._describing:
            cells[ABOUT] = given.frame.select(map(Part.key, self._describing)).hash_rows()
        part = Part(self.table, pl.DataFrame({ROW: given.frame[ROW], **cells}))
        key = layout.cascade_column or layout.time_column or self._ids[0]
        suspect = part.cells(key).is_in(["", key]) | given.frame[ROW].is_in([*self._cut_short(), *self.far_dates])
        for name in {*self._ids, layout.time_column or key, layout.region_column or key}:
            suspect |= is_total(given.cells(name))
        if regions := layout.cuts() and layout.region_column:
            suspect |= part.cells(regions) == ""
        if suspect.any():
            left, labels = np.zeros(len(part), bool), given.frame.select(map(Part.key, dict.fromkeys(labelled)))
            left[suspect.to_numpy()] = self._left_out(
                Part(self.table, labels.filter(suspect)), part.filter(suspect), ledger
            )
            part = part.filter(~left)
        return self._filtered(part, ledger) if self._filter else part

    def _cells(self, given: Part, name: str) -> pl.Series:
        layout, cells = self._layout, given.cells(name)
        check_calculated(given, name)
        if name == layout.time_column and (layout.year_column or layout.epoch_unit in ("year_month", "year_week")):
            cells = _with_years(given, layout)
        nothing = "0" if name in (layout.amount_columns or ()) else ""
        if marks := (layout.no_id if name in (*self._ids, layout.region_column) else layout.no_value):
            cells = where(~cells.is_in([mark for mark in marks if mark in DASHES]), cells, nothing)
            cells = where(~cells.is_in(marks), cells)
        return cells

    def _filtered(self, part: Part, ledger: Ledger) -> Part:
        """A single response that does not count still shows that its cascade ran, so it is only marked here."""
        wanted = np.ones(len(part), bool)
        for name, kept in self._filter.items():
            cells = part.cells(name).str.strip_chars()
            fits = cells.str.to_lowercase().is_in([cell.lower() for cell in kept]) | (part.frame[ROW] < 0)
            self.filtered.update(
                {(name, cell): n for cell, n in cells.filter(~fits).value_counts(sort=True)[:10].rows()}
            )
            wanted &= fits.to_numpy()
        if not (self._layout.count_column or self._layout.node_column):
            return Part(self.table, part.frame.with_columns(pl.Series(WANTED, wanted)))
        ledger.leave_out("filtered", part.numbers[~wanted])
        return part.filter(wanted)

    def _cut_short(self) -> list[int]:
        grid = self.table.grid
        return [number for number in cut_short(self.table) if number == grid.unended_row or self._layout.count_column]

    def _left_out(self, given: Part, part: Part, ledger: Ledger) -> BoolArray:
        """Which of these rows are not data. The first reason that fits is the one."""
        layout, place = self._layout, self.table.place
        empty = {name: (part.cells(name) == "").to_numpy() for name in self._columns}
        column = layout.cascade_column or layout.time_column
        reasons = {
            "repeated_header": np.all([(given.cells(name) == name).to_numpy() for name in self._columns], axis=0),
            "total": self._are_totals(given, np.any([empty[name] for name in self._ids], axis=0)),
            "empty": np.all(list(empty.values()), axis=0),
            "cut_short": np.isin(part.numbers, self._cut_short()),
            "far_date": np.isin(part.numbers, self.far_dates),
            "no_cascade" if layout.cascade_column else "no_time": empty[column] if column else False,
        }
        if (regions := layout.cuts() and layout.region_column) and not layout.cascade_column:
            reasons["no_cascade"], column = empty[regions], regions
        faults = {
            "cut_short": "lacks its last cells, as if it were cut",
            "far_date": "has a date that lies far from all others",
            "no_cascade": f"has no value in column {quote(column)}",
        }
        left = np.zeros(len(part), bool)
        for reason, fits in reasons.items():
            numbers = part.numbers[fits & ~left]
            ledger.leave_out(reason, numbers)
            if len(numbers) and reason in faults:
                ledger.faults.setdefault(reason, f"{place(numbers[0])} {faults[reason]}")
            left |= fits
        return left

    def _are_totals(self, given: Part, lacks_an_id: BoolArray) -> BoolArray:
        """A campaign may be named Total, so among single responses a row must also lack an id or a time."""
        layout = self._layout
        labels = pl.select(pl.coalesce(where(is_total(cells), cells) for cells in given.frame)).to_series()
        timeless = is_total(given.cells(layout.time_column)).to_numpy() if layout.time_column else False
        sure = (
            lacks_an_id | timeless | bool(layout.count_column) | labels.str.contains(": ").fill_null(False).to_numpy()
        )
        return np.asarray(labels.is_not_null().to_numpy() & sure & (not layout.unit_column))


def _describing(table: Table, layout: Layout) -> list[str]:
    """The unused columns that may split a period's count into several rows."""
    free = [name for name in table.names if name and name not in layout.columns() and table.names.count(name) == 1]
    texts = [name for name in free if not str(table.sample(name)[0]).startswith(NESTED)]
    return [name for name in texts if table.kind(name) in ("text", "clock") or _SPLITTING & set(words_of(name))]


def _with_years(given: Part, layout: Layout) -> pl.Series:
    """The time column as dates, where it numbers the weeks, months or quarters of a year."""
    cells, unit = given.cells(str(layout.time_column)), str(layout.epoch_unit).removeprefix("year_")
    years, numbers = cells.str.extract(r"^([0-9]{4})[/-]?[0-9]{2}$"), cells.str.tail(2)
    if layout.year_column:
        years, unit = given.cells(layout.year_column).str.extract("^([0-9]{4})$"), str(layout.period)
        numbers = cells.str.extract(r"(?i)^(?:q|w|kw|week ?)?([0-9]{1,2})$")
        cells = (cells.str.extract(r"^(\p{L}{3,10}\.?)$") + " " + years).fill_null(cells)  # the name of a month
    within = "Q" + numbers if unit == "quarter" else ("W" if unit == "week" else "") + numbers.str.zfill(2)
    return (years + "-" + within).fill_null(cells)


def exported_columns(table: Table) -> dict[str, str]:
    """In our own export, the columns that hold a field of a cascade as JSON."""
    own = {name: field.column for name, field in FIELDS.items() if field.kind == "object"}
    return {name: column for name, column in own.items() if {column, *EXPORTED} <= set(table.names)}


def is_total(cells: pl.Series) -> pl.Series:
    return cells.str.contains(f"^(?:{TOTAL.pattern})$")


def cut_short(table: Table) -> list[int]:
    """The few rows that lack cells. Rows typed by hand may too, but not where all the others are full."""
    short, last_cells = table.grid.short_rows, table.sample(table.names[table.grid.width - 1])
    few = len(short) <= max(1, min(table.grid.n_rows // 100, 50))
    return short if few and last_cells.count("") <= len(short) else []


def check_calculated(part: Part, column: str) -> None:
    if part.table.grid.sheet and len(numbers := part.filter(part.cells(column) == NOT_CALCULATED).numbers):
        advice = "open the workbook in a spreadsheet, recalculate it and save it"
        message = f"{part.table.place(numbers[0])} has a formula without a saved result; {advice}"
        raise InvalidInput(message, code="not_calculated")


def _whole_cascades(chunks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Frames of bounded size that have all rows of their keys, in the order of each key's `_FIRST` row.

    A table that is too large to hold is dealt out twice: by a hash of the key, and then by that row.
    """
    first = pl.col(_FIRST).min().over(KEY)
    with closing(Frames(HELD_BYTES)) as kept, closing(Frames(0)) as marked:
        n_rows = n_bytes = 0
        for chunk in chunks:
            kept.append(chunk.with_columns(pl.int_range(n_rows, n_rows + chunk.height).alias(_FIRST)))
            n_rows, n_bytes = n_rows + chunk.height, n_bytes + size_of(chunk)
        if n_bytes <= HELD_BYTES:
            yield from [_joined(kept).with_columns(first)] if n_rows else ()
            return
        n_piles, sampled = math.ceil(2 * n_bytes / HELD_BYTES), []
        for pile in _dealt(kept, lambda frame: frame[KEY].hash() % n_piles):
            for piece in pile.with_columns(first).iter_slices(_ROWS_AT_ONCE):
                marked.append(piece)
                sampled.append(piece[_FIRST].gather_every(_SAMPLED_EVERY))
        del pile, piece
        bounds = pl.concat(sampled).sort()
        bounds = bounds.gather_every(math.ceil(len(bounds) / n_piles))
        yield from _dealt(marked, lambda frame: bounds.search_sorted(frame[_FIRST], "right"))


def _dealt(frames: Frames, pile_of: Callable[[pl.DataFrame], pl.Series]) -> Iterator[pl.DataFrame]:
    """The rows of each pile, by its rising number. It closes `frames`."""
    with closing(Frames(0)) as pieces:
        piles: dict[int, list[int]] = defaultdict(list)
        for frame in frames:
            for (pile,), piece in frame.with_columns(pile=pile_of(frame)).group_by("pile"):
                piles[pile].append(len(pieces))
                pieces.append(piece.drop("pile"))
        frames.close()
        for pile in sorted(piles):
            yield _joined(map(pieces.get, piles[pile]))


def _joined(pieces: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Refuses a cascade that is too large before all of it is in memory."""
    held: list[pl.DataFrame] = []
    for piece in pieces:
        held.append(piece)
        if sum(map(len, held)) > _MOST_ROWS:
            id, count = pl.concat([each[KEY] for each in held]).value_counts(sort=True).row(0)
            if count > _MOST_ROWS:
                cause = f"campaign {quote(id)} has more than {_MOST_ROWS:,} rows"
                raise TooLarge(*advise(cause, "check {}", "cascade_column"))
    return pl.concat(held)
