"""The app in this process, on both databases. Jobs run when a test says so; tests/system has the real queues."""

from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from reachcurve import Learner
from reachcurve.api.app import create_app
from reachcurve.service.runner import run_job
from reachcurve.settings import Settings
from tests.support.api import Api
from tests.support.fits import remembered_fit


class HeldQueue:
    def __init__(self):
        self.woken = []
        self.wake = self.woken.append

    def close(self):
        self.woken.clear()


@pytest.fixture(autouse=True)
def _fit_once(monkeypatch):
    """A test that changes how models are fitted calls `monkeypatch.undo()` first."""
    monkeypatch.setattr(Learner, "fit", remembered_fit)


@pytest.fixture
def open_api(settings, database):
    with ExitStack() as stack:

        def open_one(**changes):
            """Another API process on the same database, with some settings changed."""
            queue, own = HeldQueue(), Settings(**{**dict(settings), **changes})

            def run_jobs():
                while queue.woken:
                    run_job(database, own, queue.woken.pop(0))

            return Api(stack.enter_context(TestClient(create_app(own, lambda *_: queue))), run_jobs)

        yield open_one


@pytest.fixture
def api(open_api):
    return open_api()


@pytest.fixture
def trained(api):
    """`a` brings 4 events and `b` 2, at the same times in every cascade."""
    cascades = [{"sources": ["a"], "events": [1, 2, 3, 4]}, {"sources": ["b"], "events": [1, 10]}]
    api.upload(cascades * 10, time_unit="days")
    api.train(method="tcoverage", population=1000, n_features=256)
    return api
