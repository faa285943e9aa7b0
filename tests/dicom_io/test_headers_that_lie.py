"""Wrong patient positions, a table that moved, and pixels in other encodings."""

from dataclasses import replace

import imagecodecs
import numpy as np
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from dicom_io.write.writer import new_uid
from pipeline.cine.measurement.catalogue import BIPLANE, REGIONAL, VOLUMES
from pipeline.cine.segmentation.righting import segment_righted
from pipeline.cine.segmented import Cycle, Doubts, Segmented
from pipeline.imaging.contours import Contours, DrawnBy
from pipeline.imaging.window import Window
from tests.support import studies
from tests.support.loading import TINY, loaded, selection_of, tiny_stack
from tests.support.studies import changed, flat, new_series, pixels_of, repainted

# Where the axes of a patient who lay head first and supine end up.
ENTERED = {
    "HFP": [[-1, 0, 0], [0, -1, 0], [0, 0, 1]],
    "FFS": [[-1, 0, 0], [0, 1, 0], [0, 0, -1]],
    "FFP": [[1, 0, 0], [0, -1, 0], [0, 0, -1]],
    "HFDL": [[0, -1, 0], [1, 0, 0], [0, 0, 1]],
    "HFDR": [[0, 1, 0], [-1, 0, 0], [0, 0, 1]],
    "FFDL": [[0, 1, 0], [1, 0, 0], [0, 0, -1]],
    "FFDR": [[0, -1, 0], [-1, 0, 0], [0, 0, -1]],
    "dextrocardia": [[-1, 0, 0], [0, 1, 0], [0, 0, 1]],
}


def entered_as(images, position):
    def turned(keyword):
        def of(image):
            vectors = np.reshape(np.array(image.get(keyword), float), (-1, 3))
            return [f"{part:.6f}" for part in (vectors @ np.transpose(ENTERED[position])).ravel()]

        return of

    return changed(images, **{each: turned(each) for each in ("ImagePositionPatient", "ImageOrientationPatient")})


@pytest.fixture(scope="module")
def painted_labels():
    """The true labels as pixels, on a grid that is not square, so that the arrays show which way round they are."""
    whole = replace(TINY, slices=10, phases=10)
    labels = whole.truth().labels[0]
    return [
        repainted([image], lambda *_, index=index: labels[index, 3:], PixelSpacing=[5, 5.5])[0]
        for index, loop in enumerate(studies.loops(studies.phantom(whole))[0])
        for image in loop
    ]


@pytest.mark.parametrize("position", ENTERED)
def test_the_networks_see_the_same_arrays_however_the_patient_was_registered(position, painted_labels, tmp_path):
    def segment_by_value(cine):
        shown.append(cine.pixels)
        labels, window = cine.pixels.astype(np.uint8), Window((15.5, 20.0), (1, 1), (20, 25))
        in_window = np.array([[window.cut(image) for image in volume] for volume in cine.pixels], np.uint8)
        areas = labels[:2].sum(axis=(2, 3)).astype(float)
        cycle, doubts = Cycle(window, in_window, areas[0], areas[0]), Doubts(areas, areas, areas, areas, 0)
        return Segmented(Contours(cine.geometry, labels[:2], drawn_by=DrawnBy.BUNDLE), cycle, doubts)

    shown = []
    usual = segment_righted(loaded(painted_labels, tmp_path / "usual").series, segment_by_value)
    assert (len(shown), usual.contours.can_name_walls) == (1, True)
    cine = loaded(entered_as(painted_labels, position), tmp_path / "odd").series
    found = segment_righted(cine, segment_by_value)
    assert np.array_equal(shown[-1], shown[0])
    assert np.array_equal(found.contours.labels, cine.pixels[:2])
    assert np.array_equal(found.cycle.labels[0], [found.cycle.window.cut(image) for image in cine.pixels[0]])
    assert np.array_equal(found.doubts.stray_ml, cine.pixels[:2].sum(axis=(2, 3)))
    assert (found.contours.can_name_walls, found.contours.odd_lie.is_mirrored) == (False, position == "dextrocardia")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ge-SCD0000101", "siemens-bivme"])
def test_a_real_heart_registered_prone_has_the_same_numbers_asks_for_review_and_names_no_wall(name, examined):
    images = studies.real(name)
    usual, prone = (examined(each)[0].report for each in (images, entered_as(images, "HFP")))
    keys = {*VOLUMES.values(), *BIPLANE, "lv_gls_pct", "mapse_mm"} & {*usual.measurements}
    assert {key: prone.measurements[key] for key in keys} == {key: usual.measurements[key] for key in keys}
    assert (prone.stack, prone.status) == (usual.stack, "review")
    assert any("patient position" in reason for reason in prone.reasons)
    assert [bool({*REGIONAL} & {*each.measurements}) for each in (usual, prone)] == [True, False]


def each_its_own(image):
    return new_uid()


@pytest.mark.parametrize(
    ("earlier", "words"), [("1.2.3.111111", "the one whose UID ends in 111111"), (each_its_own, "one that is written")]
)
def test_a_stack_in_two_frames_of_reference_names_both(earlier, words, tmp_path):
    stack = tiny_stack()
    images = changed(flat(stack[:3]), FrameOfReferenceUID=earlier)
    images += new_series(flat(stack[3:]), FrameOfReferenceUID="1.2.3.222222", SeriesNumber=77)
    (reason,) = loaded(images, tmp_path).source.reasons
    assert f"two frames of reference: slices 1 to 3 in {words}" in reason
    assert "slices 4 to 8 in the one whose UID ends in 222222" in reason


@pytest.mark.parametrize(
    "reference",
    [
        each_its_own,
        lambda image: f"1.2.{(image.InstanceNumber - 1) // TINY.phases}",
        lambda image: "1.2.3" if image.InstanceNumber > 40 else "",
    ],
    ids=["for each image", "for each slice", "partly emptied"],
)
def test_an_anonymisers_frames_of_reference_say_nothing(reference, tmp_path):
    assert loaded(flat(tiny_stack(FrameOfReferenceUID=reference)), tmp_path).source.reasons == []


def encoded(images, syntax, encode):
    copies = changed(images, PixelData=lambda image: encapsulate([encode(pixels_of(image))]))
    for image in copies:
        image["PixelData"].VR, image["PixelData"].is_undefined_length = "OB", True
        image.file_meta.TransferSyntaxUID = syntax
    return copies


@pytest.mark.parametrize("signed", [False, True])
def test_high_throughput_jpeg_2000_is_read_exactly(signed, tmp_path):
    images = flat(tiny_stack(BitsStored=16, HighBit=15))
    if signed:
        images = changed(images, PixelRepresentation=1, PixelData=lambda each: (pixels_of(each) - 50).tobytes())
    packed = encoded(images, uid.HTJ2KLossless, lambda pixels: imagecodecs.htj2k_encode(pixels, reversible=True))
    assert loaded(packed, tmp_path / "packed").series.digest() == loaded(images, tmp_path / "plain").series.digest()


def test_a_syntax_that_cannot_be_decoded_is_named_and_not_called_damage(tmp_path):
    images = encoded(flat(tiny_stack()), uid.JPEGExtended12Bit, lambda _: b"\xff\xd8\xff\xd9")
    (use,) = selection_of(images, tmp_path).inventory.series_uses(None)
    assert "JPEG Extended" in use.reason


def test_an_inverse_shape_is_read_as_a_viewer_shows_it(tmp_path):
    images = flat(tiny_stack())
    negatives = [
        loaded(repainted(images, lambda pixels, _: 8191 - pixels, **values), tmp_path / str(n)).series.digest()
        for n, values in enumerate([{"PresentationLUTShape": "INVERSE"}, {"PhotometricInterpretation": "MONOCHROME1"}])
    ]
    assert negatives[0] == negatives[1]
