"""From the rows of a table to cascades, as a layout says and with no guessing."""

import itertools
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property, partial
from typing import Any

from reachcurve.errors import InvalidInput
from reachcurve.formats.id_cells import NOBODY, NOT_RECORDED, read_id
from reachcurve.formats.near_misses import NearMisses
from reachcurve.formats.nodes import first_times, split_at_start
from reachcurve.formats.reading import Given, validated
from reachcurve.formats.spellings import MAYBE_NO_VALUE, NO_VALUE, Cell
from reachcurve.formats.tables.drafts import Drafts
from reachcurve.formats.tables.rows import Part
from reachcurve.formats.tables.totals import BEFORE_START, UNTIMED, Draft
from reachcurve.notices import quote

Fields = dict[str, Any]

FLAGS = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y"), True),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n"), False),
}
_MOSTLY_UNWATCHED = 0.25  # of a window; a shorter quiet stretch at either end of the data is usual
_NO_RESPONDER = {"", NOBODY, NOT_RECORDED, *NO_VALUE, *MAYBE_NO_VALUE}


class Reader:
    def __init__(self, drafts: Drafts) -> None:
        self._drafts, self._reading, self._layout = drafts, drafts.reading, drafts.reading.options
        self._table, self._clock = drafts.rows.table, drafts.clock
        self._from = drafts.reading.observed("observed_from")
        self.ledger = drafts.rows.ledger.continued(drafts.reading.findings)

    def cascades(self) -> Iterator[Given]:
        findings = self._reading.findings
        ids, sources = NearMisses("cascade", findings), NearMisses("source", findings)
        for id, part in self._drafts.parts():
            place = self._place(id, part)
            if self._layout.node_column:
                fields = self._of_nodes(place, part, self._layout.node_column)
            else:
                fields = self._of_sources(place, self._drafts.draft(id, part))
            part.cells.clear()  # a large cascade's cells would stay in memory while it is stored
            part.numbers = ()
            if fields is not None:
                ids.add([id])
                sources.add(fields["sources"])
                yield validated(place, {"id": id, "time_unit": self._reading.unit, **fields})
        ids.warn()
        sources.warn()

    def admits(self, draft: Draft) -> bool:
        """A cascade is left out whole if it does not say what ran, or if the table does not cover it."""
        layout, numbers = self._layout, draft.part.numbers
        if not any(draft.sources) and not self._says_what_ran(draft):
            place, column = self._place(draft.id, draft.part), quote(layout.source_column or layout.amounts()[0])
            self.ledger.leave_out("no_source", numbers, lambda: f"{place} has no value in column {column}")
        elif layout.cuts() and self._is_partial(draft):
            self.ledger.leave_out("partial_period", numbers)
        elif self._from and self._began_too_early(self._clock.date(draft.start)):
            self.ledger.leave_out("not_observed", numbers)
        else:
            return True
        return False

    def keep_watched(self, draft: Draft) -> None:
        """Leave out the rows before the start or past the window. That is a fault, unless they count nothing."""
        layout, window = self._layout, draft.window
        if BEFORE_START in draft.spans:
            early = [at for at, span in enumerate(draft.spans) if span == BEFORE_START]
            self._leave_out(draft, "before_start", early, "before the start of its cascade")
        if window is not None and window > 0 and max(draft.spans, default=UNTIMED)[1] > window:
            late = [at for at, (begin, end) in enumerate(draft.spans) if end > window <= begin]
            self._leave_out(draft, "after_window", late, f"past the window of {window:g} {self._reading.unit}")
            draft.spans = [(begin, min(end, window)) for begin, end in draft.spans]
        if UNTIMED in draft.spans and (column := layout.count_column or layout.value_column):
            numbers = draft.numbers[column]
            untimed = [at for at, span in enumerate(draft.spans) if span == UNTIMED and numbers[at]]
            self._leave_out(draft, "no_time", untimed)

    def _of_sources(self, place: str, draft: Draft) -> Fields | None:
        layout, sources = self._layout, list(dict.fromkeys(itertools.chain.from_iterable(draft.sources)))
        if not self.admits(draft):
            return None
        if layout.event_column or layout.censored_column:
            self._keep_responses(draft)
        self.keep_watched(draft)
        if layout.count_column and any(count is not None for count in draft.numbers[layout.count_column]):
            fields = self._counts(draft, layout.count_column)
        elif layout.count_column and layout.period != "ends":
            fields = self._no_counts(draft)
        else:
            fields = self._events(draft)
        if fields is None:
            self.ledger.leave_out("after_gap", draft.part.numbers)
            return None
        date = self._clock.date(draft.start)
        if date and draft.window and layout.time_column and (layout.end_column or self._table.joined):
            self._warn_if_unwatched(place, draft, draft.window)
        fields |= {"sources": sources, "start": date and date.isoformat(), "window": draft.window}
        return fields | self._design(place, draft, sources) if layout.amounts() or layout.delay_column else fields

    def _place(self, id: str, part: Part) -> str:
        return f"cascade {quote(id)} at {self._table.place(part.numbers[0])}"

    def _is_partial(self, draft: Draft) -> bool:
        first, last = (self._clock.offset(edge, draft.start) for edge in self._drafts.extent)
        return first > 0 or last < (draft.window or 0)

    def _warn_if_unwatched(self, place: str, draft: Draft, window: float) -> None:
        """A list of campaigns often reaches further back, or further ahead, than the export of their responses."""
        first, last = self._drafts.extent
        if isinstance(first, datetime) and isinstance(last, datetime):
            before = 0 if self._from else self._clock.offset(first, draft.start)
            after = 0 if self._layout.observed_until else window - self._clock.offset(last, draft.start)
            if max(before, after) > _MOSTLY_UNWATCHED * window:
                message = (
                    f"it ran well outside the dates of the responses, {first:%Y-%m-%d} to {last:%Y-%m-%d}, and was "
                    "taken to have had none then. Give the dates of the export as observed_from and observed_until."
                )
                self._reading.findings.add("outside_the_data", place, message)

    def _began_too_early(self, date: datetime | None) -> bool:
        if self._from is None or date is None:
            return False
        zone = date.tzinfo or self._from.tzinfo
        return date.replace(tzinfo=zone) < self._from.replace(tzinfo=self._from.tzinfo or zone)

    def _says_what_ran(self, draft: Draft) -> bool:
        """An empty cell never marks a control."""
        if column := self._layout.source_column:
            marks = {NOBODY, *(self._layout.control_sources or ())}
            return any(read_id(cell) in marks for cell in set(draft.part.cells[column]))
        return any(number is not None for name in self._layout.amounts() for number in draft.numbers[name])

    def _keep_responses(self, draft: Draft) -> None:
        """A censored row tells how long its cascade was watched, if nothing else does."""
        column = str(self._layout.event_column or self._layout.censored_column)
        flags = draft.part.read(column, _flag)
        for at, span in enumerate(draft.spans):
            if flags[at] is None and span != UNTIMED:
                raise draft.part.refusal(at, column, "write 1 or 0")
        censored = [at for at, flag in enumerate(flags) if flag is (column != self._layout.event_column)]
        if draft.window is None and (latest := max(draft.spans)) in {draft.spans[at] for at in censored}:
            draft.window = latest[1] if latest[1] > 0 else None
        self._leave_out(draft, "no_response", censored)

    def _events(self, draft: Draft) -> Fields:
        layout, spans = self._layout, draft.spans
        timed = [at for at, span in enumerate(spans) if span != UNTIMED] if UNTIMED in spans else range(len(spans))
        fields: Fields = {"events": [spans[at][0] for at in timed]}
        if layout.value_column:
            values = [draft.numbers[layout.value_column][at] for at in timed]
            fields["values"] = [value or 0.0 for value in values] if values.count(None) < len(values) else None
        if column := layout.reached_column:
            cells, part = draft.part.cells[column], draft.part
            if len(timed) < len(spans):
                named = [at for at, span in enumerate(spans) if span == UNTIMED and cells[at] not in _NO_RESPONDER]
                self.ledger.leave_out("no_time", [part.numbers[at] for at in named])
            if timed:
                names, numbers = part.read(column, read_id), part.numbers
                if len(timed) < len(spans):
                    names, numbers = [names[at] for at in timed], [numbers[at] for at in timed]
                if not layout.amounts() and not layout.delay_column:  # which need them
                    draft.spans = spans = ()  # to make room, in a cascade of a million responses
                fields["reached"] = names
                if len(set(names)) < len(names):
                    self._count_repeats(sorted(zip(fields["events"], numbers, names, strict=True)))
            elif (mark := cells[0] if cells else "") == NOBODY or (mark != NOT_RECORDED and self._names_responders):
                fields["reached"] = []
        return fields

    def _count_repeats(self, responses: list[tuple[Any, int, str | None]]) -> None:
        """Only a person's first response is stored."""
        first: dict[str, int] = {}
        later = [number for _, number, name in responses if name and first.setdefault(name, number) != number]
        self.ledger.leave_out("repeated_response", later)

    @cached_property
    def _names_responders(self) -> bool:
        times, names = str(self._layout.time_column), str(self._layout.reached_column)
        rows = (
            row for part in self._drafts.rows.parts() for row in zip(part.cells[times], part.cells[names], strict=True)
        )
        return any("" not in row for row in rows)

    def _counts(self, draft: Draft, column: str) -> Fields | None:
        layout, gaps = self._layout, []
        if self._drafts.by_periods and column not in (layout.running_totals or ()):
            if layout.missing_days == "zero" and draft.window is None:
                draft.window = self._usual_window(draft)
            gaps = draft.gaps(column)
            if gaps and layout.missing_days != "zero":
                self._leave_out(
                    draft, "after_gap", [at for at, span in enumerate(draft.spans) if span[0] >= gaps[0][0]]
                )
                gaps = []
        counts = draft.by_period(column, layout) | dict.fromkeys(gaps, 0.0)
        if not (spans := sorted(counts.keys() - {UNTIMED})):
            return None
        if spans[0][1] == 0:
            cause = "no period can end at the start. If it is the first day, pass period=unit"
            raise draft.part.refusal(draft.spans.index(spans[0]), str(layout.time_column), cause)
        if self._drafts.by_periods:
            draft.window = spans[-1][1]
            self._warn_of_copies(draft, column)
        fields: Fields = {"events": [end for _, end in spans], "counts": [counts[span] for span in spans]}
        if layout.value_column:
            values = draft.by_period(layout.value_column, layout)
            if stray := [span for span in values.keys() - counts.keys() if values[span]]:
                raise draft.part.refusal(draft.spans.index(min(stray)), column, "its row has a value, so give a count")
            if values or (self._drafts.by_periods and not any(counts.values())):
                fields["values"] = [values.get(span, 0.0) for span in spans]
        return fields

    def _no_counts(self, draft: Draft) -> Fields | None:
        """A cascade without a count, such as a campaign that is only in the table of campaigns."""
        if self._layout.missing_days != "zero":
            return None
        draft.window = draft.window or self._usual_window(draft)
        values = {"values": [0.0]} if self._layout.value_column else {}
        return {"events": [draft.window], "counts": [0.0], **values} if draft.window > 0 else None

    def _usual_window(self, draft: Draft) -> float:
        """Where a missing day is zero, a cascade was watched as long as the longest one, or to the table's end."""
        return min(self._longest, self._clock.offset(self._drafts.extent[1], draft.start))

    @cached_property
    def _longest(self) -> float:
        return max(max(self._drafts.draft(id, part).spans)[1] for id, part in self._drafts.parts())

    def _warn_of_copies(self, draft: Draft, column: str) -> None:
        if len(set(zip(draft.spans, draft.sources, strict=True))) == len(draft.spans):
            return None
        seen: dict[object, int] = {}
        for at, row in enumerate(zip(*draft.part.cells.values(), strict=True)):
            if draft.numbers[column][at] and seen.setdefault(row, at) != at:
                message = "it has the same day, source and numbers as an earlier row. Check that it is not a copy."
                return self._reading.findings.add("repeated_rows", self._table.place(draft.part.numbers[at]), message)
        return None

    def _design(self, place: str, draft: Draft, sources: list[str]) -> Fields:
        """Amounts and delays. With a column for each source, the sources are those that have an amount."""
        layout = self._layout
        amounts = draft.amounts(layout)[0]
        if layout.amount_columns:
            amounts = {id: amount for id, amount in amounts.items() if amount}
            sources = list(amounts)
        elif not layout.unit_column and not all(amounts.values()):
            for id in amounts.keys() - self._paid:
                del amounts[id]
                message = "its amounts are all 0, so it was taken for free: it ran, with no amount."
                self._reading.findings.add("free_source", f"source {quote(id)} in {place}", message)
        delays: dict[str, float] = {}
        if layout.delay_column and layout.delay_column == layout.time_column:
            delays = {id: delay for id, delay in draft.first_rows(layout).items() if delay and amounts.get(id) != 0}
        elif column := layout.delay_column:
            if column == layout.start_column:
                starts = self._clock.points(draft.part, starts=True)
                given = [None if s is None else self._clock.offset(s, draft.start) or None for s in starts]
            else:
                given = draft.part.read(column, lambda cell: self._clock.delay(cell, column, draft.start))
            for at, delay in enumerate(given):
                if delay is not None and delay < 0 and not layout.cuts():
                    raise draft.part.refusal(at, column, "that is before the start of its cascade")
                for id in draft.sources[at] if delay is not None else ():
                    delays[id] = max(0.0, min(delays.get(id, float("inf")), delay or 0.0))
        return {"sources": sources, "amounts": amounts, "delays": delays}

    @cached_property
    def _paid(self) -> set[str]:
        drafts = (self._drafts.draft(id, part) for id, part in self._drafts.parts())
        return {
            id for draft in drafts if draft.numbers for id, amount in draft.amounts(self._layout)[0].items() if amount
        }

    def _of_nodes(self, place: str, part: Part, column: str) -> Fields | None:
        nodes, points, time_column = part.read(column, read_id), self._clock.points(part), str(self._layout.time_column)
        rows = zip(points, part.numbers, nodes, strict=True)
        acts = [(point, number, node) for point, number, node in rows if node and point is not None]
        for at in range(len(nodes)) if len(acts) < len(nodes) else ():
            if not nodes[at]:
                self.ledger.leave_out("no_source", [part.numbers[at]], partial(part.described, at, column))
            elif points[at] is None:
                self.ledger.leave_out("no_time", [part.numbers[at]])
        kinds = [point.tzinfo is None if isinstance(point, datetime) else None for point, _, _ in acts]
        if len(set(kinds)) > 1:
            at = part.numbers.index(next(act[1] for act, kind in zip(acts, kinds, strict=True) if kind != kinds[0]))
            raise InvalidInput(
                f"{part.described(at, time_column)}, unlike earlier times of its cascade. "
                "Write all as numbers, all as dates with a time zone, or all as dates without"
            )
        if not acts:
            return None
        first = first_times([(node, point) for point, _, node in acts], place, self._reading.findings)
        start, sources, later = split_at_start(first)
        date, window = self._clock.date(start), self._drafts.window(part, start)
        if self._began_too_early(date):
            self.ledger.leave_out("not_observed", [number for _, number, _ in acts])
            return None
        if len(first) < len(acts):
            self._count_repeats(sorted(acts))
        events = {node: self._clock.offset(point, start) for node, point in later.items()}
        if window is not None and 0 < window < max(events.values(), default=0):
            late = {node: n for point, n, node in acts if events.get(node, 0) > window and point == first[node]}
            at, numbers = part.numbers.index(min(late.values())), list(late.values())
            cause = f"past the window of {window:g} {self._reading.unit}"
            self.ledger.leave_out("after_window", numbers, lambda: f"{part.described(at, time_column)}, {cause}")
            events = {node: offset for node, offset in events.items() if node not in late}
        fields = {"sources": sources, "events": list(events.values()), "reached": list(events)}
        return {**fields, "start": date and date.isoformat(), "window": window}

    def _leave_out(self, draft: Draft, reason: str, places: list[int], fault: str | None = None) -> None:
        part, counted = draft.part, bool(self._layout.count_column)
        harmful = [at for at in places if not counted or any(numbers[at] for numbers in draft.numbers.values())]
        described = (
            (lambda: f"{part.described(harmful[0], str(self._layout.time_column))}, {fault}") if harmful else None
        )
        self.ledger.leave_out(reason, [part.numbers[at] for at in places], described if fault else None)
        draft.drop(places)


def _flag(cell: Cell) -> bool:
    if (flag := FLAGS.get(str(cell).lower())) is None:
        raise InvalidInput("write 1 or 0, or true or false")
    return flag
