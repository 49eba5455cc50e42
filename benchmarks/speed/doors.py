"""Every feature through the library, HTTP, the Python client and the command line, on a small and a large data set.

Each line has the four times in milliseconds, the least of a few turns. Its figure is the client's over the library's,
or over that of HTTP where the library has no such feature. A command's time includes Python's start.
"""

import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

import numpy as np
from pydantic_core import to_json

import reachcurve as rc
from benchmarks.speed import Figure, Options, seconds
from benchmarks.speed._large import WINDOW, large_cascades
from benchmarks.speed._service import finished, upload
from tests.support.api import Api, ok
from tests.support.processes import BIN, Launcher

_SIZES = {"small": 200, "large": 20_000}
_TURNS = 3
_TIMES = [6, 24, 48]
_ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("REACHCURVE_", "PYTHONDONT"))}

Work = Callable[[], object]


@dataclass(frozen=True)
class Feature:
    name: str
    library: Work | None
    http: Work
    client: Work
    command: Callable[[], list[object]] | list[object]
    turns: int = _TURNS


def measure(options: Options) -> Iterable[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        launcher = Launcher(Path(folder))
        launcher.environment = {}
        try:
            _, api = launcher.serve()
            for size, cascades in _SIZES.items():
                yield from _of_size(api, Path(folder), size, max(options.scaled(cascades), 100))
            yield _start_of_a_command(api)
        finally:
            launcher.close(show_output=False)


def _of_size(api: Api, folder: Path, size: str, n_cascades: int) -> Iterator[Figure]:
    url = str(api.client.base_url)
    with closing(rc.Client(url, dataset=size, timeout=600)) as client:
        for feature in _features(api, client, folder, size, n_cascades):

            def command(words=feature.command) -> None:
                typed = words() if callable(words) else words
                _run([BIN / "reachcurve", *typed], REACHCURVE_URL=url, REACHCURVE_DATASET=size)

            doors = {"library": feature.library, "HTTP": feature.http, "client": feature.client, "command": command}
            turns = [{door: seconds(work) for door, work in doors.items() if work} for _ in range(feature.turns)]
            least = {door: 1000 * min(turn[door] for turn in turns) for door in turns[0]}
            detail = ", ".join(f"{door} {taken:,.1f}" for door, taken in least.items())
            yield Figure(f"{feature.name}, {size}", least["client"] / least.get("library", least["HTTP"]), detail)


def _features(api: Api, client: rc.Client, folder: Path, size: str, n_cascades: int) -> Iterator[Feature]:
    def get(path: str, **params: object) -> Work:
        return lambda: api.get(path, params={"dataset": size, **params}, timeout=None).raise_for_status()

    def post(path: str, body: object, **params: object) -> Work:
        return lambda: api.post(path, json=body, params={"dataset": size, **params}, timeout=None).raise_for_status()

    def pages(path: str) -> Work:
        def read_all() -> None:
            page = get(path, limit=1000)().json()
            while page["next_cursor"]:
                page = get(path, limit=1000, cursor=page["next_cursor"])().json()

        return read_all

    file, names = _history(folder / f"{size}.ndjson", n_cascades), (f"{size}-{number}" for number in count())

    def upload_anew() -> None:
        with rc.Client(str(api.client.base_url), dataset=next(names)) as other:
            other.upload_file(file)

    def import_anew() -> list[object]:
        return ["import", file, "--dataset", next(names)]

    yield Feature(
        "upload", lambda: rc.read_cascades(file), lambda: upload(api, file, next(names)), upload_anew, import_anew
    )
    upload(api, file, size)
    history = rc.read_cascades(file).cascades
    yield Feature(
        "train",
        lambda: rc.Learner().fit(history),
        lambda: finished(api, api.submit(size)),
        lambda: client.wait(client.train()),
        ["train"],
        1,
    )
    if size == "small":  # it is five trainings
        yield Feature(
            "backtest",
            lambda: rc.backtest(history, time_unit="hours"),
            lambda: finished(api, post("/backtest", {})().json()),
            lambda: client.wait(client.backtest()),
            ["backtest"],
            1,
        )

    model, rng = client.load_model(), np.random.default_rng(1)
    sets = [rng.choice(model.source_ids, 3, replace=False).tolist() for _ in range(n_cascades // 20)]
    few, campaigns = sets[0], [{"sources": each} for each in sets]
    (sets_file := folder / "sets.json").write_bytes(to_json(sets))
    (campaigns_file := folder / "campaigns.json").write_bytes(to_json(campaigns))
    t = ["-t", ",".join(map(str, _TIMES))]
    yield Feature(
        "curve",
        lambda: model.influence(few, _TIMES),
        get("/influence", source=few, t=_TIMES),
        lambda: client.influence(few, _TIMES),
        ["influence", *few, *t],
    )
    yield Feature(
        f"{len(sets):,} whole curves",
        lambda: [model.influence(each) for each in sets],
        post("/influence", {"sets": sets}),
        lambda: client.influence_many(sets),
        ["influence", "--sets", sets_file, "--csv"],
    )
    yield Feature(
        "forecast",
        lambda: model.forecast(rc.Cascade(few), _TIMES),
        get("/forecast", source=few, t=_TIMES),
        lambda: client.forecast(campaigns[0], _TIMES),
        ["forecast", *few, *t],
    )
    yield Feature(
        f"{len(sets):,} forecasts",
        lambda: model.forecast([rc.Cascade(each) for each in sets], _TIMES),
        post("/forecast", {"cascades": campaigns, "t": _TIMES}),
        lambda: client.forecast_many(campaigns, _TIMES),
        ["forecast", "--cascades", campaigns_file, *t],
    )
    for name, planner, path, asked, words in [
        ("seeds", "select_seeds", "/seeds", {"k": 10}, ["--k=10"]),
        ("frontier", "plan_frontier", "/seeds/frontier", {"k": 10}, ["--k=10"]),
        ("evaluate", "evaluate_plan", "/seeds/evaluate", {"sources": few}, few),
        ("allocate", "allocate_budget", "/allocation", {"budget": 2000}, ["--budget=2000"]),
        ("responses", "response_curves", "/allocation/responses", {"sources": few}, few),
    ]:
        http = get(path, source=few) if name == "responses" else post(path, asked)
        yield Feature(
            name,
            partial(getattr(rc, planner), model, **asked),
            http,
            partial(getattr(client, planner), **asked),
            [name, *words],
        )

    saved = folder / "saved"
    yield Feature(
        "export",
        None,
        get("/cascades", format="csv"),
        lambda: client.export(saved),
        ["export", saved, "--format=csv", "--force"],
    )
    yield Feature("list cascades", None, pages("/cascades"), lambda: list(client.cascades()), ["cascades", "list"])
    yield Feature("list sources", None, pages("/sources"), lambda: list(client.sources()), ["sources", "list"])
    yield Feature("report", None, get("/models/1"), lambda: client.model(1), ["models", "show", 1])
    yield Feature(
        "weights",
        None,
        get("/models/1/weights"),
        lambda: client.download_model(saved, 1),
        ["export", saved, "--format=npz", "--force"],
    )
    yield Feature(
        "append",
        None,
        post("/cascades/c0/events", {"events": [1.5]}),
        lambda: client.append("c0", [1.5]),
        ["cascades", "append", "c0", "--events=1.5"],
    )
    yield Feature(
        "erase, dry run",
        None,
        post("/erase", {"cascades": ["c1"]}, dry_run=True),
        lambda: client.erase(cascades=["c1"], dry_run=True),
        ["erase", "--cascade=c1", "--dry-run"],
    )
    later = _history(folder / "later.ndjson", n_cascades, first=n_cascades)
    upload(api, later, size)
    new = rc.read_cascades(later).cascades
    yield Feature(
        "accuracy",
        lambda: rc.accuracy(model, new, trained_on=history, time_unit="hours"),
        get("/models/1/accuracy"),
        lambda: client.accuracy(1),
        ["models", "accuracy", 1],
        1,
    )


def _history(path: Path, n_cascades: int, first: int = 0) -> Path:
    """Dated campaigns with spend. They overlap in time, and later ones are of the same sources."""
    rng = np.random.default_rng(first)
    with path.open("wb") as file:
        for number, cascade in enumerate(large_cascades(n_cascades), first):
            start = datetime(2020, 1, 1) + timedelta(hours=number)
            amounts = {source: round(rng.lognormal(5, 0.4)) for source in cascade.sources}
            fields = {"sources": cascade.sources, "events": np.asarray(cascade.events).tolist(), "window": WINDOW}
            file.write(to_json({"id": f"c{number}", "start": start, "amounts": amounts, **fields}) + b"\n")
    return path


def _start_of_a_command(api: Api) -> Figure:
    sources = [each["source"] for each in ok(api.get("/sources?dataset=small&limit=3"))["sources"]]
    ours = [BIN / "reachcurve", "influence", *sources, "--dataset=small", f"--url={api.client.base_url}"]
    theirs = [sys.executable, "-c", "import httpx, typer, pydantic, rich"]
    turns = [(_run(ours), _run(theirs)) for _ in range(9)]
    detail = " / ".join(f"{1000 * median(each):.0f}" for each in zip(*turns, strict=True)) + " ms of processor time"
    return Figure(
        "reachcurve influence / importing its libraries", median(a / b for a, b in turns), detail, at_most=2.5
    )


def _run(command: list[object], **settings: str) -> float:
    """Returns the processor time that it took."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(list(map(str, command)), env=_ENVIRONMENT | settings, stdout=subprocess.DEVNULL, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
