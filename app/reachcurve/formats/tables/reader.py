"""From the rows of a table to batches of cascades, as a layout says and with no guessing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic_core import from_json

from reachcurve.arrays import BoolArray, FloatArray
from reachcurve.batch import MOST_CASCADES, CascadeBatch
from reachcurve.cascade import FIELDS
from reachcurve.errors import InvalidInput
from reachcurve.formats.grid import Part, place_of, where
from reachcurve.formats.id_cells import NOBODY, NOT_RECORDED, NearMisses, read_id
from reachcurve.formats.records import Records
from reachcurve.formats.spellings import MAYBE_NO_VALUE, NO_VALUE, Cell, read_quantity
from reachcurve.formats.tables.cells import read_ids_of
from reachcurve.formats.tables.clock import NOWHERE, POINT, as_datetimes, as_point, is_date, is_given, kinds, order
from reachcurve.formats.tables.drafts import SPAN, Draft, Drafts, netted, summed
from reachcurve.formats.tables.rows import WANTED, Ledger, exported_columns
from reachcurve.formats.tables.vocabulary import FLAGS, words_of
from reachcurve.formats.times import convert
from reachcurve.notices import advise, quote

_MOSTLY_UNWATCHED = 0.25  # of a window; a shorter quiet stretch at either end of the data is usual
_FEWEST_TO_COMPARE, _FAR, _FAR_DAYS = 20, 20, 180  # responses; times the delay of all but a twentieth of them
_PEOPLE = {"reach", "unique", "uniques", "users", "visitors", "people", "reichweite", "alcance"}
_NO_RESPONDER = ["", NOBODY, NOT_RECORDED, *NO_VALUE, *MAYBE_NO_VALUE]
_TIMED, _NUMBER = pl.col("end").is_not_null(), pl.col("number")


@dataclass(frozen=True)
class _Places(Sequence[str]):
    """Worded only when a message needs one."""

    ids: Sequence[str]
    noun: str
    numbers: Sequence[int]

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, at: Any) -> Any:
        return f"campaign {quote(self.ids[at])} at {place_of(self.noun, self.numbers[at])}"


class Reader:
    def __init__(self, drafts: Drafts) -> None:
        self._drafts, self._reading, self._layout = drafts, drafts.reading, drafts.reading.options
        self._table, self._clock, self._findings = drafts.rows.table, drafts.clock, drafts.reading.findings
        self._from = drafts.reading.observed("observed_from")
        drafts.parts()  # which sifts the rows
        self.ledger = Ledger(self._table, drafts.rows.ledger)

    def records(self) -> Iterator[Records]:
        ids, sources = NearMisses("campaign", self._findings), NearMisses("source", self._findings)
        if self._layout.node_column:
            made = (self._of_nodes(self._drafts.bare(part), self._layout.node_column) for part in self._drafts.parts())
        else:
            made = (self._of_sources(draft) for draft in self.watched())
        for draft, batch in made:
            kept, firsts = np.flatnonzero(draft.kept), draft.first(np.ones(len(draft.part), bool))
            for begin in range(0, len(kept), MOST_CASCADES):
                some = kept[begin : begin + MOST_CASCADES]
                own = [draft.ids[at] for at in some.tolist()]
                places = _Places(own, self._table.noun, draft.part.numbers[firsts[some]].tolist())
                records = self._reading.checked(partial(batch.take, some), own, places)
                ids.add(own)
                sources.add(records.batch["sources"].tolist())
                yield records
        ids.warn()
        sources.warn()
        if filtered := self._drafts.rows.filtered:
            kinds_left = ", ".join(
                f"{n:,} with {quote(cell)} in {quote(name)}" for (name, cell), n in filtered.most_common(6)
            )
            worded = advise(kinds_left, "If some of those count, add them to {}.", "only_rows")
            self._findings.add("rows_filtered", "rows were left out", worded)

    def watched(self) -> Iterator[Draft]:
        """Each draft with only the cascades that the table covers, and their rows in the time that was watched."""
        layout = self._layout
        for draft in self._drafts.each(self.ledger):
            if layout.cuts():
                first, last = (self._clock.offsets(edge, draft.starts) for edge in self._drafts.extent)
                draft = draft.without_cascades((first > 0) | (last < draft.windows), "partial_period", self.ledger)
            draft = draft.without_cascades(self._began_too_early(draft), "not_observed", self.ledger)
            if layout.event_column or layout.censored_column:
                draft = self._keep_responses(draft)
            if WANTED in draft.part.frame:
                draft = draft.without(_TIMED & ~draft.part.frame[WANTED][draft.rows["at"]], "filtered", self.ledger)
            yield self._keep_watched(draft)

    def _keep_watched(self, draft: Draft) -> Draft:
        """Leave out the rows before the start or past the window. That is a fault, unless they count nothing."""
        layout, window = self._layout, draft.of_rows(np.where(draft.windows > 0, draft.windows, np.nan))
        draft = self._without(draft, "before_start", pl.col("end") < 0, "before the start of its campaign")
        late = (pl.col("end") > window) & (pl.col("begin") >= window)
        draft = self._without(draft, "after_window", late, "past the window of {window:g} {unit}")
        draft = replace(draft, rows=draft.rows.with_columns(pl.col("end").clip(upper_bound=window.fill_null(np.inf))))
        if column := layout.count_column or layout.value_column:
            draft = draft.without(~_TIMED & (pl.col(Part.key(column)) != 0), "no_time", self.ledger)
        return draft

    def _without(self, draft: Draft, reason: str, wanted: pl.Expr, fault: str) -> Draft:
        harmful = draft.rows.filter(wanted & self._drafts.counts_anything() if self._layout.count_column else wanted)
        if harmful.height:
            at, cascade = harmful["at"][0], harmful["cascade"][0]
            cause = fault.format(window=draft.windows[cascade], unit=self._reading.unit)
            self.ledger.faults.setdefault(reason, f"{draft.part.described(at, str(self._layout.time_column))}, {cause}")
        return draft.without(wanted, reason, self.ledger)

    def _began_too_early(self, draft: Draft) -> BoolArray:
        dates, since = self._clock.dated(draft.starts), np.array(as_point(self._from), POINT)
        both_zoned = (kinds(dates) == 2) & (kinds(since) == 2)
        return np.where(both_zoned, order(dates) < order(since), dates["wall"] < since["wall"])

    def _keep_responses(self, draft: Draft) -> Draft:
        """A censored row tells how long its cascade was watched, if nothing else does."""
        column = str(self._layout.event_column or self._layout.censored_column)
        flags = draft.part.read(column, _flag, pl.Boolean)[draft.rows["at"]]
        draft.refuse(draft.rows.filter(_TIMED & flags.is_null()), column, "write 1 or 0")
        censored = flags == (column != self._layout.event_column)
        latest, of_censored = (_latest(draft, rows) for rows in (draft.rows, draft.rows.filter(censored)))
        windows = np.where(np.isnan(draft.windows) & (latest == of_censored) & (latest > 0), latest, draft.windows)
        return replace(draft, windows=windows).without(censored, "no_response", self.ledger)

    def _of_sources(self, draft: Draft) -> tuple[Draft, CascadeBatch]:
        layout = self._layout
        counted, responses = np.zeros(len(draft.ids), bool), []
        if layout.count_column:
            counted = draft.kept if layout.period != "ends" else draft.any(draft.filled(layout.count_column))
            draft, periods = self._periods(draft, layout.count_column, counted)
            draft = draft.without_cascades(counted & ~draft.any(periods), "after_gap", self.ledger)
            responses.append(periods)
        events, named = self._events(draft, draft.rows.filter(draft.of_rows(~counted)))
        if layout.time_column and (layout.end_column or self._table.joined):
            self._warn_if_unwatched(draft)
        members, own = draft.members, self._exported_fields(draft)
        if layout.amounts() or layout.delay_column:
            members = self._design(draft, steps := draft.amounts(layout))
            if responses and self._drafts.by_periods and layout.amounts():
                own["period_amounts"] = _period_amounts(len(draft.ids), responses[0], steps, members)
        return self._batch(draft, pl.concat([*responses, events], how="diagonal"), members, named & ~counted, own)

    def _exported_fields(self, draft: Draft) -> dict[str, Any]:
        """The fields of a cascade that need no role of their own, from the columns that an export gives them."""
        found = {}
        for name, column in exported_columns(self._table).items():
            first = draft.first((draft.part.cells(column) != "").to_numpy())
            values, codes = draft.part.distinct(column, _READ_BACK[FIELDS[name].kind])
            own = [values[codes[at]] if at >= 0 else None for at in first.tolist()]
            found[name] = np.fromiter(own, object).astype(float if FIELDS[name].numeric else object)
        return found

    def _events(self, draft: Draft, rows: pl.DataFrame) -> tuple[pl.DataFrame, BoolArray]:
        """Single responses, and whether each cascade records who responded."""
        layout, named = self._layout, np.zeros(len(draft.ids), bool)
        timed, columns = rows.filter(_TIMED), {"events": pl.col("begin")}
        if layout.response_column:
            timed = self._each_response_once(draft, timed, layout.response_column)
        self._warn_of_far_times(draft, timed)
        if layout.value_column:
            values = pl.col(Part.key(layout.value_column))
            columns["values"] = pl.when(draft.of_rows(draft.any(timed.filter(values.is_not_null())))).then(
                values.fill_null(0)
            )
        if column := layout.reached_column:
            cells, untimed = draft.part.cells(column), rows.filter(~_TIMED)
            self.ledger.leave_out(
                "no_time",
                draft.part.numbers[untimed["at"].filter(~cells[untimed["at"]].is_in(_NO_RESPONDER)).to_numpy()],
            )
            timed = timed.with_columns(reached=self._named(_ids(draft, timed, column)))
            self._count_repeats(draft, timed)
            columns["reached"], named = pl.col("reached"), draft.any(timed)
            if not named.all():
                first = np.full(len(draft.ids), "", object)
                first[untimed["cascade"].reverse().to_numpy()] = cells[untimed["at"].reverse()].to_numpy()
                named |= (first == NOBODY) | ((first != NOT_RECORDED) & self._names_responders)
        return timed.select("cascade", **columns), named

    def _named(self, ids: pl.Series) -> pl.Series:
        """Without the ids that stand for many people."""
        return where(~ids.is_in(self._layout.shared_ids), ids) if self._layout.shared_ids else ids

    def _each_response_once(self, draft: Draft, rows: pl.DataFrame, column: str) -> pl.DataFrame:
        """At its first time. Its rows' values are its parts, such as an order's items, unless all are the same."""
        rows, same = rows.with_columns(id=_ids(draft, rows, column)).sort("cascade", "begin", "at"), ["cascade", "id"]
        if self._layout.value_column:
            value = pl.col(Part.key(self._layout.value_column))
            total = (
                pl.when(value.min() == value.max())
                .then(value.max())
                .when(value.count() > 0)
                .then(value.sum().round_sig_figs(12))
            )
            rows = rows.with_columns(pl.when(pl.col("id").is_null()).then(value).otherwise(total.over(same)))
        again = pl.col("id").is_not_null() & ~pl.struct(same).is_first_distinct()
        self.ledger.leave_out("same_response", draft.part.numbers[rows.filter(again)["at"].to_numpy()])
        return rows.filter(~again)

    def _warn_of_far_times(self, draft: Draft, rows: pl.DataFrame) -> None:
        """Such as one with a mistyped year, which would stretch the horizon."""
        if rows.height >= _FEWEST_TO_COMPARE:
            least = max(_FAR * (rows["begin"].quantile(0.95) or 0), convert(_FAR_DAYS, "days", self._reading.unit))
            far = rows.filter(pl.col("begin") > least, draft.of_rows(is_date(draft.starts)))
            if far.height:
                place = draft.part.described(far["at"][0], str(self._layout.time_column))
                message = "that is far longer after its campaign's start than the others. Check the date."
                self._findings.add("far_date", place, message, far.height)

    def _count_repeats(self, draft: Draft, responses: pl.DataFrame) -> None:
        """Only a person's first response is stored."""
        again = responses.filter(pl.col("reached").is_not_null() & pl.struct("cascade", "reached").is_duplicated())
        later = again.sort("begin", "at").filter(~pl.struct("cascade", "reached").is_first_distinct())
        self.ledger.leave_out("repeated_response", draft.part.numbers[later["at"].to_numpy()])

    @cached_property
    def _names_responders(self) -> bool:
        times, names = str(self._layout.time_column), str(self._layout.reached_column)
        return any(((part.cells(times) != "") & (part.cells(names) != "")).any() for part in self._drafts.parts())

    def _periods(self, draft: Draft, column: str, counted: BoolArray) -> tuple[Draft, pl.DataFrame]:
        """The events, counts and values of the `counted` cascades, which may shorten or set their windows."""
        layout, by_periods = self._layout, self._drafts.by_periods
        uncounted = counted & ~draft.any(draft.filled(column))  # such as one that is only in the table of campaigns
        may_have_gaps = counted if by_periods and column not in (layout.running_totals or ()) else uncounted
        if layout.missing_days == "zero" and (may_have_gaps & np.isnan(draft.windows)).any():
            # It was watched as long as the longest one, or to the table's end.
            usual = np.fmin(self._longest, self._clock.offsets(self._drafts.extent[1], draft.starts))
            draft = replace(draft, windows=np.where(may_have_gaps & np.isnan(draft.windows), usual, draft.windows))
        gaps = draft.gaps(column, may_have_gaps)
        if layout.missing_days != "zero":
            first_gap = -draft.greatest(-gaps["begin"].to_numpy(), gaps["cascade"])
            draft, gaps = draft.without(pl.col("begin") >= draft.of_rows(first_gap), "after_gap", self.ledger), gaps[:0]
        counts = draft.by_period(column, layout).drop_nulls().rename({"number": "counts"})
        cause = advise("no period can end at the start", "If it is the first day, pass {}", "period=unit")
        draft.refuse(counts.filter(pl.col("end") == 0), str(layout.time_column), InvalidInput(*cause))
        periods = pl.concat([counts.drop("at"), gaps.with_columns(counts=0.0)]).sort("cascade", *SPAN)
        if by_periods:
            last = _latest(draft, periods)
            draft = replace(draft, windows=np.where(np.isnan(last), draft.windows, last))
            self._warn_of_copies(draft, column)
            if (
                _PEOPLE & (words := set(words_of(column)))
                and "new" not in words
                and periods["cascade"].is_duplicated().any()
            ):
                message = "the same people may be counted in several periods, so their sum is too high."
                self._findings.add("not_additive", f"column {quote(column)}", message)
        if layout.value_column:
            values = draft.by_period(layout.value_column, layout).filter(draft.of_rows(draft.any(periods)))
            stray = values.filter(_NUMBER != 0).join(periods, ["cascade", *SPAN], "anti")
            draft.refuse(stray, column, "its row has a value, so give a count")
            idle = ~draft.any(periods.filter(pl.col("counts") != 0)) & (by_periods | uncounted)
            periods = periods.join(values, ["cascade", *SPAN], "left", maintain_order="left")
            periods = periods.with_columns(
                values=pl.when(draft.of_rows(draft.any(values) | idle)).then(_NUMBER.fill_null(0))
            )
            periods = self._with_typical_values(draft, netted(periods, "values", ["cascade"]), layout.value_column)
        self._warn_of_gaps_in_numbers(draft)
        return draft, netted(periods, "counts", ["cascade"]).select(
            "cascade", pl.col("^(counts|values)$"), events="end"
        )

    def _with_typical_values(self, draft: Draft, periods: pl.DataFrame, column: str) -> pl.DataFrame:
        """Responses whose value is missing were worth as much as the others of their cascade, if the layout says so."""
        lacking = _NUMBER.is_null() & (pl.col("counts") > 0) & pl.col("values").is_not_null()
        if not (n_lacking := periods.filter(lacking).height) or self._layout.unit_column:
            return periods
        typical = self._layout.missing_values == "typical"
        meaning = "as much as the others of their campaign" if typical else "nothing"
        message = (
            f"{n_lacking:,} periods have responses, but their value is missing. They were taken to be worth {meaning}."
        )
        self._findings.add("missing_value", f"column {quote(column)}", message)
        each = (pl.col("values").sum() / pl.col("counts").filter(~lacking).sum()).over("cascade")
        guess = pl.when(each.is_finite()).then((each * pl.col("counts")).round_sig_figs(12)).otherwise(0)
        return periods.with_columns(values=pl.when(lacking & typical).then(guess).otherwise("values"))

    def _warn_of_gaps_in_numbers(self, draft: Draft) -> None:
        """Of numbers that are negative, and of counts that are marked as missing in a period that has others."""
        for column in self._drafts.quantities:
            if (negative := draft.filled(column).filter(_NUMBER < 0)).height:
                message = "it was set off against other periods of its campaign, whose total stays the same."
                self._findings.add(
                    "negative_number", draft.part.described(negative["at"][0], column), message, negative.height
                )
        column = str(self._layout.count_column)
        if (missing := draft.marked(column).drop_nulls("end")).height:
            place = f"{self._table.place(draft.part.numbers[missing['at'][0]])}, column {quote(column)}"
            self._findings.add("missing_count", place, "its count is missing, and was taken for 0.", missing.height)

    @cached_property
    def _longest(self) -> float:
        return max(float(np.nanmax(_latest(draft, draft.rows), initial=0)) for draft in self._drafts.each())

    def _warn_of_copies(self, draft: Draft, column: str) -> None:
        again = draft.rows.filter(pl.struct("cascade", "list", *SPAN).is_duplicated() & (pl.col(Part.key(column)) != 0))
        cells = draft.part.frame[again["at"]]
        if len(copies := cells["row"].filter(~cells.drop("row").to_struct().is_first_distinct())):
            message = "it has the same day, source and numbers as an earlier row. Check that it is not a copy."
            self._findings.add("repeated_rows", self._table.place(copies[0]), message, len(copies))

    def _warn_if_unwatched(self, draft: Draft) -> None:
        """A list of campaigns often reaches further back, or further ahead, than the export of their responses."""
        wanted = np.flatnonzero(draft.kept & is_date(draft.starts) & (draft.windows > 0))
        if len(wanted) and is_date(extent := self._drafts.extent).all():
            first, last = (self._clock.offsets(edge, draft.starts[wanted]) for edge in extent)
            before, after = first * (not self._from), (draft.windows[wanted] - last) * (not self._layout.observed_until)
            outside = wanted[np.maximum(before, after) > _MOSTLY_UNWATCHED * draft.windows[wanted]]
            if len(outside):
                dates = " to ".join(np.datetime_as_string(extent["wall"], "D"))
                cause = f"it ran well outside the dates of the responses, {dates}, and was taken to have had none then"
                worded = advise(cause, "Give the dates of the export as {} and {}.", "observed_from", "observed_until")
                self._findings.add("outside_the_data", draft.place(outside[0]), worded, len(outside))

    def _design(self, draft: Draft, steps: pl.DataFrame) -> pl.DataFrame:
        """Amounts and delays. With a column for each source, the sources are those that have an amount."""
        layout, keys = self._layout, ["cascade", "source"]
        amounts = summed(steps, keys).select(*keys, amounts=_NUMBER.clip(0))
        if (unknown := self._unknown_amounts(draft)).height:
            amounts = pl.concat([amounts.join(unknown, keys, "anti"), unknown], how="diagonal")
        if layout.amount_columns:
            members = amounts.filter(pl.col("amounts").ne_missing(0))
        else:
            is_free = pl.col("source").is_in(layout.free_sources or []) & (pl.col("amounts") == 0).fill_null(False)
            if (free := amounts.filter(is_free)).height:
                place = f"source {quote(free['source'][0])} in {draft.place(free['cascade'][0])}"
                cause = "its amounts are all 0, so it was taken for free: it ran, with no amount"
                worded = advise(cause, "If it did not run, leave it out of {}.", "free_sources")
                self._findings.add("free_source", place, worded, free.height)
            amounts = amounts.filter(~is_free)
            members = draft.members.join(amounts, keys, "left", maintain_order="left")
        if not layout.delay_column:
            return members
        if layout.delay_column == layout.time_column:
            members = members.join(draft.first_rows(layout), keys, "left", maintain_order="left")
            return members.with_columns(
                delays=pl.when(pl.col("begin") != 0, pl.col("amounts").ne_missing(0)).then("begin")
            )
        return members.join(self._delays(draft, layout.delay_column), keys, "left", maintain_order="left")

    def _unknown_amounts(self, draft: Draft) -> pl.DataFrame:
        """The sources of each cascade that ran with an amount that is not known."""
        layout, found = self._layout, [draft.members[:0]]
        for column in layout.amounts():
            if (marked := draft.marked(column)).height:
                unknown = layout.missing_amounts == "unknown"
                meaning = (
                    "so its source was taken to have run at its usual amount" if unknown else "and was taken for 0"
                )
                place = f"{self._table.place(draft.part.numbers[marked['at'][0]])}, column {quote(column)}"
                self._findings.add("missing_amount", place, f"the amount is missing, {meaning}.", marked.height)
                own = pl.lit((layout.source_names or {}).get(column, column))
                marked = marked.with_columns(source=own) if layout.amount_columns else marked.join(draft.lists, "list")
                found += [marked.select("cascade", "source")] if unknown else []
        return pl.concat(found).unique(maintain_order=True)

    def _delays(self, draft: Draft, column: str) -> pl.DataFrame:
        starts = draft.starts[draft.cascade]
        if column == self._layout.start_column:
            given = self._clock.offsets(self._clock.starts(draft.part), starts)
            given[given == 0] = np.nan
        else:
            given = self._clock.lengths(draft.part, column, starts, of_delays=True)
        rows = draft.rows.with_columns(delays=pl.Series(given, nan_to_null=True)[draft.rows["at"]]).drop_nulls("delays")
        if not self._layout.cuts():
            draft.refuse(rows.filter(pl.col("delays") < 0), column, "that is before the start of its campaign")
        return rows.join(draft.lists, "list").group_by("cascade", "source").agg(pl.col("delays").min().clip(0))

    def _of_nodes(self, draft: Draft, column: str) -> tuple[Draft, CascadeBatch]:
        """Those who acted first are the sources."""
        part, time_column = draft.part, str(self._layout.time_column)
        nodes, points = read_ids_of(part, column), self._clock.times(part)
        if nodes.has_nulls():
            self.ledger.faults.setdefault("no_source", part.described(nodes.is_null().arg_true()[0], column))
        draft = replace(draft, rows=draft.rows.with_columns(reached=nodes, timed=is_given(points)))
        draft = draft.without(pl.col("reached").is_null(), "no_source", self.ledger)
        draft = draft.without(~pl.col("timed"), "no_time", self.ledger)
        points = np.where(acted := is_given(points) & nodes.is_not_null().to_numpy(), points, NOWHERE)
        if (mixed := acted & (kinds(points) != kinds(points)[draft.first(acted)][draft.cascade])).any():
            raise InvalidInput(
                f"{part.described(int(mixed.argmax()), time_column)}, unlike earlier times of its campaign. "
                "Write all as numbers, all as dates with a time zone, or all as dates without"
            )
        draft = replace(draft, starts=draft.earliest(points))
        offsets = self._clock.offsets(points, draft.starts[draft.cascade])[draft.rows["at"].to_numpy()]
        draft = replace(
            draft, windows=self._drafts.windows(draft), rows=draft.rows.with_columns(begin=offsets, end=offsets)
        )
        draft = draft.without_cascades(self._began_too_early(draft), "not_observed", self.ledger)
        draft = replace(draft, rows=draft.rows.sort("cascade", "begin", "reached", "at"))
        draft = replace(draft, rows=draft.rows.with_columns(reached=self._named(draft.rows["reached"])))
        again = pl.col("reached").is_not_null() & ~pl.struct("cascade", "reached").is_first_distinct()
        if len(repeating := draft.rows.filter(again)["cascade"].unique(maintain_order=True)):
            message = "someone appears more than once. Only their first time was kept."
            self._findings.add("repeated_responses", draft.place(repeating[0]), message, len(repeating))
        draft = self._keep_watched(draft.without(again, "repeated_response", self.ledger))
        is_source = (pl.col("begin") == 0) & pl.col("reached").is_not_null()
        members = draft.rows.filter(is_source).select("cascade", source="reached")
        if (unnamed := draft.any(draft.rows) & ~draft.any(members)).any():
            self.ledger.faults.setdefault(
                "no_source", f"{draft.place(int(unnamed.argmax()))} begins with someone unnamed"
            )
            draft = draft.without_cascades(unnamed, "no_source", self.ledger)
        self._warn_of_far_times(draft, draft.rows)
        events = draft.rows.filter(~is_source).select("cascade", "reached", events="begin")
        return self._batch(
            replace(draft, kept=draft.any(draft.rows)), events, members, np.ones(len(draft.ids), bool), {}
        )

    def _batch(
        self, draft: Draft, events: pl.DataFrame, members: pl.DataFrame, named: BoolArray, own: dict[str, Any]
    ) -> tuple[Draft, CascadeBatch]:
        columns: dict[str, Any] = own | {
            "window": draft.windows,
            "start": as_datetimes(self._clock.dated(draft.starts)),
        }
        offsets = []
        for frame in (events, members.rename({"source": "sources"})):
            frame = frame.sort("cascade", maintain_order=True)
            columns |= {values.name: values.to_numpy() for values in frame if values.name in FIELDS}
            offsets.append(np.searchsorted(frame["cascade"].to_numpy(), np.arange(len(draft.ids) + 1)))
        return draft, CascadeBatch(offsets[0], offsets[1], named, columns)


def _ids(draft: Draft, rows: pl.DataFrame, column: str) -> pl.Series:
    return read_ids_of(replace(draft.part, frame=draft.part.frame[rows["at"]]), column)


def _latest(draft: Draft, rows: pl.DataFrame) -> FloatArray:
    return draft.greatest(rows["end"].to_numpy(), rows["cascade"])


def _period_amounts(n_cascades: int, periods: pl.DataFrame, steps: pl.DataFrame, members: pl.DataFrame) -> NDArray[Any]:
    """Of each cascade, each source's amount in each period. None where some amount lies in none of its periods."""
    keys, ends = ["cascade", "source"], periods.select("cascade", end="events")
    paid = members.filter(pl.col("amounts").is_not_null()).select(keys)
    steps = steps.filter(_NUMBER != 0).join(paid, keys, "semi")
    # A row without a count may lie within a longer period of no responses.
    timed = steps.drop_nulls("end").sort("end")
    placed = timed.join_asof(
        ends.with_columns(period="end").sort("end"), on="end", by="cascade", strategy="forward", check_sortedness=False
    )
    outside = pl.concat([steps.filter(~_TIMED)["cascade"], placed.filter(pl.col("period").is_null())["cascade"]])
    sums = summed(placed.with_columns(end="period"), [*keys, "end"])
    every = paid.filter(~pl.col("cascade").is_in(outside.implode())).join(ends, "cascade", maintain_order="left_right")
    every = every.join(sums, [*keys, "end"], "left", maintain_order="left").with_columns(_NUMBER.fill_null(0))
    found = np.full(n_cascades, None)
    for cascade, source, amounts in (
        netted(every, "number", keys).group_by(keys, maintain_order=True).agg("number").rows()
    ):
        found[cascade] = found[cascade] or {}
        found[cascade][source] = amounts
    return found


def _json_object(cell: Cell) -> Any:
    with suppress(ValueError):
        if isinstance(value := from_json(str(cell)), dict):
            return value
    raise InvalidInput("that is not a JSON object")


_READ_BACK: dict[str, Callable[[Cell], Any]] = {
    "id": read_id,
    "object": _json_object,
    **dict.fromkeys(("time", "quantity"), partial(read_quantity, decimal="point")),
}


def _flag(cell: Cell) -> bool:
    if (flag := FLAGS.get(str(cell).lower())) is None:
        raise InvalidInput("write 1 or 0, or true or false")
    return flag
