from tests.support.api import ok, refused


def test_the_demo_is_stored_once_however_often_it_is_asked_for(api):
    first, again = (ok(api.post("/demo?dataset=shop"), 201) for _ in range(2))
    assert (first["accepted"], first["time_unit"], first["warnings"]) == (300, "hours", [])
    assert (again["accepted"], again["duplicates"], again["total"]) == (0, 300, 300)
    (cascade,) = api.stored(dataset="shop", limit=1)
    assert len(set(cascade["reached"])) == len(cascade["events"]) > 0


def test_the_demo_never_joins_real_cascades(api):
    api.upload({"id": "demo-1", "sources": ["mine"], "events": []})
    assert "demo-1" in refused(api.post("/demo"), 409)
    api.upload({"sources": ["mine"], "events": [1]})
    assert "other cascades" in refused(api.post("/demo"), 409)
    assert len(api.stored()) == 2


def test_the_shop_with_spend_has_revenue_late_starts_and_controls(api):
    first, again = (ok(api.post("/demo?kind=spend"), 201) for _ in range(2))
    assert (first["accepted"], first["time_unit"], again["duplicates"]) == (128, "days", 128)
    stored = api.stored()
    assert sum(not cascade["sources"] for cascade in stored) == 8
    assert all(len(cascade["counts"]) == len(cascade["values"]) == 14 for cascade in stored[:-1])
    assert sorted({cascade["start"] for cascade in stored}) == [cascade["start"] for cascade in stored]
    (running,) = ok(api.get("/cascades?window_below=14"))["cascades"]
    assert running == stored[-1]
    assert running["window"] == len(running["counts"]) == 5
    assert "window_below" in refused(api.get("/cascades?window_below=14&format=csv"), 422)
    assert any(cascade.get("amounts") and cascade.get("delays") for cascade in stored)
    assert "other cascades" in refused(api.post("/demo"), 409)
