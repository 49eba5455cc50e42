"""Contributions against a slow, obvious version that asks the model for one curve at a time."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pytest

from reachcurve import Cascade, InvalidInput, Learner, allocate_budget, contributions
from reachcurve.model.intervals import SharedErrors
from reachcurve.simulation.timelines import random_business
from tests.planning.test_splits import ROOTS
from tests.planning.worlds import SHOP
from tests.support.models import codes, odd_campaigns, odd_cascades, predicted_over_observed
from tests.support.spend import HORIZON, random_spend_model
from tests.support.timelines import END, FIRST, PERIOD, hand_built_timeline, past_periods

DAY = timedelta(days=1)


def brought(model, cascade, age, without=None, scaled=None):
    sources = [source for source in cascade.sources if source != without]
    usual = dict(zip(model.source_ids, model.dose_response.usual, strict=False))
    amounts = {s: x for s, x in (cascade.amounts or {}).items() if s in sources}
    amounts |= {scaled: 1.000001 * amounts.get(scaled, usual[scaled])} if scaled in sources else {}
    delays = {s: x for s, x in (cascade.delays or {}).items() if s in sources}
    return model.influence(sources, min(age, model.horizon), amounts=amounts, delays=delays).influence[0]


def slow_timeline(model, cascades, start, end, region):
    levels, sums = model.levels(cascades), Counter()
    for i, period in enumerate(cascades):
        if not start <= period.start < end or region not in (None, period.region):
            continue
        own = model.in_region(period.region)
        sums["observed"] += sum(period.counts)
        sums["baseline"] += levels.received[i] * levels.baseline[i] * own.baseline.rate * PERIOD
        for j, giver in enumerate(cascades):
            if giver.region == period.region and 0 <= (age := (period.start - giver.start) / DAY) < HORIZON:
                for without in (None, *model.source_ids):
                    fell = brought(own, giver, age + PERIOD, without) - brought(own, giver, age, without)
                    sums[without] += levels.received[i] * levels.sources[j] * fell
        for source in period.sources:
            whole = brought(own, period, HORIZON)
            sums["amount", source] += period.amounts.get(source, own.doses.usual[own.index_of[source]])
            sums["whole", source] += levels.sources[i] * (whole - brought(own, period, HORIZON, source))
            sums["more", source] += levels.sources[i] * (brought(own, period, HORIZON, None, source) - whole) * 1e6
    return sums


def adds_up(parts):
    return parts.baseline + parts.shared + sum(each.added for each in parts.sources) == pytest.approx(parts.fitted)


@pytest.mark.parametrize(
    ("start", "end", "region", "n_fans"), [(None, None, None, 0), (FIRST + 7 * DAY, FIRST + 24 * DAY, "b", 20)]
)
def test_a_timeline_agrees_with_the_slow_way(start, end, region, n_fans):
    rng = np.random.default_rng(0)
    model = hand_built_timeline(rng, 3, ("a", "b"), n_fans=n_fans)
    cascades = past_periods(model, rng)
    found = contributions(model, reversed(cascades), start=start, end=end, region=region, by="period")
    slow = slow_timeline(model, cascades, start or FIRST, end or END, region)
    assert (found.observed, found.baseline) == pytest.approx((slow["observed"], slow["baseline"]))
    assert found.fitted == pytest.approx(slow["baseline"] + slow[None])
    assert found.shared > 0
    for each in found.sources:
        amount = slow["amount", each.source]
        assert (each.amount, each.added) == pytest.approx((amount, slow[None] - slow[each.source]))
        assert each.per_amount == pytest.approx(slow["whole", each.source] / amount)
        assert each.marginal == pytest.approx(slow["more", each.source] / amount, rel=1e-4)
    assert all(map(adds_up, [found, *found.periods]))
    period = found.periods[1]
    alone = contributions(model, cascades, start=period.start, end=period.end, region=region)
    assert [vars(each) for each in period.sources] == [pytest.approx(vars(each)) for each in alone.sources]
    assert sum(each.fitted for each in found.periods) == pytest.approx(found.fitted)


def test_a_short_horizon_cuts_no_carry_over_and_missing_periods_leave_the_total_right():
    business = random_business(np.random.default_rng(1), n_periods=60, n_channels=2)
    weeks = [week for number, week in enumerate(business.cascades()) if number % 7 != 3]
    model = Learner(horizon=3).fit(weeks)
    found = contributions(model, weeks)
    assert found.fitted == pytest.approx(found.observed, rel=0.005)
    assert all(each.per_amount * each.amount > each.added for each in found.sources)
    assert allocate_budget(model, end=business.start(64)).t >= 14


@pytest.mark.parametrize(("seed", "method"), [(14, "auto"), (18, "auto"), (3, "tcoverage")])
def test_trained_campaigns_agree_with_the_slow_way(seed, method):
    cascades = odd_campaigns(seed) if method == "auto" else odd_cascades(seed)
    model = Learner(method=method).fit(cascades)
    found, added = contributions(model, cascades), Counter()
    for cascade, level in zip(cascades, model.levels(cascades).sources, strict=True):
        counted = cascade.counts is not None and len(cascade.events)
        window = cascade.window or (cascade.events[-1] if counted else np.inf)
        for source in cascade.sources:
            added[source] += level * (brought(model, cascade, window) - brought(model, cascade, window, source))
    assert {each.source: each.added for each in found.sources} == pytest.approx(added, abs=1e-9)
    assert found.fitted / found.observed == pytest.approx(predicted_over_observed(model, cascades))
    assert all(each.lower <= each.added <= each.upper for each in found.sources)


def test_what_two_sources_both_reach_is_shared_and_belongs_to_neither():
    found = contributions(
        SHOP, [Cascade(["wide", "east", "niche"], [1] * 9), Cascade(["east", "east-again"], window=2)]
    )
    added = {each.source: each.added for each in found.sources}
    assert added == {"wide": 3, "east": 1, "niche": 1, "east-again": 0, "west": 0}
    assert (found.observed, found.fitted, found.baseline, found.shared, found.start) == (9, 12, 0, 7, None)
    assert {(each.amount, each.per_amount, each.marginal) for each in found.sources} == {(None, None, None)}


MONDAY = datetime(2025, 3, 3, tzinfo=timezone(timedelta(hours=1)))
CAMPAIGNS = [  # mail brings 2 a day at this amount
    Cascade(["mail"], [0, 1, 7, 9.5], start=MONDAY, amounts={"mail": 100}),
    Cascade(["mail"], [3, 6, 12], counts=[10, 20, 40], start=MONDAY + 5 * DAY, amounts={"mail": 100}),
    Cascade(["mail"], [1], 5, amounts={"mail": 100}),
]


def test_campaigns_count_what_falls_between_the_dates_and_a_count_where_its_period_begins():
    found = contributions(ROOTS, CAMPAIGNS, start=date(2025, 3, 4), end="2025-03-10", time_unit="days")
    mail = found.sources[0]
    assert (found.observed, mail.added) == pytest.approx((1 + 10, 2 * 6 + 2 * 3))
    assert (mail.amount, mail.per_amount, mail.marginal) == pytest.approx((100, 0.2, 0.1))
    assert codes(found) == ["undated_cascades"]
    in_utc = contributions(ROOTS, CAMPAIGNS, start=datetime(2025, 3, 4, tzinfo=UTC), time_unit="days")
    assert in_utc.observed == 2 + 30  # the second response came an hour before, and the horizon cuts the last count


def test_campaigns_over_time_fall_into_calendar_weeks():
    found = contributions(ROOTS, CAMPAIGNS, by="period", time_unit="days")
    weeks = [(each.start, each.end, each.observed, each.sources[0].amount) for each in found.periods]
    assert weeks == [
        ("2025-03-03T00:00:00", "2025-03-10T00:00:00", 12, 200),
        ("2025-03-10T00:00:00", "2025-03-17T00:00:00", 22, 0),
    ]
    assert [each.fitted for each in found.periods] == pytest.approx([14 + 6, 6 + 6])


def test_dates_with_nothing_between_them_give_zeros_and_say_so():
    found = contributions(ROOTS, CAMPAIGNS[:2], start="2030-01-01", by="period", time_unit="days")
    assert (found.fitted, found.periods, codes(found)) == (0, (), ["nothing_between_dates"])


@pytest.mark.parametrize(
    ("cascades", "fields", "message"),
    [
        (CAMPAIGNS, {"by": "week"}, "give 'total' or 'period'"),
        (CAMPAIGNS, {"end": "2025-04-01"}, "give the unit"),
        (CAMPAIGNS, {"region": "north"}, "the cascades have no regions"),
        (CAMPAIGNS[2:], {"by": "period", "time_unit": "days"}, "no cascade has a start"),
    ],
)
def test_what_cannot_be_answered_is_refused(cascades, fields, message):
    with pytest.raises(InvalidInput, match=message):
        contributions(ROOTS, cascades, **fields)


def test_intervals_hold_nine_in_ten_truths_that_are_drawn_from_the_errors():
    """The sources barely overlap and their doses are powers, so each error is one of a chance or of an exponent."""
    rng = np.random.default_rng(0)
    model = random_spend_model(rng, 3, 1, strength=1e-3)
    errors = SharedErrors(rng.normal(0, 0.07, (4, 2)), rng.normal(0, 0.04, (4, 2)), np.full(4, 0.05))
    intervals = replace(model.intervals, deviations=0.08 * model.intervals.alone, shared=errors)
    model = replace(model, intervals=intervals, doses=replace(model.doses, saturation=np.zeros(4)))
    usual, exponents, ids = model.doses.usual[:3], model.doses.exponent[:3], model.source_ids
    spend, z = usual * rng.lognormal(0.5, 0.5, (20, 3)), rng.normal(size=(4000, 2))
    reaches = model.solo_reach * np.exp(z @ errors.level[:3].T + rng.normal(0, 0.08, (4000, 3)))
    slopes = 1 + z @ errors.slope[:3].T + rng.normal(0, 0.05, (4000, 3))

    def truths(amounts):
        return sum(reaches * (each / usual) ** (exponents * slopes) for each in np.atleast_2d(amounts))

    def held(lower, values, upper):
        return np.mean((lower <= values) & (values <= upper))

    shares = []
    for each in contributions(model, [Cascade(ids, amounts=dict(zip(ids, row, strict=True))) for row in spend]).sources:
        added = truths(spend)[:, row := ids.index(each.source)]
        shares.append(held(each.lower, added, each.upper))
        shares.append(
            held(each.marginal_lower, added * (exponents * slopes)[:, row] / each.amount, each.marginal_upper)
        )
    split = allocate_budget(model, usual.sum())
    gains = (truths([*split.amounts.values()]) - truths([*split.usual.amounts.values()])).sum(axis=1)
    shares.append(held(split.usual.gain_lower, gains, split.usual.gain_upper))
    assert shares == pytest.approx([0.9] * 7, abs=0.025)
