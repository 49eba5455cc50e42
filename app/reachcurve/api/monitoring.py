"""The log of requests, /healthz, /readyz and /metrics. The number of series is bounded."""

import asyncio
import logging
import math
import random
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from types import SimpleNamespace
from typing import Any, Literal, get_args

import httpx
from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from pydantic import BaseModel
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reachcurve import __version__, logs
from reachcurve.api import guards
from reachcurve.api.context import Use
from reachcurve.errors import SchemaMismatch
from reachcurve.model.report import Verdict
from reachcurve.service.status import InUse, Status, check_ready, check_writable, read_status
from reachcurve.settings import READ_ONLY, Settings
from reachcurve.storage.database import UNAVAILABLE, Database

router = guards.router("Health")

_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE"}
_SCORING_PATIENCE = 1  # seconds that a scrape waits for new scores
_SCORING_SHARE = 0.05  # of the time, at most
_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)


class Metrics:
    """This process's own or, under `serve --workers`, the sums over the processes with these `pids`."""

    def __init__(self, pids: Iterable[int] | None = None) -> None:
        self._pids, self._registry = pids, (registry := CollectorRegistry())
        gauge = partial(Gauge, registry=registry, multiprocess_mode="livesum")
        self.in_flight = gauge("reachcurve_http_requests_in_flight", "Requests running or waiting.")
        self.cached_models = gauge("reachcurve_cached_models", "Models in memory.")
        labels = ["method", "route"]
        requests = Counter("reachcurve_http_requests", "Requests answered.", [*labels, "status"], registry=registry)
        seconds = Histogram(
            "reachcurve_http_request_duration_seconds", "Time to answer.", labels, registry=registry, buckets=_SECONDS
        )
        self._series = cache(
            lambda method, route, status: (requests.labels(method, route, status), seconds.labels(method, route))
        )

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        counter, histogram = self._series(method if method in _METHODS else "other", route, status)
        counter.inc()
        histogram.observe(seconds)

    def collect(self) -> Iterator[Metric]:
        yield InfoMetricFamily("reachcurve_build", "The release.", {"version": __version__})
        if self._pids is None:
            yield from (*self._registry.collect(), *ProcessCollector(registry=None).collect())
            return
        yield from MultiProcessCollector(None).collect()  # type: ignore[no-untyped-call]
        families: dict[str, Metric] = {}
        for slot, pid in enumerate(self._pids):
            for own in ProcessCollector(pid=partial(int, pid), registry=None).collect():
                family = families.setdefault(own.name, Metric(own.name, own.documentation, own.type))
                family.samples += [sample._replace(labels={"worker": str(slot)}) for sample in own.samples]
        yield from families.values()


class Accuracies:
    """How each version in use has forecast later cascades. A scrape starts the scoring, and a later one may show it.

    It asks the server's own route, so that the work takes its turn in a side process like any other.
    """

    def __init__(self, settings: Settings) -> None:
        keys = [key.removeprefix(READ_ONLY) for key in settings.api_keys]
        self._headers = {"Authorization": f"Bearer {keys[0]}"} if keys else {}
        self.scores: dict[str, tuple[int, dict[str, Any] | None]] = {}  # by model id, each with its revision
        self._scoring: asyncio.Task[None] | None = None
        self._rest_until = 0.0

    async def refresh(self, app: ASGIApp, in_use: list[InUse]) -> None:
        self.scores = {each.model_id: self.scores[each.model_id] for each in in_use if each.model_id in self.scores}
        due = [each for each in in_use if each.later_revision not in (None, self.scores.get(each.model_id, [0])[0])]
        if due and time.monotonic() > self._rest_until:
            self._rest_until, self._scoring = math.inf, asyncio.create_task(self._score(app, due))
            await asyncio.wait([self._scoring], timeout=_SCORING_PATIENCE)

    def close(self) -> None:
        if self._scoring is not None:
            self._scoring.cancel()

    async def _score(self, app: ASGIApp, due: list[InUse]) -> None:
        started, transport = time.monotonic(), httpx.ASGITransport(app, raise_app_exceptions=False)
        try:
            async with httpx.AsyncClient(
                transport=transport, base_url="http://localhost", headers=self._headers
            ) as own:
                for each in due:
                    answer = await own.get(f"/models/{each.version}/accuracy", params={"dataset": each.dataset})
                    if answer.is_success and (found := answer.json()):
                        self.scores[found["model_id"]] = found["revision"], found["score"]
        finally:
            self._rest_until = started + (time.monotonic() - started) / _SCORING_SHARE


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request, use: Use) -> Response:
    """For Prometheus. It answers even while the database is down."""
    state, (status, ready) = request.app.state, await run_in_threadpool(_read_status, use.database)
    own = await run_in_threadpool(generate_latest, state.metrics)
    families = [GaugeMetricFamily("reachcurve_database_up", "1 if /readyz would pass.", float(ready))]
    if status is not None:
        await state.accuracies.refresh(request.app, status.in_use)
        families += _stored(status, state.accuracies.scores)
    stored: Any = SimpleNamespace(collect=lambda: families)
    return Response(own + generate_latest(stored), media_type=_TEXT_FORMAT)


def _read_status(database: Database) -> tuple[Status | None, bool]:
    status = None
    with suppress(*UNAVAILABLE, SchemaMismatch):
        status = read_status(database)
        check_writable(database)
        return status, True
    return status, False


def _stored(status: Status, scores: dict[str, tuple[int, dict[str, Any] | None]]) -> Iterable[GaugeMetricFamily]:
    """What the database says, and so the same from every API process. It covers the workers, which have no port."""
    families: dict[str, GaugeMetricFamily] = {}

    def add(name: str, about: str, value: float | None, **labels: str) -> None:
        if value is not None:
            family = families.setdefault(name, GaugeMetricFamily(f"reachcurve_{name}", about, labels=[*labels]))
            family.add_metric([*labels.values()], value)

    for state, count in status.jobs.items():
        add("jobs", "Stored jobs.", count, state=state)
    add("oldest_queued_job_seconds", "Its age, or 0.", status.longest_wait)
    add("lost_attempts", "Attempts whose runner died.", status.lost_attempts)
    add("datasets", "Stored data sets.", status.datasets)
    add("cascades", "Stored cascades.", status.cascades)
    add("model_versions", "Stored versions.", status.versions)
    add("undelivered_webhooks", "Announcements that are still to be delivered.", status.webhooks)
    for each in status.in_use:
        of, score = partial(add, dataset=each.dataset), scores.get(each.model_id, (0, None))[1] or {}
        of("version_in_use", "The promoted version.", each.version)
        of("version_age_seconds", "Since it was trained.", each.age)
        for verdict in get_args(Verdict):
            of("version_verdict", "1 for its verdict.", float(verdict == each.verdict), verdict=verdict)
        of("version_scored_cascades", "Later cascades that it was scored on.", score.get("cascades"))
        of(
            "version_predicted_over_observed",
            "Its forecast of them, over what came.",
            score.get("predicted_over_observed"),
        )
    return families.values()


class Health(BaseModel):
    status: Literal["ok"]


@router.get("/healthz")
async def alive() -> Health:
    """The process lives."""
    return Health(status="ok")


@router.get("/readyz")
def ready(use: Use) -> Health:
    """Its database answers, has this release's schema and takes writes, and its temporary folder has room."""
    check_ready(use.database)
    return Health(status="ok")


logger = logging.getLogger("reachcurve.request")

_GIVEN_ID = re.compile(rb"[\w.:=-]{1,128}")
_POLLED = {"/healthz", "/readyz", "/metrics"}


class Observation:
    """Every request gets an id, a line in the log and a place in the metrics."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        id = dict(scope["headers"]).get(b"x-request-id", b"")
        if not _GIVEN_ID.fullmatch(id):
            id = b"%016x" % random.getrandbits(64)
        logs.request_id.set(id.decode())  # never reset: the server logs an unexpected error after this has returned
        status, started = 500, time.perf_counter()

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                others = [header for header in message.get("headers", ()) if header[0] != b"x-request-id"]
                message["headers"] = [*others, (b"x-request-id", id)]
            await send(message)

        self._metrics.in_flight.inc()
        try:
            return await self._app(scope, receive, send_with_id)
        finally:
            self._metrics.in_flight.dec()
            self._record(scope, status, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's pattern, never the address: that holds users' ids, and a key if someone put one there.
        route = getattr(scope.get("route"), "path_format", "other")
        self._metrics.observe(scope["method"], route, status, seconds)
        level = logging.DEBUG if route in _POLLED and status < 400 else logging.INFO
        if logger.isEnabledFor(level):
            client, _ = scope.get("client") or (None, None)
            ms = round(1000 * seconds, 2)
            shown = logs.fields(method=scope["method"], route=route, status=status, ms=ms, client=client)
            logger.handle(
                logger.makeRecord(logger.name, level, "", 0, "request", (), None, extra=shown)
            )  # no stack walk
