import csv
import io
import json
import os
import pty
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

import reachcurve as rc
from tests.client.conftest import KEY, QUICK_FLAGS, READ_KEY
from tests.support.api import DIRECT, codes, shop_cascades
from tests.support.processes import BIN
from tests.support.servers import eventually

ODD_IDS = ["a, b", "[bold red]x[/]", "[/oops]", "\x1b]0;title\x07\x1b[2J", "\x9b31m\u202e", ":smile:", "=1+1", "-x"]


def test_a_plan_from_a_file_is_the_servers_plan(run):
    reading, goal = ["examples/campaigns.csv", "--time-unit=days"], ["--t=36h", "--costs=examples/costs.csv", "--json"]
    training = [*QUICK_FLAGS, "--horizon=1w"]
    assert json.loads(run("import", *reading, "--json").stdout)["accepted"] == 80
    assert json.loads(run("train", *training, "--json").stdout)["horizon"] == 7
    for limits in (["--budget=900", "--include=flyer"], ["--target=40", "--exclude=sms"]):
        served = json.loads(run("seeds", *limits, *goal).stdout)
        alone = json.loads(run("plan", *reading, *training, *limits, *goal).stdout)
        assert set(served) - set(alone) == {"model_version", "model_id"}
        assert [seed["source"] for seed in alone["seeds"]] == [seed["source"] for seed in served["seeds"]]
        for name in ("t", "influence", "lower", "upper", "cost"):
            assert alone[name] == pytest.approx(served[name])


def test_a_plan_from_a_file_keeps_the_warnings_of_every_step(run):
    Path("c.csv").write_text("cascade,source,start,time\n1,a,2025-01-01,2025-01-09\n2,b,2025-01-08,2025-01-09\n")
    Path("p.txt").write_text("a\t5\nb\t\n")
    arguments = ["plan", "c.csv", "--k=2", "--t=1y", "--costs=p.txt", *QUICK_FLAGS]
    found = codes(json.loads(run(*arguments, "--json").stdout))
    assert {"time_unit_assumed", "no_cost", "recent_cascades", "beyond_horizon"} <= set(found)
    assert all(f"[{code}]" in run(*arguments, "--csv").stdout for code in found[:1] + found[-1:])
    text = run(*arguments).stdout
    assert text.count("Warning: ") == len(set(found) - {"thin_data"})  # the warning of thin picks says it
    assert "pass --observed-until TIME" in text


def test_ids_stay_text(run):
    lines = [json.dumps({"id": id, "sources": [id], "events": [1, 2]}) for id in ODD_IDS]
    Path("odd.jsonl").write_text("\n".join(lines))
    shown = [run("import", "odd.jsonl", "--dry-run").stdout]
    run("import", "odd.jsonl")
    run("train", *QUICK_FLAGS)
    shown += [run("seeds", "--k=8").stdout, run("influence", "--", *ODD_IDS).stdout]
    for text in [*shown, run("influence", "\x1b[1m[/x]", code=3).stderr]:
        assert text.replace("\n", "").isprintable()
    for text in shown:
        assert all(id in text for id in (*ODD_IDS[:3], r"\x1b]0;title\x07\x1b[2J", r"\x9b31m\u202e"))
    assert ":smile:" in shown[1]
    assert json.loads(run("influence", "--json", "--", *ODD_IDS).stdout)["sources"] == ODD_IDS
    table = run("seeds", "--k=2", "--candidate", "a, b", "--candidate", "=1+1", "--csv").stdout
    assert {row["source"] for row in csv.DictReader(io.StringIO(table))} == {"a, b", "'=1+1"}


def test_a_table_is_aligned_and_folds_a_long_id_only_on_a_narrow_terminal(run, client, monkeypatch):
    client.upload([{"sources": [id], "events": [1]} for id in ("x" * 70, "\u5e83\u544a")])
    header, long, wide = run("sources", "list").stdout.splitlines()[:3]
    assert header.index("cascades") + len("cascades") == long.index("1") + 1 == wide.index("1") + 1 + 2
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("COLUMNS", "40")
    folded = run("sources", "list").stdout
    assert (folded.count("x"), max(map(len, folded.splitlines())) <= 40) == (70, True)


def test_versions_are_listed_shown_promoted_and_exported(run, trained):
    assert "not promoted" in run("train", "--no-promote", "--horizon=48h", *QUICK_FLAGS).stdout
    assert [line.split("20")[0].strip() for line in run("models", "list").stdout.splitlines()[1:3]] == ["2", "1 *"]
    assert "2 days" in run("models", "promote", 2).stdout
    assert json.loads(run("models", "show", "--json").stdout)["version"] == 2
    assert json.loads(run("influence", "a", "--model=1", "-t", "1d,2", "-t3", "--json").stdout)["t"] == [1, 2, 3]
    run("export", "m.npz", "--model=1")
    assert rc.load_model("m.npz").horizon == 10
    run("export", "m.npz", code=2)
    assert rc.load_model("m.npz").horizon == 10
    run("export", "m.npz", "--force")
    assert rc.load_model("m.npz").horizon == 2
    run("export", "all.ndjson")
    assert "skipped 20" in run("import", "all.ndjson").stdout


def test_each_kind_of_failure_has_its_exit_code_and_names_the_flag(run, trained):
    Path("dates.csv").write_text("cascade,node,time\nc,a,03/04/2025\nc,b,04/04/2025\n")
    Path("p.csv").write_text("source;cost\na;1.200\nb;5\n")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for code, arguments, cause in [
            (1, "export nowhere/all.csv", "nowhere"),
            (2, "plan dates.csv", "say what"),
            (2, "seeds --budget 5", "give"),
            (2, "seeds --k 1 --json --csv", "not both"),
            (3, "import missing.csv", "'missing.csv' cannot be read"),
            (3, "import dates.csv", "--date-order dmy"),
            (3, "plan dates.csv --k 1", "--date-order dmy"),
            (3, "plan dates.csv --k 1 --date-order dmy --t 3M", "t is '3M'"),
            (3, "seeds --budget 5 --costs p.csv", "--costs-decimal comma"),
            (3, "influence a,b", "spaces, not commas"),
            (4, "seeds --k 1 --dataset other", "reachcurve import"),
            (4, "models promote 9", "reachcurve models list"),
            (5, f"train --api-key {READ_KEY}", "read-only"),
            (5, "models list --api-key=", "REACHCURVE_API_KEY"),
            (6, f"models list --url http://127.0.0.1:{deaf.getsockname()[1]}", "running?"),
        ]:
            result = run(*arguments.split(), code=code)
            assert (cause in result.stderr, result.stdout) == (True, ""), result.output
    assert "The target is not met" in run("seeds", "--target=99", code=7).stdout
    assert "Cost: 5, " in run("seeds", "--budget=9", "--costs=p.csv", "--costs-decimal=comma").stdout


def test_simulated_cascades_can_be_piped_in(run, client):
    cascades = run("simulate", "bundles", "--sets=5").stdout
    command = [BIN / "reachcurve", "import", "/dev/stdin", "--format=ndjson"]
    subprocess.run(command, input=cascades.encode(), check=True, capture_output=True)
    assert client.dataset().cascades == 5


def test_training_shows_a_bar_on_a_terminal_and_ctrl_c_cancels_it(run, client, url, dataset):
    client.upload(shop_cascades(300))
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    drawn = bytearray()

    def bar_shows_a_share():
        with suppress(BlockingIOError):
            drawn.extend(os.read(ours, 65536))
        return b"Training" in drawn and b"%" in drawn

    command = [BIN / "reachcurve", "train", "--method=tcoverage", "--n-features=100000"]
    with subprocess.Popen(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        try:
            eventually(bar_shows_a_share)
        finally:
            process.send_signal(signal.SIGINT)
    os.close(ours)
    os.close(theirs)
    headers = {"Authorization": f"Bearer {KEY}"}
    (job,) = httpx.get(f"{url}/jobs", params={"dataset": dataset}, headers=headers, **DIRECT).json()["jobs"]
    assert (process.returncode, job["state"]) == (130, "cancelled")


@pytest.mark.parametrize("arguments", [["--help"], ["influence", "a"]], ids=str)
def test_help_and_questions_load_nothing_slow(arguments, run, trained):
    command = [sys.executable, "-X", "importtime", BIN / "reachcurve", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "scipy", "sqlalchemy", "fastapi", "polars", "openpyxl", "celery"}


def test_a_report_is_written_with_a_read_only_key_and_overlap_says_when_it_is_unknown(trained, run, monkeypatch):
    monkeypatch.setenv("REACHCURVE_API_KEY", READ_KEY)
    Path("costs.csv").write_text("source,cost\na,5\nb,1\n")
    run("report", "--budget", 5.5, "--costs", "costs.csv", "--title", "Café")
    assert re.search(r"Café.*Run 1 source\s+for 5\.", Path("report.html").read_text("utf-8"), re.DOTALL)
    run("plan", "examples/campaigns.csv", "--time-unit", "days", "--k", 1, "--report", "alone.html", *QUICK_FLAGS)
    assert "What each source brought" in Path("alone.html").read_text("utf-8")
    assert "must end in" in run("report", "costs.csv", code=2).stderr
    assert "does not show whom 'a' overlaps" in run("overlap", "a").stdout
    assert "'b' was not picked because it brings too little" in run("seeds", "--k", 1, "--explain", "b").stdout
