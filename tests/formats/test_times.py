"""Times in tables are read as they were meant, or the parameter that settles them is named."""

import numpy as np
import pytest

from reachcurve.arrays import tidied
from reachcurve.errors import InvalidInput
from reachcurve.formats.times import parse_duration


def nodes(*times, name="time"):
    return f"cascade\tnode\t{name}\n" + "".join(f"x\tn{n}\t{time}\n" for n, time in enumerate(times))


def started(start, *times, name="time"):
    return f"cascade\tsource\tstart\t{name}\n" + "".join(f"x\ta\t{start}\t{time}\n" for time in times)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("2025-03-12", "2025-03-13T14:30"),
        ("12/03/2025", "13/03/2025 14:30"),
        ("3/12/2025", "3/13/2025 2:30:00 PM"),
        ("3/12/25", "3/13/25 14:30"),
        ("12.03.2025", "13.03.2025, 14:30"),
        ("2025/3/12", "2025/03/13 14:30"),
        ("12 Mar 2025", "March 13, 2025 2:30 pm"),
        ("12-Mar-25", "Thu, 13 Mar 2025 14:30:00"),
        ("20250312", "20250313143000"),
    ],
)
def test_ordinary_date_spellings(files, first, second):
    assert files.cascades(nodes(first, second)) == [(["n0"], [38.5], ["n1"], "2025-03-12T00:00:00")]
    assert files.cascades(started(first, second)) == [(["a"], [38.5], "2025-03-12T00:00:00")]


def test_time_zones(files):
    zoned = ("2025-03-30T00:30+01:00", "30 Mar 2025 03:30 GMT+2", "2025-03-30 02:30:00 UTC")
    assert files.events(nodes(*zoned)) == [2, 3]
    assert "time zone" in files.refusal(nodes(zoned[0], "2025-03-30 09:00"))
    assert "time zone" in files.refusal(started(zoned[0], "2025-03-30 09:00"))
    assert "write an offset" in files.refusal(nodes("30 Mar 2025 03:30 CST"))


@pytest.mark.parametrize(
    ("table", "asks", "options", "events"),
    [
        (nodes("03/04/2025", "04/04/2025"), "date_order=dmy", {"date_order": "dmy"}, [24]),
        (nodes("03/04/2025", "04/04/2025"), "date_order=mdy", {"date_order": "mdy"}, [31 * 24]),
        (nodes("25/03/04", "25/03/05"), "date_order=ymd", {"date_order": "ymd"}, [24]),
        (nodes(0, "1,250"), "decimal=comma", {"decimal": "comma"}, [1.25]),
        (nodes(0, "1.250").replace("\t", ";"), "decimal=comma", {"decimal": "comma"}, [1250]),
        (nodes(1743298200, 1743301800), "epoch_unit=seconds fits", {"epoch_unit": "seconds"}, [1]),
        (nodes(1743298200, 1743301800), "epoch_unit", {"time_unit": "seconds"}, [3600]),
        (nodes(1743298200, 1743301800), "epoch_unit=none", {"epoch_unit": "none"}, [3600]),
        (nodes("1.7432982e+12", 1743301800000), "milliseconds fits", {"epoch_unit": "milliseconds"}, [1]),
        (nodes(45728, 45729.5), "epoch_unit=excel", {"epoch_unit": "excel"}, [36]),
        (nodes(1957, 1961), "time_unit=years", {"time_unit": "years"}, [4]),
        (nodes("09:00", "10:30"), "time of day", {"times": "offsets"}, [1.5]),
        (started("", 1957, 1961), "node_column=source", {"times": "offsets"}, [1957, 1961]),
        (started("", 1743298200), "node_column=source", {"times": "offsets"}, [1743298200]),
        (started(100, 103), "times=absolute", {"times": "absolute"}, [3]),
        (started(100, 103), "times=offsets", {"times": "offsets"}, [103]),
        (started(1957, 1961), "time_unit=years", {"time_unit": "years"}, [4]),
        (started(1743298200, 1743301800), "epoch_unit", {"epoch_unit": "seconds"}, [1]),
        (started(1743298200, 5), "epoch_unit", {"epoch_unit": "seconds"}, [5]),
        (started(45728, 45729.5), "epoch_unit=excel", {"epoch_unit": "excel", "time_unit": "minutes"}, [2160]),
        (started("2025-03-12", "2025-03-13", 45730), "epoch_unit=excel", {"epoch_unit": "excel"}, [24, 48]),
        (started("2025-03-12", "2025-03-13", 5), "also holds numbers", {"times": "offsets"}, [5, 24]),
        (started("2025-03-12", 45730), "epoch_unit=none", {"epoch_unit": "none"}, [45730]),
        (started("2025-03-12", "1:30:00"), "times=offsets", {"times": "offsets"}, [1.5]),
        (started("2025-03-12", 1999), "times=offsets", {"times": "offsets"}, [1999]),
    ],
)
def test_what_is_ambiguous_is_asked_and_then_read(files, table, asks, options, events):
    assert asks in files.refusal(table)
    assert files.events(table, **options) == events


def test_a_stated_unit_does_not_turn_dates_into_plain_numbers(files):
    for table, unit in [
        (nodes(1743298200, 1743301800), "hours"),
        (nodes(1743298200000, 1743301800000), "seconds"),
        (nodes(1957, 1961), "days"),
        (nodes(1957, 1961), "seconds"),
        (nodes(45728, 45729.5), "minutes"),
        (started("", 1957), "years"),
        (started("2025-03-12", 45730), "minutes"),
    ]:
        assert "look like" in files.refusal(table, time_unit=unit)
    assert "times=absolute" in files.refusal(started(1957, 1961.5), time_unit="years")
    assert files.events(started("", 1800, 2000), time_unit="seconds") == [1800, 2000]


def test_a_wrong_epoch_unit_shows(files):
    assert "is no date" in files.refusal(nodes(1743298200000), epoch_unit="seconds")
    assert files.warnings(nodes(1743298200), epoch_unit="milliseconds") == ["early_date"]


def test_a_column_name_states_its_unit(files):
    years = files.read(nodes(1961, 1957, name="adopt_year"), time_column="adopt_year")
    assert (years.time_unit, years.warnings, years.cascades[0].events.tolist()) == ("years", [], [4])
    assert years.cascades[0].start.year == 1957
    assert files.cascades("cascade,source,Time (min),window_days\nx,a,90,1") == [(["a"], [90], 1440)]
    assert files.events(started("", 1500, name="delay_ms"), time_unit="minutes") == [0.025]
    assert files.read(started("", 2, name="Days since start")).time_unit == "days"
    assert files.read(nodes(1, 3, name="min_time"), time_column="min_time").time_unit == "hours"
    assert files.events(nodes(1, 3, name="week")) == [14]
    assert files.events(nodes(1743298200000, 1743298260000, name="timestamp_ms")) == [60]
    assert "says days, but the unit was given as hours" in files.refusal(nodes(1, 3, name="days"), time_unit="hours")


def test_mixed_spellings_and_missing_parts_are_refused(files):
    assert "'13/03/2025' above" in files.refusal(nodes("13/03/2025", "03/14/2025"))
    assert "the order mdy" in files.refusal(nodes("13/03/2025"), date_order="mdy")
    assert "'0.5' above" in files.refusal(nodes("0.5", "1,5"))
    assert "not a number" in files.refusal(nodes("Mar 12"))
    assert "not a number" in files.refusal(nodes("2025-02-30"))
    assert "needs its campaign's start" in files.refusal(started("", "2025-03-12"))
    assert "before the start" in files.refusal(started("2025-03-12", "2025-03-11"))


def test_observed_until_gives_windows_where_there_is_a_date(files):
    assert files.cascades(nodes("2025-03-12"), observed_until="2025-03-14")[0][2] == 48
    assert files.warnings(nodes(1, 2), observed_until="2025-03-14") == ["no_start"]


def test_durations():
    texts = ["36h", "7d", "90m", "2w", "1.5", " 1h 30min ", "0.1 Days", "45s", "1y", "1e2"]
    assert [parse_duration(text, "hours") for text in texts] == [36, 168, 1.5, 336, 1.5, 1.5, 2.4, 0.0125, 8766, 100]
    assert parse_duration("36h", "days") == 1.5
    for text in ("", "h", "-1", "-1h", "nan", "1e999", "1e30y", "3M", "2 months", "1h30", "1,5h"):
        with pytest.raises(InvalidInput, match=r"^horizon is"):
            parse_duration(text, "hours", "horizon")


def test_a_column_is_rounded_to_15_digits_as_one_number_is():
    rng = np.random.default_rng(0)
    numbers = np.concatenate(
        [rng.lognormal(0, 12, 5000), -rng.integers(0, 10**9, 5000) / 3600, 10.0 ** np.arange(-9, 17)]
    )
    numbers = np.concatenate([numbers, np.nextafter(numbers, 0)])
    assert tidied(numbers).tolist() == [float(f"{number:.15g}") for number in numbers]
