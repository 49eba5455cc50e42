"""`reachcurve simulate`: cascades from a world whose truth is known, as a file that POST /cascades takes."""

import json
import sys
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

_DIGITS = 6
_SETS_AT_A_TIME = 256
_MOST_LEVELS = 20


class WorldName(StrEnum):  # spelt out, so that --help needs no NumPy
    weibull = "weibull"
    exponential = "exponential"
    dic = "dic"
    lt = "lt"
    bundles = "bundles"
    bundles_solo = "bundles-solo"


def simulate(
    world: Annotated[WorldName, typer.Argument(help="A model of spread on a network, or overlapping offers.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", dir_okay=False, allow_dash=True, help="The file; - is standard output.")
    ] = Path("-"),
    sets: Annotated[
        int | None,
        typer.Option(min=1, help="Source sets.", show_default="one a node; bundles 2,000; bundles-solo 600"),
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(min=1, max=1000, help="Cascades for each set.", show_default="8; bundles 1")
    ] = None,
    nodes: Annotated[
        int | None,
        typer.Option(min=4, max=2**_MOST_LEVELS, help="Of a network: a power of two.", show_default="1,024"),
    ] = None,
    reached: Annotated[bool, typer.Option("--reached/--anonymous", help="Whether to name who responded.")] = True,
    random_state: Annotated[int, typer.Option(min=0, help="The same number gives the same world and file.")] = 0,
) -> None:
    """Write simulated cascades, watched until t = 10, as NDJSON that `import` and `plan` read."""
    import numpy as np

    from reachcurve.simulation import make_world, networks

    if nodes is not None and world not in networks.MODELS:
        raise typer.BadParameter(f"{world} is not a network; leave it out", param_hint="--nodes")
    if nodes is not None and nodes.bit_count() != 1:
        raise typer.BadParameter(f"{nodes} is not a power of two; try {2 ** nodes.bit_length()}", param_hint="--nodes")
    rng = np.random.default_rng(random_state)
    drawn = make_world(world, rng, networks.LEVELS if nodes is None else nodes.bit_length() - 1)
    n_sets, n_cascades, n_events = sets or drawn.n_training_sets, 0, 0
    try:
        with nullcontext(sys.stdout) if output == Path("-") else output.open("w", encoding="utf-8") as file:
            for done in range(0, n_sets, _SETS_AT_A_TIME):
                batch = drawn.training_sets(min(_SETS_AT_A_TIME, n_sets - done), rng)
                for cascade in drawn.cascades(batch, repeats or drawn.repeats, rng):
                    n_cascades += 1
                    n_events += len(cascade.events)
                    record = {
                        "id": f"{world}-{random_state}-{n_cascades}",
                        "sources": cascade.sources,
                        "events": np.round(cascade.events, _DIGITS).tolist(),
                        "window": cascade.window,
                    }
                    file.write(json.dumps(record | {"reached": cascade.reached} if reached else record) + "\n")
    except BrokenPipeError:  # as after `| head`, which Typer ends quietly
        raise
    except OSError as error:
        typer.echo(f"reachcurve: cannot write {output}: {error.strerror}", err=True)
        raise typer.Exit(1) from None
    typer.echo(f"Wrote {n_cascades:,} cascades, {n_events:,} events. The population is {drawn.population:,}.", err=True)
