"""Settings, from REACHCURVE_* environment variables. docs/operations.md describes each."""

from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="REACHCURVE_", env_ignore_empty=True, frozen=True)

    database_url: str | None = Field(None, repr=False)
    broker_url: str | None = Field(None, repr=False)
    data_dir: Path = Path("reachcurve-data")
    lease_seconds: float = Field(30, ge=1, le=86_400)
    max_attempts: int = Field(3, ge=1)
    cached_models: int = Field(16, ge=1)

    @property
    def sweep_seconds(self) -> float:
        return self.lease_seconds / 6

    @field_validator("database_url")
    @classmethod
    def _name_the_driver(cls, url: str | None) -> str | None:
        if url is None:
            return None
        scheme, _, rest = url.partition("://")
        if scheme not in ("postgres", "postgresql", "postgresql+psycopg"):
            raise ValueError("must start with postgresql://; for SQLite leave it unset and use --data-dir")
        try:
            make_url(url)
        except (ValueError, ArgumentError):  # its message would show part of the URL
            raise ValueError("is not of the form postgresql://user:password@host:port/database") from None
        return f"postgresql+psycopg://{rest}"

    @field_validator("broker_url")
    @classmethod
    def _is_redis(cls, url: str | None) -> str | None:
        if url is not None and not url.startswith(("redis://", "rediss://", "redis+socket://")):
            raise ValueError("must start with redis:// or rediss://")
        return url

    @model_validator(mode="after")
    def _workers_share_the_database(self) -> Self:
        if self.broker_url and not self.database_url:
            raise ValueError("REACHCURVE_BROKER_URL needs REACHCURVE_DATABASE_URL, as workers read jobs from there")
        return self
