"""What goes on inside the process that learns. It reads no database, and writes only into the run's own folder."""

import contextlib
import logging
import multiprocessing
import os
import shutil
import threading
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from config.settings import Settings
from db.signed_cases import KeptCase
from node import logs
from node.exams.abilities import Adapts
from node.exams.command_parts import order_of, train_extra
from node.exams.exam import Exam, ExamKind
from node.jobs.faults import is_out_of_space
from node.jobs.learning import write_cases
from node.storage import DataFolder
from pipeline.errors import UserError

DISK_FULL = "The disk is full."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lesson:
    settings: Settings
    kind: ExamKind
    # The bundle that is current, if it is not the config's.
    start: Path | None
    cases: list[KeptCase]
    name: str
    budget_s: float
    work: Path

    @property
    def out(self) -> Path:
        return self.work / "run"


@dataclass(frozen=True)
class Learnt:
    identity: str


def learn(pipe: Connection, lesson: Lesson) -> None:
    """Sends a sentence for each stage, and last a `Learnt` or a `UserError`."""
    logs.configure()
    # The node ends it, so that Ctrl-C is not taken for a crash.
    os.setpgid(0, 0)
    # If memory runs out, the kernel should take this process before any worker.
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    threading.Thread(target=_follow_the_node, args=(lesson.work,), daemon=True).start()
    try:
        with train_extra():
            pipe.send(Learnt(_adapt(pipe, lesson)))
    except UserError as refusal:
        pipe.send(UserError(str(refusal)))
    except BrokenPipeError:
        _follow_the_node(lesson.work)
    except Exception as error:  # The node has to hear of any.
        log.exception("Learning met an error")
        unexpected = f"It met an unexpected error ({type(error).__name__}), which is in the node's log."
        pipe.send(UserError(DISK_FULL if is_out_of_space(error) else unexpected))


def _adapt(pipe: Connection, lesson: Lesson) -> str:
    def report(network: str, share: float, _point: dict[str, float]) -> None:
        pipe.send(f"Training the network {network}: {share:.0%}")

    exam, cases = Exam(lesson.kind, lesson.settings, lesson.start), lesson.work / "cases"
    # Named by their jobs, so that whoever reads the report can open a case that it questions.
    named = {f"job{case.job_id}": case for case in lesson.cases}
    if not write_cases(DataFolder(lesson.settings.data_dir), {exam.name: exam}, named, cases / "training"):
        raise UserError("No case can be used: each has text burned in, or a contour that its reader left out.")
    (part,) = exam.having(Adapts).values()
    return part.adapt(cases, lesson.out, lesson.name, lesson.budget_s, report, pipe.send, order_of(None))


def _follow_the_node(work: Path) -> None:
    """A killed node may not start again for long, and the folder holds patients' images."""
    if node := multiprocessing.parent_process():
        node.join()
        shutil.rmtree(work, ignore_errors=True)
        os._exit(1)
