"""Every command, by its place in --help."""

from importlib import import_module
from typing import Annotated

import typer

from reachcurve import __version__
from reachcurve.cli.signatures import spread

# By module, so that running one command loads no other's. A command is the function of its name, and the commands of
# a group are the functions whose names begin with the group's, such as `models_list`.
COMMANDS = {
    "alone": ("With no server running", "plan split"),
    "simulate": ("With no server running", "simulate"),
    "data": ("A server's data", "import export erase prune cascades sources layouts datasets"),
    "models": ("A server's models", "train backtest models jobs"),
    "retraining": ("A server's models", "retraining"),
    "questions": ("Ask a server", "influence forecast seeds frontier evaluate overlap allocate responses"),
    "contributions": ("Ask a server", "contributions"),
    "report": ("Ask a server", "report"),
    "operating": ("Run a server", "demo serve worker migrate backup health"),
}
_GROUPS = {
    "cascades": "List, show, append to and delete cascades.",
    "sources": "List sources, and import, export and delete their attributes.",
    "layouts": "List or forget how the data set's tables were read.",
    "datasets": "List, show and delete data sets, or fill one with a demo.",
    "models": "List, show, promote, score and delete model versions.",
    "retraining": "Show, set and delete the data set's rule for retraining.",
    "jobs": "List, show, wait for and cancel trainings and backtests.",
}


def application(first_word: str = "") -> typer.Typer:
    """With only the commands that begin with this word, if any do."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, callback=_options)
    every = [(name, module, panel) for module, (panel, names) in COMMANDS.items() for name in names.split()]
    for name, module, panel in [each for each in every if each[0] == first_word] or every:
        functions = vars(import_module(f"reachcurve.cli.{module}"))
        if name not in _GROUPS:
            app.command(name, rich_help_panel=panel)(spread(functions.get(name) or functions[f"{name}_"]))
            continue
        app.add_typer(group := typer.Typer(no_args_is_help=True, help=_GROUPS[name]), name=name, rich_help_panel=panel)
        for member, function in functions.items():
            if member.startswith(f"{name}_"):
                group.command(member.removeprefix(f"{name}_"))(spread(function))
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(__version__)
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Learn from past cascades how many responses a set of sources brings by time t, and which sources to pick."""
