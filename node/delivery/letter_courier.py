"""Empties the outbox of a destination that takes signed reports: HL7 or FHIR."""

import threading

from pydicom import dcmread
from pydicom.errors import InvalidDicomError

from config.settings import Hl7Destination, ReportDestination, Settings
from db.database import Database
from db.models import Delivery
from dicom_io.write.messages.letter import Dispatch, Letter
from dicom_io.write.plain_copies import plain_copy
from dicom_io.write.publication import OutputKind
from node.delivery.courier import Courier
from node.delivery.fhir import FhirTransport
from node.delivery.mllp import MllpTransport
from node.delivery.transport import LetterTransport, Post, Receipt
from node.jobs import letters, routing
from node.network import PeerError

NO_PDF = "Its PDF is not in the data folder. With pdf = false, the report goes without it."


def letter_transport(destination: ReportDestination) -> LetterTransport:
    return MllpTransport(destination) if isinstance(destination, Hl7Destination) else FhirTransport(destination)


class LetterCourier(Courier):
    def __init__(
        self, settings: Settings, database: Database, destination: ReportDestination, stopping: threading.Event
    ) -> None:
        super().__init__(settings, database, destination, stopping)
        self._transport, self._wants_pdf = letter_transport(destination), destination.pdf

    def _send(self, batch: list[Delivery]) -> None:
        """Only the first, since what becomes of it decides which letter may follow."""
        delivery = batch[0]
        try:
            with self._transport.open() as post:
                receipt = self._offer(post, delivery.id)
        except PeerError as error:
            receipt = Receipt(False, str(error))
        if receipt:
            self._unrecorded[delivery.id] = receipt
            self._record()
            self._log([delivery], {delivery.id: receipt})

    def _offer(self, post: Post, delivery_id: int) -> Receipt | None:
        """None if it may not go any more."""
        with self._recording(delivery_id) as (session, deliveries):
            if (delivery := deliveries.get(delivery_id)) is None or not routing.still_goes(session, delivery):
                return None
            letter = Letter.model_validate(delivery.artifact.letter)
            try:
                pdf = self._pdf(delivery) if self._wants_pdf and not letter.withdraws else None
            except (OSError, InvalidDicomError):
                return Receipt(False, NO_PDF, final=True)
            dispatch = Dispatch(letter, letters.held_before(session, delivery), pdf)
            # Before it leaves, so that a crash cannot hide a report that must later be corrected or withdrawn.
            offered_before, delivery.offered = delivery.offered, True
        receipt = post(dispatch)
        if not (receipt.stored or receipt.unanswered or offered_before):
            with self._recording(delivery_id) as (_, deliveries):
                for refused in deliveries.values():
                    refused.offered = False
        return receipt

    def _pdf(self, delivery: Delivery) -> bytes | None:
        """A report that was signed before the destination asked for PDFs may have none."""
        result = delivery.artifact.result
        pdf = next((each for each in result.artifacts if each.kind == OutputKind.PDF), None)
        return plain_copy(dcmread(self._data.artifact(str(result.folder), pdf.sop_uid))) if pdf else None
