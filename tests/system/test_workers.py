"""`reachcurve serve --workers`"""

import os
import signal
import subprocess

from tests.support.api import TINY_JOB, ok
from tests.support.servers import children, eventually


def serve(launcher):
    launcher.environment |= {"REACHCURVE_SIDE_PROCESSES": "0", "REACHCURVE_LEASE_SECONDS": "3600"}  # no sweep helps
    return launcher.start("reachcurve", "serve", "--port", "0", "--workers", "2")


def connections(launcher, server):
    """One that stays with each of the two processes, by its pid."""
    apis = {}

    def met_both():
        id = (api := launcher.connect(server)).get("/datasets").headers["x-request-id"]
        (line,) = eventually(lambda: [each for each in server.logged("request") if each["request_id"] == id])
        apis[line["pid"]] = api
        return len(apis) == 2

    eventually(met_both)
    return apis


def have_ended(pids):
    states = subprocess.run(["ps", "-o", "stat=", "-p", ",".join(map(str, pids))], capture_output=True, text=True)
    return all(state.startswith("Z") for state in states.stdout.split())


def test_processes_share_one_runner_their_metrics_and_each_promotion(launcher):
    api = launcher.connect(server := serve(launcher))
    api.upload([{"sources": ["a"], "events": [1, 2]}] * 3)
    for _ in range(2):
        api.train(**TINY_JOB)
    (lost, first), (kept, second) = connections(launcher, server).items()
    assert [len(children(pid, "local_runner")) for pid in (server.popen.pid, lost, kept)] == [1, 0, 0]

    for version in (1, 2, 1):
        ok(first.post(f"/models/{version}/promote"))
        assert second.influence(["a"], 1)["model_version"] == version
    first.influence(["a"], 1)
    for api in (first, second):
        assert api.metric("reachcurve_http_requests_total", route="/influence") == 4
        assert api.metric("reachcurve_http_request_duration_seconds_count", route="/influence") == 4
        assert api.metric("reachcurve_cached_models") == 3
        assert api.metric("process_resident_memory_bytes", worker="1") > 0

    os.kill(lost, signal.SIGKILL)
    eventually(lambda: len(set(children(server.popen.pid, "--multiprocessing-fork")) - {lost}) == 2)
    assert second.metric("reachcurve_http_requests_total", route="/influence") == 4
    assert second.metric("reachcurve_cached_models") == 2

    processes = server.children()
    assert server.stop() == 0
    eventually(lambda: have_ended(processes))


def test_no_process_outlives_a_killed_parent(launcher):
    launcher.connect(server := serve(launcher))
    processes = server.children()
    server.stop(signal.SIGKILL)
    eventually(lambda: have_ended(processes))
