import gc
import hashlib
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, settings

from dicom_io.write.cine.stored import StoredCine
from node.exams.function.files import SERIES_FILE
from node.exams.registry import MR
from node.jobs.worker_process import keep_freed_memory
from pipeline.angio import models as angio
from pipeline.cine.analysis import segment
from pipeline.cine.interpret import Site
from pipeline.cine.models import load_models
from pipeline.cine.quality.lookalikes import refuse_by_images
from pipeline.inference.selection import Choice
from tests.support import studies
from tests.support.examining import exam_with, examine

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Each of these starts a process or runs the networks.
SLOW_FIXTURES = {"node", "archive", "browser", "postgres", "cine_exam", "angio_models"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "interop" or SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    """This process does a worker's work, so it saves time as a worker does."""
    gc.freeze()
    keep_freed_memory()


@pytest.fixture(scope="session")
def models():
    return load_models(None, Choice("openvino"))


@pytest.fixture(scope="session")
def angio_bundle(tmp_path_factory):
    from tests.support.angio_bundle import write_stand_in

    return write_stand_in(tmp_path_factory.mktemp("angio") / "bundle")


@pytest.fixture(scope="session")
def angio_models(angio_bundle):
    return angio.load_models(angio_bundle, Choice("openvino"))


@pytest.fixture(scope="session")
def site():
    return Site.read()


@pytest.fixture(scope="session")
def cine_exam(models):
    """The real exam. Many tests end in the very same arrays, and those are segmented once."""
    exam, seen = exam_with(MR, models), {}

    def remembered(series, chosen):
        geometry = series.geometry
        key = hashlib.sha256(series.pixels.tobytes()).digest(), geometry.pixel_mm, geometry.slice_positions_mm, chosen
        if key in seen:
            refuse_by_images(series)
        else:
            seen[key] = segment(series, models, chosen)
        return replace(seen[key], contours=replace(seen[key].contours, geometry=geometry))

    exam.first.run_networks = remembered
    return exam


@pytest.fixture(scope="session")
def examined(cine_exam, tmp_path_factory):
    """From images, or their files, to the examination and what it stored."""

    def run(images=(), files=(), **request):
        folder = tmp_path_factory.mktemp("study")
        paths = studies.save(images, folder / "in")
        try:
            found = examine(cine_exam, [*paths, *files], folder / "out", **request)
        finally:
            for path in paths:
                path.unlink()
        (folder / "out" / SERIES_FILE).unlink(missing_ok=True)
        return found, StoredCine.load(folder / "out") if found.identity else None

    return run
