"""/healthz and /readyz"""

from typing import Literal

from pydantic import BaseModel

from reachcurve.api import guards
from reachcurve.api.context import Use
from reachcurve.storage.schema import check_schema

router = guards.router("Health")


class Health(BaseModel):
    status: Literal["ok"]


@router.get("/healthz")
async def alive() -> Health:
    """The process lives."""
    return Health(status="ok")


@router.get("/readyz")
def ready(use: Use) -> Health:
    """Its database answers, and has this release's schema."""
    check_schema(use.database)
    return Health(status="ok")
