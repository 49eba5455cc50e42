"""Training through the API, and what a version promises."""

import io
import time

import numpy as np
import pytest

import reachcurve
from reachcurve.service import registry
from tests.support.api import codes, ok, refused, shop_cascades

MORE = [{"sources": ["a"], "events": [1] * 10}] * 10


def test_a_job_from_request_to_version(api):
    assert "no cascades" in refused(api.post("/train"), 409)
    api.upload([{"sources": ["a"], "events": [3, 0, 5, 3, 0, 1.5]}] * 200)
    response = api.post("/train")
    job = ok(response, 202)
    assert (job["state"], job["progress"], job["model_version"], job["error"]) == ("queued", 0, None, None)
    assert ok(api.get(response.headers["Location"])) == job
    done = api.wait(job)
    assert [done[key] for key in ("state", "progress", "model_version", "horizon")] == ["succeeded", 1, 1, 5]
    assert api.influence(["a"], 5)["influence"] == pytest.approx([6], rel=0.02)

    model = ok(api.get("/models/1"))
    assert (model["method"], model["settings"]["method"]) == ("auto", "auto")
    assert sum(candidate["share"] for candidate in model["fitted"]["candidates"]) == pytest.approx(1)
    assert (model["data"]["cascades"], model["data"]["events"], model["job_id"]) == (200, 1200, job["id"])
    assert model["promoted"]
    assert model["convergence"]["converged"]
    assert model["created_at"].endswith("Z")


def test_an_old_version_answers_as_before_and_can_be_promoted_again(trained, monkeypatch):
    monkeypatch.setattr(registry, "POINTER_SECONDS", 3600)  # so only what the process was told can move it
    before = trained.influence(["a"], 4)
    trained.upload(MORE)
    trained.train(n_features=256)
    assert trained.influence(["a"], 4)["influence"] == pytest.approx([7], rel=0.06)
    assert trained.influence(["a"], 4, model=1) == before
    assert ok(trained.post("/models/1/promote"))["promoted"]
    assert trained.influence(["a"], 4) == before
    assert trained.train(promote=False, n_features=16)["model_version"] == 3
    assert [model["promoted"] for model in ok(trained.get("/models"))["models"]] == [False, False, True]
    refused(trained.post("/models/4/promote"), 404)


@pytest.mark.parametrize("dialect", ["postgresql"])
def test_another_process_follows_a_promotion_within_a_second(trained, open_api):
    other = open_api()
    trained.train(promote=False, n_features=16)
    assert other.influence(["a"], 1)["model_version"] == 1
    ok(trained.post("/models/2/promote"))
    time.sleep(1)
    assert other.influence(["a"], 1)["model_version"] == 2


def test_a_version_records_exactly_the_cascades_that_made_it(trained):
    used = trained.stored()
    job = trained.submit(n_features=16)
    trained.upload(MORE)
    trained.delete(f"/cascades/{used[0]['id']}")
    trained.put(f"/cascades/{used[1]['id']}", json=MORE[0])
    trained.wait(job)
    trained.train(n_features=16)
    third, second, first = (model["data"] for model in ok(trained.get("/models"))["models"])
    assert second == first
    assert (second["cascades"], third["cascades"]) == (20, 29)
    assert third["fingerprint"] != second["fingerprint"]
    assert trained.stored(model=2) == used
    assert trained.stored(model=3) == trained.stored()


def test_the_service_the_library_and_the_download_give_one_model_whatever_the_order(api):
    cascades = shop_cascades(30)
    for name, ordered in (("forward", cascades), ("backward", cascades[::-1])):
        api.upload(ordered, dataset=name)
        api.train(name, n_features=256, random_state=3)
    forward, backward = (api.influence(["flyer", "podcast"], [1, 9], dataset=name) for name in ("forward", "backward"))
    assert forward["influence"] == backward["influence"]
    assert (
        len({ok(api.get(f"/models/1?dataset={name}"))["data"]["fingerprint"] for name in ("forward", "backward")}) == 1
    )

    npz = api.get("/models/1/weights?dataset=forward").content
    with np.load(io.BytesIO(npz), allow_pickle=False) as arrays:
        assert arrays["format_version"] == 3
    downloaded = reachcurve.load_model(io.BytesIO(npz))
    local = reachcurve.Learner(n_features=256, random_state=3).fit(reachcurve.Cascade(**c) for c in cascades)
    for model in (downloaded, local):
        assert model.influence(["flyer", "podcast"], [1, 9]).influence.tolist() == forward["influence"]
    assert downloaded.report.time_unit == "hours"


def test_a_fit_stopped_by_its_iteration_limit_says_so(api):
    api.upload(shop_cascades(30))
    job = api.train(max_iterations=1, n_features=256, population=1000)
    assert not ok(api.get("/models/1"))["convergence"]["converged"]
    assert codes(job) == codes(api.influence(["podcast"], 1)) == ["not_converged"]


def test_cascades_that_may_still_be_running_bring_a_warning(api):
    old = {"id": "old", "sources": ["a"], "start": "2025-01-01T00:00Z", "events": [1, 10]}
    new = {"id": "new", "sources": ["a"], "start": "2025-01-09T00:00Z", "events": [1]}
    api.upload([old, new], time_unit="days")
    _, warning = api.train()["warnings"]
    assert (warning["code"], warning["message"][:9]) == ("recent_cascades", "1 cascade")
    assert codes(api.train(horizon=2)) == ["few_cascades"]
    api.upload([old, new], observed_until="2025-01-11T00:00Z", on_conflict="replace")
    assert codes(api.train(method="tcoverage", n_features=16)) == ["few_cascades"]
    assert api.influence(["a"], 10)["influence"] == pytest.approx([2], rel=0.01)


def test_a_version_that_learned_nothing_does_not_replace_a_working_one(api):
    api.upload([{"sources": ["a"], "events": [2, 3]}] * 9)
    first, second = api.train(), api.train(horizon=1)
    assert (codes(first), codes(second)) == ([], ["no_events", "not_promoted"])
    versions = ok(api.get("/models"))["models"]
    assert [(version["verdict"], version["promoted"]) for version in versions] == [("unusable", False), ("good", True)]
    assert api.influence(["a"], 3)["influence"] == pytest.approx([2])


def test_the_new_settings_reach_the_fit(api):
    days = [
        {"sources": ["a"], "events": [2], "values": [5], "start": f"2025-01-{day:02}T00:00Z"} for day in range(1, 9)
    ]
    api.upload(days, time_unit="days")
    assert api.train()["settings"].items() >= {"measure": "responses", "baseline": None, "half_life": None}.items()
    assert api.train(measure="value", half_life="36h")["settings"]["half_life"] == "36h"
    version = ok(api.get("/models/2"))
    assert (version["measure"], version["fitted"]["drift"]["half_life_seconds"]) == ("value", 129_600)
    assert api.influence(["a"], 2)["influence"] == pytest.approx([5], rel=0.01)
    for half_life in (0, "soon", "0d"):
        assert api.post("/train", json={"half_life": half_life}).json()["field"] == "half_life"
