"""The short way to a small curve answers exactly as the route does."""

import pytest

from reachcurve.api import shortcut
from reachcurve.service import registry

TAKEN = [
    *("sources=a,b", "", "source=a&source=b&sources=a&t=1,36h&t=1e9", "sources=a&model=1&dataset=default"),
    *("sources=a,%C3%A9+x,%FF&unknown=typical&t=2", "sources=a&model=01&"),
]
PASSED_ON = [
    *("sources=z", "sources=a&t=", "sources=a&t=-1", "source=", "sources=a&unknown=", "sources=a&format=csv"),
    *("sources=a&model=2", "sources=a&model=", "sources=a&model=%D9%A1", "sources=a&model=0", "sources=a&typo=1"),
    *("sources=a&model=1&model=1", "sources=a&dataset=other", "sources=" + "a," * 40),
]


@pytest.mark.parametrize("dialect", ["sqlite"])
def test_the_answers_are_the_routes(trained, monkeypatch):
    def answer(query):
        response = trained.get(f"/influence?{query}", headers={"X-Request-ID": "same"})
        return response.status_code, dict(response.headers), response.content

    def watched(*given):
        if body := curve(*given):
            taken.append(given[1])
        return body

    curve, taken = shortcut._curve, []
    monkeypatch.setattr(registry, "POINTER_SECONDS", 3600)
    monkeypatch.setattr(shortcut, "_curve", lambda *_: None)
    by_the_route = [answer(query) for query in TAKEN + PASSED_ON]
    answer("sources=a&model=1")  # asking for a missing version emptied the cache
    counted = trained.metric("reachcurve_http_requests_total", route="/influence")
    monkeypatch.setattr(shortcut, "_curve", watched)
    assert [answer(query) for query in TAKEN + PASSED_ON] == by_the_route
    assert taken == TAKEN
    assert trained.metric("reachcurve_http_requests_total", route="/influence") == counted + len(by_the_route)
