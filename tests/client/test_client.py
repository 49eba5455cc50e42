import gzip
import socket
import threading
import tracemalloc
from contextlib import contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import numpy as np
import pytest

import reachcurve as rc
from reachcurve.client import transport
from tests.client.conftest import KEY, PAIR, QUICK, READ_KEY
from tests.support.api import DIRECT, LONG_JOB, shop_cascades


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(transport, "time", type("Clock", (), {"sleep": taken.append}))
    return taken


@contextmanager
def faulty(url, dataset, *faults):
    """A client behind a proxy that does the next of `faults` to each request, and then behaves."""
    waiting = list(faults)

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            fault = waiting.pop(0) if waiting else None
            if isinstance(fault, int):
                return self.answer(fault, b"<html>a proxy's page</html>")
            real = httpx.request(self.command, url + self.path, content=body, headers=dict(self.headers), **DIRECT)
            if fault == "newer":
                return self.answer(real.status_code, real.content.replace(b'"settings":{', b'"settings":{"new":1,'))
            return None if fault == "lose" else self.answer(real.status_code, real.content, cut=fault == "cut")

        do_GET = do_POST

        def answer(self, status, body, cut=False):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            if status == 429:
                self.send_header("Retry-After", "7")
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if cut else body)

    with HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        try:
            with rc.Client(f"http://127.0.0.1:{proxy.server_port}", api_key=KEY, dataset=dataset) as client:
                yield client
        finally:
            proxy.shutdown()


def test_a_generator_is_stored_once_though_its_answer_is_lost(client, url, dataset, pauses):
    with faulty(url, dataset, "lose", 429, 503) as unlucky:
        result = unlucky.upload(cascade for cascade in PAIR)
    assert result.accepted == client.dataset().cascades == 20
    assert pauses[0] < pauses[2] < 7 < pauses[1]
    assert client.upload(PAIR, idempotency_key="mine") == client.upload(PAIR, idempotency_key="mine")
    assert client.dataset().cascades == 40


def test_a_setting_that_a_later_release_adds_is_passed_over(client, url, dataset):
    client.upload(PAIR)
    with faulty(url, dataset, "newer") as older:
        assert older.train(**QUICK).settings.n_features == QUICK["n_features"]


def test_training_is_not_started_twice(client, url, dataset, pauses):
    client.upload(PAIR)
    with faulty(url, dataset, 429, "lose") as unlucky, pytest.raises(rc.Unavailable, match="may have been carried out"):
        unlucky.train(**QUICK)
    assert client.wait(client.train(**QUICK)).model_version == 2


def test_a_download_that_breaks_starts_again_and_never_leaves_a_part(client, url, dataset, tmp_path, pauses):
    client.upload(PAIR)
    client.export(tmp_path / "whole.csv")
    with faulty(url, dataset, None, "cut") as unlucky:
        unlucky.export(tmp_path / "again.csv")
    with faulty(url, dataset, None, *["cut"] * 4) as unlucky, pytest.raises(rc.Unavailable):
        unlucky.export(tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()
    assert client.upload_file(tmp_path / "again.csv").duplicates == 20


def test_no_server_or_another_program_is_unavailable(url, dataset, pauses):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://me:secret@127.0.0.1:{deaf.getsockname()[1]}"
        with rc.Client(address, retries=2) as client, pytest.raises(rc.Unavailable, match="running") as caught:
            client.train()
    assert len(pauses) == 2
    assert "secret" not in str(caught.value)
    for status in (200, 404):
        with faulty(url, dataset, status) as client, pytest.raises(rc.Unavailable, match="not as reachcurve"):
            client.dataset()
    for address in ("localhost:8000", "http://", "http://a:99999", "http://a..b"):
        with pytest.raises(rc.InvalidInput, match="address"):
            rc.Client(address)


def test_upload_takes_what_a_notebook_holds(client, tmp_path):
    start = datetime(2025, 3, 1)
    client.upload(
        [
            rc.Cascade({"a"}, np.array([1, 2.5], np.float32), np.float64(9), np.array(["u", "v"]), start),
            {"id": np.int64(7), "sources": ("b",), "start": start, "events": [datetime(2025, 3, 2)]},
        ],
        time_unit="hours",
        observed_until=datetime(2025, 3, 3),
    )
    client.export(tmp_path / "all.ndjson", "ndjson")
    first, second = rc.read_cascades(tmp_path / "all.ndjson").cascades
    assert (first.events.tolist(), first.window, first.reached, first.start) == ([1, 2.5], 9, ["u", "v"], start)
    assert (second.sources, second.events.tolist(), second.window) == (["b"], [24], 48)
    for events in ([np.nan], np.array([5], "m8[ns]"), [object()]):
        with pytest.raises(rc.InvalidInput, match="cascade 2"):
            client.upload([PAIR[0], {"sources": ["a"], "events": events}])
    with pytest.raises(rc.InvalidInput, match="upload_file"):
        client.upload("all.ndjson")
    with pytest.raises(ZeroDivisionError):
        client.upload({"sources": ["a"], "events": [1 / n]} for n in (1, 0))
    assert client.dataset().cascades == 2


def test_an_upload_is_not_held_in_memory(client):
    tracemalloc.start()
    try:
        client.upload({"sources": ["s" * 500] * 100, "events": []} for _ in range(400))  # 20 MB
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert client.dataset().cascades == 400
    assert peak < 10_000_000


def test_files_are_previewed_asked_about_and_stored(client, tmp_path):
    (path := tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"cascade,node,time\nc,a,03/04/2025\nc,b,04/04/2025\n"))
    with pytest.raises(rc.Ambiguous) as caught:
        client.upload_file(path)
    assert (caught.value.parameter, caught.value.choices) == ("date_order", ["dmy", "mdy"])
    assert client.preview_file(path, date_order="dmy", time_unit="days").latest_event == 1
    with pytest.raises(rc.NotFound):
        client.dataset()
    shares = []
    assert client.upload_file(path, date_order="dmy", on_progress=shares.append).accepted == 1
    assert shares == [1]
    with pytest.raises(rc.Conflict):
        client.upload_file(path, date_order="mdy")
    assert client.upload_file(path, date_order="mdy", on_conflict="replace").replaced == 1
    with pytest.raises(rc.InvalidInput, match="date_ordr"):
        client.upload_file(path, date_ordr="dmy")

    def append(_share):
        with path.open("ab") as file:
            file.write(b"more")

    with pytest.raises(rc.InvalidInput, match="changed"):
        client.upload_file(path, date_order="mdy", on_progress=append)


def test_answers_equal_those_of_the_downloaded_model(trained):
    model, curve = trained.load_model(), trained.influence({"a", "b"}, ["36h", np.float32(10)])
    local = model.influence(["a", "b"], [1.5, 10])
    assert (curve.t, curve.time_unit, model.report.time_unit) == ([1.5, 10], "days", "days")
    for name in ("influence", "lower", "upper"):
        assert getattr(curve, name) == pytest.approx(getattr(local, name))
    plan, expected = trained.select_seeds(1, "2d", exclude={"a"}), rc.select_seeds(model, 1, 2, exclude={"a"})
    assert (tuple(plan.seeds), plan.lower, plan.upper) == (expected.seeds, expected.lower, expected.upper)
    assert tuple(trained.plan_frontier(2).points) == rc.plan_frontier(model, 2).points
    assert trained.evaluate_plan(["b"]).additions[0].source == "a"
    with pytest.raises(rc.InvalidInput, match=r"^the model never saw 'c'"):
        trained.influence(["c"])
    with pytest.raises(rc.InvalidInput, match="list of ids"):
        trained.influence("a")


def test_keys_decide_what_a_client_may_do(trained, url, dataset):
    with rc.Client(url, api_key=f"{READ_KEY}\n", dataset=dataset) as reader:
        assert reader.select_seeds(1).seeds[0].source == "a"
        with pytest.raises(rc.AccessDenied, match="read-only"):
            reader.upload(PAIR)
    headers = {"Authorization": f"Bearer {READ_KEY}", "Content-Type": "text/plain"}
    assert httpx.post(f"{url}/costs", content="a,5", headers=headers, **DIRECT).json()["costs"] == {"a": 5}
    with rc.Client(url, dataset=dataset) as stranger, pytest.raises(rc.AccessDenied):
        stranger.models()


def test_waiting_ends_at_its_timeout_or_with_the_job(client):
    client.upload(shop_cascades())
    job = client.train(**LONG_JOB)
    with pytest.raises(TimeoutError):
        client.wait(job, timeout=0)
    client.cancel(job.id)
    with pytest.raises(rc.JobFailed, match="cancelled"):
        client.wait(job)
