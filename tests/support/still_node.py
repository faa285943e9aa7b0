"""The node's real intake, jobs and outbox, with no process, thread, timer or socket. The test turns each handle."""

import threading
from contextlib import contextmanager
from datetime import timedelta

from pydicom import dcmread
from pynetdicom.dsutils import encode
from sqlalchemy import select, update
from sqlalchemy.orm import joinedload

from config.settings import DicomDestination, Settings
from db import job_view, jobs, outbox
from db.models import COLLECTING, Job, ResultVersion, ReturnedSeg, Study, now
from node.delivery.couriers import courier_for
from node.delivery.transport import Receipt
from node.exams.editor import OnOffer
from node.jobs.job_run import JobRun
from node.jobs.returned_segs import ReturnedSegs
from node.jobs.runner import run_job
from node.jobs.withdrawals import Withdrawals
from node.reading import actions, room, sending
from node.reading.opened import Opened
from node.reading.proposal import propose
from node.receiving.intake import Intake, Offer, Visit
from node.storage import DataFolder, open_database
from node.upkeep.recovery import catch_up
from node.upkeep.retention import Retention

DESTINATION = {"ae_title": "PACS", "host": "127.0.0.1", "port": 104}


class Crash(BaseException):
    """The node is killed."""


class InlineWorkers:
    def __init__(self, exams):
        self._exams = exams
        # By a task's name: what happens, once, just before the task hands in its work.
        self.meanwhile = {}

    def run(self, exam, task, *arguments):
        answer = task(self._exams[exam], *arguments)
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

    def of(self, study):
        """A shelf with only that study's objects."""
        own = Shelf()
        own.objects = [each for each in self.objects if each.StudyInstanceUID == study[0].StudyInstanceUID]
        return own

    def having(self, modality):
        return [each for each in self.objects if each.Modality == modality]


class StillNode:
    def __init__(self, folder, *exams, destinations=(DESTINATION,), **sections):
        sections = {
            "listener": {"incomplete_wait_seconds": 0},
            "retention": {"min_free_gb": 0, "target_free_gb": 0},
        } | sections
        self.settings = Settings(data_dir=folder, destinations=list(destinations), **sections)
        self.database, self.data = open_database(self.settings), DataFolder(folder)
        self.exams = {exam.name: exam for exam in exams}
        self.intake = Intake(self.settings, self.database, self.exams)
        self.retention = Retention(self.settings, self.database, self.intake)
        self.workers = self.scribe = InlineWorkers(self.exams)
        self.shelves, self._couriers = {}, []
        for destination in self.settings.destinations:
            self._couriers.append(courier := courier_for(self.settings, self.database, destination, threading.Event()))
            if isinstance(destination, DicomDestination):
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
            job = jobs.claim_signing(session, timedelta(hours=1)) or jobs.claim(session, timedelta(hours=1), ())
        if job:
            self._run(job)
        return job is not None

    def issue_signed(self):
        """What the node does at once after a signature, even in the middle of another job."""
        with self.database.write() as session:
            job = jobs.claim_signing(session, timedelta(hours=1))
        if job:
            self._run(job)

    def _run(self, job):
        run_job(JobRun(job.id, self.exams[job.exam], self.settings, self.database, self.workers, lambda: None))

    def read_segs(self):
        with self.database.write() as session:
            session.execute(update(ReturnedSeg).values(at=now() - timedelta(hours=1)))
        ReturnedSegs(self.settings, self.database, self.workers, self.exams).read_due()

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

    def mark(self, job, who="reader"):
        self.act(lambda session, row, who: actions.mark_wrong(session, self.data, row, who), job, who)

    def unmark(self, job, who="reader"):
        return self.act(lambda session, row, who: actions.take_mark_off(session, self.data, row, who), job, who)

    def reissue(self, job, who="reader", **asked):
        with self.database.write() as session:
            row = session.get(Job, job.id)
            whose = session, self.data, self.exams[row.exam], row, who
            actions.correct(*whose, actions.corrections_for(*whose, asked))

    def preview(self, job, who="reader", **changes):
        """What the reading room shows of a draft."""
        with self.database.read() as session:
            opened = Opened.of(self, session, session.get(Job, job.id).result, who)
        return room.for_caller(propose(opened, changes), changes, OnOffer({}, {}, True), None)

    def send(self, job, who="reader", seen=None, **changes):
        return sending.send_unsigned(self, job.id, who, changes, seen, lambda *_: None)

    def sign(self, job, who="reader", conclusion="Normal.", seen=None, **changes):
        return sending.sign(self, job.id, who, changes, conclusion, seen, lambda *_: None)

    def pause(self, paused=True):
        with self.database.write() as session:
            outbox.set_paused(session, "PACS", paused)

    def remove_results(self):
        self.retention._remove_outputs(now(), until_free=False)
        assert not any(each.folder for each in self.results())

    def remove_images(self):
        self.retention._remove_images(now(), until_free=False)
        with self.database.read() as session:
            assert not session.scalar(select(Study).where(Study.images_kept))
