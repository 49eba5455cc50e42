"""Holding input to a pydantic model, and saying in our own words what is wrong with it."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from reachcurve.errors import InvalidInput
from reachcurve.notices import quote

Shape = TypeVar("Shape", bound=BaseModel)

_MOST_ERRORS = 5
_CODES = {  # by the type of pydantic's error
    "missing": "missing_field",
    "extra_forbidden": "unknown_field",
    **dict.fromkeys(["greater_than", "greater_than_equal", "less_than", "less_than_equal"], "out_of_range"),
}


def about(description: str, **bounds: Any) -> Any:
    """Annotates a field of a dataclass from which a request or an answer inherits."""
    return Field(description=description, **bounds)


def validated(shape: type[Shape], given: object, *, strict: bool | None = None) -> Shape:
    try:
        return shape.model_validate(given, strict=strict)
    except ValidationError as error:
        raise invalid(error.errors(include_url=False)) from None


def invalid(errors: Sequence[Mapping[str, Any]]) -> InvalidInput:
    """Pydantic's errors as one of ours. Its code and field are those of the first."""
    first = errors[0]
    code, field = _CODES.get(first["type"]), next((part for part in first["loc"] if isinstance(part, str)), None)
    if isinstance(raised := first.get("ctx", {}).get("error"), InvalidInput):  # by a validator of ours
        return InvalidInput(describe(errors), raised.arguments, code=raised.code, field=raised.field or field)
    return InvalidInput(describe(errors), code=code, field=field)


def describe(errors: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's errors as one short text: the field, the value and what is wrong with it."""
    text = "; ".join(_describe_one(error) for error in errors[:_MOST_ERRORS])
    return text if len(errors) <= _MOST_ERRORS else f"{text}; and {len(errors) - _MOST_ERRORS:,} more"


def _describe_one(error: Mapping[str, Any]) -> str:
    *parents, last = error["loc"] or ("",)
    if error["type"] == "extra_forbidden":
        if last in ("dataset", "model", "format"):
            return f"unknown field {quote(last)}: where a route takes it, it goes in the address, as ?{last}=..."
        return f"unknown field {quote(last)}: check its spelling against /docs, or remove it"
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in (*parents, last)).lstrip(".")
    if error["type"] == "missing":
        return f"{place or 'the body'} is required"
    if error["type"] in ("model_type", "model_attributes_type"):
        return f"expected a JSON object, not {quote(error['input'])}"
    message = error["msg"].removeprefix("Value error, ").replace(" after validation", "")
    message = message[0].lower() + message[1:]
    is_number = _CODES.get(error["type"]) == "out_of_range"  # though an address gives it as text
    shown = quote(error["input"]).strip("'" if is_number else "")
    return f"{place} is {shown}: {message}" if place else message
