"""Reading, changing and deleting what is stored."""

from urllib.parse import quote

from tests.support.api import NDJSON, lines, ok, refused

ODD_IDS = ["007", "7", "NA", "Soap, Salt & Co", "a/b+c", "東京", "9007199254740993", " a\nb% ", "'; --", "<b>"]


def all_pages(api, route, **params):
    page = ok(api.get(f"/{route}", params=params))
    while page["next_cursor"]:
        yield page[route]
        page = ok(api.get(f"/{route}", params={**params, "cursor": page["next_cursor"]}))
    yield page[route]


def test_odd_ids_stay_themselves_through_every_route(api):
    cascades = [{"id": id, "sources": [id], "events": [1] * size} for size, id in enumerate(ODD_IDS, 1)]
    ok(api.post("/cascades", content=lines(cascades), headers=NDJSON), 201)
    api.train(method="tcoverage", n_features=256, population=10**6)
    assert [row["source"] for page in all_pages(api, "sources", limit=3) for row in page] == sorted(ODD_IDS)
    batch = ok(api.post("/influence", json={"sets": [[id] for id in ODD_IDS], "t": 1}))["results"]
    for size, (id, result) in enumerate(zip(ODD_IDS, batch, strict=True), 1):
        assert ok(api.get(f"/cascades/{quote(id, safe='')}"))["sources"] == [id]
        answer = api.influence([id], 1)
        assert (answer["sources"], round(answer["influence"][0])) == ([id], size)
        assert (result["sources"], result["influence"]) == ([id], answer["influence"])
    assert [seed["source"] for seed in ok(api.get("/seeds?k=99"))["seeds"]] == ODD_IDS[::-1]
    assert ok(api.get("/seeds", params={"k": 1, "candidate": ODD_IDS[3]}))["seeds"][0]["source"] == ODD_IDS[3]


def test_a_new_service_has_empty_lists(api):
    for route in ("cascades", "datasets", "sources", "jobs", "models"):
        assert ok(api.get(f"/{route}"))[route] == []


def test_pages_of_cascades_show_one_revision_while_the_data_changes(api):
    api.upload([{"id": str(n), "sources": ["a"], "events": [n]} for n in range(5)])
    pages = all_pages(api, "cascades", limit=2)
    first = next(pages)
    api.delete("/cascades/3")
    api.upload([{"id": id, "sources": ["b"], "events": []} for id in "09"], on_conflict="replace")
    assert [[c["id"] for c in page] for page in (first, *pages)] == [["0", "1"], ["2", "3"], ["4"]]
    assert [cascade["id"] for cascade in api.stored()] == ["1", "2", "4", "0", "9"]


def test_put_and_delete_keep_the_totals(api):
    assert ok(api.put("/cascades/x", json={"sources": ["a", "b"], "events": [1, 2]}), 201)["total"] == 1
    assert ok(api.put("/cascades/y", json={"sources": ["b"], "events": [3]}), 201)["total"] == 2
    assert ok(api.put("/cascades/x", json={"id": "x", "sources": ["c"], "events": [1]}))["replaced"] == 1
    assert "make them equal" in refused(api.put("/cascades/x", json={"id": "y", "sources": ["c"], "events": []}), 422)
    assert "exactly one" in refused(api.put("/cascades/x", json=[{"sources": [], "events": []}] * 2), 422)
    assert api.delete("/cascades/y").status_code == 204
    refused(api.delete("/cascades/y"), 404)
    refused(api.get("/cascades/y"), 404)
    dataset = ok(api.get("/datasets/default"))
    assert [dataset[key] for key in ("name", "time_unit", "cascades", "events", "sources")] == [
        "default",
        "hours",
        1,
        1,
        1,
    ]
    api.delete("/cascades/x")
    assert "no cascades" in refused(api.post("/train"), 409)


def test_search_ignores_case_and_takes_wildcards_as_text(api):
    api.upload({"sources": ["Émile", "émilie", "100%", "a_b", "axb"], "events": []})
    for search, found in [("ÉMIL", ["Émile", "émilie"]), ("%", ["100%"]), ("a_", ["a_b"]), ("zz", [])]:
        assert [row["source"] for row in ok(api.get("/sources", params={"search": search}))["sources"]] == found


def test_sources_by_reach_put_the_one_named_first_and_page_through_one_version(api):
    sizes = {"TV": 2, "tv": 1, "tv-late": 9, "tv-early": 5, "radio": 7}
    api.upload([{"sources": [id], "events": [1] * size} for id, size in sizes.items()] * 2)
    assert "train" in refused(api.get("/sources?order=reach"), 409)
    api.train(method="tcoverage", n_features=256, population=10**6)
    api.upload({"sources": ["tv-new"], "events": [1] * 50})

    found = ok(api.get("/sources?order=reach&search=tv"))["sources"]
    assert [(row["source"], row["cascades"], round(row["reach"])) for row in found] == [
        (id, 2, sizes[id]) for id in ("tv", "TV", "tv-late", "tv-early")
    ]
    pages = all_pages(api, "sources", order="reach", limit=2)
    first = next(pages)
    api.train(method="tcoverage", n_features=256, population=10**6)
    assert [row["source"] for page in (first, *pages) for row in page] == sorted(sizes, key=sizes.get, reverse=True)
    by_id = ok(api.get("/sources?limit=1"))["next_cursor"]
    assert "cursor" in refused(api.get("/sources", params={"order": "reach", "cursor": by_id}), 422)


def test_sources_show_their_cascades_and_their_reach_under_the_model(trained):
    trained.upload({"sources": ["a", "new"], "events": []})
    page = ok(trained.get("/sources"))
    assert (page["model_version"], page["t"], page["time_unit"]) == (1, 10, "days")
    rows = [(row["source"], row["cascades"], row["reach"] and round(row["reach"], 1)) for row in page["sources"]]
    assert rows == [("a", 11, 4), ("b", 10, 2), ("new", 1, None)]


def test_a_deleted_data_set_is_gone_whole_and_its_name_starts_afresh(trained):
    name = "Q1/ü 25"
    trained.upload({"sources": ["z"], "events": [1]}, dataset=name)
    before, job = trained.influence(["a"], 4), ok(trained.get("/jobs"))["jobs"][0]
    assert trained.delete("/datasets/default").status_code == 204
    refused(trained.get("/influence?sources=a"), 409)
    refused(trained.get(f"/jobs/{job['id']}"), 404)
    refused(trained.delete("/datasets/default"), 404)
    assert [dataset["name"] for dataset in ok(trained.get("/datasets"))["datasets"]] == [name]
    assert ok(trained.get(f"/datasets/{quote(name, safe='')}"))["cascades"] == 1

    trained.upload({"sources": ["a"], "events": [1]})
    trained.train(method="tcoverage", n_features=16)
    after = trained.influence(["a"], 4, model=1)
    assert (after["model_version"], round(after["influence"][0]), after["time_unit"]) == (1, 1, "hours")
    assert after["model_id"] != before["model_id"]


def test_jobs_and_models_come_newest_first_in_pages(trained):
    trained.train(method="tcoverage", n_features=16)
    waiting = trained.submit()
    assert [[job["model_version"] for job in page] for page in all_pages(trained, "jobs", limit=2)] == [[None, 2], [1]]
    assert [[model["version"] for model in page] for page in all_pages(trained, "models", limit=1)] == [[2], [1]]
    assert ok(trained.get("/jobs?state=queued"))["jobs"] == [waiting]
