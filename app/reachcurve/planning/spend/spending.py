"""What some amounts bring over a span, and by how much other amounts do better."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import compress

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.model.component import Activation
from reachcurve.model.intervals import Intervals, gamma_bounds
from reachcurve.model.model import PerSource, Unknown
from reachcurve.notices import Notice
from reachcurve.planning.credit import Credit, Sensitivity, Sets, overlapped
from reachcurve.planning.outlook import Campaign, caveats_of, first_values
from reachcurve.planning.results import Outlook, PeriodSplit, PlanCurve
from reachcurve.planning.spend.span import Span

_NORMAL_95 = 1.6448536269514722
_CURVE_STEPS = 12


@dataclass(frozen=True, eq=False)
class Spending:
    """The deadline and the delays count from each period's start."""

    span: Span
    deadline: float
    unknown: Unknown
    delays: PerSource
    ids: tuple[str, ...]
    amounts: FloatArray  # (n_periods, n_sources)

    def outlook(self) -> Outlook:
        model, deadline = self.span.model, self.deadline
        if self.span.periods is None:
            return self._campaign.outlook(deadline)
        influence, lower, upper, warnings = self.reach()
        ages = np.union1d(np.linspace(0, max(deadline, model.horizon), _CURVE_STEPS + 1), deadline)
        values = np.zeros(len(ages))
        for levels, _, credit in self._credits(ages):
            values += levels @ credit.totals.reshape(-1, len(ages))
        curves = (tuple((values * end / (influence or 1)).tolist()) for end in (influence or 1, lower, upper))
        curve = PlanCurve(tuple(ages.tolist()), *curves)
        return Outlook(deadline, model.measure, influence, lower, upper, self.span.baseline, None, curve, warnings)

    def reach(self) -> tuple[float, float, float, tuple[Notice, ...]]:
        """By the deadline, with its interval and its warnings."""
        if self.span.periods is None:
            curve = self._campaign.curve(self.deadline)
            return *first_values(curve), caveats_of(curve)
        value, sensitivity = self._assessed
        return value, *gamma_bounds(value, sensitivity.deviation(self._intervals) / (value or 1)), self._warnings()

    def gain_over(self, other: Spending) -> tuple[float, float, float]:
        """With its 90% interval. Errors that the two have in common cancel."""
        gain = self._assessed[0] - other._assessed[0]
        margin = _NORMAL_95 * (self._assessed[1] - other._assessed[1]).deviation(self._intervals)
        return gain, gain - margin, gain + margin

    def schedule(self) -> tuple[PeriodSplit, ...] | None:
        if (periods := self.span.periods) is None or (timeline := self.span.model.timeline) is None:
            return None
        found = []
        for period, amounts in zip(periods, self.amounts.tolist(), strict=True):
            assert period.start is not None
            assert period.window is not None
            end = period.start + timedelta(seconds=period.window * timeline.unit_seconds)
            named = dict(zip(self.ids, amounts, strict=True))
            found.append(PeriodSplit(period.start.isoformat(), end.isoformat(), period.region, named))
        return tuple(found)

    @cached_property
    def _campaign(self) -> Campaign:
        amounts = dict(zip(self.ids, self.amounts[0].tolist(), strict=True))
        return Campaign(self.span.model, list(compress(self.ids, self.amounts[0])), self.unknown, amounts, self.delays)

    @cached_property
    def _rows(self) -> IndexArray:
        return self.span.model.rows(self.ids, self.unknown)

    @property
    def _intervals(self) -> Intervals:
        return (self.span.model if self.span.region is None else self.span.regional[0]).intervals

    @cached_property
    def _assessed(self) -> tuple[float, Sensitivity]:
        value, n_rows = 0.0, self.span.model.function.n_rows
        sums = np.zeros((3, n_rows))
        for levels, sets, credit in self._credits(np.array([self.deadline])):
            value += float(levels @ credit.totals)
            for row, each in enumerate((credit.added, credit.added * np.log(sets.doses), credit.alone)):
                sums[row] += sum_by(sets.rows, each * levels[sets.set_of], n_rows)
        added, by_slope, alone = sums[:, (rows := np.flatnonzero(sums[2]))]
        overlap = overlapped(np.array([value]), alone.sum(keepdims=True)) * alone / alone.sum()
        return value, Sensitivity(rows, added, by_slope, overlap)

    def _credits(self, ages: FloatArray) -> Iterator[tuple[FloatArray, Sets, Credit]]:
        """For each region: its periods' levels, and each period at every one of the ages."""
        span, delays = self.span, np.array([self.delays.get(source, 0.0) for source in self.ids])
        all_doses = span.response.dose(span.rows(self._rows), self.amounts)
        for region, model in enumerate(span.regional):
            doses = all_doses[span.region_of == region]
            source = np.nonzero(doses)[1]
            sets = Sets(np.count_nonzero(doses, axis=1), self._rows[source], doses[doses > 0], delays[source])
            sets = sets.take(np.repeat(np.arange(len(doses)), len(ages)))
            yield span.levels[span.region_of == region], sets, Credit.of(model, sets, np.tile(ages, len(doses)))

    def _warnings(self) -> tuple[Notice, ...]:
        """Those of the period that spends most outside the amounts that were tried."""
        span, amounts = self.span, self.amounts
        outside = (amounts < span.least(self._rows)) | (amounts > span.most(self._rows))
        period, ran = int((amounts * outside).sum(axis=1).argmax()), np.flatnonzero(amounts.any(axis=0))
        model = span.regional[span.region_of[period]]
        shown = Activation(self._rows[ran], amounts=np.where(amounts[period] > 0, amounts[period], np.nan)[ran])
        return tuple(model.caveats.of(model.as_sources(shown), min(self.deadline, model.horizon)))
