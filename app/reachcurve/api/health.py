"""/healthz and /readyz"""

from typing import Literal

from pydantic import BaseModel

from reachcurve.api import guards
from reachcurve.api.context import Use
from reachcurve.service.status import check_ready

router = guards.router("Health")


class Health(BaseModel):
    status: Literal["ok"]


@router.get("/healthz")
async def alive() -> Health:
    """The process lives."""
    return Health(status="ok")


@router.get("/readyz")
def ready(use: Use) -> Health:
    """Its database answers, has this release's schema and takes writes, and its temporary folder has room."""
    check_ready(use.database)
    return Health(status="ok")
