"""/cascades"""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import Header, Path, Query, Request, Response

from reachcurve.api import examples, guards
from reachcurve.api.bodies import JSON, NDJSON, consume_in_thread, limited, media_type
from reachcurve.api.context import DEFAULT_PAGE, Cursor, Dataset, Limit, ModelVersion, Services, TextId, Use
from reachcurve.errors import InvalidInput
from reachcurve.formats.json_cascades import Placed, read_json, read_ndjson
from reachcurve.formats.times import parse_time
from reachcurve.limits import MAX_JSON_UPLOAD_BYTES, MAX_NDJSON_UPLOAD_BYTES
from reachcurve.schemas.cascades import CascadeOut, CascadePage, UploadResult
from reachcurve.schemas.fields import DEFAULT_DATASET, TimeUnit
from reachcurve.service import browse, ingest
from reachcurve.service.ingest import Upload

router = guards.router("Cascades")

_FORMATS = {
    JSON: (read_json, MAX_JSON_UPLOAD_BYTES, f"send one cascade a line as {NDJSON}, which is streamed"),
    NDJSON: (read_ndjson, MAX_NDJSON_UPLOAD_BYTES, "split the file into several uploads"),
}
_ONE = {"$ref": "#/components/schemas/CascadeIn"}
_MANY = {"type": "array", "items": _ONE}
_WRAPPED = {
    "type": "object",
    "properties": {"cascades": _MANY},
    "required": ["cascades"],
    "additionalProperties": False,
}
_UPLOAD_BODY = {
    JSON: {"schema": {"anyOf": [_MANY, _ONE, _WRAPPED]}, "example": examples.CASCADES},
    NDJSON: {"schema": {"type": "string"}, "example": examples.NDJSON},
}

CascadeId = Annotated[TextId, Path(openapi_examples=examples.example("spring-4"))]
GivenUnit = Annotated[
    TimeUnit | None,
    Query(description="The unit of this upload's numbers. The first upload sets the data set's; later ones convert."),
]
ObservedUntil = Annotated[
    str | None,
    Query(description="An ISO 8601 time. Cascades with a `start` and no `window` get the window that ends then."),
]


def _streamed(content: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": content}}


@router.post("/cascades", status_code=201, openapi_extra=_streamed(_UPLOAD_BODY))
async def upload_cascades(
    request: Request,
    use: Use,
    dataset: Dataset = DEFAULT_DATASET,
    time_unit: GivenUnit = None,
    observed_until: ObservedUntil = None,
    on_conflict: Annotated[
        Literal["error", "replace"], Query(description="What to do when an id is stored with other content.")
    ] = "error",
    idempotency_key: Annotated[TextId | None, Header(description="A repeat gets the first answer.")] = None,
) -> UploadResult:
    """Store all of the cascades or none. The first upload creates the data set."""
    upload = Upload(dataset, time_unit, _moment(observed_until), on_conflict == "replace", idempotency_key)
    return await _read(request, use, [JSON, NDJSON], lambda given: ingest.ingest(use.database, upload, given))


@router.get("/cascades")
def list_cascades(
    use: Use,
    dataset: Dataset = DEFAULT_DATASET,
    model: Annotated[ModelVersion, Query(description="List the cascades that made this version instead.")] = None,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_PAGE,
) -> CascadePage:
    """In the order stored. Later pages show the data set as it was at the first."""
    return browse.list_cascades(use.database, dataset, model, cursor, limit)


@router.put("/cascades/{id:text}", openapi_extra=_streamed({JSON: {"schema": _ONE, "example": examples.DATED}}))
async def put_cascade(
    request: Request,
    response: Response,
    use: Use,
    id: CascadeId,
    dataset: Dataset = DEFAULT_DATASET,
    time_unit: GivenUnit = None,
    observed_until: ObservedUntil = None,
) -> UploadResult:
    """Replace one cascade (200), or create it (201)."""
    upload = Upload(dataset, time_unit, _moment(observed_until), replace=True)
    result = await _read(request, use, [JSON], lambda given: ingest.put_cascade(use.database, upload, id, given))
    response.status_code = 201 if result.accepted > result.replaced else 200
    return result


@router.get("/cascades/{id:text}")
def get_cascade(use: Use, id: CascadeId, dataset: Dataset = DEFAULT_DATASET) -> CascadeOut:
    return browse.get_cascade(use.database, dataset, id)


@router.delete("/cascades/{id:text}", status_code=204)
def delete_cascade(use: Use, id: CascadeId, dataset: Dataset = DEFAULT_DATASET) -> None:
    """Leave it out of later training. Existing versions, and their record of what made them, do not change."""
    ingest.delete_cascade(use.database, dataset, id)


async def _read(
    request: Request, use: Services, accepted: list[str], store: Callable[[Iterator[Placed]], UploadResult]
) -> UploadResult:
    reader, limit, advice = _FORMATS[media_type(request, accepted)]
    return await consume_in_thread(
        limited(request, limit, advice), lambda body: store(reader(body)), use.upload_threads
    )


def _moment(observed_until: str | None) -> datetime | None:
    try:
        return None if observed_until is None else parse_time(observed_until, "observed_until")
    except InvalidInput as error:
        raise InvalidInput(f"{error}. In an address, write + as %2B") from None
