"""Where we lean on a library's internals. If one of these fails after an upgrade, read the module that it names.

pyproject.toml keeps each of these libraries below its next minor version.
"""

import hashlib
import inspect
import re
import tomllib
from pathlib import Path

import httptools
import psycopg
import pytest
from celery.app.utils import Settings as CelerySettings
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

LEANED_ON = {
    "api/protocol.py replaces it": (HttpToolsProtocol.data_received, "010a7ae59a5d"),
    "api/protocol.py makes a parser as it does": (HttpToolsProtocol.__init__, "630600ea5cd7"),
    "api/protocol.py skips it for an upgrade": (HttpToolsProtocol.on_headers_complete, "2b1bb82f15ff"),
    "api/protocol.py reads the headers that it keeps": (HttpToolsProtocol.on_header, "1e86ebb6cea0"),
    "storage/silence.py wraps it": (psycopg.Connection.wait, "820dcc249611"),
    "queues/celery.py removes the variable that it prefers": (CelerySettings.broker_url.fget, "bcf65c4ce79e"),
}


@pytest.mark.parametrize("why", LEANED_ON)
def test_the_code_is_as_we_read_it(why):
    function, digest = LEANED_ON[why]
    assert hashlib.sha256(inspect.getsource(function).encode()).hexdigest()[:12] == digest


def test_the_parser_stops_at_the_end_of_a_head_that_offers_an_upgrade():
    """api/protocol.py"""
    head = b"POST / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 2\r\n\r\n"
    with pytest.raises(httptools.HttpParserUpgrade) as caught:
        httptools.HttpRequestParser(object()).feed_data(head + b"{}")
    assert caught.value.args == (len(head),)


def test_a_route_shows_its_parameters_and_its_body():
    """api/guards.py"""
    app = FastAPI()

    @app.post("/")
    def route(body: dict[str, int], size: int = 1): ...

    found = app.routes[-1]
    assert [(field.alias, field.field_info.annotation) for field in found.dependant.query_params] == [("size", int)]
    assert found.body_field is not None


@pytest.mark.parametrize("name", ["celery", "fastapi", "httptools", "psycopg", "uvicorn"])
def test_its_version_is_bounded(name):
    needed = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]["dependencies"]
    assert any(re.match(rf"{name}(\[\w+\])?>=[\d.]+,<", line) for line in needed)
