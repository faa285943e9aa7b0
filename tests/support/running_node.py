"""`cinenode serve` as a real process."""

import json
import signal
import subprocess
import time
from contextlib import suppress

import httpx
import psutil
from pynetdicom import AE, evt
from sqlalchemy import select
from sqlalchemy.orm import joinedload

from config.loading import load_settings
from db.database import Database, database_url
from db.models import Delivery, DeliveryState, Job, Study
from node.network import tune_connection
from tests.support.light_bundle import engine_cache, light_bundle
from tests.support.processes import CINENODE, LOOPBACK, cinenode, free_port, kill_tree, wait_for

MEASUREMENTS_ONLY = ["images", "seg", "sr"]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, default=str)


def write_config(folder, **sections):
    listener = {"port": free_port(), "quiet_seconds": 0.4, "incomplete_wait_seconds": 0} | sections.pop("listener", {})
    web = {"port": free_port()} | sections.pop("web", {})
    retention = {"min_free_gb": 0.1, "target_free_gb": 0.1} | sections.pop("retention", {})
    analysis = {"engine_cache": engine_cache()} | sections.pop("analysis", {})
    settings = {"data_dir": "data", "listener": listener, "web": web, "retention": retention, "analysis": analysis}
    settings |= sections
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "cinenode.toml"
    path.write_text("".join(f"{key} = {toml(value)}\n" for key, value in settings.items()))
    return path


class RunningNode:
    def __init__(self, folder, wrapper=(), env=None, shipped=False, **sections):
        self.config = write_config(folder, **({} if shipped else {"cine": {"bundle": light_bundle()}}) | sections)
        self.settings = load_settings(self.config)
        self.port, self.url = self.settings.listener.port, f"http://{LOOPBACK}:{self.settings.web.port}"
        url = self.settings.database.url
        self.database = Database(database_url(self.settings.data_dir, url and url.get_secret_value(), None))
        self._log, self._wrapper, self.env = folder / "node.log", wrapper, env

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, kind, *_):
        kill_tree(self.process)
        self.database.engine.dispose()
        if kind:
            print(self.log)

    @property
    def log(self):
        return self._log.read_text()

    @property
    def log_size(self):
        return self._log.stat().st_size

    @property
    def starts(self):
        return self.log.count("The dashboard is at") if self._log.exists() else 0

    def launch(self):
        with self._log.open("ab") as output:
            command = [*self._wrapper, *CINENODE, "serve", "--config", str(self.config)]
            self.process = subprocess.Popen(command, stdout=output, stderr=output, env=self.env)

    def start(self):
        starts = self.starts
        self.launch()
        wait_for(lambda: self.process.poll() is not None or self.starts > starts, lambda: self.log)
        assert self.process.poll() is None, self.log

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(90)

    def workers(self):
        found = []
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.Error):
                if "spawn_main" in " ".join(child.cmdline()):
                    found.append(child)
        return found

    def command(self, *arguments, **options):
        return cinenode(*arguments, "--config", self.config, **options)

    def get(self, path):
        return httpx.get(self.url + path, trust_env=False, timeout=30)

    def associate(self, images, calling="SCANNER", called="CINENODE", **options):
        sender = AE(calling)
        for encoding in {(image.SOPClassUID, image.file_meta.TransferSyntaxUID) for image in images}:
            sender.add_requested_context(*encoding)
        handlers = [(evt.EVT_CONN_OPEN, tune_connection)]
        return sender.associate(LOOPBACK, self.port, ae_title=called, evt_handlers=handlers, **options)

    def send(self, images, **options):
        link = self.associate(images, **options)
        assert link.is_established
        statuses = [link.send_c_store(image).get("Status") for image in images]
        link.release()
        return statuses

    def send_until_cut_off(self, images, acknowledged, pause_s=0):
        link = self.associate(images)
        with suppress(RuntimeError):
            for image in images:
                if link.send_c_store(image).get("Status") != 0:
                    break
                acknowledged.append(image)
                time.sleep(pause_s)
        link.release()

    def jobs(self, study=None):
        query = select(Job).join(Study).options(joinedload(Job.result), joinedload(Job.events), joinedload(Job.study))
        if study:
            query = query.where(Study.uid == study[0].StudyInstanceUID)
        with self.database.read() as session:
            return session.scalars(query.order_by(Job.id)).unique().all()

    def deliveries(self, job):
        query = select(Delivery).options(joinedload(Delivery.artifact)).order_by(Delivery.id)
        with self.database.read() as session:
            return [each for each in session.scalars(query) if each.artifact.result_id == job.result_id]

    def await_state(self, study, *states):
        def last_job():
            jobs = self.jobs(study)
            return jobs and jobs[-1].state in states and jobs[-1]

        return wait_for(last_job, lambda: f"{states}; the jobs are {[(j.state, j.reason) for j in self.jobs(study)]}")

    def finish(self, study):
        """The study's last job, once it has ended."""
        return self.await_state(study, "done", "failed", "cancelled")

    def deliver(self, study):
        job = self.finish(study)
        assert job.result, job.reason

        def all_sent():
            return {each.state for each in self.deliveries(job)} == {DeliveryState.SENT}

        wait_for(all_sent, lambda: str({(each.state, each.message) for each in self.deliveries(job)}))
        return job
