"""Input past a stated limit, against one real server whose memory the kernel caps."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from reachcurve import limits
from reachcurve.api.guards import MAX_BODY_VALUES
from reachcurve.api.protocol import MAX_HEAD_BYTES
from reachcurve.limits import MIB
from tests.support.api import JSON, NDJSON, TINY_JOB, ok, refused, shop_cascades
from tests.support.processes import Launcher

CAP_KIB = 1024 * 1024
A = {"sources": ["a"], "events": []}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with closing(Launcher(tmp_path_factory.mktemp("limits"))) as launcher:
        launcher.environment["REACHCURVE_JOB_MEMORY_MIB"] = "300"
        launcher.environment["MALLOC_ARENA_MAX"] = "2"  # an rlimit also counts what each thread's arena has given back
        server = launcher.start("sh", "-c", f"ulimit -d {CAP_KIB} && exec reachcurve serve --port 0")
        api = launcher.connect(server)
        api.upload(shop_cascades())
        api.train(**TINY_JOB)
        yield server, api
        assert "Traceback" not in server.output


def ids(count):
    return [f"s{number}" for number in range(count)]


PAST_THE_LIMIT = {
    "MAX_EVENTS": lambda n: ("/cascades", A | {"events": [1] * n}),
    "MAX_SOURCES": lambda n: ("/cascades", A | {"sources": ids(n)}),
    "MAX_ID_BYTES": lambda n: ("/cascades", A | {"id": "x" * n}),
    "MAX_DATASET_NAME": lambda n: (f"/cascades?dataset={'x' * n}", A),
    "MAX_TIME": lambda n: ("/cascades", A | {"events": [2 * n]}),
    "MAX_FEATURES": lambda n: ("/train", {"n_features": n}),
    "MAX_ITERATIONS": lambda n: ("/train", {"max_iterations": n}),
    "MAX_POPULATION": lambda n: ("/train", {"population": n}),
    "MAX_TIMES": lambda n: ("/influence", {"sets": [["flyer"]], "t": [1] * n}),
    "MAX_SETS": lambda n: ("/influence", {"sets": [["flyer"]] * n, "t": 1}),
    "MAX_VALUES": lambda n: ("/influence", {"sets": [["flyer"]] * 1000, "t": [1] * (n // 1000 + 1)}),
    "MAX_NAMED_SOURCES": lambda n: ("/influence", {"sets": [["flyer"] * 1000] * (n // 1000 + 1), "t": 1}),
    "MAX_SEEDS": lambda n: ("/seeds", {"k": n}),
}


@pytest.mark.parametrize("name", PAST_THE_LIMIT)
def test_too_much_is_refused(served, name):
    path, body = PAST_THE_LIMIT[name](getattr(limits, name) + 1)
    refused(served[1].post(path, json=body), 422)


@pytest.mark.parametrize(
    ("path", "headers", "limit"),
    [
        ("/influence", JSON, limits.MAX_BODY_BYTES),
        ("/cascades", JSON, limits.MAX_JSON_UPLOAD_BYTES),
        ("/cascades", NDJSON, limits.MAX_LINE_BYTES),
    ],
)
def test_bodies_of_unstated_length_are_cut_off_however_many_come_at_once(served, path, headers, limit):
    def send(_):
        return served[1].post(path, content=(b"x" * MIB for _ in range(limit // MIB + 1)), headers=headers)

    with ThreadPoolExecutor(8) as pool:
        for answer in pool.map(send, range(8)):
            assert f"{limit // MIB} MiB" in refused(answer, 413)


def test_a_small_body_of_many_values_is_refused_unparsed_but_commas_in_ids_do_not_count(served):
    _, api = served
    assert "values" in refused(api.post("/influence", content=b"[" + b"{}," * 5_000_000 + b"{}]", headers=JSON), 413)
    sets = [['\\"' + ",{" * 200 + "\\"]] * (MAX_BODY_VALUES // 300)
    ok(api.post("/influence", content=json.dumps({"sets": sets, "t": 1, "unknown": "ignore"}), headers=JSON))


def test_endless_headers_are_cut_off(served):
    _, api = served
    with socket.create_connection(("127.0.0.1", api.client.base_url.port), timeout=60) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nX-Long: ".ljust(MAX_HEAD_BYTES, b"x"))
        assert connection.recv(12) == b"HTTP/1.1 431"
    for _ in range(3):  # on one connection: each request has the whole allowance
        ok(api.get("/healthz", headers={"X-Long": "x" * (MAX_HEAD_BYTES - 1000)}))


def test_a_job_too_large_fails_with_advice_and_its_runner_lives_on(served):
    server, api = served
    runner = server.runners()
    job = api.wait(api.submit(method="tcoverage", n_features=limits.MAX_FEATURES))
    assert (job["state"], job["attempts"]) == ("failed", 1)
    assert "MiB of memory free for it; give the worker more" in job["error"]
    api.train(**TINY_JOB)
    assert server.runners() == runner
