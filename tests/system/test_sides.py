"""Heavy requests in side processes of a real server."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.api import JSON, TINY_JOB, ok, refused, shop_cascades
from tests.support.processes import Launcher
from tests.support.servers import eventually, frozen

MANY = {"sets": [["flyer", "podcast"]] * 40, "t": list(range(1000))}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with closing(Launcher(tmp_path_factory.mktemp("sides"))) as launcher:
        launcher.environment["REACHCURVE_SIDE_PROCESSES"] = "1"
        server, api = launcher.serve()
        api.upload(shop_cascades())
        api.train(**TINY_JOB)
        yield server, api
        assert "Traceback" not in server.output


def in_flight(api, count):
    eventually(lambda: api.metric("reachcurve_http_requests_in_flight") == count + 1)


def test_light_requests_need_no_side_process_and_heavy_ones_get_the_same_answers(served):
    server, api = served
    with ThreadPoolExecutor(3) as pool:
        with frozen(*server.sides()):
            heavy = [
                pool.submit(api.post, "/influence", json=MANY, headers={"X-Request-ID": "mine"}),
                pool.submit(api.post, "/costs", content="a,5", headers={"Content-Type": "text/csv"}),
                pool.submit(api.get, "/cascades"),
            ]
            in_flight(api, 3)
            small = api.influence(["flyer", "podcast"], 5)
            ok(api.get("/readyz"))
            ok(api.post("/models/1/promote"))
            assert not any(request.done() for request in heavy)
        curves, costs, page = (ok(request.result()) for request in heavy)
    assert curves["results"][-1]["influence"][5] == pytest.approx(small["influence"][0], rel=1e-12)
    assert (costs["costs"], len(page["cascades"])) == ({"a": 5}, 60)
    assert heavy[0].result().headers.get_list("X-Request-ID") == ["mine"]


def test_a_side_process_follows_a_promotion_at_once(served):
    _, api = served
    api.train(**TINY_JOB)
    for version in (1, 2, 1):
        ok(api.post(f"/models/{version}/promote"))
        assert ok(api.get("/seeds?k=2"))["model_version"] == version


def test_a_side_process_sees_the_address_as_it_was_written(served):
    _, api = served
    api.upload([{"id": id, "sources": ["flyer"], "events": [1], "window": 2} for id in ("c", "c/forecast")])
    for prefix in ({}, {"X-Forwarded-Prefix": "/reach"}):
        assert "expected" in ok(api.get("/cascades/c/forecast?t=5", headers=prefix))
        assert ok(api.get("/cascades/c%2Fforecast", headers=prefix))["id"] == "c/forecast"


def test_a_table_is_streamed_and_a_client_that_leaves_frees_its_turn(served):
    _, api = served
    whole = api.post("/influence?format=csv", json=MANY)
    assert (whole.headers["Transfer-Encoding"], whole.text.count("\n")) == ("chunked", 40_001)
    larger = json.dumps(MANY | {"t": list(range(10_000))})
    with api.client.stream("POST", "/influence?format=csv", content=larger, headers=JSON) as left:
        assert left.status_code == 200
    in_flight(api, 0)


def test_a_side_process_that_dies_costs_only_its_own_requests(served):
    server, api = served
    (side,) = server.sides()
    with ThreadPoolExecutor(1) as pool, frozen(side):
        lost = pool.submit(api.post, "/influence", json=MANY)
        in_flight(api, 1)
        os.kill(side, signal.SIGKILL)
        assert "Try again" in refused(lost.result(), 503)
    ok(api.post("/influence", json=MANY))
