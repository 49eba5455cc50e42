"""Field types that every route shares, so that nothing reaches a database that only one of the two would take."""

import unicodedata
from collections.abc import Callable
from typing import Annotated, Any, cast, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    PlainSerializer,
    WrapValidator,
)
from pydantic_core import CoreSchema, core_schema

from reachcurve.limits import MAX_DATASET_NAME, MAX_ID_BYTES, MAX_SOURCES, MAX_TIME
from reachcurve.schemas.flat import Spelling
from reachcurve.time_units import TimeUnit as TimeUnit
from reachcurve.validation import Shape, validated

DEFAULT_DATASET = "default"

_LONGEST_DURATION = 100


class Strict(BaseModel):
    """A request body: no unknown field, no `true` or "7" for a number, no NaN."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)


class Reply(BaseModel):
    """An answer. It may inherit its fields from a dataclass of the library, whose tuples then become lists."""

    model_config = ConfigDict(defer_build=True)  # a client builds only what it uses

    @classmethod
    def __pydantic_init_subclass__(cls, **_: object) -> None:
        for field in cls.model_fields.values():
            if get_origin(field.annotation) is tuple:
                field.annotation = cast(Any, list)[get_args(field.annotation)[0]]
                field.default = [] if field.default == () else field.default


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
IdList = Annotated[list[Id], Field(max_length=MAX_SOURCES, fail_fast=True), Spelling.IDS]
Time = Annotated[float, Field(ge=0, le=MAX_TIME, allow_inf_nan=False)]
Duration = Annotated[float, Field(gt=0, le=MAX_TIME, allow_inf_nan=False)]
Date = Annotated[
    str, Field(max_length=_LONGEST_DURATION, examples=["2026-01-05"])
]  # in ISO 8601, with or without a time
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
    return validated(shape, parameters, strict=False)
