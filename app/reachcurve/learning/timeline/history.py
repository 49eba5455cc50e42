"""A timeline's cascades as a row of periods for each region, with the holes filled in. Times are in seconds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray, IndexArray, concatenated_ranges, sum_by, tidied
from reachcurve.learning.data.table import CascadeTable
from reachcurve.model.dose import DoseResponse
from reachcurve.model.timeline.calendar import DAY, MONTH, NEAR, WEEK, Calendar

_CARRY_OVER, _STEPS = 13 * WEEK, (2, 56)  # how long a period's sources may go on, and that in steps
_NEIGHBOURS = 8  # periods on either side, whose mean amounts stand for those of a missing one


@dataclass(frozen=True)
class Track:
    """One region. A *cell* is the time of one count. A missing period has one cell, whose outcome is not known."""

    cascades: IndexArray  # (n_periods,), like the next three: its row in the table, or -1 if it is missing
    starts: FloatArray
    windows: FloatArray
    log_sizes: FloatArray  # over the region's latest
    amounts: FloatArray  # (n_periods, n_sources), over the usual one of the source in this region
    delays: FloatArray | None
    context: FloatArray  # (n_periods, n_columns), less the region's mean
    period_of: IndexArray  # (n_cells,), like the next two
    ends: FloatArray
    outcomes: FloatArray
    pacing: FloatArray | None = None  # (n_periods, n_own_cells, n_sources): shares of the amounts; it replaces delays

    @cached_property
    def middles(self) -> FloatArray:
        return self.starts + self.windows / 2

    @cached_property
    def firsts(self) -> IndexArray:
        """Each period's first cell."""
        return np.searchsorted(self.period_of, np.arange(len(self.starts)))

    @cached_property
    def durations(self) -> FloatArray:
        begins = np.roll(self.ends, 1)
        begins[self.firsts] = self.starts
        return self.ends - begins

    @cached_property
    def known(self) -> BoolArray:
        """Of each cell."""
        return self.cascades[self.period_of] >= 0

    def take(self, periods: slice) -> Track:
        cells = slice(*np.searchsorted(self.period_of, [periods.start, periods.stop]))
        names = "cascades", "starts", "windows", "log_sizes", "amounts", "delays", "context", "pacing"
        own = {name: column[periods] for name in names if (column := getattr(self, name)) is not None}
        period_of, ends, outcomes = self.period_of[cells] - periods.start, self.ends[cells], self.outcomes[cells]
        return replace(self, **own, period_of=period_of, ends=ends, outcomes=outcomes)


@dataclass(frozen=True)
class History:
    """Sources are those that ran. Arrays of regions are in the order of `tracks`."""

    tracks: tuple[Track, ...]
    sources: IndexArray  # their rows in the table
    prices: FloatArray  # their usual amounts; the average one for a source that has none
    calendar: Calendar
    unit: float  # the seconds in a unit of the cascades' times
    step_slack: float  # by how much the length of a whole step varies
    longest_wait: float  # after which nothing more comes of a period's sources
    rates: FloatArray  # each region's mean outcome in one step, at its latest size
    spend_scales: FloatArray  # its amounts over the usual region's
    latest_sizes: FloatArray  # NaN where there is none
    mean_context: FloatArray  # (n_regions, n_columns)
    marks: BoolArray  # the columns of the context that are named only where they hold
    tried: DoseResponse  # in the usual region, with a row for each of the table's
    holidays: tuple[float, ...] = ()  # the middle of each, in some year

    @classmethod
    def of(cls, table: CascadeTable, unit: float) -> History:
        regions, windows, ran = table.circumstances.regions, table.windows * unit, table.design.ran
        n_regions, (cascade_of, ends, outcomes) = len(table.circumstances.region_ids), _cells(table)
        durations = unit * np.where(np.diff(cascade_of, prepend=-1) > 0, ends, np.diff(ends, prepend=0))
        step, step_slack = _usual_length(durations)
        period, period_slack = _usual_length(windows)
        months = round(period / MONTH) if period_slack > 0.9 * DAY or period > 2 * MONTH else 0
        months *= bool(abs(period - months * MONTH) < 0.02 * period)
        slots = round(WEEK / step) if DAY / 25 < step < DAY * (1 + NEAR) else 0
        calendar = Calendar(float((table.starts + windows).max()), period, months, step, slots)
        longest_wait = period + float(np.clip(round(_CARRY_OVER / step), *_STEPS)) * step

        rows = [own[np.argsort(table.starts[own])] for own in map(np.flatnonzero, regions == np.c_[:n_regions])]
        sizes = [_filled(np.log(table.circumstances.people[own])[:, None])[:, 0] for own in rows]
        log_sizes, totals = np.zeros(table.n_cascades), sum_by(cascade_of, outcomes, table.n_cascades)
        log_sizes[np.concatenate(rows)] = np.concatenate([np.nan_to_num(each - each[-1]) for each in sizes])
        rates = sum_by(regions, totals, n_regions) / sum_by(regions, np.exp(log_sizes) * windows / step, n_regions)
        rates = np.maximum(rates, 1e-4 * rates.mean() + 1e-12)
        amounts, delays, spend_scales, tried = _amounts(table, rates)
        context, marks = _context(table)
        means = np.nan_to_num([_filled(context[own]).mean(axis=0) for own in rows])
        context = np.nan_to_num(context - means[regions])

        def track(own: IndexArray) -> Track:
            firsts, lasts = np.searchsorted(cascade_of, [own, own + 1])
            cells = concatenated_ranges(firsts, lasts - firsts)
            period_of = np.repeat(np.arange(len(own)), lasts - firsts)
            starts, late = table.starts[own], None if delays is None else unit * delays[own][:, ran]
            of_periods = own, starts, windows[own], log_sizes[own], amounts[own][:, ran], late, context[own]
            found = Track(*of_periods, period_of, starts[period_of] + unit * ends[cells], outcomes[cells])
            return _with_holes(found, calendar, longest_wait)

        latest = np.exp([each[-1] for each in sizes])
        tracks = tuple(map(track, rows))
        usual = tried.usual[ran]
        prices = np.nan_to_num(usual, nan=float(np.nanmean(usual)) if any(usual > 0) else 1)
        return cls(
            tracks,
            ran,
            prices,
            calendar,
            unit,
            step_slack,
            longest_wait,
            rates,
            spend_scales,
            latest,
            means,
            marks,
            tried,
        )

    @cached_property
    def start(self) -> float:
        return min(float(track.starts[track.cascades >= 0][0]) for track in self.tracks)

    def amounts_tried(self, tracks: Sequence[Track], scale: float = 1.0) -> DoseResponse:
        """In the recorded periods of these regions, whose scale of spend that is. Where none ran, what all tried."""
        amounts, usual = np.vstack([track.amounts[track.cascades >= 0] for track in tracks]), self.tried.usual * scale
        least, most, ran = self.tried.least * scale, self.tried.most * scale, amounts.any(axis=0)
        rows, amounts = self.sources[ran], amounts[:, ran]
        least[rows] = tidied(usual[rows] * np.where(amounts > 0, amounts, np.inf).min(axis=0))
        most[rows] = tidied(usual[rows] * amounts.max(axis=0))
        return replace(self.tried, usual=usual, least=least, most=most)

    @property
    def steps_in_a_period(self) -> int:
        return max(round(self.calendar.period / self.calendar.step), 1)

    def whole(self, track: Track) -> BoolArray:
        """False for a part of a week in which spend goes on. Its small amounts would pass for a whole week's."""
        short = track.windows < (1 - NEAR) * self.calendar.period
        return np.asarray(~(short & (track.pacing is not None) & (short.mean() < 0.25)))

    def ended(self, ends: FloatArray, date: float) -> BoolArray:
        return ends <= date + self.step_slack + 1

    def in_steps(self, ages: FloatArray) -> FloatArray:
        """A month is one step, however many days it has."""
        steps = np.clip(ages, 0, self.longest_wait) / self.calendar.step
        is_whole = np.abs(steps - steps.round()) <= self.step_slack / self.calendar.step + 1e-9
        return np.where(is_whole, steps.round(), steps)


def _cells(table: CascadeTable) -> tuple[IndexArray, FloatArray, FloatArray]:
    """Each count's cascade, end and outcome. Single responses, and quiet, are counted at the end of their window."""
    events, is_count = table.events, np.zeros(len(table.events.times), dtype=bool)
    if events.begins is not None:
        is_count = (events.begins < events.times) & (events.times < table.windows[events.cascade_of] * (1 - 1e-9))
    weights = np.ones(len(is_count)) if events.weights is None else events.weights
    rest = sum_by(events.cascade_of[~is_count], weights[~is_count], table.n_cascades)
    cascades = np.append(events.cascade_of[is_count], np.arange(table.n_cascades))
    order = np.argsort(cascades, kind="stable")
    return (
        cascades[order],
        np.append(events.times[is_count], table.windows)[order],
        np.append(weights[is_count], rest)[order],
    )


def _usual_length(lengths: FloatArray) -> tuple[float, float]:
    """And by how much those that are about as long differ from it."""
    median = float(np.quantile(lengths, 0.5, method="higher"))
    whole = lengths[np.abs(lengths - median) < NEAR * median]
    usual = median if (whole == median).mean() > 0.9 else float(whole.mean())
    return usual, float(np.abs(whole - usual).max())


def _context(table: CascadeTable) -> tuple[FloatArray, BoolArray]:
    """A holiday is named only when there is one, so a mark that most periods lack is absent in those, not unknown."""
    found, columns = table.circumstances, table.circumstances.columns
    context = columns.plain(found.contexts)[found.context_of]
    marks = (columns.least == columns.most) | (columns.is_category & (np.isnan(context).mean(axis=0) > 0.5))
    return np.where(marks, np.nan_to_num(context), context), marks


def _filled(values: FloatArray) -> FloatArray:
    """With each column's mean for NaN."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(known, values, np.nansum(values, axis=0) / known.sum(axis=0))


def _amounts(table: CascadeTable, rates: FloatArray) -> tuple[FloatArray, FloatArray | None, FloatArray, DoseResponse]:
    """Each cascade's relative amounts and delays, each region's scale of spend, and the amounts tried.

    Money grows with a region, and a share of shelves does not. So that scale is a power of the region's outcome.
    """
    design, regions, n_rows = table.design, table.circumstances.regions, len(table.source_ids) + 1
    amounts = design.weighted(design.amounts).toarray()[table.set_of]
    delays = None if design.delays is None else design.weighted(design.delays).toarray()[table.set_of]
    if table.amounts is None:
        return amounts, delays, np.ones(len(rates)), DoseResponse.unknown(n_rows)
    cascades, sources = np.nonzero(amounts * np.isfinite(table.amounts.usual))
    logs, sizes = np.log(amounts[cascades, sources]), np.log(rates / rates.mean())[regions[cascades]]
    sizes -= (sum_by(sources, sizes, n_rows) / np.maximum(sum_by(sources, None, n_rows), 1))[sources]
    power = float(np.clip(logs @ sizes / (sizes @ sizes + 1e-9), 0, 1))
    scales = (rates / rates.mean()) ** power
    given = amounts[cascades, sources] * table.amounts.usual[sources] / scales[regions[cascades]]
    tried = DoseResponse.tried(sources, given, n_rows)
    amounts[cascades, sources] = given / tried.usual[sources]
    return amounts, delays, scales, tried


def _with_holes(track: Track, calendar: Calendar, longest_wait: float) -> Track:
    """A missing period is unknown, as is the time before the first. Its sources ran as in its neighbours."""
    begins = np.append(track.starts[0] - longest_wait, (track.starts + track.windows)[:-1])
    places, starts, windows, amounts = [], [], [], []
    for place in np.flatnonzero(track.starts - begins > NEAR * calendar.step).tolist():
        count = np.ceil(min(track.starts[place] - begins[place], longest_wait) / calendar.period - NEAR)
        edges = calendar.after(track.starts[place], -max(int(count), 1))
        edges[0] = begins[place] if place else edges[0]
        usual = track.amounts[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS].mean(axis=0)
        places += [place] * (len(edges) - 1)
        starts += edges[:-1].tolist()
        windows += np.diff(edges).tolist()
        amounts += list(np.outer(np.minimum(np.diff(edges) / calendar.period, 1), usual))
    at = np.array(places)
    cells, moved = track.firsts[at], np.searchsorted(at, np.arange(len(track.starts)), side="right")
    return replace(
        track,
        cascades=np.insert(track.cascades, at, -1),
        starts=np.insert(track.starts, at, starts),
        windows=np.insert(track.windows, at, windows),
        log_sizes=np.insert(track.log_sizes, at, track.log_sizes[at]),
        amounts=np.insert(track.amounts, at, amounts, axis=0),
        delays=None if track.delays is None else np.insert(track.delays, at, 0, axis=0),
        context=np.insert(track.context, at, 0, axis=0),
        period_of=np.insert(track.period_of + moved[track.period_of], cells, at + np.arange(len(at))),
        ends=np.insert(track.ends, cells, np.add(starts, windows)),
        outcomes=np.insert(track.outcomes, cells, 0),
    )
