"""Simulated campaigns for a first look."""

from collections.abc import Iterator

import numpy as np

from reachcurve.errors import Conflict
from reachcurve.formats.reading import Placed, Reading
from reachcurve.notices import quote
from reachcurve.schemas.cascades import CascadeIn, UploadResult
from reachcurve.schemas.files import ReadOptions
from reachcurve.service.ingest import Upload, ingest
from reachcurve.simulation.audiences import SHOP
from reachcurve.storage import cascades, datasets
from reachcurve.storage.database import Database

_WINDOW = 48
_IDS = [f"demo-{number}" for number in range(1, 301)]


def load(database: Database, name: str) -> UploadResult:
    with database.read() as connection:
        dataset = datasets.find(connection, name)
        if dataset and dataset.cascades > len(cascades.current(connection, dataset.id, _IDS)):
            raise Conflict(
                f"data set {quote(name)} holds other cascades, and the demo would mix its own in; "
                "name a new one with ?dataset="
            )
    return ingest(database, Upload(name, Reading(ReadOptions(time_unit="hours"))), _campaigns())


def _campaigns() -> Iterator[Placed]:
    """One to three channels each, with who responded, which shows how the audiences overlap."""
    rng = np.random.default_rng(0)
    for id in _IDS:
        sources = rng.choice(list(SHOP.channels), rng.integers(1, 4), replace=False).tolist()
        first = SHOP.first_contacts(sources, rng)
        people = np.flatnonzero(first <= _WINDOW)
        events, reached = first[people].round(3).tolist(), [f"customer-{person}" for person in people]
        yield id, CascadeIn(id=id, sources=sources, events=events, reached=reached, window=_WINDOW)
