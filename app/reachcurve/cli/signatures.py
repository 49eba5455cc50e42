"""From a command's signature to its flags. Typer has no groups of flags, so three kinds of parameter are spread.

A dataclass stands for its fields, a model annotated with `Flags` for its flat fields, and `Client` for the server's.
A dataclass's own fields may be of these kinds too.
"""

import functools
import inspect
import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any, get_args

import typer
from pydantic import BaseModel

from reachcurve.cli.failures import explained
from reachcurve.cli.flags import Flags, flag, read_json, read_list
from reachcurve.client import Client
from reachcurve.errors import InvalidInput
from reachcurve.schemas.fields import DEFAULT_DATASET, checked
from reachcurve.schemas.flat import Flat, Spelling, flat_fields, nested

Command = Callable[..., None]

_METAVARS = {Spelling.EACH: "ID", Spelling.PAIRS: "ID:X", Spelling.COMMAS: "X,..."}
_HELP = {  # where a flag differs from the parameter
    "layout": "A table's whole layout: a file from --save-layout, or JSON. Any other flag outranks it.",
    "experiments": "A JSON file that lists a timeline's lift tests: source, start, end, lift and standard_error.",
    "format": "Default: from the file's name.",
}


@dataclass(frozen=True)
class _Server:
    url: Annotated[str, flag("Server", "Its address.", envvar="REACHCURVE_URL")] = "http://127.0.0.1:8000"
    api_key: Annotated[str | None, flag("Server", "If it asks for one.", envvar="REACHCURVE_API_KEY")] = None
    dataset: Annotated[str, flag("Server", "The data set.", envvar="REACHCURVE_DATASET")] = DEFAULT_DATASET


@dataclass(frozen=True)
class _Group:
    flags: list[inspect.Parameter]
    build: Callable[..., Any]


def spread(command: Command) -> Command:
    """The command as Typer needs it. An error in it is a message and an exit code."""
    stack = ExitStack()
    whole = _called_with_groups(command, stack)

    @functools.wraps(command)
    def gathered(**values: Any) -> None:
        with explained(), stack:
            whole.build(**values)

    flags = [each.replace(kind=each.KEYWORD_ONLY) for each in whole.flags]
    gathered.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    gathered.__annotations__ = {each.name: each.annotation for each in flags}
    return gathered


def _called_with_groups(make: Callable[..., Any], stack: ExitStack) -> _Group:
    groups = {name: _group(parameter, stack) for name, parameter in inspect.signature(make).parameters.items()}

    def build(**values: Any) -> Any:
        return make(**{name: group.build(**values) for name, group in groups.items()})

    return _Group([flag for group in groups.values() for flag in group.flags], build)


def _group(parameter: inspect.Parameter, stack: ExitStack) -> _Group:
    kind: Any = parameter.annotation
    match get_args(kind):
        case shape, Flags() as how:
            return _fields_of(shape, how)
    if kind is Client:
        server = _called_with_groups(_Server, stack)
        return _Group(server.flags, lambda **values: stack.enter_context(Client(**vars(server.build(**values)))))
    if isinstance(kind, type) and is_dataclass(kind):
        return _called_with_groups(kind, stack)
    return _Group([parameter], lambda **values: values[parameter.name])


def _fields_of(shape: type[BaseModel], how: Flags) -> _Group:
    flats = [flat for flat in flat_fields(shape, commas_in_ids=True) if flat.field not in how.without]

    def build(**values: Any) -> BaseModel:
        with explained(how.prefix.replace("_", "-")):
            try:
                fields = nested(flats, {flat.name: values[how.prefix + flat.name] for flat in flats})
            except InvalidInput as error:
                raise typer.BadParameter(error.arguments["cause"], param_hint=f"--{error.field}") from None
            if not fields.get("layout", "{").startswith("{"):
                fields["layout"] = read_json(fields["layout"])
            if "experiments" in fields:
                fields["experiments"] = read_list(Path(fields["experiments"]), "experiments")
            return checked(shape, **fields)

    return _Group([_flag(flat, how, {each.field: each.name for each in flats}) for flat in flats], build)


def _flag(flat: Flat, how: Flags, names: dict[str, str]) -> inspect.Parameter:
    def as_flag(found: re.Match[str]) -> str:
        is_flag = found[1] in names and found[1] not in choices
        return f"--{how.prefix}{names[found[1]]}".replace("_", "-") if is_flag else found[1]

    choices = get_args(flat.kind)
    help = re.sub("`([^`]+)`", as_flag, _HELP.get(flat.field, flat.description))
    if choices:  # in the column of types they would leave no room for the help
        help += f" One of {', '.join(choices)}."
    default = flat.default not in (None, ()) and ",".join(map(str, flat.default if flat.repeats else [flat.default]))
    metavar = _METAVARS.get(flat.spelling) or {bool: "", int: "N", float: "X"}.get(flat.kind, "TEXT")
    spellings = [f"--{flat.name}", f"-{flat.name}"] if len(flat.name) == 1 else []
    option = flag(how.panel, help, *spellings, metavar=metavar, show_default=default or False)
    if flat.field == "sources":
        option = typer.Argument(metavar="SOURCE...", help=f"{flat.about} One id each, commas and all.")
    elif flat.field == "source" and flat.required:
        option = typer.Argument(metavar="SOURCE", help=flat.about)
    kind: Any = Annotated[(list[str] if flat.repeats else flat.kind) | None, option]
    return inspect.Parameter(how.prefix + flat.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
