"""All that a program may rely on, as words under headings: routes, fields, flags, settings and Python names.

To record a release, run this file with that release's Python: `python contract.py > contract-VERSION.txt`.
"""

import inspect
from collections import defaultdict

import typer

import reachcurve
from reachcurve.api.app import create_app
from reachcurve.cli.commands import application
from reachcurve.settings import Settings

MODEL_MEMBERS = ("influence", "forecast")  # its other methods are not public


def contract():
    found = defaultdict(set)
    for heading, word in (*_routes(), *_commands(), *_python()):
        found[heading].add(word)
    found["settings"] = set(Settings.model_fields)
    return found


def _routes():
    document = create_app(Settings()).openapi()

    def words(schema, path):
        if "$ref" in schema:
            schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        yield from (f"{path}={choice}" for choice in schema.get("enum", ()))
        for name, inner in schema.get("properties", {}).items():
            yield (place := f"{path}.{name}".lstrip("."))
            yield from words(inner, place)
        for inner in (*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties")):
            if isinstance(inner, dict):
                yield from words(inner, path)

    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            yield route, operation["operationId"]
            for each in operation.get("parameters", ()):
                for word in (each["name"], *words(each["schema"], each["name"])):
                    yield f"{route} parameters", word
            parts = {"body": operation.get("requestBody", {}), **operation["responses"]}
            for part in sorted(parts.keys() - {"4XX", "503"}):
                yield route, part
                for word in words(parts[part].get("content", {}).get("application/json", {}).get("schema", {}), ""):
                    yield f"{route} {part}", word


def all_commands():
    """By their names as typed, such as `models list`."""

    def below(command, words):
        if not hasattr(command, "list_commands"):
            yield " ".join(words), command
            return
        for name in command.list_commands(None):
            yield from below(command.get_command(None, name), [*words, name])

    return dict(below(typer.main.get_command(application()), []))


def _commands():
    for name, command in all_commands().items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        words = [f"argument{at}" for at in range(len(arguments))]
        for option in set(command.params) - set(arguments):
            words += [*option.opts, *option.secondary_opts, *([f"${option.envvar}"] if option.envvar else [])]
        yield from ((f"reachcurve {name}", word) for word in words)


def _python():
    methods = {f"Client.{name}": getattr(reachcurve.Client, name) for name in dir(reachcurve.Client) if name[0] != "_"}
    methods |= {f"Model.{name}": getattr(reachcurve.Model, name) for name in MODEL_MEMBERS}
    methods["Learner.fit"] = reachcurve.Learner.fit
    for name, value in ({name: getattr(reachcurve, name) for name in reachcurve.__all__} | methods).items():
        yield "python", name
        if name == "Model" or (isinstance(value, type) and issubclass(value, Exception)):
            continue  # users get these, and do not make them
        for at, each in enumerate(inspect.signature(value).parameters.values()):
            if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
                yield name, each.name
            if each.kind is each.POSITIONAL_OR_KEYWORD:
                yield name, f"{at}:{each.name}"


if __name__ == "__main__":
    for heading, words in sorted(contract().items()):
        print(f"{heading}: {' '.join(sorted(words))}")
