"""Burned-in text and lossy compression, from a source's header to every object that is made from it."""

import numpy as np
import pytest
from pydicom import uid

from dicom_io.pixel_history import UNTOUCHED, PixelHistory
from dicom_io.write.publication import OutputKind, Publication
from node.exams.registry import ANGIO
from tests.support import studies
from tests.support.angiograms import real_frames, real_run, run_of
from tests.support.dicom_checks import validator_errors
from tests.support.examining import exam_with, examine
from tests.support.rendered import everything

JPEG, JPEG_2000 = "ISO_10918_1", "ISO_15444_1"


def lossy(flag="01", method=None, ratio=None):
    return {"LossyImageCompression": flag, "LossyImageCompressionMethod": method, "LossyImageCompressionRatio": ratio}


@pytest.mark.parametrize(
    ("syntax", "values", "expected"),
    [
        (uid.ExplicitVRLittleEndian, {}, UNTOUCHED),
        (uid.JPEG2000Lossless, lossy("00") | {"BurnedInAnnotation": "NO"}, UNTOUCHED),
        (uid.ExplicitVRLittleEndian, {"BurnedInAnnotation": "yes"}, PixelHistory(burned_in_text=True)),
        (uid.ExplicitVRLittleEndian, lossy(), PixelHistory(lossy=True)),
        (uid.RLELossless, lossy("1", [JPEG, JPEG_2000], [8, 3]), PixelHistory(False, True, (JPEG, JPEG_2000), (8, 3))),
        (uid.JPEGBaseline8Bit, lossy("00"), PixelHistory(False, True, (JPEG,))),
        (uid.JPEG2000, {}, PixelHistory(False, True, (JPEG_2000,))),
        (uid.JPEG2000, lossy("00"), UNTOUCHED),
        (uid.ExplicitVRLittleEndian, lossy("01", "not a code", 0), PixelHistory(lossy=True)),
    ],
)
def test_the_header_and_the_transfer_syntax_give_the_history(syntax, values, expected):
    (image,) = run_of(np.zeros((1, 2, 2), np.uint8), **values)
    image.file_meta.TransferSyntaxUID = syntax
    assert PixelHistory.of(image) == expected


def flags(dataset):
    keywords = ("BurnedInAnnotation", *lossy())
    return tuple(dataset.get(keyword) for keyword in keywords)


def test_one_marked_image_of_a_stack_marks_every_image_that_is_made(examined, tmp_path):
    study = studies.phantom()
    study[3:4] = studies.changed(study[3:4], BurnedInAnnotation="YES")
    study[20:21] = studies.changed(study[20:21], **lossy("01", JPEG_2000, 12.5))
    study[40:41] = studies.changed(study[40:41], **lossy("01", JPEG, 4))
    made = everything(examined(study)[1]).values()
    assert {(each.Modality, flags(each)) for each in made} == {
        ("MR", ("YES", "01", JPEG_2000, 12.5)),
        ("OT", ("YES", "01", JPEG_2000, 12.5)),
        ("SEG", (None, "01", JPEG_2000, 12.5)),
        ("DOC", ("YES", None, None, None)),
        ("SR", (None, None, None, None)),
    }
    one_of_each = {each.SOPClassUID: each for each in made}.values()
    assert [error for each in one_of_each for error in validator_errors(each, tmp_path)] == []


def test_each_run_of_an_angiogram_passes_on_its_own_history(angio_models, tmp_path):
    marked = studies.changed(real_run(), BurnedInAnnotation="YES", SeriesNumber=1)
    same_patient = {keyword: marked[0].get(keyword) for keyword in ("StudyInstanceUID", "PatientID", "PatientName")}
    clean = run_of(real_frames()[::4], SeriesNumber=2, **same_patient)
    analysis = exam_with(ANGIO, angio_models)
    result = examine(analysis, studies.save(marked + clean, tmp_path / "in"), tmp_path / "out").report
    kinds = {OutputKind.IMAGES, OutputKind.SEG, OutputKind.SR, OutputKind.PAGES}
    outputs = analysis.render(tmp_path / "out", result, Publication(), kinds)
    by_kind = {kind: [flags(each.dataset)[:3] for each in outputs if each.kind is kind] for kind in kinds}
    assert by_kind[OutputKind.IMAGES] == [("YES", "01", JPEG), (None, None, None)]
    # A run may have several of each, and they come in the order of the runs.
    assert list(dict.fromkeys(by_kind[OutputKind.PAGES])) == [("YES", "01", JPEG), ("NO", None, None)]
    assert list(dict.fromkeys(by_kind[OutputKind.SEG])) == [(None, "01", JPEG), (None, "00", None)]
