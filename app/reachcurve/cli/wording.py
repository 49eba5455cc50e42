"""Errors and warnings for the command line: where their advice names routes and parameters, commands and flags."""

import json
import shlex

from reachcurve.notices import Arguments, with_advice
from reachcurve.schemas.layout import as_text

BY_CODE = {"unauthorized": "the server needs one of its API keys; set REACHCURVE_API_KEY, or pass --api-key"}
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


def worded(message: str, arguments: Arguments, prefix: str = "") -> str:
    """An error or a warning, with flags and commands in its advice. `prefix` goes before each flag's name."""
    if "advice" not in arguments:
        return message
    return with_advice(arguments["cause"], arguments["advice"], [_typed(term, prefix) for term in arguments["terms"]])


def _typed(term: str, prefix: str) -> str:
    if term in _COMMANDS:
        return f"`reachcurve {_COMMANDS[term]}`"
    name, has_value, value = term.partition("=")
    if not name.isidentifier():  # a route with no command
        return term
    return as_flag(name, value, prefix) if has_value else f"--{prefix}{name.replace('_', '-')}"


def as_flag(name: str, value: object, prefix: str = "") -> str:
    """A parameter with its value, as it is typed in a shell."""
    text = as_text(value) if isinstance(value, list) else json.dumps(value) if isinstance(value, dict) else str(value)
    return f"--{prefix}{name.replace('_', '-')} {shlex.quote(text)}"
