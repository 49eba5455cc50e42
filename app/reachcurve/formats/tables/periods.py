"""Proposing how rows of counts and amounts add up: their periods, missing days, and running or repeated totals."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from decimal import Decimal

from reachcurve.errors import InvalidInput
from reachcurve.formats.reading import Findings
from reachcurve.formats.tables.clock import WEEKDAYS, Point
from reachcurve.formats.tables.drafts import Drafts
from reachcurve.formats.tables.proposal import Proposal
from reachcurve.formats.tables.reader import Reader
from reachcurve.formats.tables.rows import Rows
from reachcurve.formats.tables.totals import UNTIMED, Draft
from reachcurve.formats.tables.vocabulary import unit_in, words_of
from reachcurve.notices import quote, quote_some
from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.files import ReadOptions
from reachcurve.schemas.layout import as_text

_FEWEST_RISES = 3  # without a fall, before a column with no telling name looks like a running total
_RUNNING = {"cumulative", "cum", "cumul", "running", "accumulated", "ytd", "mtd", "lifetime"}


def propose_periods(proposal: Proposal, rows: Rows, stated: TimeUnit | None) -> None:
    def trial(**fields: object) -> Drafts:
        """Reads by the layout so far, and leaves no trace."""
        options = proposal.options.model_copy(update=fields)
        return Drafts(rows, replace(proposal.reading, options=options, findings=Findings()), stated)

    options = proposal.options
    if options.count_column and options.time_column:
        _period(proposal, trial)
    if proposal.options.cuts():
        _cuts(proposal, trial)
    if not proposal.exported and (options.count_column or options.amounts()):
        # Until it is known whether starts differ within a cascade, the earliest is taken.
        late = options.start_column if options.start_column != options.time_column else None
        drafts = trial(delay_column=late) if options.delay_column is None else trial()
        facts, reader = _Facts(proposal.options), Reader(drafts)
        for id, part in drafts.parts():
            if reader.admits(draft := drafts.draft(id, part)):
                reader.keep_watched(draft)
                facts.add(draft, drafts)
        facts.propose(proposal)
        proposal.ask_about(reader.ledger.faults)


def _period(proposal: Proposal, trial: Callable[..., Drafts]) -> None:
    options, drafts = proposal.options, trial(count_column=None)
    column, zero = str(options.time_column), False
    series: dict[object, set[Point | None]] = defaultdict(set)
    for part in drafts.rows.parts():
        points = drafts.clock.points(part)
        zero |= 0 in points
        if not series:  # the first rows show the step
            for id, point in zip(
                part.cells.get(options.cascade_column or "", itertools.repeat("")), points, strict=False
            ):
                series[id].add(point.replace(tzinfo=None) if isinstance(point, datetime) else point)
    points = [point for point in set().union(*series.values()) if point is not None]
    dated = any(isinstance(point, datetime) for point in points)
    if points and not proposal.has("period"):
        alike = [
            sorted(p for p in own if p is not None and isinstance(p, datetime) == dated) for own in series.values()
        ]
        choices = _likely_periods(column, [point for own in alike for point in own], alike)
        if len(choices) == 1:
            proposal.settle(period=choices[0])
        else:
            message = (
                f"it is not clear what time a row of counts covers, from column {quote(column)}; say it with period"
            )
            proposal.ask("period", "period", message, choices, column)
    options = proposal.options
    from_start = not dated and not (options.times == "absolute" or options.cuts() or options.start_column == column)
    if points and from_start and options.period != "ends" and not proposal.has("count_from"):
        if zero:
            return proposal.settle(count_from=0)
        message = f"column {quote(column)} has no 0, so 1 may be the first day or the second; pass count_from=1 or 0"
        proposal.ask("count_from", "count_from", message, ["1", "0"], column)
    return None


def _likely_periods(column: str, points: list[Point], series: list[list[Point]]) -> list[str]:
    steps = {_days(a, b) for own in series for a, b in itertools.pairwise(own)}
    weekly, words = bool(steps) and all(step % 7 == 0 for step in steps), set(words_of(column))
    weeks = ["week_ending", "week"] if words & {"end", "ending", "ends"} else ["week", "week_ending"]
    dates = [point for point in points if isinstance(point, datetime)]
    if not dates:
        if any(point % 1 for point in points if isinstance(point, Decimal)):
            return ["ends", "unit"]
        if weekly and unit_in(column) in ("days", None):
            return [*weeks, "ends", "unit"]
        return ["unit"] if min(steps, default=1) == 1 or unit_in(column) else ["unit", "ends"]
    if any(date.time() != time() for date in dates):
        hourly = all(date.minute == date.second == 0 for date in dates) and min(steps, default=1) < 0.9
        return ["hour", "day", "ends"] if hourly else ["day", "hour", "week", "ends"]
    if "week" in words and all(step % 7 == 0 for step in steps):
        return weeks[:1]
    if all(date.day == 1 for date in dates) and (steps or "month" in words):
        return ["month"] if "month" in words else ["month", "day"]
    if min(steps, default=0) >= 28 and all(step % 7 for step in steps):
        return ["month", "day"]
    return [*weeks, "day"] if weekly else ["day"]


def _days(earlier: Point, later: Point) -> float:
    step = later - earlier  # type: ignore[operator]
    return float(step) if isinstance(step, Decimal) else step.total_seconds() / 86_400


def _cuts(proposal: Proposal, trial: Callable[..., Drafts]) -> None:
    options = proposal.options
    period = (options.period or "day").removesuffix("_ending") if options.count_column else "day"
    fitting = [period] if period in ("week", "month") else [] if period == "ends" else ["week", "day", "month"]
    if not options.time_column or not fitting or options.running_totals or options.node_column:
        cause = "sources, and a time column of single responses, days, weeks or months, without running totals"
        raise InvalidInput(f"cascade_period needs {cause}", field="cascade_period")
    asked = [question for question in proposal.questions if question.parameter == "cascade_period"]
    if asked:
        asked[0].choices = fitting
        proposal.settle(cascade_period=fitting[0])
    elif options.cascade_period not in fitting:
        raise InvalidInput(f"a row covers a {period}, so pass cascade_period={period}", field="cascade_period")
    first = trial().extent[0]
    if proposal.options.cascade_period == "week" and isinstance(first, datetime) and not proposal.has("week_starts"):
        proposal.settle(week_starts=WEEKDAYS[first.weekday()])


@dataclass
class _Facts:
    """What the cascades show, all taken together."""

    layout: ReadOptions
    rises: Counter[str] = field(default_factory=Counter)
    falling: set[str] = field(default_factory=set)
    repeating: set[str] = field(default_factory=set)
    differing: set[str] = field(default_factory=set)
    gap: str | None = None
    late_start: bool = False
    late_source: str | None = None

    def add(self, draft: Draft, drafts: Drafts) -> None:
        layout = self.layout
        for column in draft.numbers:
            of_source = column in layout.amounts()
            if column not in self.differing and (layout.count_column or of_source):
                for items in draft.filled(column, draft.sources if of_source else draft.spans).values():
                    numbers = {number for number, _ in items}
                    if len(items) > 1 and any(numbers):
                        (self.differing if len(numbers) > 1 else self.repeating).add(column)
            if layout.count_column and column not in self.falling:
                for series in draft.series(column).values():
                    steps = [b[1] - a[1] for a, b in itertools.pairwise(series) if a[0] != UNTIMED]
                    self.rises[column] += sum(step > 0 for step in steps)
                    self.falling.update([column] if min(steps, default=0) < 0 else ())
        if not layout.count_column:
            return
        uncounted = max(draft.spans, default=UNTIMED) == UNTIMED
        if drafts.by_periods and self.gap is None and (uncounted or draft.gaps(layout.count_column)):
            self.gap = f"cascade {quote(draft.id)} has no count for some of its days"
        if layout.delay_column is None and not self.late_start:
            if layout.start_column not in (None, "", layout.time_column):
                self.late_start = len(set(draft.part.cells[str(layout.start_column)]) - {""}) > 1
            if self.late_source is None and drafts.by_periods:
                began = draft.first_rows(layout)
                if len(set(began.values())) > 1 or (any(began.values()) and layout.cuts()):
                    self.late_source = f"{quote(max(began, key=began.__getitem__))} in cascade {quote(draft.id)}"

    def propose(self, proposal: Proposal) -> None:
        layout = self.layout
        named = [name for name in self.rises if _RUNNING & set(words_of(name))]
        rising = [name for name, rises in self.rises.items() if rises >= _FEWEST_RISES and name not in self.falling]
        if (
            (running := [*dict.fromkeys([*named, *rising])])
            and not proposal.has("running_totals")
            and not layout.cuts()
        ):
            message = (
                f"the numbers in {quote_some(running)} look like totals so far, not each day's own. "
                f"Pass running_totals={as_text(running)}, or an empty one"
            )
            likely = [name for name in running if name in named or layout.count_column in running]
            proposal.ask(
                "running_totals", "running_totals", message, [as_text(likely), as_text(running), ""], running[0]
            )
        if (repeated := sorted(self.repeating - self.differing)) and not proposal.has("repeated_totals"):
            message = (
                f"rows that belong together have the same number in {quote_some(repeated)}, which may be one total, "
                f"repeated. Pass repeated_totals={as_text(repeated)}, or an empty one to add the rows up"
            )
            # Beside daily counts, an amount that never changes is more often a daily budget.
            likely = [name for name in repeated if not (layout.count_column and name in layout.amounts())]
            choices = [as_text(likely), as_text(repeated), *(as_text([name]) for name in repeated), ""]
            proposal.ask("repeated_totals", "repeated_totals", message, choices, repeated[0])
        if (
            self.gap
            and not proposal.has("missing_days")
            and layout.count_column not in (proposal.options.running_totals or ())
        ):
            message = f"{self.gap}. Pass missing_days=zero if nothing came then, or unknown to end a cascade there"
            proposal.ask("missing_days", "missing_days", message, ["zero", "unknown"], layout.time_column)
        if self.late_start:
            message = (
                f"column {quote(layout.start_column)} differs within a cascade, so it may be each source's first day. "
                f"Pass delay_column={layout.start_column}"
            )
            proposal.ask("delays", "delay_column", message, [str(layout.start_column)], layout.start_column)
        elif self.late_source:
            message = (
                f"some sources begin later than their cascade, such as {self.late_source}. Pass "
                f"delay_column={layout.time_column} to start each on its first row with an amount, or an empty one"
            )
            proposal.ask("delays", "delay_column", message, [str(layout.time_column), ""], layout.time_column)
