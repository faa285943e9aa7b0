"""`cinenode analyze` with the toy exam, in the test's own process."""

from dataclasses import replace

import numpy as np

from config.settings import Settings
from node.batch import run as batch
from node.batch import tasks
from node.batch.run import Options, analyze_all
from node.exams import registry
from node.exams.abilities import Readiness
from pipeline.about import NAME
from pipeline.errors import Rejection
from tests.support import studies
from tests.support.toy_exam import TOY, Brightness, ToyPresentation, toy_study

MASK = "mask_ed.nii.gz"


class BrightnessWithMasks(Brightness):
    def select(self, inventory):
        if not inventory.series:
            raise Rejection("No DICOM file was found.")
        return super().select(inventory)

    def draw(self, selection, examination):
        if (contours := examination.request.contours) and (contours / MASK).read_text() == "bad":
            raise Rejection("The mask is bad.")
        return super().draw(selection, examination)

    def takes_file(self, source):
        return False

    def select_file(self, source):
        raise AssertionError("It takes no file.")

    def export(self, findings, out):
        (out / MASK).write_text(findings.series[0])


class OurObjects(ToyPresentation):
    def render(self, *arguments):
        outputs = super().render(*arguments)
        for each in outputs:
            each.dataset.Manufacturer = NAME
        return outputs


TOY_WITH_MASKS = replace(TOY, parts=(BrightnessWithMasks,), presentation=OurObjects(), takes_contours=True)


class Here:
    """Workers that work in the test's own process."""

    def __init__(self, settings, analyses, _count):
        self.exams = analyses

    def run(self, name, task, *arguments):
        return task(self.exams[name], *arguments)

    def warm(self, *_, **__):
        return Readiness("numpy", "none")

    def stop(self):
        pass


def patient(folder, seed):
    studies.save(toy_study(np.random.default_rng(seed)), folder)
    return folder


def run(out, *inputs, **options):
    settings = Settings(data_dir=out, analysis={"workers": 1})
    return list(analyze_all(settings, inputs, out, lambda _: None, Options(pictures=False, **options)))


def fail_with(monkeypatch, fault):
    def render(*_):
        raise fault

    monkeypatch.setattr(tasks, "render", render)


def run_the_toy_here(monkeypatch):
    monkeypatch.setattr(registry, "REGISTERED", [TOY_WITH_MASKS])
    monkeypatch.setattr(batch, "BatchWorkers", Here)
