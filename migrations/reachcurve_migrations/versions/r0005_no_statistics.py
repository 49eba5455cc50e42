"""PostgreSQL's statistics keep samples of a column's values, which outlive an erasure. Take none of users' data."""

from alembic import op

revision = "0005"
down_revision = "0004"

_TEXT, _BYTEWISE = "text", 'text COLLATE "C"'
_COLUMNS = {
    "datasets": {"name": _BYTEWISE},
    "cascades": {
        "id": _BYTEWISE,
        **dict.fromkeys(("sources", "reached", "start", "amounts", "delays"), _TEXT),
        **dict.fromkeys(("digest", "events", "counts", "event_values"), "bytea"),
    },
    "sources": {"source": _BYTEWISE, "folded": _TEXT},
    "source_attributes": {"source": _BYTEWISE, "attributes": _TEXT},
    "uploads": {"idempotency_key": _BYTEWISE, "fingerprint": "bytea"},
    "jobs": {"error": _TEXT},
    "models": {"fingerprint": _TEXT},
    "model_weights": {"npz": "bytea"},
}


def upgrade() -> None:
    if op.get_bind().dialect.name != "postgresql":
        return
    for table, columns in _COLUMNS.items():
        for name, kind in columns.items():
            # Giving a column the type that it has rewrites no row, and is an owner's only way to drop its samples.
            op.execute(f"ALTER TABLE {table} ALTER {name} TYPE {kind}, ALTER {name} SET STATISTICS 0")
