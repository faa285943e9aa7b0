"""The node's real intake, jobs and outbox, with no process, thread, timer or socket. The test turns each handle."""

import threading
from contextlib import contextmanager
from datetime import timedelta

from pydicom import dcmread
from pynetdicom.dsutils import encode
from sqlalchemy import select, update
from sqlalchemy.orm import joinedload

from config.settings import Settings
from db import job_view, jobs, outbox
from db.models import COLLECTING, Job, ResultVersion, ReturnedSeg, Study, now
from node.delivery.courier import Courier
from node.delivery.transport import Receipt
from node.jobs.returned_segs import ReturnedSegs
from node.jobs.runner import JobRun
from node.jobs.withdrawals import Withdrawals
from node.reading import actions
from node.receiving.intake import Intake, Offer, Visit
from node.storage import DataFolder, open_database
from node.upkeep.recovery import catch_up
from node.upkeep.retention import Retention

DESTINATION = {"ae_title": "PACS", "host": "127.0.0.1", "port": 104}


class Crash(BaseException):
    """The node is killed."""


class InlineWorkers:
    def __init__(self, analyses):
        self._analyses = analyses
        # By a task's name: what happens, once, just before the task hands in its work.
        self.meanwhile = {}

    def run(self, analysis, task, *arguments):
        answer = task(self._analyses[analysis], *arguments)
        self.meanwhile.pop(task.__name__, lambda: None)()
        return answer


class Shelf:
    """Stands where a transport would, and keeps what it is given."""

    def __init__(self):
        self.objects, self.on_arrival = [], lambda dataset: None

    @contextmanager
    def open(self, sop_classes):
        def send(path, sop_class):
            self.objects.append(dcmread(path))
            self.on_arrival(self.objects[-1])
            return Receipt(True)

        yield send

    def having(self, modality):
        return [each for each in self.objects if each.Modality == modality]


class StillNode:
    def __init__(self, folder, *analyses, destinations=(DESTINATION,), **sections):
        sections = {
            "listener": {"incomplete_wait_seconds": 0},
            "retention": {"min_free_gb": 0, "target_free_gb": 0},
        } | sections
        self.settings = Settings(data_dir=folder, destinations=list(destinations), **sections)
        self.database, self.data = open_database(self.settings), DataFolder(folder)
        self.analyses = {analysis.name: analysis for analysis in analyses}
        self.intake = Intake(self.settings, self.database, self.analyses)
        self.retention = Retention(self.settings, self.database, self.intake)
        self.workers = InlineWorkers(self.analyses)
        self.shelves, self._couriers = {}, []
        for destination in self.settings.destinations:
            self._couriers.append(courier := Courier(self.settings, self.database, destination, threading.Event()))
            courier._transport = self.shelves[destination.label] = Shelf()
        self.pacs = self.shelves.get("PACS")

    def catch_up(self):
        """What a node does as it starts."""
        catch_up(self.settings, self.database, self.intake)

    def receive(self, images):
        visit = Visit("SCANNER")
        for image in images:
            syntax = image.file_meta.TransferSyntaxUID
            encoded = encode(image, syntax.is_implicit_VR, syntax.is_little_endian)
            assert self.intake.store(Offer(image.SOPClassUID, syntax, encoded), visit).code == 0
        self.intake.end(visit, released=True)

    def run_next_job(self):
        """As if every quiet time had passed. False if there was no job."""
        with self.database.write() as session:
            jobs.requeue_abandoned(session, ())
            session.execute(update(Job).where(Job.state.in_(COLLECTING)).values(due_at=now()))
            jobs.close_quiet(session, (), timedelta())
            job = jobs.claim(session, timedelta(hours=1), ())
        if job:
            JobRun(job.id, self.settings, self.database, self.workers, self.analyses, lambda: None).run(None)
        return job is not None

    def read_segs(self):
        with self.database.write() as session:
            session.execute(update(ReturnedSeg).values(at=now() - timedelta(hours=1)))
        ReturnedSegs(self.settings, self.database, self.workers, self.analyses).read_due()

    def deliver(self):
        Withdrawals(self.settings, self.database, self.workers).queue_due()
        for courier in self._couriers:
            courier.deliver()

    def settle(self):
        """Gives the last job."""
        for _ in range(20):
            self.read_segs()
            if not self.run_next_job():
                self.deliver()
                return self.last_job()
        raise AssertionError("The jobs never end.")

    def take(self, images):
        self.receive(images)
        return self.settle()

    def last_job(self):
        query = select(Job).options(joinedload(Job.result), joinedload(Job.study)).order_by(Job.id.desc()).limit(1)
        with self.database.read() as session:
            return session.scalar(query)

    def results(self):
        with self.database.read() as session:
            return session.scalars(select(ResultVersion).order_by(ResultVersion.id)).all()

    def view(self, job):
        with self.database.read() as session:
            return job_view.describe(session, session.get(Job, job.id))

    def act(self, action, job, who="reader"):
        with self.database.write() as session:
            return action(session, session.get(Job, job.id), who)

    def reissue(self, job, who="reader", labels=None, **asked):
        with self.database.write() as session:
            row = session.get(Job, job.id)
            actions.reissue(session, self.settings, self.analyses[row.analysis], row, who, asked, labels)

    def sign(self, job, who="reader", conclusion="Normal.", **asked):
        with self.database.write() as session:
            row = session.get(Job, job.id)
            actions.sign(session, self.settings, self.analyses[row.analysis], row, who, conclusion, asked)

    def pause(self, paused=True):
        with self.database.write() as session:
            outbox.set_paused(session, "PACS", paused)

    def remove_images(self):
        self.retention._remove_images(now(), until_free=False)
        with self.database.read() as session:
            assert not session.scalar(select(Study).where(Study.images_kept))
