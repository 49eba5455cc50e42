"""A thin hand on the HTTP API, the same for an app in this process and for a server."""

import json

import httpx
import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from reachcurve.simulation.audiences import SHOP
from tests.support.servers import eventually

NDJSON = {"Content-Type": "application/x-ndjson"}
JSON = {"Content-Type": "application/json"}
TINY_JOB = {"method": "tcoverage", "n_features": 16, "bandwidth": 0.1}  # where the model does not matter
LONG_JOB = {"method": "tcoverage", "n_features": 8192, "population": 1000}  # on shop_cascades(): a second or two
# No proxy, and more than httpx's 5 s: a new server's first heavy request waits for a side process to start.
DIRECT = {"timeout": 60, "trust_env": False}


def shop_cascades(count=60, seed=0):
    campaigns = SHOP.campaigns(count, 48, np.random.default_rng(seed))
    return [{"sources": c.sources, "events": c.events.tolist(), "window": c.window} for c in campaigns]


def lines(cascades):
    return "".join(json.dumps(cascade) + "\n" for cascade in cascades)


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refused(response, status):
    """The `detail` of an error, which must be RFC 9457."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]


def codes(answer):
    return [warning["code"] for warning in answer["warnings"]]


class Api:
    def __init__(self, client, run_jobs=lambda: None):
        self.client, self.run_jobs = client, run_jobs
        self.get, self.post, self.put, self.delete = client.get, client.post, client.put, client.delete

    @classmethod
    def at(cls, address):
        return cls(httpx.Client(base_url=address, **DIRECT))

    def upload(self, cascades, **params):
        return ok(self.post("/cascades", json=cascades, params=params), 201)

    def stored(self, **params):
        return ok(self.get("/cascades", params={"limit": 1000, **params}))["cascades"]

    def submit(self, dataset="default", **settings):
        return ok(self.post("/train", json=settings, params={"dataset": dataset}), 202)

    def job(self, job):
        return ok(self.get(f"/jobs/{job['id']}"))

    def wait(self, job, until=lambda job: job["state"] not in ("queued", "running")):
        self.run_jobs()
        return eventually(lambda: until(latest := self.job(job)) and latest)

    def train(self, dataset="default", **settings):
        job = self.wait(self.submit(dataset, **settings))
        assert job["state"] == "succeeded", job
        return job

    def influence(self, sources, t, **params):
        return ok(self.get("/influence", params={"source": sources, "t": t, **params}))

    def versions(self):
        return [model["version"] for model in ok(self.get("/models"))["models"]]

    def metric(self, name, **labels):
        """The sum over the samples that have these labels."""
        samples = [s for family in text_string_to_metric_families(self.get("/metrics").text) for s in family.samples]
        matching = [s.value for s in samples if s.name == name and labels.items() <= s.labels.items()]
        return sum(matching) if matching else None

    def start_long_job(self, **settings):
        """Returns once the job is under way."""
        self.upload(shop_cascades())
        return self.wait(self.submit(**LONG_JOB | settings), until=lambda job: job["progress"] > 0)
