"""Announcements that are still to be delivered."""

import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, func, insert, select, update

from reachcurve.storage.database import now
from reachcurve.storage.tables import webhooks


@dataclass(frozen=True)
class Message:
    serial: int
    id: str
    body: str
    failures: int
    due_at: datetime


def add(connection: Connection, body: str) -> None:
    id = f"msg_{uuid.uuid4().hex}"
    connection.execute(insert(webhooks).values(id=id, body=body, failures=0, due_at=now(connection)))


def oldest_due(connection: Connection) -> Message | None:
    due = select(webhooks).where(webhooks.c.due_at <= now(connection))
    row = connection.execute(due.order_by(webhooks.c.serial).limit(1)).first()
    return Message(*row) if row else None


def claim(connection: Connection, message: Message, lease: timedelta) -> bool:
    """False if another process got here first. If this one dies, the message is due again after the lease."""
    moment = now(connection)
    still_due = update(webhooks).where(webhooks.c.serial == message.serial, webhooks.c.due_at <= moment)
    return connection.execute(still_due.values(due_at=moment + lease)).rowcount > 0


def postpone(connection: Connection, message: Message, by: timedelta) -> None:
    failed = update(webhooks).where(webhooks.c.serial == message.serial)
    connection.execute(failed.values(failures=webhooks.c.failures + 1, due_at=now(connection) + by))


def remove(connection: Connection, message: Message) -> None:
    connection.execute(delete(webhooks).where(webhooks.c.serial == message.serial))


def count(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(webhooks)).scalar_one()
