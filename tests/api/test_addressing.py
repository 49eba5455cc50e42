"""HEAD, Allow, and a proxy's prefix."""

import pytest
from pydantic import ValidationError

from reachcurve.settings import Settings
from tests.support.api import TINY_JOB, ok

pytestmark = pytest.mark.parametrize("dialect", ["sqlite"])


def test_head_answers_as_get_does_with_no_body(trained):
    for path in ("/healthz", "/", "/influence?sources=a", "/cascades?format=csv", "/models/1/weights", "/models/9"):
        get, head = (trained.client.request(how, path, headers={"X-Request-ID": "same"}) for how in ("GET", "HEAD"))
        assert (head.status_code, head.headers, head.content) == (get.status_code, get.headers, b"")
    assert trained.metric("reachcurve_http_requests_total", method="HEAD", route="/healthz") == 1


def test_a_wrong_method_is_told_all_the_right_ones(api):
    for path, allowed in {"/cascades": "GET, HEAD, POST", "/train": "POST", "/static/main.js": "GET, HEAD"}.items():
        answer = api.client.patch(path)
        assert (answer.status_code, answer.headers["Allow"]) == (405, allowed)
    assert {"PUT", "DELETE"} < set(api.client.patch("/cascades/a/b").headers["Allow"].split(", "))


def test_links_have_the_prefix_however_it_is_given(open_api):
    plain, mounted = open_api(), open_api(root_path="/reach/")
    plain.upload({"sources": ["a"], "events": [1]})
    told = {"X-Forwarded-Prefix": "/reach"}
    for api, start, headers in ((plain, "", told), (mounted, "", {}), (mounted, "/reach", {})):
        assert api.post(f"{start}/train", json=TINY_JOB, headers=headers).headers["Location"].startswith("/reach/jobs/")
        assert "'/reach/openapi.json'" in api.get(f"{start}/docs", headers=headers).text
        assert ok(api.get(f"{start}/openapi.json", headers=headers))["servers"] == [{"url": "/reach"}]
        assert api.get(f"{start}/static/main.js", headers=headers).status_code == 200
    assert "servers" not in ok(plain.get("/openapi.json"))


def test_a_prefix_is_a_plain_path(api):
    for prefix in ("//elsewhere.invalid", "/a'b", "reach", "/a/../b"):
        assert "'/openapi.json'" in api.get("/docs", headers={"X-Forwarded-Prefix": prefix}).text
        with pytest.raises(ValidationError, match="such as /reach"):
            Settings(root_path=prefix)


def test_a_final_slash_is_redirected_by_path_alone_so_that_a_proxys_tls_is_kept(api):
    answer = api.client.get("/jobs/?limit=1", headers={"X-Forwarded-Prefix": "/reach"}, follow_redirects=False)
    assert (answer.status_code, answer.headers["Location"]) == (307, "/reach/jobs?limit=1")
