"""The log of requests, /healthz, /readyz and /metrics. No label takes its value from a caller."""

import logging
import random
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Literal

from fastapi import Request, Response
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from pydantic import BaseModel
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reachcurve import __version__, logs
from reachcurve.api import guards
from reachcurve.api.context import Services, Use
from reachcurve.errors import SchemaMismatch
from reachcurve.service.status import check_ready, check_writable, read_status
from reachcurve.storage.database import UNAVAILABLE

router = guards.router("Health")

_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE"}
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


class _Stored(Collector):
    """What the database says, and so the same from every API process. It covers the workers, which have no port."""

    def __init__(self, use: Services) -> None:
        self._use = use

    def collect(self) -> Iterator[Metric]:
        status, ready = None, False
        with suppress(*UNAVAILABLE, SchemaMismatch):
            status = read_status(self._use.database)
            check_writable(self._use.database)
            ready = True
        yield GaugeMetricFamily("reachcurve_database_up", "1 if /readyz would pass.", float(ready))
        if status is None:
            return
        jobs = GaugeMetricFamily("reachcurve_jobs", "Stored jobs.", labels=["state"])
        for state, count in status.jobs.items():
            jobs.add_metric([state], count)
        yield jobs
        yield GaugeMetricFamily("reachcurve_oldest_queued_job_seconds", "Its age, or 0.", status.longest_wait)
        yield GaugeMetricFamily("reachcurve_lost_attempts", "Attempts whose runner died.", status.lost_attempts)
        yield GaugeMetricFamily("reachcurve_datasets", "Stored data sets.", status.datasets)
        yield GaugeMetricFamily("reachcurve_cascades", "Stored cascades.", status.cascades)
        yield GaugeMetricFamily("reachcurve_model_versions", "Stored versions.", status.versions)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request, use: Use) -> Response:
    """For Prometheus. It answers even while the database is down."""
    text = generate_latest(request.app.state.metrics) + generate_latest(_Stored(use))
    return Response(text, media_type=_TEXT_FORMAT)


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
