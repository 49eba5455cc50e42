"""Lift tests. Each is one more observation: the outcome in its time, less that with its source off."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.errors import InvalidInput
from reachcurve.figures import about
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.settings import Experiment
from reachcurve.learning.timeline.history import History
from reachcurve.learning.timeline.response import Response
from reachcurve.model.background import seconds
from reachcurve.notices import quote

_SUREST = 0.01  # of a lift, and its square of a step's outcome: the model is no more exact than that


def tests_of(experiments: Sequence[Experiment], table: CascadeTable, history: History) -> list[Test]:
    """Refuses an experiment that the data does not hold."""
    ids, regions, tests = [table.source_ids[row] for row in history.sources], table.circumstances.region_ids, []
    for index, each in enumerate(experiments):
        places = tuple(place for place, region in enumerate(regions) if each.region in (None, region))
        start, end = (seconds(datetime.fromisoformat(date)) for date in (each.start, each.end))
        test = Test(
            ids.index(each.source) if each.source in ids else -1,
            places,
            start,
            end,
            each.lift / table.worth,
            each.standard_error / table.worth,
        )
        if cause := _fault(test, each, history):
            raise InvalidInput(f"experiments[{index}]: {cause}", code="experiment_outside_data", field="experiments")
        tests.append(test)
    return tests


def _fault(test: Test, given: Experiment, history: History) -> str | None:
    if test.source < 0:
        return f"{quote(given.source)} never ran in the data; check the spelling"
    if not test.regions:
        return f"the data has no region {quote(given.region)}; check the spelling"
    tracks, slack = [history.tracks[region] for region in test.regions], history.calendar.slack
    first, last = min(each.starts[each.cascades >= 0][0] for each in tracks), max(each.ends[-1] for each in tracks)
    if test.start < first - slack or test.end > last + slack:
        span = " to ".join(f"{history.calendar.date(each):%F}" for each in (first, last))
        return f"{given.start} to {given.end} is not within the data, which goes from {span}"
    ran = [each.amounts[:, test.source] * (each.cascades >= 0) for each in tracks]
    if not np.concatenate(ran) @ np.concatenate([test.share(each.starts, each.windows, history) for each in tracks]):
        return (
            f"the data shows no spend on {quote(given.source)} from {given.start} to {given.end}. "
            "Give dates and a region in which it ran, and the lift over what would have come with it off"
        )
    inside = np.concatenate([test.share(each.ends - each.durations, each.durations, history) for each in tracks])
    outcomes = np.concatenate([np.where(each.known, each.outcomes, each.outcomes.max()) for each in tracks])
    if abs(test.value) > inside @ outcomes:
        return f"its lift of {about(given.lift)} is more than all that came in that time; give it in the outcome's unit"
    return None


@dataclass(frozen=True)
class Test:
    """An experiment in the fit's own terms."""

    source: int
    regions: tuple[int, ...]
    start: float
    end: float
    value: float
    error: float

    def lift(self, history: History, responses: Sequence[Response]) -> Lift:
        parts = []
        for region in self.regions:
            whole = responses[region]
            inside = self.share(whole.track.starts, whole.track.windows, history)
            if not (touched := np.flatnonzero(inside)).size:
                continue
            # A part of a period loses its share of what the whole would, and leaves that share of the carry-over.
            begun = inside[touched[0]]
            for first, weight in ((touched[0], begun), (touched[0] + 1, 1 - begun)):
                if not weight or first > touched[-1]:
                    continue
                periods = slice(first, touched[-1] + 1)
                on = whole.track.take(periods)
                off = replace(on, amounts=on.amounts * (np.arange(on.amounts.shape[1]) != self.source))
                pair = (Response(history, whole.layout, region, each, whole.features[periods]) for each in (on, off))
                shares = self.share(on.ends - on.durations, on.durations, history)
                parts.append((region, shares * np.where(on.period_of + first > touched[0], weight, 1), *pair))
        error = max(self.error, _SUREST * abs(self.value), _SUREST**2 * history.rates[list(self.regions)].sum())
        return Lift(self.source, self.value, error, parts)  # type: ignore[arg-type]

    def share(self, starts: FloatArray, lengths: FloatArray, history: History) -> FloatArray:
        """Of each stretch of time, inside the test's. A few hours of a longer one are only a time zone."""
        inside = np.clip(np.minimum(starts + lengths, self.end) - np.maximum(starts, self.start), 0, lengths)
        slack = np.minimum(history.calendar.slack, lengths / 2)
        return np.where(inside < slack, 0.0, np.where(inside > lengths - slack, 1.0, inside / lengths))


@dataclass(frozen=True)
class Lift:
    source: int
    value: float
    error: float
    parts: list[tuple[int, FloatArray, Response, Response]]  # a region, its cells' shares, and the source on and off

    def expected(self, weights: FloatArray) -> float:
        return sum(
            float(shares @ (on.expected(weights[region]).added - off.expected(weights[region]).added))
            for region, shares, on, off in self.parts
        )

    def loss(self, weights: FloatArray) -> float:
        return ((self.value - self.expected(weights)) / self.error) ** 2 / 2

    def rows(self, weights: FloatArray) -> Iterator[tuple[int, FloatArray, float]]:
        """Each region's row of the Jacobian, and its residual: the miss is shared as the lift is."""
        lifts, rows = [], []
        for region, shares, on, off in self.parts:
            ran, stopped = on.expected(weights[region], True), off.expected(weights[region], True)
            lifts.append(max(float(shares @ (ran.added - stopped.added)), 1e-9 * self.error))
            rows.append(shares @ (ran.jacobian - stopped.jacobian))
        for (region, *_), lift, row in zip(self.parts, lifts, rows, strict=True):
            root = np.sqrt(lift / sum(lifts))
            yield region, row / (self.error * root), root * (self.value - sum(lifts)) / self.error
