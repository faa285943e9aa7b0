"""Other people's software, on loopback: an OpenID provider, an HL7 receiver and a FHIR server."""

import json
import re
from contextlib import contextmanager
from pathlib import Path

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
