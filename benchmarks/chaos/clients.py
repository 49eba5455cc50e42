"""Callers that write down what they sent and what they were told."""

import random
import time
from dataclasses import dataclass, field
from typing import Literal

import httpx

from benchmarks.chaos.stacks import Embedded
from tests.support.api import NDJSON, lines, ok

ENDED = ("succeeded", "failed", "cancelled")
PATIENCE_SECONDS = 120


@dataclass
class Upload:
    """Its cascades have no ids, so that the service could store them twice. Their source is the upload's name."""

    name: str
    dataset: str
    size: int
    outcome: Literal["acknowledged", "unknown", "abandoned"] = "unknown"

    @property
    def cascades(self) -> list[dict]:
        return [{"sources": [self.name], "events": [0.5, 1.0 + number]} for number in range(self.size)]


@dataclass
class Ledger:
    uploads: list[Upload] = field(default_factory=list)
    jobs: dict[str, str] = field(default_factory=dict)  # of each accepted job, the state that it should end in
    endings: dict[str, dict] = field(default_factory=dict)  # each job as it was first shown to have ended
    announcements: dict[str, dict] = field(default_factory=dict)  # by webhook-id, so a repeat counts once
    server_errors: list[str] = field(default_factory=list)
    interrupted: int = 0  # uploads that got no answer, or a 503


class Clients:
    def __init__(self, stack: Embedded) -> None:
        self.ledger = Ledger()
        self._stack = stack

    def once(self, method: str, path: str, **given: object) -> httpx.Response | None:
        try:
            response = self._stack.api.client.request(method, path, **given)
        except httpx.TransportError:
            return None
        if response.status_code == 500:
            self.ledger.server_errors.append(f"{method} {path}: {response.text}")
        return None if response.is_server_error else response

    def insist(self, method: str, path: str, **given: object) -> httpx.Response:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (response := self.once(method, path, **given)) is None:
            assert time.monotonic() < deadline, f"{method} {path} got no answer"
            time.sleep(0.1)
        return response

    def plan_upload(self, dataset: str, size: int, rng: random.Random) -> Upload:
        self.ledger.uploads.append(upload := Upload(f"upload-{rng.getrandbits(64):x}", dataset, size))
        return upload

    def upload(self, upload: Upload, *, repeat: bool) -> None:
        """With `repeat`, under an Idempotency-Key until it is acknowledged."""
        headers = NDJSON | ({"Idempotency-Key": upload.name} if repeat else {})
        given = {"params": {"dataset": upload.dataset}, "content": lines(upload.cascades), "headers": headers}
        if (response := self.once("POST", "/cascades", **given)) is None:
            self.ledger.interrupted += 1
            if not repeat:
                return
            response = self.insist("POST", "/cascades", **given)
        assert ok(response, 201)["accepted"] == upload.size, response.text
        upload.outcome = "acknowledged"

    def submit(self, dataset: str, settings: dict, should_be: str = "succeeded") -> dict:
        job = ok(self.insist("POST", "/train", params={"dataset": dataset}, json=settings), 202)
        self.ledger.jobs[job["id"]] = should_be
        return job

    def wait(self, job: dict, until=lambda job: False) -> dict:
        """The job once `until` holds, or it has ended."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            job = ok(self.insist("GET", f"/jobs/{job['id']}"))
            if job["state"] in ENDED:
                self.ledger.endings.setdefault(job["id"], job)
            if job["state"] in ENDED or until(job):
                return job
            assert time.monotonic() < deadline, f"job {job['id']} is still {job['state']}"
            time.sleep(0.1)
