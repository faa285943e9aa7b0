"""STOW-RS to a DICOMweb server (PS3.18 10.5)."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import httpx

from config.settings import ClientTls, WebDestination
from node.delivery.transport import Receipt, Send
from node.network import PeerError, client_context
from pipeline.errors import UserError

FAILED, REFERENCED, FAILURE_REASON, WARNING_REASON = "00081198", "00081199", "00081197", "00081196"
# The server understood the request and objects to this object.
OBJECT_AT_FAULT = (400, 409, 413, 415)


class StowTransport:
    def __init__(self, destination: WebDestination) -> None:
        self._destination = destination

    @contextmanager
    def _client(self) -> Iterator[httpx.Client]:
        destination = self._destination
        headers = {"Accept": "application/dicom+json"}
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
            raise PeerError(f"{destination.name} cannot be reached: {error or type(error).__name__}") from error

    @contextmanager
    def open(self, sop_classes: Sequence[str]) -> Iterator[Send]:
        with self._client() as client:

            def send(path: Path, sop_class: str) -> Receipt:
                boundary = secrets.token_hex(16)
                head = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n".encode()
                response = client.post(
                    f"{self._destination.url}/studies",
                    content=head + path.read_bytes() + f"\r\n--{boundary}--\r\n".encode(),
                    headers={"Content-Type": f'multipart/related; type="application/dicom"; boundary={boundary}'},
                )
                return self._receipt(response)

            yield send

    def probe(self) -> None:
        with self._client() as client:
            # A UID that no study has, so that the answer holds no patient's data.
            response = client.get(f"{self._destination.url}/studies", params={"StudyInstanceUID": "2.25.0"})
        if not response.is_success:
            raise PeerError(f"{self._destination.name} answered a search with HTTP status {response.status_code}.")

    def _receipt(self, response: httpx.Response) -> Receipt:
        if not response.is_success and response.status_code not in OBJECT_AT_FAULT:
            raise PeerError(f"{self._destination.name} answered with HTTP status {response.status_code}.")
        try:
            report = response.json()
            failed, stored = (report.get(tag, {}).get("Value") for tag in (FAILED, REFERENCED))
            if failed:
                return Receipt.from_status(int(failed[0][FAILURE_REASON]["Value"][0]) or 0x0110)
            if stored:
                return Receipt.from_status(int(stored[0].get(WARNING_REASON, {}).get("Value", [0])[0]))
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
        # A login page also comes with status 200, so success is believed only when the object is named.
        return Receipt(
            False, f"HTTP status {response.status_code} came without a receipt.", final=not response.is_success
        )
