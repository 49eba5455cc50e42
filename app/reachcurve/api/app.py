"""The FastAPI application."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from typing import Any

from anyio import create_task_group
from fastapi import FastAPI
from fastapi.telemetry import TelemetryConfig
from fastapi_offline import FastAPIOffline

from reachcurve import __version__
from reachcurve.api import cascades, datasets, monitoring, openapi, questions, report, sources, training
from reachcurve.api.access import Access
from reachcurve.api.addressing import Addressing
from reachcurve.api.admission import Admission
from reachcurve.api.context import Services
from reachcurve.api.page import add_page
from reachcurve.api.problems import handle_errors
from reachcurve.api.sides import Sides
from reachcurve.api.webhooks import client_for, keep_delivering
from reachcurve.api.workers import Siblings
from reachcurve.queues import NoQueue, Queue
from reachcurve.queues.celery import CeleryQueue
from reachcurve.queues.local import LocalQueue
from reachcurve.service.registry import Registry
from reachcurve.settings import Settings
from reachcurve.storage.database import Database

# Looking for an exporter costs every request time, and one would be sent addresses, which hold ids.
_NO_TELEMETRY: TelemetryConfig = {"tracing": False, "metrics": False, "logs": False}
_documents: dict[bool, dict[str, Any]] = {}


def queue_for(database: Database, settings: Settings) -> Queue:
    return CeleryQueue(database, settings) if settings.broker_url else LocalQueue(settings)


def create_app(
    settings: Settings,
    open_queue: Callable[[Database, Settings], Queue] = queue_for,
    side_processes: int = 0,
    siblings: Siblings | None = None,
) -> FastAPI:
    """Without side processes, heavy requests run in this one."""
    sides, metrics = Sides(settings, side_processes), monitoring.Metrics(siblings.pids if siblings else None)

    accuracies = monitoring.Accuracies(settings)
    sender = client_for(settings.webhook_url) if settings.webhook_url else None

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with closing(Database(settings)) as database, closing(open_queue(database, settings)) as queue:
            shared = siblings.last_change if siblings else None
            registry = Registry(database, settings.cached_models, last_change=shared, on_size=metrics.cached_models.set)
            app.state.services = Services(settings, database, registry, queue)
            await sides.start()
            try:
                async with create_task_group() as chores:  # which end before the database is closed
                    chores.start_soon(registry.keep_tidy)
                    if sender is not None:
                        chores.start_soon(keep_delivering, app.state.services, sender)
                    yield
                    chores.cancel_scope.cancel()
            finally:
                accuracies.close()
                await sides.close()

    app = FastAPIOffline(
        title="reachcurve",
        version=__version__,
        description=openapi.DESCRIPTION,
        lifespan=lifespan,
        telemetry=_NO_TELEMETRY,
        swagger_ui_parameters={"tryItOutEnabled": True, "defaultModelsExpandDepth": 0, "validatorUrl": None},
    )
    _add_routes(app)
    app.state.metrics, app.state.accuracies = metrics, accuracies
    app.add_middleware(Admission, settings, sides if side_processes else None)
    app.add_middleware(Access, settings)
    app.add_middleware(Addressing, settings.root_path)
    app.add_middleware(monitoring.Observation, metrics)  # the last one added sees a request first
    add_page(app)

    document = _documents.get(needs_key := bool(settings.api_keys))
    if document is None:  # now, as it takes too long for the event loop; and once for all apps of a process
        openapi.complete(document := _documents.setdefault(needs_key, app.openapi()), needs_key=needs_key)
    app.openapi = lambda: document  # type: ignore[method-assign]
    return app


def create_side_app(settings: Settings) -> FastAPI:
    """The routes alone, for requests that the API has already let in."""
    app, database = FastAPI(openapi_url=None, telemetry=_NO_TELEMETRY), Database(settings)
    registry = Registry(database, settings.cached_models, remembers_pointers=False)  # it hears of no promotion
    app.state.services = Services(settings, database, registry, NoQueue())
    _add_routes(app)
    return app


def _add_routes(app: FastAPI) -> None:
    handle_errors(app)
    app.state.is_stopping = lambda: False  # a server that drains says otherwise
    # Questions come before cascades, as a cascade's id may hold slashes.
    routers = [questions.router, report.router, cascades.router, training.router, training.records, training.models]
    routers += [datasets.router, sources.router, sources.costs, datasets.erasing, monitoring.router]
    # Ahead of the pages of /docs, and not as included routers, which would be matched twice in every request.
    app.routes[:0] = [route for router in routers for route in router.routes]
