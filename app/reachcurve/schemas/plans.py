"""Seed sets."""

from pydantic import Field

from reachcurve.learning.model import Unknown
from reachcurve.limits import MAX_SEEDS
from reachcurve.notices import Notice
from reachcurve.planning.greedy import Seed, StopReason
from reachcurve.schemas.fields import IdList, Strict, Time
from reachcurve.schemas.queries import FromModel


class SeedsRequest(Strict):
    k: int = Field(ge=1, le=MAX_SEEDS, description="The most sources to pick.")
    t: Time | None = Field(None, description="The deadline. Default: the model's horizon.")
    candidates: IdList | None = Field(None, description="Default: every source that the model knows.")
    unknown: Unknown = Field("error", description="What to do with a candidate that the model never saw.")


class SeedsAnswer(FromModel):
    t: float
    seeds: list[Seed] = Field(description="In the order picked; the gains sum to `influence`.")
    influence: float
    stop_reason: StopReason
    warnings: list[Notice]
