"""The client among proxies, certificates and redirects. Every server here is a mock on loopback."""

import json
import os
import ssl
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

import reachcurve as rc
from reachcurve.proxies import proxy_for
from tests.support.servers import certificate

NOT_FOUND = {"detail": "no such data set", "code": "not_here", "field": "dataset"}
FAR = "http://reach.invalid"  # only ever named to a mock proxy


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_")]:
        monkeypatch.delenv(name)


@contextmanager
def mock(status=404, headers=(), tls=None):
    """Its address, and the requests that it has seen."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self)
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(json.dumps(NOT_FOUND).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tls)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}", seen
        finally:
            server.shutdown()


def error_from(address, **options):
    with pytest.raises(rc.ReachcurveError) as caught, rc.Client(address, **options) as client:
        client.dataset()
    return caught.value


def test_an_error_keeps_its_code_and_field():
    with mock() as (address, _):
        error = error_from(address)
    assert (type(error), error.code, error.field) == (rc.NotFound, "not_here", "dataset")


def test_a_proxy_is_used_for_other_machines_alone_whatever_no_proxy_lists(monkeypatch):
    with mock() as (proxy, proxied), mock() as (own, direct):
        monkeypatch.setenv("HTTP_PROXY", proxy)
        monkeypatch.setenv("NO_PROXY", "fd00::/8, 192.0.2.0/24,.inside.invalid")
        assert proxy_for(httpx.URL(FAR)) == proxy
        assert [type(error_from(address)) for address in (FAR, own)] == [rc.NotFound] * 2
    assert ([request.path for request in proxied], len(direct)) == ([f"{FAR}/datasets/default"], 1)
    for host in ("[fd00::7]", "192.0.2.7:8000", "a.inside.invalid", "localhost", "127.0.0.2", "[::1]"):
        assert proxy_for(httpx.URL(f"http://{host}")) is None


@pytest.mark.parametrize(("scheme", "said"), [("socks5", "httpx[socks]"), ("gopher", "must look like")])
def test_a_proxy_that_cannot_be_used_is_a_plain_error_and_only_where_it_is_needed(scheme, said, monkeypatch):
    monkeypatch.setitem(sys.modules, "socksio", None)
    with mock() as (address, _):
        monkeypatch.setenv("ALL_PROXY", address.replace("http://", f"{scheme}://me:secret@"))
        error = error_from(FAR)
        assert isinstance(error_from(address), rc.NotFound)
    assert (type(error), said in str(error), "secret" in str(error)) == (rc.InvalidInput, True, False)


def test_a_certificate_is_checked_against_the_named_authority_on_loopback_too(tmp_path, monkeypatch):
    with mock(tls=certificate(tmp_path / "own.pem")) as (address, _):
        assert "name its authority in SSL_CERT_FILE" in str(error_from(address))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "own.pem"))
        assert isinstance(error_from(address), rc.NotFound)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
        assert "SSL_CERT_FILE or SSL_CERT_DIR cannot be read" in str(error_from(address))


def test_a_password_in_the_address_is_sent_and_never_silently_replaces_a_key():
    with mock() as (address, seen):
        address = address.replace("//", "//me:pw@")
        error_from(address)
        assert "give only one" in str(error_from(address, api_key="k"))
    assert [request.headers["Authorization"] for request in seen] == ["Basic bWU6cHc="]


def test_a_redirect_names_the_new_address():
    with mock(308, [("Location", "/moved/datasets/default")]) as (address, seen):
        error = error_from(address)
    assert (type(error), f"redirects to {address}/moved/" in str(error), len(seen)) == (rc.Unavailable, True, 1)
