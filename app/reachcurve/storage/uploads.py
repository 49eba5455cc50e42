"""The answers given to uploads that carried an Idempotency-Key."""

import hashlib
from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, insert, select, update

from reachcurve.storage.database import now
from reachcurve.storage.tables import uploads

ERASED = b""  # in place of a fingerprint
_HASH_MARK = "\n"  # which no header can hold
_QUOTING: dict[str, Any] = {"warnings": [], "layout": None, "unused_columns": None}  # may hold ids


def find(connection: Connection, dataset_id: int, key: str) -> tuple[bytes, dict[str, Any]] | None:
    c = uploads.c
    query = select(c.fingerprint, c.answer).where(
        c.dataset_id == dataset_id, c.idempotency_key.in_([key, _hashed(key)])
    )
    row = connection.execute(query).first()
    return (row.fingerprint, row.answer) if row else None


def add(connection: Connection, dataset_id: int, key: str, fingerprint: bytes, answer: dict[str, Any]) -> None:
    values = {"idempotency_key": key, "fingerprint": fingerprint, "answer": answer, "created_at": now(connection)}
    connection.execute(insert(uploads).values(dataset_id=dataset_id, **values))


def forget_contents(connection: Connection, dataset_id: int, mentions: Callable[[Any], bool], of_all: bool) -> None:
    """Erase the hash of what was uploaded, and all that the answer quotes: `of_all`, or of those that mention someone.

    The keys stay, to stop a late retry. One that mentions someone stays only as its hash.
    """
    c = uploads.c
    mine = c.dataset_id == dataset_id
    for key, answer in connection.execute(select(c.idempotency_key, c.answer).where(mine)).all():
        changes: dict[str, Any] = {}
        quoting = {name: answer[name] for name in _QUOTING if answer.get(name)}
        if quoting and (of_all or mentions(quoting)):
            changes["answer"] = answer | {name: _QUOTING[name] for name in quoting}
        if not key.startswith(_HASH_MARK) and mentions(key):
            changes["idempotency_key"] = _hashed(key)
        if changes:
            one = update(uploads).where(mine, c.idempotency_key == key)
            connection.execute(one.values(fingerprint=ERASED, **changes))
    if of_all:
        connection.execute(update(uploads).where(mine, c.fingerprint != ERASED).values(fingerprint=ERASED))


def _hashed(key: str) -> str:
    return _HASH_MARK + hashlib.sha256(key.encode()).hexdigest()
