"""One campaign as the library takes it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from reachcurve.arrays import FloatArray

Attributes = Mapping[str, Mapping[str, float | str | bool | None]]  # of each source, by name


@dataclass(frozen=True, slots=True)
class Cascade:
    """`sources` were activated, and a response came at each of `events`. With no sources it is a control.

    window: how long it was watched. Without it, it was watched at least to the training horizon.
    reached: who responded, one id for each event; None for a responder without a name.
    start: when it began. Dates let a model follow drift, and be scored on later cascades.
    counts: for each event, the responses in the period that ends then and began at the event before, or at 0.
    values: for each event, what it was worth; with `counts`, what its period was worth.
    amounts: how much of each source ran. One that is not listed ran at its usual amount, and 0 means not at all.
    delays: when each source began, after the cascade's start. One that is not listed began at 0.
    """

    sources: Collection[str]
    events: Sequence[float] | FloatArray = ()
    window: float | None = None
    reached: Sequence[str | None] | None = None
    start: datetime | None = None
    counts: Sequence[float] | FloatArray | None = None
    values: Sequence[float] | FloatArray | None = None
    amounts: Mapping[str, float] | None = None
    delays: Mapping[str, float] | None = None
