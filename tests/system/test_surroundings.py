"""The service among the real programs that people put around it."""

import json
import re
import signal
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPResponse
from pathlib import Path

import pytest
from playwright.sync_api import expect
from redis import Redis as RedisClient

from reachcurve.queues.celery import CeleryQueue
from reachcurve.service.runner import run_job
from reachcurve.settings import Settings
from reachcurve.storage.database import Database
from reachcurve.storage.schema import migrate
from tests.api.conftest import api, open_api  # noqa: F401
from tests.support.api import LONG_JOB, TINY_JOB, Api, ok, shop_cascades
from tests.support.browser import Visitor, chromium
from tests.support.processes import Launcher
from tests.support.servers import Nginx, PgBouncer, Redis, certificate, eventually, program

OPERATIONS = (Path(__file__).parents[2] / "docs/operations.md").read_text()
ON_POSTGRESQL = pytest.mark.parametrize("dialect", ["postgresql"])
SPAWNING = "import billiard; billiard.set_start_method('spawn'); from reachcurve.cli import main; main()"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with closing(Launcher(tmp_path_factory.mktemp("surrounded"))) as launcher:
        _, direct = launcher.serve()
        direct.upload(shop_cascades(20))
        direct.train(**TINY_JOB)
        yield direct


def test_the_api_the_page_and_the_docs_work_under_a_prefix_in_nginx(served, tmp_path):
    block = re.search(r"```nginx\n(.*?)```", OPERATIONS, re.DOTALL)[1].replace("8000", str(served.client.base_url.port))
    with closing(Nginx(tmp_path, block)) as nginx, chromium() as browser:
        origin = f"http://127.0.0.1:{nginx.port}"
        proxied = Api.at(f"{origin}/reach")
        with closing(proxied.client):
            proxied.upload([{"sources": ["a"], "events": [1] * 1000}] * 1000, dataset="large")
            started = proxied.post("/train", json=TINY_JOB | {"promote": False}, headers={"Origin": origin})
            assert ok(proxied.get(origin + started.headers["Location"]))["id"] == ok(started, 202)["id"]

        visitor = Visitor(browser, proxied)
        visitor.page.wait_for_load_state("networkidle")
        assert any(address.startswith(f"{origin}/reach/datasets") for address in visitor.requests)
        visitor.page.goto(f"{origin}/reach/docs")
        operation = visitor.page.locator(".opblock[id$='-influence']")
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Execute").click()
        expect(operation.locator(".live-responses-table")).to_contain_text('"model_version": 1')
        assert [
            address for address in visitor.requests if address.startswith("http") and "/reach/" not in address
        ] == []


def test_a_body_counts_though_its_request_offers_an_upgrade(served):
    curl = [program("curl", "it with `apt-get install curl`"), "--silent", "--noproxy", "*", "--http2"]
    body = json.dumps(TINY_JOB | {"promote": False})
    given = ["-H", "Content-Type: application/json", "-d", body, f"{served.client.base_url}/train"]
    assert json.loads(subprocess.check_output([*curl, *given]))["settings"]["promote"] is False

    # As Java's client does: the body comes later and in chunks, and the connection is used again.
    offer = "Host: localhost\r\nConnection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAEAAEAA"
    with socket.create_connection(("127.0.0.1", served.client.base_url.port), timeout=60) as connection:
        for count in (1, 2):
            asked = json.dumps({"sets": [["flyer"]] * count, "t": 1, "unknown": "ignore"})
            kind = "Content-Type: application/json\r\nTransfer-Encoding: chunked"
            connection.sendall(f"POST /influence HTTP/1.1\r\n{offer}\r\n{kind}\r\n\r\n".encode())
            ok(served.get("/healthz"))  # by now the server has read the head
            connection.sendall(f"{len(asked):x}\r\n{asked}\r\n0\r\n\r\n".encode())
            with closing(HTTPResponse(connection)) as answer:
                answer.begin()
                assert len(json.load(answer)["results"]) == count


@ON_POSTGRESQL
def test_uploads_and_jobs_work_through_pgbouncer_in_transaction_mode(postgres, settings, open_api, caplog):  # noqa: F811
    with closing(PgBouncer(postgres)) as pooler:
        url = settings.database_url.replace(f":{postgres.port}/", f":{pooler.port}/")
        with closing(Database(pooled := Settings(database_url=url))) as database:
            migrate(database)
            through = open_api(database_url=url)
            for seed in range(8):  # psycopg would prepare a statement at its sixth use
                through.upload(shop_cascades(8, seed))
                ok(through.get("/readyz"))
            job = through.submit(**LONG_JOB)
            run_job(database, pooled, job["id"])
            assert (through.job(job)["state"], through.job(job)["attempts"]) == ("succeeded", 1)
            assert through.influence(["flyer"], 5)["model_version"] == 1
    assert "heartbeat" not in caplog.text


def wake(url):
    """Publish a wake-up as the API does."""
    settings = Settings(database_url="postgresql://", broker_url=url, lease_seconds=86_400)
    with closing(CeleryQueue(Database(settings), settings)) as queue:
        queue._publish("job")


def test_redis_over_tls_must_show_a_true_certificate(tmp_path, caplog):
    own, other = certificate(tmp_path / "own.pem"), certificate(tmp_path / "other.pem", "DNS:other.invalid")
    with closing(Redis(tmp_path, certificate=own)) as true, closing(Redis(tmp_path, certificate=other)) as misnamed:
        for url, is_refused in {
            true.url: True,
            f"{true.url}?ssl_ca_certs={other}": True,
            f"{misnamed.url}?ssl_ca_certs={other}": True,
            f"{true.url}?ssl_ca_certs={own}": False,
            f"{true.url}?ssl_cert_reqs=none": False,
        }.items():
            caplog.clear()
            wake(url)
            assert ("did not take" in caplog.text, "certificate verify failed" in caplog.text) == (is_refused,) * 2, url


@ON_POSTGRESQL
def test_a_worker_that_spawns_on_tls_rides_out_a_failover_and_drains(api, settings, launcher, tmp_path, monkeypatch):  # noqa: F811
    own = certificate(tmp_path / "own.pem")
    with closing(Redis(tmp_path, certificate=own)) as broker, closing(Redis(tmp_path)) as anothers:
        url = f"{broker.url}?ssl_ca_certs={own}"
        for name in ("CELERY_BROKER_URL", "CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL"):
            launcher.environment[name] = anothers.url
            monkeypatch.setenv(name, anothers.url)
        launcher.environment |= {"REACHCURVE_DATABASE_URL": settings.database_url, "REACHCURVE_BROKER_URL": url}
        launcher.environment["REACHCURVE_DRAIN_SECONDS"] = "0"
        worker = launcher.start(sys.executable, "-c", SPAWNING, "worker")
        api.upload(shop_cascades())
        worker.wait_for("worker ready")

        def run(until=lambda job: job["state"] == "succeeded", **job_settings):
            job = api.submit(**job_settings)
            wake(url)
            return eventually(lambda: until(api.job(job)) and job)

        run(**TINY_JOB)
        (started,) = worker.logged("job started")
        assert b"spawn_main" in subprocess.check_output(["ps", "-ww", "-o", "args=", "-p", str(started["pid"])])

        with RedisClient.from_url(url) as admin:
            admin.replicaof("127.0.0.1", anothers.port)  # which speaks no TLS, so nothing is copied
            worker.wait_for("read only replica")
            admin.replicaof("NO", "ONE")
        job = run(lambda job: job["progress"] > 0, **LONG_JOB | {"n_features": 100_000})
        assert worker.stop(signal.SIGTERM) == 0
        assert api.job(job)["state"] == "queued"
        with RedisClient.from_url(anothers.url) as client:
            assert client.keys() == []
