"""Uploads as files, which can be sent a second time and take no memory."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from typing import IO, Any, NamedTuple

import httpx
from pydantic import BaseModel

from reachcurve.cascade import Cascade
from reachcurve.client.transport import to_json
from reachcurve.errors import InvalidInput
from reachcurve.formats.kinds import FORMATS, PathOrFrame, file_kind, is_frame, opened
from reachcurve.limits import MAX_INFLATION, MIB
from reachcurve.schemas.files import Format

OneCascade = Cascade | BaseModel | Mapping[str, Any]
Cascades = Iterable[OneCascade]
OnProgress = Callable[[float], None]


class Body(NamedTuple):
    file: IO[bytes]
    media_type: str
    format: Format | None = None
    gzipped: bool = False
    inflation: int = 1  # the most that it grows on the server


def unwatched(_share: float) -> None: ...


def fields_of(cascade: OneCascade) -> Any:
    """A `Cascade` or a downloaded one as a dict, without the fields that are not set."""
    if isinstance(cascade, Cascade):
        cascade = {field.name: getattr(cascade, field.name) for field in fields(cascade)}
    elif isinstance(cascade, BaseModel):
        cascade = dict(cascade)
    else:
        return cascade
    return {name: value for name, value in cascade.items() if value is not None}


@contextmanager
def as_ndjson(items: Iterable[Any], noun: str) -> Iterator[Body]:
    """The iterable is gone through once, before anything is sent, so it may be slow or may fail."""
    with tempfile.TemporaryFile() as file:
        for number, item in enumerate(items, 1):
            try:
                file.write(to_json(item) + b"\n")
            except InvalidInput as error:
                raise InvalidInput(f"{noun} {number}: {error}") from None
        yield Body(file, FORMATS["ndjson"].media_type, "ndjson")


@contextmanager
def as_file(path: PathOrFrame, format: Format | None) -> Iterator[Body]:
    if is_frame(path):
        from reachcurve.formats.frames import write_table

        with tempfile.TemporaryFile() as table:
            write_table(path, table)
            yield Body(table, FORMATS["parquet"].media_type, "parquet", inflation=MAX_INFLATION)
        return
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(opened(path))
        kind = file_kind(path, format)
        if not file.seekable():  # a pipe
            shutil.copyfileobj(file, file := stack.enter_context(tempfile.TemporaryFile()))
        packed = kind.gzipped or kind.format in ("xlsx", "parquet")
        yield Body(file, kind.media_type, kind.format, kind.gzipped, MAX_INFLATION if packed else 1)


@contextmanager
def as_form(responses: PathOrFrame, campaigns: PathOrFrame, format: Format | None) -> Iterator[Body]:
    """Two tables to join. The server tells each one's format from its name."""
    with as_file(responses, format) as first, as_file(campaigns, format) as second, tempfile.TemporaryFile() as file:
        parts = {
            name: (f"{name}.{body.format}{'.gz' if body.gzipped else ''}", body.file)
            for name, body in (("responses", first), ("campaigns", second))
        }
        form = httpx.Request("POST", "/", files=parts)  # it is only encoded here
        assert isinstance(form.stream, httpx.SyncByteStream)
        file.writelines(form.stream)
        yield Body(file, form.headers["Content-Type"], inflation=max(first.inflation, second.inflation))


def chunks(file: IO[bytes], size: int, on_progress: OnProgress) -> Iterator[bytes]:
    file.seek(0)
    while chunk := file.read(MIB):
        if file.tell() > size:
            break
        yield chunk
        on_progress(file.tell() / size)
    if file.tell() != size:  # the request breaks off, and the server stores none of it
        raise InvalidInput("the file changed while it was being sent; send it again once it is complete")


def is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)
