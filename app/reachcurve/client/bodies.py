"""Uploads as files, which can be sent a second time and take no memory."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import IO, Any

from reachcurve.cascade import Cascade
from reachcurve.client.transport import to_json
from reachcurve.errors import InvalidInput
from reachcurve.formats.files import opened
from reachcurve.limits import MIB

Cascades = Iterable[Cascade | Mapping[str, Any]]


@contextmanager
def as_ndjson(cascades: Cascades) -> Iterator[IO[bytes]]:
    """The iterable is gone through once, before anything is sent, so it may be slow or may fail."""
    if isinstance(cascades, str | os.PathLike | Mapping | Cascade):
        raise InvalidInput("upload takes a list or another iterable of cascades; for a file use upload_file")
    with tempfile.TemporaryFile() as file:
        for number, cascade in enumerate(cascades, 1):
            if isinstance(cascade, Cascade):
                cascade = {field.name: getattr(cascade, field.name) for field in fields(cascade)}
            try:
                file.write(to_json(cascade) + b"\n")
            except InvalidInput as error:
                raise InvalidInput(f"cascade {number}: {error}") from None
        yield file


@contextmanager
def rewindable(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    with opened(path) as file:
        if file.seekable():
            yield file
            return
        with tempfile.TemporaryFile() as copy:  # of a pipe
            shutil.copyfileobj(file, copy)
            yield copy


def chunks(file: IO[bytes], size: int, on_progress: Callable[[float], None]) -> Iterator[bytes]:
    file.seek(0)
    while chunk := file.read(MIB):
        if file.tell() > size:
            break
        yield chunk
        on_progress(file.tell() / size)
    if file.tell() != size:  # the request breaks off, and the server stores none of it
        raise InvalidInput("the file changed while it was being sent; send it again once it is complete")
