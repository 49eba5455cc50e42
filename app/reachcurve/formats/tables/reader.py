"""From the rows of a table to batches of cascades, as a layout says and with no guessing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from reachcurve.arrays import BoolArray
from reachcurve.batch import MOST_CASCADES, CascadeBatch
from reachcurve.cascade import FIELDS
from reachcurve.formats.grid import Part, place_of
from reachcurve.formats.id_cells import NearMisses
from reachcurve.formats.records import Records
from reachcurve.formats.tables.clock import POINT, as_datetimes, as_point, is_date, kinds, order
from reachcurve.formats.tables.contents import Contents
from reachcurve.formats.tables.context import circumstances
from reachcurve.formats.tables.counts import periods_of
from reachcurve.formats.tables.design import period_amounts, with_amounts, with_delays
from reachcurve.formats.tables.drafts import TIMED, Draft, Drafts
from reachcurve.formats.tables.responses import acts_of, events_of, warn_of_far_times, without_censored, without_repeats
from reachcurve.formats.tables.rows import WANTED, Ledger
from reachcurve.notices import advise, quote

_MOST_NAMED = 6
_MOSTLY_UNWATCHED = 0.25  # of a window; a shorter quiet stretch at either end of the data is usual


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
        self._contents = Contents(self._table)
        self._from = drafts.reading.observed("observed_from")
        drafts.parts()  # which sifts the rows
        self.ledger = Ledger(self._table, drafts.rows.ledger)

    def records(self) -> Iterator[Records]:
        slips = {kind: NearMisses(kind, self._findings) for kind in ("campaign", "source", "region")}
        for draft in self.watched():
            draft, batch = self._of_nodes(draft) if self._layout.node_column else self._of_sources(draft)
            kept, firsts = np.flatnonzero(draft.kept), draft.first(np.ones(len(draft.part), bool))
            for begin in range(0, len(kept), MOST_CASCADES):
                some = kept[begin : begin + MOST_CASCADES]
                own = [draft.ids[at] for at in some.tolist()]
                places = _Places(own, self._table.noun, draft.part.numbers[firsts[some]].tolist())
                records = self._reading.checked(partial(batch.take, some), own, places)
                slips["campaign"].add(own)
                slips["source"].add(records.batch["sources"].tolist())
                slips["region"].add(filter(None, records.batch.columns.get("region", ())))
                yield records
        for near_misses in slips.values():
            near_misses.warn()
        for texts in self._reading.variety.categories.values():
            (near_misses := NearMisses("category", self._findings)).add(sorted(texts - {"none", "None"}))
            near_misses.warn()
        if filtered := self._drafts.rows.filtered.most_common(_MOST_NAMED):
            cause = ", ".join(f"{n:,} with {quote(cell)} in {quote(name)}" for (name, cell), n in filtered)
            worded = advise(cause, "If some of those count, add them to {}.", "only_rows")
            self._findings.add("rows_filtered", "rows were left out", worded)

    def watched(self) -> Iterator[Draft]:
        """Each draft with only the cascades that the table covers, and their rows in the time that was watched."""
        layout, drafts = self._layout, self._drafts
        if column := layout.node_column:
            for part in drafts.parts():
                draft = self._observed(acts_of(drafts.bare(part, self.ledger), drafts, column))
                yield self._within_window(without_repeats(draft))
            return
        for draft in drafts.each(self.ledger):
            if layout.cuts():
                first, last = (self._clock.offsets(edge, draft.starts) for edge in drafts.extent)
                if self._reading.merging and drafts.by_periods:
                    draft = draft.trimmed(np.maximum(first, 0), np.minimum(last, draft.windows), drafts.extent[:1])
                else:
                    draft = draft.without_cascades((first > 0) | (last < draft.windows), "partial_period")
            draft = self._observed(draft)
            if flags := layout.event_column or layout.censored_column:
                draft = without_censored(draft, flags)
            if WANTED in draft.part.frame:
                draft = draft.without(TIMED & ~draft.part.frame[WANTED][draft.rows["at"]], "filtered")
            yield self._within_window(draft)

    def _observed(self, draft: Draft) -> Draft:
        """Without the cascades that began before `observed_from`."""
        dates, since = self._clock.dated(draft.starts), np.array(as_point(self._from), POINT)
        both_zoned = (kinds(dates) == 2) & (kinds(since) == 2)
        early = np.where(both_zoned, order(dates) < order(since), dates["wall"] < since["wall"])
        return draft.without_cascades(early, "not_observed")

    def _within_window(self, draft: Draft) -> Draft:
        """Without the rows before the start or past the window. That is a fault, unless they count nothing."""
        layout, window = self._layout, draft.of_rows(np.where(draft.windows > 0, draft.windows, np.nan))
        for reason, outside, fault in (
            ("before_start", pl.col("end") < 0, "before the start of its campaign"),
            ("after_window", (pl.col("end") > window) & (pl.col("begin") >= window), "past the window of {:g} {}"),
        ):
            harmful = draft.rows.filter(outside & self._drafts.counts_anything() if layout.count_column else outside)
            if harmful.height:
                cause = fault.format(draft.windows[harmful["cascade"][0]], self._reading.unit)
                described = draft.part.described(harmful["at"][0], str(layout.time_column))
                self.ledger.faults.setdefault(reason, f"{described}, {cause}")
            draft = draft.without(outside, reason)
        draft = replace(draft, rows=draft.rows.with_columns(pl.col("end").clip(upper_bound=window.fill_null(np.inf))))
        if column := layout.count_column or layout.value_column:
            draft = draft.without(~TIMED & (pl.col(Part.key(column)) != 0), "no_time")
        return draft

    def _of_sources(self, draft: Draft) -> tuple[Draft, CascadeBatch]:
        layout, counted, periods = self._layout, np.zeros(len(draft.ids), bool), list[pl.DataFrame]()
        if column := layout.count_column:
            counted = draft.kept if layout.period != "ends" else draft.any(draft.filled(column))
            draft, *periods = periods_of(draft, self._drafts, column, counted)
        events, named = events_of(draft, self._drafts, draft.rows.filter(draft.of_rows(~counted)))
        if layout.time_column and (layout.end_column or self._table.joined):
            self._warn_if_unwatched(draft)
        members, own = draft.members, circumstances(draft, self._contents)
        if layout.amounts() or layout.delay_column:
            members = with_amounts(draft)
        if layout.delay_column:
            members = with_delays(draft, members, layout.delay_column, self._clock)
        if self._drafts.by_periods and layout.amounts():
            own["period_amounts"] = period_amounts(draft, members, periods[0])
        return draft, self._batch(draft, pl.concat([*periods, events], how="diagonal"), members, named & ~counted, own)

    def _of_nodes(self, draft: Draft) -> tuple[Draft, CascadeBatch]:
        """Those who acted first are the sources."""
        is_source = (pl.col("begin") == 0) & pl.col("reached").is_not_null()
        members = draft.rows.filter(is_source).select("cascade", source="reached").sort("cascade", "source")
        if (unnamed := draft.any(draft.rows) & ~draft.any(members)).any():
            place = draft.place(int(unnamed.argmax()))
            self.ledger.faults.setdefault("no_source", f"{place} begins with someone who has no name")
        draft = draft.without_cascades(~draft.any(members), "no_source")
        warn_of_far_times(draft, draft.rows)
        events = draft.rows.filter(~is_source).select("cascade", "reached", events="begin")
        return draft, self._batch(
            draft, events, members, np.ones(len(draft.ids), bool), circumstances(draft, self._contents)
        )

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

    def _batch(
        self, draft: Draft, events: pl.DataFrame, members: pl.DataFrame, named: BoolArray, own: dict[str, Any]
    ) -> CascadeBatch:
        """`own` has further fields of each cascade."""
        columns, offsets = {"window": draft.windows, "start": as_datetimes(self._clock.dated(draft.starts)), **own}, []
        for frame in (events, members.rename({"source": "sources"})):
            frame = frame.sort("cascade", maintain_order=True)
            columns |= {values.name: values.to_numpy() for values in frame if values.name in FIELDS}
            offsets.append(np.searchsorted(frame["cascade"].to_numpy(), np.arange(len(draft.ids) + 1)))
        return CascadeBatch(offsets[0], offsets[1], named, columns)
