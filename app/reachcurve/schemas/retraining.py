"""A data set's rule for retraining."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from reachcurve.schemas.fields import Reply, Strict

FEWEST_NEW_CASCADES = 20  # to judge a retraining by


class Rule(Strict):
    """Either condition starts a job. With neither, the data set is never retrained."""

    after_cascades: int | None = Field(None, ge=1, lt=2**31, description="Retrain after so many new cascades.")
    every: Annotated[str, Field(max_length=100, examples=["7d"])] | None = Field(
        None, description="Retrain so long after the last training, such as 12h or 7d, if the data has changed."
    )
    promote_untested: bool = Field(
        False,
        description=f"With fewer than {FEWEST_NEW_CASCADES} new cascades to test it on, promote a new version unless "
        "its verdict is worse than that of the one in use.",
    )


class RuleOut(Reply):
    dataset: str
    own: bool = Field(description="False while the data set follows the server's REACHCURVE_RETRAIN_EVERY.")
    after_cascades: int | None
    every: str | None
    promote_untested: bool
    promoted_version: int | None = Field(description="Whose settings are used. Without one, nothing is retrained.")
    new_cascades: int = Field(description="Since the last training job.")
    changed: bool = Field(description="Whether the data has changed in any way since then.")
    next_at: datetime | None = Field(description="When `every` will have passed.")
