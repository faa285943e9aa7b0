"""Takes in one object: it would survive a power cut before the sender hears of success."""

import io
import logging
import threading
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import IO, NamedTuple

from pydicom import Dataset
from pydicom.uid import UID
from sqlalchemy.exc import SQLAlchemyError

from config.settings import Settings
from db import intake, jobs
from db.database import Database
from db.models import now
from dicom_io import values
from dicom_io.identity import patient_digest, scanner_name
from dicom_io.limits import CAPTURE_CLASSES, MAX_IMAGES_PER_STUDY, SEG_CLASSES, TRANSFER_SYNTAXES
from dicom_io.study.elements import Elements
from dicom_io.study.files import TooLarge, Unreadable, is_our_own
from dicom_io.study.incoming import (
    NoPixels,
    checked_header,
    digest_of,
    file_head,
    inspect_image,
    read_file_head,
    sibling_uid,
    skim,
)
from dicom_io.study.rejection_notes import NOTE_CLASS, read_note
from node.exams.exam import Exams
from node.receiving.parcel import DISK_FULL, Parcel, unwritten
from node.receiving.register import Register
from node.receiving.rejections import heed
from node.receiving.segs import keep_seg
from node.storage import GB, DataFolder, create_durably, write_durably

# PS3.4 B.2.3. Senders try again after the first, and not after the others.
SUCCESS, OUT_OF_RESOURCES, DOES_NOT_MATCH, CANNOT_UNDERSTAND = 0x0000, 0xA700, 0xA900, 0xC000
# A warning, after which senders go on with the rest of the study.
STORED_BUT_DOES_NOT_MATCH = 0xB007
# A sender whose association broke gets this many quiet times to come back.
GRACE_QUIET_TIMES = 4
FILE_LOCKS = 256

log = logging.getLogger(__name__)


class Offer(NamedTuple):
    sop_class: UID
    syntax: UID
    encoded: bytes | IO[bytes]
    # Why it was thrown away as it came.
    discarded: str = ""

    def content(self) -> IO[bytes]:
        """From its start."""
        file = io.BytesIO(self.encoded) if isinstance(self.encoded, bytes) else self.encoded
        file.seek(0)
        return file

    def size(self) -> int:
        return self.content().seek(0, io.SEEK_END)


class Reply(NamedTuple):
    code: int
    comment: str = ""


@dataclass
class Visit:
    """What one association has brought."""

    calling_ae: str
    studies: set[str] = field(default_factory=set)
    jobs: set[int] = field(default_factory=set)
    complaints: set[str] = field(default_factory=set)
    counts: Counter[str] = field(default_factory=Counter)
    # The last object, which may be half there when the association breaks.
    parcel: Parcel | None = None
    # The last image that passed every check.
    last: tuple[Elements, intake.Arrival] | None = None

    def sibling_of_last(self, offer: Offer, elements: Elements) -> intake.Arrival | None:
        """An image that differs from the last only in its UID passes the same checks, and need not be decoded."""
        if self.last is None:
            return None
        last_elements, last = self.last
        if offer.sop_class != last.sop_class or not (sop_uid := sibling_uid(elements, last_elements)):
            return None
        return replace(last, sop_uid=sop_uid, content_digest=digest_of(offer.content()))


class Intake:
    def __init__(self, settings: Settings, database: Database, exams: Exams) -> None:
        self._settings, self._database, self._exams = settings, database, exams
        self._folder = DataFolder(settings.data_dir)
        self._quiet = timedelta(seconds=settings.listener.quiet_seconds)
        self.exams_for = {
            sop_class: tuple(name for name, taker in exams.items() if sop_class in taker.kind.sop_classes)
            for exam in exams.values()
            for sop_class in exam.kind.sop_classes
        }
        self._for_captures = [exam for exam in exams.values() if exam.kind.captured_modality]
        # Retention holds this while it removes a study, so that no image lands in a folder that is going.
        self.lock = threading.RLock()
        # Two associations may bring one image at once, and its file and its row must be of the same copy.
        self._file_locks = [threading.Lock() for _ in range(FILE_LOCKS)]
        self._register = Register(database, self._quiet)
        self._arriving: Counter[str] = Counter()
        self.totals: Counter[str] = Counter()

    def arriving(self) -> set[str]:
        with self.lock:
            return set(self._arriving) | self._register.studies_waiting()

    def record_waiting(self) -> None:
        """Commits the rows of the images that have come since the last call."""
        self._register.commit()

    def new_parcel(self, sop_class: UID, visit: Visit) -> Parcel:
        visit.parcel = parcel = Parcel(self._folder.root, self._has_room)
        if sop_class not in (
            *self.exams_for,
            *SEG_CLASSES,
            NOTE_CLASS,
            *(CAPTURE_CLASSES if self._for_captures else ()),
        ):
            parcel.discard("it is of no use")
        return parcel

    def _has_room(self, size: int) -> bool:
        return self._folder.free_gb() - size / GB >= self._settings.retention.min_free_gb

    def store(self, offer: Offer, visit: Visit) -> Reply:
        outcome, code, comment = self._store(offer, visit)
        visit.counts[outcome] += 1
        self.totals[outcome] += 1
        if comment and comment not in visit.complaints:
            visit.complaints.add(comment)
            action = "Refused" if outcome == "refused" else "Cannot use"
            log.warning("%s an object from %s, because %s", action, visit.calling_ae, comment)
        return Reply(code, comment)

    def _exams_taking(self, offer: Offer) -> tuple[str, ...] | None:
        if offer.sop_class in (*SEG_CLASSES, NOTE_CLASS):
            return ()
        if offer.sop_class in CAPTURE_CLASSES and not offer.discarded and self._for_captures:
            with suppress(Unreadable):
                modality = values.text(inspect_image(offer.content(), offer.syntax), "Modality")
                return (
                    tuple(each.name for each in self._for_captures if each.kind.captured_modality == modality) or None
                )
        return self.exams_for.get(offer.sop_class)

    def _store(self, offer: Offer, visit: Visit) -> tuple[str, int, str]:
        if (exams := self._exams_taking(offer)) is None:
            return "dropped", SUCCESS, ""
        if offer.discarded:
            return "refused", OUT_OF_RESOURCES, offer.discarded
        if offer.sop_class == NOTE_CLASS:
            return self._store_note(offer, visit)
        try:
            elements = skim(offer.content(), offer.syntax)
            if sibling := visit.sibling_of_last(offer, elements):
                return self._store_image(offer, sibling, visit, Reply(SUCCESS))
            header, reply = checked_header(elements), Reply(SUCCESS)
        except NoPixels as fault:
            # Most senders give up on the study at a refusal. Kept, the header also shows what the stack lacks.
            header, reply = fault.header, Reply(STORED_BUT_DOES_NOT_MATCH, str(fault))
        except Unreadable as fault:
            return "refused", OUT_OF_RESOURCES if isinstance(fault, TooLarge) else CANNOT_UNDERSTAND, str(fault)
        if values.text(header, "SOPClassUID") != offer.sop_class:
            return "refused", DOES_NOT_MATCH, "its SOP class is not the one announced"
        if offer.sop_class in SEG_CLASSES:
            return self._store_seg(offer, header, visit)
        if is_our_own(header):
            return "dropped", SUCCESS, ""
        arrival = _arrival(header, exams, digest_of(offer.content()), visit.calling_ae)
        if reply.code == SUCCESS:
            visit.last = elements, arrival
        return self._store_image(offer, arrival, visit, reply)

    def _store_image(self, offer: Offer, arrival: intake.Arrival, visit: Visit, reply: Reply) -> tuple[str, int, str]:
        if arrival.study_uid not in visit.studies:
            with self.lock:
                visit.studies.add(arrival.study_uid)
                self._arriving[arrival.study_uid] += 1
        path = self._folder.image(arrival.study_uid, arrival.sop_uid)
        with self._file_locks[hash(path.name) % FILE_LOCKS]:
            is_new = not path.exists()
            if reply.code != SUCCESS and not is_new:
                # It must not replace a copy that has pixels.
                return "dropped", *reply
            try:
                if not self._has_room(offer.size()):
                    return "refused", OUT_OF_RESOURCES, DISK_FULL
                head = file_head(
                    offer.sop_class, arrival.sop_uid, offer.syntax, visit.calling_ae, arrival.content_digest
                )
                write = create_durably if is_new else write_durably
                write(path, head, offer.content())
                job_ids = self._register.enter(arrival, recoverable=is_new and offer.sop_class in self.exams_for)
            except intake.StudyFull:
                path.unlink()
                return "refused", OUT_OF_RESOURCES, f"its study is at the limit of {MAX_IMAGES_PER_STUDY} images"
            except OSError as error:
                return "refused", OUT_OF_RESOURCES, unwritten(error)
            except SQLAlchemyError:
                return "refused", OUT_OF_RESOURCES, "the database could not record it"
        visit.jobs.update(job_ids)
        return "stored", *reply

    def _store_seg(self, offer: Offer, header: Dataset, visit: Visit) -> tuple[str, int, str]:
        study_uid, digest = values.text(header, "StudyInstanceUID"), digest_of(offer.content())
        head = file_head(offer.sop_class, values.text(header, "SOPInstanceUID"), offer.syntax, visit.calling_ae, digest)
        try:
            with self.lock:
                kept = keep_seg(
                    self._database, self._folder, study_uid, visit.calling_ae, digest, head, offer.content()
                )
        except (OSError, SQLAlchemyError):
            return "refused", OUT_OF_RESOURCES, "it could not be kept"
        return "stored" if kept else "dropped", SUCCESS, ""

    def _store_note(self, offer: Offer, visit: Visit) -> tuple[str, int, str]:
        try:
            if (note := read_note(offer.content(), offer.syntax)) is None:
                return "dropped", SUCCESS, ""
            # The images that it names may still be waiting for their rows.
            self._register.commit()
            with self._database.write() as session:
                kept = heed(session, self._folder, self._exams, note, visit.calling_ae, now() + self._quiet)
        except Unreadable as fault:
            return "refused", OUT_OF_RESOURCES if isinstance(fault, TooLarge) else CANNOT_UNDERSTAND, str(fault)
        except (OSError, SQLAlchemyError):
            return "refused", OUT_OF_RESOURCES, "it could not be kept"
        return "stored" if kept else "dropped", SUCCESS, ""

    def end(self, visit: Visit, released: bool) -> None:
        if visit.parcel:
            visit.parcel.close()
        try:
            # The rows go on waiting, and are tried again.
            with suppress(SQLAlchemyError):
                self._register.end_runs(visit.studies)
            if visit.studies and (not released or visit.counts["refused"]):
                # The extra time is a courtesy, and other visits are waiting to end.
                with suppress(SQLAlchemyError):
                    self.allow_time_to_return(visit.studies)
        finally:
            with self.lock:
                self._arriving -= Counter(visit.studies)
        if visit.counts:
            counted = ", ".join(f"{count} {outcome}" for outcome, count in sorted(visit.counts.items()))
            log.info("From %s: %s%s", visit.calling_ae, counted, "".join(f"; job {job}" for job in sorted(visit.jobs)))

    def allow_time_to_return(self, study_uids: set[str] | None = None) -> None:
        with self._database.write() as session:
            jobs.postpone_receiving(session, now() + GRACE_QUIET_TIMES * self._quiet, study_uids)


def arrival_of(path: Path, exams_for: Mapping[str, tuple[str, ...]]) -> intake.Arrival | None:
    """What was recorded when this file came into the spool. None unless it is a whole image that an analysis takes."""
    try:
        with path.open("rb") as file:
            meta, start = read_file_head(file), file.tell()
            if (syntax := UID(values.text(meta, "TransferSyntaxUID"))) not in TRANSFER_SYNTAXES:
                return None
            digest = digest_of(file)
            file.seek(start)
            try:
                header = inspect_image(file, syntax)
            except NoPixels as fault:
                header = fault.header
    except (OSError, Unreadable):
        return None
    if (exams := exams_for.get(values.text(header, "SOPClassUID"))) is None:
        return None
    return _arrival(header, exams, digest, values.text(meta, "SendingApplicationEntityTitle") or "UNKNOWN")


def _arrival(header: Dataset, exams: tuple[str, ...], digest: str, calling_ae: str) -> intake.Arrival:
    facts = intake.StudyFacts(
        patient_name=values.text(header, "PatientName"),
        patient_id=values.text(header, "PatientID"),
        accession_number=values.text(header, "AccessionNumber"),
        study_date=values.parse_date(values.text(header, "StudyDate")),
        scanner=scanner_name(header),
    )
    return intake.Arrival(
        study_uid=values.text(header, "StudyInstanceUID"),
        sop_uid=values.text(header, "SOPInstanceUID"),
        sop_class=values.text(header, "SOPClassUID"),
        exams=exams,
        content_digest=digest,
        patient_digest=patient_digest(header),
        calling_ae=calling_ae,
        facts=facts,
    )
