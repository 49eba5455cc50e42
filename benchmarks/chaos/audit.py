"""What must hold at the end, whatever happened on the way."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.chaos.clients import ENDED, Ledger
from tests.support.api import Api, ok


@dataclass
class Stored:
    """One data set as the API shows it."""

    totals: dict
    cascades: list[dict]
    jobs: list[dict]
    models: list[dict]
    curves: dict[int, list[float]]


def read_everything(api: Api) -> dict[str, Stored]:
    def listed(kind: str, dataset: str) -> list[dict]:
        rows, cursor = [], {}
        while True:
            page = ok(api.get(f"/{kind}", params={"dataset": dataset, "limit": 1000, **cursor}))
            rows += page[kind]
            if page["next_cursor"] is None:
                return rows
            cursor = {"cursor": page["next_cursor"]}

    found = {}
    for totals in ok(api.get("/datasets"))["datasets"]:
        name = totals["name"]
        cascades, jobs, models = (listed(kind, name) for kind in ("cascades", "jobs", "models"))
        asked = {"sources": cascades[0]["sources"], "t": [1, 2], "dataset": name}
        curves = {m["version"]: api.influence(**asked, model=m["version"])["influence"] for m in models}
        found[name] = Stored(totals, cascades, jobs, models, curves)
    return found


def violations(ledger: Ledger, datasets: dict[str, Stored]) -> list[str]:
    found = [f"a 500 on {error}" for error in ledger.server_errors]
    found += [*_of_uploads(ledger, datasets), *_of_jobs(ledger, datasets), *_of_announcements(ledger, datasets)]
    return found + [f"{name}: {wrong}" for name, stored in datasets.items() for wrong in _of_dataset(stored)]


def _of_uploads(ledger: Ledger, datasets: dict[str, Stored]) -> Iterator[str]:
    stored: dict[tuple[str, str], Counter] = defaultdict(Counter)
    for name, dataset in datasets.items():
        for cascade in dataset.cascades:
            stored[name, cascade["sources"][0]][tuple(cascade["events"])] += 1
    for upload in ledger.uploads:
        sent = Counter(tuple(cascade["events"]) for cascade in upload.cascades)
        kept = stored[upload.dataset, upload.name]
        if kept - sent:
            yield f"{upload.name} has cascades that were doubled or changed"
        if sent - kept and upload.outcome == "acknowledged":
            yield f"{upload.name} was acknowledged, but cascades were lost"
        elif sent - kept and kept:
            yield f"{upload.name} was half stored"
        if kept and upload.outcome == "abandoned":
            yield f"{upload.name} was never sent in full, but was stored"


def _of_jobs(ledger: Ledger, datasets: dict[str, Stored]) -> Iterator[str]:
    jobs = {job["id"]: job for dataset in datasets.values() for job in dataset.jobs}
    for id, should_be in ledger.jobs.items():
        if id not in jobs:
            yield f"job {id} was accepted, but is gone"
        elif jobs[id]["state"] not in ENDED:
            yield f"job {id} never ended"
        elif jobs[id]["state"] != should_be:
            yield f"job {id} {jobs[id]['state']}, but should have {should_be}: {jobs[id]['error']}"
        elif jobs[id] != ledger.endings.get(id, jobs[id]):
            yield f"job {id} changed after it had ended"


def _of_announcements(ledger: Ledger, datasets: dict[str, Stored]) -> Iterator[str]:
    """Every job of these rounds promotes the version that it makes."""
    heard = Counter((message["type"], message["data"]["id"]) for message in ledger.announcements.values())
    happened = Counter((f"job.{job['state']}", job["id"]) for each in datasets.values() for job in each.jobs)
    happened.update(("model.promoted", model["id"]) for each in datasets.values() for model in each.models)
    yield from (f"{type} of {id} was never announced" for type, id in happened - heard)
    yield from (f"{type} of {id} was announced falsely, or under two ids" for type, id in heard - happened)


def _of_dataset(stored: Stored) -> Iterator[str]:
    counted = (len(stored.cascades), sum(len(cascade["events"]) for cascade in stored.cascades))
    if counted != (stored.totals["cascades"], stored.totals["events"]):
        yield "its totals differ from its cascades"
    claimed = sorted((job["id"], job["model_version"]) for job in stored.jobs if job["state"] == "succeeded")
    if claimed != sorted((model["job_id"], model["version"]) for model in stored.models):
        yield "versions and succeeded jobs do not match one to one"
    if sorted(model["version"] for model in stored.models) != list(range(1, len(stored.models) + 1)):
        yield "versions do not count from 1"
    answers = defaultdict(set)
    for model in stored.models:
        answers[model["data"]["fingerprint"], str(model["settings"])].add(tuple(stored.curves[model["version"]]))
    if any(len(curves) > 1 for curves in answers.values()):
        yield "the same data and settings gave different models"
