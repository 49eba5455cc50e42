"""Whole cascades whose cells have been read as the layout says, and the sums of their rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from reachcurve.arrays import BoolArray, FloatArray, IndexArray, tidied
from reachcurve.errors import InvalidInput
from reachcurve.formats.grid import Part, factorized
from reachcurve.formats.id_cells import NOBODY, read_id, read_ids
from reachcurve.formats.reading import Findings, Reading, Worded
from reachcurve.formats.spellings import MERGED, Cell, read_quantity
from reachcurve.formats.tables.cells import plain_numbers, read_ids_of
from reachcurve.formats.tables.clock import NOWHERE, POINT, Clock, Points, as_point, is_date, is_given, kinds, order
from reachcurve.formats.tables.rows import ABOUT, KEY, Ledger, Rows
from reachcurve.formats.times import SECONDS, parse_duration
from reachcurve.limits import MAX_QUANTITY
from reachcurve.notices import advise, quote
from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.layout import Layout

SPAN = ["begin", "end"]  # the offsets between which a row's period runs; the same for a single response, or null
TIMED, NUMBER = pl.col("end").is_not_null(), pl.col("number")


@dataclass(frozen=True)
class Draft:
    """Some cascades, by their numbers from 0.

    `rows` has the rows that are still in: `at` (the place in `part`), `cascade`, `list` (a number for the sources in
    its cell), `begin`, `end`, and each column of numbers. `lists` has each `source` of a `list`, and
    `members` each `source` of a `cascade`, in the order in which they first come.
    """

    reading: Reading
    ledger: Ledger
    part: Part
    ids: list[str]
    cascade: IndexArray  # of each row of `part`
    starts: Points
    windows: FloatArray
    rows: pl.DataFrame
    lists: pl.DataFrame
    members: pl.DataFrame
    kept: BoolArray  # whether a cascade is still in, which it may be without rows

    @property
    def layout(self) -> Layout:
        return self.reading.options

    @property
    def findings(self) -> Findings:
        return self.reading.findings

    def first(self, rows: BoolArray) -> IndexArray:
        """For each cascade the first of these rows of `part`, or -1."""
        found = np.full(len(self.ids), -1)
        found[self.cascade[rows][::-1]] = np.flatnonzero(rows)[::-1]
        return found

    def any(self, rows: pl.DataFrame) -> BoolArray:
        """For each cascade, whether it is in a frame."""
        return np.bincount(rows["cascade"].to_numpy(), minlength=len(self.ids)) > 0

    def earliest(self, points: Points) -> Points:
        """Of each cascade, from a point on each row."""
        least = np.full(len(self.ids), np.nan)
        np.fmin.at(least, self.cascade, keys := order(points))
        return np.append(points, NOWHERE)[self.first(keys == least[self.cascade])]

    def greatest(self, values: FloatArray, cascade: IndexArray | pl.Series | None = None) -> FloatArray:
        """Of each cascade, or NaN. The values are those of the rows of `part`, unless `cascade` says whose they are."""
        found = np.full(len(self.ids), np.nan)
        np.fmax.at(found, self.cascade if cascade is None else np.asarray(cascade), values)
        return found

    def of_rows(self, values: FloatArray | BoolArray) -> pl.Expr:
        """A value for each cascade, on each row of a frame that has the column `cascade`."""
        return pl.lit(pl.Series(values, nan_to_null=True)).gather(pl.col("cascade"))

    def place(self, cascade: int) -> str:
        number = self.part.numbers[np.searchsorted(self.cascade, cascade)]
        return f"campaign {quote(self.ids[cascade])} at {self.part.table.place(number)}"

    def latest(self, rows: pl.DataFrame) -> FloatArray:
        """The last `end` of each cascade among these rows, or NaN."""
        return self.greatest(rows["end"].to_numpy(), rows["cascade"])

    def refuse(self, rows: pl.DataFrame, column: str, cause: Worded) -> None:
        """Raises for the first of these rows, if there are any."""
        if rows.height:
            error = InvalidInput(cause) if isinstance(cause, str) else InvalidInput(*cause)
            raise self.part.refusal(rows.sort("at")["at"][0], column, error)

    def warn(self, code: str, rows: pl.DataFrame, column: str | None, message: str) -> None:
        """Names the first of these rows, if there are any, and its cell."""
        if rows.height:
            at, part = rows["at"][0], self.part
            place = part.described(at, column) if column else part.table.place(part.numbers[at])
            self.findings.add(code, place, message, rows.height)

    def leave_out(self, rows: pl.DataFrame, reason: str) -> None:
        self.ledger.leave_out(reason, self.part.numbers[rows["at"].to_numpy()])

    def without(self, wanted: pl.Expr | pl.Series, reason: str) -> "Draft":
        gone = self.rows.select(wanted).to_series().fill_null(False)
        if not gone.any():
            return self
        self.leave_out(self.rows.filter(gone), reason)
        return replace(self, rows=self.rows.filter(~gone))

    def without_cascades(self, wanted: BoolArray, reason: str) -> "Draft":
        return replace(self.without(self.of_rows(wanted), reason), kept=self.kept & ~wanted) if wanted.any() else self

    def trimmed(self, begins: FloatArray, ends: FloatArray, late_start: Points) -> "Draft":
        """Each cascade from and to these offsets. Those that lose their beginning get that start."""
        rows = self.rows.with_columns(pl.col(edge) - self.of_rows(begins) for edge in SPAN)
        return replace(self, starts=np.where(begins > 0, late_start, self.starts), windows=ends - begins, rows=rows)

    def filled(self, column: str) -> pl.DataFrame:
        """The rows that have a `number` in a column."""
        return self.rows.select("at", "cascade", "list", *SPAN, number=Part.key(column)).drop_nulls("number")

    def marked(self, column: str) -> pl.DataFrame:
        """The rows whose number is not known. Its cell says so, as NA does, or is empty in the column of a source
        that is always on, and that more often says 0 for nothing."""
        cells, sample = self.part.frame[Part.key(column)], self.part.table.sample(column)
        unknown = cells.is_null()
        if self.layout.cuts() and column in (self.layout.amount_columns or ()):
            unknown |= cells.eq_missing("") & (0 < sample.count("") <= sample.count("0"))
        return self.rows.filter(unknown[self.rows["at"]]) if unknown.any() else self.rows[:0]

    def series(self, column: str, *, repeated: bool = False) -> pl.DataFrame:
        """The `number` of each cascade, list of sources and period, in that order."""
        filled, keys = self.filled(column), ["cascade", "list", *SPAN]
        if repeated:
            return self.single(filled.with_columns(list=pl.lit(0, pl.Int64)), keys, column).sort(keys)
        return summed(filled, keys, tidy=False).sort(keys)

    def single(self, filled: pl.DataFrame, keys: list[str], column: str) -> pl.DataFrame:
        """One row for each key, all of whose rows must have the same total."""
        differing = filled.with_columns(first=NUMBER.first().over(keys)).filter(pl.col("first") != NUMBER)
        if differing.height:
            cause = f"an earlier row has {differing['first'][0]:.15g} for the same total"
            self.refuse(differing[:1], column, advise(cause, "Take it out of {}", "repeated_totals"))
        return filled.unique(keys, keep="first", maintain_order=True)

    def steps(self, column: str, *, repeated: bool = False) -> pl.DataFrame:
        """As `series`, with what each period adds."""
        series = self.series(column, repeated=repeated)
        if column not in (self.layout.running_totals or ()):
            return series
        series = series.with_columns(before=NUMBER.shift(fill_value=0).over("cascade", "list"))
        if (falling := series.filter(pl.col("before") > NUMBER)).height:
            cause = f"a running total cannot fall, and it was {falling['before'][0]:.15g}"
            self.refuse(falling[:1], column, advise(cause, "Mend it, or {}", "running_totals"))
        return series.with_columns(NUMBER - pl.col("before")).drop("before")

    def by_period(self, column: str) -> pl.DataFrame:
        return summed(self.steps(column, repeated=column in (self.layout.repeated_totals or ())), ["cascade", *SPAN])

    @cached_property
    def amounts(self) -> pl.DataFrame:
        """The `number` that each `source` of a cascade has in each period."""
        layout = self.layout
        found = [self.rows[:0].select("at", "cascade", *SPAN, number=pl.lit(0.0), source=pl.lit(""))]
        for column in layout.amounts():
            if column in (layout.repeated_totals or ()):
                steps = self.single(self.filled(column), ["cascade", "list"], column)
                steps = steps.with_columns(pl.lit(None, pl.Float64).alias(edge) for edge in SPAN)
            else:
                steps = self.steps(column)
            if column == layout.amount_column:
                steps = self._with_its_source(steps, column)
            else:
                steps = steps.with_columns(source=pl.lit((layout.source_names or {}).get(column, column)))
            found.append(steps.select(found[0].columns))
        return pl.concat(found)

    def first_rows(self) -> pl.DataFrame:
        """The `begin` at which each `source` of a cascade first has an amount or, if it never has one, a row."""
        by_list = self.rows.group_by("cascade", "list").agg(pl.col("begin").min()).join(self.lists, "list")
        paid = self.amounts.filter(NUMBER != 0)
        found = [rows.group_by("cascade", "source").agg(pl.col("begin").min()).drop_nulls() for rows in (paid, by_list)]
        return pl.concat(found).unique(["cascade", "source"], keep="first").sort("cascade", "source")

    def gaps(self, column: str, cascades: BoolArray) -> pl.DataFrame:
        """The stretches of these cascades, from the start to the window or the last row, that no count covers."""
        spans = self.filled(column).drop_nulls().filter(self.of_rows(cascades))
        spans = spans.unique(["cascade", *SPAN], keep="first").sort("cascade", *SPAN)
        follows = pl.col("cascade") == pl.col("cascade").shift()
        spans = spans.with_columns(before=pl.when(follows).then(pl.col("end").shift()).otherwise(0.0))
        apart = spans.filter(~pl.col("before").is_close(pl.col("begin")))
        cause = advise("its period overlaps that of another row", "Check the times, or pass another {}", "period")
        self.refuse(apart.filter(pl.col("begin") < pl.col("before")), column, cause)
        last = np.nan_to_num(self.greatest(spans["end"].to_numpy(), spans["cascade"]))
        tails = pl.DataFrame({"cascade": np.arange(len(last)), "begin": last, "end": np.nan_to_num(self.windows)})
        tails = tails.filter(
            (pl.col("end") > pl.col("begin")) & ~pl.col("end").is_close(pl.col("begin")) & self.of_rows(cascades)
        )
        return pl.concat([apart.select("cascade", begin="before", end="begin"), tails]).sort("cascade", "begin")

    def _with_its_source(self, steps: pl.DataFrame, column: str) -> pl.DataFrame:
        own = {"source": pl.col("source").first(), "size": pl.len()}
        steps = steps.join(self.lists.group_by("list").agg(**own), "list", "left", maintain_order="left")
        if self.part.table.joined:  # the table of campaigns may have the amount, and that of responses the source
            all_of = self.members.group_by("cascade").agg(**own)
            steps = steps.join(all_of, "cascade", "left", maintain_order="left")
            steps = steps.with_columns(pl.coalesce(name, f"{name}_right") for name in own)
        if (shared := steps.filter(pl.col("size").ne_missing(1) & (NUMBER != 0))).height:
            advice = "Give each source's amount a row of its own, or pass an empty {}"
            cause = advise(f"its row has {shared['size'][0] or 0} sources", advice, "amount_column")
            self.refuse(shared[:1], column, cause)
        return steps.filter(pl.col("size") == 1)


def summed(rows: pl.DataFrame, keys: list[str], *, tidy: bool = True) -> pl.DataFrame:
    """The sum of `number` for each key, whatever the order of the rows, with the first `at`.

    With `tidy`, it is without the noise that adding decimals leaves. A single number keeps every digit.
    """
    coarse = (NUMBER * 1024).round() / 1024  # these add up exactly, and what they leave is tiny
    parts = rows.with_columns(coarse=coarse, fine=NUMBER - coarse)
    sums = parts.group_by(keys, maintain_order=True).agg(pl.col("coarse", "fine").sum(), pl.col("at").min(), pl.len())
    numbers = (sums["coarse"] + sums["fine"]).to_numpy()
    numbers = np.where(sums["len"].to_numpy() > 1, tidied(numbers), numbers) if tidy else numbers
    return sums.select(*keys, "at", number=pl.Series(numbers, dtype=pl.Float64))


def netted(rows: pl.DataFrame, column: str, keys: list[str]) -> pl.DataFrame:
    """Takes what a period lacks to reach 0 from the periods before it, or else from those after. Totals stay.

    The rows of each key must be in the order of time.
    """
    if not (rows[column] < 0).any():
        return rows
    so_far = pl.col(column).cum_sum().cum_min(reverse=True).clip(0)
    steps = (so_far - so_far.shift(fill_value=0)).round_sig_figs(12)
    return rows.with_columns(pl.when((pl.col(column) < 0).any()).then(steps).otherwise(column).over(keys))


class Drafts:
    def __init__(self, rows: Rows, reading: Reading, stated: TimeUnit | None) -> None:
        layout = self._layout = reading.options
        self.rows, self.clock, self.reading = rows, Clock(reading, stated), reading
        if layout.count_column and layout.time_column and layout.period == "until_next":
            self.clock.learn_dates(self.clock.times(part) for part in rows.parts())
        self.by_periods = bool(layout.count_column and layout.time_column) and layout.period != "ends"
        self.quantities = list(
            dict.fromkeys(filter(None, (layout.count_column, layout.value_column, *layout.amounts())))
        )

    def parts(self) -> Iterator[Part]:
        return self.rows.grouped(self._keys)

    def each(self, ledger: Ledger | None = None) -> Iterator[Draft]:
        """Of a table of sources. A cascade that does not say what ran is left out, as it may have no start either."""
        ledger = ledger or Ledger(self.rows.table)
        for part in self.parts():
            if self._layout.repeated_rows == "last":
                ledger.leave_out("repeated_row", part.numbers[repeated := self.repeated(part)])
                part = part.filter(~repeated)
            draft = self._with_sources(self.bare(part, ledger))
            if not (told := self._say_what_ran(draft)).all():
                column = quote(self._layout.source_column or self._layout.amounts()[0])
                ledger.faults.setdefault(
                    "no_source", f"{draft.place(int(told.argmin()))} has no value in column {column}"
                )
                ledger.leave_out("no_source", part.numbers[~told[draft.cascade]])
                draft = self._with_sources(self.bare(part.filter(told[draft.cascade]), ledger))
            if draft.ids:
                yield self._with_times(draft)

    def repeated(self, part: Part) -> BoolArray:
        """The rows of counts that a later row agrees with in all but its numbers."""
        layout = self._layout
        if not (layout.count_column and layout.time_column):
            return np.zeros(len(part), bool)
        names = {Part.key(name) for name in layout.columns() if name not in (*self.quantities, *layout.circumstances())}
        same = part.frame.select(name for name in part.frame.columns if name in {KEY, ABOUT, *names})
        return np.asarray((~same.to_struct().is_last_distinct() & (part.cells(layout.time_column) != "")).to_numpy())

    def bare(self, part: Part, ledger: Ledger) -> Draft:
        """With nothing read yet."""
        ids, cascade = factorized(part.frame[KEY])
        rows = pl.DataFrame({"at": np.arange(len(part)), "cascade": cascade, "list": np.zeros(len(part), np.int64)})
        lists = pl.DataFrame(schema={"list": pl.Int64, "source": pl.String})
        starts, windows, members = (
            np.full(len(ids), NOWHERE),
            np.full(len(ids), np.nan),
            lists.rename({"list": "cascade"}),
        )
        kept = np.ones(len(ids), bool)
        return Draft(self.reading, ledger, part, ids.to_list(), cascade, starts, windows, rows, lists, members, kept)

    def windows(self, draft: Draft) -> FloatArray:
        layout, part, starts = self._layout, draft.part, draft.starts.take(draft.cascade)
        windows = np.full(len(draft.ids), np.nan)
        if layout.end_column:
            windows = draft.greatest(self.clock.ends(part, layout.end_column, starts))
        if (until := self.reading.observed("observed_until")) is not None:
            end, dates = np.array(as_point(until), POINT), self.clock.dated(draft.starts)
            known = kinds(dates) == kinds(end)  # the others are refused once they are cascades, as is a late start
            watched = tidied((order(end) - order(dates)) / (1e6 * SECONDS[self.reading.unit]))
            windows = np.where(known, np.where(watched > 0, np.fmin(watched, windows), np.nan), windows)
        if layout.watched_for:
            windows = np.fmin(windows, parse_duration(layout.watched_for, self.reading.unit, "watched_for"))
        if layout.window_column:
            given = self.clock.lengths(part, layout.window_column, starts)
            own = np.append(given, np.nan)[draft.first(~np.isnan(given))]
            check_single(draft, ~np.isnan(given) & (given != own[draft.cascade]), layout.window_column, "window")
            windows = np.where(np.isnan(own), windows, own)
        return windows

    @cached_property
    def extent(self) -> Points:
        """The beginning of the table's first period, and the end of its last. A single response's is its day."""
        found = np.empty(0, POINT)
        for part in self.rows.parts():
            points = self.clock.times(part)
            if len(found := np.concatenate([found, *self.clock.period(points[is_given(points)])])):
                found = found[[order(found).argmin(), order(found).argmax()]]
        if not len(found):
            raise InvalidInput(*advise("the time column is empty", "name another with {}", "time_column"))
        return found

    @cached_property
    def longest(self) -> float:
        """The latest offset of any row."""
        return max(float(np.nanmax(draft.latest(draft.rows), initial=0)) for draft in self.each())

    @cached_property
    def names_responders(self) -> bool:
        times, names = str(self._layout.time_column), str(self._layout.reached_column)
        return any(((part.cells(times) != "") & (part.cells(names) != "")).any() for part in self.parts())

    def _keys(self, part: Part) -> pl.Series:
        column = self._layout.cascade_column
        ids = read_ids_of(part, column) if column else pl.repeat("", len(part), eager=True)
        if not self._layout.cuts():
            return ids
        if (regions := self._layout.region_column) and regions != column:
            ids = (ids + " " + read_ids_of(part, regions).fill_null("")).str.strip_chars()
        points = self.clock.times(part)
        if not (timed := is_given(points)).all():
            cause = advise("it needs a time", "give one, or another {}", "cascade_period")
            raise part.refusal(int(timed.argmin()), str(self._layout.time_column), InvalidInput(*cause))
        starts = self._cut(points)[0]
        numbers, codes = factorized(pl.Series(starts["number"]))
        labels = pl.Series([f"{number:.15g}" for number in numbers])[codes]
        return (ids + " " + pl.Series(starts["wall"]).dt.to_string("%F").fill_null(labels)).str.strip_chars_start()

    def _cut(self, points: Points) -> tuple[Points, Points]:
        return self.clock.cut(self._begins(points), self.extent[0])

    def _begins(self, points: Points) -> Points:
        return self.clock.period(points)[0] if self.by_periods else points

    def _with_sources(self, draft: Draft) -> Draft:
        """And with its numbers."""
        part, layout = draft.part, self._layout
        rows = draft.rows.with_columns(self._numbers(part, name).alias(Part.key(name)) for name in self.quantities)
        if not layout.source_column:
            return replace(draft, rows=rows)
        found, codes = part.distinct(layout.source_column, self._sources)
        numbered = {ids: at for at, ids in enumerate(dict.fromkeys(ids or () for ids in found))}
        lists = pl.DataFrame([(at, id) for ids, at in numbered.items() for id in ids], draft.lists.schema, orient="row")
        rows = rows.with_columns(list=np.array([numbered[ids or ()] for ids in found], np.int64)[codes])
        members = (
            rows.select("cascade", "list").unique(maintain_order=True).join(lists, "list", maintain_order="left_right")
        )
        return replace(draft, rows=rows, lists=lists, members=members.drop("list").unique(maintain_order=True))

    def _say_what_ran(self, draft: Draft) -> BoolArray:
        """An empty cell never marks a control."""
        layout = self._layout
        if not layout.source_column:
            return draft.any(
                draft.rows.filter(pl.any_horizontal(pl.col(map(Part.key, layout.amounts())).is_not_null()))
            )
        told = draft.any(draft.members)
        if told.all():
            return told
        marks = {NOBODY, *(layout.control_sources or ())}
        marked = draft.part.read(layout.source_column, lambda cell: read_id(cell) in marks, pl.Boolean)
        return told | draft.any(draft.rows.filter(marked))

    def _with_times(self, draft: Draft) -> Draft:
        layout, part = self._layout, draft.part
        points = self.clock.times(part)
        if layout.cuts():
            starts, ends = self._cut(points[draft.first(np.ones(len(part), bool))])
            draft = replace(draft, starts=starts, windows=self.clock.offsets(ends, starts))
        else:
            draft = replace(draft, starts=self._starts(draft, points))
            draft = replace(draft, windows=self.windows(draft))
        starts, column = draft.starts.take(draft.cascade), layout.time_column

        def refuse(at: int, cause: object) -> InvalidInput:
            return part.refusal(at, str(column), cause)

        if not column:  # a row holds all of its cascade's responses
            end = np.where(draft.windows > 0, draft.windows, np.nan)[draft.cascade]
            begin = 0 * end
        elif self.by_periods:
            begin, end = (self.clock.offsets(edge, starts, refuse) for edge in self.clock.period(points))
            begin, end = np.maximum(begin, 0), np.where(end <= 0, -1, end)
        else:
            begin = self.clock.offsets(points, starts, refuse)
            if (early := begin < 0).any():  # a response that has only a date may have come after the start, that day
                begin[early & is_date(points) & (points["wall"] == starts["wall"].astype("M8[D]"))] = 0
            end = begin
        spans = (pl.Series(name, edge, nan_to_null=True) for name, edge in zip(SPAN, (begin, end), strict=True))
        return replace(draft, rows=draft.rows.with_columns(spans))

    def _starts(self, draft: Draft, times: Points) -> Points:
        layout = self._layout
        if not self.clock.from_first_row:
            given = self.clock.starts(draft.part)
            if layout.start_column and layout.delay_column != layout.start_column:
                first = np.append(given, NOWHERE)[draft.first(is_given(given))][draft.cascade]
                differs = is_given(given) & ((order(given) != order(first)) | (kinds(given) != kinds(first)))
                check_single(draft, differs, layout.start_column, "start")
            return draft.earliest(given)
        if layout.amounts():  # some exports list a campaign, with zeros, on the days before it began
            active = draft.rows.select(self.counts_anything()).to_series().to_numpy() & is_given(times)
            times = np.where(active | (draft.first(active) < 0)[draft.cascade], times, NOWHERE)
        return draft.earliest(self._begins(times))

    def counts_anything(self) -> pl.Expr:
        return pl.any_horizontal(pl.col(map(Part.key, self.quantities)).fill_null(0) != 0)

    def _sources(self, cell: Cell) -> tuple[str, ...]:
        if cell == NOBODY:
            return ()
        controls = self._layout.control_sources or ()
        return tuple(id for id in read_ids(cell, self._layout.list_separator or "|") if id not in controls)

    def _numbers(self, part: Part, column: str) -> pl.Series:
        def read(cell: Cell) -> float:
            number = read_quantity(cell, self._layout.decimal)
            if abs(number) > MAX_QUANTITY or (
                number < 0 and not self.by_periods
            ):  # refunds may outweigh a period's sales
                raise InvalidInput(f"give a number from 0 to {MAX_QUANTITY:.0e}")
            return number

        plain = plain_numbers(cells := part.cells(column), self._layout.decimal)
        numbers = part.read(column, read, pl.Float64, plain.set(plain > MAX_QUANTITY, None))
        if column in (self._layout.millionths or ()):
            numbers = pl.Series(tidied(numbers.to_numpy() / 1e6), nan_to_null=True)
        if self._layout.national_sources and self._layout.region_column and column in self._layout.amounts():
            numbers = self._regions_parts(part, column, numbers)
        return numbers.set(cells.str.starts_with(MERGED), None)  # one total that is shown across several rows

    def _regions_parts(self, part: Part, column: str, numbers: pl.Series) -> pl.Series:
        layout, times = self._layout, self._times_with_regions
        own = pl.repeat((layout.source_names or {}).get(column, column), len(part), eager=True)
        national = (part.cells(layout.source_column) if layout.source_column else own).is_in(
            layout.national_sources or []
        )
        n_regions = part.frame.join(times, times.columns[:-1], "left", nulls_equal=True, maintain_order="left")["len"]
        return pl.select(
            pl.when(national).then((numbers / n_regions).round_sig_figs(12)).otherwise(numbers)
        ).to_series()

    @cached_property
    def _times_with_regions(self) -> pl.DataFrame:
        """For each time, and each source if rows name one, how many regions have a row."""
        layout = self._layout
        *keys, regions = map(Part.key, filter(None, (layout.time_column, layout.source_column, layout.region_column)))
        pairs = pl.concat(part.frame.select(*keys, regions).unique() for part in self.rows.parts())
        return pairs.unique().group_by(keys).len()


def check_single(draft: Draft, differs: BoolArray, column: str, role: str) -> None:
    """A cascade has such a value on one of its rows, or the same on several."""
    if differs.any():
        described = draft.part.described(int(differs.argmax()), column)
        advice = f"Give each campaign its own id and one {role}, or pass an empty {{}} to leave that column out"
        terms = [f"{role}_column"]
        if role == "start":
            advice += ". If it is the first day of the row's source, name it with {} too"
            terms.append("delay_column")
        worded = advise(f"{described}, but an earlier row of its campaign has another {role}", advice, *terms)
        raise InvalidInput(*worded, field=f"{role}_column")
