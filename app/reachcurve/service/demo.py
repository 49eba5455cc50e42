"""Simulated campaigns for a first look."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from reachcurve.errors import Conflict
from reachcurve.formats.reading import Placed, Reading
from reachcurve.notices import quote
from reachcurve.schemas.cascades import CascadeIn, UploadResult
from reachcurve.schemas.files import ReadOptions
from reachcurve.service.ingest import Upload, ingest
from reachcurve.simulation.audiences import SHOP
from reachcurve.simulation.catalogue import shop_history
from reachcurve.simulation.shops import DEMO_SHOP
from reachcurve.storage import cascades, datasets
from reachcurve.storage.database import Database

Kind = Literal["responders", "spend"]

_WINDOW = 48
_IDS = [f"demo-{number}" for number in range(1, 301)]
_SPEND_CAMPAIGNS = 120


def load(database: Database, name: str, kind: Kind = "responders") -> UploadResult:
    made = list(_with_spend() if kind == "spend" else _with_responders())
    with database.read() as connection:
        dataset = datasets.find(connection, name)
        if dataset and dataset.cascades > len(cascades.current(connection, dataset.id, [id for id, _ in made])):
            raise Conflict(
                f"data set {quote(name)} holds other cascades, and the demo would mix its own in; "
                "name a new one with ?dataset="
            )
    return ingest(
        database, Upload(name, Reading(ReadOptions(time_unit="days" if kind == "spend" else "hours"))), iter(made)
    )


def _with_responders() -> Iterator[Placed]:
    """One to three channels each, with who responded, which shows how the audiences overlap."""
    rng = np.random.default_rng(0)
    for id in _IDS:
        sources = rng.choice(list(SHOP.channels), rng.integers(1, 4), replace=False).tolist()
        first = SHOP.first_contacts(sources, rng)
        people = np.flatnonzero(first <= _WINDOW)
        events = first[people].round(3).tolist()
        reached: list[str | None] = [f"customer-{person}" for person in people]
        yield id, CascadeIn(id=id, sources=sources, events=events, reached=reached, window=_WINDOW)


def _with_spend() -> Iterator[Placed]:
    """Orders and revenue by the day, with spend, late starts, and a few fortnights with no campaign."""
    for number, cascade in enumerate(shop_history(DEMO_SHOP, np.random.default_rng(0), _SPEND_CAMPAIGNS), 1):
        daily = {name: np.asarray(getattr(cascade, name)).tolist() for name in ("events", "counts", "values")}
        terms = {name: getattr(cascade, name) for name in ("sources", "amounts", "delays", "window")}
        yield (id := f"spend-demo-{number}"), CascadeIn.model_validate({"id": id, **terms, **daily})
