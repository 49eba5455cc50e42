"""The schema. A change here needs a migration; a test compares the two."""

from datetime import UTC, datetime
from fractions import Fraction
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    and_,
    cast,
    false,
    func,
    literal,
    or_,
    text,
)

from reachcurve.cascade import FIELDS

COLUMN_OF = {name: name for name in FIELDS} | {"window": "watched_for", "values": "event_values"}  # words of SQL


class UtcTime(TypeDecorator[datetime]):
    """SQLite drops the zone, and PostgreSQL answers in the session's."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Exact(TypeDecorator[Fraction]):
    """A running sum of fractions. In floating point, adding a count and taking it out again would leave a rest."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Fraction | None, dialect: Dialect) -> str:
        return str(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Fraction:
        return Fraction(value or 0)


_SERIAL = BigInteger().with_variant(Integer, "sqlite")
_BYTEWISE = Text().with_variant(Text(collation="C"), "postgresql")  # sorts as SQLite does

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    }
)


def _dataset_id(primary_key: bool = False) -> Column[int]:
    owner = ForeignKey("datasets.id", ondelete="CASCADE")
    return Column("dataset_id", BigInteger, owner, nullable=False, primary_key=primary_key)


def _column_of(name: str) -> Column[Any]:
    """For a field of a cascade, as `Records.encoded` has it."""
    field = FIELDS[name]
    kind = {"cascade": Double, "event": LargeBinary}.get(field.per, Text) if field.numeric else Text
    return Column(COLUMN_OF[name], kind, nullable=name not in ("sources", "events"))


datasets = Table(
    "datasets",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    Column("name", _BYTEWISE, nullable=False, unique=True),
    Column("time_unit", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("cascades", BigInteger, nullable=False),
    Column("events", BigInteger, nullable=False),  # of the cascades without counts
    Column("sources", BigInteger, nullable=False),
    Column("arrivals", BigInteger, nullable=False),  # cascades that ever came under a new id
    Column("last_version", Integer, nullable=False),
    Column("promoted_version", Integer),
    Column("created_at", UtcTime, nullable=False),
    Column("counted_events", Exact, nullable=False, server_default="0"),  # the sum of all counts
    Column("named_events", BigInteger, nullable=False, server_default="0"),
    Column("unit_is_open", Boolean, nullable=False, server_default=false()),  # until the first cascade sets time_unit
    Column("pruned_before", BigInteger, nullable=False, server_default="0"),  # earlier revisions: only the versions'
    Column("cascades_with", JSON, nullable=False, server_default="{}"),  # how many have each field; "controls" too
    Column("attribute_kinds", JSON, nullable=False, server_default="{}"),  # {name: {"number" or "text": sources}}
    sqlite_autoincrement=True,
)

# Only an erasure changes what a row says of its cascade, so a past revision can be read back in as many pieces as
# needed. The same holds for `source_attributes`.
cascades = Table(
    "cascades",
    metadata,
    Column("dataset_id", BigInteger, primary_key=True),  # no foreign key: its check costs as much as storing the row
    Column("serial", BigInteger, primary_key=True),  # counts from 1 in each data set
    Column("id", _BYTEWISE, nullable=False),
    Column("added_in", BigInteger, nullable=False),
    Column("removed_in", BigInteger),
    Column("digest", LargeBinary, nullable=False),
    *map(_column_of, FIELDS),
    Column("n_events", Integer, nullable=False),
    Column("total_count", Double),  # the sum of `counts`
    Column("n_unnamed", Integer),  # the nulls in `reached`; null is 0
    Column("shared", Integer),  # of an earlier state, the first events that only its `successor` holds: see tails.py
    Column("successor", BigInteger),
    Index(
        "ix_cascades_current",
        "dataset_id",
        "id",
        unique=True,
        postgresql_where=text("removed_in IS NULL"),
        sqlite_where=text("removed_in IS NULL"),
    ),
)

sources = Table(
    "sources",
    metadata,
    _dataset_id(primary_key=True),
    Column("source", _BYTEWISE, primary_key=True),
    Column("folded", Text, nullable=False),  # for search: the two databases fold case differently
    Column("cascades", BigInteger, nullable=False),
)

source_attributes = Table(
    "source_attributes",
    metadata,
    _dataset_id(primary_key=True),
    Column("source", _BYTEWISE, primary_key=True),
    Column("added_in", BigInteger, primary_key=True),
    Column("removed_in", BigInteger),
    Column("attributes", Text, nullable=False),  # a JSON object
)

uploads = Table(
    "uploads",
    metadata,
    _dataset_id(primary_key=True),
    Column("idempotency_key", _BYTEWISE, primary_key=True),
    Column("fingerprint", LargeBinary, nullable=False),
    Column("answer", JSON, nullable=False),
    Column("created_at", UtcTime, nullable=False),
)

layouts = Table("layouts", metadata, _dataset_id(primary_key=True), Column("remembered", JSON, nullable=False))

retraining_rules = Table(
    "retraining_rules", metadata, _dataset_id(primary_key=True), Column("rule", JSON, nullable=False)
)

# They outlast their data set, as each is to be delivered at least once.
webhooks = Table(
    "webhooks",
    metadata,
    Column("serial", _SERIAL, primary_key=True),
    Column("id", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("due_at", UtcTime, nullable=False),
    sqlite_autoincrement=True,
)

jobs = Table(
    "jobs",
    metadata,
    Column("serial", _SERIAL, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    _dataset_id(),
    Column("revision", BigInteger, nullable=False),
    Column("settings", JSON, nullable=False),
    Column("arrivals", BigInteger, nullable=False),  # its data set's, when it was queued
    Column("retraining", JSON),
    Column("state", Text, nullable=False),
    Column("progress", Double, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("lost_attempts", Integer, nullable=False),  # leases that ran out; a job that was handed back lost none
    Column("request_id", Text),
    Column("due_at", UtcTime, nullable=False),  # running: the end of the lease; queued: when to wake a runner again
    Column("model_version", Integer),
    Column("error", Text),
    Column("created_at", UtcTime, nullable=False),
    Column("started_at", UtcTime),
    Column("finished_at", UtcTime),
    Column("kind", Text, nullable=False, server_default="training"),
    Column("backtest", JSON),  # what a backtest was asked, and its chief figures
    Column("result", JSON),  # all of a backtest's figures; too large to read with a list of jobs
    Index("ix_jobs_in_order", "dataset_id", "serial"),
    Index("ix_jobs_due", "state", "due_at"),
    sqlite_autoincrement=True,
)

models = Table(
    "models",
    metadata,
    Column("id", Text, primary_key=True),
    _dataset_id(),
    Column("version", Integer, nullable=False),
    Column("job_id", Text, nullable=False, unique=True),
    Column("revision", BigInteger, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("settings", JSON, nullable=False),
    Column("report", JSON, nullable=False),
    Column("reachcurve_version", Text, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    UniqueConstraint("dataset_id", "version"),
)

model_weights = Table(
    "model_weights",
    metadata,
    Column("model_id", Text, ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
    Column("npz", LargeBinary, nullable=False),
)


def in_revision(table: Table, dataset_id: int, revision: int) -> ColumnElement[bool]:
    """For `cascades` and `source_attributes`."""
    c = table.c
    return and_(
        c.dataset_id == dataset_id, c.added_in <= revision, or_(c.removed_in.is_(None), c.removed_in > revision)
    )


def byte_length(connection: Connection, *columns: ColumnElement[Any]) -> ColumnElement[int]:
    """Of these columns together. PostgreSQL knows it without reading a long value."""
    total: ColumnElement[int] = literal(0, BigInteger)
    for column in columns:
        is_sqlite = connection.dialect.name == "sqlite"
        total += func.coalesce(func.length(cast(column, LargeBinary)) if is_sqlite else func.octet_length(column), 0)
    return total
