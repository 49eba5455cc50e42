"""/cascades"""

from typing import Annotated, Any

from fastapi import Body, Header, Path, Query, Request, Response

from reachcurve.api import examples, files, guards
from reachcurve.api.bodies import JSON, NDJSON, content_type
from reachcurve.api.context import DEFAULT_PAGE, Cursor, Dataset, Limit, ModelVersion, TextId, Use, takes
from reachcurve.api.files import format_of, read_upload
from reachcurve.api.problems import refusal
from reachcurve.errors import InvalidInput
from reachcurve.formats.reading import Reading
from reachcurve.schemas.cascades import Addition, AppendResult, CascadeOut, CascadePage, OnConflict, UploadResult
from reachcurve.schemas.fields import DEFAULT_DATASET, checked
from reachcurve.schemas.files import Preview, ReadOptions
from reachcurve.schemas.layout import Layout, LayoutList
from reachcurve.service import append, browse, export, ingest, layouts
from reachcurve.service.export import ExportFormat
from reachcurve.service.ingest import Upload

router = guards.router("Cascades")

_ONE = {"$ref": "#/components/schemas/CascadeIn"}
_MANY = {"type": "array", "items": _ONE}
_WRAPPED = {
    "type": "object",
    "properties": {"cascades": _MANY},
    "required": ["cascades"],
    "additionalProperties": False,
}
_TABLE = "cascade,source,time,window\nspring-5,newsletter|podcast,0.5,48\nspring-5,newsletter|podcast,9,48\n"
# Without the form: beside a list, a second kind of body breaks the clients of openapi-python-client.
_UPLOAD_BODY = {
    JSON: {"schema": {"anyOf": [_MANY, _ONE, _WRAPPED]}, "example": examples.CASCADES},
    NDJSON: {"schema": {"type": "string"}, "example": examples.NDJSON},
    "text/csv": {"schema": {"type": "string"}, "example": _TABLE},
}

CascadeId = Annotated[TextId, Path(openapi_examples=examples.example("spring-4"))]
IdempotencyKey = Annotated[TextId | None, Header(description="A repeat gets the first answer.")]


@router.post(
    "/cascades",
    status_code=201,
    response_model=UploadResult,
    responses={200: {"model": Preview, "description": "A dry run."}},
    openapi_extra=files.streamed(_UPLOAD_BODY),
)
@takes(ReadOptions)
async def upload_cascades(
    request: Request,
    use: Use,
    dataset: Dataset = DEFAULT_DATASET,
    dry_run: Annotated[bool, Query(description="Tell what was understood, and store nothing.")] = False,
    on_conflict: Annotated[
        OnConflict, Query(description="What to do when an id is stored with other content. `merge` joins the two.")
    ] = "error",
    new_dataset: Annotated[bool, Query(description="Answer 409 if a data set of this name exists.")] = False,
    idempotency_key: IdempotencyKey = None,
    **given: Any,
) -> UploadResult | Response:
    """Store all of the cascades or none. The first upload creates the data set.

    Besides the bodies below it takes TSV, .xlsx, Parquet and, with `format`, the research formats as text/plain.
    Any of them may come with `Content-Encoding: gzip`. Two tables to join come as multipart/form-data, in the files
    `responses` and `campaigns`.
    """
    reading = Reading(checked(ReadOptions, **given | {"format": format_of(request, given["format"])}))
    reading.merging = on_conflict == "merge"
    upload = Upload(dataset, reading, on_conflict, idempotency_key, new_dataset)
    store = ingest.dry_run if dry_run else ingest.ingest
    try:
        result = await read_upload(request, use, reading, lambda cascades: store(use.database, upload, cascades))
    except InvalidInput as error:
        if reading.glimpse is None:
            raise
        # So that a page can let the user choose other roles.
        return refusal(error, layout=(reading.layout or Layout()).model_dump(), glimpse=reading.glimpse.model_dump())
    return Response(result.model_dump_json(), media_type=JSON) if dry_run else result


@router.get("/cascades", response_model=CascadePage)
@guards.heavy
def list_cascades(
    request: Request,
    use: Use,
    dataset: Dataset = DEFAULT_DATASET,
    model: Annotated[ModelVersion, Query(description="List the cascades that made this version instead.")] = None,
    format: Annotated[
        ExportFormat | None, Query(description="Export all of them, as a file that loads back unchanged.")
    ] = None,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_PAGE,
    window_below: Annotated[
        float | None,
        Query(gt=0, allow_inf_nan=False, description="List only those with a shorter window, such as running ones."),
    ] = None,
) -> CascadePage | Response:
    """In the order stored. Later pages show the data set as it was at the first.

    A page of large cascades has fewer than `limit`.
    """
    if format is None:
        return browse.list_cascades(use.database, dataset, model, cursor, limit, window_below)
    if window_below is not None:
        raise InvalidInput("an export holds all cascades; leave out window_below or format", field="window_below")
    files.refuse_paging(request, format)
    return files.attached(export.export_cascades(use.database, dataset, model, format), dataset, format)


@router.get("/layouts")
def list_layouts(use: Use, dataset: Dataset = DEFAULT_DATASET) -> LayoutList:
    """How the data set's tables were read. A later table with the same columns is read the same way."""
    return layouts.list_layouts(use.database, dataset)


@router.delete("/layouts", status_code=204)
def forget_layouts(use: Use, dataset: Dataset = DEFAULT_DATASET) -> None:
    """The next table is asked about anew. The cascades stay."""
    layouts.forget_layouts(use.database, dataset)


@router.put("/cascades/{id:text}", openapi_extra=files.streamed({JSON: {"schema": _ONE, "example": examples.DATED}}))
@takes(ReadOptions, only=("time_unit", "observed_until"))
async def put_cascade(
    request: Request, response: Response, use: Use, id: CascadeId, dataset: Dataset = DEFAULT_DATASET, **given: Any
) -> UploadResult:
    """Replace one cascade (200), or create it (201)."""
    content_type(request, [JSON])
    upload = Upload(dataset, Reading(ReadOptions(format="json", **given)), "replace")
    result = await read_upload(
        request, use, upload.reading, lambda cascades: ingest.put_cascade(use.database, upload, id, cascades)
    )
    response.status_code = 201 if result.accepted > result.replaced else 200
    return result


@router.post("/cascades/{id:text}/events")
@guards.heavy
@takes(ReadOptions, only=("time_unit", "observed_until"))
def append_events(
    use: Use,
    id: TextId,
    addition: Annotated[Addition, Body(openapi_examples=examples.example({"events": [50, 61.5], "window": 72}))],
    dataset: Dataset = DEFAULT_DATASET,
    idempotency_key: IdempotencyKey = None,
    **given: Any,
) -> AppendResult:
    """Add responses to a running cascade, and lengthen its window. It is safe to retry, and changes no version.

    With an Idempotency-Key every response counts as new. Without one, those that are stored already are skipped.
    """
    return append.append(use.database, dataset, id, addition, Reading(ReadOptions(**given)), idempotency_key)


@router.get("/cascades/{id:text}")
@guards.heavy
def get_cascade(use: Use, id: CascadeId, dataset: Dataset = DEFAULT_DATASET) -> CascadeOut:
    return browse.get_cascade(use.database, dataset, id)


@router.delete("/cascades/{id:text}", status_code=204)
@guards.heavy
def delete_cascade(use: Use, id: CascadeId, dataset: Dataset = DEFAULT_DATASET) -> None:
    """Leave it out of later training. Versions and earlier revisions keep it: POST /erase is for that."""
    ingest.delete_cascade(use.database, dataset, id)
