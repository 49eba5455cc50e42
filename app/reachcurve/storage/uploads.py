"""The answers given to uploads that carried an Idempotency-Key."""

from typing import Any

from sqlalchemy import Connection, insert, select, update

from reachcurve.storage.database import now
from reachcurve.storage.tables import uploads

ERASED = b""  # in place of a fingerprint


def find(connection: Connection, dataset_id: int, key: str) -> tuple[bytes, dict[str, Any]] | None:
    c = uploads.c
    query = select(c.fingerprint, c.answer).where(c.dataset_id == dataset_id, c.idempotency_key == key)
    row = connection.execute(query).first()
    return (row.fingerprint, row.answer) if row else None


def add(connection: Connection, dataset_id: int, key: str, fingerprint: bytes, answer: dict[str, Any]) -> None:
    values = {"idempotency_key": key, "fingerprint": fingerprint, "answer": answer, "created_at": now(connection)}
    connection.execute(insert(uploads).values(dataset_id=dataset_id, **values))


def forget_contents(connection: Connection, dataset_id: int) -> None:
    """Erase the hashes of what was uploaded, and the warnings, which quote ids. The keys stay, to stop a late retry."""
    c = uploads.c
    whole = (c.dataset_id == dataset_id) & (c.fingerprint != ERASED)
    for key, answer in connection.execute(select(c.idempotency_key, c.answer).where(whole)).all():
        if answer["warnings"]:
            connection.execute(
                update(uploads).where(whole, c.idempotency_key == key).values(answer=answer | {"warnings": []})
            )
    connection.execute(update(uploads).where(whole).values(fingerprint=ERASED))
