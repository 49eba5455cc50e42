"""Erasing and pruning."""

from typing import Annotated

from pydantic import Field

from reachcurve.limits import MAX_ERASED_IDS
from reachcurve.notices import Notice
from reachcurve.schemas.fields import Id, Reply, Strict
from reachcurve.schemas.flat import Spelling

_Ids = Annotated[list[Id], Field(max_length=MAX_ERASED_IDS, fail_fast=True), Spelling.IDS]


class Erasure(Strict):
    cascades: _Ids = Field([], description="Their rows go from every revision.")
    responders: _Ids = Field([], description="Their ids go from every revision and version. The responses stay.")


class ErasureResult(Reply):
    dataset: str
    dry_run: bool
    erased_cascades: int
    erased_responders: int
    changed_cascades: int = Field(description="Cascades that stay, and named one of the responders in some revision.")
    changed_versions: list[int] = Field(description="Versions that named someone who is erased. Each has a new id.")
    restarted_jobs: list[str] = Field(description="Jobs that were running, and start again on what is left.")
    not_found: list[str] = Field(description="The given ids that nothing stored has.")
    warnings: list[Notice]


class Pruning(Strict):
    keep_versions: int | None = Field(
        None, ge=0, lt=2**31, description="Delete all but so many of the newest, and the promoted one. Default: none."
    )


class PruningResult(Reply):
    dataset: str
    dry_run: bool
    deleted_versions: list[int]
    deleted_cascades: int = Field(description="Earlier states of cascades, which no version or unfinished job needs.")
    deleted_attributes: int = Field(description="The same for the attributes of sources.")
    warnings: list[Notice]
