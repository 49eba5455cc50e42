"""A trained model against cascades that it never saw."""

from collections.abc import Iterable
from datetime import datetime

import numpy as np

from reachcurve.cascade import Cascade
from reachcurve.errors import InvalidInput
from reachcurve.learning.progress import Progress
from reachcurve.learning.settings import FitSettings
from reachcurve.model.background import seconds
from reachcurve.model.model import Model
from reachcurve.notices import Notice
from reachcurve.time_units import TimeUnit
from reachcurve.track_record import scoring
from reachcurve.track_record.dates import Cascades, Clock, checked_date, named, recorded_until
from reachcurve.track_record.limits import DEFAULT_TOP
from reachcurve.track_record.periods import try_periods
from reachcurve.track_record.picks import check_top, pick
from reachcurve.track_record.results import Accuracy
from reachcurve.track_record.rivals import Rivals
from reachcurve.track_record.trials import Tally, cases, try_on


def accuracy(
    model: Model,
    cascades: Cascades,
    *,
    trained_on: Iterable[Cascade] = (),
    time_unit: TimeUnit | None = None,
    horizon: float | None = None,
    top: float = DEFAULT_TOP,
    observed_until: datetime | None = None,
) -> Accuracy:
    """Score what the model would have forecast for each of `cascades`, a list or a dict by id, before it began.

    trained_on: what the simple rivals learn from. Without it there are none.
    time_unit: of the cascades' times, if the model does not name it. It tells which were running when the data ends.
    horizon: no campaign is scored past it. A timeline's periods are scored whole.
    top: the share of sources that count as the best-ranked.
    observed_until: the date at which the records end, if windows reach past it.
    """
    check_top(top)
    FitSettings(horizon=horizon)
    unit, tally = time_unit or model.report.time_unit, Tally()
    clock, later = None if unit is None else Clock(unit), named(cascades)  # type: ignore[arg-type]
    end = None if observed_until is None else checked_date(observed_until, "observed_until")
    if clock is not None:
        later = recorded_until(later, clock, end, tally.left_out)
    elif end is not None:
        raise InvalidInput("observed_until needs the unit of the cascades' times; give time_unit", field="time_unit")
    earlier, timeline = (each.cascade for each in named(trained_on)), model.timeline
    if timeline:
        trials = try_periods(model, timeline, earlier, later, None, tally)
    else:
        found = cases(model, later, horizon, clock, -np.inf if end is None else end, tally)
        found.sort(key=lambda case: np.nan_to_num(seconds(case.plan.start), nan=np.inf))
        trials = try_on(model, Rivals.of(model, earlier), found, None, Progress()) if found else []
    if not trials:
        nothing = Notice("nothing_to_score", "There is no new campaign to score the model on yet.")
        notices = nothing, *scoring.of_cascades(tally)
        return Accuracy(model.measure, None, (), tally.shown(), notices, timeline=bool(timeline))
    score = scoring.score(trials, [] if timeline else [pick(model, trials, top)])
    warnings = [*scoring.of_figures(score, trials), *scoring.of_cascades(tally)]
    if not score.ranges:
        warnings.append(
            Notice("no_ranges", "This version has no ranges of outcomes to score. Train again to get them.")
        )
    return Accuracy(
        model.measure, score, scoring.listed(trials), tally.shown(), tuple(warnings), timeline=bool(timeline)
    )
