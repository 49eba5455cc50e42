"""Spend for each period, and earlier states of a cascade that share their first events with the next."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("cascades", sa.Column("period_amounts", sa.Text))
    op.add_column("cascades", sa.Column("shared", sa.Integer))
    op.add_column("cascades", sa.Column("successor", sa.BigInteger))
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE cascades ALTER period_amounts SET STATISTICS 0")
