"""Keys, and what keeps other sites out without them."""

import logging
import re

import pytest
from pydantic import ValidationError

from reachcurve.logs import JsonLines
from reachcurve.settings import Settings
from tests.support.api import ok, refused

pytestmark = pytest.mark.parametrize("dialect", ["sqlite"])

KEYS = "first-s3cret, read:reader-s3cret,second-s3cret"
CASCADE = {"sources": ["a"], "events": [1]}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def operations(api):
    for path, methods in ok(api.get("/openapi.json"))["paths"].items():
        for method, operation in methods.items():
            yield method.upper(), re.sub(r"{\w+}", "1", path), operation


def test_every_route_but_the_probes_needs_a_key_and_the_document_says_so(open_api):
    api, open_to_all = open_api(api_keys=KEYS), set()
    for method, path, operation in operations(api):
        if "security" not in operation:
            open_to_all.add(path)
            ok(api.client.request(method, path))
            continue
        assert operation["security"] == [{"key": []}]
        response = api.client.request(method, path)
        assert "Authorization: Bearer" in refused(response, 401)
        assert response.headers["WWW-Authenticate"] == "Bearer"
    assert open_to_all == {"/healthz", "/readyz"}
    refused(api.get("/a-route-that-is-not-there"), 401)


def test_a_read_only_key_reads_everything_and_changes_nothing(trained, open_api):
    api, reader = open_api(api_keys=KEYS), bearer("reader-s3cret")
    for method, path, _ in operations(api):
        reads = method == "GET" or path.startswith(
            ("/influence", "/costs", "/seeds", "/allocation", "/forecast", "/report")
        )
        assert (api.client.request(method, path, headers=reader).status_code not in (401, 403)) == reads, path
        assert api.client.request(method, path, headers=bearer("second-s3cret")).status_code not in (401, 403)
    assert ok(api.post("/influence", json={"sets": [["a"]], "t": 4}, headers=reader))["model_version"] == 1
    assert "read-only" in refused(api.post("/cascades", json=CASCADE, headers=reader), 403)
    assert len(trained.stored()) == 20


def test_only_a_whole_key_opens_and_none_is_logged_or_shown(open_api, caplog):
    caplog.set_level(logging.DEBUG, "reachcurve")
    caplog.handler.setFormatter(JsonLines())
    api = open_api(api_keys=KEYS)
    wrong = ["", "first", "first-s3cret2", "FIRST-S3CRET", "read:reader-s3cret", KEYS]
    for header in [*(f"Bearer {key}" for key in wrong), "first-s3cret", "Basic first-s3cret", b"Bearer \xff"]:
        assert "s3cret" not in refused(api.get("/datasets", headers={"Authorization": header}), 401)
    refused(api.get("/datasets?key=first-s3cret"), 401)
    ok(api.post("/cascades", json=CASCADE, headers={"Authorization": "bearer  first-s3cret"}), 201)
    assert caplog.text.count('"status": 401') == 10
    assert "s3cret" not in caplog.text + repr(Settings(api_keys=KEYS))


def test_pages_load_without_a_key_but_give_no_way_round_it(open_api):
    api = open_api(api_keys=KEYS)
    for page in ("/", "/docs", "/redoc"):
        response = api.get(page)
        assets = re.findall(r'(?:src|href)="/?(static[^"]+)"', response.text)
        assert assets
        assert {response.status_code, *(api.get(f"/{asset}").status_code for asset in assets)} == {200}
    for path in ("/static/%2e%2e/datasets", "/static-offline-docs/%2e%2e/datasets", "/healthz/%2e%2e/datasets"):
        assert api.get(path).status_code in (401, 404)


def test_with_keys_any_name_and_page_may_call(open_api):
    headers = {"Host": "reach.example", "Origin": "https://other.example", **bearer("first-s3cret")}
    ok(open_api(api_keys=KEYS).get("/datasets", headers=headers))


def test_without_keys_a_foreign_host_is_refused(open_api):
    api = open_api(allowed_hosts="Reach.example, https://proxy.example:8443/, [2001:db8::7]")
    for host in ("localhost:8000", "127.0.0.1", "[::1]:80", "REACH.example:1", "proxy.example", "[2001:db8::7]:1"):
        ok(api.get("/datasets", headers={"Host": host}))
    for host in ("other.example", "localhost.other.example", "x.reach.example", "localhost@other.example", "[", ""):
        assert "REACHCURVE_ALLOWED_HOSTS" in refused(api.get("/datasets", headers={"Host": host}), 403)
    ok(open_api(allowed_hosts="*").get("/datasets", headers={"Host": "other.example"}))


@pytest.mark.parametrize("listed", ["reach.example,127.0.0.1", "reach.example,*"])
def test_without_keys_a_foreign_page_can_neither_read_nor_write(open_api, listed):
    api = open_api(allowed_hosts=listed)

    def upload_from(origin):
        return api.post("/cascades", json=CASCADE, headers={"Host": "127.0.0.1:8000", "Origin": origin})

    for origin in ("https://other.example", "null", "", "http://127.0.0.1:3000", "http://127.0.0.1:8000.other.example"):
        assert "Origin" in refused(upload_from(origin), 403)
    refused(api.get("/datasets", headers={"Origin": "https://other.example"}), 403)
    assert ok(upload_from("http://127.0.0.1:8000"), 201)["total"] == 1
    ok(upload_from("https://reach.example"), 201)


def test_a_mistyped_list_of_keys_is_refused_without_showing_it(dialect):
    for keys in (",", " ", "read:", "readonly:s3cret", "s3cret:read", "s3cret other", "s3cret,read:s3cret", "s3creté"):
        with pytest.raises(ValidationError) as caught:
            Settings(api_keys=keys)
        assert "s3cret" not in str(caught.value)
