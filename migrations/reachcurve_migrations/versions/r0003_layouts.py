"""The layouts by which a data set's tables were read."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "layouts",
        sa.Column("dataset_id", sa.BigInteger, nullable=False),
        sa.Column("remembered", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("dataset_id", name="pk_layouts"),
        sa.ForeignKeyConstraint(["dataset_id"], ["datasets.id"], name="fk_layouts_dataset_id", ondelete="CASCADE"),
    )
