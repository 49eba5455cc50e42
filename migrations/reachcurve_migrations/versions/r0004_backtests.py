"""Backtests, which are jobs of a second kind. Every job so far trained a version."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("kind", sa.Text, nullable=False, server_default="training"))
    op.add_column("jobs", sa.Column("backtest", sa.JSON))
    op.add_column("jobs", sa.Column("result", sa.JSON))
