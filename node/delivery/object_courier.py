"""Empties the outbox of a destination that takes DICOM objects."""

import threading

from config.settings import DicomDestination, DimseDestination, Settings
from db import outbox
from db.database import Database
from db.models import Artifact, Delivery
from dicom_io.study.files import Unreadable
from node.delivery.courier import Courier
from node.delivery.dimse import DimseTransport
from node.delivery.stow import StowTransport
from node.delivery.transport import Receipt, Send, Transport
from node.jobs import routing
from node.network import PeerError

GONE = "Its file is not in the data folder. Send the study again, and then use `cinenode retry --analyse`."


def object_transport(settings: Settings, destination: DicomDestination) -> Transport:
    if isinstance(destination, DimseDestination):
        return DimseTransport(settings.listener.ae_title, destination)
    return StowTransport(destination)


class ObjectCourier(Courier):
    def __init__(
        self, settings: Settings, database: Database, destination: DicomDestination, stopping: threading.Event
    ) -> None:
        super().__init__(settings, database, destination, stopping)
        self._transport = object_transport(settings, destination)

    def _send(self, batch: list[Delivery]) -> None:
        receipts: dict[int, Receipt] = {}
        lacking_images = set()
        in_flight = None
        try:
            with self._transport.open(sorted({delivery.artifact.sop_class for delivery in batch})) as send:
                for delivery in batch:
                    artifact = delivery.artifact
                    if self._stopping.is_set():
                        break
                    if artifact.kind in outbox.REFERRING_KINDS and artifact.result_id in lacking_images:
                        continue
                    if not self._still_pending(delivery):
                        continue
                    in_flight = delivery
                    receipts[delivery.id] = self._unrecorded[delivery.id] = receipt = self._send_one(send, artifact)
                    if not receipt.stored and artifact.kind == outbox.REFERRED_KIND:
                        lacking_images.add(artifact.result_id)
                # Before the association ends, since a peer may be slow to let go.
                self._record()
        except PeerError as error:
            # If one object makes the peer abort, its series backs off, and the others go on a new association.
            blamed = [d for d in batch if in_flight is None or d.artifact.series_uid == in_flight.artifact.series_uid]
            failures = {delivery.id: Receipt(False, str(error)) for delivery in blamed if delivery.id not in receipts}
            self._unrecorded |= failures
            self._record()
            receipts |= failures
        self._log(batch, receipts)

    def _send_one(self, send: Send, artifact: Artifact) -> Receipt:
        try:
            return send(self._data.artifact(artifact.result.folder, artifact.sop_uid), artifact.sop_class)
        except FileNotFoundError:
            return Receipt(False, GONE, final=True)
        except OSError as error:
            return Receipt(False, f"Its file cannot be read: {error.strerror}.", final=True)
        except Unreadable as fault:
            return Receipt(False, f"Its file cannot be read: {fault}.", final=True)

    def _still_pending(self, delivery: Delivery) -> bool:
        with self._recording(delivery.id) as (session, deliveries):
            return delivery.id in deliveries and routing.still_goes(session, deliveries[delivery.id])
