"""Every command, by its place in --help."""

from importlib import import_module
from typing import Annotated

import typer

from reachcurve import __version__
from reachcurve.cli.signatures import Command, spread

# A command is the path of its function, so that running one loads no other's module.
COMMANDS = {
    "With no server running": {
        "plan": "alone.plan",
        "split": "alone.split",
        "simulate": "simulate.simulate",
        "demo": "operating.demo",
    },
    "A server's data": {
        "import": "cascades.import_file",
        "export": "cascades.export",
        "erase": "datasets.erase",
        "prune": "datasets.prune",
        "cascades list": "cascades.list_cascades",
        "cascades show": "cascades.show",
        "cascades append": "cascades.append",
        "cascades delete": "cascades.delete",
        "sources list": "sources.list_sources",
        "sources import": "sources.import_attributes",
        "sources export": "sources.export_attributes",
        "sources delete": "sources.delete_attributes",
        "layouts list": "cascades.list_layouts",
        "layouts forget": "cascades.forget_layouts",
        "datasets list": "datasets.list_datasets",
        "datasets show": "datasets.show",
        "datasets demo": "datasets.load_demo",
        "datasets delete": "datasets.delete",
    },
    "A server's models": {
        "train": "models.train",
        "backtest": "track_record.backtest",
        "models list": "models.list_models",
        "models show": "models.show",
        "models promote": "models.promote",
        "models accuracy": "track_record.accuracy",
        "models delete": "models.delete",
        "jobs list": "models.list_jobs",
        "jobs show": "models.show_job",
        "jobs wait": "models.wait_for_job",
        "jobs cancel": "models.cancel_job",
    },
    "Ask a server": {
        "influence": "curves.influence",
        "forecast": "curves.forecast",
        **{name: f"plans.{name}" for name in ("seeds", "frontier", "evaluate", "allocate", "responses")},
    },
    "Run a server": {
        **{name: f"operating.{name}" for name in ("serve", "worker", "migrate", "backup")},
        "health": "datasets.health",
    },
}
_GROUPS = {
    "cascades": "List, show, append to and delete cascades.",
    "sources": "List sources, and import, export and delete their attributes.",
    "layouts": "List or forget how the data set's tables were read.",
    "datasets": "List, show and delete data sets, or fill one with a demo.",
    "models": "List, show, promote, score and delete model versions.",
    "jobs": "List, show, wait for and cancel trainings and backtests.",
}


def application(first_word: str = "") -> typer.Typer:
    """With only the commands that begin with this word, if any do."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, callback=_options)
    every = [(panel, name.split(), path) for panel, commands in COMMANDS.items() for name, path in commands.items()]
    groups: dict[str, typer.Typer] = {}
    for panel, (first, *rest), path in [each for each in every if each[1][0] == first_word] or every:
        if not rest:
            app.command(first, rich_help_panel=panel)(_loaded(path))
            continue
        if first not in groups:
            groups[first] = typer.Typer(no_args_is_help=True, help=_GROUPS[first])
            app.add_typer(groups[first], name=first, rich_help_panel=panel)
        groups[first].command(rest[0])(_loaded(path))
    return app


def _loaded(path: str) -> Command:
    module, function = path.split(".")
    return spread(getattr(import_module(f"reachcurve.cli.{module}"), function))


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(__version__)
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Learn from past cascades how many responses a set of sources brings by time t, and which sources to pick."""
