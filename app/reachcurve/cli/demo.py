"""A first tour of the API, on simulated campaigns."""

from typing import Any, Literal

import numpy as np

from reachcurve.cli.terminal import progress_bar, say, table, warn
from reachcurve.cli.views.plans import show_plan, show_split
from reachcurve.client import Client
from reachcurve.errors import Conflict
from reachcurve.figures import contents
from reachcurve.simulation.audiences import SHOP

_SOURCES = ["newsletter", "podcast"]
_TIMES = [1, 3, 6, 12, 24, 36, 48]
_BAR = 30
_WITH_SPEND = "shop-with-spend"
_BUDGET = 4000


def tour(address: str) -> None:
    with Client(address) as client:
        _learn(client, "responders", "Uploaded simulated campaigns")
        _show_curve(client)
        say()
        show_plan(client.select_seeds(3, 24), priced=False)
    say()
    with Client(address, dataset=_WITH_SPEND) as client:
        _learn(client, "spend", f"The data set {_WITH_SPEND!r} has a shop's daily revenue and spend", measure="value")
        show_split(client.allocate_budget(_BUDGET))
    say()
    print(f"The server is running. Open {address} in a browser, or try:")
    print(f"  curl '{address}/influence?sources=newsletter,app-push&t=6,48'")
    print(f"  curl '{address}/seeds?k=3&t=2'")
    print("Ctrl-C stops it.", flush=True)


def _learn(client: Client, kind: Literal["responders", "spend"], said: str, **settings: Any) -> None:
    try:
        client.load_demo(kind)
    except Conflict:
        message = "--data-dir holds other cascades, and the demo would mix its own in; choose an empty folder"
        raise Conflict(message) from None
    data = client.dataset()
    say(f"{said}: {contents(data.cascades, data.sources, data.events)}.")
    with progress_bar("Training") as on_progress:
        job = client.wait(client.train(**settings), on_progress=on_progress)
    say(f"Trained model version {job.model_version}.")
    say()


def _show_curve(client: Client) -> None:
    curve, truth = client.influence(_SOURCES, _TIMES), SHOP.influence(_SOURCES, np.array(_TIMES, float))
    rows = [
        (
            str(t),
            f"{mean:.1f}",
            f"{true:.1f}",
            f"{low:.1f} to {high:.1f}",
            "#" * round(_BAR * mean / curve.influence[-1]),
        )
        for t, mean, true, low, high in zip(_TIMES, curve.influence, truth, curve.lower, curve.upper, strict=True)
    ]
    say(f"Expected responses to {' + '.join(_SOURCES)}", "bold")
    table(("hours", "learned", "true", "90% interval", ""), rows, left=(4,))
    warn(curve.warnings)
