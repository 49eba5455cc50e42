"""A write that comes again under its Idempotency-Key gets its first answer. Call both under the data set's lock."""

from contextlib import suppress
from typing import TypeVar

from pydantic import ValidationError
from sqlalchemy import Connection

from reachcurve.errors import InvalidInput
from reachcurve.notices import Notice, quote
from reachcurve.schemas.cascades import AppendResult, UploadResult
from reachcurve.storage import uploads

Answer = TypeVar("Answer", UploadResult, AppendResult)

_BEFORE_ERASURE = Notice(
    "key_before_erasure",
    "This Idempotency-Key was used before an erasure, which also erased the record of what came with it. Nothing was "
    "stored now, and this is the first answer. If this is another upload, send it with a key of its own.",
)


def first_answer(
    connection: Connection, dataset_id: int, key: str | None, fingerprint: bytes, shape: type[Answer]
) -> Answer | None:
    if key is None or (found := uploads.find(connection, dataset_id, key)) is None:
        return None
    first_fingerprint, answer = found
    if first_fingerprint == fingerprint:
        return shape.model_validate(answer)
    if first_fingerprint == uploads.ERASED:
        with suppress(ValidationError):  # the answer of another route
            return shape.model_validate(answer | {"warnings": [_BEFORE_ERASURE]})
    raise InvalidInput(f"Idempotency-Key {quote(key)} was used for another upload; give each upload its own key")


def remember(connection: Connection, dataset_id: int, key: str | None, fingerprint: bytes, answer: Answer) -> Answer:
    if key is not None:
        uploads.add(connection, dataset_id, key, fingerprint, answer.model_dump(mode="json"))
    return answer
