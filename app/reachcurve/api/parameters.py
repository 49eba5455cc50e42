"""What /influence and /seeds share."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import Query

from reachcurve.api.context import TextId
from reachcurve.errors import InvalidInput
from reachcurve.model.model import Unknown
from reachcurve.notices import quote

OneId = Annotated[list[TextId], Query(description="One id, commas and all. May be repeated.")]
UnknownPolicy = Annotated[Unknown, Query(description="What to do with a source that the model never saw.")]
AmountPairs = Annotated[
    list[str], Query(description="How much of a source would run, as `id:amount`. May be repeated.")
]
DelayPairs = Annotated[list[str], Query(description="When a source would begin, as `id:2d`. May be repeated.")]
AnswerFormat = Annotated[Literal["json", "csv"], Query(description="`csv` is a table for a spreadsheet.")]

OR_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}


def split_ids(lists: Sequence[str]) -> list[str]:
    return [id for given in lists for id in given.split(",") if id]


def pairs(name: str, given: list[str], noun: str, example: str) -> dict[str, str] | None:
    """A repeated parameter of the form id:value. The id may hold colons."""
    values: dict[str, str] = {}
    for pair in given:
        source, _, value = pair.rpartition(":")
        if not source:
            raise InvalidInput(
                f"{name} is {quote(pair)}; give an id and its {noun}, such as {name}={example}", field=name
            )
        if values.setdefault(source, value) != value:
            raise InvalidInput(f"{name} gives {quote(source)} two {noun}s; give one", field=name)
    return values or None


def amounts_and_delays(amount: list[str], delay: list[str]) -> dict[str, object]:
    return {
        "amounts": pairs("amount", amount, "amount", "radio:1200"),
        "delays": pairs("delay", delay, "delay", "radio:2d"),
    }
