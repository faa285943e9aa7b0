"""What goes on inside a worker: it takes one order at a time from its pipe, and answers there."""

import contextlib
import ctypes
import gc
import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from config.settings import Settings
from dicom_io.write.publication import OutputKind
from node import logs
from node.exams.abilities import Readiness
from node.exams.exam import Exam, ExamKind, Exams
from node.jobs.faults import Hindrance, Spoilt, WorkerFault, is_out_of_space
from node.loading import loading_for_good
from pipeline.errors import UserError
from pipeline.inference import selection
from pipeline.inference.backend import DeviceFault

OUT_OF_MEMORY_EXIT = 77
WATCH_EVERY_S, IDLE_S = 0.2, 0.5
# From glibc's malloc.h.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3

log = logging.getLogger(__name__)
_exams: Exams = {}
_ready_to_render: set[tuple[str, frozenset[OutputKind]]] = set()
_working = threading.Event()


@dataclass(frozen=True)
class Order:
    # What the exam is made from: its kind, and the bundle that was chosen for it.
    kind: ExamKind
    bundle: Path | None
    task: Callable[..., Any]
    arguments: tuple[Any, ...]
    # Back ends that must not be tried, each with its fault.
    barred: dict[str, str]


@dataclass(frozen=True)
class Loading:
    """Sent before a back end is loaded, and with None after it."""

    backend: str | None


@dataclass(frozen=True)
class Reply:
    answer: Any = None
    fault: Exception | None = None


def warm(exam: Exam, wholly: bool = True) -> Readiness:
    """Otherwise it loads only what every study needs in order to be examined."""
    if wholly:
        prepare_to_render(exam)
    with loading_for_good():
        return exam.warm(every_part=wholly)


def prepare_to_render(exam: Exam, kinds: frozenset[OutputKind] = frozenset(OutputKind)) -> None:
    if (exam.name, kinds) in _ready_to_render:
        return
    with loading_for_good():
        exam.presentation.prepare(kinds)
        if OutputKind.SR in kinds:
            from dicom_io.write.segmentation import load_tables

            load_tables()
    _ready_to_render.add((exam.name, kinds))


def serve(pipe: Connection, settings: Settings, log_level: int, parent: int, niceness: int) -> None:
    logs.configure(log_level)
    # A signal to the node's whole process group must not end a study that the node means to finish.
    os.setpgid(0, 0)
    # If memory runs out, the kernel should take a worker and not the listener.
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("800")
    os.nice(niceness)
    threading.Thread(target=_watch, args=(settings.analysis.memory_limit_mb, parent), daemon=True).start()
    selection.supervisor.announce = lambda backend: pipe.send(Loading(backend))
    gc.freeze()
    keep_freed_memory()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            pipe.send(_carry_out(settings, pipe.recv()))
            gc.collect()
            # The heap would otherwise stay at the size of the largest study for ever.
            if not pipe.poll(IDLE_S):
                _ask_glibc("malloc_trim", 0)


def keep_freed_memory() -> None:
    """Memory that goes back to the kernel between steps costs a fifth of their time to get again."""
    _ask_glibc("mallopt", M_MMAP_THRESHOLD, 32 << 20)
    _ask_glibc("mallopt", M_TRIM_THRESHOLD, 1 << 30)


def _ask_glibc(function: str, *arguments: int) -> None:
    getattr(ctypes.CDLL(None), function, lambda *_: None)(*arguments)


def _watch(limit_mb: int, parent: int) -> None:
    """An address-space limit would trip on the memory that CUDA and OpenVINO reserve and never use."""
    while os.getppid() == parent:
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        if resident > limit_mb << 20 and _working.is_set():
            os._exit(OUT_OF_MEMORY_EXIT)
        time.sleep(WATCH_EVERY_S)
    os.kill(os.getpid(), signal.SIGKILL)


def _carry_out(settings: Settings, order: Order) -> Reply:
    selection.supervisor.barred = order.barred
    # The limit is for studies. Building an engine may need more.
    if order.task is not warm:
        _working.set()
    try:
        return Reply(order.task(_exam_for(settings, order), *order.arguments))
    except Exception as error:  # The node decides what becomes of the study, and of this worker.
        return Reply(fault=_described(error))
    finally:
        _working.clear()


def _described(error: Exception) -> Exception:
    if isinstance(error, UserError):
        return error.with_traceback(None)
    if is_out_of_space(error):
        return Hindrance("The disk is full.")
    if isinstance(error, OSError):
        return WorkerFault(f"A file could not be read or written: {error.strerror}.")
    if isinstance(error, DeviceFault):
        log.error("%s", error)
        return Spoilt(str(error), error.backend)
    log.error("A worker met an unexpected error", exc_info=error)
    return Spoilt(f"The analysis met an unexpected error ({type(error).__name__}).")


def _exam_for(settings: Settings, order: Order) -> Exam:
    """A worker changes its bundle when a task first asks for another."""
    name = order.kind.name
    if name in _exams and _exams[name].chosen_bundle != order.bundle:
        # The old one's networks are freed first, though they were frozen.
        del _exams[name]
        gc.unfreeze()
        gc.collect()
    if name not in _exams:
        _exams[name] = Exam(order.kind, settings, order.bundle)
    return _exams[name]
