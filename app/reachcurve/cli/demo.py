"""A first tour of the API, on simulated campaigns."""

import time
from typing import Any

import httpx
import numpy as np
from rich.console import Console
from rich.table import Column, Table

from reachcurve.cli.views.plans import show_split
from reachcurve.errors import Conflict, ReachcurveError
from reachcurve.schemas.budgets import AllocationAnswer
from reachcurve.simulation.audiences import SHOP

_SOURCES = ["newsletter", "podcast"]
_TIMES = [1, 3, 6, 12, 24, 36, 48]
_BAR = 30
_WITH_SPEND = {"dataset": "shop-with-spend"}
_BUDGET = 4000


def tour(address: str) -> None:
    console = Console(highlight=False, markup=False)
    with httpx.Client(base_url=address, timeout=60, trust_env=False, event_hooks={"response": [_check]}) as api:
        _upload(api, console)
        _train(api, console, api.post("/train").json())
        _show_curve(api, console)
        _show_seeds(api, console)
        _show_shop(api, console)
    console.print(f"The server is running. Open {address} in a browser, or try:", soft_wrap=True)
    console.print(f"  curl '{address}/influence?sources=newsletter,app-push&t=6,48'", soft_wrap=True)
    console.print(f"  curl '{address}/seeds?k=3&t=2'", soft_wrap=True)
    console.print("Ctrl-C stops it.")


def _load(api: httpx.Client, **params: str) -> None:
    try:
        api.post("/demo", params=params)
    except Conflict:
        raise Conflict(
            "--data-dir holds other cascades, and the demo would mix its own in; choose an empty folder"
        ) from None


def _upload(api: httpx.Client, console: Console) -> None:
    _load(api)
    data = api.get("/datasets/default").json()
    console.print(
        f"Uploaded {data['cascades']} simulated campaigns: {data['sources']} channels, {data['events']:,} responses."
    )


def _train(api: httpx.Client, console: Console, job: dict[str, Any]) -> None:
    with console.status("Training") as status:
        while job["state"] in ("queued", "running"):
            status.update(f"Training {job['progress']:.0%}")
            time.sleep(0.1)
            job = api.get(f"/jobs/{job['id']}").json()
    if job["state"] != "succeeded":
        raise ReachcurveError(f"training {job['state']}: {job['error']}")
    console.print(f"Trained model version {job['model_version']}.")


def _show_curve(api: httpx.Client, console: Console) -> None:
    curve = api.get("/influence", params={"source": _SOURCES, "t": _TIMES}).json()
    truth = SHOP.influence(_SOURCES, np.array(curve["t"]))
    table = Table(
        *(Column(name, justify="right") for name in ("hours", "learned", "true", "90% interval")), "", box=None
    )
    rows = zip(curve["t"], curve["influence"], truth, curve["lower"], curve["upper"], strict=True)
    for hours, learned, true, lower, upper in rows:
        bar = "#" * round(_BAR * learned / curve["influence"][-1])
        table.add_row(f"{hours:g}", f"{learned:.1f}", f"{true:.1f}", f"{lower:.1f} to {upper:.1f}", bar)
    _show(console, f"Expected responses to {' + '.join(_SOURCES)}", table, curve)


def _show_seeds(api: httpx.Client, console: Console) -> None:
    plan = api.get("/seeds", params={"k": 3, "t": 24}).json()
    table = Table("source", Column("adds", justify="right"), box=None)
    for seed in plan["seeds"]:
        table.add_row(seed["source"], f"{seed['gain']:.1f}")
    table.add_row("together", f"{plan['influence']:.1f}", style="bold")
    _show(console, "Seed set: 3 channels for a deadline of 24 hours", table, plan)
    console.print()


def _show_shop(api: httpx.Client, console: Console) -> None:
    _load(api, kind="spend", **_WITH_SPEND)
    console.print(f"The data set {_WITH_SPEND['dataset']!r} has a simulated shop's daily revenue and spend.")
    _train(api, console, api.post("/train", params=_WITH_SPEND, json={"measure": "value"}).json())
    console.print()
    show_split(AllocationAnswer(**api.post("/allocation", params=_WITH_SPEND, json={"budget": _BUDGET}).json()))
    console.print()


def _show(console: Console, title: str, table: Table, answer: dict[str, Any]) -> None:
    console.print(f"\n{title}", style="bold")
    console.print(table)
    for warning in answer["warnings"]:
        console.print(f"Warning: {warning['message']}")


def _check(response: httpx.Response) -> None:
    if response.is_error:
        response.read()
        raise (Conflict if response.status_code == 409 else ReachcurveError)(response.json()["detail"])
