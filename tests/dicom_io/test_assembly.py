"""What scanners, archives and anonymisers do to a study changes no pixel of its stack, or is named."""

import numpy as np
import pytest
from pydicom import FileMetaDataset, uid
from pydicom.dataelem import RawDataElement
from pydicom.tag import Tag

from dicom_io.study.inventory import take_inventory
from dicom_io.write.writer import new_uid
from node.exams.function.selection import select_stacks
from tests.support import forms, studies
from tests.support.loading import TINY, loaded, selection_of, tilted, tiny_stack
from tests.support.studies import changed, flat, new_series, pixels_of, repainted

UNDECLARED = {"CardiacNumberOfImages": None, "NominalInterval": None}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return loaded(flat(tiny_stack()), tmp_path_factory.mktemp("original")).series


def phase_of(image):
    return (image.InstanceNumber - 1) % TINY.phases


def clock(seconds):
    return f"10{int(seconds // 60):02d}{seconds % 60:06.3f}"


def per_slice(stack, **values):
    return [
        new_series(loop, SeriesNumber=10 + 2 * n, AcquisitionTime=clock(20 * n), **values)
        for n, loop in enumerate(stack)
    ]


def shifted(images):
    return repainted(images, lambda pixels, _: np.roll(pixels, 2, axis=0))


def uncorrected(images, **values):
    return new_series(shifted(images), ImageType=["ORIGINAL", "PRIMARY", "M", "ND"], **values)


def scrambled(stack):
    random = np.random.default_rng(0)
    return changed(flat(stack), AcquisitionTime=lambda _: clock(random.uniform(0, 60)))


def padded(stack, value, **values):
    images = changed(flat(stack), BitsStored=16, HighBit=15, **values)
    for image in images:
        pixels = pixels_of(image).astype(np.int32)
        image.PixelData = np.where(pixels < 8, value, pixels).astype("<u2").tobytes()
    return images


def with_twin_for_each_slice(stack, offset):
    originals = per_slice(stack)
    twins = (uncorrected(loop, SeriesNumber=loop[0].SeriesNumber + offset) for loop in originals)
    return flat(originals) + flat(twins)


def with_whole_copy(stack, **values):
    originals = flat(per_slice(stack))
    return originals + new_series(shifted(originals), SeriesNumber=60, **values)


SAME = {
    "uncorrected twin first": lambda stack: uncorrected(flat(stack), SeriesNumber=4) + flat(stack),
    "uncorrected twin before each slice": lambda stack: with_twin_for_each_slice(stack, -1),
    "uncorrected twin after each slice": lambda stack: with_twin_for_each_slice(stack, 1),
    "uncorrected twin by name alone": lambda stack: (
        flat(stack) + new_series(shifted(flat(stack)), SeriesNumber=4, SeriesDescription="sax_ND")
    ),
    "uncorrected twin in the same series": lambda stack: (
        flat(stack) + uncorrected(flat(stack), SeriesInstanceUID=stack[0][0].SeriesInstanceUID)
    ),
    "only some slices uncorrected": lambda stack: (
        flat(stack[:6]) + changed(flat(stack[6:]), ImageType=["ORIGINAL", "PRIMARY", "M", "ND"])
    ),
    "inline analysis": lambda stack: with_whole_copy(stack, SeriesDescription="sax_InlineVF", AcquisitionTime=None),
    "unnamed copy of the same moment": with_whole_copy,
    "exported twice under new UIDs": lambda stack: (
        flat(stack) + changed(flat(stack), SOPInstanceUID=lambda _: new_uid())
    ),
    "scrambled times": scrambled,
    "a series per phase": lambda stack: flat(
        new_series(images, SeriesNumber=100 + n, SeriesDescription=f"phase {n}")
        for n, images in enumerate(zip(*stack, strict=True))
    ),
    "a series per image": lambda stack: changed(flat(stack), SeriesInstanceUID=lambda _: new_uid()),
    "temporal position alone": lambda stack: changed(
        flat(stack), TriggerTime=None, TemporalPositionIdentifier=lambda image: phase_of(image) + 1
    ),
    "temporal position beside a constant trigger": lambda stack: changed(
        flat(stack), TriggerTime=0, TemporalPositionIdentifier=lambda image: phase_of(image) + 1
    ),
    "apex tilted": lambda stack: flat(stack[:6]) + tilted(flat(stack[6:]), 3),
    "one slice tilted a degree": lambda stack: flat(stack[:4]) + tilted(stack[4], 1) + flat(stack[5:]),
    "every other slice tilted": lambda stack: flat(stack[::2]) + tilted(flat(stack[1:6:2]), -4) + stack[7],
    "planning cine, slightly tilted": lambda stack: flat(stack) + forms.later(tilted(shifted(stack[3]), 4)),
    "negative thickness": lambda stack: changed(flat(stack), SliceThickness=-8),
}


@pytest.mark.parametrize("form", SAME)
@pytest.mark.slow
def test_a_form_gives_the_very_same_stack_and_no_reason(form, original, tmp_path):
    cine = loaded(SAME[form](tiny_stack()), tmp_path)
    assert cine.series.digest() == original.digest()
    assert (cine.source.reasons, cine.series.times.patched_slices, cine.series.geometry.placement.thickness_mm) == (
        [],
        (),
        8,
    )


def test_a_copy_is_listed_as_what_it_is(tmp_path):
    selection = selection_of(SAME["uncorrected twin first"](tiny_stack()), tmp_path)
    twin, used = selection.inventory.series_uses(selection.options[0].stack)
    assert (used.used, twin.reason) == (True, "Left out: it is a copy without distortion correction.")


def test_slices_that_are_each_off_by_their_own_angle_keep_their_spacing(original, tmp_path):
    angles = (2.5, -1, 0, 3, -2.5, 1.5, -3, 0.5)
    cine = loaded(flat(map(tilted, tiny_stack(), angles)), tmp_path)
    assert np.allclose(cine.series.geometry.gaps_mm, 10, atol=0.01)
    assert np.allclose(cine.series.pixels, original.pixels, atol=0.25 * original.pixels.max())
    assert "tilted by up to" in cine.source.notes[0]


@pytest.mark.parametrize(
    ("stored", "declared", "signed"), [(-2000, ("SS", -2000), 1), (-2000, ("US", 63536), 1), (65535, ("US", 65535), 0)]
)
def test_padding_is_as_dark_as_air(stored, declared, signed, original, tmp_path):
    images = padded(tiny_stack(), stored, PixelRepresentation=signed)
    for image in images:
        image.add_new("PixelPaddingValue", *declared)
    assert (original.pixels < 8).any()
    assert np.array_equal(loaded(images, tmp_path).series.pixels, np.where(original.pixels < 8, 0, original.pixels))


@pytest.mark.parametrize("kept", ["nothing, implicit", "nothing, explicit", "file meta"])
def test_files_without_a_preamble_are_read(kept, original, tmp_path):
    paths = studies.save(images := flat(tiny_stack()), tmp_path)
    for image, path in zip(images, paths, strict=True):
        if kept == "file meta":
            path.write_bytes(path.read_bytes()[132:])
        else:
            image.preamble, image.file_meta = None, FileMetaDataset()
            image.save_as(path, implicit_vr="implicit" in kept, little_endian=True)
    assert select_stacks(take_inventory(paths)).options[0].input.series.digest() == original.digest()


# How an end slice may be spoilt, and the cause that must be given.
SPOILT = {
    "half sent": (lambda loop: loop[:8], "only 8 of a slice's 16 phases"),
    "one image sent": (lambda loop: loop[:1], "too few phases"),
    "ten sent, and no header says of how many": (lambda loop: changed(loop[:10], **UNDECLARED), "only 10 of"),
    "no trigger times": (lambda loop: changed(loop, TriggerTime=None), "no trigger times"),
    "one trigger time": (lambda loop: changed(loop, TriggerTime=0), "too few phases"),
    "no pixel spacing": (lambda loop: changed(loop, PixelSpacing=None), "no pixel spacing"),
    "no position": (lambda loop: changed(loop, ImagePositionPatient=None), "no position"),
    "no pixels": (lambda loop: changed(loop, PixelData=None), "pixels are missing"),
    "another sequence": (lambda loop: changed(loop, SequenceName="*fl2d1"), "sequence"),
    "far tilted": (lambda loop: tilted(loop, 12), "tilted 12 degrees"),
}


@pytest.mark.parametrize("how", SPOILT)
@pytest.mark.parametrize(("end", "layout"), [(0, list), (-1, per_slice)], ids=["base", "apex in its own series"])
@pytest.mark.slow
def test_an_end_slice_is_never_dropped_without_a_reason(how, end, layout, original, tmp_path):
    spoil, cause = SPOILT[how]
    stack = layout(tiny_stack())
    stack[end] = spoil(stack[end])
    cine = loaded(flat(stack), tmp_path)
    assert np.array_equal(cine.series.pixels, np.delete(original.pixels, end, axis=1))
    assert [cause in reason for reason in cine.source.reasons] == [True]
    assert range(7)[end] in cine.series.times.beside_dropped


@pytest.mark.parametrize(("spoilt", "reasons"), [(16, 1), (0, 0)])
def test_unreadable_files_ask_for_review_if_they_may_be_a_slice(spoilt, reasons, tmp_path):
    paths = [*studies.save(flat(tiny_stack()), tmp_path), tmp_path / "stray.dcm"]
    for path in paths[-1 - spoilt :]:
        path.write_bytes(b"")
    source = select_stacks(take_inventory(paths)).options[0].input.source
    assert len(source.reasons) == reasons
    assert "it is empty" in source.notes[0]


@pytest.mark.parametrize("kept", [slice(0, 13), slice(3, None)])
def test_a_slice_short_of_phases_is_not_stretched_where_no_header_counts_them(kept, original, tmp_path):
    stack = tiny_stack(**UNDECLARED)
    stack[2] = stack[2][kept]
    series = loaded(flat(stack), tmp_path).series
    assert series.times.patched_slices == (2,)
    assert np.array_equal(series.pixels[kept], original.pixels[kept])


@pytest.mark.parametrize("pixels", [None, b"\0\0"], ids=["absent", "cut short"])
def test_one_image_without_pixels_costs_one_phase_of_one_slice(pixels, original, tmp_path):
    stack = tiny_stack()
    stack[3][5:6] = changed(stack[3][5:6], PixelData=pixels)
    cine = loaded(flat(stack), tmp_path)
    assert cine.source.reasons == ["The pixels of 1 image of slice 4 are missing or damaged."]
    assert np.argwhere((cine.series.pixels != original.pixels).any(axis=(2, 3))).tolist() == [[5, 3]]
    assert cine.source.frames[5][3].sop_uid == stack[3][4].SOPInstanceUID


@pytest.mark.parametrize(("stretch", "sent"), [(1.03, 16), (0.97, 16), (1, 16), (1.2, 16), (0.9, 9)])
def test_two_breath_holds_under_the_same_numbers_are_never_mixed(stretch, sent, original, tmp_path):
    stack = tiny_stack()
    failed = changed(shifted(stack[4][:sent]), TriggerTime=lambda image: f"{image.TriggerTime * stretch:.1f}")
    cine = loaded(changed(flat(stack) + failed, SOPInstanceUID=lambda _: new_uid()), tmp_path)
    assert "Slice 5 was acquired twice" in cine.source.reasons[0]
    good = (cine.series.pixels == original.pixels).all(axis=(1, 2, 3))
    assert good.all() or (stretch == 1 and not good.any())


def test_a_repeat_is_still_told_by_its_numbers_when_the_clock_is_scrambled(original, tmp_path):
    stack = tiny_stack()
    repeat = changed(stack[4], InstanceNumber=lambda i: i.InstanceNumber + 500, SOPInstanceUID=lambda _: new_uid())
    series = loaded(scrambled([*stack[:4], shifted(stack[4]), *stack[5:], repeat]), tmp_path).series
    assert len(set((series.pixels == original.pixels).all(axis=(1, 2, 3)))) == 1


def comma(image, keyword):
    text = str(image[keyword].value).strip("[]").replace(", ", "\\").replace(".", ",").replace("'", "")
    text += " " * (len(text) % 2)
    image[keyword] = RawDataElement(Tag(keyword), "DS", len(text), text.encode(), 0, False, True)
    return image


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda images: [comma(image, "PixelSpacing") for image in images], "pixel spacing is written with a decimal"),
        (lambda images: [comma(image, "ImagePositionPatient") for image in images], "image position is written with"),
        (lambda images: [comma(image, "TriggerTime") for image in images], "trigger time is written with a decimal"),
        (lambda images: images[:1], "each has a Study Instance UID of its own"),
        (lambda images: changed(images, SOPClassUID=uid.SecondaryCaptureImageStorage), "saved as Secondary Capture"),
        (
            lambda images: changed(images, StudyInstanceUID=lambda _: new_uid(), SeriesInstanceUID=lambda _: new_uid()),
            "Every image has a Study Instance UID of its own",
        ),
    ],
)
@pytest.mark.slow
def test_a_refusal_names_the_true_cause(spoil, cause, examined):
    assert cause in examined(spoil(flat(tiny_stack(PixelSpacing=[5.5, 5.5]))))[0].report.reasons[0]


def test_a_weight_with_a_decimal_comma_is_not_dropped_in_silence(tmp_path):
    images = [comma(image, "PatientWeight") for image in flat(tiny_stack(PatientWeight="72.5"))]
    assert loaded(images, tmp_path).source.notes == ["The recorded weight has a decimal comma, and was left out."]
