"""Talks to the site's OpenAI-compatible server."""

import asyncio
import json
import logging
import re
import ssl
from typing import Any

import httpx

from config.settings import ClientTls, Llm
from node.network import client_context
from pipeline.errors import UserError
from pipeline.exchange import Exchange

MAX_REPLY_BYTES = 1_000_000
BAD_REQUEST = (400, 422)
# Reasoning models refuse these fields. Older servers ignore `max_completion_tokens`, and would then write without end.
RENAMED, DISPENSABLE = {"max_tokens": "max_completion_tokens"}, ("temperature", "top_p")

log = logging.getLogger(__name__)


def send(llm: Llm, exchanges: list[Exchange]) -> None:
    """All at once, and within the deadline whatever the server does."""
    # asyncio.run would wait for a name lookup that hangs, past the deadline.
    loop = asyncio.new_event_loop()
    try:
        loop.run_until_complete(_send_all(llm, exchanges))
        loop.run_until_complete(loop.shutdown_asyncgens())
    finally:
        loop.close()


async def _send_all(llm: Llm, exchanges: list[Exchange]) -> None:
    headers = {"Authorization": f"Bearer {llm.api_key.get_secret_value()}"} if llm.api_key else {}
    try:
        trusted = client_context(llm.tls or ClientTls())
    except UserError as fault:
        # The error goes into the report, where the node's paths do not belong.
        log.error("%s", fault)
        for exchange in exchanges:
            exchange.error = "the files in llm.tls cannot be loaded"
        return
    # A proxy from the environment would be a peer that the config does not name.
    async with httpx.AsyncClient(headers=headers, verify=trusted, timeout=None, trust_env=False) as client:
        await asyncio.gather(*(_send(client, llm, exchange) for exchange in exchanges))


async def _send(client: httpx.AsyncClient, llm: Llm, exchange: Exchange) -> None:
    try:
        async with asyncio.timeout(llm.deadline_seconds):
            status, body = await _post(client, llm, exchange.request)
            while status in BAD_REQUEST and (amended := _without_refused(exchange.request, body)) != exchange.request:
                exchange.request = amended
                status, body = await _post(client, llm, amended)
        if httpx.codes.is_success(status):
            exchange.reply = json.loads(body)["choices"][0]["message"]["content"].strip()
        else:
            exchange.error = f"the LLM server answered with status {status}"
    except TimeoutError:
        exchange.error = f"the LLM gave no answer within {llm.deadline_seconds:g} s"
    except (httpx.HTTPError, ssl.SSLError) as error:
        untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
        cause = "its certificate is not trusted: see llm.tls" if untrusted else type(error).__name__
        exchange.error = f"the LLM server could not be reached ({cause})"
    except (ValueError, LookupError, TypeError, AttributeError):
        exchange.error = "the LLM server's reply was not a chat completion"


async def _post(client: httpx.AsyncClient, llm: Llm, request: dict[str, Any]) -> tuple[int, bytes]:
    body = b""
    async with client.stream("POST", f"{llm.url}/chat/completions", json=request) as response:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                raise ValueError("too long")
    return response.status_code, body


def _without_refused(request: dict[str, Any], complaint: bytes) -> dict[str, Any]:
    """Servers and the gateways in front of them word their errors differently, but each names the field."""
    named = set(re.findall(r"\w+", complaint.decode(errors="replace")))
    return {
        RENAMED.get(key, key) if key in named else key: value
        for key, value in request.items()
        if not (key in named and key in DISPENSABLE)
    }
