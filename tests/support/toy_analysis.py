"""A third analysis of MR images: how much of them is brighter than a threshold, which a reader may move."""

import json
import time
from dataclasses import replace

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

from dicom_io.identity import Identity
from dicom_io.limits import MR_CLASSES
from dicom_io.study.files import read_frames
from dicom_io.write.publication import MEASUREMENTS, OutputKind
from dicom_io.write.writer import Output, new_uid
from node.exams.cine.analysis import CineAnalysis
from node.exams.interface import Analysis, Basis, Examination, Readiness, digest
from pipeline.catalogue import PRIVATE_SCHEME, Concept, Measurement, Unit
from pipeline.report.model import Report
from tests.support import studies

BRIGHT = Measurement("bright_pct", "Bright pixels", "Bright", Unit.PERCENT, 1, "", Concept(PRIVATE_SCHEME, "BRIGHT"))
LAPSED = "A correction has lapsed."
TOY_SHAPE = (8, 16, 16)


class ToyAnalysis(Analysis):
    name = "toy"
    sop_classes = MR_CLASSES
    headline = (BRIGHT.key,)
    catalogue = {BRIGHT.key: BRIGHT}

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

    def segment(self, selection, request):
        identity, paths = selection
        pixels = np.concatenate([read_frames(path, "an image").ravel() for path in paths])
        images = digest([pixels.tobytes().hex()])
        edits = [edit for edit in request.edits if edit.images == images]
        changes = edits[-1].changes if edits else {}
        return identity, images, edits, changes, pixels > changes.get("threshold", 100)

    def quantify(self, drawn, request):
        identity, images, edits, changes, bright = drawn
        reasons = [LAPSED] if request.edits and request.edits[-1] not in edits else []
        result = Report(
            status="review" if reasons else "ok", reasons=reasons, measurements={BRIGHT.key: 100 * bright.mean()}
        )
        basis = Basis(images, digest([images, bright.tobytes().hex()]), digest([identity.model_dump_json()]))
        request.folder.mkdir(parents=True, exist_ok=True)
        result.write(request.folder)
        (request.folder / "toy.json").write_text(json.dumps([identity.model_dump(mode="json"), vars(basis)]))
        same_images = request.previous is not None and request.previous.images == images
        return Examination(
            result, identity, basis, same_images, applied=tuple(edit.id for edit in edits), changes=changes
        )

    def basis(self, folder):
        return Basis(**json.loads((folder / "toy.json").read_text())[1])

    def render(self, folder, result, publication, kinds):
        identity = Identity.model_validate(json.loads((folder / "toy.json").read_text())[0])
        wanted = [kind for kind in (OutputKind.SR, OutputKind.PAGES) if kind in kinds]
        return [small_object(identity, kind, publication.version, result.verdict) for kind in wanted]

    def checked_changes(self, asked, standing, result, has_labels):
        return {key: value for key, value in asked.items() if standing.get(key) != value}


class PatientToy(ToyAnalysis):
    """It waits for the whole of a `toy_study`, as the cine analysis does for a stack, and it takes a moment."""

    def quantify(self, drawn, request):
        time.sleep(0.1)
        return replace(super().quantify(drawn, request), looks_unfinished=drawn[-1].size < np.prod(TOY_SHAPE))

    def render(self, *arguments):
        time.sleep(0.05)
        return super().render(*arguments)


class CineWithOnePage(CineAnalysis):
    """The real analysis, with a tiny page in place of its pictures, which take most of its time."""

    def render(self, folder, result, publication, kinds):
        if kinds == MEASUREMENTS:
            return super().render(folder, result, publication, kinds)
        time.sleep(0.2)
        identity = Identity.model_validate(json.loads((folder / "source.json").read_text())["identity"])
        return [small_object(identity, OutputKind.PAGES, publication.version, result.verdict)]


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
