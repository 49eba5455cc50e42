"""/sources"""

from functools import partial
from typing import Annotated, Any, BinaryIO, Literal, cast

from fastapi import Query, Request, Response

from reachcurve.api import files, guards
from reachcurve.api.bodies import JSON, NDJSON, consume_in_thread, content_type, is_gzipped, limited
from reachcurve.api.context import DEFAULT_PAGE, Cursor, Dataset, Limit, ModelVersion, TextId, Use, takes
from reachcurve.api.files import TABLE_TYPES, table_format_of
from reachcurve.errors import InvalidInput
from reachcurve.formats.json_files import read_json_sources, read_ndjson_sources
from reachcurve.formats.kinds import FORMATS, File
from reachcurve.formats.reading import Findings
from reachcurve.formats.text import inflated
from reachcurve.limits import MAX_BODY_BYTES, MAX_ID_BYTES
from reachcurve.schemas.fields import DEFAULT_DATASET, checked
from reachcurve.schemas.files import AttributeOptions, CostOptions, CostTable, Format
from reachcurve.schemas.sources import SourcePage, SourcesResult
from reachcurve.service import attributes, browse, export
from reachcurve.service.export import ExportFormat

router, costs = guards.router("Sources"), guards.router("Plans")

_LISTED = {"type": "array", "items": {"$ref": "#/components/schemas/SourceIn"}}
_BODY = {
    JSON: {
        "schema": {"type": "object", "properties": {"sources": _LISTED}, "required": ["sources"]},
        "example": {"sources": [{"id": "podcast", "attributes": {"followers": 1200, "topic": "food"}}]},
    },
    NDJSON: {"schema": {"type": "string"}, "example": '{"id": "podcast", "attributes": {"followers": 1200}}\n'},
    "text/csv": {"schema": {"type": "string"}, "example": "source,followers,topic\npodcast,1200,food\n"},
}


@router.post("/sources", status_code=201, openapi_extra=files.streamed(_BODY))
@takes(AttributeOptions)
async def upload_sources(
    request: Request,
    response: Response,
    use: Use,
    dataset: Dataset = DEFAULT_DATASET,
    replace: Annotated[bool, Query(description="A listed source loses the attributes that it is not given.")] = False,
    dry_run: Annotated[bool, Query(description="Tell what would change, and store nothing.")] = False,
    **given: Any,
) -> SourcesResult:
    """Store attributes of sources, whether they have run or not: all of them, or none."""
    kind = content_type(request, [JSON, NDJSON, *TABLE_TYPES])
    format = {JSON: "json", NDJSON: "ndjson"}.get(kind) or table_format_of(request, given["format"])
    options, findings, gzipped = checked(AttributeOptions, **given), Findings(), is_gzipped(request)
    if "json" in format and (stray := options.model_dump(exclude_none=True).keys() - {"encoding"}):
        raise InvalidInput(f"{min(stray)} applies only to a table; leave it out", field=min(stray))

    def consume(body: BinaryIO) -> SourcesResult:
        store = partial(attributes.store, use.database, dataset, replace=replace, dry_run=dry_run, findings=findings)
        if "json" in format:
            with inflated(File(body, cast(Format, format), gzipped)) as text:
                return store((read_json_sources if format == "json" else read_ndjson_sources)(text, options.encoding))
        from reachcurve.formats.source_tables import AttributeTable  # Polars is slow to import

        table = AttributeTable(body, options.model_copy(update={"format": format}), findings, gzipped=gzipped)
        return store(table).model_copy(update={"rows": table.rows, "unused_columns": table.unused_columns})

    response.status_code = 200 if dry_run else 201
    request = limited(request, FORMATS[cast(Format, format)].limit, "split the upload")
    return await consume_in_thread(request, consume, use.upload_threads)


@router.get("/sources", response_model=SourcePage)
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
        files.refuse_paging(request, format)
        content = export.export_attributes(use.database, dataset, model, format)
        return files.attached(content, f"{dataset}-sources", format)
    listed = browse.list_sources if order == "id" else browse.rank_sources
    return listed(use.database, use.registry, dataset, model, search, cursor, limit)


@router.delete("/sources/{id:text}", status_code=204)
def delete_attributes(use: Use, id: TextId, dataset: Dataset = DEFAULT_DATASET) -> None:
    """Leave a source's attributes out of later training. Its cascades stay."""
    attributes.delete(use.database, dataset, id)


_COST_TABLE = {
    "text/csv": {"schema": {"type": "string"}, "example": "source,cost\nnewsletter,300\npodcast,450\n"},
    "application/octet-stream": {"schema": {"type": "string", "format": "binary"}, "example": "newsletter,300\n"},
}


@costs.post("/costs", openapi_extra=files.streamed(_COST_TABLE))
@takes(CostOptions)
async def read_costs(request: Request, use: Use, **given: Any) -> CostTable:
    """Turn a table of sources and prices (CSV, TSV, pasted text or .xlsx) into a plan's `costs`. Nothing is stored."""
    options = checked(CostOptions, **given | {"format": table_format_of(request, given["format"])})
    request = limited(request, MAX_BODY_BYTES, "keep only the columns of sources and costs")
    gzipped = is_gzipped(request)

    def consume(body: BinaryIO) -> CostTable:
        from reachcurve.formats.source_tables import read_cost_table  # Polars is slow to import

        with inflated(File(body, options.format or "csv", gzipped), MAX_BODY_BYTES) as plain:
            return read_cost_table(plain, options)

    return await consume_in_thread(request, consume, use.cost_threads)
