"""Flags that several commands share. Nothing here loads NumPy, so that --help is quick."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import typer
from pydantic import BaseModel
from typer import Option

from reachcurve.cli.failures import explained
from reachcurve.errors import InvalidInput
from reachcurve.limits import MAX_JSON_UPLOAD_BYTES, MIB
from reachcurve.notices import quote
from reachcurve.schemas.fields import DEFAULT_DATASET, TimeUnit

if TYPE_CHECKING:
    from reachcurve.client import Client
    from reachcurve.formats.answers import Answer

Result = TypeVar("Result", bound=BaseModel)
Asked = TypeVar("Asked", bound="Answer")

_SERVER, _TRAINING, _SO_FAR = "Server", "Training", "What has come so far"

AsJson = Annotated[bool, Option("--json", help="Print the whole answer as JSON.")]
AsCsv = Annotated[bool, Option("--csv", help="Print a table for a spreadsheet.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would happen, and change nothing.")]
Yes = Annotated[bool, Option("--yes", help="Do not ask for confirmation.")]
Force = Annotated[bool, Option("--force", help="Overwrite the file if it exists.")]
Limit = Annotated[int | None, Option(min=1, metavar="N", help="List only so many.", show_default="all")]
Version = Annotated[int | None, Option(min=1, metavar="N", help="A model version.", show_default="the promoted one")]
VersionArgument = Annotated[int | None, typer.Argument(min=1, show_default="the promoted one")]
CascadeFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="CSV, TSV, .xlsx, Parquet, JSON, NDJSON or a research format.")
]
Sources = Annotated[list[str] | None, typer.Argument(metavar="SOURCE...", help="One id each, commas and all.")]
Times = Annotated[
    list[str] | None, Option("--t", "-t", metavar="TIMES", help="Such as 12h,7d.", show_default="up to the horizon")
]
Unknown = Annotated[
    Literal["error", "ignore", "typical", "infer"], Option(help="What to do with a source that the model never saw.")
]
Amounts = Annotated[
    list[str] | None, Option(metavar="ID:X", help="How much of a source runs. Repeatable.", show_default="its usual")
]
Delays = Annotated[list[str] | None, Option(metavar="ID:TIME", help="When a source begins, such as tv:2d. Repeatable.")]


def flag(panel: str, help: str, *names: str, **how: Any) -> Any:
    return Option(*names, help=help, rich_help_panel=panel, **how)


@dataclass(frozen=True)
class Server:
    url: Annotated[str, flag(_SERVER, "Its address.", envvar="REACHCURVE_URL")] = "http://127.0.0.1:8000"
    api_key: Annotated[str | None, flag(_SERVER, "If it asks for one.", envvar="REACHCURVE_API_KEY")] = None
    dataset: Annotated[str, flag(_SERVER, "The data set.", envvar="REACHCURVE_DATASET")] = DEFAULT_DATASET

    @contextmanager
    def connected(self) -> Iterator["Client"]:
        from reachcurve.client import Client

        with explained(), Client(self.url, api_key=self.api_key, dataset=self.dataset) as client:
            yield client


@dataclass(frozen=True)
class Form:
    """How a model's answer is printed."""

    as_json: AsJson = False
    as_csv: AsCsv = False

    def __post_init__(self) -> None:
        if self.as_json and self.as_csv:
            raise typer.BadParameter("give --json or --csv, not both")

    @property
    def for_people(self) -> bool:
        return not (self.as_json or self.as_csv)

    def print(self, answer: Asked, show: Callable[[Asked], None]) -> None:
        from reachcurve.cli import terminal
        from reachcurve.formats.answers import answer_csv

        if self.as_json:
            unversioned = set() if answer.model_version else {"model_version", "model_id"}
            terminal.print_json(answer.model_dump(mode="json", exclude=unversioned))
        elif self.as_csv:
            terminal.print_csv(answer_csv(answer))
        else:
            show(answer)


@dataclass(frozen=True)
class Training:
    method: Annotated[
        Literal["auto", "segments", "tcoverage"], flag(_TRAINING, "auto blends what does best on held-out cascades.")
    ] = "auto"
    measure: Annotated[
        Literal["responses", "value"] | None,
        flag(_TRAINING, "Count responses, or add up their value, such as revenue.", show_default="responses"),
    ] = None
    baseline: Annotated[
        bool | None, flag(_TRAINING, "Learn what comes with no campaign.", show_default="if there are controls")
    ] = None
    half_life: Annotated[
        str | None,
        flag(_TRAINING, "How fast old cascades lose weight: 90d, or none.", metavar="TIME", show_default="learned"),
    ] = None
    horizon: Annotated[
        str | None,
        flag(_TRAINING, "Leave out later events; such as 30d.", metavar="TIME", show_default="all that was watched"),
    ] = None
    population: Annotated[float | None, flag(_TRAINING, "How many could respond at all, if you know.")] = None
    holdout: Annotated[
        Literal["random", "date"], flag(_TRAINING, "date scores the model on the latest quarter of the cascades.")
    ] = "random"
    n_features: Annotated[int | None, flag(_TRAINING, "Of tcoverage.")] = None
    bandwidth: Annotated[float | None, flag(_TRAINING, "Of tcoverage.")] = None
    max_iterations: Annotated[int | None, flag(_TRAINING, "Raise it if the fit does not converge.")] = None
    random_state: Annotated[int, flag(_TRAINING, "The same data and settings give the same model.")] = 0

    def settings(self) -> dict[str, Any]:
        """Only those that were set. The API takes a half-life without a unit as a number, not as text."""
        settings = given(self)
        with suppress(KeyError, ValueError):
            settings["half_life"] = float(settings["half_life"])
        return settings


@dataclass(frozen=True)
class SoFar:
    window: Annotated[str | None, flag(_SO_FAR, "How long it has run, such as 3d.", metavar="TIME")] = None
    events: Annotated[
        list[str] | None, flag(_SO_FAR, "When responses came, or periods ended: 2h,1d or dates.", metavar="TIMES")
    ] = None
    counts: Annotated[list[str] | None, flag(_SO_FAR, "The responses of each period: 41,12.", metavar="X,...")] = None
    values: Annotated[list[str] | None, flag(_SO_FAR, "What each event or period was worth.", metavar="X,...")] = None
    reached: Annotated[list[str] | None, flag(_SO_FAR, "Who responded. Repeat it for each event.", metavar="ID")] = None

    def fields(self, unit: TimeUnit) -> dict[str, Any]:
        """Those of a cascade that were set, with times in `unit`."""
        from reachcurve.formats.times import parse_duration

        fields = given(self)
        if self.window is not None:
            fields["window"] = parse_duration(self.window, unit, "window")
        if (events := listed(self.events)) is not None:
            fields["events"] = [
                text if re.match(r"\d{4}-\d\d-", text) else parse_duration(text, unit, "an event") for text in events
            ]
        return fields | {name: numbers(name, fields[name]) for name in ("counts", "values") if name in fields}


def given(flags: object) -> dict[str, Any]:
    return {name: value for name, value in vars(flags).items() if value is not None}


def listed(repeats: list[str] | None) -> list[str] | None:
    """The items of a flag that may be repeated, and may hold several between commas."""
    return [item.strip() for text in repeats or [] for item in text.split(",")] or None


def numbers(name: str, repeats: list[str] | None) -> list[float] | None:
    try:
        return [float(item) for item in listed(repeats) or []] or None
    except ValueError:
        raise typer.BadParameter("give numbers between commas, such as 0.5,12", param_hint=f"--{name}") from None


def by_source(name: str, repeats: list[str] | None) -> dict[str, str] | None:
    """A repeated flag of the form ID:VALUE. The id may hold colons."""
    values: dict[str, str] = {}
    for source, _, value in (text.rpartition(":") for text in repeats or []):
        if not source:
            raise typer.BadParameter("give a source, a colon and a value, such as radio:2", param_hint=f"--{name}")
        if values.setdefault(source, value) != value:
            raise typer.BadParameter(f"{quote(source)} is given two values; give one", param_hint=f"--{name}")
    return values or None


def read_json(path: str | Path) -> Any:
    from reachcurve.formats.kinds import opened

    with opened(path) as file:
        content = file.read(MAX_JSON_UPLOAD_BYTES + 1)
    if len(content) > MAX_JSON_UPLOAD_BYTES:
        raise InvalidInput(f"{quote(str(path))} is larger than {MAX_JSON_UPLOAD_BYTES // MIB} MiB")
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{quote(str(path))} is not JSON in UTF-8: {error}") from None


def read_list(path: Path, key: str) -> list[Any]:
    """A JSON file with a list, bare or as the only field of an object."""
    found = read_json(path)
    items = found[key] if isinstance(found, dict) and found.keys() == {key} else found
    if not isinstance(items, list):
        raise InvalidInput(f"{quote(str(path))} must hold a JSON list of {key}")
    return items


def report(result: Result, as_json: bool, show: Callable[[Result], None]) -> None:
    from reachcurve.cli import terminal

    if as_json:
        terminal.print_json(result.model_dump(mode="json"))
    else:
        show(result)
