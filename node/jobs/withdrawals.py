"""Withdraws a result that is marked as wrong or whose study has moved to another patient, wherever it has been sent.

It goes by what has arrived, and not by what was asked for. An object that was on the wire while the mark was made, a
crash and a cancelled job therefore all end in the same withdrawal.
"""

import logging
import time
from collections import defaultdict

from sqlalchemy import Select, exists, select, true
from sqlalchemy.orm import Session, aliased

from config.settings import Settings
from db import jobs, outbox
from db.database import Database
from db.models import Artifact, Delivery, DeliveryState, ResultVersion
from db.results import job_of, latest_result, versions_of
from dicom_io.identity import Identity
from node.jobs import publishing, routing, tasks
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
        self._labels = [destination.label for destination in settings.destinations]
        self._not_before: dict[int, float] = {}

    def queue_due(self) -> None:
        with self._database.read() as session:
            result_ids = session.scalars(self._candidates()).all()
        for result_id in result_ids:
            if time.monotonic() < self._not_before.get(result_id, 0):
                continue
            try:
                self._withdraw(result_id)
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
                & (its_delivery.state != DeliveryState.CANCELLED)
            ),
        )
        unusable = (ResultVersion.marked_wrong_by > "") | (ResultVersion.moved == true())
        marked = select(ResultVersion.id).join(Artifact).join(Delivery).where(unusable)
        return marked.where(
            Delivery.sent_at.is_not(None), Delivery.destination.in_(self._labels), ~at_same_place
        ).distinct()

    def _withdraw(self, result_id: int) -> None:
        with self._database.read() as session:
            if (due := _due(session, result_id)) is None:
                return
            result, filed_as, _ = due
            software = Software.model_validate(result.document.get("software", {}))
            marked = (Report if result.marked_wrong_by else Moved)(
                status=Status.WRONG, reasons=[f"{result.withdrawn} {DO_NOT_USE}"], software=software
            )
            publication = publishing.publication_of(self._settings, result.version, result)
            # The result's own files may have been removed long ago.
            folder = result.folder or self._data.new_result(job_of(session, result.id) or 0).name
            exam, identity, filed_as_id = result.exam, _identity(filed_as), filed_as.id
        rendered = self._workers.run(
            exam, tasks.render_withdrawal, self._data.results / folder, identity, marked, publication
        )
        with self._database.write() as session:
            if (due := _due(session, result_id)) is None or due[1].id != filed_as_id:
                return
            result, _, labels = due
            result.folder = folder
            artifacts = publishing.add_artifacts(session, result, rendered.files, withdrawal=True)
            destinations = [each for each in self._settings.destinations if each.label in labels]
            for destination in destinations:
                # One that takes neither reports nor pages must still hear of it.
                wanted = routing.wanted_by(destination, artifacts) or artifacts[-1:]
                outbox.enqueue(session, wanted, destination.label, None)
            if job := jobs.last_job(session, result.study_id, result.exam):
                where = ", ".join(destination.label for destination in destinations)
                jobs.note(
                    session, job, f"Wrote a withdrawal of version {result.version}, for {where}.", rendered.seconds
                )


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
            if each.artifact.withdrawal and each.state is not DeliveryState.CANCELLED
        }
        for label in {each.destination for each in deliveries if each.sent_at}:
            arrived[label].append(
                AtDestination(version.version, bool(version.marked_wrong_by), label in told, version.moved)
            )
    labels = [label for label, versions in arrived.items() if result.version in versions_to_withdraw(versions)]
    filed_as = latest_result(session, result.study_id, result.exam) or result
    return (result, filed_as, labels) if labels and not filed_as.identity_in_doubt else None


def _identity(result: ResultVersion) -> Identity:
    if result.identity:
        return Identity.model_validate(result.identity)
    # Its files had gone before identities were kept in the database.
    return Identity.typed(
        result.study.uid, result.patient_name, result.patient_id, result.accession_number, result.study_date
    )
