"""Withdraws a result that is marked as wrong or whose study has moved to another patient, wherever it has been sent.

It goes by what has arrived, and not by what was asked for. An object that was on the wire while the mark was made, a
crash and a cancelled job therefore all end in the same withdrawal.
"""

import logging
import time
from collections import defaultdict

from sqlalchemy import Select, exists, select
from sqlalchemy.orm import Session, aliased

from config.settings import Settings
from db import jobs, outbox
from db.database import Database
from db.models import REJECTION_NOTE, Artifact, Delivery, DeliveryState, ResultVersion
from db.results import is_unusable, job_of, latest_result, versions_of
from dicom_io.write.publication import Publication, Reference
from node.jobs import letters, publishing, rejection_notes, routing, tasks
from node.jobs.assignment import identity_of
from node.jobs.policy import AtDestination, versions_to_withdraw
from node.jobs.workers import WorkerFault, Workers
from node.storage import DataFolder
from pipeline.report.model import DO_NOT_USE, Moved, Report, Software, Status

RETRY_PAUSE_S = 60

log = logging.getLogger(__name__)


class Withdrawals:
    def __init__(self, settings: Settings, database: Database, workers: Workers) -> None:
        self._settings, self._database, self._workers = settings, database, workers
        self._data = DataFolder(settings.data_dir)
        self._labels = [destination.label for destination in settings.dicom_destinations]
        self._not_before: dict[int, float] = {}

    def queue_due(self) -> None:
        with self._database.read() as session:
            due = [(each, self._withdraw) for each in session.scalars(self._candidates())]
            shown = {each.artifact.result_id for each in session.scalars(rejection_notes.to_hide(self._settings))}
            at_a_ris = {each.id for each in session.scalars(letters.candidates(self._settings))}
        for result_id in at_a_ris:
            with self._database.write() as session:
                if result := session.get(ResultVersion, result_id):
                    letters.withdraw_what_is_due(session, self._settings, result)
        for result_id, write in [*due, *((each, self._hide) for each in sorted(shown))]:
            if time.monotonic() < self._not_before.get(result_id, 0):
                continue
            try:
                write(result_id)
            except WorkerFault as fault:
                self._not_before[result_id] = time.monotonic() + RETRY_PAUSE_S
                log.error("A withdrawal could not be written, and will be tried again. %s", fault)

    def _candidates(self) -> Select[int]:
        """Such results that can mislead at some destination, with no withdrawal on its way there."""
        other, its_artifact, its_delivery = aliased(ResultVersion), aliased(Artifact), aliased(Delivery)
        at_same_place = exists().where(
            (other.study_id == ResultVersion.study_id) & (other.exam == ResultVersion.exam),
            (its_artifact.result_id == other.id) & (its_delivery.artifact_id == its_artifact.id),
            its_delivery.destination == Delivery.destination,
            (
                (other.version > ResultVersion.version)
                & its_delivery.sent_at.is_not(None)
                & (other.moved | ~ResultVersion.moved)
            )
            | (
                (other.id == ResultVersion.id)
                & its_artifact.withdrawal
                & (its_artifact.kind != REJECTION_NOTE)
                & (its_delivery.state != DeliveryState.CANCELLED)
            ),
        )
        marked = select(ResultVersion.id).join(Artifact).join(Delivery).where(is_unusable())
        return marked.where(
            Delivery.sent_at.is_not(None), Delivery.destination.in_(self._labels), ~at_same_place
        ).distinct()

    def _withdraw(self, result_id: int) -> None:
        with self._database.read() as session:
            if (due := _due(session, result_id)) is None:
                return
            result, filed_as, _ = due
            marked, folder = _as_withdrawn(result), self._folder_of(session, result)
            publication = publishing.publication_of(self._settings, result.version, result)
            exam, identity, filed_as_id = result.exam, identity_of(filed_as), filed_as.id
        rendered = self._workers.run(
            exam, tasks.render_withdrawal, self._data.results / folder, identity, marked, publication
        )
        with self._database.write() as session:
            if (due := _due(session, result_id)) is None or due[1].id != filed_as_id:
                return
            result, _, labels = due
            result.folder = folder
            artifacts = publishing.add_artifacts(session, result, rendered.files, withdrawal=True)
            destinations = [each for each in self._settings.dicom_destinations if each.label in labels]
            for destination in destinations:
                # One that takes neither reports nor pages must still hear of it.
                wanted = routing.wanted_by(destination, artifacts) or artifacts[-1:]
                outbox.enqueue(session, wanted, destination.label, None)
            if job := jobs.last_job(session, result.study_id, result.exam):
                where = ", ".join(destination.label for destination in destinations)
                jobs.note(
                    session, job, f"Wrote a withdrawal of version {result.version}, for {where}.", rendered.seconds
                )

    def _hide(self, result_id: int) -> None:
        """One note, for the first archive that needs one. Each names only what its archive was sent."""
        shown = rejection_notes.to_hide(self._settings).where(Artifact.result_id == result_id)
        with self._database.read() as session:
            if (first := session.scalar(shown.limit(1))) is None:
                return
            result, label = first.artifact.result, first.destination
            if (filed_as := latest_result(session, result.study_id, result.exam) or result).identity_in_doubt:
                return
            shown = shown.where(Delivery.destination == label)
            named = {each.id: each.artifact for each in session.scalars(shown)}
            objects = [Reference(each.series_uid, each.sop_class, each.sop_uid) for each in named.values()]
            folder = self._folder_of(session, result)
            arguments = identity_of(filed_as), _as_withdrawn(result), Publication(result.version), objects
        rendered = self._workers.run(result.exam, tasks.render_rejection_note, self._data.results / folder, *arguments)
        with self._database.write() as session:
            deliveries = session.scalars(shown.where(Delivery.id.in_(named))).all()
            if len(deliveries) < len(named):
                return
            result = session.get_one(ResultVersion, result_id)
            result.folder = folder
            (note,) = publishing.add_artifacts(session, result, rendered.files, withdrawal=True)
            outbox.enqueue(session, [note], label, None)
            session.flush()
            for delivery in deliveries:
                delivery.hidden_by_id = note.deliveries[0].id
            if job := jobs.last_job(session, result.study_id, result.exam):
                jobs.note(session, job, f"Wrote a rejection note for version {result.version}, for {label}.")

    def _folder_of(self, session: Session, result: ResultVersion) -> str:
        """Its own files may have been removed long ago."""
        return result.folder or self._data.new_result(job_of(session, result.id) or 0).name


def _as_withdrawn(result: ResultVersion) -> Report:
    software = Software.model_validate(result.document.get("software", {}))
    kind = Report if result.marked_wrong_by else Moved
    return kind(status=Status.WRONG, reasons=[f"{result.withdrawn} {DO_NOT_USE}"], software=software)


def _due(session: Session, result_id: int) -> tuple[ResultVersion, ResultVersion, list[str]] | None:
    """The result, the one whose identity now holds, and the destinations that must hear."""
    if (result := session.get(ResultVersion, result_id)) is None:
        return None
    arrived = defaultdict(list)
    for version in session.scalars(versions_of(result.study_id, result.exam)).all():
        deliveries = session.scalars(outbox.of_result(version.id)).all()
        told = {
            each.destination
            for each in deliveries
            if each.artifact.withdrawal
            and each.artifact.kind != REJECTION_NOTE
            and each.state is not DeliveryState.CANCELLED
        }
        for label in {each.destination for each in deliveries if each.sent_at}:
            arrived[label].append(
                AtDestination(version.version, bool(version.marked_wrong_by), label in told, version.moved)
            )
    labels = [label for label, versions in arrived.items() if result.version in versions_to_withdraw(versions)]
    filed_as = latest_result(session, result.study_id, result.exam) or result
    return (result, filed_as, labels) if labels and not filed_as.identity_in_doubt else None
