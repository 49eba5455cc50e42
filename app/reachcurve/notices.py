"""Warnings that travel with an answer, and the wording that they share with errors."""

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Notice:
    """One entry of `warnings`: `code` is stable and meant for programs, `message` is for people."""

    code: str
    message: str


_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 120
_SHORT.maxlevel = 2


def quote(value: object) -> str:
    """A user's value, short and printable whatever it holds."""
    return _SHORT.repr(value)


def quote_some(values: Sequence[object], limit: int = 5) -> str:
    shown = ", ".join(quote(value) for value in values[:limit])
    return shown if len(values) <= limit else f"{shown} and {len(values) - limit:,} more"
