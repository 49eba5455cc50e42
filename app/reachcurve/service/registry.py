"""Models in memory, and which one each data set serves.

Weights are cached by model id, which never changes its meaning. The pointer from a name to an id is trusted for
POINTER_SECONDS, which is how every API process follows a promotion without talking to the others.
"""

import io
import threading
import time
from dataclasses import dataclass
from functools import lru_cache

from reachcurve.errors import Conflict
from reachcurve.learning.model import Model
from reachcurve.learning.weights_file import load_model
from reachcurve.notices import quote
from reachcurve.schemas.fields import TimeUnit
from reachcurve.service.lookup import existing_dataset, existing_version
from reachcurve.service.versions import read_weights
from reachcurve.storage import datasets
from reachcurve.storage.database import Database

POINTER_SECONDS = 0.5


@dataclass(frozen=True)
class Served:
    model_version: int
    model_id: str
    time_unit: TimeUnit
    model: Model


class Registry:
    def __init__(self, database: Database, capacity: int) -> None:
        self._database = database
        self._pointers: dict[tuple[str, int | None], tuple[float, Served]] = {}
        self._forgotten = 0
        self._pointers_lock = threading.Lock()
        self._loading_lock = threading.Lock()
        self._weights = lru_cache(capacity)(lambda id: load_model(io.BytesIO(read_weights(database, id))))

    def cached(self, name: str, version: int | None) -> Served | None:
        """Never waits, so the event loop may call it."""
        pointer = self._pointers.get((name, version))
        return pointer[1] if pointer and time.monotonic() < pointer[0] else None

    def load(self, name: str, version: int | None) -> Served:
        """The given version, or the promoted one."""
        if served := self.cached(name, version):
            return served
        expires, forgotten = time.monotonic() + POINTER_SECONDS, self._forgotten
        served = self._look_up(name, version)
        with self._pointers_lock:
            if forgotten == self._forgotten:  # else this answer may be older than what a caller has been told
                live = {key: pointer for key, pointer in self._pointers.items() if time.monotonic() < pointer[0]}
                self._pointers = {**live, (name, version): (expires, served)}
        return served

    def forget(self, name: str) -> None:
        """Call before telling anyone of a change to the data set's versions."""
        with self._pointers_lock:
            self._forgotten += 1
            self._pointers = {key: pointer for key, pointer in self._pointers.items() if key[0] != name}

    def _look_up(self, name: str, version: int | None) -> Served:
        with self._database.read() as connection:
            dataset = datasets.find(connection, name) if version is None else existing_dataset(connection, name)
            if dataset is None or (wanted := version or dataset.promoted_version) is None:
                raise Conflict(f"data set {quote(name)} has no trained model to serve; {_next_step(dataset)}")
            found = existing_version(connection, dataset, wanted)
        # Many requests arrive together after a promotion; one reads the weights. Loaded models skip the queue.
        previous = self._pointers.get((name, version))
        if previous and previous[1].model_id == found.id:
            return previous[1]
        with self._loading_lock:
            return Served(found.version, found.id, dataset.time_unit, self._weights(found.id))


def _next_step(dataset: datasets.Dataset | None) -> str:
    if dataset is None:
        return "it does not exist yet. Check ?dataset=, or POST /cascades and then POST /train"
    if dataset.last_version:
        return "promote one with POST /models/{version}/promote, or name one with ?model="
    return "POST /train, and wait for its job to succeed"
