"""Flags that several commands share. Nothing here loads NumPy, so that --help is quick."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

import typer
from pydantic import BaseModel
from typer import Option

from reachcurve.cli.failures import explained
from reachcurve.cli.wording import in_flags
from reachcurve.schemas.fields import DEFAULT_DATASET, checked
from reachcurve.schemas.files import CostOptions, ReadOptions, parameter_type

if TYPE_CHECKING:
    from reachcurve.client import Client

Command = Callable[..., None]

_SERVER, _PLAN, _TRAINING = "Server", "The plan", "Training"

AsJson = Annotated[bool, Option("--json", help="Print the whole answer as JSON.")]
AsCsv = Annotated[bool, Option("--csv", help="Print a table for a spreadsheet.")]
Version = Annotated[int | None, Option(min=1, metavar="N", help="A model version.", show_default="the promoted one")]
CascadeFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="CSV, TSV, .xlsx, JSON, NDJSON or a research format.")
]
Unknown = Literal["error", "ignore", "typical", "infer"]
UNKNOWN_HELP = "What to do with a source that the model never saw."


def _flag(panel: str, help: str, *names: str, **how: Any) -> Any:
    return Option(*names, help=help, rich_help_panel=panel, **how)


@dataclass(frozen=True)
class Server:
    url: Annotated[str, _flag(_SERVER, "Its address.", envvar="REACHCURVE_URL")] = "http://127.0.0.1:8000"
    api_key: Annotated[str | None, _flag(_SERVER, "If it asks for one.", envvar="REACHCURVE_API_KEY")] = None
    dataset: Annotated[str, _flag(_SERVER, "The data set.", envvar="REACHCURVE_DATASET")] = DEFAULT_DATASET

    @contextmanager
    def connected(self) -> Iterator["Client"]:
        from reachcurve.client import Client

        with explained(), Client(self.url, api_key=self.api_key, dataset=self.dataset) as client:
            yield client


@dataclass(frozen=True)
class Training:
    method: Annotated[
        Literal["auto", "segments", "tcoverage"], _flag(_TRAINING, "auto blends what does best on held-out cascades.")
    ] = "auto"
    horizon: Annotated[
        str | None,
        _flag(_TRAINING, "Leave out later events; such as 30d.", metavar="TIME", show_default="all that was watched"),
    ] = None
    population: Annotated[float | None, _flag(_TRAINING, "How many could respond at all, if you know.")] = None
    holdout: Annotated[
        Literal["random", "date"], _flag(_TRAINING, "date scores the model on the latest quarter of the cascades.")
    ] = "random"
    n_features: Annotated[int | None, _flag(_TRAINING, "Of tcoverage.")] = None
    bandwidth: Annotated[float | None, _flag(_TRAINING, "Of tcoverage.")] = None
    max_iterations: Annotated[int | None, _flag(_TRAINING, "Raise it if the fit does not converge.")] = None
    random_state: Annotated[int, _flag(_TRAINING, "The same data and settings give the same model.")] = 0


@dataclass(frozen=True)
class Goal:
    k: Annotated[int | None, _flag(_PLAN, "The most sources to pick.", "--k", "-k", min=1, metavar="N")] = None
    t: Annotated[
        str | None, _flag(_PLAN, "The deadline, such as 7d.", "--t", "-t", metavar="TIME", show_default="the horizon")
    ] = None
    budget: Annotated[float | None, _flag(_PLAN, "The most to spend. Needs --costs.")] = None
    target: Annotated[float | None, _flag(_PLAN, "The responses to get at the least cost.")] = None
    costs: Annotated[Path | None, _flag(_PLAN, "A table of sources and their prices.", metavar="FILE")] = None
    candidate: Annotated[list[str] | None, _flag(_PLAN, "Pick only among these. Repeatable.", metavar="ID")] = None
    include: Annotated[list[str] | None, _flag(_PLAN, "Always in the plan. Repeatable.", metavar="ID")] = None
    exclude: Annotated[list[str] | None, _flag(_PLAN, "Never picked. Repeatable.", metavar="ID")] = None
    strategy: Annotated[Literal["best", "greedy"], _flag(_PLAN, "greedy is quicker, with a looser bound.")] = "best"
    unknown: Annotated[Unknown, _flag(_PLAN, UNKNOWN_HELP)] = "error"


def given(flags: object) -> dict[str, Any]:
    return {name: value for name, value in vars(flags).items() if value is not None}


def check_one_form(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise typer.BadParameter("give --json or --csv, not both")


def with_groups(command: Command) -> Command:
    """Typer has no groups of flags. This spreads each parameter whose type is a group into its flags."""
    own = inspect.signature(command).parameters
    groups = {name: _GROUPS[parameter.annotation] for name, parameter in own.items() if parameter.annotation in _GROUPS}

    @functools.wraps(command)
    def gathered(**values: Any) -> None:
        for name, flags in groups.items():
            fields = {field: values.pop(flag.name) for field, flag in flags.items()}
            with explained("costs-" if own[name].annotation is CostOptions else ""):
                values[name] = _built(own[name].annotation, fields)
        command(**values)

    spread = [
        flag.replace(kind=flag.KEYWORD_ONLY)
        for name, parameter in own.items()
        for flag in (groups[name].values() if name in groups else [parameter])
    ]
    gathered.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
    gathered.__annotations__ = {flag.name: flag.annotation for flag in spread}
    return gathered


def _built(group: type, fields: dict[str, Any]) -> object:
    return checked(group, **fields) if issubclass(group, BaseModel) else group(**fields)


def _flags_of(options: type[BaseModel], panel: str, prefix: str = "") -> dict[str, inspect.Parameter]:
    flags = {}
    for name, field in options.model_fields.items():
        kind = parameter_type(field.annotation)
        help = in_flags(field.description or "").replace("`", "").replace("the Content-Type, or ", "")
        if choices := get_args(kind):  # in the column of types they would leave no room for the help
            help += f" One of {', '.join(choices)}."
        shape = Annotated[kind | None, _flag(panel, help, metavar="" if kind is bool else "TEXT")]  # type: ignore[valid-type]
        flags[name] = inspect.Parameter(prefix + name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=shape)
    return flags


_GROUPS: dict[object, dict[str, inspect.Parameter]] = {
    **{group: dict(inspect.signature(group).parameters) for group in (Server, Training, Goal)},
    ReadOptions: _flags_of(ReadOptions, "Reading the file (most need only --time-unit)"),
    CostOptions: _flags_of(CostOptions, "Reading the costs (most tables need none)", "costs_"),
}
