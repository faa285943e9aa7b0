"""Empties one destination's outbox. Each destination has a courier of its own, so none holds up another."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy.orm import Session

from config.settings import Destination, DimseDestination, Settings
from db import outbox
from db.database import Database
from db.models import REJECTION_NOTE, Delivery, DeliveryState
from db.results import job_of
from node.delivery.commitment import Commitments
from node.delivery.transport import Receipt
from node.storage import DataFolder

log = logging.getLogger(__name__)


class Courier(ABC):
    def __init__(
        self, settings: Settings, database: Database, destination: Destination, stopping: threading.Event
    ) -> None:
        self._database, self._destination, self._stopping = database, destination, stopping
        self._data = DataFolder(settings.data_dir)
        self._give_up = timedelta(days=settings.results.give_up_days)
        self._commitments = Commitments(settings, database)
        self._commits = isinstance(destination, DimseDestination) and destination.storage_commitment
        # What the destination said, until the database has it. Nothing more is sent meanwhile, or sent again.
        self._unrecorded: dict[int, Receipt] = {}
        self.busy = False

    def deliver(self) -> None:
        self.busy = True
        try:
            self._record()
            while not self._stopping.is_set():
                with self._database.read() as session:
                    batch = outbox.due(session, self._destination.label)
                if not batch:
                    break
                self._send(batch)
            if isinstance(self._destination, DimseDestination) and not self._stopping.is_set():
                self._commitments.request(self._destination)
        finally:
            self.busy = False

    @abstractmethod
    def _send(self, batch: list[Delivery]) -> None:
        """Sends some of what is due, and records what became of it."""

    def _record(self) -> None:
        if self._unrecorded:
            with self._recording():
                pass

    @contextmanager
    def _recording(self, *others: int) -> Iterator[tuple[Session, dict[int, Delivery]]]:
        """A transaction that starts with the receipts in hand, so that each object costs one commit."""
        with self._database.write() as session:
            deliveries = outbox.by_id(session, [*self._unrecorded, *others])
            for delivery_id, receipt in self._unrecorded.items():
                if (delivery := deliveries.get(delivery_id)) is None:
                    continue
                if receipt.stored:
                    # An archive hides a rejection note too, and so would never confirm it.
                    commits = self._commits and delivery.artifact.kind != REJECTION_NOTE
                    outbox.mark_sent(delivery, receipt.message, commits)
                elif delivery.state is DeliveryState.PENDING:
                    outbox.mark_failed(session, delivery, receipt.in_full, receipt.final, self._give_up)
            yield session, deliveries
        self._unrecorded = {}

    def _log(self, batch: list[Delivery], receipts: dict[int, Receipt]) -> None:
        by_result: dict[int, list[Receipt]] = {}
        for delivery in batch:
            if delivery.id in receipts:
                by_result.setdefault(delivery.artifact.result_id, []).append(receipts[delivery.id])
        with self._database.read() as session:
            for result_id, theirs in by_result.items():
                faults = [receipt.message for receipt in theirs if not receipt.stored]
                outcome = f"{len(theirs) - len(faults)} of {len(theirs)} objects went to {self._destination.label}"
                level = logging.WARNING if faults else logging.INFO
                log.log(level, "job %s: %s. %s", job_of(session, result_id), outcome, faults[0] if faults else "")
