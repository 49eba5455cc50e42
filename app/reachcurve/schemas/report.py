"""The report for a reader who must approve a plan or a split."""

from typing import Literal

from pydantic import Field

from reachcurve.errors import InvalidInput
from reachcurve.schemas.plans import AllocationRequest, SeedsRequest

PATH = "/report"

_DECISIONS: dict[str, type[SeedsRequest | AllocationRequest]] = {"plan": SeedsRequest, "split": AllocationRequest}


class ReportRequest(AllocationRequest, SeedsRequest):
    """One HTML file that needs no server: a plan or a split, its evidence, the checks and the track record.

    It takes the fields of /seeds or those of /allocation. With neither, it has no decision.
    """

    decision: Literal["plan", "split"] | None = Field(
        None, description="Default: as the other fields show, or else a split if the model knows amounts."
    )
    title: str | None = Field(None, min_length=1, max_length=200, description="The heading of the report.")

    def question(self, knows_amounts: bool) -> SeedsRequest | AllocationRequest | None:
        given = self.model_dump(exclude_defaults=True, exclude={"decision", "title"}).keys()
        if not given and not self.decision:
            return None
        foreign = {kind: sorted(given - shape.model_fields.keys()) for kind, shape in _DECISIONS.items()}
        splits = foreign["plan"] or (knows_amounts and not foreign["split"])
        kind = self.decision or ("split" if splits else "plan")
        if strays := foreign[kind]:
            message = f"a report holds a plan or a split, and a {kind} takes no {', '.join(strays)}"
            raise InvalidInput(message, code="unknown_field", field=strays[0])
        return _DECISIONS[kind].model_construct(**{name: getattr(self, name) for name in given})
