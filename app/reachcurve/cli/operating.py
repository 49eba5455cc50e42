"""The commands that run a server or keep its database. Each imports what it needs, so that --help is quick."""

import signal
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic import ValidationError

from reachcurve.cli.terminal import say
from reachcurve.client import Client
from reachcurve.errors import InvalidInput, ReachcurveError

if TYPE_CHECKING:
    from reachcurve.settings import Settings

LOOPBACK = "127.0.0.1"
Host = Annotated[str, typer.Option(help="Where to listen. Beyond loopback, set REACHCURVE_API_KEYS first.")]
Port = Annotated[int, typer.Option(min=0, max=65_535, help="0 picks a free port.")]
DataDir = Annotated[
    Path | None, typer.Option(file_okay=False, help="Where SQLite keeps its file.", show_default="./reachcurve-data")
]


def serve(
    host: Host = LOOPBACK,
    port: Port = 8000,
    data_dir: DataDir = None,
    root_path: Annotated[str | None, typer.Option(help="The prefix under which a proxy shows this server.")] = None,
    workers: Annotated[int, typer.Option(min=1, max=64, help="API processes; each uses one core.")] = 1,
) -> None:
    """Serve the API: on SQLite with a local job process, unless REACHCURVE_* settings name servers."""
    from reachcurve.cli.server import run_server

    with _plain_errors():
        run_server(_settings(data_dir, root_path), host, port, workers)


def worker(concurrency: Annotated[int, typer.Option(min=1, help="Jobs at a time; each uses one core.")] = 1) -> None:
    """Run training jobs from Redis. Needs REACHCURVE_DATABASE_URL and REACHCURVE_BROKER_URL."""
    from reachcurve import logs
    from reachcurve.cli.server import prepare_database

    with _plain_errors():
        if not hasattr(signal, "SIGUSR2"):  # by which it tells its children to stop
            raise InvalidInput("a worker needs Linux or macOS. On Windows use Docker, or `reachcurve serve` alone")
        settings = _settings(None)
        if not settings.broker_url:
            raise InvalidInput(
                "a worker needs REACHCURVE_DATABASE_URL and REACHCURVE_BROKER_URL. "
                "Without them `reachcurve serve` runs jobs itself"
            )
        logs.configure(settings.log_level)
        prepare_database(settings)
    from reachcurve_worker.app import run_worker

    run_worker(settings, concurrency)


def migrate(data_dir: DataDir = None) -> None:
    """Bring the database schema up to date."""
    from reachcurve.storage import schema
    from reachcurve.storage.database import Database

    with _plain_errors(), closing(Database(_settings(data_dir))) as database:
        schema.migrate(database)
    typer.echo("The schema is up to date.")


def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder. To restore, serve a copy of it with --data-dir.")],
    data_dir: DataDir = None,
) -> None:
    """Copy the SQLite database as of one moment, even while it is being served. For PostgreSQL use pg_dump."""
    from reachcurve.storage.backup import back_up

    with _plain_errors():
        back_up(_settings(data_dir), folder)
    typer.echo(f"Backed up to {folder}.")


def demo(
    host: Host = LOOPBACK,
    port: Port = 8000,
    data_dir: Annotated[
        Path | None, typer.Option(file_okay=False, help="Keep the demo here.", show_default="a temporary folder")
    ] = None,
) -> None:
    """Serve simulated campaigns, train on them, and print a curve, a plan and a split of a budget."""
    from reachcurve.cli.demo import tour
    from reachcurve.cli.server import run_server
    from reachcurve.settings import Settings

    with _plain_errors(), tempfile.TemporaryDirectory(prefix="reachcurve-demo-") as scratch:
        folder = data_dir or Path(scratch)
        settings = Settings(
            database_url=None, broker_url=None, webhook_url=None, api_keys=(), log_level="warning", data_dir=folder
        )
        run_server(settings, host, port, beside=tour)


def health(
    *,
    ready: Annotated[bool, typer.Option("--ready/--alive", help="Whether it can work, or only answers.")] = True,
    client: Client,
) -> None:
    """Check the server. The exit code tells the result."""
    client.check_health(ready=ready)
    say(f"The server is {'ready' if ready else 'alive'}.")


def _settings(data_dir: Path | None, root_path: str | None = None) -> "Settings":
    from reachcurve.settings import Settings

    flags: dict[str, Any] = {"data_dir": data_dir, "root_path": root_path}
    return Settings(**{name: value for name, value in flags.items() if value is not None})


@contextmanager
def _plain_errors() -> Iterator[None]:
    """What a user can mend is one line and exit code 1, not a traceback."""
    from reachcurve.storage.database import UNAVAILABLE

    try:
        yield
    except ValidationError as error:  # of settings; their values may hold passwords, so they are not shown
        names = ["".join(f"REACHCURVE_{part}: ".upper() for part in found["loc"]) for found in error.errors()]
        reasons = [found["msg"].removeprefix("Value error, ") for found in error.errors()]
        message = "; ".join(name + reason for name, reason in zip(names, reasons, strict=True))
    except UNAVAILABLE as error:
        message = f"the database is unavailable: {getattr(error, 'orig', error)}"
    except (ReachcurveError, OSError) as error:
        message = str(error)
    else:
        return
    typer.echo(f"reachcurve: {message}", err=True)
    raise typer.Exit(1)
