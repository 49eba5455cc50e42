"""Cascades on the calendar: the stretches of each that lie between two dates, and in each period of an answer."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray, concatenated_ranges
from reachcurve.batch import CascadeBatch
from reachcurve.errors import TooLarge
from reachcurve.model.background import seconds
from reachcurve.model.observed import watched_until
from reachcurve.model.report import Measure
from reachcurve.notices import advise
from reachcurve.planning.limits import MAX_CONTRIBUTION_PERIODS

BEFORE_IT_BEGAN = -1.0  # an age; responses may come at 0
DAY, WEEK = 86_400, 7 * 86_400

_EPOCH, _FIRST_MONDAY = datetime(1970, 1, 1), 4 * DAY
_DATES = seconds(datetime.min), seconds(datetime(9999, 12, 31))
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Stretches:
    """The outcome of `cascade` after the age `after`, up to and including `until`. Arrays: (n,)."""

    cascade: IndexArray
    after: FloatArray
    until: FloatArray
    begins: FloatArray  # the dates of the period that it counts in, by `Calendar.clock`
    ends: FloatArray

    def take(self, places: IndexArray) -> Stretches:
        return Stretches(*(each[places] for each in vars(self).values()))

    def with_outcomes(self, batch: CascadeBatch, measure: Measure) -> Stretches:
        """Without those of cascades whose responses have no values, if values are what counts."""
        known = batch.has("values") | (np.diff(batch.event_offsets) == 0) | (measure == "responses")
        return self.take(np.flatnonzero(known[self.cascade]))

    def observed(self, batch: CascadeBatch, measure: Measure) -> FloatArray:
        weights = batch["values"] if measure == "value" else np.nan_to_num(batch["counts"], nan=1.0)
        sums = np.append(0, np.nan_to_num(weights).cumsum())
        after, until = (_events_by(batch, self.cascade, ages) for ages in (self.after, self.until))
        return np.asarray(sums[until] - sums[after])


@dataclass(frozen=True)
class Calendar:
    """Dates without a zone are read on each cascade's own wall clock."""

    start: datetime | None
    end: datetime | None
    unit_seconds: float

    def clock(self, date: datetime | None) -> float:
        """In seconds, or NaN."""
        return seconds(date if date is None or self._is_zoned else date.replace(tzinfo=UTC))

    def written(self, clock: float) -> str | None:
        if not _DATES[0] <= clock <= _DATES[1]:
            return None
        return (_EPOCH + timedelta(seconds=round(clock, 3))).replace(tzinfo=UTC if self._is_zoned else None).isoformat()

    def of_periods(self, batch: CascadeBatch) -> Stretches:
        """A timeline's periods count whole, if they begin between the dates."""
        (first, last), starts, windows = self._bounds, self._starts(batch), watched_until(batch)
        ends = starts + windows * self.unit_seconds
        every = Stretches(np.arange(len(batch)), np.full(len(batch), BEFORE_IT_BEGAN), windows, starts, ends)
        return every.take(np.flatnonzero((starts >= first) & (starts < last)))

    def of_campaigns(self, batch: CascadeBatch, horizon: float, step: int | None) -> Stretches:
        """Up to the horizon, and cut into periods of `step` seconds. A count falls where its own period begins."""
        (first, last), starts, windows = self._bounds, self._starts(batch), _known_until(batch, horizon)
        ends = starts + windows * self.unit_seconds
        every = Stretches(np.arange(len(batch)), np.full(len(batch), BEFORE_IT_BEGAN), windows, starts, ends)
        if self.start is None and self.end is None and step is None:
            return every
        found = every.take(np.flatnonzero((starts < last) & (ends >= first)))
        found = replace(found, begins=np.maximum(found.begins, first), ends=np.minimum(found.ends, last))
        cuts = np.full(len(found.cascade), first), np.full(len(found.cascade), last)
        if step is not None:
            found = _in_steps(found, step)
            cuts = np.maximum(found.begins, first), np.minimum(found.ends, last)
            found = replace(found, begins=cuts[0], ends=cuts[1])
        after, until = (_age_before(batch, found, (cut - starts[found.cascade]) / self.unit_seconds) for cut in cuts)
        return replace(found, after=after, until=until).take(np.flatnonzero(until > after))

    @property
    def _is_zoned(self) -> bool:
        return any(date is not None and date.tzinfo is not None for date in (self.start, self.end))

    @property
    def _bounds(self) -> tuple[float, float]:
        return self.clock(self.start) if self.start else -np.inf, self.clock(self.end) if self.end else np.inf

    def _starts(self, batch: CascadeBatch) -> FloatArray:
        return np.array([self.clock(start) for start in batch["start"]], dtype=np.float64)


def check_periods(count: float) -> None:
    if count > MAX_CONTRIBUTION_PERIODS:
        cause = f"the cascades span more than {MAX_CONTRIBUTION_PERIODS:,} periods"
        raise TooLarge(*advise(cause, "ask for fewer with {} and {}", "start", "end"), field="by")


def _in_steps(whole: Stretches, step: int) -> Stretches:
    first, last = ((dates - _FIRST_MONDAY) // step for dates in (whole.begins, whole.ends))
    check_periods((last - first).max(initial=0))
    counts = (last - first).astype(np.int64) + 1
    begins = concatenated_ranges(first.astype(np.int64), counts) * float(step) + _FIRST_MONDAY
    return replace(whole.take(np.repeat(np.arange(len(counts)), counts)), begins=begins, ends=begins + step)


def _events_by(batch: CascadeBatch, cascades: IndexArray, ages: FloatArray) -> IndexArray:
    """The place among all of the batch's events that follows each cascade's events up to its age."""
    events = batch.cascade_of_event + 1j * batch["events"]  # complex numbers sort by their real part first
    return np.searchsorted(events, cascades + 1j * ages * (1 + 1e-12), side="right")


def _known_until(batch: CascadeBatch, horizon: float) -> FloatArray:
    """A count whose period the horizon cuts tells nothing of the part before it."""
    windows = np.fmin(watched_until(batch), horizon)
    following = _events_by(batch, np.arange(len(batch)), windows)
    last_ends = np.append(0, batch["events"])[following] * (following > batch.event_offsets[:-1])
    return np.where(batch.has("counts") & (following < batch.event_offsets[1:]), last_ends, windows)


def _age_before(batch: CascadeBatch, whole: Stretches, ages: FloatArray) -> FloatArray:
    """The age up to which outcomes fall before a date that comes at `ages`."""
    just_before = np.clip(ages * (1 - _ROUNDING), 0, whole.until)
    following = _events_by(batch, whole.cascade, just_before)
    in_a_period = batch.has("counts")[whole.cascade] & (following < batch.event_offsets[1:][whole.cascade])
    cut = np.where(in_a_period, np.append(batch["events"], 0)[following], just_before)
    return np.where(ages > 0, np.minimum(cut, whole.until), BEFORE_IT_BEGAN)
