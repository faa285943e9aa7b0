"""Warm worker processes. Whatever a decoder, a network or a driver does to one, the listener lives on.

No ready-made pool limits the time that a worker takes to start, or says how far it had got when it died.
"""

import logging
import multiprocessing
import os
import queue
import threading
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from config.settings import Settings
from node.exams.abilities import Readiness
from node.exams.exam import Exam, Exams
from node.jobs import worker_process
from node.jobs.faults import Hindrance, Spoilt
from node.jobs.faults import WorkerFault as WorkerFault
from node.jobs.worker_process import OUT_OF_MEMORY_EXIT, Loading, Order
from pipeline.errors import UserError
from pipeline.inference.selection import ON_A_GPU, failure

# Forking would copy the node's threads' locks and its database connections.
START_METHOD = "spawn"
# For each back end that is tried. Building TensorRT engines takes minutes.
WARM_UP_TIMEOUT_S = 1800
# A GPU that faults again within this time, in a new process, is not used any more.
SECOND_FAULT_S = 3600

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")
log = logging.getLogger(__name__)


class _Worker:
    def __init__(self, settings: Settings, log_level: int, niceness: int, forked: bool = False) -> None:
        context: Any = multiprocessing.get_context("fork" if forked else START_METHOD)
        self._memory_limit_mb = settings.analysis.memory_limit_mb
        self._pipe, its_end = context.Pipe()
        with its_end:
            arguments = its_end, settings, log_level, os.getpid(), niceness
            self._process = context.Process(target=worker_process.serve, args=arguments, daemon=True)
            self._process.start()
        # The back end that it is loading.
        self.loading: str | None = None
        self._ended = False

    @property
    def alive(self) -> bool:
        return not self._ended and bool(self._process.is_alive())

    def carry_out(self, order: Order, timeout_s: float) -> Any:
        allowed_s = timeout_s
        try:
            self._pipe.send(order)
            while (answered := self._pipe.poll(allowed_s)) and isinstance(message := self._pipe.recv(), Loading):
                self.loading = message.backend
                allowed_s = WARM_UP_TIMEOUT_S if self.loading else timeout_s
        except (EOFError, OSError):
            self.end()
            if (code := self._process.exitcode) == OUT_OF_MEMORY_EXIT:
                raise WorkerFault(f"The worker needed more than {self._memory_limit_mb} MB of memory.") from None
            raise WorkerFault(f"The worker crashed or was killed (exit code {code}).") from None
        if not answered:
            self.end()
            raise WorkerFault(f"The worker did not finish within {allowed_s:g} s.")
        if message.fault:
            raise message.fault
        return message.answer

    def end(self) -> None:
        self._ended = True
        self._process.kill()
        # One that is stuck in a driver may never go.
        self._process.join(10)


class Workers:
    # Receiving, readers and signed reports go first for the processor.
    niceness = 12

    def __init__(self, settings: Settings, exams: Exams, warm: Collection[str], log_level: int = logging.INFO) -> None:
        """Each worker loads the exams named in `warm` as it starts, and any other when it is first needed."""
        self._settings, self._exams, self._warm, self._log_level = settings, exams, list(warm), log_level
        self._lock = threading.Lock()
        self._closed = False
        self._living: set[_Worker] = set()
        # A place that could not be filled holds the reason.
        self._idle: queue.SimpleQueue[_Worker | Hindrance] = queue.SimpleQueue()
        self._starting_since: dict[threading.Thread, float] = {}
        self._barred: dict[str, str] = {}
        self._faulted_at: dict[str | None, float] = {}
        self._faults_in_a_row = 0
        self.busy = 0
        # By exam: what the newest worker runs it on.
        self.readiness: dict[str, Readiness] = {}
        self._start()

    def _start(self) -> None:
        for _ in range(self._settings.analysis.workers):
            self._start_one()

    @property
    def responsive(self) -> bool:
        """One bad study uses up its attempts. More faults than that in a row point to the workers themselves."""
        limits = self._settings.analysis
        late = sum(time.monotonic() - since > limits.timeout_seconds for since in list(self._starting_since.values()))
        return not self._closed and self._faults_in_a_row <= limits.attempts and late < limits.workers

    def warm(self, exam: Exam, wholly: bool = True) -> Readiness:
        try:
            readiness: Readiness = self._call(exam, worker_process.warm, (wholly,), WARM_UP_TIMEOUT_S)
        except WorkerFault as fault:
            raise UserError(f"The models could not be loaded. {fault}") from fault
        return readiness

    def run(
        self,
        exam: str,
        task: Callable[Concatenate[Exam, Arguments], Answer],
        *args: Arguments.args,
        **_: Arguments.kwargs,
    ) -> Answer:
        try:
            answer: Answer = self._call(self._exams[exam], task, args, self._settings.analysis.timeout_seconds)
        except WorkerFault:
            self._faults_in_a_row += 1
            raise
        self._faults_in_a_row = 0
        return answer

    def stop(self) -> None:
        with self._lock:
            self._closed, living = True, list(self._living)
        for worker in living:
            worker.end()

    def _call(self, exam: Exam, task: Callable[..., Any], args: tuple[Any, ...], timeout_s: float) -> Any:
        with self._lock:
            self.busy += 1
        try:
            while True:
                worker = self._take()
                try:
                    return worker.carry_out(self._order(exam, task, args), timeout_s)
                except Spoilt as fault:
                    worker.end()
                    self._count_device_fault(fault)
                    raise
                except WorkerFault as fault:
                    if self._closed:
                        raise Hindrance("The node is stopping.") from None
                    if not self._bar_what_killed(worker, fault):
                        raise
                finally:
                    if worker.alive:
                        self._idle.put(worker)
                    else:
                        self._start_one(instead_of=worker)
        finally:
            with self._lock:
                self.busy -= 1

    def _order(self, exam: Exam, task: Callable[..., Any], args: tuple[Any, ...]) -> Order:
        return Order(exam.kind, exam.chosen_bundle, task, args, dict(self._barred))

    def _take(self) -> _Worker:
        while True:
            worker = self._idle.get()
            if isinstance(worker, Hindrance):
                self._start_one()
                raise worker
            if worker.alive:
                return worker
            self._start_one(instead_of=worker)

    def _start_one(self, instead_of: _Worker | None = None) -> None:
        with self._lock:
            self._living -= {instead_of}
        thread = threading.Thread(target=self._fill_place, name="worker start", daemon=True)
        self._starting_since[thread] = time.monotonic()
        thread.start()

    def _fill_place(self) -> None:
        try:
            self._idle.put(self._warm_worker())
        except (WorkerFault, OSError) as fault:
            self._idle.put(Hindrance(f"No worker could be started. {fault}"))
        finally:
            del self._starting_since[threading.current_thread()]

    def _warm_worker(self) -> _Worker:
        with self._lock:
            if self._closed:
                raise WorkerFault("The node is stopping.")
            self._living.add(worker := _Worker(self._settings, self._log_level, self.niceness))
        for name in self._warm:
            exam = self._exams[name]
            try:
                ready = worker.carry_out(self._order(exam, worker_process.warm, ()), WARM_UP_TIMEOUT_S)
            except (UserError, WorkerFault) as fault:
                if worker.alive:
                    continue  # The first task meets the same fault, and can report it.
                with self._lock:
                    self._living.remove(worker)
                if self._closed or not self._bar_what_killed(worker, fault):
                    raise
                return self._warm_worker()
            # Unless an administrator has changed the bundle meanwhile.
            if exam is self._exams[name]:
                self.readiness[name] = ready
        return worker

    def _bar_what_killed(self, worker: _Worker, fault: Exception) -> bool:
        """True if it died while it loaded a GPU back end, so that the next one is worth trying."""
        return worker.loading is not None and self._bar(worker.loading, str(fault))

    def _count_device_fault(self, fault: Spoilt) -> None:
        last, self._faulted_at[fault.backend] = self._faulted_at.get(fault.backend), time.monotonic()
        if fault.backend and last and time.monotonic() - last < SECOND_FAULT_S:
            self._bar(fault.backend, f"It faulted twice, each time in a new worker. {fault}")

    def _bar(self, backend: str, why: str) -> bool:
        """Until the node is restarted. A back end that the config names is never replaced."""
        if backend not in ON_A_GPU or self._settings.analysis.backend != "auto":
            return False
        self._barred[backend] = failure(backend, why)
        log.error("%s", self._barred[backend])
        return True


class BatchWorkers(Workers):
    """For a command that has no database. No networks are loaded until an input needs them."""

    def __init__(self, settings: Settings, exams: Exams, count: int) -> None:
        analysis = settings.analysis.model_copy(update={"workers": count})
        super().__init__(settings.model_copy(update={"analysis": analysis}), exams, (), logging.WARNING)

    def _start(self) -> None:
        """A copy of this process has its libraries loaded already. That is safe only while it has no other thread."""
        if len(list(Path("/proc/self/task").iterdir())) > 1:
            return super()._start()
        for _ in range(self._settings.analysis.workers):
            self._living.add(worker := _Worker(self._settings, self._log_level, self.niceness, forked=True))
            self._idle.put(worker)


class Scribe(Workers):
    """A worker for signed reports alone, so that a signature waits for no analysis. It loads no network."""

    niceness = 0

    def __init__(self, settings: Settings, exams: Exams, log_level: int = logging.INFO) -> None:
        self._is_started = False
        super().__init__(settings, exams, (), log_level)

    def _start(self) -> None:
        """A node on which nobody reads need not spend the memory."""

    def _take(self) -> _Worker:
        with self._lock:
            was_started, self._is_started = self._is_started, True
        if not was_started:
            self._start_one()
        return super()._take()
