"""A SEG that comes back edited is a correction, and any other is not."""

import copy

import highdicom as hd
import numpy as np
import pytest
from pydicom.pixels import pack_bits

from dicom_io.study.segs import SegmentName
from dicom_io.write.writer import new_uid
from node.exams.function.returned import structure_of
from pipeline.imaging.contours import Structure
from tests.support import forms, studies
from tests.support.dicom_checks import texts
from tests.support.segs import seg_of, sent, without
from tests.support.studies import changed

VOXEL_ML = 1.5 * 1.5 * 10 / 1000


def volume(job, key):
    return job.result.document["measurements"][key]


@pytest.mark.slow
@pytest.mark.parametrize("form", [{}, {"kind": "LABELMAP", "maker": "cinenode"}, {"kind": "FRACTIONAL"}], ids=str)
def test_an_edited_seg_changes_the_numbers_as_its_masks_say_and_only_once(form, still):
    first = still.take(forms.EQUIVALENT["transposed"](studies.phantom()))
    labels, images = sent(still.pacs, 1)
    edited = without(labels, 0, 2, 3)
    second = still.take([seg := seg_of(edited, images, **form)])
    assert volume(second, "lv_esv_ml") == pytest.approx((edited == 3).sum() * VOXEL_ML, abs=0.06)
    assert (volume(second, "lv_edv_ml"), second.result.signed_by) == (volume(first, "lv_edv_ml"), None)
    assert np.array_equal(sent(still.pacs, 1)[0], edited)
    assert "a SEG from SCANNER, who redrew the LV on slice 1 at ES (taken out) (series 300, " in " ".join(
        texts(still.pacs.having("SR")[-1])
    )
    assert still.take([seg, *changed([seg], SOPInstanceUID=new_uid()), *still.pacs.objects]).id == second.id


@pytest.mark.slow
def test_our_own_seg_counts_only_if_its_pixels_were_changed_and_both_phases_make_one_version(still):
    first = still.take(studies.phantom())
    assert still.take(changed(still.pacs.objects, SOPInstanceUID=lambda _: new_uid())).id == first.id
    assert len(still.view(first)["timeline"]) == len(still.view(still.take(still.pacs.objects))["timeline"])
    edited = copy.deepcopy(still.pacs.having("SEG"))
    for seg in edited:
        frames = seg.pixel_array.copy()
        frames[0] = 0
        seg.PixelData = pack_bits(frames)
    still.remove_images()
    second = still.take(edited)
    assert second.result.version == 2
    assert all(volume(second, key) < volume(first, key) for key in ("rv_edv_ml", "rv_esv_ml"))


@pytest.mark.slow
def test_a_seg_of_an_older_version_or_of_one_structure_leaves_the_rest_as_it_stands(still):
    still.take(studies.phantom())
    labels, images = sent(still.pacs, 1)
    still.take([seg_of(without(labels, 0, 2, 3), images, {(2, 3): "Epicardium", 3: "LV", 1: "RV"})])
    still.take([seg_of(without(labels, 5, 1), images, {1: "Right ventricle"})])
    assert np.array_equal(sent(still.pacs, 1)[0], without(without(labels, 0, 2, 3), 5, 1))


def regridded(images, **values):
    return [hd.Image.from_dataset(image) for image in changed(images, **values)]


def shifted(image, axis, mm):
    across, down = np.reshape(np.array(image.ImageOrientationPatient, float), (2, 3))
    moved = np.array(image.ImagePositionPatient, float) + mm * (across, np.cross(across, down))[axis]
    return [f"{part:.5f}" for part in moved]


@pytest.mark.slow
def test_a_seg_that_cannot_be_used_is_refused_on_the_timeline_with_the_cause(still):
    first = still.take(study := studies.phantom())
    labels, images = sent(still.pacs, 1)
    edited = without(labels, 0, 2, 3)
    refused = {
        "pixels are of another size": seg_of(edited, regridded(images, PixelSpacing=[1.4, 1.4])),
        "pixels are shifted": seg_of(edited, regridded(images, ImagePositionPatient=lambda i: shifted(i, 0, 0.7))),
        "between their slices": seg_of(edited, regridded(images, ImagePositionPatient=lambda i: shifted(i, 1, 4))),
        "slices were in the reverse order": seg_of(edited[::-1], images),
        "the RV surrounds what it calls the LV": seg_of(edited, images, {2: "RV", 1: "Myocardium", 3: "LV"}),
        "LV's contours do not lie on the heart": seg_of(edited[::-1], images, {2: "LV myocardium"}),
        "another patient ID": seg_of(edited, regridded(images, PatientID="Someone else's")),
        "told apart: “Segment 1”, “Segment 2”": seg_of(edited, images, {1: "Segment 1", 3: "Segment 2"}),
        "told apart: “LV”, “Left ventricle”": seg_of(edited, images, {1: "LV", 3: "Left ventricle"}),
    }
    on_the_scanners_images = seg_of(edited, study[::10])
    assert still.take([*refused.values(), on_the_scanners_images]).id == first.id
    lines = [event["text"] for event in still.view(first)["timeline"] if event["text"].startswith("Refused a SEG")]
    assert [cause in line for cause, line in zip(refused, lines, strict=True)] == [True] * len(refused)

    still.take(changed(study, PixelSpacing=[1.4, 1.4]))
    late = still.take([seg_of(edited, images)])
    assert "images have changed since" in still.view(late)["timeline"][-1]["text"]


@pytest.mark.parametrize(
    ("label", "code", "structure"),
    [
        ("LV cavity ES", "85756007", Structure.LV),
        ("lv_myo", "", Structure.MYOCARDIUM),
        ("Left ventricle myocardium", "87878005", Structure.MYOCARDIUM),
        ("RV blood pool", "", Structure.RV),
        ("Segment_2", "53085002", Structure.RV),
        ("Segment 1", "85756007", None),
        ("LV scar", "87878005", None),
        ("Left atrium", "", None),
        ("RV myocardium", "", None),
    ],
)
def test_a_segment_is_known_by_its_label_and_else_by_its_code(label, code, structure):
    assert structure_of(SegmentName(label, code)) is structure
