"""`cinenode analyze --contours`."""

import json
import os
import time
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest

from config.settings import AnalysisSettings, Settings
from node.batch import tasks as batch_tasks
from node.batch.run import Options, analyze_all
from node.exams.exam import Exam
from node.exams.function.masks import FROM_FILES, write_masks
from node.exams.part import Request
from node.exams.registry import MR
from pipeline.cine.result import CineReport
from pipeline.errors import Rejection
from pipeline.imaging.contours import Structure
from pipeline.imaging.label_order import LabelOrder
from tests.support import forms, studies
from tests.support.acdc_folders import write_patient
from tests.support.loading import TINY, tiny_stack
from tests.support.niftis import ORIENTATIONS, phantom_image
from tests.support.studies import flat

TRUTH = TINY.truth()
PHASES = {"stack": {"ed_phase": 1, "es_phase": 7}}


@pytest.fixture
def exam(tmp_path_factory):
    return Exam(MR, Settings(data_dir=tmp_path_factory.mktemp("data")))


def selection_of(exam, source):
    if exam.takes_file(source):
        return exam.first.select_file(source)
    return exam.first.select(batch_tasks.inventory_of_input(exam, source))


def drawn_for(exam, source, folder, slices=slice(None)):
    folder.mkdir(parents=True)
    cine = selection_of(exam, source).options[0].input
    write_masks(cine, replace(TRUTH, geometry=cine.series.geometry, labels=TRUTH.labels[:, slices]), folder)
    (folder / "result.json").write_text(json.dumps(PHASES))
    return folder


def measure(exam, source, drawn, labels=None):
    given = source if exam.takes_file(source) else batch_tasks.inventory_of_input(exam, source)
    return exam.examine(given, Request(contours=drawn, labels=labels), drawn / "kept").report


def study(folder, form=lambda images: images):
    return studies.save(form(flat(tiny_stack())), folder / "study")[0].parent


def nifti_file(folder):
    nib.save(phantom_image(TINY).as_reoriented(np.array(ORIENTATIONS[4])), folder / "cine.nii.gz")
    return folder / "cine.nii.gz"


def rewrite(path, change):
    nib.save(change(nib.load(path)), path)


def assert_measures_the_truth(result):
    for side, cavity in (("lv", Structure.LV), ("rv", Structure.RV)):
        volumes = result.measurements[f"{side}_edv_ml"], result.measurements[f"{side}_esv_ml"]
        assert volumes == pytest.approx(TRUTH.volumes_ml(cavity), abs=0.06)


@pytest.mark.parametrize("make", [study, lambda folder: study(folder, forms.EQUIVALENT["rotated"]), nifti_file])
def test_masks_are_measured_as_they_are_without_a_network(make, exam, tmp_path):
    source = make(tmp_path)
    drawn = drawn_for(exam, source, tmp_path / "drawn")
    first = measure(exam, source, drawn)
    assert_measures_the_truth(first)
    assert (first.stack.ed_phase, first.stack.es_phase, first.software.backend) == (1, 7, None)
    assert FROM_FILES in first.notes
    assert "models" not in vars(exam.first)

    rewrite(drawn / "mask_es.nii.gz", lambda image: image.as_reoriented(np.array(ORIENTATIONS[5])))
    assert measure(exam, source, drawn).measurements == first.measurements


def test_bare_masks_are_put_on_the_phases_that_they_fit(exam, tmp_path):
    source = study(tmp_path)
    drawn = drawn_for(exam, source, tmp_path / "drawn")
    (drawn / "result.json").unlink()
    result = measure(exam, source, drawn)
    assert_measures_the_truth(result)
    # The phases on either side of ES differ from it by less than a pixel.
    assert (result.stack.ed_phase, result.stack.es_phase) == (1, pytest.approx(7, abs=1))


def test_an_acdc_folders_own_labels_need_no_earlier_result(exam, tmp_path):
    source = write_patient(tmp_path / "patient", TINY)
    for frame, name in (("04", "ed"), ("12", "es")):
        (source / f"patient_frame{frame}_gt.nii.gz").rename(tmp_path / f"mask_{name}.nii.gz")
    assert_measures_the_truth(measure(exam, source, tmp_path))
    rewrite(tmp_path / "mask_ed.nii.gz", lambda image: nib.Nifti1Image(image.dataobj, np.diag([-4.0, -4, 10, 1])))
    with pytest.raises(Rejection, match="another grid"):
        measure(exam, source, tmp_path)


def test_labels_where_a_slice_is_missing_are_refused(exam, tmp_path):
    source = study(tmp_path, lambda images: images[:48] + images[64:])
    drawn = drawn_for(exam, source, tmp_path / "drawn", [0, 1, 2, 4, 5, 6, 7])
    assert not measure(exam, source, drawn).volumes_complete
    rewrite(drawn / "mask_ed.nii.gz", lambda image: nib.Nifti1Image(TRUTH.labels[0].T, image.affine))
    with pytest.raises(Rejection, match="slice that is missing"):
        measure(exam, source, drawn)


def cropped(image):
    return image.slicer[tuple(slice(axis.min(), axis.max() + 1) for axis in np.nonzero(image.get_fdata()))]


def padded(image):
    return nib.Nifti1Image(np.pad(image.get_fdata(), 2), image.affine @ nib.affines.from_matvec(np.eye(3), [-2] * 3))


def acdc_folder(folder):
    return write_patient(folder / "patient", TINY)


@pytest.mark.parametrize("resize", [cropped, padded])
@pytest.mark.parametrize("make", [study, nifti_file, acdc_folder])
def test_a_mask_of_another_size_lies_where_its_affine_says(make, resize, exam, tmp_path):
    drawn = drawn_for(exam, source := make(tmp_path), tmp_path / "drawn")
    whole = measure(exam, source, drawn).measurements
    rewrite(drawn / "mask_ed.nii.gz", resize)
    assert measure(exam, source, drawn).measurements == whole


@pytest.mark.parametrize("names_phases", [True, False])
@pytest.mark.parametrize("form", ["rotated", "transposed"])
@pytest.mark.parametrize(("axis", "words"), [(0, "left to right"), (2, "reverse order")])
def test_a_flip_is_named_as_the_file_has_it(axis, words, form, names_phases, exam, tmp_path):
    drawn = drawn_for(exam, source := study(tmp_path, forms.EQUIVALENT[form]), tmp_path / "drawn")
    if not names_phases:
        (drawn / "result.json").unlink()
    rewrite(drawn / "mask_ed.nii.gz", lambda image: nib.Nifti1Image(np.flip(image.get_fdata(), axis), image.affine))
    with pytest.raises(Rejection, match=f"^mask_ed.* would if .*{words}"):
        measure(exam, source, drawn)


def test_labels_in_another_order_are_refused_until_it_is_given(exam, tmp_path):
    drawn = drawn_for(exam, source := study(tmp_path), tmp_path / "drawn")
    for mask in drawn.glob("*.gz"):
        rewrite(mask, lambda image: nib.Nifti1Image(-image.get_fdata() % 4, image.affine))
    with pytest.raises(Rejection, match="give --labels lv,myo,rv"):
        measure(exam, source, drawn)
    assert_measures_the_truth(measure(exam, source, drawn, LabelOrder.parse("lv,myo,rv")))


def in_mask(change):
    return lambda drawn: rewrite(drawn / "mask_es.nii.gz", change)


def saved_later_as(name):
    def save(drawn):
        (drawn / name).touch()
        os.utime(drawn / name, (later := time.time() + 60, later))

    return save


def in_result(text):
    return lambda drawn: (drawn / "result.json").write_text(text)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda drawn: (drawn / "mask_es.nii.gz").unlink(), "no mask_es.nii.gz in"),
        (lambda drawn: (drawn / "mask_es.nii.gz").write_text("?"), "cannot be read as NIfTI"),
        (in_mask(lambda image: image.slicer[::2]), "another grid"),
        (in_mask(lambda image: nib.Nifti1Image(image.get_fdata()[:, ::-1], image.affine)), "es.nii.gz does not fit"),
        (in_result('{"stack": {"ed_phase": 7, "es_phase": 1}}'), "would if they were on phase"),
        (lambda drawn: (drawn / "mask_es.nii.gz").rename(drawn / "es.seg.nrrd"), "es.seg.nrrd is in a format"),
        (saved_later_as("Segmentation.seg.nrrd"), "Segmentation.seg.nrrd is newer"),
        (in_mask(lambda image: nib.Nifti1Image(image.dataobj, image.affine + np.eye(4, k=3) * 5)), "another grid"),
        (in_mask(lambda image: nib.Nifti1Image(image.get_fdata() * 2, image.affine)), "the label 4"),
        (in_mask(lambda image: nib.Nifti1Image(image.get_fdata() / 2, image.affine)), "the label 0.5"),
        (in_result('{"stack": {"ed_phase": 1, "es_phase": 17}}'), "phase 17, and the stack has 16"),
        (in_result('{"stack": {"ed_phase": 7, "es_phase": 7}}'), "both ED and ES"),
        (in_result("ED: 1"), "must be JSON"),
    ],
)
def test_masks_that_do_not_fit_are_refused_with_the_cause(spoil, message, exam, tmp_path):
    source = nifti_file(tmp_path)
    spoil(drawn := drawn_for(exam, source, tmp_path / "drawn"))
    with pytest.raises(Rejection, match=message):
        measure(exam, source, drawn)


@pytest.mark.slow
def test_masks_in_the_output_folder_outlast_a_refusal_and_a_measurement(exam, tmp_path):
    source, out = nifti_file(tmp_path), tmp_path / "out"
    mask = drawn_for(exam, source, out / "cine") / "mask_es.nii.gz"
    settings, good = Settings(data_dir=out, analysis=AnalysisSettings(workers=1)), mask.read_bytes()

    def run():
        before = mask.read_bytes()
        list(analyze_all(settings, [source], out, lambda _: pytest.fail("The networks were loaded"), Options(out)))
        assert mask.read_bytes() == before
        return CineReport.read(out / "cine")

    rewrite(mask, lambda image: nib.Nifti1Image(image.get_fdata() * 2, image.affine))
    assert run().status == "rejected"
    mask.write_bytes(good)
    assert_measures_the_truth(run())
    assert (out / "cine" / "report.pdf").exists()
