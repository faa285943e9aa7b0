"""A third exam of MR images: how much of them is brighter than a threshold, which a reader may move.

It is quick, so it stands in wherever a test is about the node and not about hearts.
"""

import time
from dataclasses import dataclass, replace

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

from config.settings import Settings
from dicom_io.identity import Identity
from dicom_io.limits import MR_CLASSES
from dicom_io.study.files import read_frames
from dicom_io.write.publication import MEASUREMENTS, OutputKind
from dicom_io.write.writer import Output, new_uid
from node.exams.abilities import Readiness
from node.exams.correction import Correction, Standing
from node.exams.exam import Exam, ExamKind, Presentation, file_under, identity_in
from node.exams.mr.presentation import MrPresentation
from node.exams.part import Findings, Part, digest_of
from node.exams.registry import MR
from pipeline.catalogue import PRIVATE_SCHEME, Concept, Measurement, Unit
from pipeline.report.model import Report
from tests.support import studies

BRIGHT = Measurement("bright_pct", "Bright pixels", "Bright", Unit.PERCENT, 1, "", Concept(PRIVATE_SCHEME, "BRIGHT"))
LAPSED = "A correction has lapsed."
TOY_SHAPE = (8, 16, 16)


@dataclass(frozen=True, kw_only=True)
class Bright(Findings):
    mask: np.ndarray


class Brightness(Part):
    name, title = "brightness", "the brightness"
    catalogue = {BRIGHT.key: BRIGHT}
    choices = first_choices = ("threshold",)

    def warm(self):
        return Readiness("numpy", "none")

    def applies_to(self, inventory):
        return bool(self._files(inventory))

    @staticmethod
    def _files(inventory):
        return [file for each in inventory.acquisitions for file in each.files if file.sop_class in MR_CLASSES]

    def select(self, inventory):
        files = sorted(self._files(inventory), key=lambda file: repr(file.place))
        return Identity.of(inventory.header_for(files, "the study")), [file.path for file in files]

    def draw(self, selection, examination):
        identity, paths = selection
        return identity, np.concatenate([read_frames(path, "an image").ravel() for path in paths])

    def measure(self, drawing, examination):
        identity, pixels = drawing
        digest, every = digest_of([pixels.tobytes().hex()]), examination.corrections(self.name)
        own = [each for each in every if each.digest == digest]
        changes = self.standing(own).choices
        mask = pixels > changes.get("threshold", 100)
        return Bright(
            mask=mask,
            series=(digest,),
            contours=(digest_of([digest, mask.tobytes().hex()]),),
            facts=(identity.model_dump_json(),),
            applied=tuple(each.id for each in own),
            changes=changes,
            lapses=(LAPSED,) if every and every[-1] not in own else (),
            identity=identity,
        )

    def present(self, findings, report):
        return report.model_copy(update={"measurements": {BRIGHT.key: 100 * findings.mask.mean()}})

    def store(self, findings, folder, previous):
        file_under(findings.identity, folder)

    def load(self, folder):
        raise FileNotFoundError(folder)

    def standing(self, corrections):
        return Standing.of(corrections, self.choices)

    def choose(self, asked, corrections, report, folder):
        return Correction(self.name, "", "", asked) if asked != self.standing(corrections).choices else None

    def needs_images(self, correction):
        return True

    def is_drawn(self, examination):
        return True


class ToyPresentation(Presentation):
    headline = (BRIGHT.key,)

    def render(self, folder, report, publication, kinds, further):
        identity = Identity.model_validate(identity_in(folder))
        wanted = [kind for kind in (OutputKind.SR, OutputKind.PAGES) if kind in kinds]
        return [small_object(identity, kind, publication.version, report.verdict) for kind in wanted]


class PatientBrightness(Brightness):
    """It waits for the whole of a `toy_study`, as the MR exam does for a stack, and it takes a moment."""

    def measure(self, drawing, examination):
        time.sleep(0.1)
        return replace(super().measure(drawing, examination), looks_unfinished=drawing[1].size < np.prod(TOY_SHAPE))


class SlowToyPresentation(ToyPresentation):
    def render(self, *arguments):
        time.sleep(0.05)
        return super().render(*arguments)


class OnePage(MrPresentation):
    """The real objects, with a tiny page in place of the pictures, which take most of the time."""

    def render(self, folder, report, publication, kinds, further):
        if kinds == MEASUREMENTS:
            return super().render(folder, report, publication, kinds, further)
        time.sleep(0.2)
        identity = Identity.model_validate(identity_in(folder))
        return [small_object(identity, OutputKind.PAGES, publication.version, report.verdict)]


TOY = ExamKind("toy", MR_CLASSES, (Brightness,), Report, ToyPresentation())
PATIENT_TOY = replace(TOY, parts=(PatientBrightness,), presentation=SlowToyPresentation())
MR_WITH_ONE_PAGE = replace(MR, presentation=OnePage())


def toy_exam(part=Brightness):
    return Exam(replace(TOY, parts=(part,)), Settings(data_dir="unused"))


def toy_study(noise=None, **values):
    """A few tiny images of noise, for a patient of their own."""
    noise = noise or np.random.default_rng(0)
    images = studies.phantom(count=TOY_SHAPE[0], **values)
    return studies.repainted(images, lambda *_: noise.integers(0, 200, TOY_SHAPE[1:]))


def small_object(identity, kind, version, words):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.SOPClassUID, dataset.Modality = uid.SecondaryCaptureImageStorage, "OT"
    dataset.SOPInstanceUID, dataset.SeriesInstanceUID = new_uid(), new_uid()
    dataset.StudyInstanceUID, dataset.SeriesNumber = identity.study_uid, version
    dataset.SeriesDescription = f"toy {kind} {words}"
    dataset.set_pixel_data(np.zeros((2, 2), np.uint8), "MONOCHROME2", 8, generate_instance_uid=False)
    identity.stamp(dataset)
    return Output(kind, f"toy-{kind}", dataset)
