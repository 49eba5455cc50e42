"""Large batches are stored without looking their ids up first. That must not show."""

import pytest
from sqlalchemy import func, select

from reachcurve.errors import Conflict
from reachcurve.formats.reading import Reading, validated
from reachcurve.service import browse, erasure, ingest
from reachcurve.storage.tables import cascades


def upload(database, numbers, events, name="default", replace=False):
    given = [validated(f"line {n}", {"id": n, "sources": [f"s{len(events)}"], "events": events}) for n in numbers]
    result = ingest.ingest(
        database, ingest.Upload(name, on_conflict="replace" if replace else "error"), Reading().records(given)
    )
    return result.accepted, result.replaced, result.duplicates, result.total


def test_ids_that_are_taken_or_repeated_are_found_in_any_batch(database):
    assert upload(database, [*range(5600), 7, 5599], [1]) == (5600, 0, 2, 5600)
    assert upload(database, [None] * 600 + [0], [1]) == (600, 0, 1, 6200)
    with pytest.raises(Conflict, match=r"line 3: id .3. is already stored"):
        upload(database, [*range(6000, 6600), 3], [1, 2])
    assert upload(database, range(5300, 5900), [1, 2], replace=True) == (600, 300, 0, 6500)
    totals = browse.get_dataset(database, "default")
    assert (totals.cascades, totals.events, totals.sources) == (6500, 7100, 2)


def test_data_sets_share_no_rows_and_a_deleted_one_leaves_none(database):
    for name in ("kept", "gone"):
        upload(database, range(3), [1], name)
    upload(database, range(3), [1, 2], "gone", replace=True)
    erasure.delete_dataset(database, "gone")
    with database.read() as connection:
        assert connection.execute(select(func.count(), func.count(cascades.c.removed_in))).one() == (3, 0)
