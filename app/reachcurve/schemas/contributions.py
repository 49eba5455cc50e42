"""What the sources brought in the past."""

from pydantic import Field

from reachcurve.planning.contributions.results import By, Contributions
from reachcurve.schemas.fields import Date, Id, Strict
from reachcurve.schemas.queries import FromModel


class ContributionsRequest(Strict):
    start: Date | None = Field(None, description="The first date that counts. Default: where the data begins.")
    end: Date | None = Field(None, description="The first date that does not count.")
    region: Id | None = Field(None, description="Only this region. Default: all.")
    by: By = Field("total", description="With `period`, the same figures over time too.")


class ContributionsAnswer(FromModel, Contributions):
    """The outcome of the version's own cascades, in parts that add up."""
