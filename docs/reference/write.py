"""Writes this folder's pages from the product's own declarations. `make reference` runs it."""

import inspect
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer

import reachcurve
from reachcurve.api.app import create_app
from reachcurve.cli.commands import application
from reachcurve.settings import Settings

_BOUNDS = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "up to", "exclusiveMaximum": "below"}


def pages() -> dict[str, str]:
    document = create_app(Settings()).openapi()
    parts = {
        "routes.md": ("Routes", _routes(document)),
        "shapes.md": ("Requests and answers", _shapes(document)),
        "commands.md": ("Commands", _commands()),
        "python.md": ("Python", _python()),
    }
    note = "`make reference` writes this page from the code, so do not edit it."
    return {
        name: "\n\n".join(filter(None, [f"# {title}", note, *body])) + "\n" for name, (title, body) in parts.items()
    }


def _routes(document: dict[str, Any]) -> Iterator[str]:
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            yield f"## {method.upper()} {path}"
            yield operation.get("description", "")
            parameters = [(each["name"], each["schema"], each["required"]) for each in operation.get("parameters", ())]
            yield _fields("Parameter", parameters)
            answers = {f"Answer {status}": answer for status, answer in operation["responses"].items() if status < "3"}
            parts = {"Body": operation.get("requestBody", {}), **answers}
            yield "\n".join(f"- {name}: {_content(part)}" for name, part in parts.items() if part)


def _content(part: dict[str, Any]) -> str:
    kinds = part.get("content", {}).items()
    shown = [_type(of["schema"]) if kind == "application/json" else f"`{kind}`" for kind, of in kinds]
    return ", ".join(shown) or "empty"


def _shapes(document: dict[str, Any]) -> Iterator[str]:
    for name, shape in sorted(document["components"]["schemas"].items()):
        yield f"## {name}"
        yield shape.get("description", "")
        fields = shape.get("properties", {}).items()
        yield _fields("Field", [(field, schema, field in shape.get("required", ())) for field, schema in fields])


def _fields(heading: str, fields: Iterable[tuple[str, dict[str, Any], bool]]) -> str:
    def default(schema: dict[str, Any]) -> str:
        return "" if schema.get("default") in (None, []) else f"`{json.dumps(schema['default'])}`"

    rows = [
        (f"`{name}`", _type(schema), "required" if required else default(schema), schema.get("description", ""))
        for name, schema, required in fields
    ]
    return _table((heading, "Type", "Default", "Meaning"), rows)


def _type(schema: dict[str, Any]) -> str:
    match schema:
        case {"$ref": reference}:
            name = reference.rpartition("/")[2]
            return f"[{name}](shapes.md#{name.lower()})"
        case {"anyOf": choices}:
            return " or ".join(dict.fromkeys(map(_type, choices)))
        case {"enum": choices}:
            return ", ".join(f"`{choice}`" for choice in sorted(choices))
        case {"items": dict(items)}:
            return f"list of ({_type(items)})" if "anyOf" in items else f"list of {_type(items)}"
        case {"additionalProperties": dict(values)}:
            return f"object of {_type(values)}"
    bounds = [f"{word} {schema[key]:g}" for key, word in _BOUNDS.items() if key in schema]
    return " ".join([schema.get("type", "any"), *bounds])


def _commands() -> Iterator[str]:
    def below(command: Any, name: str) -> Iterator[tuple[str, Any]]:
        for word, inner in command.commands.items():
            yield from below(inner, f"{name} {word}") if hasattr(inner, "commands") else [(f"{name} {word}", inner)]

    first_with: dict[str, str] = {}  # a group of flags is listed once
    for name, command in below(typer.main.get_command(application()), "reachcurve"):
        yield f"## {name}"
        yield command.help
        panels: dict[str | None, list[tuple[str, str, str]]] = {}
        for flag in command.params:
            panels.setdefault(flag.rich_help_panel, []).append(_flag(flag, command.callback.__annotations__[flag.name]))
        for panel, rows in panels.items():
            table = _table((panel or "Flag", "Default", "Meaning"), rows)
            first = first_with.setdefault(table, name) if panel else name
            yield table if first == name else f"{panel}: as in [`{first}`](#{first.replace(' ', '-')})."


def _choices(kind: Any) -> tuple[str, ...]:
    return get_args(kind) if get_origin(kind) is Literal else sum(map(_choices, get_args(kind)), ())


def _flag(flag: Any, kind: Any) -> tuple[str, str, str]:
    is_argument = flag.param_type_name == "argument"
    names = [flag.metavar or flag.name.upper()] if is_argument else [*flag.opts, *flag.secondary_opts]
    default = flag.show_default if isinstance(flag.show_default, str) else "" if flag.default is None else flag.default
    choices = sorted(_choices(kind))  # typing may reorder them, by what was imported first
    more = f" One of {', '.join(choices)}." if choices and "One of" not in (flag.help or "") else ""
    more += f" Or set `{flag.envvar}`." if flag.envvar else ""
    return ", ".join(f"`{name}`" for name in names), "" if default is False else str(default), (flag.help or "") + more


def _python() -> Iterator[str]:
    found = {name: getattr(reachcurve, name) for name in reachcurve.__all__}
    methods = {"Client": dir(reachcurve.Client), "Learner": ["fit"], "Model": ["forecast", "influence"]}
    found |= {f"{of}.{name}": getattr(found[of], name) for of in methods for name in methods[of] if name[0] != "_"}
    for name, value in sorted(found.items()):
        yield f"## {name}"
        if name != "Model" and not (isinstance(value, type) and issubclass(value, Exception)):
            signature = inspect.signature(value)
            plain = [
                each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"
            ]
            shown = re.sub(r"<function .*? at 0x\w+>", "...", str(inspect.Signature(plain)))
            yield f"`{name}{shown}`"
        yield inspect.cleandoc(value.__doc__ or "") if not (value.__doc__ or "").startswith(f"{name}(") else ""


def _table(header: tuple[str, ...], rows: list[Any]) -> str:
    lines = [" | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row) for row in (header, *rows)]
    return (
        "\n".join([f"| {lines[0]} |", "|---" * len(header) + "|", *(f"| {line} |" for line in lines[1:])])
        if rows
        else ""
    )


if __name__ == "__main__":
    for file, text in pages().items():
        Path(__file__).with_name(file).write_text(text, "utf-8")
