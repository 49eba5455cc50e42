"""Counts, values, amounts and delays of cascades; attributes of sources; the totals that go with them.

No row of `cascades` is rewritten: its new columns are null for all that the first schema could hold.
"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

BYTEWISE = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("cascades", sa.Column("counts", sa.LargeBinary))
    op.add_column("cascades", sa.Column("event_values", sa.LargeBinary))
    op.add_column("cascades", sa.Column("amounts", sa.Text))
    op.add_column("cascades", sa.Column("delays", sa.Text))
    op.add_column("cascades", sa.Column("total_count", sa.Double))
    op.add_column("cascades", sa.Column("n_unnamed", sa.Integer))

    op.add_column("datasets", sa.Column("counted_events", sa.Text, nullable=False, server_default="0"))
    op.add_column("datasets", sa.Column("named_events", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("datasets", sa.Column("unit_is_open", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("datasets", sa.Column("pruned_before", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("datasets", sa.Column("cascades_with", sa.JSON, nullable=False, server_default="{}"))
    op.add_column("datasets", sa.Column("attribute_kinds", sa.JSON, nullable=False, server_default="{}"))
    _count_what_is_stored()

    owner = sa.ForeignKey("datasets.id", ondelete="CASCADE", name="fk_source_attributes_dataset_id")
    op.create_table(
        "source_attributes",
        sa.Column("dataset_id", sa.BigInteger, owner, nullable=False),
        sa.Column("source", BYTEWISE, nullable=False),
        sa.Column("added_in", sa.BigInteger, nullable=False),
        sa.Column("removed_in", sa.BigInteger),
        sa.Column("attributes", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("dataset_id", "source", "added_in", name="pk_source_attributes"),
    )


def _count_what_is_stored() -> None:
    datasets = sa.table("datasets", sa.column("id"), sa.column("named_events"), sa.column("cascades_with", sa.JSON))
    totals = sa.text(
        "SELECT dataset_id, count(start), count(reached), sum(CASE WHEN reached IS NULL THEN 0 ELSE n_events END) "
        "FROM cascades WHERE removed_in IS NULL GROUP BY dataset_id"
    )
    for id, dated, with_reached, named in op.get_bind().execute(totals).all():
        values = {"named_events": named, "cascades_with": {"start": dated, "reached": with_reached}}
        op.get_bind().execute(datasets.update().where(datasets.c.id == id).values(values))
