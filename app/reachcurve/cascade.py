"""One campaign as the library takes it. Its fields are the table from which requests, storage and exports are made."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

if TYPE_CHECKING:
    from reachcurve.arrays import FloatArray

    Numbers = Sequence[float] | FloatArray
else:
    Numbers = Sequence[float]  # so that a client starts without NumPy

Attributes = Mapping[str, Mapping[str, float | str | bool | None]]  # of each source, by name


class Field(NamedTuple):
    per: Literal["cascade", "event", "source"]  # what has one value of it
    kind: Literal["id", "time", "quantity", "date", "object"]  # a time is in the data set's unit; an object is JSON
    column: str  # its name in a table
    description: str
    in_digest: bool = True  # whether two cascades that differ in it alone are different cascades

    @property
    def numeric(self) -> bool:
        return self.kind in ("time", "quantity")


@dataclass(frozen=True, slots=True)
class Cascade:
    """`sources` were activated, and a response came at each of `events`.

    Without a `window`, it was watched at least to the training horizon.
    """

    sources: Annotated[
        Collection[str],
        Field("source", "id", "source", "The set that was activated. Empty for a control: a time with no campaign."),
    ]
    events: Annotated[Numbers, Field("event", "time", "time", "When each response came, after the start.")] = ()
    window: Annotated[
        float | None, Field("cascade", "time", "window", "How long it was watched. Later times are unknown, not zero.")
    ] = None
    reached: Annotated[
        Sequence[str | None] | None,
        Field("event", "id", "reached", "Who responded: an id for each event, or null for one without a name."),
    ] = None
    start: Annotated[datetime | None, Field("cascade", "date", "start", "When the cascade began.")] = None
    counts: Annotated[
        Numbers | None,
        Field("event", "quantity", "count", "For each event, the responses since the event before, or the start."),
    ] = None
    values: Annotated[
        Numbers | None,
        Field("event", "quantity", "value", "What each event was worth; with `counts`, what its period was worth."),
    ] = None
    amounts: Annotated[
        Mapping[str, float] | None,
        Field("source", "quantity", "amount", "How much of each source ran. Default: its usual amount."),
    ] = None
    delays: Annotated[
        Mapping[str, float] | None,
        Field("source", "time", "delay", "When each source began, after the cascade's start. Default: 0."),
    ] = None
    period_amounts: Annotated[
        Mapping[str, Sequence[float]] | None,
        Field(
            "cascade",
            "object",
            "period_amounts",
            "With `counts`, each source's amount in each period. It lets a later upload add or restate periods.",
            in_digest=False,
        ),
    ] = None
    context: Annotated[
        Mapping[str, float | str | bool | None] | None,
        Field("cascade", "object", "context", "What else was true of it, by name: numbers, truth values or texts."),
    ] = None
    region: Annotated[str | None, Field("cascade", "id", "region", "Whose audience it reached.")] = None
    size: Annotated[
        float | None, Field("cascade", "quantity", "size", "How many people it could reach, such as a list's size.")
    ] = None


FIELDS: dict[str, Field] = {name: hint.__metadata__[0] for name, hint in Cascade.__annotations__.items()}
