"""The schema. A change here needs a migration; a test compares the two."""

from datetime import UTC, datetime

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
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
    text,
)


class UtcTime(TypeDecorator[datetime]):
    """SQLite drops the zone, and PostgreSQL answers in the session's."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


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


datasets = Table(
    "datasets",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    Column("name", _BYTEWISE, nullable=False, unique=True),
    Column("time_unit", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("cascades", BigInteger, nullable=False),
    Column("events", BigInteger, nullable=False),
    Column("sources", BigInteger, nullable=False),
    Column("arrivals", BigInteger, nullable=False),  # cascades that ever came under a new id
    Column("last_version", Integer, nullable=False),
    Column("promoted_version", Integer),
    Column("created_at", UtcTime, nullable=False),
    sqlite_autoincrement=True,
)

# A row is never changed but for `removed_in`, so every past revision can be read back, in as many pieces as needed.
cascades = Table(
    "cascades",
    metadata,
    Column("dataset_id", BigInteger, primary_key=True),  # no foreign key: its check costs as much as storing the row
    Column("serial", BigInteger, primary_key=True),  # counts from 1 in each data set
    Column("id", _BYTEWISE, nullable=False),
    Column("added_in", BigInteger, nullable=False),
    Column("removed_in", BigInteger),
    Column("sources", Text, nullable=False),  # a JSON list
    Column("events", LargeBinary, nullable=False),  # little-endian float64
    Column("n_events", Integer, nullable=False),
    Column("watched_for", Double),
    Column("start", Text),
    Column("reached", Text),  # a JSON list
    Column("digest", LargeBinary, nullable=False),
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

uploads = Table(
    "uploads",
    metadata,
    _dataset_id(primary_key=True),
    Column("idempotency_key", _BYTEWISE, primary_key=True),
    Column("fingerprint", LargeBinary, nullable=False),
    Column("answer", JSON, nullable=False),
    Column("created_at", UtcTime, nullable=False),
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
