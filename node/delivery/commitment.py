"""Storage Commitment (PS3.4 J): a destination's promise to keep what it was sent."""

import logging
from datetime import timedelta

from pydicom import Dataset, uid
from pynetdicom import evt
from pynetdicom.events import Event
from pynetdicom.presentation import build_context
from pynetdicom.sop_class import StorageCommitmentPushModel, StorageCommitmentPushModelInstance  # type: ignore[attr-defined]
from sqlalchemy import Select, select

from config.settings import DimseDestination, Settings
from db import outbox
from db.database import Database
from db.models import Delivery, DeliveryState, now
from node.network import PeerError, association

ASK_AGAIN_AFTER = timedelta(minutes=30)
# Some archives report on the association that asked, if it stays open a moment.
SAME_ASSOCIATION_WAIT_S = 1.0
REQUEST_COMMITMENT = 1

log = logging.getLogger(__name__)


class Commitments:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings, self._database = settings, database
        self._give_up = timedelta(days=settings.results.give_up_days)

    def request(self, destination: DimseDestination) -> None:
        waiting = select(Delivery).where(
            Delivery.state == DeliveryState.UNCOMMITTED,
            Delivery.destination == destination.label,
            Delivery.due_at <= now(),
        )
        with self._database.read() as session:
            if session.scalar(waiting.limit(1)) is None:
                return
        request = Dataset()
        request.TransactionUID, request.ReferencedSOPSequence = uid.generate_uid(prefix=None), []
        with self._database.write() as session:
            for delivery in session.scalars(waiting.limit(outbox.BATCH)).all():
                if now() - delivery.queued_at > self._give_up:
                    delivery.state, delivery.message = (
                        DeliveryState.FAILED,
                        "It was sent, but its storage was never confirmed.",
                    )
                    continue
                delivery.commitment_uid, delivery.due_at = request.TransactionUID, now() + ASK_AGAIN_AFTER
                item = Dataset()
                item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = (
                    delivery.artifact.sop_class,
                    delivery.artifact.sop_uid,
                )
                request.ReferencedSOPSequence.append(item)
        if request.ReferencedSOPSequence and (fault := self._ask(destination, request)):
            log.warning("Storage commitment was not granted: %s", fault)
            with self._database.write() as session:
                for delivery in session.scalars(_asked_for(request.TransactionUID)):
                    delivery.message = f"Sent, but not yet committed. {fault}"

    def _ask(self, destination: DimseDestination, request: Dataset) -> str | None:
        contexts, handlers = [build_context(StorageCommitmentPushModel)], [(evt.EVT_N_EVENT_REPORT, self.on_report)]
        try:
            with association(self._settings.listener.ae_title, destination, contexts, handlers) as link:
                answer, _ = link.send_n_action(
                    request, REQUEST_COMMITMENT, StorageCommitmentPushModel, StorageCommitmentPushModelInstance
                )
                link.join(SAME_ASSOCIATION_WAIT_S)
        except (PeerError, RuntimeError) as error:
            return str(error)
        return None if answer.get("Status") == 0 else f"{destination.label} refused the request."

    def on_report(self, event: Event) -> tuple[int, None]:
        report = event.event_information
        kept = {item.get("ReferencedSOPInstanceUID") for item in report.get("ReferencedSOPSequence", [])}
        lost = {item.get("ReferencedSOPInstanceUID") for item in report.get("FailedSOPSequence", [])}
        with self._database.write() as session:
            for delivery in session.scalars(_asked_for(str(report.get("TransactionUID")))).all():
                if delivery.artifact.sop_uid in lost:
                    outbox.mark_failed(
                        session, delivery, "The archive said that it does not hold this object.", True, self._give_up
                    )
                elif delivery.artifact.sop_uid in kept:
                    delivery.state, delivery.message = DeliveryState.SENT, "Storage committed."
        return 0, None


def _asked_for(transaction_uid: str) -> Select[Delivery]:
    return select(Delivery).where(
        Delivery.commitment_uid == transaction_uid, Delivery.state == DeliveryState.UNCOMMITTED
    )
