"""Messages name the API's routes and parameters. On the command line they must name commands and flags."""

import json
import re
import shlex

from reachcurve.notices import Arguments, Notice, with_advice
from reachcurve.schemas.files import AttributeOptions, CostOptions, ReadOptions
from reachcurve.schemas.layout import as_text

_COMMANDS = {
    "GET /cascades": "cascades list",
    "POST /cascades": "import",
    "PUT /cascades/{id}": "import --on-conflict replace",
    "GET /datasets": "datasets list",
    "GET /sources": "sources list",
    "POST /sources": "sources import",
    "POST /train": "train",
    "POST /backtest": "backtest",
    "GET /jobs": "jobs list",
    "GET /jobs?kind=backtest": "jobs list --kind backtest",
    "GET /jobs/{id}": "jobs wait",
    "POST /jobs/{id}/cancel": "jobs cancel",
    "GET /models": "models list",
    "POST /models/{version}/promote": "models promote",
    "POST /erase": "erase",
    "POST /prune": "prune",
    "/seeds": "seeds",
}
_PHRASES = {
    "POST /models/{version}/promote": "`reachcurve models promote`",
    "POST /jobs/{id}/cancel": "`reachcurve jobs cancel`",
    "POST /backtest": "`reachcurve backtest`",
    "POST /sources": "`reachcurve sources import`",
    "POST /erase": "`reachcurve erase`",
    "POST /prune": "`reachcurve prune`",
    "PUT /cascades/{id}": "`reachcurve import --on-conflict replace`",
    "GET /jobs?kind=backtest": "`reachcurve jobs list --kind backtest`",
    "at GET /jobs/": "with reachcurve jobs wait ",
    "GET /jobs": "`reachcurve jobs list`",
    "GET /cascades": "`reachcurve cascades list`",
    "GET /sources": "`reachcurve sources list`",
    "POST /cascades": "run `reachcurve import`",
    "POST /train, and wait for its job to succeed": "run `reachcurve train`",
    "POST /train": "`reachcurve train`",
    "GET /models": "`reachcurve models list`",
    "; GET /datasets lists them, and an upload creates one": "; check --dataset, or create it with `reachcurve import`",
    "send the header `Authorization: Bearer KEY`": "set REACHCURVE_API_KEY, or pass --api-key",
    ". In an address, write + as %2B": "",
    ", and a compressed body Content-Encoding: gzip": ", and a compressed file a name that ends in .gz",
    "give format as": "give --format as",
    "name one with sheet": "name one with sheet=",
    "`population`": "--population",
    "with /seeds": "with `reachcurve plan` or `reachcurve seeds`",
    "cascades with `amounts`": "a table with spend (see --amount-column)",
    "the mins in limits": "the --min amounts",
    "`window`": "--window",
}
_PARAMETERS = "|".join(
    {*ReadOptions.model_fields, *CostOptions.model_fields, *AttributeOptions.model_fields}
    | {"dataset", "model", "on_conflict", "unknown", "max_iterations", "n_features", "random_state"}
    | {"measure", "half_life", "unpriced", "smallest_spend", "keep_versions", "new_dataset", "idempotency_key"}
)
# A plain word such as `times` is a parameter only before `=`. What stands in quotes is the user's own text.
_NAMED = re.compile(rf"([?&]|(?<![\w-]))(?:({_PARAMETERS})=|(?=[a-z]+_)({_PARAMETERS})\b)")
_QUOTED = re.compile(r"""((?<!\w)'(?:[^'\\]|\\.)*'|(?<!\w)"(?:[^"\\]|\\.)*")""")


def worded(message: str, arguments: Arguments, prefix: str = "") -> str:
    """An error or a warning, with flags and commands in its advice. `prefix` goes before each flag's name."""
    if "advice" not in arguments:
        return in_flags(message, prefix)
    return with_advice(arguments["cause"], arguments["advice"], [_typed(term, prefix) for term in arguments["terms"]])


def without_repeats(warnings: list[Notice]) -> list[Notice]:
    """A warning of thin picks says all that one of thin data would say of the same sources."""
    picks = {id for each in warnings if each.code == "thin_picks" for id in each.arguments.get("sources", ())}
    return [
        each
        for each in warnings
        if not (each.code == "thin_data" and picks.issuperset(each.arguments.get("sources", [None])))
    ]


def _typed(term: str, prefix: str) -> str:
    if term in _COMMANDS:
        return f"`reachcurve {_COMMANDS[term]}`"
    name, has_value, value = term.partition("=")
    if not name.isidentifier():  # a route with no command
        return term
    return as_flag(name, value, prefix) if has_value else f"--{prefix}{name.replace('_', '-')}"


def in_flags(message: str, prefix: str = "") -> str:
    """`prefix` goes before each flag's name, as `costs-` does for a cost table's."""

    def flag(found: re.Match[str]) -> str:
        has_value = found[2] and found.string[found.end() : found.end() + 1] not in ("", " ", ",", ".")
        name = (found[2] or found[3]).replace("_", "-")
        return f"{' ' if found[1] == '&' else ''}--{prefix}{name}{' ' if has_value else ''}"

    parts = _QUOTED.split(message)
    for at in range(0, len(parts), 2):
        for phrase, ours in _PHRASES.items():
            parts[at] = parts[at].replace(phrase, ours)
        parts[at] = _NAMED.sub(flag, parts[at])
    return "".join(parts)


def as_flag(name: str, value: object, prefix: str = "") -> str:
    """A parameter with its value, as it is typed in a shell."""
    text = as_text(value) if isinstance(value, list) else json.dumps(value) if isinstance(value, dict) else str(value)
    return f"--{prefix}{name.replace('_', '-')} {shlex.quote(text)}"
