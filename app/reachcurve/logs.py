"""Logs as one JSON object a line, each with the request that caused it."""

import json
import logging
import time
from contextvars import ContextVar
from functools import lru_cache

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
job_id: ContextVar[str | None] = ContextVar("job_id", default=None)

_to_json = json.JSONEncoder(check_circular=False).encode


def fields(**values: object) -> dict[str, object]:
    """For a logging call's `extra`: more keys in its line."""
    return {"fields": values}


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": f"{_second(int(record.created))}.{int(record.msecs):03}+00:00",
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
        }
        for variable in (request_id, job_id):
            if value := variable.get():
                line[variable.name] = value
        line |= getattr(record, "fields", {})
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return _to_json(line)


@lru_cache(1)
def _second(since_1970: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(since_1970))


def configure(level: str) -> None:
    """To standard error. Libraries say only what is wrong: their chatter can hold addresses with passwords."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    handler.setLevel(level.upper())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("reachcurve").setLevel(level.upper())
    logging.logThreads = logging.logMultiprocessing = False  # no line has them
    logging.captureWarnings(True)
