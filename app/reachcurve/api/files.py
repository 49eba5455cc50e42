"""Files in requests and in answers: uploads and exports."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import Any, BinaryIO, TypeVar, get_args
from urllib.parse import quote as escaped

from fastapi import Request
from fastapi.responses import StreamingResponse
from python_multipart import parse_form
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field
from python_multipart.multipart import File as Part

from reachcurve.api.bodies import consume_in_thread, content_type, is_gzipped, limited
from reachcurve.api.context import Services
from reachcurve.errors import InvalidInput, TooLarge, UnsupportedFormat
from reachcurve.formats.files import read
from reachcurve.formats.kinds import FORMATS, File, file_kind
from reachcurve.formats.reading import Reading
from reachcurve.formats.records import Records
from reachcurve.formats.spreadsheet import CSV_MEDIA_TYPE
from reachcurve.limits import MIB
from reachcurve.notices import quote
from reachcurve.schemas.files import Format, TableFormat
from reachcurve.service.export import ExportFormat

Result = TypeVar("Result")

# These do not tell the format. Browsers on Windows call a CSV file application/vnd.ms-excel.
_VAGUE = ("text/plain", "application/octet-stream", "application/vnd.ms-excel")
_FORMAT_OF = {reader.media_type: format for format, reader in FORMATS.items() if reader.media_type not in _VAGUE}
_TABLES: tuple[TableFormat, ...] = get_args(TableFormat)

FORM = "multipart/form-data"
TABLE_TYPES = [*(FORMATS[name].media_type for name in _TABLES), *_VAGUE]


def streamed(content: dict[str, Any]) -> dict[str, Any]:
    """For `openapi_extra`: the bodies of a route that reads its own."""
    return {"requestBody": {"required": True, "content": content}}


def format_of(request: Request, given: Format | None) -> Format | None:
    """None for a form, whose files' names tell it."""
    kind = content_type(request, [*_FORMAT_OF, *_VAGUE, FORM])
    if (format := given or _FORMAT_OF.get(kind)) is None and kind != FORM:
        raise UnsupportedFormat(f"Content-Type {kind} does not tell the format; pass format={'|'.join(FORMATS)}")
    return format


def table_format_of(request: Request, given: TableFormat | None) -> TableFormat:
    kind = content_type(request, TABLE_TYPES)
    return given or next((name for name in _TABLES if FORMATS[name].media_type == kind), "csv")


async def read_upload(
    request: Request, use: Services, reading: Reading, store: Callable[[Iterator[Records]], Result]
) -> Result:
    reader, gzipped = FORMATS[reading.options.format or "csv"], is_gzipped(request)
    form = request.headers["content-type"] if content_type(request, [*_FORMAT_OF, *_VAGUE, FORM]) == FORM else None
    if form and gzipped:
        raise UnsupportedFormat("a form cannot be compressed as a whole; send files whose names end in .gz")

    def consume(body: BinaryIO) -> Result:
        with ExitStack() as stack:
            file = (
                _files_of(body, form, reading, stack) if form else File(body, reading.options.format or "csv", gzipped)
            )
            return store(stack.enter_context(closing(read(file, reading))))

    return await consume_in_thread(limited(request, reader.limit, reader.advice), consume, use.upload_threads)


def _files_of(body: BinaryIO, form: str, reading: Reading, stack: ExitStack) -> File:
    """The file of `responses`. That of `campaigns`, if there is one, is left in `reading`."""
    files: dict[str, File] = {}

    def refuse(part: Field | Part) -> None:
        name = quote((part.field_name or b"").decode(errors="replace"))
        raise InvalidInput(
            f"the form has {name}; it takes two files, responses and campaigns. Parameters go in the address"
        )

    def keep(part: Part) -> None:
        stack.callback(part.close)
        name = (part.field_name or b"").decode(errors="replace")
        if name not in ("responses", "campaigns") or name in files:
            refuse(part)
        kind = file_kind((part.file_name or b"").decode(errors="replace"), reading.options.format)
        if part.size > (reader := FORMATS[kind.format]).limit:
            raise TooLarge(f"the file of {name} is larger than {reader.limit // MIB:,} MiB; {reader.advice}")
        part.file_object.seek(0)
        files[name] = File(part.file_object, kind.format, kind.gzipped)

    try:
        parse_form({"Content-Type": form.encode("latin-1")}, body, refuse, keep)
    except FormParserError as error:
        raise InvalidInput(f"the form cannot be read: {error}") from None
    if "responses" not in files:
        raise InvalidInput("the form has no whole file named responses", field="responses")
    reading.campaigns = files.get("campaigns")
    if reading.campaigns and reading.campaigns.format not in _TABLES:
        raise InvalidInput("the file of campaigns must be a table", field="campaigns")
    return files["responses"]


def refuse_paging(request: Request, format: ExportFormat) -> None:
    if given := [name for name in ("cursor", "limit", "search", "order") if name in request.query_params]:
        raise InvalidInput(f"format={format} exports the whole data set; leave out {' and '.join(given)}, or format")


def attached(content: Iterator[bytes], name: str, format: ExportFormat) -> StreamingResponse:
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{escaped(f'{name}.{format}', safe='')}"}
    return StreamingResponse(content, 200, headers, CSV_MEDIA_TYPE if format == "csv" else FORMATS[format].media_type)
