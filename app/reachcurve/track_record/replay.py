"""The backtest: train on what was known at a date, forecast what came next, and move on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TypeVar

import numpy as np

from reachcurve.cascade import Attributes, Cascade
from reachcurve.errors import InvalidInput
from reachcurve.learning.data.attributes import checked_attributes
from reachcurve.learning.learner import Learner
from reachcurve.learning.progress import Progress
from reachcurve.model.background import seconds
from reachcurve.model.model import Model
from reachcurve.model.observed import observed_by
from reachcurve.notices import Notice, quote
from reachcurve.time_units import TimeUnit
from reachcurve.track_record import scoring
from reachcurve.track_record.dates import (
    Cascades,
    Clock,
    Named,
    checked_cuts,
    checked_date,
    cut_dates,
    named,
    recorded_until,
    shown,
)
from reachcurve.track_record.limits import DEFAULT_CUTS, DEFAULT_TOP
from reachcurve.track_record.periods import try_periods, with_ended_experiments
from reachcurve.track_record.picks import Picked, check_top, correction, pick, with_later_reach
from reachcurve.track_record.results import Backtest, Cut
from reachcurve.track_record.rivals import Rivals
from reachcurve.track_record.trials import Tally, Trial, cases, expected_by, try_on

Item = TypeVar("Item")

_FITTING = 0.8  # of a cut's time


def backtest(
    cascades: Cascades,
    learner: Learner | None = None,
    *,
    time_unit: TimeUnit,
    cuts: int | Sequence[datetime] = DEFAULT_CUTS,
    top: float = DEFAULT_TOP,
    observed_until: datetime | None = None,
    attributes: Attributes | None = None,
    on_progress: Callable[[float], None] = lambda _: None,
) -> Backtest:
    """Replay history. At each cut, train on what was known then, and forecast the cascades up to the next cut.

    cascades: a list, or a dict by id. They need a `start`, and their times are in `time_unit`.
    cuts: their dates, or how many should split the later half of the cascades.
    top: the share of sources that count as the best-ranked.
    observed_until: the date at which the records end, if windows reach past it.
    attributes: every cut takes them as they are given, though they may have been otherwise at its date.
    """
    if not isinstance(learner := learner or Learner(), Learner):
        raise InvalidInput(f"learner is {quote(learner)}; give a reachcurve.Learner", field="learner")
    clock, asked, attributes, tally = Clock(time_unit), checked_cuts(cuts), checked_attributes(attributes), Tally()
    check_top(top)
    end = None if observed_until is None else checked_date(observed_until, "observed_until")
    history = []
    for each in recorded_until(named(cascades, as_given=True), clock, end, tally.left_out):
        if each.cascade.start is None:
            tally.left_out["undated"] += 1
        else:
            history.append(each)
    history.sort(key=lambda each: (seconds(each.cascade.start), each.id))
    starts = np.array([seconds(each.cascade.start) for each in history])
    dates = cut_dates(starts, asked)

    last = max(clock.last_date(each.cascade) for each in history) if end is None else end
    replay = _Replay(learner, attributes, clock, top, last, tally, {date: [] for date in (*dates, np.inf)})
    firsts = np.searchsorted(starts, dates).tolist()
    nexts, parts = [*firsts[1:], len(history)], Progress(on_progress).split(*firsts)
    done = [
        replay.cut(date, until, history[:first], history[first:next], part)
        for date, until, first, next, part in zip(dates, [*dates[1:], None], firsts, nexts, parts, strict=True)
    ]
    if not replay.trials:
        raise InvalidInput(f"no cut could be scored. At the last, {done[-1].skipped}", code="nothing_to_score")
    score = scoring.score(replay.trials, replay.picked)
    warnings = *scoring.of_figures(score, replay.trials), *_of_cuts(done, attributes), *scoring.of_cascades(tally)
    factor, forecasts = correction(replay.promises[np.inf]), scoring.listed(replay.trials)
    timeline = any(trial.stretch for trial in replay.trials)
    return Backtest(learner.measure, score, tuple(done), factor, forecasts, tally.shown(), warnings, timeline=timeline)


@dataclass
class _Replay:
    learner: Learner
    attributes: Attributes
    clock: Clock
    top: float
    last_date: float  # of the data
    tally: Tally
    promises: dict[float, list[tuple[float, float]]]  # by date: what earlier picks had promised and delivered by then
    trials: list[Trial] = field(default_factory=list)
    picked: list[Picked] = field(default_factory=list)

    def cut(
        self, date: float, until: float | None, earlier: list[Named], later: list[Named], progress: Progress
    ) -> Cut:
        cut_off = (then for _, each in _ticking(earlier, progress, 0) if (then := self.clock.known(each, date)))
        known, given, later = [each for _, each in named(cut_off)], dict(later), list(named(later))
        horizon = self.learner.horizon or self.clock.horizon(known, date)
        cut = Cut(shown(date), None if until is None else shown(until), len(known), horizon, None, None)
        if not later:
            return replace(cut, skipped="no cascade began before the next cut")
        try:
            learner = with_ended_experiments(replace(self.learner, horizon=horizon), known, self.clock)
            model = learner.fit(
                known, progress.part(0, _FITTING), attributes=self.attributes, time_unit=self.clock.unit
            )
        except InvalidInput as error:  # early cascades may lack what later ones have, such as values
            return replace(cut, skipped=f"training failed: {error}")
        if model.timeline:
            self.trials += (trials := try_periods(model, model.timeline, known, later, cut.date, self.tally))
            if not trials:
                return replace(cut, skipped="the periods that followed are running, lack values or are of new regions")
            return replace(cut, score=scoring.score(trials, []))
        later_cases = cases(
            model, _ticking(later, progress, _FITTING), self.learner.horizon, self.clock, self.last_date, self.tally
        )
        if not later_cases:
            return replace(cut, skipped="the cascades that followed are controls, lack values or were never watched")
        rivals = Rivals.of(model, _ticking(known, progress, _FITTING))
        trials = try_on(model, rivals, later_cases, cut.date, progress.part(_FITTING, 1))
        picked = pick(model, trials, self.top, correction(self.promises[date]))
        if rivals:
            picked = with_later_reach(picked, model, rivals.means(), trials, dict(later))
        self._remember(model, _ticking(picked.trials, progress, 1), given)
        self.trials += trials
        self.picked.append(picked)
        return replace(cut, horizon=model.horizon, score=scoring.score(trials, [picked]))

    def _remember(self, model: Model, picked: Iterable[Trial], cascades: dict[str, Cascade]) -> None:
        """A later cut may learn from these picks only as far as their campaigns had come by its date."""
        for trial in picked:
            case, cascade = trial.case, cascades[trial.case.id]
            for date, promises in self.promises.items():
                then = cascade if date == np.inf else self.clock.known(cascade, date)
                if then is cascade:
                    promises.append((trial.expected, case.observed))
                elif then is not None:
                    t = np.array([min(case.t, then.window or np.inf)])
                    promised = trial.expected if t[0] == case.t else expected_by(model, case.plan, t)[0]
                    promises.append((promised, observed_by(next(named([then])).cascade, t, model.measure)[0]))


def _ticking(items: Iterable[Item], progress: Progress, share: float) -> Iterator[Item]:
    """Reports the same progress at each item, so that a long loop can be cancelled."""
    for item in items:
        progress(share)
        yield item


def _of_cuts(cuts: Sequence[Cut], attributes: Attributes) -> Iterator[Notice]:
    if skipped := [cut for cut in cuts if cut.skipped]:
        yield Notice(
            "cuts_skipped",
            f"{len(skipped)} of {len(cuts)} cuts have no score. At {skipped[0].date}, {skipped[0].skipped}.",
        )
    if attributes:
        yield Notice(
            "attributes_of_today",
            "Every cut took the sources' attributes as they are today. If they have changed with the sources' "
            "success, as followers do, these figures flatter the model.",
        )
