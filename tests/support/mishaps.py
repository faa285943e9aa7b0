"""What a ForkedNode's `prepare` can do to the node's process: set its clock, or give it a GPU that goes wrong."""

import sys
import time
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from types import SimpleNamespace

from apscheduler.executors import base as executors
from apscheduler.schedulers import base as schedulers

from db import models
from node.exams.abilities import Readiness
from node.jobs import workers
from pipeline.inference import selection
from pipeline.inference.backend import on_device
from tests.support.toy_exam import PATIENT_TOY, PatientBrightness

YEAR_S = 365 * 86400


def set_clock_by(path):
    """The wall clock is then off by as many seconds as the file has bytes, less a year's worth."""

    def offset_s():
        return path.stat().st_size - YEAR_S

    true_time = time.time
    time.time = lambda: true_time() + offset_s()
    for module in (models, schedulers, executors):
        module.datetime = SimpleNamespace(now=lambda zone: datetime.now(zone) + timedelta(seconds=offset_s()))


def turn_clock(path, offset_s):
    """A file's size changes in one step, as a clock does."""
    with path.open("ab") as file:
        file.truncate(YEAR_S + offset_s)


class BrightnessOnABackend(PatientBrightness):
    """It chooses its back end as the real parts do, and says in its result which that was."""

    @cached_property
    def _selected(self):
        return selection.select_backend(self.backend_choice, lambda backend: backend)

    def warm(self):
        return Readiness(self._selected.backend.name, "none", self._selected.failures)

    def present(self, findings, report):
        getattr(self._selected.backend, "run", lambda: None)()
        return super().present(findings, report).model_copy(update={"notes": [self._selected.backend.name]})


TOY_ON_A_BACKEND = replace(PATIENT_TOY, parts=(BrightnessOnABackend,))


def install_tensorrt(folder, warm_up_s):
    """The folder's tensorrt.py is what the real back end's module then imports."""
    sys.path.insert(0, str(folder))
    workers.WARM_UP_TIMEOUT_S = warm_up_s


def install_faulty_gpu(faults):
    """Each file in that folder is a fault to come. As with CUDA, all later work in the same process fails too."""
    spoilt, open_backend = [], selection.open_backend

    @on_device("tensorrt")
    def run():
        if not spoilt and (fault := next(faults.iterdir(), None)):
            fault.unlink()
            spoilt.append(fault)
        if spoilt:
            raise RuntimeError("CUDA failed with CUDA_ERROR_ILLEGAL_ADDRESS")

    gpu = SimpleNamespace(name="tensorrt", run=run)
    selection.open_backend = lambda name, choice: gpu if name == "tensorrt" else open_backend(name, choice)
