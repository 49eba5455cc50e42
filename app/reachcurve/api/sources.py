"""/sources"""

from typing import Annotated, BinaryIO, Literal

from fastapi import Query, Request, Response

from reachcurve.api import exports, guards
from reachcurve.api.bodies import JSON, NDJSON, consume_in_thread, limited, media_type
from reachcurve.api.context import DEFAULT_PAGE, Cursor, Dataset, Limit, ModelVersion, TextId, Use
from reachcurve.formats.json_sources import read_json_sources, read_ndjson_sources
from reachcurve.formats.readers import READERS
from reachcurve.limits import MAX_ID_BYTES
from reachcurve.schemas.fields import DEFAULT_DATASET
from reachcurve.schemas.sources import SourcePage, SourcesResult
from reachcurve.service import attributes, browse, export
from reachcurve.service.export import ExportFormat

router = guards.router("Sources")

_LISTED = {"type": "array", "items": {"$ref": "#/components/schemas/SourceIn"}}
_BODY = {
    JSON: {
        "schema": {"type": "object", "properties": {"sources": _LISTED}, "required": ["sources"]},
        "example": {"sources": [{"id": "podcast", "attributes": {"followers": 1200, "topic": "food"}}]},
    },
    NDJSON: {"schema": {"type": "string"}, "example": '{"id": "podcast", "attributes": {"followers": 1200}}\n'},
}


@router.post("/sources", status_code=201, openapi_extra={"requestBody": {"required": True, "content": _BODY}})
async def upload_sources(
    request: Request,
    response: Response,
    use: Use,
    dataset: Dataset = DEFAULT_DATASET,
    replace: Annotated[bool, Query(description="A listed source loses the attributes that it is not given.")] = False,
    dry_run: Annotated[bool, Query(description="Tell what would change, and store nothing.")] = False,
) -> SourcesResult:
    """Store attributes of sources, whether they have run or not: all of them, or none."""
    is_json = media_type(request, [JSON, NDJSON]) == JSON
    read, reader = (read_json_sources, READERS["json"]) if is_json else (read_ndjson_sources, READERS["ndjson"])

    def consume(body: BinaryIO) -> SourcesResult:
        return attributes.store(use.database, dataset, read(body), replace=replace, dry_run=dry_run)

    response.status_code = 200 if dry_run else 201
    return await consume_in_thread(limited(request, reader.limit, "split the upload"), consume, use.upload_threads)


@router.get("/sources", response_model=SourcePage, responses={200: exports.BODY})
@guards.heavy
def list_sources(
    request: Request,
    use: Use,
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
    search: Annotated[
        str, Query(max_length=MAX_ID_BYTES, pattern=r"^[^\x00]*$", description="Part of an id, in any letter case.")
    ] = "",
    order: Annotated[
        Literal["id", "reach"],
        Query(description="`reach` lists the model's sources: the one named `search`, then those that reach most."),
    ] = "id",
    format: Annotated[
        ExportFormat | None, Query(description="Export all attributes: as they are now, or as they made `model`.")
    ] = None,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_PAGE,
) -> SourcePage | Response:
    """The data set's sources, each with its cascades, its attributes, and its reach alone under the model."""
    if format is not None:
        exports.refuse_paging(request, format)
        content = export.export_attributes(use.database, dataset, model, format)
        return exports.attached(content, f"{dataset}-sources", format)
    listed = browse.list_sources if order == "id" else browse.rank_sources
    return listed(use.database, use.registry, dataset, model, search, cursor, limit)


@router.delete("/sources/{id:text}", status_code=204)
def delete_attributes(use: Use, id: TextId, dataset: Dataset = DEFAULT_DATASET) -> None:
    """Leave a source's attributes out of later training. Its cascades stay."""
    attributes.delete(use.database, dataset, id)
