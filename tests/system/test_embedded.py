"""`reachcurve serve` with no settings, as a real process."""

import json
import signal
import socket
import subprocess
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import quote

import pytest
from typer.testing import CliRunner

from reachcurve.cli.commands import application
from reachcurve.limits import MAX_NDJSON_UPLOAD_BYTES
from tests.support.api import NDJSON, TINY_JOB, lines, ok, shop_cascades
from tests.support.processes import Launcher, begin_upload
from tests.support.servers import eventually, free_port, frozen
from tests.track_record.support import as_json, daily


def has_ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return state == "" or state.startswith("Z")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with closing(Launcher(tmp_path_factory.mktemp("embedded"))) as launcher:
        yield launcher, *launcher.serve()


def test_queries_go_on_during_training_and_cancelling_frees_the_runner(served):
    *_, api = served
    api.upload(shop_cascades())
    api.train()
    job = api.start_long_job(n_features=200_000)
    assert api.influence(["flyer"], 5)["model_version"] == 1
    assert api.job(job)["state"] == "running"
    ok(api.post(f"/jobs/{job['id']}/cancel"))
    assert api.train(**TINY_JOB)["model_version"] == 2


def test_the_runner_replays_history(served):
    *_, api = served
    api.upload(as_json(daily(8)), dataset="dated", time_unit="days")
    job = api.wait(ok(api.post("/backtest?dataset=dated", json=TINY_JOB | {"cuts": 1}), 202))
    assert ok(api.get(f"/backtest/{job['id']}"))["score"]["cascades"] == 4


def test_restarts_keep_data_models_and_rules_and_finish_the_job(launcher):
    server, api = launcher.serve()
    for dataset in ("default", "ruled"):
        api.upload({"sources": ["a"], "events": [1, 2]}, dataset=dataset)
        api.train(dataset, **TINY_JOB)
    ok(api.put("/retraining?dataset=ruled", json={"every": "1s"}))
    before = api.influence(["a"], 2)
    job = api.start_long_job(n_features=20_000)
    for attempt, how in enumerate([signal.SIGINT, signal.SIGKILL], 1):
        api.wait(job, until=lambda job, attempt=attempt: job["attempts"] == attempt)
        children = server.children()
        assert server.runners()
        assert server.sides()
        assert server.stop(how) == (-how if how == signal.SIGKILL else 0)
        eventually(lambda children=children: all(map(has_ended, children)))
        assert "Traceback" not in server.output
        server, api = launcher.serve()
        assert api.influence(["a"], 2, model=1) == before
    assert (api.wait(job)["state"], api.job(job)["attempts"], api.versions()) == ("succeeded", 3, [2, 1])
    api.upload({"sources": ["a"], "events": [3]}, dataset="ruled")
    eventually(lambda: api.get("/models/2?dataset=ruled").is_success)


def test_uploads_over_a_real_connection(served):
    _, server, api = served
    some = lines([{"sources": ["a"], "events": [1]}] * 6000)
    with begin_upload(api, 10**6, some, "wire"):  # stalls, then hangs up
        assert api.upload({"id": "a%2F/ b", "sources": ["b"], "events": []}, dataset="wire")["total"] == 1
    with begin_upload(api, MAX_NDJSON_UPLOAD_BYTES + 1, some) as refused_unread:
        assert refused_unread.recv(12) == b"HTTP/1.1 413"

    # urllib reads nothing until it has sent everything.
    body = ("oops\n" + lines([{"sources": ["a"], "events": [1] * 1000}]) * 5000).encode()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError) as caught:
        opener.open(urllib.request.Request(f"{api.client.base_url}/cascades?dataset=wire", body, NDJSON))
    with caught.value as answer:
        assert json.load(answer)["detail"].startswith("line 1 is not valid JSON")

    assert api.stored(dataset="wire") == [ok(api.get(f"/cascades/{quote('a%2F/ b', safe='')}?dataset=wire"))]
    assert "Traceback" not in server.output


def test_the_demo_trains_prints_and_keeps_serving(launcher):
    launcher.environment["REACHCURVE_DATABASE_URL"] = f"postgresql://127.0.0.1:{free_port()}/not-the-demos"
    launcher.environment["REACHCURVE_API_KEYS"] = "not-the-demos"
    demo = launcher.start("reachcurve", "demo", "--port", "0")
    demo.wait_for("Ctrl-C")
    learned, true = map(float, demo.wait_for(r"\n +48 +([\d.]+) +([\d.]+)").groups())
    assert learned == pytest.approx(true, rel=0.08)
    first_seed = ok(launcher.connect(demo).get("/seeds?k=3&t=24"))["seeds"][0]
    demo.wait_for(rf"{first_seed['source']} +{first_seed['gain']:.1f}")
    assert demo.stop(signal.SIGINT) == 0


def test_the_demo_does_not_mix_with_real_data(served):
    launcher, _, api = served
    api.upload(shop_cascades(1))
    before = ok(api.get("/datasets"))
    code, output = launcher.run("reachcurve", "demo", "--port", "0", "--data-dir", "reachcurve-data")
    assert (code, ok(api.get("/datasets"))) == (1, before)
    assert "choose an empty folder" in output


@pytest.mark.parametrize(
    ("command", "environment", "cause"),
    [
        ("worker", {}, "a worker needs"),
        ("serve", {"REACHCURVE_BROKER_URL": "redis://127.0.0.1:{port}"}, "needs REACHCURVE_DATABASE_URL"),
        ("serve", {"REACHCURVE_DATABASE_URL": "mysql://me:secret@127.0.0.1:{port}"}, "postgresql://"),
        ("migrate", {"REACHCURVE_DATABASE_URL": "postgresql://me:secret@127.0.0.1:port/x"}, "REACHCURVE_DATABASE_URL"),
        ("migrate", {"REACHCURVE_DATABASE_URL": "postgresql://me:secret@127.0.0.1:{port}/x"}, "unavailable"),
        ("serve", {"REACHCURVE_LEASE_SECONDS": "soon"}, "REACHCURVE_LEASE_SECONDS"),
        ("migrate", {"REACHCURVE_API_KEYS": "readonly:secret"}, "REACHCURVE_API_KEYS: entry 1"),
    ],
)
def test_a_wrong_setting_is_one_plain_message(command, environment, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    environment = {name: value.format(port=free_port()) for name, value in environment.items()}
    result = CliRunner().invoke(application(), [command], env=environment, catch_exceptions=False)
    assert result.exit_code == 1
    assert cause in result.output
    assert "secret" not in result.output


def test_a_busy_port_is_one_plain_message(launcher):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, output = launcher.run("reachcurve", "serve", "--port", str(taken.getsockname()[1]))
    assert code == 1
    assert "choose another --port" in output


def test_a_server_that_stops_answers_those_who_wait_for_a_job(served):
    _, server, api = served
    api.upload(shop_cascades(20))
    with ThreadPoolExecutor(1) as pool, frozen(*server.runners()):
        waiting = pool.submit(api.get, f"/jobs/{api.submit()['id']}?wait=60")
        eventually(lambda: api.metric("reachcurve_http_requests_in_flight") == 2)
        server.popen.terminate()
        assert ok(waiting.result())["state"] == "queued"
