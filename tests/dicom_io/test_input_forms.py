"""Whatever form a study comes in, the answer is the same."""

from functools import cache

import cv2
import numpy as np
import pytest
from pydicom import dcmread

from tests.support import forms, studies
from tests.support.studies import changed, flat, loops, repainted

HEADLINE = ("lv_edv_ml", "lv_esv_ml", "lv_ef_pct", "rv_edv_ml", "rv_esv_ml", "rv_ef_pct", "lv_mass_g")
# One study of each scanner. The second GE study is stored just as the first is.
SCANNERS = ("ge-SCD0000101", "siemens-bivme")
STUDIES = ("phantom", *SCANNERS)


def images_of(name):
    return studies.phantom() if name == "phantom" else studies.real(name)


@pytest.fixture(scope="module")
def original(examined):
    return cache(lambda name: examined(images_of(name))[0].report)


def assert_same(result, reference, share=0.005, keys=HEADLINE):
    assert result.measurements, result.reasons
    assert {key: result.measurements[key] for key in keys} == pytest.approx(
        {key: reference.measurements[key] for key in keys}, rel=share
    )


@pytest.mark.parametrize("form", forms.EQUIVALENT)
@pytest.mark.parametrize("name", STUDIES)
def test_an_equivalent_form_gives_the_same_measurements(name, form, examined, original):
    result = examined(forms.EQUIVALENT[form](images_of(name)))[0].report
    assert_same(result, original(name))
    assert result.reasons == original(name).reasons
    assert all(series.used or series.reason for series in result.series)


@pytest.mark.parametrize("syntax", forms.SYNTAXES, ids=lambda syntax: syntax.keyword)
@pytest.mark.parametrize("name", SCANNERS)
def test_each_transfer_syntax_gives_the_same_measurements(name, syntax, examined, original, tmp_path):
    paths = studies.save(flat(loops(images_of(name))[0]), tmp_path)
    forms.transcode(paths, syntax)
    assert dcmread(paths[0]).file_meta.TransferSyntaxUID == syntax
    assert_same(examined(files=paths)[0].report, original(name))
    for path in paths:
        path.unlink()


UNSTEADY = pytest.mark.xfail(strict=True, reason="The networks' wall on the slice at the valves, 12 g, comes and goes")


@pytest.mark.parametrize("name", [pytest.param(each, marks=[UNSTEADY] * (each == "siemens-bivme")) for each in STUDIES])
def test_pixels_that_are_not_square_give_the_right_volumes(name, examined, original):
    images = flat(loops(images_of(name))[0])
    size = float(images[0].PixelSpacing[0])
    narrow = repainted(
        images,
        lambda pixels, _: cv2.resize(pixels, None, fx=2, fy=1, interpolation=cv2.INTER_CUBIC),
        PixelSpacing=[size, f"{size / 2:.6f}"],
    )
    assert_same(
        examined(forms.moved(narrow, across_mm=-size / 4))[0].report,
        original(name),
        0.04,
        ("lv_edv_ml", "lv_esv_ml", "lv_mass_g"),
    )


@pytest.mark.parametrize("name", STUDIES)
def test_slices_of_another_matrix_and_phase_count_give_the_right_volumes(name, examined, original):
    stack, _ = loops(images_of(name))
    # Views would answer some reasons, and give others.
    alone = examined(flat(stack))[0].report
    size = float(stack[0][0].PixelSpacing[0])
    stack[2] = forms.moved(repainted(stack[2], lambda pixels, _: pixels[8:-8, 12:]), 12 * size, 8 * size)
    step = float(stack[3][1].TriggerTime - stack[3][0].TriggerTime)
    halfway = studies.new_series(
        stack[3],
        SeriesInstanceUID=stack[3][0].SeriesInstanceUID,
        TriggerTime=lambda i: f"{i.TriggerTime + step / 2:.2f}",
    )
    stack[3] = changed(stack[3] + halfway, CardiacNumberOfImages=2 * len(halfway))
    result = examined(flat(stack))[0].report
    assert_same(result, original(name))
    assert result.reasons == alone.reasons


@pytest.mark.parametrize(("name", "edv", "esv"), [("ge-SCD0000101", 191.3, 141.3), ("ge-SCD0000301", 229.7, 179.6)])
def test_the_ge_studies_agree_with_their_experts(name, edv, esv, original):
    measured = original(name).measurements
    assert measured["lv_edv_ml"] == pytest.approx(edv, rel=0.15)
    assert measured["lv_ef_pct"] == pytest.approx(100 * (1 - esv / edv), abs=6)


def test_the_siemens_study_is_found_among_its_long_axis_cines_and_reviewed_for_its_spacing(original):
    result = original("siemens-bivme")
    assert [series.number for series in result.series if series.used] == [7001, 8001, 9001, 10001, 11001, 12001]
    assert sum(" view" in (series.reason or "") for series in result.series) == 5
    assert result.status == "review"
    assert any("17.7 mm apart" in reason for reason in result.reasons)


def test_ed_and_es_come_from_the_curve_and_not_from_frame_numbers(examined, original):
    stack, _ = loops(studies.phantom())
    delayed = [[changed([image], PixelData=loop[n - 3].PixelData)[0] for n, image in enumerate(loop)] for loop in stack]
    result, reference = examined(flat(delayed))[0].report, original("phantom")
    assert (
        (result.stack.ed_phase - reference.stack.ed_phase) % 10
        == (result.stack.es_phase - reference.stack.es_phase) % 10
        == 3
    )
    # The crop is centred on the first phase, so it moves a little, and the phantom's small RV feels that most.
    assert_same(result, reference, 0.02, ("lv_edv_ml", "lv_esv_ml", "lv_mass_g", "rv_edv_ml"))
    assert_same(result, reference, 0.06)


@pytest.mark.parametrize("form", ["rotated", "transposed", "apex first"])
def test_masks_return_to_the_inputs_own_grid(form, examined):
    images = forms.EQUIVALENT[form](studies.phantom())
    stored = examined(images)[1]
    placement = stored.source.placement
    cavity = stored.views.contours.on_scanner_grid()[0, 4] == 3
    source = next(image for image in images if image.SOPInstanceUID == stored.source.images[0][4].sop_uid)
    assert np.allclose(placement.origins[4], np.array(source.ImagePositionPatient, float), atol=0.01)
    assert np.median(studies.pixels_of(source)[cavity]) > 700
