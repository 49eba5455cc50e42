"""Where the server listens, and how it treats a connection that it will not serve."""

import json
import socket
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager

import pytest
import uvicorn

from reachcurve.api import pace
from reachcurve.api.app import create_app
from reachcurve.api.protocol import BoundedHead
from reachcurve.cli import server
from reachcurve.errors import InvalidInput
from reachcurve.settings import Settings
from tests.api.conftest import HeldQueue
from tests.support.api import NDJSON, Api
from tests.support.processes import begin_upload

ONE_DATABASE = pytest.mark.parametrize("dialect", ["sqlite"])


def test_it_listens_beyond_loopback_only_with_keys_or_when_told_to(monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda address, **_: address[0])  # nothing is opened
    for host in ("0.0.0.0", "::", "0", "192.0.2.7"):
        with pytest.raises(InvalidInput, match="REACHCURVE_OPEN_WITHOUT_KEYS=true"):
            server._listen(Settings(), host, 0)
    assert [server._listen(Settings(), host, 0) for host in ("localhost", "::1")] == ["127.0.0.1", "::1"]
    for settings in (Settings(api_keys="k"), Settings(open_without_keys=True)):
        assert server._listen(settings, "0.0.0.0", 0) == "0.0.0.0"


@contextmanager
def serving(settings):
    app = create_app(settings, lambda *_: HeldQueue())
    running = uvicorn.Server(uvicorn.Config(app, http=BoundedHead, ws="none", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        api = Api.at(f"http://127.0.0.1:{listener.getsockname()[1]}")
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        try:
            yield api
        finally:
            api.client.close()
            running.should_exit = True
            thread.join()


@ONE_DATABASE
def test_an_upload_that_stalls_is_ended(settings, monkeypatch):
    monkeypatch.setattr(pace, "STALL_SECONDS", 0.2)
    with serving(settings) as api, begin_upload(api, 1000, '{"sources": ["a"], "events": []}\n') as connection:
        assert connection.recv(12) == b"HTTP/1.1 408"
        assert api.stored() == []


@ONE_DATABASE
def test_a_client_that_sends_everything_before_it_reads_still_learns_that_it_needs_a_key(settings):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with serving(settings.model_copy(update={"api_keys": ("k",)})) as api:
        with pytest.raises(urllib.error.HTTPError) as caught:
            opener.open(urllib.request.Request(f"{api.client.base_url}/cascades", b"\n" * 20_000_000, NDJSON))
        with caught.value as answer:
            assert json.load(answer)["status"] == 401
