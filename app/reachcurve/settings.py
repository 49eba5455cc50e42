"""Settings, from REACHCURVE_* environment variables. docs/operations.md describes each."""

import base64
import re
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import parse_qs

from pydantic import AnyHttpUrl, BeforeValidator, Field, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from reachcurve.schemas.retraining import FEWEST_NEW_CASCADES

READ_ONLY = "read:"
PREFIX = r"(?:/[\w~-][\w.~-]*)+/?"  # of a path; nothing in it needs escaping in a page or a header

_KEY = re.compile(r"[!-9;-~]+")  # printable ASCII but the colon, so that a mistyped prefix cannot make a full key
_HOST = re.compile(r"(?:https?://)?(\*|[\w.-]+|\[[0-9a-f:.]+\])(?::\d+)?/?", re.ASCII)


def _split(given: object) -> object:
    if not isinstance(given, str):
        return given
    if not (entries := [entry.strip() for entry in given.split(",") if entry.strip()]):
        raise ValueError("is set, but lists nothing; give entries between commas, or unset it")
    return entries


def _signing_keys(secrets: str) -> list[bytes]:
    return [base64.b64decode(each.strip().removeprefix("whsec_"), validate=True) for each in secrets.split(",")]


CommaList = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="REACHCURVE_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    database_url: str | None = Field(None, repr=False)
    broker_url: str | None = Field(None, repr=False)
    data_dir: Path = Path("reachcurve-data")
    lease_seconds: float = Field(30, ge=1, le=86_400)
    max_attempts: int = Field(3, ge=1)
    drain_seconds: int = Field(20, ge=0, le=86_400)
    job_memory_mib: int | None = Field(None, ge=128, le=2**30)
    keep_versions: int | None = Field(None, ge=1, lt=2**31)
    retrain_every: int | None = Field(None, ge=FEWEST_NEW_CASCADES, lt=2**31)
    webhook_url: str | None = Field(None, repr=False)
    webhook_secret: str | None = Field(None, repr=False)
    side_processes: int = Field(2, ge=0, le=32)
    cached_models: int = Field(16, ge=1)
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = "info"

    api_keys: CommaList = Field((), repr=False)
    allowed_hosts: CommaList = ()
    root_path: str | None = None
    open_without_keys: bool = False
    max_queued_jobs: int = Field(100, ge=1)
    max_running_queries: int = Field(4, ge=1, le=32)
    max_waiting_queries: int = Field(64, ge=0)

    @property
    def sweep_seconds(self) -> float:
        return self.lease_seconds / 6

    @property
    def wake_again(self) -> timedelta:
        return timedelta(seconds=self.lease_seconds / 2)

    @property
    def webhook_keys(self) -> list[bytes]:
        return _signing_keys(self.webhook_secret or "")

    @field_validator("webhook_url")
    @classmethod
    def _is_http(cls, url: str | None) -> str | None:
        try:
            return url and str(AnyHttpUrl(url))
        except ValueError:
            raise ValueError("must be an address such as https://example.org/hooks/reachcurve") from None

    @field_validator("webhook_secret")
    @classmethod
    def _are_secrets(cls, secrets: str | None) -> str | None:
        with suppress(ValueError):  # not base64
            if secrets is None or all(24 <= len(key) <= 64 for key in _signing_keys(secrets)):
                return secrets
        raise ValueError('must be whsec_ and 24 to 64 random bytes in base64, as in "whsec_$(openssl rand -base64 32)"')

    @field_validator("database_url")
    @classmethod
    def _name_the_driver(cls, url: str | None) -> str | None:
        if url is None:
            return None
        scheme, _, rest = url.partition("://")
        if scheme not in ("postgres", "postgresql", "postgresql+psycopg"):
            raise ValueError("must start with postgresql://; for SQLite leave it unset and use --data-dir")
        return f"postgresql+psycopg://{rest}"

    @field_validator("broker_url")
    @classmethod
    def _is_redis(cls, url: str | None) -> str | None:
        if url is not None and not url.startswith(("redis://", "rediss://", "redis+socket://")):
            raise ValueError("must start with redis:// or rediss://")
        if url is None or not url.startswith("rediss://"):
            return url
        given = parse_qs(url.partition("?")[2]).get("ssl_cert_reqs")
        if given is None:  # left to itself, kombu accepts any certificate
            return f"{url}{'&' if '?' in url else '?'}ssl_cert_reqs=required"
        if not re.fullmatch("required|optional|none|CERT_(REQUIRED|OPTIONAL|NONE)", given[-1]):
            raise ValueError("has an ssl_cert_reqs other than required, optional or none")
        return url

    @field_validator("root_path")
    @classmethod
    def _is_a_prefix(cls, path: str | None) -> str | None:
        if path not in (None, "/") and not re.fullmatch(PREFIX, path or "", re.ASCII):
            raise ValueError("must be a path such as /reach, in ASCII letters, digits and _.~-")
        return path and (path.rstrip("/") or None)

    @field_validator("api_keys")
    @classmethod
    def _are_keys(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        for number, entry in enumerate(entries, 1):  # by number: a message must not show a key
            if not _KEY.fullmatch(entry.removeprefix(READ_ONLY)):
                raise ValueError(f"entry {number} must be KEY or read:KEY, in ASCII with no space or further colon")
            if READ_ONLY + entry in entries:
                raise ValueError(f"entry {number} is also listed as read-only; give each kind its own key")
        return entries

    @field_validator("allowed_hosts")
    @classmethod
    def _host_names(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        names = []
        for entry in entries:
            if not (match := _HOST.fullmatch(entry.lower())):
                raise ValueError(f"{entry!r} is no host; write it like reach.example.org, 192.0.2.7 or [2001:db8::7]")
            names.append(match[1].strip("[]"))
        return tuple(names)

    @model_validator(mode="after")
    def _workers_share_the_database(self) -> Self:
        if self.broker_url and not self.database_url:
            raise ValueError("REACHCURVE_BROKER_URL needs REACHCURVE_DATABASE_URL, as workers read jobs from there")
        return self

    @model_validator(mode="after")
    def _webhooks_are_signed(self) -> Self:
        if self.webhook_url and not self.webhook_secret:
            raise ValueError("REACHCURVE_WEBHOOK_URL needs REACHCURVE_WEBHOOK_SECRET, to sign its messages with")
        return self
