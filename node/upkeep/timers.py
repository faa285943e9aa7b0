"""Runs each of the node's chores at its own pace, whatever becomes of the clock or the database."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from datetime import time as time_of_day

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.cron import CronTrigger
from sqlalchemy.exc import SQLAlchemyError

from db.models import now
from node.jobs.faults import Hindrance

# A time server moves a clock that is nearly right by less, and gradually.
LEAST_STEP_S = 1.0
WATCH_EVERY_S = 0.5
FIRST_REST_S, LONGEST_REST_S = 0.5, 8.0
COMPLAIN_EVERY_S = 60

log = logging.getLogger(__name__)


class Clock:
    """Notices that the wall clock has been set, by comparing it with one that cannot be."""

    def __init__(self) -> None:
        self._offset_s = now().timestamp() - time.monotonic()

    def step(self) -> timedelta:
        """How far it has been set since the last call. Backwards is negative."""
        while True:
            before, wall, after = time.monotonic(), now().timestamp(), time.monotonic()
            # Otherwise this thread was kept waiting between the readings.
            if after - before < LEAST_STEP_S / 4:
                break
        step_s, self._offset_s = wall - after - self._offset_s, wall - after
        return timedelta(seconds=step_s if abs(step_s) >= LEAST_STEP_S else 0)


class _After(BaseTrigger):  # type: ignore[misc]
    """APScheduler's own interval would list every beat that a clock set forward has skipped: millions a week."""

    def __init__(self, seconds: float) -> None:
        self._interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, previous_fire_time: datetime | None, moment: datetime) -> datetime:
        return moment + self._interval if previous_fire_time else moment


class _Chore:
    """After a fault of the database or the disk it rests, for longer each time, and complains once a minute."""

    def __init__(self, name: str, action: Callable[[], None]) -> None:
        self._name, self._action = name, action
        self._rest_s = self._rest_until = self._quiet_until = 0.0
        self._database_failed_at: float | None = None

    @property
    def lacks_database(self) -> bool:
        """A chore that seldom runs knows nothing of the present."""
        failed_at = self._database_failed_at
        return failed_at is not None and time.monotonic() - failed_at < 2 * LONGEST_REST_S

    def run(self) -> None:
        if time.monotonic() < self._rest_until:
            return
        try:
            self._action()
        except SQLAlchemyError as error:
            self._database_failed_at = time.monotonic()
            self._rest(f"cannot use the database ({type(error).__name__})")
        except OSError as error:
            self._rest(f"cannot use the data folder ({error.strerror})")
        except Hindrance as fault:
            self._rest(f"has to wait. {fault}")
        else:
            self._rest_s, self._database_failed_at = 0, None

    def _rest(self, why: str) -> None:
        self._rest_s = min(2 * self._rest_s or FIRST_REST_S, LONGEST_REST_S)
        self._rest_until = time.monotonic() + self._rest_s
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + COMPLAIN_EVERY_S
            log.error("The %s timer %s", self._name, why)


class Timers:
    def __init__(self, on_clock_set: Callable[[timedelta], None]) -> None:
        """`on_clock_set` gets the step before any chore runs again, and gets it again if the database failed it."""
        self._scheduler = BackgroundScheduler(
            job_defaults={"coalesce": True, "max_instances": 1, "misfire_grace_time": None}, timezone=UTC
        )
        self._chores: list[_Chore] = []
        self._clock, self._on_clock_set = Clock(), on_clock_set
        self._untold = timedelta()
        self._telling, self._stopped = threading.Lock(), threading.Event()

    def every(self, seconds: float, name: str, action: Callable[[], None]) -> None:
        self._add(_After(seconds), name, action)

    def daily(self, at: time_of_day, name: str, action: Callable[[], None]) -> None:
        self._add(CronTrigger(hour=at.hour, minute=at.minute), name, action)

    def _add(self, trigger: BaseTrigger, name: str, action: Callable[[], None]) -> None:
        self._chores.append(chore := _Chore(name, action))
        self._scheduler.add_job(self._run, trigger, args=[chore], id=name)

    def start(self) -> None:
        # A thread for each, so that a slow destination delays nothing else.
        self._scheduler.add_executor(ThreadPoolExecutor(len(self._chores)))
        self._scheduler.start()
        threading.Thread(target=self._watch_clock, name="clock", daemon=True).start()

    def wake(self, name: str) -> None:
        self._scheduler.modify_job(name, next_run_time=now())

    def stop(self) -> None:
        self._stopped.set()
        self._scheduler.shutdown(wait=False)

    @property
    def lack_database(self) -> bool:
        return any(chore.lacks_database for chore in self._chores)

    def _run(self, chore: _Chore) -> None:
        self._follow_clock()
        chore.run()

    def _watch_clock(self) -> None:
        """The scheduler would sleep through as much time as the clock is set back by."""
        while not self._stopped.wait(WATCH_EVERY_S):
            self._follow_clock()

    def _follow_clock(self) -> None:
        with self._telling:
            if step := self._clock.step():
                direction = "forward" if step > timedelta() else "back"
                log.warning("The clock has been set %s by %.0f s", direction, abs(step.total_seconds()))
                self._untold += step
                if step < timedelta():
                    for job in self._scheduler.get_jobs():
                        job.reschedule(job.trigger)
            if self._untold:
                with suppress(SQLAlchemyError):
                    self._on_clock_set(self._untold)
                    self._untold = timedelta()
