import time

from reachcurve.service import registry
from tests.support.api import TINY_JOB, ok, refused


def test_a_deleted_version_is_gone_from_every_cache_and_its_number_is_not_reused(trained, open_api, monkeypatch):
    other, job = open_api(), trained.train(**TINY_JOB, promote=False)
    other.influence(["a"], 1, model=2)
    expires = time.monotonic() + registry.POINTER_SECONDS
    monkeypatch.setattr(registry, "POINTER_SECONDS", 3600)
    trained.influence(["a"], 1, model=2)
    assert "promote another first" in refused(trained.delete("/models/1"), 409)
    assert trained.delete("/models/2").status_code == 204
    assert trained.metric("reachcurve_cached_models") == 0

    time.sleep(max(0, expires - time.monotonic()))
    for path in ("/influence?sources=a&model=2", "/models/2", "/models/2/weights", "/cascades?model=2"):
        for api in (trained, other):
            assert "was deleted" in refused(api.get(path), 404)
    assert other.metric("reachcurve_cached_models") == 0
    refused(trained.delete("/models/2"), 404)
    refused(trained.post("/models/2/promote"), 404)
    assert (trained.job(job)["state"], trained.job(job)["model_version"]) == ("succeeded", 2)
    assert trained.train(**TINY_JOB)["model_version"] == 3


def test_keep_versions_spares_the_newest_the_promoted_one_and_other_data_sets(trained, open_api):
    trained.upload({"sources": ["z"], "events": [1]}, dataset="other")
    for _ in range(3):
        trained.train("other", **TINY_JOB)
    api = open_api(keep_versions=2)
    for _ in range(3):
        api.train(**TINY_JOB, promote=False)
    assert api.versions() == [4, 3, 1]
    api.train(**TINY_JOB)
    assert api.versions() == [5, 4]
    assert len(ok(api.get("/models?dataset=other"))["models"]) == 3


def test_a_query_that_races_a_promotion_and_a_deletion_gets_the_new_version(trained, open_api, monkeypatch):
    trained.train(**TINY_JOB, promote=False)
    other, real = open_api(), registry.read_weights

    def read_too_late(*arguments):
        monkeypatch.undo()
        ok(other.post("/models/2/promote"))
        other.delete("/models/1")
        return real(*arguments)

    monkeypatch.setattr(registry, "read_weights", read_too_late)
    assert trained.influence(["a"], 1)["model_version"] == 2


def test_the_cache_is_bounded_and_does_not_mistake_a_new_data_set_for_an_old_one(trained, open_api, monkeypatch):
    monkeypatch.setattr(registry, "POINTER_SECONDS", 0)
    small = open_api(cached_models=1)
    trained.train(**TINY_JOB)
    old = [small.influence(["a"], 1, model=version)["model_id"] for version in (2, 1)]
    assert small.metric("reachcurve_cached_models") == 1
    trained.delete("/datasets/default")
    trained.upload({"sources": ["a"], "events": [1]})
    trained.train(**TINY_JOB)
    assert small.influence(["a"], 1, model=1)["model_id"] not in old
