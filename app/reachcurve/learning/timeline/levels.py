"""From a fit to the levels that a model serves: of its own periods, and of the coming ones."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.timeline.curves import region_errors
from reachcurve.learning.timeline.fitting import Fit
from reachcurve.learning.timeline.history import Track
from reachcurve.learning.timeline.response import Response
from reachcurve.model.dose import dose
from reachcurve.model.timeline.calendar import WEEK, YEAR
from reachcurve.model.timeline.timeline import Crowd, Periods, Regions, Timeline

_COMING, _MOST_COMING = 1.3 * YEAR, 800  # the trend has stopped a whole year before their end
_LATELY, _FEWEST_LATELY = 13 * WEEK, 8  # over which the context is usual


@dataclass(frozen=True)
class Levels:
    """`causes` is the fit that knows the sources' errors, and `fit` has the same sources and the levels."""

    table: CascadeTable
    causes: Fit
    fit: Fit
    widening: float  # of all variances of outcomes

    @cached_property
    def today(self) -> FloatArray:
        """(n_regions, 2): the coming year's average level of the baseline and of the sources, in the measure a step."""
        return np.array([today for today, _ in self._regions])

    def timeline(self, crowd: Crowd, whole: bool) -> Timeline:
        fit, table, parts = self.fit, self.table, [periods for _, periods in self._regions]
        rows = [self._of_region(region) for region in range(len(parts))]
        regions = Regions(
            self.today / self.today.mean(axis=0), **{name: np.array([row[name] for row in rows]) for name in rows[0]}
        )
        joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return Timeline(
            calendar=fit.history.calendar,
            unit_seconds=fit.history.unit,
            region_ids=json.dumps(table.circumstances.region_ids),
            crowd=crowd,
            by_region=regions,
            periods=Periods(np.cumsum([0, *(len(part["starts"]) for part in parts)]), **joined),
            context=table.circumstances.columns,
            follows_context=self._follows_context,
            week=self._week / self._week.mean() if len(self._week) else self._week,
            noise_power=fit.noise.power,
            drift=self.widening * fit.spread("walk", 0),
            luck=self.widening * fit.spread("luck", 0),
            whole=whole,
            value=table.worth / table.unit,
        )

    @property
    def _week(self) -> FloatArray:
        return np.exp(self.fit.weights[0, self.fit.layout.places["week"]])

    @property
    def _follows_context(self) -> float:
        return float(self.fit.layout.following(self.fit.weights[0])[1])

    @cached_property
    def _regions(self) -> list[tuple[FloatArray, dict[str, Any]]]:
        calibrations = self.fit.calibrations()
        return [self._periods(region, *calibrations) for region in range(len(self.fit.history.tracks))]

    def _periods(self, region: int, of_coming: float, of_past: float) -> tuple[FloatArray, dict[str, Any]]:
        """The region's levels today, and its fields of `Periods`."""
        fit, history, layout, track = self.fit, self.fit.history, self.fit.layout, self.fit.history.tracks[region]
        weights, recorded, usual = fit.lasting(region), track.cascades >= 0, self._usual_context(track)
        coefficients = weights[:, None] * layout.powers(weights)
        unusual = (track.context[recorded] - usual) @ layout.summing("context") @ weights
        past = fit.responses[region].features[recorded] @ coefficients - np.outer(unusual, [1, self._follows_context])
        # What came of periods that were never recorded would have come without the recorded ones.
        found = fit.responses[region].expected(weights)
        anyway, unrecorded = (
            sum_by(track.period_of, each, 0) for each in (found.cells - found.added, found.unrecorded)
        )
        past[:, 0] += fit.has_baseline * np.log1p(unrecorded / anyway)[recorded]

        starts, features, doubts = self._coming(region, usual)
        coming = features @ coefficients
        today = np.exp(coming[: max(round(YEAR / history.calendar.period), 1)]).mean(axis=0)
        sources, situations = fit.sources, self._follows_context * unusual + track.log_sizes[recorded]
        periods = {
            "recorded": np.repeat([True, False], [len(past), len(coming)]),
            "starts": np.append(track.starts[recorded], starts),
            "doubts": self.widening * np.append(np.full(len(past), doubts[0]), doubts),
            "logs": np.vstack([past + np.log(of_past / of_coming), coming]) - np.log(today),
            "situations": np.append(situations, np.zeros(len(coming))),
            "doses": self._for_rows(dose(track.amounts[recorded], sources.exponents, sources.saturations)),
        }
        if track.delays is not None:
            periods["delays"] = self._for_rows(track.delays[recorded] / history.unit)
        week = self._week.mean() if len(self._week) else 1
        return self.table.worth * of_coming * history.rates[region] * week * today, periods

    def _coming(self, region: int, context: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The starts, features and relative variances of the periods after a region's last, at its mean amounts."""
        fit, history, calendar = self.fit, self.fit.history, self.fit.history.calendar
        track, lead = history.tracks[region], int(np.ceil(history.longest_wait / calendar.period))
        first = max(calendar.after(track.starts[-1], 1)[-1], track.ends[-1] - calendar.slack)
        count = int(np.clip((calendar.end + _COMING - first) / calendar.period + 1, 2, _MOST_COMING))
        edges = np.append(calendar.after(first, -lead)[:-1], calendar.after(first, count))  # some lead, to carry over
        n, mean_amounts = len(edges) - 1, track.amounts[track.cascades >= 0].mean(axis=0)
        coming = Track(
            cascades=np.full(n, -1),
            starts=edges[:-1],
            windows=np.diff(edges),
            log_sizes=np.zeros(n),
            amounts=np.tile(mean_amounts, (n, 1)),
            delays=None,
            context=np.tile(context, (n, 1)),
            period_of=np.arange(n),
            ends=edges[1:],
            outcomes=np.zeros(n),
        )
        features = fit.layout.features(coming)
        found = Response(history, fit.layout, region, coming, features).expected(fit.weights[region], True)
        doubts = fit.mean_variances(region, found.jacobian / found.cells[:, None])
        doubts += fit.spread("walk", region) * np.maximum(coming.middles - calendar.end, 0) / YEAR
        doubts += fit.spread("swings", region) * 2 / 3  # of two neighbouring hats, on average
        return coming.starts[lead:], features[lead:], doubts[lead:]

    def _of_region(self, region: int) -> dict[str, Any]:
        """Its fields of `Regions`."""
        fit, history, layout, track = self.fit, self.fit.history, self.fit.layout, self.fit.history.tracks[region]
        logs, errors = np.zeros((2, len(history.sources)))
        if len(columns := layout.columns("region returns")):
            logs = fit.weights[region, columns]
            errors = region_errors(self.causes, region)
        tried = history.amounts_tried([track], history.spend_scales[region])
        means = self._for_rows(track.amounts[track.cascades >= 0].mean(axis=0)) * np.nan_to_num(tried.usual, nan=1)
        return {
            "factors": np.exp(self._for_rows(logs)),
            "factor_errors": self._for_rows(errors),
            "spend_scales": history.spend_scales[region],
            "least": tried.least,
            "most": tried.most,
            "means": means,
            "sizes": history.latest_sizes[region],
            "context": self._usual_context(track) + history.mean_context[region],
            "slopes": layout.summing("context") @ fit.weights[region],
            "slope_variances": fit.posterior.variances_of(region, layout.summing("context")),
            "noise": self.widening * self.table.worth ** (2 - fit.noise.power) * fit.noise.law(region).scale,
        }

    def _usual_context(self, track: Track) -> FloatArray:
        """A mark that a question leaves out is absent, as it is in the data, unless it has come to stay."""
        count = max(round(_LATELY / self.fit.history.calendar.period), _FEWEST_LATELY)
        lately = track.context[track.cascades >= 0][-count:]
        return np.where(self.fit.history.marks, lately.min(axis=0), np.median(lately, axis=0))

    def _for_rows(self, of_sources: FloatArray) -> FloatArray:
        """With zeros for the model's rows that never ran."""
        values = np.zeros((*of_sources.shape[:-1], len(self.table.source_ids) + 1))
        values[..., self.fit.history.sources] = of_sources
        return values
