"""The HTTP client for a destination."""

from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from config.settings import ClientTls, FhirDestination, WebDestination
from node.network import PeerError, client_context
from pipeline.errors import UserError


@contextmanager
def web_client(destination: WebDestination | FhirDestination, accept: str) -> Iterator[httpx.Client]:
    headers = {"Accept": accept}
    if destination.token:
        headers["Authorization"] = f"Bearer {destination.token.get_secret_value()}"
    password = destination.password.get_secret_value() if destination.password else ""
    try:
        # A proxy from the environment, or a redirect, would lead to a peer that the config does not name.
        with httpx.Client(
            headers=headers,
            auth=(destination.username, password) if destination.username else None,
            verify=client_context(destination.tls or ClientTls()),
            timeout=destination.timeout_seconds,
            trust_env=False,
        ) as client:
            yield client
    except (httpx.HTTPError, UserError) as error:
        raise PeerError(f"{destination.name} cannot be reached: {str(error) or type(error).__name__}") from error
