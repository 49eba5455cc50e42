"""Appending, deleting, erasing and pruning, and a version that is kept out of use."""

import json
from datetime import timedelta

import pytest
from typer.testing import CliRunner

import reachcurve as rc
from reachcurve.cli import terminal
from reachcurve.cli.commands import application
from tests.client.conftest import PAIR, QUICK_FLAGS

ID = "../spring 1/forecast?"


def test_a_running_cascade_is_appended_to_once(run, client):
    client.put_cascade(ID, rc.Cascade(["a"], [1], 1, counts=[40]), time_unit="days")
    for said in ("Added 25 responses.", "skipped 25 already there"):
        assert said in run("cascades", "append", ID, "--events=48h", "--counts=25", "--window=2d").stdout
    for _ in range(2):
        assert client.append(ID, [72], counts=[5], window="3d", time_unit="hours", idempotency_key="k").events == 70
    assert json.loads(run("cascades", "show", ID, "--json").stdout)["events"] == [1, 2, 3]
    assert "3 days" in run("cascades", "show", ID).stdout
    assert [ID in run("cascades", "list", f"--window-below={t}").stdout for t in ("1w", "2d")] == [True, False]
    run("cascades", "append", ID, code=2)
    run("cascades", "delete", ID)
    assert "`reachcurve cascades list`" in run("cascades", "show", ID, code=4).stderr


def test_nothing_goes_for_good_without_consent(run, client, monkeypatch):
    client.upload([{"id": id, "sources": ["a"], "events": [1], "reached": ["ann"]} for id in "xyz"])
    for command in (["erase", "--cascade=x"], ["prune"], ["datasets", "delete"]):
        assert "--yes" in run(*command, code=2).stderr
    assert "Would erase 1 cascade" in run("erase", "--cascade=x", "--dry-run").stdout
    monkeypatch.setattr(terminal, "is_interactive", lambda: True)
    for answer, code, left in (("n\n", 1, 3), ("\n", 1, 3), ("y\n", 0, 2)):
        result = CliRunner().invoke(application(), ["erase", "--cascade=x"], input=answer)
        assert (result.exit_code, "Would erase" in result.stderr, client.dataset().cascades) == (code, True, left)
    assert json.loads(run("erase", "--responder=ann", "--yes", "--json").stdout)["changed_cascades"] == 2
    assert client.cascade("y").reached != ["ann"]
    client.delete_cascade("y")
    assert "1 earlier state of cascades" in run("prune", "--yes").stdout
    assert client.dataset().name in run("datasets", "list").stdout
    run("datasets", "delete", "--yes")
    with pytest.raises(rc.NotFound):
        client.dataset()
    assert "ready" in run("health").stdout


def test_an_unusable_version_is_said_to_be_kept_out_of_use(run, trained):
    shown = run("train", *QUICK_FLAGS, "--horizon=1h").stdout  # before the first response
    assert "Version 2 was kept out of use, as it is unusable. Version 1 still answers." in shown
    newest = next(trained.jobs(state="succeeded"))
    assert "kept out of use" in run("jobs", "wait", newest.id, "--json").stderr
    assert "version 2" in run("jobs", "show", newest.id).stdout
    assert len(json.loads(run("jobs", "list", "--limit=1", "--json").stdout)["jobs"]) == 1
    run("jobs", "cancel", newest.id, code=4)
    run("models", "delete", 2, code=2)
    run("models", "delete", 2, "--yes")
    assert [model.version for model in trained.models()] == [1]
    assert trained.dataset().cascades == len(PAIR)


def test_a_rule_for_retraining_is_set_shown_and_deleted(run, client):
    client.upload(PAIR)
    assert client.set_retraining(every=timedelta(hours=1)).every == "3600.0s"
    said = run("retraining", "set", "--after-cascades=50", "--every=7d").stdout
    assert "retrained after 50 new cascades, or every 7d" in " ".join(said.split())
    assert json.loads(run("retraining", "show", "--json").stdout)["new_cascades"] == len(PAIR)
    assert "until 20 new cascades" in said
    run("retraining", "set", code=2)
    assert "By its own rule" in run("retraining", "set", "--never").stdout
    assert "By the server's rule" in run("retraining", "delete").stdout
