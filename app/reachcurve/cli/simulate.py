"""`reachcurve simulate`: cascades from a world whose truth is known, as a file that POST /cascades takes."""

import json
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    import numpy as np

    from reachcurve.cascade import Cascade
    from reachcurve.simulation import World

_DIGITS = 6
_SETS_AT_A_TIME = 256
_MOST_LEVELS = 20

# Spelt out, so that --help needs no NumPy.
Network = Literal["weibull", "exponential", "dic", "lt"]
Response = Literal["shop-power", "shop-saturating", "shop-logarithmic", "shop-exponential", "shop-s-shaped"]
WorldName = Literal[Network, "bundles", "bundles-solo", Response, "shop-no-overlap", "shop-always-on"]


def simulate(
    world: Annotated[WorldName, typer.Argument(help="Spread on a network, overlapping offers, or a shop with spend.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", dir_okay=False, allow_dash=True, help="The file; - is standard output.")
    ] = Path("-"),
    sets: Annotated[
        int | None,
        typer.Option(min=1, help="Source sets.", show_default="one a node; bundles 2,000; bundles-solo 600; shops 150"),
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(min=1, max=1000, help="Cascades for each set.", show_default="8; bundles and shops 1")
    ] = None,
    nodes: Annotated[
        int | None,
        typer.Option(min=4, max=2**_MOST_LEVELS, help="Of a network: a power of two.", show_default="1,024"),
    ] = None,
    reached: Annotated[bool, typer.Option("--reached/--anonymous", help="Whether to name who responded.")] = True,
    random_state: Annotated[int, typer.Option(min=0, help="The same number gives the same world and file.")] = 0,
) -> None:
    """Write simulated cascades as NDJSON that `import` and `plan` read. They end at t = 10, or a shop's at 14."""
    import numpy as np

    from reachcurve.simulation import SHOPS, catalogue, make_shop, make_world, networks, shop_history

    if nodes is not None and world not in networks.MODELS:
        raise typer.BadParameter(f"{world} is not a network; leave it out", param_hint="--nodes")
    if nodes is not None and nodes.bit_count() != 1:
        raise typer.BadParameter(f"{nodes} is not a power of two; try {2 ** nodes.bit_length()}", param_hint="--nodes")
    rng = np.random.default_rng(random_state)
    if world in SHOPS:
        shop = make_shop(world, rng)
        cascades = iter(shop_history(shop, rng, sets or catalogue.SHOP_CAMPAIGNS, repeats or 1))
        remark = "Times are in days."
    else:
        drawn = make_world(world, rng, networks.LEVELS if nodes is None else nodes.bit_length() - 1)
        cascades = _cascades(drawn, sets or drawn.n_training_sets, repeats or drawn.repeats, rng)
        remark = f"The population is {drawn.population:,}."
    n_cascades = n_events = 0
    try:
        with nullcontext(sys.stdout) if output == Path("-") else output.open("w", encoding="utf-8") as file:
            for n_cascades, cascade in enumerate(cascades, 1):
                n_events += len(cascade.events) if cascade.counts is None else int(sum(cascade.counts))
                record = {"id": f"{world}-{random_state}-{n_cascades}"} | _record(cascade, reached)
                file.write(json.dumps(record) + "\n")
    except BrokenPipeError:  # as after `| head`, which Typer ends quietly
        raise
    except OSError as error:
        typer.echo(f"reachcurve: cannot write {output}: {error.strerror}", err=True)
        raise typer.Exit(1) from None
    typer.echo(f"Wrote {n_cascades:,} cascades, {n_events:,} events. {remark}", err=True)


def _cascades(world: "World", n_sets: int, repeats: int, rng: "np.random.Generator") -> Iterator["Cascade"]:
    for done in range(0, n_sets, _SETS_AT_A_TIME):
        yield from world.cascades(world.training_sets(min(_SETS_AT_A_TIME, n_sets - done), rng), repeats, rng)


def _record(cascade: "Cascade", reached: bool) -> dict[str, Any]:
    import numpy as np

    lists = {"events": cascade.events, "counts": cascade.counts, "values": cascade.values}
    record = {
        "sources": cascade.sources,
        **{name: np.round(numbers, _DIGITS).tolist() for name, numbers in lists.items() if numbers is not None},
        "window": cascade.window,
        "reached": cascade.reached if reached else None,
        "amounts": cascade.amounts,
        "delays": cascade.delays,
    }
    return {name: value for name, value in record.items() if value is not None}
