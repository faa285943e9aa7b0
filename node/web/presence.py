"""Who has which study open. It is only a courtesy between readers, so a restart may forget it."""

import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import Request

from db.models import Role
from node.web.access import User

# A page asks for its state every few seconds, but a browser lets a hidden tab do so only once a minute.
OPEN_FOR_S = 75


class Presence:
    def __init__(self) -> None:
        # By study and reader.
        self._seen: dict[tuple[int, str], float] = {}
        self._lock = threading.RLock()

    def note(self, user: User, study_id: int) -> None:
        """Someone who may only look keeps no reader away."""
        with self._lock:
            if user.may(Role.READER):
                self._seen[study_id, user.name] = time.monotonic()

    def colleagues(self, user: User, study_id: int) -> list[str]:
        with self._lock:
            since = time.monotonic() - OPEN_FOR_S
            self._seen = {key: at for key, at in self._seen.items() if at > since}
            return sorted(name for study, name in self._seen if study == study_id and name != user.name)

    def take_next(self, user: User, rows: Sequence[Mapping[str, Any]], after: int | None) -> int | None:
        """The job of a free row. If the study `after` is still listed it was skipped, and the list goes on past it."""
        start = next((index for index, row in enumerate(rows) if row["study"] == after), 0)
        with self._lock:
            for row in (*rows[start:], *rows[:start]):
                if row["study"] != after and row["has_files"] and not self.colleagues(user, row["study"]):
                    # At once, so that two readers who ask together get two studies.
                    self.note(user, row["study"])
                    return int(row["job"])
        return None


def presence_of(request: Request) -> Presence:
    presence: Presence = request.app.state.presence
    return presence
