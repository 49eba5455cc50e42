"""Each data set's rule for retraining, and the webhooks that are still to be delivered."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "retraining_rules",
        sa.Column("dataset_id", sa.BigInteger, nullable=False),
        sa.Column("rule", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("dataset_id", name="pk_retraining_rules"),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name="fk_retraining_rules_dataset_id", ondelete="CASCADE"
        ),
    )
    op.create_table(
        "webhooks",
        sa.Column("serial", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("serial", name="pk_webhooks"),
        sqlite_autoincrement=True,
    )
