import pytest
from sqlalchemy import event

from reachcurve.service import registry
from tests.support.api import codes, ok, refused


def test_a_curve_names_its_version_and_unit_and_keeps_the_order_of_t(trained):
    answer = ok(trained.get("/influence?sources=a,b,a&t=10,1&t=2.5"))
    assert (answer["model_version"], answer["time_unit"], answer["warnings"]) == (1, "days", [])
    assert (answer["sources"], answer["t"]) == (["a", "b"], [10, 1, 2.5])
    assert answer["influence"] == pytest.approx([6, 2, 3], rel=0.02)
    assert ok(trained.get("/influence?sources=b&source=a&t=10"))["influence"] == answer["influence"][:1]


def test_without_t_the_whole_curve_comes(trained):
    answer = ok(trained.get("/influence?sources=a"))
    assert (answer["t"][0], answer["t"][-1]) == (0, 10)
    assert answer["t"] == sorted(set(answer["t"]))
    assert len(answer["influence"]) == len(answer["t"]) > 20
    assert ok(trained.post("/influence", json={"sets": [["a"]]}))["results"][0]["influence"] == answer["influence"]


def test_an_empty_set_gives_zeros_and_says_why(trained):
    answer = ok(trained.get("/influence?sources=&t=1,5"))
    assert (answer["influence"], codes(answer)) == ([0, 0], ["empty_set"])


def test_an_unseen_source_is_named_or_left_out_with_a_warning(trained):
    assert "'A'" in refused(trained.get("/influence?sources=A,b"), 422)
    answer = trained.influence(["A", "b"], 10, unknown="ignore")
    assert (answer["influence"], codes(answer)) == (trained.influence(["b"], 10)["influence"], ["unknown_sources"])
    many = trained.influence([f"x{n}" for n in range(40)], 10, unknown="ignore")
    assert many["influence"] == [0]
    assert "and 35 more" in many["warnings"][0]["message"]


def test_each_set_of_a_batch_has_its_own_warnings(trained):
    answer = ok(trained.post("/influence", json={"sets": [["a"], ["a", 5]], "t": [1, 11], "unknown": "ignore"}))
    assert (answer["model_version"], answer["t"]) == (1, [1, 11])
    assert [codes(result) for result in answer["results"]] == [
        ["beyond_horizon"],
        ["unknown_sources", "beyond_horizon"],
    ]


def test_without_a_model_queries_say_what_to_do_next(api):
    assert "POST /cascades" in refused(api.get("/influence?sources=a"), 409)
    api.upload({"sources": ["a"], "events": [1]})
    assert "POST /train" in refused(api.get("/seeds?k=1"), 409)
    api.train(promote=False, n_features=16)
    assert "promote" in refused(api.post("/influence", json={"sets": []}), 409)
    assert api.influence(["a"], 1, model=1)["model_version"] == 1


def test_queries_are_served_from_memory(trained, monkeypatch):
    statements = []
    engine = trained.client.app.state.services.database.engine
    event.listen(engine, "before_cursor_execute", lambda _connection, _cursor, sql, *_: statements.append(sql))
    monkeypatch.setattr(registry, "POINTER_SECONDS", 0)
    trained.influence(["a"], 1)
    trained.influence(["a"], 1, model=1)
    assert sum("model_weights" in sql for sql in statements) == 1

    monkeypatch.setattr(registry, "POINTER_SECONDS", 3600)
    trained.influence(["a"], 1)
    statements.clear()
    trained.influence(["a"], 1)
    ok(trained.get("/seeds?k=1"))
    assert statements == []


def test_usual_slips_are_named(trained):
    assert "though it knows 'a', 'b'" in refused(trained.get("/influence?sources=A, b"), 422)
    assert "in the address" in refused(trained.post("/influence", json={"sets": [["a"]], "model": 1}), 422)
    assert "another method" in refused(trained.get("/train"), 405)
