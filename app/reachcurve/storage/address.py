"""From REACHCURVE_DATABASE_URL to what the driver is given. No message shows the URL, which may hold a password."""

import re

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from reachcurve.errors import InvalidInput

_ONLY_LIBPQ = re.compile(r"(?:[^@/]*@)?[^@/?]*[,%][^@/?]*(?:[/?][^@]*)?")  # several hosts, or a socket's folder
_FORM = "is not of the form postgresql://user:password@host:port/database"


def postgresql_url(text: str) -> URL:
    rest = text.partition("://")[2]
    try:
        if _ONLY_LIBPQ.fullmatch(rest):
            address, _, query = rest.partition("?")
            named = {name: str(value) for name, value in conninfo_to_dict(f"postgresql://{address}").items()}
            url = URL.create("postgresql+psycopg", query=named).update_query_string(query)
        else:
            url = make_url(f"postgresql+psycopg://{rest}")
    except (ValueError, ArgumentError, psycopg.ProgrammingError):
        raise InvalidInput(f"REACHCURVE_DATABASE_URL {_FORM}") from None
    url = url.difference_update_query(["pgbouncer"])  # hosts add it for other drivers; a pooler needs nothing here
    known = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
    if unknown := sorted(url.query.keys() - known - {"prepare_threshold"}):
        raise InvalidInput(f"REACHCURVE_DATABASE_URL has {', '.join(unknown)}, which libpq does not take; remove it")
    hosts = url.normalized_query.get("host", ())
    if len(hosts) > 1 or any("," in host for host in hosts):  # or the first that answers is used, even a standby
        url = url.update_query_dict({"target_session_attrs": "read-write", **url.query})
    return url
