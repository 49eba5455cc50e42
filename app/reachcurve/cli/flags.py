"""Flags that several commands share."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from pydantic import BaseModel
from typer import Option

from reachcurve.cli import terminal
from reachcurve.errors import InvalidInput
from reachcurve.formats.answers import Answer, answer_csv
from reachcurve.formats.kinds import opened
from reachcurve.formats.times import parse_duration
from reachcurve.limits import MAX_JSON_UPLOAD_BYTES, MIB
from reachcurve.notices import quote
from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.files import ReadOptions
from reachcurve.schemas.training import LearnerSettings

Result = TypeVar("Result", bound=BaseModel)
Asked = TypeVar("Asked", bound=Answer)

_SO_FAR = "What has come so far"


@dataclass(frozen=True)
class Flags:
    """Annotates a command's parameter whose type is a request or a set of options: each of its fields is a flag."""

    panel: str | None = None
    prefix: str = ""
    without: tuple[str, ...] = ()


Training = Annotated[LearnerSettings, Flags("Training")]
Reading = Annotated[ReadOptions, Flags("Reading the file (it asks for those that it needs)")]
AsJson = Annotated[bool, Option("--json", help="Print the whole answer as JSON.")]
AsCsv = Annotated[bool, Option("--csv", help="Print a table for a spreadsheet.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would happen, and change nothing.")]
Yes = Annotated[bool, Option("--yes", help="Do not ask for confirmation.")]
Limit = Annotated[int | None, Option(min=1, metavar="N", help="List only so many.", show_default="all")]
Version = Annotated[int | None, Option(min=1, metavar="N", help="A model version.", show_default="the promoted one")]
VersionArgument = Annotated[int | None, typer.Argument(min=1, show_default="the promoted one")]
CascadeFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="CSV, TSV, .xlsx, Parquet, JSON, NDJSON or a research format.")
]


def flag(panel: str | None, help: str, *names: str, **how: Any) -> Any:
    return Option(*names, help=help, rich_help_panel=panel, **how)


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

        if self.as_json:
            unversioned = set() if answer.model_version else {"model_version", "model_id"}
            terminal.print_json(answer.model_dump(mode="json", exclude=unversioned))
        elif self.as_csv:
            terminal.print_csv(answer_csv(answer))
        else:
            show(answer)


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


def read_json(path: str | Path) -> Any:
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
    if as_json:
        terminal.print_json(result.model_dump(mode="json"))
    else:
        show(result)


def report_all(
    name: str, items: Iterable[Result], as_json: bool, show: Callable[[list[Result]], None], **more: Any
) -> None:
    if as_json:
        terminal.print_json({**more, name: [item.model_dump(mode="json") for item in items]})
    else:
        show(list(items))
