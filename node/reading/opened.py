"""A stored result that a reader has open, and its drawings as their choices leave them."""

import json
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Protocol

from sqlalchemy.orm import Session

from config.settings import Settings
from db.database import Database
from db.models import ResultVersion
from db.results import last_signed
from dicom_io.identity import Identity
from node.exams.abilities import Chooses, Earlier
from node.exams.correction import Correction, InvalidChange
from node.exams.exam import Exam, Examined, Exams
from node.exams.part import Examination, Request
from node.jobs import comparisons, tasks
from node.jobs.assignment import Assignment, as_stored, corrections_in, files_of, previous_of
from node.jobs.workers import Workers
from node.reading.abridging import Abridgement
from node.reading.trend import History
from node.reading.turns import Turns
from node.storage import DataFolder
from pipeline.errors import Rejection
from pipeline.report.model import Report
from pipeline.report.unabridged import unabridged

# A cine takes about 70 MB.
STORED_IN_MEMORY, REDRAWN_IN_MEMORY = 4, 3
NO_IMAGES = "That needs the study's images, which have been removed or are being corrected."

_TURNS = Turns()


class Counting(Protocol):
    # Of the objects that have come, by what became of them.
    totals: Counter[str]


class Host(Protocol):
    """What reading needs of the node."""

    settings: Settings
    database: Database
    data: DataFolder
    exams: Exams
    workers: Workers

    @property
    def intake(self) -> Counting: ...


@dataclass(frozen=True)
class Opened:
    exam: Exam
    reader: str
    folder: Path
    # With all that was found, whatever its reader left out.
    stored: Examined
    # What the last signature left out and added.
    abridgement: Abridgement
    # Its corrections are those that the next version will hold.
    request: Request
    # What it is compared with: the very result that the stored version is, unless that does not hold any more.
    earlier: Earlier | None
    earlier_id: int | None
    # The stored report is not what would be signed, even with no change of this reader's.
    is_stale: bool
    history: History
    with_files: Callable[[Request], Assignment]
    in_worker: Callable[..., Any]
    # For whatever keeps the interpreter busy. Nothing may wait for a worker within it.
    turn: Callable[[], AbstractContextManager[None]]

    @classmethod
    def of(cls, host: Host, session: Session, result: ResultVersion, reader: str) -> "Opened":
        exam, corrections = host.exams[result.exam], corrections_in(session, result)
        earlier = session.get(ResultVersion, result.compared_with_id or 0)
        stored, folder = as_stored(exam, result), host.data.results / str(result.folder)
        # A further part may have something to compare only once a reader has confirmed it.
        if result.outdated or (earlier is None and stored.report.partial):
            identity, sender = Identity.model_validate(result.identity), result.study.calling_ae
            earlier = comparisons.earlier_result(
                session, result.study_id, result.exam, identity, sender, stored.report.partial
            )
        # It was stored before there were thresholds, so its own words may call that fall no change.
        hides_a_fall = result.urgent is not None and exam.urgent(stored.report) is None
        return cls(
            exam,
            reader,
            folder,
            replace(stored, report=unabridged(stored.report, folder)),
            Abridgement.standing(exam, last_signed(session, result), result),
            Request(corrections, previous_of(result, host.data)),
            comparisons.to_compare_with(earlier),
            earlier.id if earlier else None,
            result.outdated is not None or hides_a_fall or any(each.pending for each in corrections),
            History.of(session, result),
            partial(_with_files, host, result.id),
            partial(host.workers.run, result.exam),
            partial(_TURNS.take, lambda: host.intake.totals["stored"]),
        )

    def as_it_is(self) -> Examination:
        with _loading(self.folder):
            return Examination(self.exam.parts, self.request, _stored_drawings(self.exam, self.folder))

    def choosing(self, choices: Mapping[str, Any]) -> tuple[Examination, list[Correction]]:
        """With the corrections that the choices make. Raises InvalidChange, NotAllowed or Rejection."""
        choosers = self.exam.having(Chooses)
        first = {key: choices[key] for part in choosers.values() for key in part.first_choices if key in choices}
        stands_on = self.request.corrections, self.stored.report, self.stored.basis.digest, self.folder
        made = list(chosen(self.exam, first, self.reader, *stands_on))
        examination = self.as_it_is().after(made)
        pending = [each for each in examination.request.corrections if each.pending]
        needs_files = needs_images(self.exam, pending)
        if needs_files or not all(part.is_drawn(examination) for part in choosers.values()):
            wanted = json.dumps([each.changes for each in examination.request.corrections], sort_keys=True)
            redrawing = _Redrawing(
                self.exam, self.folder, wanted, partial(self._draw, examination.request, needs_files)
            )
            examination = replace(examination, drawings=_redrawn(redrawing))
        return examination, made

    def _draw(self, request: Request, needs_files: bool) -> dict[str, Any]:
        drawings = self.in_worker(tasks.draw, self.with_files(request) if needs_files else Assignment(request))
        return dict(drawings)


def chosen(
    exam: Exam,
    asked: Mapping[str, Any],
    author: str,
    corrections: tuple[Correction, ...],
    report: Report,
    digest: str,
    folder: Path | None,
) -> Iterator[Correction]:
    """Those of a reader's choices that differ from what stands. Raises InvalidChange or NotAllowed."""
    check_known(exam, asked)
    for name, part in exam.having(Chooses).items():
        own = {key: asked[key] for key in asked if key in part.choices}
        if own and (made := part.choose(own, [each for each in corrections if each.part == name], report, folder)):
            yield replace(made, digest=digest, author=author)


def check_known(exam: Exam, asked: Mapping[str, Any], editors: Collection[str] = ()) -> None:
    """Each of the `editors` judges the keys that start with its part's name and a full stop."""
    asked = {key: asked[key] for key in asked if not ("." in key and key.partition(".")[0] in editors)}
    choosers = exam.having(Chooses).values()
    if asked and not (choosers or exam.editable):
        raise InvalidChange("Results of this kind cannot be corrected.")
    if unknown := [key for key in asked if not any(key in part.choices for part in choosers)]:
        raise InvalidChange(f"{unknown[0].replace('_', ' ')[:64]}: There is no such choice.")


def needs_images(exam: Exam, corrections: list[Correction]) -> bool:
    choosers = exam.having(Chooses)
    return any(each.part in choosers and choosers[each.part].needs_images(each) for each in corrections)


def _with_files(host: Host, result_id: int, request: Request) -> Assignment:
    with host.database.read() as session:
        result = session.get_one(ResultVersion, result_id)
        files, partly_purged = files_of(session, result.study, host.data)
        if partly_purged or result.identity_in_doubt or not files:
            raise Rejection(NO_IMAGES)
        return Assignment(request, files, frozenset(result.study.superseded), from_result=False)


@lru_cache(maxsize=STORED_IN_MEMORY)
def _loading(folder: Path) -> threading.Lock:
    """Whoever needs a result while it is being loaded waits for that, and loads no second copy."""
    return threading.Lock()


@lru_cache(maxsize=STORED_IN_MEMORY)
def _stored_drawings(exam: Exam, folder: Path) -> dict[str, Any]:
    """A result's folder never changes."""
    return exam.load(folder)


@dataclass(frozen=True)
class _Redrawing:
    exam: Exam
    folder: Path
    wanted: str
    draw: Callable[[], dict[str, Any]] = field(compare=False)


@lru_cache(maxsize=REDRAWN_IN_MEMORY)
def _redrawn(redrawing: _Redrawing) -> dict[str, Any]:
    return redrawing.draw()
