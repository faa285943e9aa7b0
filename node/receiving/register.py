"""Gives each spooled image its row: before the sender's answer where the row decides anything, and else in a burst.

An image that only adds to an arriving study changes no hold and meets no limit. Its file is durable and holds all that
its row will, so it is the record until the burst is committed. After a crash, `node/upkeep/recovery.py` reads it.
"""

import threading
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from db import intake
from db.database import Database
from db.models import now
from dicom_io import values
from dicom_io.limits import MAX_IMAGES_PER_STUDY

LARGEST_BURST = 500


@dataclass
class _Run:
    """Of a study's images, which may wait for as long as they are like the last one that did not."""

    first: intake.Arrival
    room: int

    def takes(self, arrival: intake.Arrival) -> bool:
        alike = (arrival.patient_digest, arrival.sop_class) == (self.first.patient_digest, self.first.sop_class)
        # A database might refuse an odd UID, and with it the whole burst.
        return alike and self.room > 0 and values.is_valid_uid(arrival.sop_uid)


class Register:
    def __init__(self, database: Database, quiet: timedelta) -> None:
        self._database, self._quiet = database, quiet
        self._lock = threading.RLock()
        self._runs: dict[str, _Run] = {}
        self._waiting: dict[str, list[intake.Arrival]] = {}

    def studies_waiting(self) -> set[str]:
        """It takes no lock, since it is asked inside other transactions."""
        return set(self._waiting)

    def enter(self, arrival: intake.Arrival, recoverable: bool) -> list[int]:
        """Gives its jobs, or none if its row waits. `recoverable` says that a start would take its file in."""
        with self._lock:
            run, burst = self._runs.get(arrival.study_uid), self._waiting.get(arrival.study_uid, [])
            if recoverable and run and run.takes(arrival) and len(burst) < LARGEST_BURST:
                run.room -= 1
                burst.append(arrival)
                self._waiting[arrival.study_uid] = burst
                return []
            self.end_runs([arrival.study_uid])
            with self._database.connection() as connection:
                job_ids = intake.record(connection, arrival, now() + self._quiet, MAX_IMAGES_PER_STUDY)
                room = intake.room_for_burst(connection, arrival.study_uid, MAX_IMAGES_PER_STUDY) if job_ids else 0
            self._runs[arrival.study_uid] = _Run(arrival, room)
            return job_ids

    def end_runs(self, study_uids: Collection[str]) -> None:
        with self._lock:
            for study_uid in study_uids:
                self._runs.pop(study_uid, None)
            self.commit()

    def commit(self) -> None:
        """If it fails, the rows go on waiting, and no image joins them: each is refused until the database is back."""
        with self._lock:
            if not self._waiting:
                return
            runs, self._runs = self._runs, {}
            with self._database.connection() as connection:
                for burst in self._waiting.values():
                    intake.record_burst(connection, burst, now() + self._quiet)
            self._runs, self._waiting = runs, {}
