"""A database that answers, but refuses: it is full or read-only, or was not set up for this service."""

import errno
import sqlite3

from psycopg import errors as postgresql

from reachcurve.errors import InvalidInput, ReachcurveError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Refused(ReachcurveError):
    """Not the request's fault: it will work once the server is mended."""

    code = "database_unavailable"


def full() -> Refused:
    return Refused("the database's disk is full, so nothing was stored; give it more room", code="disk_full")


def read_only() -> Refused:
    detail = "the database is read-only, so nothing was stored; try again after its failover, or make it writable"
    return Refused(detail, code="database_read_only")


def explained(error: BaseException) -> ReachcurveError | None:
    """A driver's error in plain words, if it is one of these."""
    sqlite_code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # the rest only tells its cause apart
    if isinstance(error, postgresql.DiskFull) or sqlite_code == sqlite3.SQLITE_FULL:
        return full()
    if isinstance(error, postgresql.ReadOnlySqlTransaction) or sqlite_code == sqlite3.SQLITE_READONLY:
        return read_only()
    if isinstance(error, postgresql.IdleInTransactionSessionTimeout):
        return Refused("the database is unavailable: it ended a transaction that stood still; try again")
    if isinstance(error, postgresql.QueryCanceled | postgresql.LockNotAvailable):
        return Refused(
            f"the database ended a statement ({error.diag.message_primary}), so nothing was stored. If it has a "
            "statement_timeout or a lock_timeout, raise that for this service: large uploads and reads take minutes",
            code="database_timeout",
        )
    if isinstance(error, postgresql.InsufficientPrivilege):
        return Refused(
            f"the database refuses this user ({error.diag.message_primary}). Run `reachcurve migrate` as the "
            "database's owner; other users need SELECT, INSERT, UPDATE and DELETE on its tables, and its sequences"
        )
    if isinstance(error, postgresql.UntranslatableCharacter):
        return InvalidInput(
            "an id or a name has a letter that this database's encoding lacks; "
            "move the data to a database created with ENCODING 'UTF8'",
            code="database_encoding",
        )
    return None
