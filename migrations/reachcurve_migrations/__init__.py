"""Alembic migrations, run by `reachcurve migrate`."""
