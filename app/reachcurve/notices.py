"""Warnings that travel with an answer, and the wording that they share with errors.

A warning or an error is a `code`, a `message` for users of the API, and `arguments`: its facts as JSON, from which the
page and the command line word it for their users.
"""

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Arguments = dict[str, Any]

_MOST_NAMED = 5


@dataclass(frozen=True)
class Notice:
    """One entry of `warnings`: `code` and `arguments` are meant for programs, `message` is for people."""

    code: str
    message: str
    arguments: Arguments = field(default_factory=dict, hash=False)


def advise(cause: str, advice: str, /, *terms: str, **facts: Any) -> tuple[str, Arguments]:
    """The message and the arguments of an error or a warning whose advice names parameters or routes.

    `cause` names none, so that every audience can read it. `advice` holds no text of the user's, and has a `{}` for
    each of `terms`: a parameter ("start_column"), one with its value ("times=offsets") or a route ("GET /jobs").
    The command line fills in flags and commands there, and the page the labels of its controls.
    """
    return with_advice(cause, advice, terms), {"cause": cause, "advice": advice, "terms": list(terms), **facts}


def with_advice(cause: str, advice: str, terms: Sequence[str]) -> str:
    """Advice that starts with a capital is a sentence of its own."""
    return f"{cause}{'. ' if advice[0].isupper() else '; '}{advice.format(*terms)}"


def placed(place: str, message: str, arguments: Arguments) -> tuple[str, Arguments]:
    """The same message and arguments, about a line, a cascade or a file."""
    cause = {"cause": f"{place}: {arguments['cause']}"} if "cause" in arguments else {}
    return f"{place}: {message}", arguments | cause


def some_sources(ids: Sequence[str]) -> Arguments:
    """As arguments: the first few, and how many there are. Erasure looks for ids under this name."""
    return {"sources": list(ids[:_MOST_NAMED]), "count": len(ids)}


def without_repeats(warnings: list[Notice]) -> list[Notice]:
    """A warning of thin picks says all that one of thin data would say of the same sources."""
    picks = {id for each in warnings if each.code == "thin_picks" for id in each.arguments.get("sources", ())}
    return [
        each
        for each in warnings
        if not (each.code == "thin_data" and picks.issuperset(each.arguments.get("sources", [None])))
    ]


_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 120
_SHORT.maxlevel = 2


def quote(value: object) -> str:
    """A user's value, short and printable whatever it holds."""
    return _SHORT.repr(value)


def quote_some(values: Sequence[object], limit: int = _MOST_NAMED) -> str:
    shown = ", ".join(quote(value) for value in values[:limit])
    return shown if len(values) <= limit else f"{shown} and {len(values) - limit:,} more"
