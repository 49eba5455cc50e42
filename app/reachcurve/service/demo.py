"""Simulated campaigns for a first look. They follow one another in time, and the last is still running."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Literal

import numpy as np

from reachcurve.errors import Conflict
from reachcurve.formats.reading import Given, Reading, validated
from reachcurve.notices import advise, quote
from reachcurve.schemas.cascades import UploadResult
from reachcurve.schemas.files import ReadOptions
from reachcurve.service.ingest import Upload, ingest
from reachcurve.simulation.audiences import SHOP
from reachcurve.simulation.catalogue import shop_history
from reachcurve.simulation.shops import DEMO_SHOP
from reachcurve.storage import cascades, datasets
from reachcurve.storage.database import Database

Kind = Literal["responders", "spend"]

_CAMPAIGNS, _WINDOW, _HOURS_SO_FAR = 300, 48, 6
_SPEND_CAMPAIGNS, _DAYS_SO_FAR = 120, 5
_LAST_START = date(2025, 12, 1)  # fixed, so that the demo is the same whenever it is stored


def load(database: Database, name: str, kind: Kind = "responders") -> UploadResult:
    made = list(_with_spend() if kind == "spend" else _with_responders())
    with database.read() as connection:
        dataset = datasets.find(connection, name)
        if dataset and dataset.cascades > len(cascades.current(connection, dataset.id, [id for id, _ in made])):
            cause = f"data set {quote(name)} holds other cascades, and the demo would mix its own in"
            raise Conflict(*advise(cause, "name a new one with {}", "dataset", dataset=name))
    reading = Reading(ReadOptions(time_unit="days" if kind == "spend" else "hours"))
    return ingest(database, Upload(name, reading), reading.records(made))


def _with_responders() -> Iterator[Given]:
    """One to three channels each, with who responded, which shows how the audiences overlap."""
    rng = np.random.default_rng(0)
    for number in range(1, _CAMPAIGNS + 1):
        sources = rng.choice(list(SHOP.channels), rng.integers(1, 4), replace=False).tolist()
        first = SHOP.first_contacts(sources, rng)
        window = _WINDOW if number < _CAMPAIGNS else _HOURS_SO_FAR
        people = np.flatnonzero(first <= window)
        events = first[people].round(3).tolist()
        reached: list[str | None] = [f"customer-{person}" for person in people]
        id, start = f"demo-{number}", _LAST_START - (_CAMPAIGNS - number) * timedelta(hours=_WINDOW)
        fields = {"sources": sources, "events": events, "reached": reached, "window": window}
        yield validated(id, {"id": id, "start": str(start), **fields})


def _with_spend() -> Iterator[Given]:
    """Orders and revenue by the day, with spend, late starts, and a few fortnights with no campaign."""
    rng = np.random.default_rng(0)
    made = shop_history(DEMO_SHOP, rng, _SPEND_CAMPAIGNS)
    running = max((each for each in made if not each.delays), key=lambda each: len(each.sources))
    history = [*(made[index] for index in rng.permutation(len(made)) if made[index] is not running), running]
    for number, cascade in enumerate(history, 1):
        days = _DAYS_SO_FAR if cascade is running else DEMO_SHOP.days
        daily = {name: np.asarray(getattr(cascade, name))[:days].tolist() for name in ("events", "counts", "values")}
        terms = {name: getattr(cascade, name) for name in ("sources", "amounts", "delays")}
        id, start = f"spend-demo-{number}", _LAST_START - (len(history) - number) * timedelta(days=DEMO_SHOP.days)
        yield validated(id, {"id": id, "start": str(start), "window": days, **terms, **daily})
