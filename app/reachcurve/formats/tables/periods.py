"""Proposing how rows of counts and amounts add up: their periods, missing days, and running or repeated totals."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import polars as pl

from reachcurve.arrays import FloatArray
from reachcurve.errors import InvalidInput
from reachcurve.formats.grid import ROW, Part, factorized
from reachcurve.formats.reading import Findings
from reachcurve.formats.tables.clock import POINT, WEEKDAYS, Points, exactly, is_date, is_given, kinds, order
from reachcurve.formats.tables.drafts import NUMBER, SPAN, Draft, Drafts
from reachcurve.formats.tables.proposal import Proposal
from reachcurve.formats.tables.reader import Reader
from reachcurve.formats.tables.rows import Rows
from reachcurve.formats.tables.vocabulary import unit_in, words_of
from reachcurve.notices import advise, quote, quote_some
from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.files import ReadOptions
from reachcurve.schemas.layout import as_text

_FEWEST_RISES = 3  # without a fall, before a column with no telling name looks like a running total
_FEWEST_DAYS, _FAR_DAYS = 12, 150  # to tell that a date lies far from them, and how far that is at least
_A_MONDAY = "2001-01-01"
_MANY = 10  # responses in a period, next to which none would be no chance
_USUAL_ZONES = ("Europe/London", "Europe/Berlin", "America/New_York", "America/Chicago", "America/Los_Angeles")
_RUNNING = {"cumulative", "cum", "cumul", "running", "accumulated", "ytd", "mtd", "lifetime"}


def propose_periods(proposal: Proposal, rows: Rows, stated: TimeUnit | None) -> None:
    def trial(**fields: object) -> Drafts:
        """Reads by the layout so far, and leaves no trace."""
        options = proposal.options.model_copy(update=fields)
        return Drafts(rows, replace(proposal.reading, options=options, findings=Findings()), stated)

    options = proposal.options
    if options.count_column and options.time_column:
        _period(proposal, trial)
        _far_dates(proposal, rows, trial())
    if proposal.options.cuts():
        _cuts(proposal, trial)
    if not proposal.exported and (options.count_column or options.amounts()):
        if not proposal.has("repeated_rows") and options.count_column:
            _repeated_rows(proposal, trial())
        # Until it is known whether starts differ within a cascade, the earliest is taken.
        late = options.start_column if options.start_column != options.time_column else None
        drafts = trial(delay_column=late) if options.delay_column is None else trial()
        facts, reader = _Facts(proposal.options), Reader(drafts)
        for draft in reader.watched():
            facts.add(draft, drafts)
        facts.propose(proposal)
        if options.amount_column:
            _free_sources(proposal, drafts, facts.unpaid - facts.paid, facts.paid)
        proposal.ask_about(reader.ledger.faults)


def _period(proposal: Proposal, trial: Callable[..., Drafts]) -> None:
    options, drafts = proposal.options, trial(period="day")
    column, parts = str(options.time_column), drafts.rows.parts()
    # The first rows show the step.
    if (part := next(parts, None)) is None or not (given := is_given(points := drafts.clock.times(part))).any():
        return
    dated = is_date(points).any()
    if not proposal.has("period"):
        ids = factorized(part.cells(options.cascade_column))[1] if options.cascade_column else np.zeros(len(part))
        alike = given & (is_date(points) == dated)
        if _days_of_another_zone(proposal, points[alike], _steps(ids[alike], points[alike])):
            points = trial(period="day").clock.times(part)
        choices = _likely_periods(column, points[alike], _steps(ids[alike], points[alike]))
        if len(choices) == 1:
            proposal.settle(period=choices[0])
        else:
            cause = f"it is not clear what time a row of counts covers, from column {quote(column)}"
            proposal.ask("period", "period", choices, advise(cause, "say it with {}", "period"), column)
    options = proposal.options
    from_start = not dated and not (options.times == "absolute" or options.cuts() or options.start_column == column)
    if from_start and options.period != "ends" and not proposal.has("count_from"):
        if 0 in points["number"] or any(0 in drafts.clock.times(part)["number"] for part in parts):
            proposal.settle(count_from=0)
        else:
            cause = f"column {quote(column)} has no 0, so 1 may be the first day or the second"
            worded = advise(cause, "pass {} or {}", "count_from=1", "count_from=0")
            proposal.ask("count_from", "count_from", ["1", "0"], worded, column)


def _days_of_another_zone(proposal: Proposal, points: Points, steps: FloatArray) -> bool:
    """Databases write the midnights of a user's days in UTC, where they fall on the day before."""
    if proposal.has("time_zone") or not len(steps) or steps.min() < 0.9 or (kinds(points) != 2).any():
        return False
    if (points["wall"] == points["wall"].astype("M8[D]")).all():
        return False
    moments = [datetime.fromtimestamp(instant / 1e6, UTC) for instant in np.unique(order(points))[:400].tolist()]
    for name in [*_USUAL_ZONES, *sorted(available_timezones())]:
        if all(moment.astimezone(ZoneInfo(name)).time() == time() for moment in moments):
            column = proposal.options.time_column
            cause = f"the times in column {quote(column)} are all midnight in another time zone, such as {name}"
            proposal.ask(
                "time_zone", "time_zone", [name, "UTC"], advise(cause, "Give yours with {}", "time_zone"), column
            )
            return True
    return False


def _far_dates(proposal: Proposal, rows: Rows, drafts: Drafts) -> None:
    """A mistyped year would make every campaign seem to have been watched for years."""
    days: Counter[int] = Counter()
    for part in rows.parts():
        found, counts = np.unique(_days(drafts, part), return_counts=True)
        days.update({day: n for day, n in zip(found.tolist(), counts.tolist(), strict=True) if day == day})
    if len(days) < _FEWEST_DAYS:
        return
    ordered, few = np.array(sorted(days)), max(1, len(days) // 50)
    first, last = ordered[few], ordered[-1 - few]
    margin = max(_FAR_DAYS, last - first, 10 * np.median(np.diff(ordered)))
    far = ordered[(ordered < first - margin) | (ordered > last + margin)]
    if 0 < sum(days[day] for day in far) <= max(3, days.total() // 100):
        rows.far_dates = [n for part in rows.parts() for n in part.numbers[np.isin(_days(drafts, part), far)].tolist()]


def _days(drafts: Drafts, part: Part) -> FloatArray:
    """Since 1970, or NaN."""
    dates = drafts.clock.times(part)["wall"]
    return np.where(np.isnat(dates), np.nan, dates.astype("M8[D]").astype(np.int64))


def _repeated_rows(proposal: Proposal, drafts: Drafts) -> None:
    """Exports that overlap have some periods twice. If most come several times, the rows are their parts."""
    n_rows = n_repeated = n_copies = first = 0
    for part in drafts.parts():
        repeated = drafts.repeated(part)
        n_rows, n_repeated = n_rows + len(part), n_repeated + int(repeated.sum())
        if repeated.any():
            n_copies += len(part) - part.frame.drop(ROW).n_unique()
            first = first or int(part.numbers[repeated.argmax()])
    if n_repeated and (n_copies >= n_repeated or n_repeated <= n_rows / 2):
        cause = (
            f"{n_repeated:,} of the rows, such as {proposal.table.place(first)}, have the same period and source as a "
            f"later one, and {min(n_copies, n_repeated):,} of those the same numbers too"
        )
        advice = "Pass {} if a period came twice, or {} if the rows are its parts"
        worded = advise(cause, advice, "repeated_rows=last", "repeated_rows=add")
        # A list of orders has no spend, and its rows share a day by chance.
        twice = n_copies >= n_repeated or (proposal.options.amounts() and n_repeated <= n_rows / 3)
        proposal.ask("repeated_rows", "repeated_rows", ["last", "add"][:: 1 if twice else -1], worded)


def _free_sources(proposal: Proposal, drafts: Drafts, unpaid: set[str], paid: set[str]) -> None:
    """A source that never costs anything is a free channel. That is remembered, as next week's table may be too short
    to tell one from a channel that paused."""
    for draft in drafts.each() if unpaid else ():  # also in the rows that are left out
        unpaid -= set(draft.amounts.filter(NUMBER != 0)["source"].unique())
    known = proposal.options.free_sources
    proposal.settle(free_sources=sorted(unpaid if known is None else set(known) - paid))
    if known is not None and (paused := sorted(unpaid - set(known))):
        worded = advise(
            "it has no amount above 0, so it did not run", "If it is free, name it with {}.", "free_sources"
        )
        proposal.reading.findings.add("idle_source", f"source {quote(paused[0])}", worded, len(paused))


def _steps(ids: FloatArray, points: Points) -> FloatArray:
    """The different distances from a cascade's time to its next, in days if they are dates."""
    dated = is_date(points).any()
    times = pl.DataFrame({"id": ids, "time": points["wall"].astype(np.int64) if dated else points["number"]})
    pairs = times.unique().sort("id", "time").with_columns(before=pl.col("time").shift().over("id")).drop_nulls()
    steps = exactly(pairs["time"].cast(pl.Float64).to_numpy(), pairs["before"].cast(pl.Float64).to_numpy())
    return np.unique(steps / 86_400e6 if dated else steps)


def _likely_periods(column: str, points: Points, steps: FloatArray) -> list[str]:
    weekly, words = len(steps) > 0 and (steps % 7 == 0).all(), set(words_of(column))
    weeks = ["week_ending", "week"] if words & {"end", "ending", "ends"} else ["week", "week_ending"]
    least, dates = steps.min() if len(steps) else None, points["wall"]
    if not is_date(points).any():
        if (points["number"] % 1).any():
            return ["ends", "unit"]
        if weekly and unit_in(column) in ("days", None):
            return [*weeks, "ends", "unit"]
        return ["unit"] if least in (None, 1) or unit_in(column) else ["unit", "ends"]
    if (dates != dates.astype("M8[D]")).any():
        hourly = (dates == dates.astype("M8[h]")).all() and (least or 1) < 0.9
        return ["hour", "day", "ends"] if hourly else ["day", "hour", "week", "ends"]
    if "week" in words and (steps % 7 == 0).all() and (least is None or least == 7 or len(dates) < _FEWEST_DAYS // 2):
        return weeks[:1]
    firsts, lasts = ((days == days.astype("M8[M]")).all() for days in (dates, dates + np.timedelta64(1, "D")))
    days = np.unique(dates)
    regular = len(days) >= _FEWEST_DAYS // 2 and np.mean(np.diff(days) < 1.5 * np.diff(days).min()) >= 0.9
    same_day = len(np.unique(dates - dates.astype("M8[M]"))) == 1 and len(np.unique(dates)) > 2
    if (firsts or lasts or same_day) and (least or words & {"month", "quarter"}):
        months = round((least or 0) / 30.4) or 3 * ("quarter" in words)
        period = "year" if months >= 12 else {3: "quarter", 6: "half_year"}.get(months, "month")
        if period == "month":
            return (
                ["month"]
                if "month" in words
                else ["until_next", "month"]
                if months > 1 and regular
                else ["month", "day"]
            )
        return [f"{period}_ending" if lasts else period, "month", "day"]
    if weekly and least in (14, 28) and not (steps % least).any():
        return [
            *(["four_weeks"] if least == 28 else [week.replace("week", "fortnight") for week in weeks]),
            *weeks,
            "day",
        ]
    if 28 <= (least or 0) <= 31 and (steps % 7).all():
        return ["month", "day"]
    if regular and least not in (None, 1, 7):  # such as ten days, half a month, or months of four and five weeks
        return ["until_next", *(weeks if weekly else []), "day"]
    return [*weeks, "day"] if weekly else ["day"]


def _cuts(proposal: Proposal, trial: Callable[..., Drafts]) -> None:
    options = proposal.options
    period = (options.period or "day").removesuffix("_ending") if options.count_column else "day"
    fitting = ["week", "day", "month"] if period in ("hour", "day", "unit") else [] if period == "ends" else [period]
    if period == "unit" and (unit := (options.units or {}).get(str(options.time_column))) in ("months", "years"):
        fitting = [str(unit).removesuffix("s")]
    if not options.time_column or not fitting or options.running_totals or options.node_column:
        cause = "only a table of sources with a time for each row, and without running totals, can be cut into periods"
        raise InvalidInput(*advise(cause, "leave out {}", "cascade_period"), field="cascade_period")
    asked = [question for question in proposal.questions if question.parameter == "cascade_period"]
    if asked:
        asked[0].choices = fitting
        proposal.settle(cascade_period=fitting[0])
    elif options.cascade_period not in fitting:
        worded = advise(f"a row covers a {period}", "pass {}", f"cascade_period={period}")
        raise InvalidInput(*worded, field="cascade_period")
    first = trial().extent[0]
    numbered = options.count_column and not is_date(trial().clock.dated(np.array([first], POINT))).any()
    if numbered and not proposal.has("zero_date") and not proposal.remembered_header:
        cause = f"column {quote(options.time_column)} only numbers the periods, but a baseline and seasons need dates"
        worded = advise(cause, "Give the date of number 0 with {}; any date serves if none is known", "zero_date")
        if proposal.questions:
            proposal.ask("zero_date", "zero_date", [_A_MONDAY], worded, options.time_column)
        proposal.settle(zero_date=proposal.options.zero_date or _A_MONDAY)
    if proposal.options.cascade_period == "week" and is_date(first) and not proposal.has("week_starts"):
        proposal.settle(week_starts=WEEKDAYS[first["wall"].item().weekday()])


@dataclass
class _Facts:
    """What the cascades show, all taken together."""

    layout: ReadOptions
    rises: Counter[str] = field(default_factory=Counter)
    falling: set[str] = field(default_factory=set)
    repeating: set[str] = field(default_factory=set)
    differing: set[str] = field(default_factory=set)
    paid: set[str] = field(default_factory=set)  # the sources that have an amount above 0
    unpaid: set[str] = field(default_factory=set)  # and those that have one of 0
    gap: str | None = None
    gap_is_unknown: bool = False  # whether a row stands there, and does not say 0 as others do
    missing_amount: str | None = None
    n_periods: int = 0  # with responses
    n_unvalued: int = 0
    late_start: bool = False
    late_source: str | None = None

    def add(self, draft: Draft, drafts: Drafts) -> None:
        layout = self.layout
        for column in drafts.quantities:
            self._add_numbers(draft, column)
        if layout.amount_column:
            for source, is_paid in draft.amounts.select("source", NUMBER != 0).unique().rows():
                (self.paid if is_paid else self.unpaid).add(source)
        for column in layout.amounts():
            if not self.missing_amount and (marked := draft.marked(column)).height:
                self.missing_amount = draft.part.described(marked["at"][0], column)
        if not layout.count_column:
            return
        self._add_missing(draft, layout.count_column)
        if drafts.by_periods and self.gap is None:
            timed = draft.any(draft.rows.drop_nulls("end"))
            if (lacking := draft.kept & (~timed | draft.any(draft.gaps(layout.count_column, timed)))).any():
                self.gap = f"campaign {quote(draft.ids[lacking.argmax()])} has no count for some of its days"
        if layout.delay_column is None and not self.late_start:
            if layout.start_column and layout.start_column != layout.time_column:
                starts = draft.rows.select("cascade", cell=draft.part.cells(layout.start_column)[draft.rows["at"]])
                self.late_start = starts.filter(pl.col("cell") != "").unique()["cascade"].is_duplicated().any()
            if self.late_source is None and drafts.by_periods:
                usual = 0 if layout.cuts() else pl.col("begin").min().over("cascade")
                late = draft.first_rows().filter(pl.col("begin") > usual)
                if late.height:
                    cascade, source, _ = late.sort("cascade", "begin", descending=[False, True]).row(0)
                    self.late_source = f"{quote(source)} in campaign {quote(draft.ids[cascade])}"

    def _add_missing(self, draft: Draft, column: str) -> None:
        count, timed = pl.col(Part.key(column)), draft.rows.drop_nulls("end")
        blank_beside_zeros = timed.select(count.is_null().any() & (count == 0).any()).item()
        self.gap_is_unknown |= bool(blank_beside_zeros or draft.marked(column).height)
        if self.layout.cuts():  # where every period brings many, one without a count did not bring none
            periods = draft.filled(column).group_by("cascade", *SPAN).agg(NUMBER.sum())
            self.gap_is_unknown |= bool(periods.select(NUMBER.quantile(0.05) >= _MANY).item())
        if (values := self.layout.value_column) and values != column:
            periods = timed.group_by("cascade", *SPAN).agg(count.sum(), valued=pl.col(Part.key(values)).count() > 0)
            periods = periods.filter(count > 0, pl.col("valued").any().over("cascade"))
            self.n_periods += periods.height
            self.n_unvalued += periods.filter(~pl.col("valued")).height

    def _add_numbers(self, draft: Draft, column: str) -> None:
        of_source = column in self.layout.amounts()
        if column not in self.differing and (self.layout.count_column or of_source):
            together = draft.filled(column).group_by("cascade", *(["list"] if of_source else SPAN))
            groups = together.agg(pl.len(), least=NUMBER.min(), most=NUMBER.max()).filter(pl.col("len") > 1)
            if (groups["least"] != groups["most"]).any():
                self.differing.add(column)
            elif (groups["most"] != 0).any():
                self.repeating.add(column)
        if self.layout.count_column and column not in self.falling:
            series = draft.series(column)
            follows = (
                (pl.col("cascade").diff() == 0) & (pl.col("list").diff() == 0) & pl.col("end").shift().is_not_null()
            )
            steps = series.select(NUMBER.diff().filter(follows)).to_series()
            self.rises.update({column: int((steps > 0).sum())} if series.height else {})
            self.falling.update([column] if (steps < 0).any() else ())

    def propose(self, proposal: Proposal) -> None:
        layout = self.layout
        named = [name for name in self.rises if _RUNNING & set(words_of(name))]
        rising = [name for name, rises in self.rises.items() if rises >= _FEWEST_RISES and name not in self.falling]
        running = [*dict.fromkeys([*named, *rising])]
        if running and not proposal.has("running_totals") and not layout.cuts():
            cause = f"the numbers in {quote_some(running)} look like totals so far, not each day's own"
            worded = advise(cause, "Pass {}, or an empty one", f"running_totals={as_text(running)}")
            likely = [name for name in running if name in named or layout.count_column in running]
            proposal.ask(
                "running_totals", "running_totals", [as_text(likely), as_text(running), ""], worded, running[0]
            )
        if (repeated := sorted(self.repeating - self.differing)) and not proposal.has("repeated_totals"):
            cause = f"rows that belong together have the same number in {quote_some(repeated)}, which may be one total"
            worded = advise(
                cause, "Pass {}, or an empty one to add the rows up", f"repeated_totals={as_text(repeated)}"
            )
            # Beside daily counts, an amount that never changes is more often a daily budget.
            likely = [name for name in repeated if not (layout.count_column and name in layout.amounts())]
            choices = [as_text(likely), as_text(repeated), *(as_text([name]) for name in repeated), ""]
            proposal.ask("repeated_totals", "repeated_totals", choices, worded, repeated[0])
        if (
            self.gap
            and not proposal.has("missing_days")
            and layout.count_column not in (proposal.options.running_totals or ())
        ):
            advice = "Pass {} if nothing came then, or {} to end a campaign there"
            worded = advise(self.gap, advice, "missing_days=zero", "missing_days=unknown")
            proposal.ask(
                "missing_days",
                "missing_days",
                ["zero", "unknown"][:: -1 if self.gap_is_unknown else 1],
                worded,
                layout.time_column,
            )
        if self.missing_amount and not proposal.has("missing_amounts"):
            advice = "Pass {} if its source ran all the same, or {} if it did not"
            cause = f"{self.missing_amount}, so that amount is missing"
            worded = advise(cause, advice, "missing_amounts=unknown", "missing_amounts=zero")
            proposal.ask("missing_amounts", "missing_amounts", ["unknown", "zero"], worded)
        if (
            self.n_unvalued
            and not proposal.has("missing_values")
            and layout.value_column not in (proposal.options.running_totals or ())
        ):
            cause = f"{self.n_unvalued:,} periods have responses, but nothing in column {quote(layout.value_column)}"
            advice = "Pass {} if they were worth as much as the others of their campaign, or {}"
            worded = advise(cause, advice, "missing_values=typical", "missing_values=zero")
            choices = ["typical", "zero"][:: 1 if self.n_unvalued < self.n_periods / 2 else -1]
            proposal.ask("missing_values", "missing_values", choices, worded, layout.value_column)
        if self.late_start:
            cause = (
                f"column {quote(layout.start_column)} differs within a campaign, so it may be each source's first day"
            )
            worded = advise(cause, "Pass {}", f"delay_column={layout.start_column}")
            proposal.ask("delays", "delay_column", [str(layout.start_column)], worded, layout.start_column)
        elif self.late_source:
            cause = f"some sources begin later than their campaign, such as {self.late_source}"
            advice = "Pass {} to start each on its first row with an amount, or an empty one"
            worded = advise(cause, advice, f"delay_column={layout.time_column}")
            proposal.ask("delays", "delay_column", [str(layout.time_column), ""], worded, layout.time_column)
