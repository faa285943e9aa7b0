"""STOW-RS to a DICOMweb server (PS3.18 10.5)."""

import io
import secrets
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import httpx
from pydicom import dcmwrite, uid

from config.settings import WebDestination
from dicom_io.study.incoming import syntax_of
from dicom_io.write.compression import COMPRESSED, read_uncompressed
from node.delivery.fallback import Fallback
from node.delivery.transport import ALREADY_STORED, DUPLICATE, MALFORMED, PROCESSING_FAILURE, Receipt, Send
from node.delivery.web_client import web_client
from node.network import PeerError

FAILED, OTHER_FAILURES, REFERENCED = "00081198", "0008119A", "00081199"
FAILURE_REASON, WARNING_REASON, REFERENCED_UID, SOP_UID = "00081197", "00081196", "00081155", "00080018"
UNSUPPORTED_MEDIA_TYPE = 415
# The server understood the request and objects to this object.
OBJECT_AT_FAULT = (400, 409, 413, UNSUPPORTED_MEDIA_TYPE)


class StowTransport:
    def __init__(self, destination: WebDestination) -> None:
        self._destination, self._fallback = destination, Fallback(destination.compress)

    def _client(self) -> AbstractContextManager[httpx.Client]:
        return web_client(self._destination, "application/dicom+json")

    @contextmanager
    def open(self, sop_classes: Sequence[str]) -> Iterator[Send]:
        with self._client() as client:
            yield lambda path, _: self._send(client, path)

    def _send(self, client: httpx.Client, path: Path) -> Receipt:
        """The protocol negotiates nothing, so only a refusal shows that a server does not take a syntax."""
        is_compressed = syntax_of(path) == COMPRESSED

        def send_uncompressed() -> Receipt:
            content = _encoded(path, uid.ExplicitVRLittleEndian) if is_compressed else path.read_bytes()
            if (receipt := self._post(client, content)).wrong_syntax:
                # PS3.18 8.7.3 forbids it, but it is all that a gateway to an old archive may take.
                return self._post(client, _encoded(path, uid.ImplicitVRLittleEndian))
            return receipt

        if is_compressed:
            return self._fallback.send(lambda: self._post(client, path.read_bytes()), send_uncompressed)
        return send_uncompressed()

    def _post(self, client: httpx.Client, content: bytes) -> Receipt:
        boundary = secrets.token_hex(16)
        head = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n".encode()
        response = client.post(
            f"{self._destination.url}/studies",
            content=head + content + f"\r\n--{boundary}--\r\n".encode(),
            headers={"Content-Type": f'multipart/related; type="application/dicom"; boundary={boundary}'},
        )
        receipt = self._receipt(client, response)
        return replace(receipt, wrong_syntax=True) if response.status_code == UNSUPPORTED_MEDIA_TYPE else receipt

    def probe(self) -> None:
        with self._client() as client:
            # A UID that no study has, so that the answer holds no patient's data.
            response = client.get(f"{self._destination.url}/studies", params={"StudyInstanceUID": "2.25.0"})
        if not response.is_success:
            raise PeerError(f"{self._destination.name} answered a search with HTTP status {response.status_code}.")

    def _receipt(self, client: httpx.Client, response: httpx.Response) -> Receipt:
        if not response.is_success and response.status_code not in OBJECT_AT_FAULT:
            raise PeerError(f"{self._destination.name} answered with HTTP status {response.status_code}.")
        with suppress(*MALFORMED):
            report = response.json()
            # The sequence says whether the object is stored, and its code only why (PS3.18 I.1).
            if failed := _values(report, FAILED) or _values(report, OTHER_FAILURES):
                return self._failure(client, failed[0])
            if response.is_success and (stored := _values(report, REFERENCED)):
                warning = _code(stored[0], WARNING_REASON)
                return Receipt.warned(warning) if warning else Receipt(True)
        # A login page also comes with status 200, so success is believed only when the object is named.
        return Receipt(
            False, f"HTTP status {response.status_code} came without a receipt.", final=not response.is_success
        )

    def _failure(self, client: httpx.Client, item: Any) -> Receipt:
        reason = _code(item, FAILURE_REASON) or PROCESSING_FAILURE
        # After a receipt was lost, some servers refuse the object for good because they have it. A search settles that.
        if reason in (DUPLICATE, ALREADY_STORED) and (named := _values(item, REFERENCED_UID)):
            response = client.get(f"{self._destination.url}/instances", params={"SOPInstanceUID": named[0]})
            with suppress(*MALFORMED):
                if response.is_success and any(_values(found, SOP_UID) == named for found in response.json()):
                    return Receipt(True, "The server already held it.")
        return Receipt.refused(reason)


def _encoded(path: Path, syntax: uid.UID) -> bytes:
    dcmwrite(buffer := io.BytesIO(), read_uncompressed(path, syntax), enforce_file_format=True)
    return buffer.getvalue()


def _values(item: Any, tag: str) -> list[Any]:
    return list(item.get(tag, {}).get("Value") or [])


def _code(item: Any, tag: str) -> int:
    return int(next(iter(_values(item, tag)), 0))
