"""A released version, taken from git, as a running node."""

import json
import os
import subprocess
from pathlib import Path

import httpx
from sqlalchemy import text

from tests.support import needs
from tests.support.processes import wait_for
from tests.support.running_node import RunningNode

PASSWORD = "correct horse battery"
TABLES = ("studies", "instances", "jobs", "events", "results", "measurements", "artifacts", "deliveries", "audit")


def unpack(commit, folder):
    archived = subprocess.run(["git", "archive", commit], cwd=Path(__file__).parents[2], capture_output=True)
    if archived.returncode:
        needs.missing(f"commit {commit} in the git history")
    # Debian 12's tarfile has no extraction filter, and later ones warn without it.
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archived.stdout, check=True)
    return folder


def check_out(commit, folder):
    """Its code. Its bundle is cut down to the scout, for time."""
    path = bundle_of(unpack(commit, folder)) / "manifest.json"
    manifest = json.loads(path.read_text())
    manifest["segmenter"] |= {"members": {"scout": 1.0}, "mirrored_views": 1}
    path.write_text(json.dumps(manifest))
    return folder


def bundle_of(code):
    return code / "pipeline" / "cine" / "bundle"


def node_of(code, folder, **sections):
    # With this, `python -m node` does not look in the working directory first.
    env = os.environ | {"PYTHONPATH": str(code), "PYTHONSAFEPATH": "1"}
    return RunningNode(folder, env=env, cine={"bundle": bundle_of(code)}, **sections)


class Released:
    """A running node of that version, seen through its API alone."""

    def __init__(self, node):
        self.node, self.clients = node, {}

    def log_in(self, name, role):
        added = self.node.command("accounts", "add", name, "--role", role, input=PASSWORD, env=self.node.env)
        assert added.returncode == 0, added.stderr
        client = self.clients[name] = httpx.Client(base_url=f"{self.node.url}/api", trust_env=False, timeout=60)
        token = client.post("login", json={"name": name, "password": PASSWORD}).json()["token"]
        client.headers["Authorization"] = f"Bearer {token}"

    def finished(self, job_id, delivered=True):
        def ended():
            job = self.clients["ann"].get(f"jobs/{job_id}").json()
            states = {row["state"] for row in job.get("deliveries", [])}
            return job.get("state") == "done" and (states == {"sent"} or not delivered) and job

        return wait_for(ended, lambda: self.node.log, 300)

    def take(self, study, delivered=True):
        self.node.send(study)
        return self.finished(self.clients["ann"].get("jobs").json()["jobs"][0]["id"], delivered)

    def post(self, who, path, **changes):
        return self.clients[who].post(path, json=changes).raise_for_status().json()


def row_counts(database):
    with database.read() as session:
        return {table: session.scalar(text(f"SELECT count(*) FROM {table}")) for table in TABLES}
