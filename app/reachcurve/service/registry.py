"""Models in memory, and which one each data set serves.

Each request for a version is checked against the database at most POINTER_SECONDS before, which is how every API
process follows a promotion or a deletion without talking to the others. Weights are reused only under the same model
id, which never changes its meaning.
"""

import asyncio
import io
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from ctypes import c_int64
from dataclasses import dataclass

from anyio.to_thread import run_sync
from cachetools import LRUCache
from sqlalchemy.exc import DBAPIError

from reachcurve.errors import Conflict, NotFound
from reachcurve.model.model import Model
from reachcurve.model.weights_file import load_model
from reachcurve.notices import advise, quote
from reachcurve.schemas.fields import TimeUnit
from reachcurve.service.lookup import existing_dataset, existing_version
from reachcurve.service.versions import read_weights
from reachcurve.storage import datasets, models
from reachcurve.storage.database import UNAVAILABLE, Database

POINTER_SECONDS = 0.5
TIDY_SECONDS = 60

_RENEWAL_SECONDS = 0.05


@dataclass(frozen=True)
class Served:
    model_version: int
    model_id: str
    time_unit: TimeUnit
    model: Model


@dataclass
class _Pointer:
    last_change: int  # when its look-up began
    expires: float
    served: Served
    renewing: bool = False


class Registry:
    def __init__(
        self,
        database: Database,
        capacity: int,
        *,
        remembers_pointers: bool = True,
        last_change: c_int64 | None = None,
        on_size: Callable[[int], None] = lambda _: None,
    ) -> None:
        """Processes that share `last_change` follow each other's changes at once."""
        self._database, self._remembers_pointers, self._on_size = database, remembers_pointers, on_size
        self._last_change = c_int64() if last_change is None else last_change
        self._pointers: dict[tuple[str, int | None], _Pointer] = {}
        self._loaded = LRUCache[tuple[str, int, str], Served](capacity)  # by data set, version and model id
        self._caches_lock = threading.Lock()
        self._loading_lock = threading.Lock()

    def cached(self, name: str, version: int | None) -> Served | None:
        """Never waits, so the event loop may call it. On None, the caller is to `renew`."""
        pointer = self._pointers.get((name, version))
        if pointer is None or pointer.last_change != self._last_change.value:
            return None
        left = pointer.expires - time.monotonic()
        if left < _RENEWAL_SECONDS and not pointer.renewing:  # one request does so early, and not all of them at once
            pointer.renewing = True
            return None
        return pointer.served if left > 0 else None

    def load(self, name: str, version: int | None) -> Served:
        """The given version, or the promoted one."""
        return self.cached(name, version) or self.renew(name, version)

    def renew(self, name: str, version: int | None) -> Served:
        pointer = _Pointer(self._last_change.value, time.monotonic() + POINTER_SECONDS, self._look_up(name, version))
        if self._remembers_pointers and pointer.last_change == self._last_change.value:
            self._pointers[name, version] = pointer
        return pointer.served

    def forget(self) -> None:
        """Call before telling anyone of a change to any versions. The stamp is never one that a pointer has."""
        self._last_change.value = secrets.randbits(63)
        self._pointers = {}

    def evict(self, name: str, version: int | None = None) -> None:
        """Free a deleted version, or all of a deleted data set's."""
        with self._caches_lock:
            self._unload(name, version)
        self.forget()

    def drop_deleted(self) -> None:
        """Free what another process has deleted or erased from. It was not served, but it holds people's ids."""
        with self._caches_lock:
            keys = list(self._loaded)
        if keys:
            with self._database.read() as connection:
                stored = models.still_stored(connection, [id for _, _, id in keys])
            for name, version, id in keys:
                if id not in stored:
                    self.evict(name, version)

    async def keep_tidy(self) -> None:
        while True:
            await asyncio.sleep(TIDY_SECONDS)
            with suppress(*UNAVAILABLE, DBAPIError):  # the second while a restore has dropped the tables
                await run_sync(self.drop_deleted)

    def _look_up(self, name: str, version: int | None) -> Served:
        try:
            return self._read(name, version)
        except NotFound:
            if version is None:  # between two reads another was promoted, and this one deleted
                return self._look_up(name, None)
            self.evict(name, version)
            raise

    def _read(self, name: str, asked: int | None) -> Served:
        with self._database.read() as connection:
            dataset = datasets.find(connection, name) if asked is None else existing_dataset(connection, name)
            if dataset is None or (version := asked or dataset.promoted_version) is None:
                cause = f"data set {quote(name)} has no trained model to serve"
                raise Conflict(*advise(cause, *_next_step(dataset), dataset=name))
            id = existing_version(connection, dataset, version).id
        # Many requests arrive together after a promotion; one reads the weights. Loaded models skip the queue.
        if served := self._reuse(name, version, id):
            return served
        with self._loading_lock:
            if served := self._reuse(name, version, id):
                return served
            served = Served(version, id, dataset.time_unit, load_model(io.BytesIO(read_weights(self._database, id))))
            # A model builds its look-up tables on first use, which must not be on the event loop.
            served.model.influence(served.model.source_ids[:1], unknown="infer")
            with self._caches_lock:
                self._unload(name, version)  # what had this number before an erasure
                self._loaded[name, version, id] = served
                self._on_size(len(self._loaded))
                self._pointers = {}  # or one would keep a model that has just been pushed out
            return served

    def _reuse(self, name: str, version: int, model_id: str) -> Served | None:
        with self._caches_lock:
            return self._loaded.get((name, version, model_id))

    def _unload(self, name: str, version: int | None) -> None:
        for key in [key for key in self._loaded if key[0] == name and version in (None, key[1])]:
            del self._loaded[key]
        self._on_size(len(self._loaded))


def _next_step(dataset: datasets.Dataset | None) -> tuple[str, ...]:
    if dataset is None:
        return "it does not exist yet. Check {}, or use {} and then {}", "dataset", "POST /cascades", "POST /train"
    if dataset.last_version:
        return "promote one with {}, or name one with {}", "POST /models/{version}/promote", "model"
    return "use {}, and wait for its job to succeed", "POST /train"
