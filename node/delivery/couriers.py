"""Which courier, and which probe, a destination gets."""

import threading

from config.settings import Destination, ReportDestination, Settings
from db.database import Database
from node.delivery.courier import Courier
from node.delivery.letter_courier import LetterCourier, letter_transport
from node.delivery.object_courier import ObjectCourier, object_transport


def courier_for(settings: Settings, database: Database, destination: Destination, stopping: threading.Event) -> Courier:
    if isinstance(destination, ReportDestination):
        return LetterCourier(settings, database, destination, stopping)
    return ObjectCourier(settings, database, destination, stopping)


def probe(settings: Settings, destination: Destination) -> None:
    """Raises PeerError."""
    if isinstance(destination, ReportDestination):
        letter_transport(destination).probe()
    else:
        object_transport(settings, destination).probe()
