"""A typed client of the HTTP API. docs/library.md describes it."""

from reachcurve.client.client import Client

__all__ = ["Client"]
