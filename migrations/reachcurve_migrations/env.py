"""Runs on the connection that reachcurve.storage.schema.migrate hands over, inside its lock and transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True, transactional_ddl=True)
context.run_migrations()
