"""The page in a real browser, against a real server."""

from contextlib import ExitStack, closing

import pytest

from tests.support.api import ok, shop_cascades
from tests.support.browser import Visitor, chromium
from tests.support.processes import Launcher
from tests.system.page.support import QUICK


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    with ExitStack() as stack:
        yield lambda *where, **how: stack.enter_context(closing(Visitor(browser, *where, **how)))


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    """A server with one version of the data set `default`. Tests that change anything make data sets of their own."""
    with closing(Launcher(tmp_path_factory.mktemp("shop"))) as launcher:
        _, api = launcher.serve(side_processes=0)
        api.upload(shop_cascades(), time_unit="hours")
        api.train(**QUICK)
        yield api


@pytest.fixture(scope="package")
def spending(shop):
    """The same server, with a version of revenue for the data set `spend`: the demo, as separate campaigns."""
    ok(shop.post("/demo?dataset=spend&kind=spend"), 201)
    shop.train("spend", measure="value", timeline=False)
    return shop
