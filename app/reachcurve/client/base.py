"""What all of a client's methods share: one server, one data set, and the ways to ask, send and save."""

import inspect
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any, Literal, Self, TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from reachcurve.client.bodies import Body, OnProgress, chunks, unwatched
from reachcurve.client.transport import Transport
from reachcurve.errors import InvalidInput
from reachcurve.schemas.cascades import DatasetOut
from reachcurve.schemas.fields import DEFAULT_DATASET
from reachcurve.schemas.flat import bare
from reachcurve.validation import Shape

FilePath = str | os.PathLike[str]
When = float | str
Library = Literal["pandas", "polars"]
Params = Mapping[str, Any]
Method = TypeVar("Method", bound=Callable[..., Any])

_SLOWEST_BYTES_A_SECOND = 100_000  # at which a server reads and stores an upload


class _Health(BaseModel):
    status: Literal["ok"]


class Base:
    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        api_key: str | None = None,
        dataset: str = DEFAULT_DATASET,
        timeout: float = 60,
        retries: int = 3,
    ) -> None:
        self._transport, self._dataset = Transport(url, api_key, timeout, retries), dataset

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def check_health(self, *, ready: bool = True) -> None:
        """Raises Unavailable unless the server can do its work or, with `ready=False`, at least answers."""
        self._transport.ask(_Health, "GET", "/readyz" if ready else "/healthz", {})

    def dataset(self) -> DatasetOut:
        return self._transport.ask(DatasetOut, "GET", f"/datasets/{segment(self._dataset)}", {})

    def _ask(self, shape: type[Shape], method: str, path: str, params: Params | None = None, **how: Any) -> Shape:
        return self._transport.ask(shape, method, path, {"dataset": self._dataset, **(params or {})}, **how)

    def _delete(self, path: str) -> None:
        """It is not sent twice: after a lost answer, the second would say that there was nothing to delete."""
        self._transport.send("DELETE", path, {"dataset": self._dataset}, repeatable=False)

    def _pages(self, shape: type[Shape], path: str, params: Params | None = None) -> Iterator[Shape]:
        cursor = None
        while True:
            yield (page := self._ask(shape, "GET", path, {**(params or {}), "cursor": cursor}))
            if (cursor := vars(page)["next_cursor"]) is None:
                return

    def _send(
        self,
        shape: type[Shape],
        path: str,
        body: Body,
        params: Params,
        key: str | None = None,
        on_progress: OnProgress = unwatched,
    ) -> Shape:
        if key is not None and not (key.isascii() and key.isprintable() and key and key == key.strip()):
            raise InvalidInput(
                "idempotency_key must be printable ASCII, with no space at either end", field="idempotency_key"
            )
        size = body.file.seek(0, os.SEEK_END)
        headers = {
            "Content-Type": body.media_type,
            "Content-Length": str(size),
            "Content-Encoding": "gzip" if body.gzipped else "identity",
            **({"Idempotency-Key": key} if key else {}),
        }
        return self._ask(
            shape,
            "POST",
            path,
            params,
            body=lambda: chunks(body.file, size, on_progress),
            headers=headers,
            extra_seconds=size * body.inflation / _SLOWEST_BYTES_A_SECOND,
        )

    @contextmanager
    def _downloaded(self, route: str, **params: Any) -> Iterator[IO[bytes]]:
        with tempfile.TemporaryFile() as file:
            self._transport.send("GET", route, {"dataset": self._dataset, **params}, into=file)
            file.seek(0)
            yield file

    def _save(self, path: FilePath, route: str, **params: Any) -> None:
        """The file is not touched until all has come, so a part is never taken for the whole."""
        with self._downloaded(route, **params) as whole, open(path, "wb") as file:
            shutil.copyfileobj(whole, file)


def takes(shape: type[BaseModel]) -> Callable[[Method], Method]:
    """Shows a method's `**` as the fields of its request, for `help()` and for completion in notebooks."""

    def declare(method: Method) -> Method:
        signature = inspect.signature(method)
        own = {name: each for name, each in signature.parameters.items() if each.kind is not each.VAR_KEYWORD}
        added = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=bare(field.annotation)
            )
            for name, field in shape.model_fields.items()
            if name not in own
        ]
        method.__signature__ = signature.replace(parameters=[*own.values(), *added])  # type: ignore[attr-defined]
        return method

    return declare


def segment(name: str | int) -> str:
    if name == "":
        raise InvalidInput("an id, or the name of a data set, cannot be empty")
    return quote(str(name), safe="", errors="replace").replace(".", "%2E")  # or `..` would climb the path
