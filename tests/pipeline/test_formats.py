"""NIfTI files, Info.cfg and ranges, as converters and people write them."""

import struct

import nibabel as nib
import numpy as np
import pytest

from node.exams.function.masks import write_masks
from node.exams.function.selection import select_research_file
from pipeline.cine.ranges import SHIPPED_RANGES, read_ranges
from pipeline.errors import Rejection, UserError
from pipeline.formats.acdc import read_patient
from pipeline.formats.nifti import read_cine
from pipeline.imaging.contours import Contours, Structure
from tests.support.acdc_folders import write_patient
from tests.support.loading import TINY
from tests.support.niftis import ORIENTATIONS, phantom_image

PIXDIM_OFFSET, UNITS_OFFSET = 80, 123


def saved(image, folder, pixdim=None, units=None):
    """The header is patched afterwards, since nibabel mends what it writes."""
    nib.save(image, path := folder / "cine.nii")
    content = bytearray(path.read_bytes())
    if pixdim:
        struct.pack_into("<3f", content, PIXDIM_OFFSET, *pixdim)
    if units is not None:
        content[UNITS_OFFSET] = units
    path.write_bytes(content)
    return path


def assert_is_the_phantom(series):
    assert np.array_equal(series.pixels, TINY.cine().pixels)
    assert np.allclose([*series.geometry.pixel_mm, *series.geometry.gaps_mm], [5, 5, *[10] * 7], atol=1e-3)
    assert np.allclose(series.geometry.anterior, TINY.geometry.anterior, atol=1e-4)


@pytest.mark.parametrize("orientation", ORIENTATIONS, ids=str)
def test_any_order_of_axes_gives_the_same_arrays_and_masks_on_the_files_own_grid(orientation, tmp_path):
    image = phantom_image(TINY).as_reoriented(np.array(orientation))
    cine = select_research_file(saved(image, tmp_path)).options[0].input
    assert_is_the_phantom(cine.series)
    truth = TINY.truth()
    write_masks(cine, Contours(cine.series.geometry, truth.labels, truth.phases), tmp_path)
    mask = nib.load(tmp_path / "mask_ed.nii.gz")
    assert np.allclose(mask.affine, image.affine, atol=1e-3)
    assert np.median(image.get_fdata()[..., truth.phases[0]][mask.get_fdata() == Structure.LV]) > 600


@pytest.mark.parametrize(
    "patch", [{"pixdim": (0, 0, 10)}, {"pixdim": (1, 1, 1)}, {"pixdim": (-5, 5, 10)}, {"units": 0}, {"units": 58}]
)
def test_an_unset_or_odd_field_beside_a_true_sform_is_read_rightly(patch, tmp_path):
    assert_is_the_phantom(read_cine(saved(phantom_image(TINY), tmp_path, **patch))[0])


def test_metres_are_converted(tmp_path):
    image = phantom_image(TINY)
    in_metres = nib.Nifti1Image(image.dataobj, np.diag([0.001, 0.001, 0.001, 1]) @ image.affine)
    assert_is_the_phantom(read_cine(saved(in_metres, tmp_path, units=1))[0])


def test_sheared_slices_are_as_far_apart_as_their_planes(tmp_path):
    image = phantom_image(TINY)
    affine = image.affine.copy()
    affine[:, 2] += affine[:, 0]
    assert_is_the_phantom(read_cine(saved(nib.Nifti1Image(image.dataobj, affine), tmp_path))[0])


@pytest.mark.parametrize(
    ("placed", "patch", "message"),
    [
        (True, {"pixdim": (5, 5, 8)}, "5 × 5 × 8 mm in pixdim, and 5 × 5 × 10 mm in the sform"),
        (True, {"pixdim": (1, 1, 10)}, "two voxel sizes"),
        (True, {"units": 5}, "names no unit of length"),
        (False, {"pixdim": (0, 0, 10)}, "gives no voxel size"),
    ],
)
def test_a_size_that_is_in_doubt_is_refused(placed, patch, message, tmp_path):
    image = phantom_image(TINY)
    with pytest.raises(Rejection, match=message):
        read_cine(saved(image if placed else nib.Nifti1Image(image.dataobj, np.eye(4)), tmp_path, **patch))


@pytest.mark.parametrize(
    "pack",
    [
        lambda voxels: voxels.reshape(40, 40, 16, 8).swapaxes(2, 3),
        lambda voxels: voxels.swapaxes(2, 3).reshape(40, 40, 8, 16),
        lambda voxels: voxels.swapaxes(2, 3),
    ],
)
def test_slices_and_phases_that_were_mixed_up_are_named(pack, tmp_path):
    image = phantom_image(TINY)
    with pytest.raises(Rejection, match="mixed up"):
        read_cine(saved(nib.Nifti1Image(pack(image.dataobj), image.affine), tmp_path))


def test_an_acdc_folder_takes_its_sizes_from_pixdim_and_has_no_placement(tmp_path):
    geometry = select_research_file(write_patient(tmp_path / "p", TINY)).options[0].input.series.geometry
    assert (geometry.pixel_mm, geometry.slice_spacing_mm, geometry.placement) == ((5, 5), 10, None)


@pytest.mark.parametrize(
    "info",
    [
        "Height = 169\nWeight=72.5",
        "height 169\r\nWEIGHT\t72,5",
        "Height: 1.69 m\nWeight: 72.5kg  # on the day",
        'Height (cm): 169\n"Weight","72.5",,',
        "Notes on height and weight\nHeight: 169.0\nWeight: 72.5\nScanner: 3 T",
    ],
)
def test_info_cfg_as_people_type_it(info, tmp_path):
    body = read_patient(write_patient(tmp_path / "p", TINY, info=info)).body
    assert (body.height_cm, body.weight_kg) == pytest.approx((169, 72.5))


@pytest.mark.parametrize(
    ("info", "sex", "months", "left_out"),
    [
        ("Sex: F\nAge: 54", "F", 648, 0),
        ("gender = male\nAge (years): 17,9", "M", 214, 0),
        ("Patient's Sex: M\nPatientAge: 054Y", "M", 648, 0),
        ('"Sex","f"\nAge: 8 months', "F", 8, 0),
        ("Sex: unknown\nAge: >89\nAgent: Gd\nImage: 3", "", 1068, 0),
        ("Sex: 1\nAge: 50-59", "", None, 2),
        ("Age: 1970", "", None, 1),
    ],
)
def test_the_sex_and_age_in_info_cfg_are_used_or_said_to_be_left_out(info, sex, months, left_out, tmp_path):
    patient = read_patient(write_patient(tmp_path / "p", TINY, info=info))
    assert (patient.sex, patient.age_months, len(patient.body.notes)) == (sex, months, left_out)


@pytest.mark.parametrize(
    ("info", "message"),
    [
        ("Heigth: 169", "Line 4"),
        ("PatientWeight: 70", "Line 4"),
        ("Height: 169, Weight: 70", "Line 4"),
        ("Weight: 160 lb", "plain number of kg"),
        ("Height (in): 69", "plain number of cm"),
        ("Height: 169\nHeight = 170", "two different values"),
    ],
)
def test_info_cfg_that_could_be_misread_is_refused(info, message, tmp_path):
    with pytest.raises(Rejection, match=message):
        read_patient(write_patient(tmp_path / "p", TINY, info=info))


def test_a_limit_in_a_spreadsheets_scientific_notation_is_read(tmp_path):
    (tmp_path / "ranges.csv").write_text(SHIPPED_RANGES.read_text().replace("M,81,204", "M,8.1E+01,2.04E+02"))
    assert read_ranges(tmp_path / "ranges.csv") == read_ranges()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("lv_ef_pct,F,54,79", "lv_ef_pct,F,0.54,0.79", "is in %, and 0.54 to 0.79"),
        ("lv_ef_pct,F,54,79", "lv_ef_pct,F,54,790", "between 0 and 100"),
        ("lv_edv_ml,M,81,204", "lv_edv_ml,M,0.08,0.2", "is in mL"),
        ("measurement,", "# Source: our own\nmeasurement,", "second source"),
    ],
)
def test_ranges_that_cannot_be_meant_are_refused(old, new, message, tmp_path):
    (tmp_path / "ranges.csv").write_text(SHIPPED_RANGES.read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        read_ranges(tmp_path / "ranges.csv")
