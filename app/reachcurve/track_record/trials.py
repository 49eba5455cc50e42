"""Later campaigns beside what a model, and the rivals, said of them before they began."""

import time
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.cascade import Cascade
from reachcurve.learning.progress import Progress
from reachcurve.model.background import seconds
from reachcurve.model.model import Model
from reachcurve.model.observed import has_outcome, last_known, observed_by
from reachcurve.model.terms import RivalName
from reachcurve.track_record.dates import Clock, Named
from reachcurve.track_record.results import LeftOut
from reachcurve.track_record.rivals import Rivals, Run, run_of

RANGES = (0.5, 0.8, 0.9)  # the last is the one that is shown for each campaign
QUANTILES = [round((1 + side * level) / 2, 3) for level in RANGES for side in (-1, 1)]
_AT_ONCE = 16  # campaigns, each forecast at the times of all, which is quicker than one at a time


@dataclass(frozen=True)
class Case:
    """A campaign as it was planned, and its outcome by time `t`."""

    id: str
    plan: Cascade
    run: Run
    t: float
    observed: float


@dataclass(frozen=True)
class Trial:
    case: Case
    cut: str | None
    expected: float
    ranges: FloatArray | None  # (len(RANGES), 2)
    rivals: dict[RivalName, float]
    stretch: Hashable = None  # the same for periods that tend to miss together


@dataclass
class Tally:
    """What the warnings and `left_out` tell."""

    left_out: Counter[str] = field(default_factory=Counter)
    still_running: int = 0
    amounts_unused: int = 0
    past_horizon: int = 0

    def shown(self) -> LeftOut:
        return LeftOut(**self.left_out)


def as_planned(model: Model, cascade: Cascade) -> Cascade:
    """The cascade before it began. An amount on which the model knows no return gives way to the usual one."""
    amounts = cascade.amounts
    if amounts:
        known = np.isfinite(model.dose_response.usual[model.rows(amounts, "typical")])
        amounts = {id: amount for (id, amount), has in zip(amounts.items(), known, strict=True) if has or amount == 0}
    return replace(cascade, events=(), window=None, reached=None, counts=None, values=None, amounts=amounts or None)


def expected_by(model: Model, cascade: Cascade, times: FloatArray) -> FloatArray:
    """What the model expects of the cascade, at its amounts, delays, date and circumstances, the baseline included."""
    return model.expected(as_planned(model, cascade), times, "typical")


def cases(
    model: Model, later: Iterable[Named], horizon: float | None, clock: Clock | None, end: float, tally: Tally
) -> list[Case]:
    """Each at its own window, up to `horizon`. One without a window is taken to the model's horizon.

    The data ends at the date `end`, or later if one of these shows it. No cascade is kept, as they may be large.
    """
    found: list[tuple[Case, bool]] = []
    silent = set()
    for id, cascade in later:
        if cascade.start and seconds(cascade.start) > time.time() and not _has_responses(cascade):
            tally.left_out["unwatched"] += 1
            continue
        end = max(end, clock.last_date(cascade)) if clock else end
        if not (run := run_of(cascade)):
            tally.left_out["controls"] += 1
        elif not has_outcome(cascade, model.measure):
            tally.left_out["without_values"] += 1
        else:
            t = float(last_known(cascade, np.array(min(cascade.window or model.horizon, horizon or np.inf))))
            observed = float(observed_by(cascade, np.array([t]), model.measure)[0])
            plan = as_planned(model, cascade)
            silent.update([id] if cascade.window is None and not len(cascade.events) else [])
            tally.amounts_unused += len(plan.amounts or ()) < len(cascade.amounts or ())
            tally.past_horizon += t > model.horizon * (1 + 1e-6)
            found.append((Case(id, plan, run, float(t), observed), cascade.window is None))

    # With no window and no response it has not begun, unless the others show that windows are simply not given.
    windows_given = not any(is_open and case.observed for case, is_open in found)
    watched = []
    for case, is_open in found:
        age = clock.age(case.plan, end) * (1 + 1e-9) if clock and is_open and case.plan.start else np.inf
        if age <= 0 or case.t == 0 or (windows_given and case.id in silent):
            tally.left_out["unwatched"] += 1
        else:  # nothing came after the end, so the outcome stands
            tally.still_running += age < case.t
            watched.append(replace(case, t=min(case.t, age)))
    return watched


def _has_responses(cascade: Cascade) -> bool:
    return bool(len(cascade.events) if cascade.counts is None else np.sum(cascade.counts))


def try_on(
    model: Model, rivals: Rivals | None, later: Sequence[Case], cut: str | None, progress: Progress
) -> list[Trial]:
    times = np.array([case.t for case in later])
    theirs = rivals.forecast([case.plan for case in later], times) if rivals and later else {}
    trials: list[Trial] = []
    for first in range(0, len(later), _AT_ONCE):
        progress(first / len(later))
        batch = later[first : first + _AT_ONCE]
        for index, (expected, ranges) in enumerate(_forecasts(model, batch), first):
            own = {name: float(of[index]) for name, of in theirs.items()}
            trials.append(Trial(later[index], cut, expected, ranges, own))
    return trials


def _forecasts(model: Model, batch: Sequence[Case]) -> list[tuple[float, FloatArray | None]]:
    if not (model.outcomes or model.timeline):
        return [(float(expected_by(model, case.plan, np.array([case.t]))[0]), None) for case in batch]
    times, own = np.unique([case.t for case in batch], return_inverse=True)
    found = model.forecast([case.plan for case in batch], times, QUANTILES, unknown="typical")
    return [(float(f.expected[t]), f.outcomes[:, t].reshape(-1, 2).copy()) for f, t in zip(found, own, strict=True)]
