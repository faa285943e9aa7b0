"""Zip files, and the folders of research cohorts."""

import shutil
import zipfile

import nibabel as nib
import numpy as np
import pytest

from config.settings import Settings
from dicom_io.study import archive
from dicom_io.study.archive import unzipped
from dicom_io.study.wrappers import unwrapped
from node.batch.run import Options, analyze_all
from pipeline.errors import Rejection
from pipeline.formats.cine_folder import cine_in
from tests.support import studies
from tests.support.acdc_folders import write_patient
from tests.support.light_bundle import light_bundle
from tests.support.niftis import phantom_image


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


def zipped(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as file:
        for name, content in members:
            file.writestr(name, content)
    return path


def contents(folder):
    return sorted(path.read_text() for path in folder.rglob("*") if path.is_file())


def test_a_zipped_folder_is_that_folder(tmp_path, scratch):
    members = [("case/", ""), ("case/Info.cfg", "a"), ("case/b", "b"), ("__MACOSX/case/._b", "c")]
    assert unzipped(zipped(tmp_path / "in.zip", members), scratch) == scratch / "case"


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_every_member_lands_inside_the_scratch_folder_whatever_its_name(tmp_path, scratch):
    members = [("../up", "a"), (str(tmp_path / "absolute"), "b"), ("IM1", "c"), ("IM1", "d")]
    assert contents(unzipped(zipped(tmp_path / "in.zip", members), scratch)) == [*"abcd"]
    assert {path.name for path in tmp_path.iterdir()} == {"in.zip", "scratch"}


@pytest.mark.parametrize("limit", ["MAX_IMAGES_PER_STUDY", "MAX_OBJECT_BYTES", "MAX_UNZIPPED_BYTES"])
def test_nothing_is_unpacked_of_a_zip_past_a_limit(limit, tmp_path, scratch, monkeypatch):
    monkeypatch.setattr(archive, limit, 2)
    with pytest.raises(Rejection, match="limit"):
        unzipped(zipped(tmp_path / "in.zip", [(name, "xxx") for name in "abc"]), scratch)
    assert not contents(scratch)


def locked(content):
    flags = content.index(b"PK\1\2") + 8
    return content[:flags] + b"\1" + content[flags + 1 :]


@pytest.mark.parametrize(
    ("name", "method", "spoil", "words"),
    [
        ("a", zipfile.ZIP_DEFLATED, lambda content: content[:-30], "damaged"),
        ("a", zipfile.ZIP_STORED, lambda content: content.replace(b"image", b"imagf"), "damaged"),
        ("a", zipfile.ZIP_DEFLATED, locked, "password"),
        ("a", zipfile.ZIP_LZMA, bytes, "other than Deflate"),
        ("a.zip", zipfile.ZIP_STORED, bytes, "further zip files"),
    ],
)
def test_a_zip_that_cannot_be_read_says_why(name, method, spoil, words, tmp_path, scratch):
    path = zipped(tmp_path / "in.zip", [(name, "image")], method)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(Rejection, match=words):
        unzipped(path, scratch)


STACK, VIEW, VOLUME = (4, 4, 3, 5), (4, 4, 1, 5), (4, 4, 3)


def folder_of(folder, shapes):
    for name, shape in shapes.items():
        nib.save(nib.Nifti1Image(np.zeros(shape, np.int16), np.eye(4)), folder / f"{name}.nii.gz")
    return folder


@pytest.mark.parametrize(
    "shapes",
    [
        {"A0S9V9_sa": STACK, "A0S9V9_sa_gt": STACK, "._A0S9V9_sa": STACK},
        {"sa": STACK, "sa_ED": VOLUME, "seg_sa": STACK, "label_sa": STACK, "la_4ch": VIEW, "ao": VIEW},
        {"001_SA_CINE": STACK, "001_SA_ED": VOLUME, "001_SA_ED_gt": VOLUME, "001_LA_CINE": VIEW},
        {"LA_cine": STACK, "LA_cine_gt": STACK},
        {"cine_sax": STACK, "perfusion": STACK},
        {"image": STACK},
    ],
)
def test_the_short_axis_cine_is_found_among_a_subjects_files(shapes, tmp_path):
    assert cine_in(folder_of(tmp_path, shapes)).name == f"{next(iter(shapes))}.nii.gz"


@pytest.mark.parametrize(
    ("shapes", "words"),
    [
        ({"rest_sa": STACK, "stress_sa": STACK}, "several cine stacks: rest_sa.nii.gz, stress_sa.nii.gz"),
        ({"sa_ED": VOLUME, "sa_ES": VOLUME, "seg_sa": STACK}, "None of the folder's NIfTI files"),
        ({"sa_gt": STACK}, "None of the folder's NIfTI files"),
    ],
)
def test_a_folder_without_one_plain_choice_is_refused_by_its_files_names(shapes, words, tmp_path):
    with pytest.raises(Rejection, match=words):
        cine_in(folder_of(tmp_path, shapes))


def test_dicom_files_come_before_the_nifti_files_beside_them(tmp_path, scratch):
    studies.save(studies.phantom(count=1), tmp_path / "case" / "dicom")
    assert unwrapped(folder_of(tmp_path / "case", {"sa": STACK}), scratch) == tmp_path / "case"


def test_a_whole_cohort_as_one_input_is_told_what_to_give(tmp_path, scratch):
    (subject := tmp_path / "cohort" / "A1").mkdir(parents=True)
    folder_of(subject, {"A1_sa": STACK})
    with pytest.raises(Rejection, match=r"A1/A1_sa\.nii\.gz\. Give each subject's folder"):
        unwrapped(tmp_path / "cohort", scratch)


@pytest.mark.slow
def test_zips_and_subjects_folders_are_analysed_and_nothing_unpacked_is_left(tmp_path):
    studies.save(studies.phantom(), tmp_path / "cd" / "DICOM")
    write_patient(tmp_path / "child", studies.SMALL, info="Sex: F\nAge: 12")
    for name in ("cd", "child"):
        shutil.make_archive(tmp_path / name, "zip", tmp_path, name)
    (tmp_path / "A1").mkdir()
    for name in ("A1_sa", "A1_sa_gt"):
        nib.save(phantom_image(studies.SMALL), tmp_path / "A1" / f"{name}.nii.gz")
    inputs, out = [tmp_path / name for name in ("cd.zip", "A1", "child.zip")], tmp_path / "out"
    settings = Settings(data_dir=tmp_path, cine={"bundle": light_bundle()}, analysis={"workers": 1})
    cd, subject, child = (case.result for case in analyze_all(settings, inputs, out, print, Options(pictures=False)))
    assert cd.measurements["lv_edv_ml"] == pytest.approx(subject.measurements["lv_edv_ml"], rel=0.001)
    assert (child.subject.sex, child.subject.age_years, child.diagnosis) == ("F", 12, None)
    assert {path.name for path in out.iterdir() if path.is_dir()} == {"cd", "A1", "child"}
