"""What the exports of cascades and of sources share."""

from collections.abc import Iterator
from urllib.parse import quote

from fastapi import Request
from fastapi.responses import StreamingResponse

from reachcurve.errors import InvalidInput
from reachcurve.formats.kinds import FORMATS
from reachcurve.formats.spreadsheet import CSV_MEDIA_TYPE
from reachcurve.service.export import ExportFormat


def refuse_paging(request: Request, format: ExportFormat) -> None:
    if given := [name for name in ("cursor", "limit", "search", "order") if name in request.query_params]:
        raise InvalidInput(f"format={format} exports the whole data set; leave out {' and '.join(given)}, or format")


def attached(content: Iterator[bytes], name: str, format: ExportFormat) -> StreamingResponse:
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(f'{name}.{format}', safe='')}"}
    return StreamingResponse(content, 200, headers, CSV_MEDIA_TYPE if format == "csv" else FORMATS[format].media_type)
