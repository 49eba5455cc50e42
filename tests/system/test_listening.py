"""Where the server listens, and how it treats a connection that it will not serve."""

import json
import select
import socket
import threading
import urllib.error
import urllib.request
from contextlib import ExitStack, contextmanager

import pytest
import uvicorn
from typer.testing import CliRunner

from reachcurve import logs
from reachcurve.api import bodies
from reachcurve.api.app import create_app
from reachcurve.api.protocol import BoundedHead
from reachcurve.cli.commands import application
from reachcurve.errors import InvalidInput
from tests.api.conftest import HeldQueue, api, open_api, trained  # noqa: F401
from tests.support.api import NDJSON, Api, ok
from tests.support.processes import begin_upload
from tests.support.servers import eventually

ONE_DATABASE = pytest.mark.parametrize("dialect", ["sqlite"])


def test_it_listens_beyond_loopback_only_with_keys_or_when_told_to(monkeypatch):
    def create_server(address, **_):  # nothing is opened
        raise InvalidInput(f"would listen on {address[0]}.")

    def serve(host, **environment):
        return CliRunner().invoke(application("serve"), ["serve", "--port=0", "--host", host], env=environment).output

    monkeypatch.setattr(socket, "create_server", create_server)
    monkeypatch.setattr(logs, "configure", lambda _: None)
    for host in ("0.0.0.0", "::", "0", "192.0.2.7"):
        assert "REACHCURVE_OPEN_WITHOUT_KEYS=true" in serve(host)
    assert ("on 127.0.0.1." in serve("localhost"), "on ::1." in serve("::1")) == (True, True)
    for setting in ({"REACHCURVE_API_KEYS": "k"}, {"REACHCURVE_OPEN_WITHOUT_KEYS": "true"}):
        assert "would listen on 0.0.0.0." in serve("0.0.0.0", **setting)


@contextmanager
def serving(settings):
    app = create_app(settings, lambda *_: HeldQueue())
    running = uvicorn.Server(uvicorn.Config(app, http=BoundedHead, ws="none", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        served = Api.at(f"http://127.0.0.1:{listener.getsockname()[1]}")
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        try:
            yield served
        finally:
            served.client.close()
            running.should_exit = True
            thread.join()


@ONE_DATABASE
def test_an_upload_that_stalls_is_ended(settings, monkeypatch):
    monkeypatch.setattr(bodies, "STALL_SECONDS", 0.2)
    with serving(settings) as served, begin_upload(served, 1000, '{"sources": ["a"], "events": []}\n') as connection:
        assert connection.recv(12) == b"HTTP/1.1 408"
        assert served.stored() == []


def begin(served, path, kind, length):
    connection = socket.create_connection(("127.0.0.1", served.client.base_url.port), timeout=60)
    headers = f"Host: localhost\r\nContent-Type: {kind}\r\nContent-Length: {length}"
    connection.sendall(f"POST {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
    return connection


@ONE_DATABASE
def test_clients_that_send_slowly_hold_no_turn_and_no_thread(trained, settings):  # noqa: F811
    with serving(settings.model_copy(update={"max_waiting_queries": 0})) as served, ExitStack() as slow:
        for path, kind in [("/influence", "application/json"), ("/costs", "text/csv")] * 20:
            slow.enter_context(begin(served, path, kind, 5_000_000)).sendall(b" " * 10_000)
        eventually(lambda: served.metric("reachcurve_http_requests_in_flight") == 41)
        ok(served.post("/influence", json={"sets": [["a"]] * 1000, "t": 1}))
        served.upload({"sources": ["a"], "events": [1] * 500_000})


@ONE_DATABASE
@pytest.mark.parametrize(("path", "kind"), [("/influence", "application/json"), ("/costs", "text/csv")])
def test_a_body_that_trickles_is_cut_off_though_it_never_stalls(settings, monkeypatch, path, kind):
    monkeypatch.setattr(bodies, "STALL_SECONDS", 0.3)
    with serving(settings) as served, begin(served, path, kind, 200) as connection:
        for _ in range(199):
            connection.sendall(b" ")
            if select.select([connection], [], [], 0.03)[0]:
                break
        else:
            pytest.fail("the server waited for all of it")
        assert connection.recv(12) == b"HTTP/1.1 408"


@ONE_DATABASE
def test_a_body_that_keeps_up_the_rate_still_has_a_deadline(settings, monkeypatch):
    monkeypatch.setattr(bodies, "DEADLINE_SECONDS", 0.1)
    with serving(settings) as served, begin(served, "/influence", "application/json", 10**6) as connection:
        while not select.select([connection], [], [], 0.03)[0]:
            connection.sendall(b" " * 1000)
        assert connection.recv(12) == b"HTTP/1.1 408"


@ONE_DATABASE
def test_a_client_that_reads_nothing_holds_no_turn_and_is_dropped_in_the_end(trained, settings, monkeypatch):  # noqa: F811
    monkeypatch.setattr(bodies, "UNREAD_SECONDS", 4)
    asked = json.dumps({"sets": [["a"]] * 30, "t": list(range(10_000))}).encode()
    one_at_a_time = settings.model_copy(update={"max_running_queries": 1, "max_waiting_queries": 0})
    with (
        serving(one_at_a_time) as served,
        begin(served, "/influence?format=csv", "application/json", len(asked)) as deaf,
    ):
        deaf.sendall(asked)
        assert deaf.recv(1000, socket.MSG_WAITALL).startswith(b"HTTP/1.1 200")
        # Its turn ends once the buffers on the way to it are full.
        eventually(lambda: served.post("/influence", json={"sets": [["a"]] * 1000, "t": 1}).status_code == 200)
        assert served.metric("reachcurve_http_requests_in_flight") == 2
        eventually(lambda: served.metric("reachcurve_http_requests_in_flight") == 1)


@ONE_DATABASE
def test_a_client_that_sends_everything_before_it_reads_still_learns_that_it_needs_a_key(settings):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with serving(settings.model_copy(update={"api_keys": ("k",)})) as served:
        with pytest.raises(urllib.error.HTTPError) as caught:
            opener.open(urllib.request.Request(f"{served.client.base_url}/cascades", b"\n" * 20_000_000, NDJSON))
        with caught.value as answer:
            assert json.load(answer)["status"] == 401
