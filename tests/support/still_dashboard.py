"""The real web app in front of a still node, with no process and no socket."""

import html
import re

from starlette.testclient import TestClient

from db.models import Role
from node.learning.learner import Learner
from node.web.app import create_app
from tests.support import studies
from tests.support.reading import token_for
from tests.support.still_node import StillNode
from tests.support.toy_exam import Brightness, toy_exam

PARTS = ("listener", "scheduler", "workers", "database", "disk")
TINY = studies.Phantom(phases=2, pixels=32)


class StillDashboard(StillNode):
    def __init__(self, folder, part=Brightness, **sections):
        super().__init__(folder, exam := toy_exam(part), **sections)
        self.learner = Learner(self.settings, self.database)
        self.readiness, self.failing = {exam.name: exam.warm()}, set()
        self.app = create_app(self)

    def health(self):
        return {part: part not in self.failing for part in PARTS}

    def study(self, **header):
        """Takes a study of one image through, and gives its job."""
        return self.take(one_image(**header))

    def browser(self, name=None, role=Role.ADMINISTRATOR, address="10.0.0.1"):
        browser = Browser(self.app, client=(address, 1), follow_redirects=False)
        if name:
            browser.cookies["cinenode_login"] = token_for(self, name, role)
        return browser


def one_image(**header):
    return studies.new_series(
        studies.phantom(TINY)[:1], **{"SpecificCharacterSet": "ISO_IR 192", "AccessionNumber": ""} | header
    )


class Browser(TestClient):
    def _token(self):
        return re.search(r'name="csrf_token" value="(\w+)"', self.get("/password", headers={"X-Refresh": "1"}).text)[1]

    def submit(self, path, **fields):
        return self.post(path, data=fields | {"csrf_token": self._token()})

    def call(self, path, **body):
        return self.post(f"/api/{path}", json=body, headers={"X-CSRF-Token": self._token()})

    def words(self, page):
        """What a person reads at an address, or at the one that an answer leads to."""
        path = page if isinstance(page, str) else page.headers["location"]
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", self.get(path).text)).split())

    def trail(self, **wanted):
        return self.get("/api/audit", params=wanted).raise_for_status().json()["entries"]
