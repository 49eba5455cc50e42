"""A copy of the SQLite database that is itself a data folder."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from reachcurve.errors import Conflict, InvalidInput, NotFound, ReachcurveError
from reachcurve.settings import Settings
from reachcurve.storage.database import SQLITE_FILE


def back_up(settings: Settings, folder: Path) -> None:
    """Copying the file instead would miss the commits that are still in its write-ahead log."""
    if settings.database_url:
        raise InvalidInput("REACHCURVE_DATABASE_URL is set, and this command copies SQLite; for PostgreSQL use pg_dump")
    source = (settings.data_dir / SQLITE_FILE).resolve()
    if not source.is_file():
        raise NotFound(f"there is no database in {source.parent}; name the served folder with --data-dir")
    if folder.exists():
        raise Conflict(f"{folder} already exists; name a new folder")
    folder.mkdir(parents=True)
    unfinished = folder.resolve() / "unfinished"  # so that a copy that was cut short never passes for a backup
    try:
        with closing(sqlite3.connect(source, timeout=30)) as live, closing(sqlite3.connect(unfinished)) as copy:
            live.backup(copy)
            (verdict,) = copy.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise sqlite3.DatabaseError(verdict)
    except sqlite3.Error as error:
        shutil.rmtree(folder)
        raise ReachcurveError(f"no backup was made of {source}: {error}") from None
    unfinished.rename(folder / SQLITE_FILE)
