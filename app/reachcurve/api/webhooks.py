"""Delivering stored announcements, signed as Standard Webhooks says. Jobs run elsewhere, and never wait for this."""

import asyncio
import base64
import hmac
import logging
import random
import time
from datetime import timedelta

import httpx
from anyio.to_thread import run_sync

from reachcurve import __version__, logs
from reachcurve.api.context import Services
from reachcurve.proxies import connections_to
from reachcurve.settings import Settings
from reachcurve.storage import webhooks
from reachcurve.storage.database import Database
from reachcurve.storage.webhooks import Message

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 15
POLL_SECONDS = 0.5
FIRST_PAUSE_SECONDS = 5
MOST_ATTEMPTS = 80  # about three days
_LONGEST_PAUSE_SECONDS = 3600
_GONE = 410


def client_for(url: str) -> httpx.AsyncClient:
    """Raises if the environment's proxy or authorities cannot be used, so that the server does not start."""
    transport = connections_to(httpx.URL(url), httpx.AsyncHTTPTransport)
    return httpx.AsyncClient(transport=transport, timeout=None, headers={"User-Agent": f"reachcurve/{__version__}"})


async def keep_delivering(use: Services, client: httpx.AsyncClient) -> None:
    """One message at a time, oldest first. Every API process may run this."""
    async with client:
        while True:
            try:
                while message := await run_sync(_claim, use.database):
                    use.registry.forget()  # a receiver that asks this server at once must get the announced version
                    answer = await _send(client, use.settings, message)
                    await run_sync(_settle, use.database, message, answer)
            except Exception as error:  # whatever it was, the messages are still stored
                logger.warning("webhooks are waiting for the database: %s", str(error).partition("\n")[0])
                await asyncio.sleep(use.settings.sweep_seconds)
            await asyncio.sleep(POLL_SECONDS)


def _claim(database: Database) -> Message | None:
    with database.read() as connection:
        message = webhooks.oldest_due(connection)
    if message is None:
        return None
    with database.write() as connection:
        return message if webhooks.claim(connection, message, timedelta(seconds=TIMEOUT_SECONDS + 5)) else None


async def _send(client: httpx.AsyncClient, settings: Settings, message: Message) -> httpx.Response | Exception:
    timestamp = str(int(time.time()))
    signed = f"{message.id}.{timestamp}.{message.body}".encode()
    signatures = [base64.b64encode(hmac.digest(key, signed, "sha256")).decode() for key in settings.webhook_keys]
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message.id,
        "webhook-timestamp": timestamp,
        "webhook-signature": " ".join(f"v1,{signature}" for signature in signatures),
    }
    try:
        # The limit is on the whole exchange, and the answer's body is never read, so no receiver can hold this up.
        async with asyncio.timeout(TIMEOUT_SECONDS):
            async with client.stream(
                "POST", str(settings.webhook_url), content=message.body, headers=headers
            ) as response:
                return response
    except Exception as error:
        return error


def _settle(database: Database, message: Message, answer: httpx.Response | Exception) -> None:
    pause = FIRST_PAUSE_SECONDS * 2**message.failures * random.uniform(0.8, 1.2)
    # Only the kind of an error is logged: its text may hold the address, and that a token.
    result = type(answer).__name__ if isinstance(answer, Exception) else answer.status_code
    shown = logs.fields(webhook_id=message.id, attempt=message.failures + 1, result=result)
    if isinstance(answer, httpx.Response) and (asked := answer.headers.get("Retry-After", "")).isdecimal():
        pause = max(pause, float(asked))
    with database.write() as connection:
        if isinstance(answer, httpx.Response) and answer.is_success:
            webhooks.remove(connection, message)
            logger.info("webhook delivered", extra=shown)
        elif result == _GONE or message.failures + 1 >= MOST_ATTEMPTS:
            webhooks.remove(connection, message)
            logger.error("webhook given up", extra=shown)
        else:
            webhooks.postpone(connection, message, timedelta(seconds=min(pause, _LONGEST_PAUSE_SECONDS)))
            logger.warning("webhook not delivered; it will be sent again", extra=shown)
