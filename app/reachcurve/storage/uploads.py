"""The answers given to uploads that carried an Idempotency-Key."""

from typing import Any

from sqlalchemy import Connection, insert, select

from reachcurve.storage.database import now
from reachcurve.storage.tables import uploads


def find(connection: Connection, dataset_id: int, key: str) -> tuple[bytes, dict[str, Any]] | None:
    c = uploads.c
    query = select(c.fingerprint, c.answer).where(c.dataset_id == dataset_id, c.idempotency_key == key)
    row = connection.execute(query).first()
    return (row.fingerprint, row.answer) if row else None


def add(connection: Connection, dataset_id: int, key: str, fingerprint: bytes, answer: dict[str, Any]) -> None:
    values = {"idempotency_key": key, "fingerprint": fingerprint, "answer": answer, "created_at": now(connection)}
    connection.execute(insert(uploads).values(dataset_id=dataset_id, **values))
