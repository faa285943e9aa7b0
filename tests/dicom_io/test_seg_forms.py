"""However a tool packs a SEG, it is read as it was drawn or refused."""

import highdicom as hd
import numpy as np
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.sr.codedict import codes

from dicom_io.identity import Identity
from dicom_io.study.segs import Seg
from pipeline.errors import Rejection
from pipeline.imaging.geometry import Placement
from tests.support import studies

SLICES, ROWS, COLUMNS = 5, 37, 41


def rings(seed):
    """Each slice has its own centre."""
    rows, columns = np.indices((ROWS, COLUMNS))
    centres = np.random.default_rng(seed).integers(15, 22, (SLICES, 2))
    radii = np.array([np.hypot(rows - row, columns - column) for row, column in centres])
    return np.digitize(-radii, [-13, -9, -6]).astype(np.uint8)


SENT = rings(0)
EDITED = np.concatenate([rings(1)[:1], SENT[1:]])


@pytest.fixture(scope="module")
def images():
    stack = studies.phantom()[::10][:SLICES]
    return studies.repainted(stack, lambda *_: np.zeros((ROWS, COLUMNS)))


@pytest.fixture
def seg(images):
    tissue = codes.SCT.Tissue
    described = [hd.seg.SegmentDescription(n, f"Segment {n}", tissue, tissue, "MANUAL") for n in (1, 2, 3)]
    return hd.seg.Segmentation(
        *(images, EDITED, "BINARY", described, uid.generate_uid(), 1, uid.generate_uid(), 1, "A", "B", "1", "1"),
        transfer_syntax_uid=uid.ExplicitVRLittleEndian,
    )


@pytest.fixture
def read(images, tmp_path):
    first = images[0]
    origins = tuple(tuple(map(float, each.ImagePositionPatient)) for each in images)
    placement = Placement(
        origins, *(tuple(map(float, first[key])) for key in ("ImageOrientationPatient", "PixelSpacing")), 8
    )

    def labels_of(seg):
        seg.save_as(tmp_path / "seg.dcm")
        masks = Seg.read(tmp_path / "seg.dcm").masks_on(placement, SENT, [each.SOPInstanceUID for each in images])
        return sum(number * mask for number, mask in masks.items())

    return labels_of


def packed(stretches, to_bytes=1, order="little"):
    parts = (np.packbits(each, bitorder=order).tobytes() for each in stretches)
    return b"".join(part + bytes(-len(part) % to_bytes) for part in parts)


def literal_runs(data):
    """One frame in RLE, with a single segment."""
    runs = (data[start : start + 128] for start in range(0, len(data), 128))
    return np.array([1, 64, *[0] * 14], "<u4").tobytes() + b"".join(bytes([len(run) - 1]) + run for run in runs)


PACKINGS = {
    "as the standard has it": lambda frames: packed([frames]),
    "each frame to a byte": packed,
    "each frame to two bytes": lambda frames: packed(frames, 2),
    "each segment to a byte": lambda frames: packed(np.split(frames, 3)),
    "each segment to two bytes": lambda frames: packed(np.split(frames, 3), 2),
    "each row to a byte": lambda frames: packed(frames.reshape(-1, COLUMNS)),
    "the highest bit first": lambda frames: packed([frames], order="big"),
    "a byte for each pixel": lambda frames: frames.tobytes(),
    "in one fragment": lambda frames: encapsulate([packed([frames])]),
    "in a fragment for each frame": lambda frames: encapsulate([packed([each]) for each in frames], has_bot=False),
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_bits_are_read_however_they_are_packed(packing, seg, read):
    seg.PixelData = PACKINGS[packing](seg.pixel_array)
    assert np.array_equal(read(seg), EDITED)


@pytest.mark.parametrize("as_bytes", [lambda frame: packed([frame]), lambda frame: frame.tobytes()])
def test_one_bit_in_rle_is_read(as_bytes, seg, read):
    seg.PixelData = encapsulate([literal_runs(as_bytes(frame)) for frame in seg.pixel_array])
    seg.file_meta.TransferSyntaxUID = uid.RLELossless
    assert np.array_equal(read(seg), EDITED)


@pytest.mark.parametrize("change", [lambda data: data[:-200], lambda data: data + bytes(50)])
def test_data_of_a_length_that_nothing_explains_is_refused(change, seg, read):
    seg.PixelData = change(seg.PixelData)
    with pytest.raises(Rejection, match="do not make 15 frames"):
        read(seg)


def fractional(seg, peaks, maximum=255):
    frames = seg.pixel_array * np.repeat(peaks, SLICES).astype(np.uint8)[:, None, None]
    seg.SegmentationType, seg.MaximumFractionalValue = "FRACTIONAL", maximum
    seg.BitsAllocated, seg.BitsStored, seg.HighBit, seg.PixelData = 8, 8, 7, frames.tobytes()
    return seg


@pytest.mark.parametrize(("peak", "maximum"), [(1, 255), (255, 255), (200, 255), (1, 1), (255, 1)])
def test_fractions_that_are_whole_are_read_as_binary(peak, maximum, seg, read):
    assert np.array_equal(read(fractional(seg, [peak] * 3, maximum)), EDITED)


@pytest.mark.parametrize("peaks", [[1, 255, 255], [100, 100, 100]])
def test_a_faint_segment_is_refused_and_not_taken_for_an_empty_one(peaks, seg, read):
    with pytest.raises(Rejection, match=f"“Segment 1” reaches only {peaks[0]} of 255"):
        read(fractional(seg, peaks))


def test_frames_without_a_position_lie_on_the_images_that_they_name(seg, read):
    for groups in seg.PerFrameFunctionalGroupsSequence:
        del groups.PlanePositionSequence
    del seg.SharedFunctionalGroupsSequence[0].PlaneOrientationSequence
    assert np.array_equal(read(seg), EDITED)
    del seg.PerFrameFunctionalGroupsSequence[0].DerivationImageSequence
    with pytest.raises(Rejection, match="does not say where"):
        read(seg)


OURS = {"PatientName": "Lindqvist^Maja^E", "PatientID": "A-17", "PatientBirthDate": "19700203"}


def check_patient(seg, **values):
    seg.update(OURS)
    ours = Identity.of(seg)
    seg.update(values)
    Seg(None, seg).check_patient([ours])


@pytest.mark.parametrize(
    "values",
    [
        {"PatientName": "LINDQVIST^MAJA"},
        {"PatientName": "Maja Lindqvist"},
        {"PatientName": "Lindqv?st^Maja"},
        dict.fromkeys(OURS, ""),
    ],
    ids=str,
)
def test_an_editor_may_respell_the_patient_but_not_change_them(values, seg):
    check_patient(seg, **values)
    for key, other, words in (
        ("PatientID", "A-18", "patient ID"),
        ("PatientBirthDate", "19700302", "birth date"),
        ("PatientName", "Lindqvist^Olle", "name"),
    ):
        with pytest.raises(Rejection, match=f"another {words}"):
            check_patient(seg, **values | {key: other})
