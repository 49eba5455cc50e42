"""Data frames and Parquet, and tables of sources' attributes."""

import gzip
import io
import random
from datetime import date, datetime, timedelta

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from reachcurve import Ambiguous, InvalidInput, TooLarge, read_cascades, read_costs, read_sources
from reachcurve.formats import parquet
from reachcurve.formats.export import attributes_to_csv, attributes_to_parquet
from tests.formats.conftest import described

COLUMNS = {
    "campaign": [1234567890123456789, 1234567890123456789, 7],
    "channels": [["a|b", "@c"], ["@c"], []],
    "start": [date(2025, 3, 1)] * 3,
    "time": [datetime(2025, 3, 1, 2), datetime(2025, 3, 2), None],
    "responder": [17.0, None, None],
}
CASCADES = {
    "1234567890123456789": {
        "sources": ["a|b", "@c"],
        "events": [2, 24],
        "reached": ["17", None],
        "start": "2025-03-01",
    },
    "7": {"sources": [], "events": [], "reached": [], "start": "2025-03-01"},
}


@pytest.mark.parametrize(("make", "library"), [(pd.DataFrame, "pandas"), (pl.DataFrame, "polars")])
def test_a_frame_goes_in_and_out_and_so_does_its_parquet(make, library, tmp_path):
    frame, path = make(COLUMNS), tmp_path / "table.parquet"
    (frame.to_parquet if library == "pandas" else frame.write_parquet)(path)
    contents = read_cascades(frame, time_unit="hours")
    assert described(contents) == described(read_cascades(path)) == CASCADES
    out = contents.to_frame(library)
    assert (type(out), list(out["time"])[:2]) == (make, [2, 24])
    assert described(read_cascades(out)) == CASCADES


def test_a_frame_with_dates_as_its_index_is_asked_about_like_a_file():
    frame = pd.DataFrame({"tv_spend": [5, 0], "orders": [9, 2]}, pd.date_range("2025-03-03", periods=2, name="date"))
    with pytest.raises(Ambiguous) as caught:
        read_cascades(frame, cascade_period="day")
    contents = read_cascades(frame, layout=caught.value.layout)
    assert [(c.amounts, c.counts.tolist()) for c in contents.cascades] == [({"tv": 5}, [9]), (None, [2])]


def test_times_in_a_zone_are_subtracted_as_instants():
    times = pd.to_datetime(["2025-03-30 01:00", "2025-03-30 04:00"]).tz_localize("Europe/Berlin")
    frame = pd.DataFrame({"cascade": "x", "node": ["a", "b"], "time": times})
    assert read_cascades(frame).cascades[0].events.tolist() == [2]


def test_costs_and_attributes_come_from_frames():
    frame = pl.DataFrame({"source": ["a", "b"], "cost": [1.5, None], "paid": [True, False]})
    assert read_costs(frame).costs == {"a": 1.5}
    assert read_sources(frame).attributes == {"a": {"cost": 1.5, "paid": True}, "b": {"paid": False}}


def test_damaged_parquet_is_explained(files):
    pl.DataFrame(COLUMNS).write_parquet(whole := io.BytesIO())
    for content in (b"", b"cascade,source,time", whole.getvalue()[:-20], b"PAR1" + bytes(90) + whole.getvalue()[94:]):
        assert "cannot be read as Parquet" in files.refusal(content, "a.parquet")


def test_attributes_are_numbers_flags_or_text(tmp_path):
    path = tmp_path / "sources.csv"
    path.write_text(
        "Our creators\nInfluencer;Followers;Rate;Topic;Postcode;Verified\n"
        "007;1.200;3,5%;food;01067;yes\nbo;NA;0,5%;;80331;no\nTotal;1.200;;;;\n"
    )
    contents = read_sources(path)
    assert contents.attributes == {
        "007": {"Followers": 1200, "Rate": 3.5, "Topic": "food", "Postcode": "01067", "Verified": True},
        "bo": {"Rate": 0.5, "Postcode": "80331", "Verified": False},
    }
    assert (contents.rows.read, [w.code for w in contents.warnings]) == (2, ["total_row"])
    some = read_sources(path, attribute_columns=["followers"], text_columns=["followers"])
    assert some.attributes == {"007": {"Followers": "1.200"}, "bo": {}}
    with pytest.raises(InvalidInput, match="no column is named 'age'"):
        read_sources(path, attribute_columns=["age"])


@pytest.mark.parametrize(("ending", "write"), [("csv", attributes_to_csv), ("parquet", attributes_to_parquet)])
def test_an_export_of_attributes_reads_back_unchanged(tmp_path, ending, write):
    attributes = {"Total": {"=a": "007", "n": 1.234, "mixed": 2.5}, "--": {"=a": "NA", "mixed": "unknown", "ok": True}}
    attributes["a|b"] = {"source": "own"}
    (path := tmp_path / f"sources.{ending}").write_bytes(
        b"".join(write(attributes.items(), ["=a", "mixed", "n", "ok", "source"]))
    )
    assert read_sources(path).attributes == attributes


def test_cells_are_read_by_their_types(tmp_path):
    columns = {
        "cascade": pl.Series(["x"] * 3, dtype=pl.Categorical),
        "sources": [[7.0, None, 8.5]] * 3,
        "time": pl.Series([1.234, 2, 7.3], dtype=pl.Float32),
        "window": [7.3] * 3,
        "responder": [b"\xc8\x00", b"\xc9\x00", b"ann"],
        "valid_to": pl.Series([2**63 - 1] * 3).cast(pl.Datetime("us")),
        "details": [{"seen": [timedelta(1)]}] * 3,
    }
    (frame := pl.DataFrame(columns)).write_parquet(path := tmp_path / "typed.parquet")
    read = {"sources": ["7", "8.5"], "events": [1.234, 2, 7.3], "window": 7.3, "reached": ["c800", "c900", "ann"]}
    for given in (frame, frame.lazy(), pa.table(frame), path):
        assert described(read_cascades(given, decimal="comma")) == {"x": read}


@pytest.mark.parametrize("frequency", ["D", "W-SUN", "W-WED", "M", "Q"])
def test_a_period_of_pandas_is_its_first_day(tmp_path, frequency):
    periods = pd.period_range("2025-01-15", periods=3, freq=frequency)
    frame = pd.DataFrame({"cascade": ["x", "y", "z"], "source": "a", "start": periods, "delay": 1})
    frame.to_parquet(path := tmp_path / "periods.parquet")
    for given in (frame, path):
        assert [cascade.start for cascade in read_cascades(given).cascades] == list(periods.start_time)


def test_an_index_of_pandas_is_a_column_only_if_it_has_a_name(tmp_path):
    path = tmp_path / "sources.parquet"
    pd.DataFrame({"cost": [5, 6]}, pd.RangeIndex(101, 103, name="source")).to_parquet(path)
    assert read_costs(path).costs == {"101": 5, "102": 6}
    pd.DataFrame({"source": ["a", "b", "c"], "fans": [2, 1, 3]}).sort_values("fans").to_parquet(path)
    assert read_sources(path).attributes == {"a": {"fans": 2}, "b": {"fans": 1}, "c": {"fans": 3}}


def test_a_damaged_byte_of_parquet_is_never_a_crash(files):
    pl.DataFrame(COLUMNS).write_parquet(whole := io.BytesIO())
    rng, refused = random.Random(0), 0
    for _ in range(40):
        damaged = bytearray(whole.getvalue())
        damaged[rng.randrange(len(damaged))] ^= 0xFF
        try:
            files.read(bytes(damaged), "a.parquet")
        except (InvalidInput, TooLarge):
            refused += 1
    assert refused > 10


def test_a_row_group_past_the_limit_is_refused(files, monkeypatch):
    pl.DataFrame(COLUMNS).write_parquet(whole := io.BytesIO())
    monkeypatch.setattr(parquet, "MAX_PARQUET_GROUP_BYTES", 50)
    assert "a row group has more" in files.refusal(whole.getvalue(), "a.parquet", kind=TooLarge)


def test_costs_and_attributes_may_be_compressed(tmp_path):
    (path := tmp_path / "sources.csv.gz").write_bytes(gzip.compress(b"source,cost\na,5\n"))
    assert (read_costs(path).costs, read_sources(path).attributes) == ({"a": 5}, {"a": {"cost": 5}})
