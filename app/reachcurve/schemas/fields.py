"""Field types that every route shares, so that nothing reaches a database that only one of the two would take."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    PlainSerializer,
    ValidationError,
    WrapValidator,
)
from pydantic_core import CoreSchema, core_schema

from reachcurve.errors import InvalidInput
from reachcurve.limits import MAX_DATASET_NAME, MAX_ID_BYTES, MAX_SOURCES, MAX_TIME
from reachcurve.notices import quote
from reachcurve.time_units import TimeUnit as TimeUnit

Shape = TypeVar("Shape", bound=BaseModel)
DEFAULT_DATASET = "default"

_MOST_ERRORS = 5
_LONGEST_DURATION = 100
_CODES = {  # by the type of pydantic's error
    "missing": "missing_field",
    "extra_forbidden": "unknown_field",
    **dict.fromkeys(["greater_than", "greater_than_equal", "less_than", "less_than_equal"], "out_of_range"),
}


class Strict(BaseModel):
    """A request body: no unknown field, no `true` or "7" for a number, no NaN."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)


def one_of(*choices: CoreSchema, expected: str) -> GetPydanticSchema:
    """A union that fails with one message rather than one for each member."""
    schema = core_schema.union_schema(list(choices), custom_error_type="expected", custom_error_message=expected)
    return GetPydanticSchema(lambda _type, _handler: schema.copy())


def checked_id(value: str | int) -> str:
    text = str(value)
    if not text:
        raise ValueError("an id cannot be empty")
    if "\0" in text:
        raise ValueError("an id cannot hold a NUL character")
    if len(text) > MAX_ID_BYTES // 4 and len(text.encode()) > MAX_ID_BYTES:
        raise ValueError(f"an id can be at most {MAX_ID_BYTES} bytes long")
    return text


def _checked_name(name: str) -> str:
    if name != name.strip() or any(unicodedata.category(character) == "Cc" for character in name):
        raise ValueError("a data set's name cannot hold control characters, or start or end with a space")
    return name


# min_length makes pydantic decode the string, which is what rejects a lone surrogate.
Id = Annotated[
    str,
    one_of(
        core_schema.str_schema(strict=True, min_length=0),
        core_schema.int_schema(strict=True),
        expected="an id must be a string of valid Unicode, or a whole number",
    ),
    AfterValidator(checked_id),
]
IdList = Annotated[list[Id], Field(max_length=MAX_SOURCES, fail_fast=True)]
Time = Annotated[float, Field(ge=0, le=MAX_TIME, allow_inf_nan=False)]
Duration = Annotated[float, Field(gt=0, le=MAX_TIME, allow_inf_nan=False)]
DatasetName = Annotated[str, Field(min_length=1, max_length=MAX_DATASET_NAME), AfterValidator(_checked_name)]


def _number_or_duration(given: object, as_time: Callable[[object], float]) -> float | str:
    """Text that ends in a letter is kept, to be read once the model's unit is known."""
    if isinstance(given, str) and len(given) <= _LONGEST_DURATION and given.rstrip()[-1:].isalpha():
        return given
    return as_time(given)


When = Annotated[
    float | str,
    GetPydanticSchema(lambda _type, handler: handler.generate_schema(Time)),
    WrapValidator(_number_or_duration, json_schema_input_type=Time | Annotated[str, Field(examples=["36h", "7d"])]),
    PlainSerializer(lambda given: given, return_type=float | str),
]


def checked(shape: type[Shape], **parameters: object) -> Shape:
    """Hold parameters or keywords to the rules of the matching body, except that numbers may come as text."""
    try:
        return shape.model_validate(parameters, strict=False)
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
    return f"{place} is {quote(error['input'])}: {message}" if place else message
