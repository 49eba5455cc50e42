"""Typer has no groups of flags. Here a dataclass, or a model of options, stands for its fields as flags."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Annotated, Any, get_args

from pydantic import BaseModel

from reachcurve.cli.failures import explained
from reachcurve.cli.flags import flag, read_json
from reachcurve.cli.wording import in_flags
from reachcurve.schemas.fields import checked
from reachcurve.schemas.files import AttributeOptions, CostOptions, ReadOptions, parameter_type

Command = Callable[..., None]
Flags = dict[str, inspect.Parameter]

_PANELS = {  # with what stands before each flag's name
    ReadOptions: ("Reading the file (it asks for those that it needs)", ""),
    CostOptions: ("Reading the costs (most tables need none)", "costs_"),
    AttributeOptions: ("Reading the table (most need none)", ""),
}
_LAYOUT_HELP = "A table's whole layout: a file from --save-layout, or JSON. Any other flag outranks it."


def with_groups(command: Command) -> Command:
    """Spreads each parameter whose type is a group into its flags."""
    own = inspect.signature(command).parameters
    groups = {name: flags for name, parameter in own.items() if (flags := _flags_of(parameter.annotation))}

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
    if not issubclass(group, BaseModel):
        return group(**fields)
    if (layout := fields.get("layout")) is not None and not layout.startswith("{"):
        fields["layout"] = read_json(layout)
    return checked(group, **fields)


def _flags_of(kind: Any) -> Flags:
    if isinstance(kind, type) and is_dataclass(kind):
        return dict(inspect.signature(kind).parameters)
    return _options(kind) if isinstance(kind, type) and kind in _PANELS else {}


@functools.cache
def _options(options: type[BaseModel]) -> Flags:
    flags, (panel, prefix) = {}, _PANELS[options]
    for name, field in options.model_fields.items():
        kind = parameter_type(field.annotation)
        help = in_flags(field.description or "").replace("`", "").replace("the Content-Type, or ", "")
        if choices := get_args(kind):  # in the column of types they would leave no room for the help
            help += f" One of {', '.join(choices)}."
        option = flag(panel, _LAYOUT_HELP if name == "layout" else help, metavar="" if kind is bool else "TEXT")
        shape = Annotated[kind | None, option]  # type: ignore[valid-type]
        flags[name] = inspect.Parameter(prefix + name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=shape)
    return flags
