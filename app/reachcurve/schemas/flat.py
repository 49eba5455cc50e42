"""A request without nesting, as an address or a command line must give it. Parameters and flags both come from here."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from reachcurve.errors import InvalidInput
from reachcurve.notices import advise, quote
from reachcurve.validation import Shape, validated


class Spelling(Enum):
    """Annotates the type of a list or a mapping. The value tells users how to write one."""

    ONE = ""
    IDS = "Ids between commas."
    EACH = "One id, commas and all. May be repeated."
    COMMAS = "Several go between commas."
    PAIRS = "Write `id:value`, once for each."


@dataclass(frozen=True)
class Flat:
    name: str
    field: str
    spelling: Spelling
    kind: Any  # of one value: bool, int, float, str or a Literal
    default: Any
    required: bool
    about: str

    @property
    def repeats(self) -> bool:
        return self.spelling is not Spelling.ONE

    @property
    def description(self) -> str:
        return f"{self.about} {self.spelling.value}".strip()


@cache
def flat_fields(shape: type[BaseModel], *, commas_in_ids: bool = False) -> tuple[Flat, ...]:
    """What is given a piece at a time goes by the singular: `cost=a:1&cost=b:2` for `costs`.

    An address may also list ids between commas. With `commas_in_ids`, as on a command line, it is always one at a time.
    """
    found = []
    for field, info in shape.model_fields.items():
        parts = [*info.metadata, *_parts(info.annotation)]
        spelling = next((part for part in parts if isinstance(part, Spelling)), Spelling.ONE)
        singular = field.removesuffix("s")
        names = {singular if spelling is Spelling.PAIRS else field: spelling}
        if spelling is Spelling.IDS:
            names = {singular: Spelling.EACH} | ({} if commas_in_ids else names)
        required = info.is_required()
        rest = _kind(info.annotation), None if required else info.default, required, info.description or ""
        found += [Flat(name, field, how, *rest) for name, how in sorted(names.items(), reverse=True)]
    return tuple(found)


def request_of(shape: type[Shape], given: Mapping[str, Any]) -> Shape:
    """From the parameters of an address. Those that are not the request's are passed over."""
    return validated(shape, nested(flat_fields(shape), given), strict=False)


def nested(flats: Sequence[Flat], given: Mapping[str, Any]) -> dict[str, Any]:
    """The request's fields, still to be checked. `given` has a list of texts for each name that repeats."""
    fields: dict[str, Any] = {}
    for flat in flats:
        if (value := given.get(flat.name)) is None or value == []:
            if flat.required and flat.spelling is Spelling.EACH:
                fields.setdefault(flat.field, [])
        elif flat.spelling is Spelling.ONE:
            fields[flat.field] = value
        elif flat.spelling is Spelling.PAIRS:
            fields[flat.field] = pairs(flat.name, value)
        elif flat.spelling is Spelling.COMMAS:
            fields[flat.field] = [item.strip() for item in ",".join(value).split(",")]
        else:
            ids = value if flat.spelling is Spelling.EACH else filter(None, ",".join(value).split(","))
            fields.setdefault(flat.field, []).extend(ids)
    return fields


def pairs(name: str, given: Sequence[str]) -> dict[str, str]:
    """Texts of the form id:value. The id may hold colons."""
    values: dict[str, str] = {}
    for pair in given:
        source, _, value = pair.rpartition(":")
        if not source:
            cause = f"{quote(pair)} is not a source, a colon and a value"
            raise InvalidInput(*advise(cause, "write it like {}", f"{name}=radio:2"), code="not_a_pair", field=name)
        if values.setdefault(source, value) != value:
            cause = f"{quote(source)} is given two values"
            raise InvalidInput(*advise(cause, "give one {} for it", name, source=source), code="not_a_pair", field=name)
    return values


def _parts(annotation: Any) -> Iterator[Any]:
    """The members of a union, each without its annotations, and then those."""
    if get_origin(annotation) is Annotated:
        yield from _parts(get_args(annotation)[0])
        yield from annotation.__metadata__
    elif get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from _parts(member)
    elif annotation is not NoneType:
        yield annotation


def bare(annotation: Any) -> Any:
    """A type without its rules, as a signature shows it."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return bare(parts[0])
    if origin in (Union, UnionType):
        return Union[tuple(map(bare, parts))]  # noqa: UP007
    return origin[tuple(map(bare, parts))] if origin in (list, dict) else annotation


def _kind(annotation: Any) -> Any:
    """Text, unless the field takes nothing but one kind of plain value."""
    first, *others = _parts(bare(annotation))
    return first if not others and (first in (bool, int, float) or get_origin(first) is Literal) else str
