"""One run of learning, as the Status page tells of it. The last one outlasts a restart."""

from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel, ValidationError

from node.storage import write_durably


class State(StrEnum):
    RUNNING = "running"
    DONE = "done"
    STOPPED = "stopped"
    FAILED = "failed"


class Run(BaseModel, frozen=True):
    id: int
    started_by: str
    started_at: datetime
    minutes: float
    cases: int
    state: State = State.RUNNING
    # What it is doing, or why it gave no bundle.
    message: str = "Reading the cases"
    bundle: str | None = None

    def ended(self, state: State, message: str = "", bundle: str | None = None) -> "Run":
        return self.model_copy(update={"state": state, "message": message, "bundle": bundle})

    def write(self, path: Path) -> None:
        """The file is read only by the next node, for which a run that is still going is one that was cut off."""
        cut_off = self.ended(State.STOPPED, "The node ended during the run.")
        write_durably(path, (cut_off if self.state is State.RUNNING else self).model_dump_json().encode())

    @classmethod
    def read(cls, path: Path) -> "Run | None":
        with suppress(FileNotFoundError, ValidationError):
            return cls.model_validate_json(path.read_bytes())
        return None
