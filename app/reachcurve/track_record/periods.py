"""A timeline's later periods, which are forecast in a row so that each has the carry-over of those before it."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.cascade import Cascade
from reachcurve.learning.learner import Learner
from reachcurve.learning.timeline.rules import timeline_rules
from reachcurve.model.background import seconds
from reachcurve.model.model import Model
from reachcurve.model.observed import has_outcome, observed_by
from reachcurve.model.terms import RivalName
from reachcurve.model.timeline.calendar import NEAR
from reachcurve.model.timeline.timeline import Timeline
from reachcurve.track_record.dates import Clock, Named
from reachcurve.track_record.rivals import run_of
from reachcurve.track_record.trials import QUANTILES, Case, Tally, Trial, as_planned

_MISS_TOGETHER = 4  # periods in a row, in all regions: they count as one in a test of chance


def with_ended_experiments(learner: Learner, known: Iterable[Cascade], clock: Clock) -> Learner:
    """Without those that end after the known cascades do."""
    date = max(map(clock.last_date, known), default=-np.inf) if learner.experiments else np.inf
    ended = [each for each in learner.experiments if seconds(datetime.fromisoformat(each.end)) <= date + 1]
    return replace(learner, experiments=ended)


def try_periods(
    model: Model, timeline: Timeline, earlier: Iterable[Cascade], later: Iterable[Named], cut: str | None, tally: Tally
) -> list[Trial]:
    """In the order of their dates. The rivals learn from the `earlier` periods."""
    periods, cases = list(_in_a_row(timeline, later, tally.left_out)), {}
    plans = [as_planned(model, cascade) for _, cascade in periods]
    for index, ((id, cascade), plan) in enumerate(zip(periods, plans, strict=True)):
        t = cascade.window or timeline.period
        if t < (1 - NEAR) * timeline.period or seconds(cascade.start) + t * timeline.unit_seconds > time.time():
            tally.left_out["running"] += 1  # its spend is not all known either
        elif not has_outcome(cascade, model.measure):
            tally.left_out["without_values"] += 1
        else:
            tally.amounts_unused += len(plan.amounts or ()) < len(cascade.amounts or ())
            cases[index] = Case(id, plan, run_of(cascade), t, _outcome(model, cascade))
    if not cases:
        return []
    times, own = np.unique([case.t for case in cases.values()], return_inverse=True)
    found = model.forecast(plans, times, QUANTILES, unknown="typical", consecutive=True)
    theirs, trials = _rivals(model, timeline, earlier, list(cases.values())), []
    for row, ((index, case), t) in enumerate(zip(cases.items(), own, strict=True)):
        expected, ranges = float(found[index].expected[t]), found[index].outcomes[:, t].reshape(-1, 2)
        stretch = (seconds(case.plan.start) - timeline.calendar.end) / timeline.calendar.period + 0.5
        rivals = {name: float(of[row]) for name, of in theirs.items()}
        trials.append(Trial(case, cut, expected, ranges, rivals, (cut, int(stretch // _MISS_TOGETHER))))
    return trials


def _in_a_row(timeline: Timeline, later: Iterable[Named], left_out: Counter[str]) -> Iterator[Named]:
    """Those of a known region that begin after its data, and after one another."""
    free = {
        region: timeline.next_start(place) - timeline.calendar.slack for place, region in enumerate(timeline.regions)
    }
    for each in sorted(later, key=lambda each: (np.nan_to_num(seconds(each.cascade.start)), each.id)):
        if each.cascade.start is None:
            left_out["undated"] += 1
        elif (start := seconds(each.cascade.start)) < free.get(each.cascade.region, np.inf):
            left_out["off_timeline"] += 1
        else:
            free[each.cascade.region] = start + (1 - NEAR) * timeline.calendar.period
            yield each


def _outcome(model: Model, cascade: Cascade) -> float:
    return float(observed_by(cascade, np.array([np.inf]), model.measure)[0])


def _rivals(
    model: Model, timeline: Timeline, earlier: Iterable[Cascade], cases: Sequence[Case]
) -> dict[RivalName, FloatArray]:
    place = {region: number for number, region in enumerate(timeline.regions)}
    rows = [
        (place[each.region], seconds(each.start), each.window or timeline.period, _outcome(model, each))
        for each in earlier
        if each.start and each.region in place and has_outcome(each, model.measure)
    ]
    if not (n := len(rows)):
        return {}
    rows += [(place[case.plan.region], seconds(case.plan.start), case.t, 0.0) for case in cases]
    regions, starts, lengths, outcomes = np.array(rows).T
    known = np.arange(len(rows)) < n
    found = timeline_rules(regions.astype(np.int64), starts, lengths * timeline.unit_seconds, outcomes, known)
    return {name: expected[n:] for name, expected in found.items()}
