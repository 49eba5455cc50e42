"""Data sets, cascades, sources, uploads, jobs and models."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")
BYTEWISE = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
TIME = sa.DateTime(timezone=True)


def dataset_id(table: str) -> sa.Column[int]:
    owner = sa.ForeignKey("datasets.id", ondelete="CASCADE", name=f"fk_{table}_dataset_id")
    return sa.Column("dataset_id", sa.BigInteger, owner, nullable=False)


def upgrade() -> None:
    op.create_table(
        "datasets",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("name", BYTEWISE, nullable=False),
        sa.Column("time_unit", sa.Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("cascades", sa.BigInteger, nullable=False),
        sa.Column("events", sa.BigInteger, nullable=False),
        sa.Column("sources", sa.BigInteger, nullable=False),
        sa.Column("arrivals", sa.BigInteger, nullable=False),
        sa.Column("last_version", sa.Integer, nullable=False),
        sa.Column("promoted_version", sa.Integer),
        sa.Column("created_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_datasets"),
        sa.UniqueConstraint("name", name="uq_datasets_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "cascades",
        sa.Column("dataset_id", sa.BigInteger, nullable=False),
        sa.Column("serial", sa.BigInteger, nullable=False),
        sa.Column("id", BYTEWISE, nullable=False),
        sa.Column("added_in", sa.BigInteger, nullable=False),
        sa.Column("removed_in", sa.BigInteger),
        sa.Column("sources", sa.Text, nullable=False),
        sa.Column("events", sa.LargeBinary, nullable=False),
        sa.Column("n_events", sa.Integer, nullable=False),
        sa.Column("watched_for", sa.Double),
        sa.Column("start", sa.Text),
        sa.Column("reached", sa.Text),
        sa.Column("digest", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("dataset_id", "serial", name="pk_cascades"),
    )
    current = sa.text("removed_in IS NULL")
    op.create_index(
        "ix_cascades_current",
        "cascades",
        ["dataset_id", "id"],
        unique=True,
        postgresql_where=current,
        sqlite_where=current,
    )
    op.create_table(
        "sources",
        dataset_id("sources"),
        sa.Column("source", BYTEWISE, nullable=False),
        sa.Column("folded", sa.Text, nullable=False),
        sa.Column("cascades", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("dataset_id", "source", name="pk_sources"),
    )
    op.create_table(
        "uploads",
        dataset_id("uploads"),
        sa.Column("idempotency_key", BYTEWISE, nullable=False),
        sa.Column("fingerprint", sa.LargeBinary, nullable=False),
        sa.Column("answer", sa.JSON, nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("dataset_id", "idempotency_key", name="pk_uploads"),
    )
    op.create_table(
        "jobs",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        dataset_id("jobs"),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("arrivals", sa.BigInteger, nullable=False),
        sa.Column("retraining", sa.JSON),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("lost_attempts", sa.Integer, nullable=False),
        sa.Column("request_id", sa.Text),
        sa.Column("due_at", TIME, nullable=False),
        sa.Column("model_version", sa.Integer),
        sa.Column("error", sa.Text),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("started_at", TIME),
        sa.Column("finished_at", TIME),
        sa.PrimaryKeyConstraint("serial", name="pk_jobs"),
        sa.UniqueConstraint("id", name="uq_jobs_id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_jobs_in_order", "jobs", ["dataset_id", "serial"])
    op.create_index("ix_jobs_due", "jobs", ["state", "due_at"])
    op.create_table(
        "models",
        sa.Column("id", sa.Text, nullable=False),
        dataset_id("models"),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("job_id", sa.Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("report", sa.JSON, nullable=False),
        sa.Column("reachcurve_version", sa.Text, nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_models"),
        sa.UniqueConstraint("job_id", name="uq_models_job_id"),
        sa.UniqueConstraint("dataset_id", "version", name="uq_models_dataset_id_version"),
    )
    model = sa.ForeignKey("models.id", ondelete="CASCADE", name="fk_model_weights_model_id")
    op.create_table(
        "model_weights",
        sa.Column("model_id", sa.Text, model, nullable=False),
        sa.Column("npz", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("model_id", name="pk_model_weights"),
    )
