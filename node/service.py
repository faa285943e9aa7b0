"""Starts the node's parts in order, keeps them going, and drains them at the end."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path

from sqlalchemy import func, select
from sqlalchemy.exc import OperationalError, SQLAlchemyError

from config.settings import Settings
from db import deadlines
from db.models import Pause
from node.delivery.commitment import Commitments
from node.delivery.couriers import courier_for
from node.exams.abilities import Readiness
from node.exams.exam import Exam
from node.exams.registry import enabled
from node.jobs import learning
from node.jobs.dispatcher import Dispatcher
from node.jobs.faults import is_out_of_space
from node.jobs.returned_segs import ReturnedSegs
from node.jobs.withdrawals import Withdrawals
from node.jobs.workers import Scribe, Workers
from node.learning.learner import Learner
from node.receiving.intake import Intake
from node.receiving.listener import Listener
from node.receiving.pull import Puller
from node.storage import DataFolder, Disk, database_fault, open_database
from node.upkeep import watchdog
from node.upkeep.recovery import catch_up
from node.upkeep.retention import Retention
from node.upkeep.timers import Timers
from pipeline.about import NOTICE

TICK_S = 0.1
SCHEDULER_STALLED_S = 60
DRAIN_S = 60
START_AGAIN_S = 2

log = logging.getLogger(__name__)


class Node:
    """A context manager. The web server is put in front of it by whoever runs it."""

    def __init__(self, settings: Settings, worker_log_level: int = logging.INFO) -> None:
        self.settings, self.data = settings, DataFolder(settings.data_dir)
        self._disk, self._had_room = Disk(settings), True
        self._worker_log_level = worker_log_level
        self._stopping = threading.Event()
        self._last_tick = time.monotonic()
        self._switching = threading.Lock()

    def __enter__(self) -> "Node":
        settings = self.settings
        with ExitStack() as undo:
            self.data.create()
            undo.enter_context(self.data.exclusive())
            self.database = open_database(settings)
            undo.callback(self.database.engine.dispose)
            with self.database.read() as session:
                self.exams = learning.current_exams(session, settings)
            self.intake = Intake(settings, self.database, enabled(self.exams))
            self.retention = Retention(settings, self.database, self.intake)
            self._listener = Listener(settings.listener, self.intake, Commitments(settings, self.database).on_report)
            undo.callback(self._listener.stop_accepting)
            self.workers = Workers(settings, self.exams, enabled(self.exams), self._worker_log_level)
            undo.callback(self.workers.stop)
            self.scribe = Scribe(settings, self.exams, self._worker_log_level)
            undo.callback(self.scribe.stop)
            self.readiness = self.workers.readiness
            self.learner = Learner(settings, self.database)
            undo.callback(self.learner.close)
            self._undo = undo.pop_all()
        return self

    def start(self) -> None:
        settings = self.settings
        self.readiness |= {name: self.workers.warm(each) for name, each in enabled(self.exams).items()}
        for name, ready in self.readiness.items():
            log.info("Analysis %s has bundle %s, on %s", name, ready.bundle, ready.backend)
        self._catch_up_when_able()
        self._couriers = [courier_for(settings, self.database, each, self._stopping) for each in settings.destinations]
        self._dispatcher = Dispatcher(
            settings, self.database, self.intake.arriving, self.workers, self.scribe, self.exams, self.wake_couriers
        )
        self._timers = self._schedule()
        self._listener.start()
        self._last_tick = time.monotonic()
        self._timers.start()
        self._undo.callback(self._drain)
        listener = settings.listener
        log.info("Listening as %s on %s:%d. %s", listener.ae_title, listener.host, listener.port, NOTICE)

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def _catch_up_when_able(self) -> None:
        """No image or job may come before it, so on a full disk the node waits here, and frees what it can."""
        complained = False
        while True:
            try:
                self._disk.tend_reserve()
                catch_up(self.settings, self.database, self.intake)
                return
            except (OperationalError, OSError) as error:
                if isinstance(error, OSError) and not is_out_of_space(error):
                    raise
                if not complained:
                    why = "The disk is full." if isinstance(error, OSError) else database_fault(error, self.data)
                    log.error("Waiting to start. %s", why)
                    complained = True
            with suppress(OperationalError):
                self.retention.run()
            time.sleep(START_AGAIN_S)

    def _schedule(self) -> Timers:
        settings, timers = self.settings, Timers(self._on_clock_set)
        withdrawals = Withdrawals(settings, self.database, self.workers)
        timers.every(TICK_S, "queue", self._tick)
        timers.every(1, "disk", self._watch_disk)
        timers.every(1, "withdrawals", _only_if(lambda: not self._disk.is_full(), withdrawals.queue_due))
        timers.every(1, "returned SEGs", ReturnedSegs(settings, self.database, self.workers, self.exams).read_due)
        timers.every(5, "watchdog", self._reassure_systemd)
        timers.every(60, "retention", self.retention.run)
        timers.every(600, "erasure", self.retention.eraser.scrub_database)
        for index, courier in enumerate(self._couriers):
            timers.every(1, f"delivery {index}", courier.deliver)
        if pacs := settings.pacs:
            puller = Puller(settings, pacs, self.database, self.intake, self._stopping)
            timers.every(1, "pull", _only_if(self._disk.has_room_for_images, puller.fetch_next))
            if pacs.nightly_at:
                timers.daily(pacs.nightly_at, "nightly", puller.queue_recent)
        return timers

    def _on_clock_set(self, step: timedelta) -> None:
        with self.database.write() as session:
            if step > timedelta():
                deadlines.put_off(session, step)
            deadlines.bring_back(session)

    def _watch_disk(self) -> None:
        self._disk.tend_reserve()
        had_room, self._had_room = self._had_room, self._disk.has_room_for_images()
        if had_room and not self._had_room:
            log.error("The disk has less than retention.min_free_gb free, so images are refused")
            self._timers.wake("retention")
        elif self._had_room and not had_room:
            log.info("The disk has room again")

    def _tick(self) -> None:
        self._last_tick = time.monotonic()
        self._listener.end_finished_visits()
        self.intake.record_waiting()
        self._dispatcher.tick()

    def wake_couriers(self) -> None:
        if not self._stopping.is_set():
            for index in range(len(self._couriers)):
                self._timers.wake(f"delivery {index}")

    def switch_bundle(self, name: str, folder: Path | None, who: str) -> Readiness:
        """None goes back to the config's bundle. Nothing changes unless a worker gets the bundle's known answers."""
        with self._switching:
            kind = self.exams[name].kind
            ready = self.workers.warm(Exam(kind, self.settings, folder))
            chosen = Exam(
                kind, self.settings, folder and learning.install_bundle(self.data, name, folder, ready.bundle)
            )
            with self.database.write() as session:
                learning.record_choice(session, chosen, who)
            self.exams[name], self.readiness[name] = chosen, ready
        log.info("Analysis %s has bundle %s, on %s", name, ready.bundle, ready.backend)
        return ready

    def health(self) -> dict[str, bool]:
        try:
            with self.database.read() as session:
                database = session.scalar(select(func.count()).select_from(Pause)) is not None
        except SQLAlchemyError:
            database = False
        try:
            disk = os.access(self.data.spool, os.W_OK) and self._disk.has_room_for_images()
        except OSError:
            disk = False
        return {
            **self._vital_signs(),
            "workers": self.workers.responsive,
            "database": database and not self._timers.lack_database,
            "disk": disk,
        }

    def _vital_signs(self) -> dict[str, bool]:
        is_ticking = time.monotonic() - self._last_tick < SCHEDULER_STALLED_S
        return {"listener": self._listener.alive, "scheduler": is_ticking or self.database.rewriting}

    def _reassure_systemd(self) -> None:
        # A restart cures neither a full disk nor a database that is away, so those do not count.
        if all(self._vital_signs().values()):
            watchdog.notify("WATCHDOG=1")

    def _drain(self) -> None:
        """Lets open associations and running jobs end. What does not end in time is picked up at the next start."""
        log.info("Stopping: finishing the work in hand")
        watchdog.notify("STOPPING=1")
        self._listener.stop_accepting()
        self.learner.close()
        self._dispatcher.paused = True
        deadline = time.monotonic() + DRAIN_S
        while time.monotonic() < deadline and (self._listener.end_finished_visits() or self._dispatcher.running):
            time.sleep(TICK_S)
        self._stopping.set()
        while time.monotonic() < deadline and any(courier.busy for courier in self._couriers):
            time.sleep(TICK_S)
        self._listener.abort_open()
        self._timers.stop()
        log.info("Stopped")


def _only_if(condition: Callable[[], bool], action: Callable[[], None]) -> Callable[[], None]:
    return lambda: action() if condition() else None
