"""What the server and the worker do before they take work."""

import logging
from contextlib import closing

from reachcurve.settings import Settings
from reachcurve.storage.database import UNAVAILABLE, Database
from reachcurve.storage.schema import check_schema, encoding, migrate

logger = logging.getLogger(__name__)


def prepare_database(settings: Settings) -> None:
    """Migrate SQLite. PostgreSQL is shared, so it is only checked; and if it is down, it may yet come up."""
    with closing(Database(settings)) as database:
        if not settings.database_url:
            migrate(database)
            return
        try:
            check_schema(database)
            _warn_of_encoding(database)
        except UNAVAILABLE as error:
            logger.warning("starting without the database: %s", getattr(error, "orig", error))


def _warn_of_encoding(database: Database) -> None:
    if (name := encoding(database)) not in ("UTF8", "SQL_ASCII"):  # the second stores bytes as they come
        logger.warning("the database's encoding is %s, not UTF8, so ids with other letters will be refused", name)
