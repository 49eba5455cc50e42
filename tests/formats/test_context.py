"""Regions, sizes and context, and what each column of a table with a row for each period is taken for."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from reachcurve import Cascade, read_cascades
from reachcurve.batch import CascadeBatch
from reachcurve.errors import InvalidInput
from reachcurve.limits import MAX_CATEGORIES, MAX_REGIONS
from tests.formats.conftest import described, table

N = 60
RNG = np.random.default_rng(0)
WEEKS = [date(2024, 1, 1) + timedelta(weeks=n) for n in range(N)]
FLAG = (np.arange(N) % 11 == 3) * 1
DRIFT = (12 + 9 * np.sin(np.arange(N) / 8)).round(1)


def spend(usual, paused=0.2):
    return (usual * RNG.lognormal(0, 0.5, N) * (RNG.random(N) > paused)).round(2)


TV, WEB = spend(4000), spend(1500, paused=0)
ORDERS = (4000 + 0.1 * TV + 0.3 * WEB + RNG.normal(0, 60, N)).round()
PLAIN = {"week": WEEKS, "tv_spend": TV, "web_spend": WEB, "orders": ORDERS}


def csv(*tables, **how):
    return pl.concat(pl.DataFrame(columns, strict=False) for columns in tables).write_csv(**how)


def roles(layout):
    named = layout.model_dump()
    return {name: role for role in ("amount_columns", "context_columns") for name in named.get(role, ())}


def test_each_column_of_a_wide_table_is_spend_or_context_or_neither(files):
    spends = {"quorblat": spend(200), "promo_spend": spend(300), "Kino Ausgaben": spend(900), "radio": 900 + DRIFT}
    context = {
        **{"Preis": 20 + FLAG, "promotion": FLAG, "xyz_flag": FLAG[::-1], "zzz": DRIFT, "rival_spend": spend(4000)},
        **{"competitor_sales": ORDERS * 3, "store_count": 40 + np.arange(N) // 20, "newsletter": spend(9000)},
        "weather_type": RNG.choice(["wet", "dry"], N),
    }
    neither = {
        **{"total_spend": TV + WEB, "tv_impressions": TV * 90, "sessions": ORDERS * 20, "qqq": ORDERS * 3.5},
        **{"year": [week.year for week in WEEKS], "no": np.arange(N), "roas": ORDERS / WEB},
    }
    layout = files.doubt(csv(PLAIN | spends | context | neither)).layout
    assert (layout.count_column, layout.cascade_column or None) == ("orders", None)
    assert roles(layout) == {
        **dict.fromkeys(["tv_spend", "web_spend", *spends], "amount_columns"),
        **dict.fromkeys(context, "context_columns"),
    }


def test_columns_are_told_by_their_cells_where_no_name_is_known(files):
    columns = {
        "viikko": WEEKS,
        "myynti": ORDERS,
        "m_a": TV,
        "m_b": WEB,
        "k_a": TV * 70,
        "hinta": 4.5 + FLAG,
        "c": DRIFT,
    }
    contents = files.accepted(csv(columns, separator=";", decimal_comma=True))
    assert (contents.layout.count_column, contents.layout.amount_columns) == ("myynti", ["m_a", "m_b"])
    assert contents.cascades[3].context == {"hinta": 5.5, "c": DRIFT[3]}


def test_context_keeps_its_kinds_and_an_empty_cell_may_mean_none(files):
    columns = {
        "Price": ["NA", *(f"${4.5 + flag}" for flag in FLAG[1:])],
        "Holiday": np.where(FLAG, "Yes", "no"),
        "Discount": ["15%" if flag else None for flag in FLAG],
        "event": ["fair" if flag else None for flag in FLAG],
    }
    contents = files.accepted(csv(PLAIN | columns))
    assert contents.cascades[0].context == {"Holiday": False, "Discount": 0, "event": "none"}
    assert contents.cascades[3].context == {"Price": 5.5, "Holiday": True, "Discount": 15, "event": "fair"}
    assert contents.warnings == []
    one_week = csv({name: column[1:2] for name, column in (PLAIN | columns).items()})
    assert files.read(one_week, layout=contents.layout).cascades[0].context == contents.cascades[1].context


def test_slips_in_context_and_regions_are_named(files):
    def warned(**columns):
        return [warning.code for warning in files.accepted(csv(PLAIN | columns)).warnings]

    assert warned(price=["tbd", *map(str, DRIFT[1:])]) == ["not_a_number"]
    assert warned(weather=["Wet", *["wet", "dry"] * 29, "dry"]) == ["similar_ids"]
    content = csv(PLAIN | {"geo": ["a"] * N}, PLAIN | {"geo": ["b", None] * (N // 2), "tv_spend": WEB, "web_spend": TV})
    assert files.questions(content, cascade_period="week")["leave_out"] == "no_cascade"


def test_a_weeks_context_sums_up_its_days(files):
    days = [(date(2024, 1, 1) + timedelta(n), 5 + n, n % 7, n == 2, "ab"[n in (0, 1, 5)], 9 + n % 3) for n in range(14)]
    content = table("date,tv_spend,price,holiday,weather,orders", *days)
    first, second = files.accepted(content, running_totals="").cascades
    assert (first.context, second.context["holiday"]) == ({"price": 3, "holiday": True, "weather": "a"}, False)


@pytest.mark.parametrize(("name", "regions"), [("geo", ["NA", "EU"]), ("alue", ["x", "y"]), ("Store", [7, 8])])
@pytest.mark.parametrize("long", [False, True])
def test_each_region_has_its_own_periods_and_a_hole_stays_one(files, name, regions, long):
    tables = [
        PLAIN | {name: [id] * N, "tv_spend": TV * n, "web_spend": WEB * n, "orders": ORDERS * n}
        | {"population": [n * 10**5] * N, "promo": np.roll(FLAG, n)}
        for n, id in enumerate(regions, 1)
    ]  # fmt: skip
    frame = pl.concat(map(pl.DataFrame, tables)).with_row_index().filter(pl.col("index") != N + 5).drop("index")
    if long:
        others = [column for column in frame.columns if "spend" not in column]
        frame = frame.unpivot(index=others, variable_name="channel", value_name="cost")
    cascades = described(files.accepted(frame.write_csv()))
    assert len(cascades) == 2 * N - 1
    assert f"{regions[1]} {WEEKS[5]}" not in cascades
    own = cascades[f"{regions[1]} {WEEKS[5 + 11]}"]
    assert (own["region"], own["size"], own["context"]) == (str(regions[1]), 200_000, {"promo": 1})
    assert (own["counts"], sum(own["amounts"].values())) == ([2 * ORDERS[16]], pytest.approx(2 * (TV[16] + WEB[16])))


def test_a_total_for_all_regions_is_not_counted_in_each(files):
    content = csv(*(PLAIN | {"geo": [geo] * N, "web_spend": spend(500)} for geo in "abc"))
    assert files.questions(content)["national_sources"] == "tv"
    assert sum(c.amounts.get("tv", 0) for c in files.accepted(content).cascades if c.amounts) == pytest.approx(TV.sum())


def test_rows_for_each_device_are_no_regions(files):
    parts = [(channel, device) for channel in "ab" for device in ("phone", "desktop")]
    rows = (
        {"week": WEEKS, "channel": [c] * N, "device": [d] * N, "cost": spend(9), "leads": spend(9)} for c, d in parts
    )
    assert files.doubt(csv(*rows)).layout.region_column is None


@pytest.mark.parametrize(
    ("name", "control"), [("recipients", "control"), ("n", "Holdout"), ("Köpfe", "Kontrollgruppe")]
)
def test_groups_of_different_sizes_keep_them(files, name, control):
    content = table(f"campaign,channel,window,{name},orders", "x,a,7,900,30", f"y,{control},7,100,2")
    assert [(c.sources, c.size, c.amounts) for c in files.accepted(content).cascades] == [
        (["a"], 900, None),
        ([], 100, None),
    ]


def test_a_campaigns_context_is_what_was_known_beforehand(files):
    rows = [
        (f"c{n}", "abc"[n % 3], 7, "xy"[n % 2], 10 * (n % 4), "DE" if n < 5 else "FR", 3 * n, n + 9) for n in range(12)
    ]
    content = table("campaign,channel,window,Aihe,discount,country,likes,orders", *rows)
    last = files.accepted(content).cascades[-1]
    assert (last.context, last.region) == ({"Aihe": "y", "discount": 30}, "FR")
    # With every other question answered, it needs no answer.
    assert files.read(content, count_column="orders").cascades[-1].context == last.context


def test_a_table_of_single_responses_is_not_stopped_for_its_context(files):
    content = table("campaign,channel,delay,discount", "x,a,1,10", "x,a,2,", "y,a,1,0")
    assert (files.warnings(content), files.read(content).cascades[0].context) == (["unused_column"], None)
    assert files.read(content, context_columns="discount").cascades[0].context == {"discount": 10}
    assert "another region" in files.refusal(content, region_column="delay", time_column="delay")


def test_an_orders_own_price_or_country_describes_no_period_or_campaign(files):
    orders = table("date,channel,price", *((f"{week} 10:00", "ab"[week.day % 2], week.day) for week in WEEKS))
    assert files.read(orders, cascade_period="week").layout.context_columns is None
    days = [(f"c{n // 2}", "a", n % 2, "DE" if n < 21 else "FR", 5 + n % 3) for n in range(60)]
    assert (
        files.read(table("campaign,channel,day,country,orders", *days), count_column="orders").layout.region_column
        is None
    )


def test_one_week_with_an_empty_column_of_regions_is_read(files):
    (week,) = files.accepted(table("week,geo,tv_spend,holiday,orders", "2025-01-06,,9,yes,40")).cascades
    assert (week.amounts, week.context, week.region) == ({"tv": 9}, {"holiday": True}, None)


def test_a_second_table_and_a_frame_give_context_too(files):
    campaigns = table("campaign,channel,window,theme,list size", "x,a,9,cats,500", "y,b,9,dogs,800")
    contents = files.read(table("campaign,delay", "x,1", "x,2"), campaigns=campaigns)
    assert [(c.context, c.size) for c in contents.cascades] == [({"theme": "cats"}, 500), ({"theme": "dogs"}, 800)]
    frame = pl.DataFrame(PLAIN | {"holiday": FLAG > 0, "price": DRIFT})
    typed = read_cascades(
        frame, count_column="orders", amount_columns=["tv_spend"], cascade_period="week", time_column="week"
    )
    assert typed.cascades[3].context == {"web_spend": WEB[3], "holiday": True, "price": DRIFT[3]}
    assert described(read_cascades(typed.to_frame("polars"))) == described(typed)


def test_what_came_unattributed_is_no_control_group(files):
    rows = [(week, *row) for week in WEEKS[:3] for row in (("search", 60 + week.day, 5), ("organic", 0, 9))]
    given = {"cascade_column": "channel", "source_column": "channel", "cascade_period": "week"}
    content = table("week,channel,cost,leads", *rows)
    contents = files.read(content, count_column="leads", amount_column="cost", control_sources="organic", **given)
    assert [(c.sources, *c.counts) for c in contents.cascades] == [(["search"], 14)] * 3


@pytest.mark.parametrize(
    ("dates", "days"),
    [
        ([date(2019 + n // 2, 1 + 6 * (n % 2), 1) for n in range(8)], [181, 184, 182]),
        ([date(2019 + n // 2, *[(6, 30), (12, 31)][n % 2]) for n in range(8)], [181, 184, 182]),
        ([date(2025, 1, 1) + timedelta(10 * n) for n in range(14) if n != 2], [10, 10, 10]),
        ([date(2025, month, day) for month in (1, 2, 3) for day in (1, 11, 21)], [10, 10, 11]),
        ([date(2025, 1, 6) + timedelta(weeks=n) for n in (0, 4, 8, 13, 17, 21, 26)], [28, 28, 35]),
    ],
)
def test_periods_of_other_lengths_are_told_from_their_spacing(files, dates, days):
    content = table("date,tv_spend,orders", *zip(dates, WEB, ORDERS, strict=False))
    cascades = files.accepted(content).cascades
    assert ([c.window for c in cascades[:3]], len(cascades)) == (days, len(dates))


@pytest.mark.parametrize(("field", "limit"), [("region_column", MAX_REGIONS), ("context_columns", MAX_CATEGORIES)])
def test_too_many_regions_or_categories_are_refused(files, field, limit):
    rows = [(f"c{n}", "a", 1, f"text {n}") for n in range(limit + 1)]
    assert len(files.read(table("campaign,channel,delay,x", *rows[1:]), **{field: "x"}).cascades) == limit
    assert f"more than {limit:,}" in files.refusal(table("campaign,channel,delay,x", *rows), **{field: "x"})


@pytest.mark.parametrize("context", [{"a": float("nan")}, {1: 2}, {"a": "x" * 201}, {"a": [1]}, "price"])
def test_the_library_refuses_a_context_that_could_not_be_stored(context):
    with pytest.raises(InvalidInput, match="cascade 1: context"):
        CascadeBatch.of([Cascade(["a"], context=context)])


def test_periods_that_are_only_numbered_get_dates_so_that_they_form_a_timeline(files):
    content = csv(PLAIN | {"week": np.arange(1, N + 1)})
    assert files.questions(content)["zero_date"] == "2001-01-01"
    first, second, *_ = files.accepted(content, zero_date="2023-12-25").cascades
    assert ([first.start.date(), second.start.date()], first.window) == (WEEKS[:2], 7)


def test_a_long_table_in_unknown_words_is_told_by_where_its_counts_repeat(files):
    parts = [(zone, channel) for channel in ("x", "y") for zone in ("p", "etelä")]
    rows = (
        {"date": WEEKS, "alue": [z] * N, "kanava": [c] * N, "cost": spend(90), "sales": ORDERS * len(z)}
        for z, c in parts
    )
    layout = files.doubt(csv(*rows)).layout
    assert (layout.source_column, layout.region_column, layout.repeated_totals) == ("kanava", "alue", ["sales"])


def test_a_part_of_the_outcome_is_not_taken_for_the_whole(files):
    columns = {"id": np.arange(N), "search_conversions": ORDERS // 9, **PLAIN, "total_orders": ORDERS}
    del columns["orders"]
    layout = files.doubt(csv(columns)).layout
    assert (layout.count_column, layout.cascade_period) == ("total_orders", "week")
    assert "pivot the table" in files.refusal(pl.DataFrame(PLAIN).unpivot(index="week").write_csv())


@pytest.mark.parametrize(
    "cell",
    [
        *("Juli 2024", "juil. 2024", "1. Juli 2024", "1 de julio de 2024", "2024年7月1日", "2024M07", "H2 2024"),
        *("Week of Jul 01, 2024", "Jul 1, 2024 - Jul 7, 2024"),
    ],
)
def test_a_period_may_be_written_in_other_words(files, cell):
    content = table("campaign,channel,start,delay", f'x,a,"{cell}",1')
    assert files.read(content).cascades[0].start.date() == date(2024, 7, 1)
