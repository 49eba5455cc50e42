"""Cascades and data sets."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, create_model
from pydantic_core import core_schema

from reachcurve.cascade import FIELDS
from reachcurve.limits import MAX_CONTEXT_NAMES, MAX_EVENTS, MAX_QUANTITY, MAX_SOURCES, MAX_TIME
from reachcurve.notices import Notice
from reachcurve.schemas.fields import Duration, Strict, TimeUnit, one_of
from reachcurve.schemas.layout import Layout, RowCounts, of_a_table
from reachcurve.schemas.sources import AttributeName, AttributeValue
from reachcurve.validation import Shape

_OFFSET = core_schema.float_schema(strict=True, allow_inf_nan=False, ge=0, le=MAX_TIME)
_TEXT = core_schema.str_schema(strict=True)


def as_total(responses: float) -> int | float:
    """A sum of counts as answers give it: a whole number where it is one, and without the noise of adding fractions."""
    rounded = round(responses, 9)
    return int(rounded) if rounded == int(rounded) else rounded


Total = Annotated[int | float, AfterValidator(as_total)]
EventTime = Annotated[
    float | str,
    one_of(
        _OFFSET, _TEXT, expected=f"a time must be a number from 0 to {MAX_TIME:.0e}, or a text such as an ISO 8601 time"
    ),
]
Quantity = Annotated[float, Field(ge=0, le=MAX_QUANTITY)]
# The limits on ids are checked for a whole batch at once, which is many times quicker.
_ANY_ID = Annotated[
    str,
    one_of(
        core_schema.str_schema(strict=True, min_length=0),  # a length makes pydantic refuse a lone surrogate
        core_schema.no_info_after_validator_function(str, core_schema.int_schema(strict=True)),
        expected="an id must be a string of valid Unicode, or a whole number",
    ),
]
_GIVEN = {"id": _ANY_ID, "time": EventTime, "quantity": Quantity, "date": str}
_SHOWN = {"id": str, "time": float, "quantity": float, "date": str}
Context = Annotated[dict[AttributeName, AttributeValue], Field(max_length=MAX_CONTEXT_NAMES, fail_fast=True)]
_OBJECTS = {
    "period_amounts": dict[str, Annotated[list[Quantity], Field(max_length=MAX_EVENTS, fail_fast=True)]],
    "context": Context,
}
_FOR_EACH_EVENT = Field(max_length=MAX_EVENTS, fail_fast=True)
_FOR_EACH_SOURCE = Field(max_length=MAX_SOURCES, fail_fast=True)


def _type_of(name: str, *, given: bool) -> Any:
    """Of an optional field of a cascade, in a request or in an answer."""
    field = FIELDS[name]
    if field.kind == "object":
        return _OBJECTS[name]
    one: Any = (_GIVEN if given else _SHOWN)[field.kind]
    if field.per == "cascade":
        return Duration if given and field.kind == "time" else one
    if field.per == "source":
        return Annotated[dict[_ANY_ID, one], _FOR_EACH_SOURCE] if given else dict[str, one]
    many = list[one] if field.numeric else list[one | None]
    return Annotated[many, _FOR_EACH_EVENT] if given else many


def with_fields(names: Iterable[str] = FIELDS, *, given: bool) -> Callable[[type[Shape]], type[Shape]]:
    """Adds the fields of a cascade that a model does not declare itself, as optional ones."""

    def add(model: type[Shape]) -> type[Shape]:
        added: dict[str, Any] = {
            name: (_type_of(name, given=given) | None, Field(None, description=FIELDS[name].description))
            for name in names
            if name not in model.model_fields
        }
        return create_model(model.__name__, __base__=model, __doc__=model.__doc__, __module__=model.__module__, **added)

    return add


class Responses(Strict):
    events: Annotated[list[EventTime], _FOR_EACH_EVENT] = Field(
        description="When each response came: offsets from the start, or ISO 8601 times beside `start`."
    )
    time_unit: TimeUnit | None = Field(None, description="The unit of this cascade's numbers. Default: the upload's.")


@with_fields(
    ["window", "period_amounts", *(name for name, field in FIELDS.items() if field.per == "event")], given=True
)
class Addition(Responses):
    """New responses of a stored cascade, or a longer window, or both."""

    events: Annotated[list[EventTime], _FOR_EACH_EVENT] = Field([], description="Timed from the cascade's start.")
    amounts: Annotated[dict[_ANY_ID, Quantity], _FOR_EACH_SOURCE] | None = Field(
        None, description="With `counts`, what each source spent in these periods. It is added to what is stored."
    )
    after: float | None = Field(
        None,
        ge=0,
        description="Refuse unless the cascade is stored up to just this time: its window, or else its last event.",
    )


@with_fields(given=True)
class CascadeIn(Responses):
    """Dates are in ISO 8601. A delay may also be a duration such as 2d, or a date if the cascade has a `start`."""

    id: _ANY_ID | None = Field(None, description="Makes a second upload of this cascade harmless. Default: a new one.")
    sources: Annotated[list[_ANY_ID], _FOR_EACH_SOURCE] = Field(description=FIELDS["sources"].description)


@with_fields(given=False)
class CascadeOut(BaseModel):
    """Times are in the data set's unit."""

    id: str
    sources: list[str]
    events: list[float] = Field(description="Rising offsets from the start.")
    window: float | None
    start: str | None
    reached: list[str | None] | None
    counts: list[float] | None = None
    values: list[float] | None = None
    amounts: dict[str, float] | None = None
    delays: dict[str, float] | None = None
    context: dict[str, bool | float | str] | None = None
    region: str | None = None
    size: float | None = None


class CascadePage(BaseModel):
    time_unit: TimeUnit | None
    cascades: list[CascadeOut]
    next_cursor: str | None


class Totals(BaseModel):
    cascades: int
    events: Total = Field(description="Responses: single events, and the sums of counts.")
    named_events: int = Field(description="The events whose responder `reached` names.")


OnConflict = Literal["error", "replace", "merge"]


class Sums(BaseModel):
    events: Total = Field(description="Responses: single events, and the sums of counts.")
    value: Total
    amount: Total = Field(description="Of all sources together.")


def _if_any_changed(description: str) -> Any:
    return Field(default=None, description=description, exclude_if=lambda value: value is None)


class UploadResult(BaseModel):
    dataset: str
    time_unit: TimeUnit
    accepted: int = Field(description="Cascades stored, new or replacing others.")
    replaced: int = Field(description="Those among them that changed a stored one, by replacing or by merging.")
    duplicates: int = Field(description="Cascades skipped, as their id was there with the same content.")
    total: int = Field(description="Cascades in the data set now.")
    before: Totals | None = Field(default=None, description="The data set before this upload.")
    after: Totals | None = Field(default=None, description="The data set with it.")
    replaced_before: Sums | None = _if_any_changed("The cascades that changed, as they were.")
    replaced_after: Sums | None = _if_any_changed("The same cascades now.")
    layout: Layout | None = of_a_table("How it was read. The data set remembers that.")
    rows: RowCounts | None = of_a_table("What became of its rows.")
    unused_columns: list[str] | None = of_a_table("The columns that have no role.")
    warnings: list[Notice]


class AppendResult(BaseModel):
    dataset: str
    time_unit: TimeUnit
    added: Total = Field(description="The responses that the cascade gained.")
    duplicates: Total = Field(description="The responses that were skipped, as they were stored already.")
    events: Total = Field(description="Its responses now.")
    window: float | None
    warnings: list[Notice]


OPTIONAL_FIELDS = [name for name in FIELDS if name not in ("sources", "events", "window")]
_COUNTS: dict[str, Any] = dict.fromkeys(OPTIONAL_FIELDS, (int, 0))
CascadesWith = create_model("CascadesWith", __doc__="How many cascades have each optional field.", **_COUNTS)


class DatasetOut(BaseModel):
    name: str
    time_unit: TimeUnit
    cascades: int
    events: Total = Field(description="Responses: single events, and the sums of counts.")
    sources: int = Field(description="Those that are in a cascade.")
    controls: int = Field(description="Cascades with no sources.")
    cascades_with: CascadesWith
    attributes: list[str] = Field(description="The names of the sources' attributes.")
    revision: int = Field(description="Rises with every change to the cascades, or to the sources' attributes.")
    promoted_version: int | None
    created_at: datetime


class DatasetList(BaseModel):
    datasets: list[DatasetOut]
