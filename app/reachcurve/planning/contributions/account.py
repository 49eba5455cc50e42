"""What each source brought, what several shared, and what would have come anyway."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import groupby
from operator import itemgetter
from typing import get_args

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.batch import CascadeBatch, batches
from reachcurve.cascade import Cascade
from reachcurve.errors import InvalidInput, TooLarge
from reachcurve.figures import counted
from reachcurve.model.component import Activation
from reachcurve.model.intervals import Intervals
from reachcurve.model.model import Model
from reachcurve.notices import Notice, advise, quote
from reachcurve.planning.arguments import one_of
from reachcurve.planning.contributions.ledger import Ledger
from reachcurve.planning.contributions.results import By, Contribution, Contributions, Parts
from reachcurve.planning.contributions.stretches import DAY, WEEK, Calendar
from reachcurve.planning.credit import Sensitivity, overlapped
from reachcurve.planning.dates import check_region, checked_dates
from reachcurve.planning.limits import MAX_CONTRIBUTION_ROWS
from reachcurve.time_units import SECONDS, TimeUnit

_ABOUT_ONE_SET = ("small_set", "large_set")


def contributions(
    model: Model,
    cascades: CascadeBatch | Iterable[Cascade | CascadeBatch],
    *,
    start: date | str | None = None,
    end: date | str | None = None,
    region: str | None = None,
    by: By = "total",
    time_unit: TimeUnit | None = None,
) -> Contributions:
    """Of the cascades that the model learned from, from `start` up to but not including `end`, or in one `region`.

    Campaigns count up to the horizon. Cutting them at dates takes the `time_unit`, if the model does not name it.
    """
    one_of("by", by, get_args(By))
    start, end = checked_dates(start, end)
    needs_dates = start is not None or end is not None or by == "period"
    calendar, ledger = Calendar(start, end, _unit_seconds(model, time_unit, needs_dates)), Ledger(model, by == "period")
    step = None if by == "total" else DAY if model.horizon * calendar.unit_seconds < WEEK else WEEK
    regions, undated, dated = set[str | None](), 0, 0
    for batch in _whole_timeline(cascades) if model.timeline else batches(cascades):
        regions.update(batch["region"].tolist())
        dated += (n_dated := int(batch.has("start").sum()))
        undated += len(batch) - n_dated
        if region is not None:
            batch = batch.take(np.flatnonzero(batch["region"] == region))
        for as_run, alike, listed in _by_model(model, batch):
            cut = calendar.of_periods(alike) if model.timeline else calendar.of_campaigns(alike, model.horizon, step)
            ledger.add(as_run, alike, model.levels(listed), cut.with_outcomes(alike, model.measure))
    check_region(region, regions)
    if needs_dates and undated and not dated:
        cause = "no cascade has a start, so nothing can be placed between dates"
        raise InvalidInput(*advise(cause, "leave out {}, {} and {}", "start", "end", "by"), code="no_dates")

    intervals = (model if region is None else model.in_region(region)).intervals
    total = _total(model, intervals, ledger, calendar)
    periods = _periods(model, intervals, ledger, calendar) if by == "period" else None
    warnings = tuple(_warnings(model, total, undated * needs_dates))
    test_next = learned.test_next if (learned := model.report.fitted.timeline) else None
    return Contributions(
        **vars(total), measure=model.measure, region=region, periods=periods, test_next=test_next, warnings=warnings
    )


def _unit_seconds(model: Model, given: TimeUnit | None, needed: bool) -> float:
    if model.timeline:
        return model.timeline.unit_seconds
    if (unit := given or model.report.time_unit) is None and not needed:
        return np.nan
    if not isinstance(unit, str) or unit not in SECONDS:
        wanted = f"give the unit of the cascades' times: {', '.join(SECONDS)}"
        raise InvalidInput(f"time_unit is {quote(unit)}; {wanted}", field="time_unit")
    return SECONDS[unit]


def _whole_timeline(cascades: CascadeBatch | Iterable[Cascade | CascadeBatch]) -> list[CascadeBatch]:
    whole = CascadeBatch.concatenate(list(batches(cascades)))
    whole.refuse("start", ~whole.has("start"), "; the model is of a timeline, so give each period its start")
    return [whole.take(np.argsort(whole.start_seconds(), kind="stable"))]


def _by_model(model: Model, batch: CascadeBatch) -> Iterator[tuple[Model, CascadeBatch, list[Cascade]]]:
    """Carry-over stays within a region, even if regions share a model."""
    listed, places = list(batch), defaultdict(list)
    for place, cascade in enumerate(listed):
        places[model.as_run(cascade), model.timeline and cascade.region].append(place)
    for (as_run, _), some in places.items():
        yield as_run, batch.take(np.array(some)), [listed[place] for place in some]


def _total(model: Model, intervals: Intervals, ledger: Ledger, calendar: Calendar) -> Parts:
    rows = np.flatnonzero(model.cascades_seen)
    dates = calendar.written(np.fmin.reduce(ledger.begins)), calendar.written(np.fmax.reduce(ledger.ends))
    return _parts(
        ledger, slice(None), dates, _contributions(model, intervals, rows, ledger.fell.of(rows), ledger.spent.of(rows))
    )


def _periods(model: Model, intervals: Intervals, ledger: Ledger, calendar: Calendar) -> tuple[Parts, ...]:
    """A timeline's periods list every source, and campaigns' only those that were at work."""
    period, rows = np.divmod(np.union1d(ledger.fell.at_work(), ledger.spent.at_work()), model.function.n_rows)
    period, rows = period[known := rows < len(model.source_ids)], rows[known]
    if model.timeline:
        period, rows = np.nonzero(np.tile(model.cascades_seen, (len(ledger.places), 1)))
    if len(rows) > MAX_CONTRIBUTION_ROWS:
        cause = f"the periods hold {len(rows):,} figures of sources, and an answer at most {MAX_CONTRIBUTION_ROWS:,}"
        raise TooLarge(*advise(cause, "ask for fewer periods with {} and {}", "start", "end"), field="by")
    listed = _contributions(model, intervals, rows, ledger.fell.of(rows, period), ledger.spent.of(rows, period))
    pairs = zip(period.tolist(), listed, strict=True)
    found = {place: [each for _, each in same] for place, same in groupby(pairs, itemgetter(0))}
    return tuple(
        _parts(ledger, at, (calendar.written(begin), calendar.written(ledger.ends[at])), found.get(at, []))
        for begin, at in sorted(ledger.places.items())
    )


def _parts(ledger: Ledger, at: int | slice, dates: tuple[str | None, str | None], found: list[Contribution]) -> Parts:
    observed, baseline, brought = (
        float(sums[at].sum()) for sums in (ledger.observed, ledger.baseline, ledger.from_sources)
    )
    shared = brought - sum(each.added for each in found)
    shared = shared if abs(shared) > 1e-12 * brought else 0.0
    return Parts(*dates, observed, baseline + brought, baseline, shared, tuple(sorted(found, key=lambda c: -c.added)))


def _contributions(
    model: Model, intervals: Intervals, rows: IndexArray, fell: dict[str, FloatArray], spent: dict[str, FloatArray]
) -> list[Contribution]:
    def bounded(sums: dict[str, FloatArray], name: str) -> FloatArray:
        share = np.divide(sums[name], sums["added"], out=np.zeros(len(rows)), where=sums["added"] != 0)
        overlap = share * overlapped(sums["added"], sums["alone"])
        lower, upper = Sensitivity(rows, sums[name], sums[f"{name}_by_slope"], overlap).bounds(intervals)
        return np.array([sums[name], lower, np.maximum(upper, intervals.least_upper[rows, -1] * sums["doses"])])

    amounts = np.where(np.isnan(model.dose_response.usual[rows]), np.nan, spent["amount"])
    returns = np.vstack([bounded(spent, "added"), bounded(spent, "marginal")]) / np.where(amounts > 0, amounts, np.nan)
    figures = np.vstack([amounts, bounded(fell, "added"), returns])
    listed = np.where(np.isnan(figures), None, figures).T.tolist()  # type: ignore[call-overload]
    ids, timeline = (model.source_ids[row] for row in rows.tolist()), model.report.fitted.timeline
    learned = {each.source: (each.from_data, each.carry_over) for each in timeline.sources} if timeline else {}
    return [Contribution(id, *each, *learned.get(id, (None, None))) for id, each in zip(ids, listed, strict=True)]


def _warnings(model: Model, total: Parts, undated: int) -> Iterator[Notice]:
    if undated:
        message = f"Left out, as they have no start: {counted(undated, 'cascade')}."
        yield Notice("undated_cascades", message, {"count": undated})
    if total.start is None and total.fitted == total.observed == 0:
        yield Notice("nothing_between_dates", "The version learned from no cascade between these dates.")
    yield from (each for each in model.report.warnings if each.code == "cascades_distrusted")
    at_work = model.rows([each.source for each in total.sources if each.upper > 0], "typical")
    yield from (each for each in model.caveats.of(Activation(at_work), 0.0) if each.code not in _ABOUT_ONE_SET)
