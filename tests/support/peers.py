"""Other people's software, on loopback: an OpenID provider, an HL7 receiver and a FHIR server."""

import json
import re
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import hl7types
import httpx

from tests.support import needs
from tests.support.processes import LOOPBACK, free_port, server

FOLDER = Path(__file__).parents[1] / "peers"
GROUPS = {"viewer": ["clinicians"], "reader": ["radiologists"], "administrator": ["pacs-team"]}
CLIENT = {"client_id": "cinenode", "client_secret": "the secret"}


def _running(script, folder, port, *arguments):
    if not (FOLDER / "node_modules").exists():
        needs.missing("`npm install --prefix tests/peers --no-package-lock`")
    return server([needs.tool("node"), FOLDER / f"{script}.js", port, *arguments], folder / f"{script}.log", port)


class Provider:
    def __init__(self, folder, dashboard_url):
        self._folder, self._port, self._people = folder, free_port(), {}
        self.url = f"http://{LOOPBACK}:{self._port}"
        self.sso = CLIENT | {"issuer": self.url, "url": dashboard_url, "groups": GROUPS}

    @contextmanager
    def running(self):
        callback = f"{self.sso['url']}/login/sso/callback"
        with _running("provider", self._folder, self._port, self._folder / "people.json", callback):
            yield self

    def knows(self, subject, **claims):
        self._people[subject] = claims
        (self._folder / "people.json").write_text(json.dumps(self._people))

    def log_in(self, address, subject):
        """Fills in its forms, and gives the address that it then sends the browser to."""
        with httpx.Client(base_url=self.url, trust_env=False) as client:
            while address.startswith((self.url, "/")):
                if not (answer := client.get(address)).is_redirect:
                    prompt = re.search(r'name="prompt" value="(\w+)"', answer.text)[1]
                    answer = client.post(address, data={"prompt": prompt, "login": subject, "password": "any"})
                address = answer.headers["location"]
        return address


class Hl7Receiver:
    def __init__(self, folder):
        self._folder, self._record, self.port = folder, folder / "hl7.jsonl", free_port()
        self._record.touch()

    @contextmanager
    def running(self):
        with _running("hl7", self._folder, self.port, self._record):
            yield self

    def messages(self, accession):
        """Each has passed a second parser, which knows the structure of the message."""
        received = [json.loads(line) for line in self._record.read_text().split("\n")[:-1]]
        own = [SimpleNamespace(**each) for each in received if each["accession"] == accession]
        for message in own:
            message.wire = message.wire.strip("\x0b\x1c\r")
            assert type(hl7types.decode_er7(message.wire, strict=True)).__name__ == "ORU_R01"
        return own


class FhirServer:
    def __init__(self, folder, *introspection):
        self._folder, self._introspection, self.port = folder, introspection, free_port()
        self.url = f"http://{LOOPBACK}:{self.port}"

    @contextmanager
    def running(self):
        with (
            _running("fhir", self._folder, self.port, *self._introspection),
            httpx.Client(base_url=self.url, trust_env=False, timeout=60) as self.rest,
        ):
            yield self

    def found(self, path, **query):
        bundle = self.rest.get(path, params=query | {"_count": 1000}).raise_for_status().json()
        return [entry["resource"] for entry in bundle.get("entry", [])]

    def reports(self, accession):
        return self.found("DiagnosticReport", identifier=accession)

    def observations(self, accession):
        """By their names."""
        own = [each for each in self.found("Observation") if each["basedOn"][0]["identifier"]["value"] == accession]
        by_name = {each["code"]["text"]: each for each in own}
        assert len(by_name) == len(own)
        return by_name
