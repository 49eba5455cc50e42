"""Nothing from after a cut reaches what is forecast at it."""

from dataclasses import replace

import numpy as np
import pytest

from reachcurve import Cascade, backtest
from reachcurve.model.background import seconds
from reachcurve.track_record import replay
from reachcurve.track_record.dates import Clock
from tests.track_record.support import QUICK, daily, day, without_windows

pytestmark = pytest.mark.usefixtures("one_fold")

CUT, DAYS = 12, Clock("days")


def known(cascade, date):
    return DAYS.known(replace(cascade, start=day(0)), seconds(day(date)))


def test_a_response_at_the_cut_or_after_it_is_unknown():
    whole = Cascade(["a"], [5, 1, 3, 2], 9, ["p", "q", "r", None], values=[50, 10, 30, 20])
    then = known(whole, 3)
    assert (then.events.tolist(), then.reached, then.values.tolist()) == ([1, 2], ["q", None], [10, 20])
    assert 2.999999 < then.window < 3
    assert known(whole, 0) is None
    assert known(whole, 9.5).window == 9


def test_a_period_that_straddles_the_cut_is_unknown_rather_than_empty():
    whole = Cascade(["a"], [2, 4, 6], 6, counts=[7, 8, 9], values=[1, 2, 3])
    for date in (4, 5.9):
        then = known(whole, date)
        assert (then.window, then.counts.tolist(), then.values.tolist()) == (4, [7, 8], [1, 2])
    assert known(whole, 1.9) is None
    assert known(whole, 6).counts == [7, 8, 9]


def test_a_source_that_began_after_the_cut_is_unknown_and_leaves_no_control_behind():
    whole = Cascade(["a", "b"], [1], amounts={"a": 1, "b": 2}, delays={"a": 0.5, "b": 3})
    then = known(whole, 3)
    assert (then.sources, then.amounts, then.delays) == (["a"], {"a": 1}, {"a": 0.5})
    assert known(whole, 0.5) is None
    assert known(Cascade([], [1]), 3).sources == []


def history(kind):
    cascades = daily(15)
    if kind == "windowless":
        return without_windows(cascades)
    for number, (id, cascade) in enumerate(cascades.items()):
        size, source = len(cascade.events), cascade.sources[0]
        if kind == "counts":
            counts = np.histogram(cascade.events, np.arange(0, 11, 2))[0]
            cascades[id] = replace(cascade, events=np.arange(2.0, 11, 2), counts=counts, amounts={source: 10 + number})
        else:  # the same people come back, and their values add up
            cascades[id] = replace(cascade, reached=[f"p{n % 5}" for n in range(size)], values=np.ones(size))
    return cascades


def with_another_future(cascade):
    """All that lies after the cut is changed: responses, values, the window, and a source that joins late."""
    age = CUT - (cascade.start - day(0)).days
    if age <= 0 or (cascade.window or np.inf) < age:
        return cascade
    before = cascade.events < age if cascade.counts is None else cascade.events <= age
    later = np.array([age + 0.5, age + 40, age + 70])

    def longer(column, more):
        return None if column is None else [*np.array(column)[before].tolist(), *more]

    return replace(
        cascade,
        sources=[*cascade.sources, "late"],
        delays={"late": age},
        amounts={**(cascade.amounts or {}), "late": 1e6},
        events=longer(cascade.events, later),
        window=None if cascade.window else 200,
        reached=longer(cascade.reached, ["p0", "p1", "stranger"]),
        counts=longer(cascade.counts, [1000] * 3),
        values=longer(cascade.values, [1000] * 3),
    )


@pytest.mark.parametrize("kind", ["windowless", "counts", "values"])
def test_another_future_gives_the_same_forecasts(kind, monkeypatch):
    said, try_on = [], replay.try_on

    def spy(*arguments):
        trials = try_on(*arguments)
        said.append({t.case.id: (t.expected, np.asarray(t.ranges).tolist(), t.rivals) for t in trials})
        return trials

    monkeypatch.setattr(replay, "try_on", spy)
    learner = replace(QUICK, measure="value" if kind == "values" else "responses")
    one = {id: replace(c, window=10) if c.start >= day(CUT) else c for id, c in history(kind).items()}
    other = {id: with_another_future(cascade) for id, cascade in one.items()}
    for id in ("c12", "c13", "c14"):
        other[id] = replace(one[id], events=[1.0] * 99, counts=None, reached=None, values=[7] * 99)
    other["extra"] = Cascade(["a", "new"], [400] * 500, 900, start=day(CUT), values=[9] * 500, amounts={"a": 1e9})
    first, second = (backtest(each, learner, time_unit="days", cuts=[day(CUT)]) for each in (one, other))
    del said[1]["extra"]
    assert len(said[0]) == 3
    for id, (expected, ranges, rivals) in said[0].items():
        assert said[1][id] == (expected, ranges, pytest.approx(rivals, rel=1e-9))
    assert first.cuts[0].horizon == second.cuts[0].horizon <= 10
    assert second.score.observed > 20 * first.score.observed


def test_a_promise_is_corrected_only_by_what_earlier_picks_had_delivered_by_the_cut():
    def run(late_responses):
        cascades = daily(12) | daily(18, first=12, level=0.3)
        running = cascades["c24"]
        cascades["c24"] = replace(running, events=[*running.events, *[9.0] * late_responses])
        return backtest(cascades, QUICK, time_unit="days", cuts=[day(12), day(27)])

    plain, runaway = run(0), run(500)
    first, second = (cut.score.picks for cut in plain.cuts)
    assert first.corrected_promise == first.promised > 2 * first.delivered
    assert second.corrected_promise < 0.7 * second.promised
    assert runaway.cuts[0].score.picks.delivered == first.delivered + 500
    assert runaway.cuts[1].score.picks == second
    assert plain.correction < 0.7 < runaway.correction
