"""Transactions with a FHIR R4 server."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from urllib.parse import quote_plus

import httpx

from config.settings import FhirDestination, OAuth
from dicom_io.identity import Identity
from dicom_io.write.messages.fhir import OUR_IDENTIFIERS, transaction
from dicom_io.write.messages.letter import Dispatch
from node.delivery.transport import MALFORMED, Post, Receipt
from node.delivery.web_client import web_client
from node.network import PeerError

FHIR_JSON = "application/fhir+json"
# The server understood the request and objects to this report.
REPORT_AT_FAULT = (400, 412, 413, 422)


class _NoPatient(Exception):
    pass


class FhirTransport:
    def __init__(self, destination: FhirDestination) -> None:
        self._destination = destination

    @contextmanager
    def open(self) -> Iterator[Post]:
        with self._client() as client:
            yield partial(self._send, client)

    def probe(self) -> None:
        # A search, since a server gives its capabilities to anyone. No report has this identifier.
        with self._client() as client:
            self._search(client, "DiagnosticReport", OUR_IDENTIFIERS, "none")

    @contextmanager
    def _client(self) -> Iterator[httpx.Client]:
        with web_client(self._destination, FHIR_JSON) as client:
            # Reports are few, so each gets a token of its own, and none can expire.
            if oauth := self._destination.oauth:
                client.headers["Authorization"] = f"Bearer {self._token(client, oauth)}"
            yield client

    def _token(self, client: httpx.Client, oauth: OAuth) -> str:
        """RFC 6749 4.4, and 2.3.1 for the encoding of the secret."""
        response = client.post(
            oauth.token_url,
            data={"grant_type": "client_credentials"} | ({"scope": oauth.scope} if oauth.scope else {}),
            auth=(quote_plus(oauth.client_id), quote_plus(oauth.client_secret.get_secret_value())),
            headers={"Accept": "application/json"},
        )
        answer = _document(response)
        if not isinstance(token := answer.get("access_token"), str):
            said = f"HTTP status {response.status_code} {answer.get('error', '')}".strip()
            raise PeerError(f"No token was granted for {self._destination.name}: {said}.")
        return token

    def _send(self, client: httpx.Client, dispatch: Dispatch) -> Receipt:
        name, patient = self._destination.name, None
        try:
            patient = self._patient(client, dispatch.letter.identity)
        except _NoPatient as fault:
            # A withdrawal finds its report without the patient, who may have been merged into another.
            if not dispatch.letter.withdraws:
                return Receipt(False, f"{name} {fault}.")
        except PeerError as fault:
            return Receipt(False, str(fault))
        except httpx.HTTPError as error:
            return Receipt(False, f"{name} cannot be reached: {str(error) or type(error).__name__}")
        try:
            content = transaction(dispatch, patient)
            response = client.post(self._destination.url, content=content, headers={"Content-Type": FHIR_JSON})
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            return Receipt(False, f"{name} cannot be reached: {error}")
        return self._receipt(response)

    def _receipt(self, response: httpx.Response) -> Receipt:
        name, status, answer = self._destination.name, response.status_code, _document(response)
        if not response.is_success:
            # A gateway may give up on a server that then goes on. One that is unavailable has done nothing.
            in_doubt = response.is_server_error and status != httpx.codes.SERVICE_UNAVAILABLE
            message = f"{name} answered with HTTP status {status}."
            return Receipt(False, message, status in REPORT_AT_FAULT, words=_said(answer), unanswered=in_doubt)
        with suppress(*MALFORMED):
            if answer["type"] == "transaction-response" and (outcomes := [e["response"] for e in answer["entry"]]):
                if not (failed := [each for each in outcomes if not each["status"].startswith("2")]):
                    return Receipt(True)
                # A server without rollback has kept the rest.
                words = _said(failed[0].get("outcome", {})) or failed[0]["status"]
                return Receipt(False, f"{name} refused part of it.", final=True, words=words, unanswered=True)
        # A login page also comes with status 200.
        return Receipt(False, f"HTTP status {status} came from {name} without a receipt.", unanswered=True)

    def _patient(self, client: httpx.Client, identity: Identity) -> str | None:
        destination = self._destination
        if not destination.patient_system:
            return None
        if destination.issuer and identity.issuer not in ("", destination.issuer):
            raise _NoPatient(f"knows patients by the IDs of {destination.issuer}, and this one has another issuer")
        found = self._search(client, "Patient", destination.patient_system, identity.patient_id)
        if len(found) != 1:
            raise _NoPatient(f"has {'several patients' if found else 'no patient'} with this ID")
        born = identity.birth_date.isoformat() if identity.birth_date else ""
        if born and not born.startswith(str(found[0].get("birthDate", ""))):
            raise _NoPatient("has a patient with this ID, but with another date of birth")
        return f"Patient/{found[0]['id']}"

    def _search(self, client: httpx.Client, kind: str, system: str, value: str) -> list[dict[str, Any]]:
        token = "|".join(re.sub(r"[\\|,$]", r"\\\g<0>", part) for part in (system, value))
        response = client.get(f"{self._destination.url}/{kind}", params={"identifier": token})
        with suppress(*MALFORMED):
            if response.is_success and (answer := response.json())["type"] == "searchset":
                # A server may ignore a parameter that it does not know, and give everyone.
                return [
                    resource
                    for resource in (entry["resource"] for entry in answer.get("entry", []))
                    if resource["resourceType"] == kind and "id" in resource
                    if any((e.get("system"), e.get("value")) == (system, value) for e in resource.get("identifier", []))
                ]
        raise PeerError(f"{self._destination.name} gave no answer to a search: HTTP status {response.status_code}.")


def _document(response: httpx.Response) -> dict[str, Any]:
    with suppress(*MALFORMED):
        return dict(response.json())
    return {}


def _said(outcome: Any) -> str:
    """The words of an OperationOutcome."""
    with suppress(*MALFORMED):
        issues = [each for each in outcome["issue"] if each.get("severity") not in ("warning", "information")]
        parts = (each for issue in issues for each in (issue.get("details", {}).get("text"), issue.get("diagnostics")))
        return "; ".join(dict.fromkeys(filter(None, parts)))
    return ""
