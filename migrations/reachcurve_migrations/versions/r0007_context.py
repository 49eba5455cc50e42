"""A cascade's context, region and size."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("cascades", sa.Column("context", sa.Text))
    op.add_column("cascades", sa.Column("region", sa.Text))
    op.add_column("cascades", sa.Column("size", sa.Double))
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE cascades ALTER context SET STATISTICS 0, ALTER region SET STATISTICS 0")
