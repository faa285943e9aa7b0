"""Which maps a study holds, and their values in milliseconds."""

import numpy as np
import pytest
from pydicom import dcmread, uid

from dicom_io.study.inventory import take_inventory
from dicom_io.study.maps import select_maps
from dicom_io.study.roles import AcquisitionRole
from pipeline.maps.kinds import Method
from pipeline.maps.phantom import LEVELS_MM
from pipeline.maps.summary import Kind
from tests.support import forms
from tests.support.forms import item
from tests.support.maps import fitted, maps_in, only_map, real, scanners_map, selected, sources, tubes, with_tissue
from tests.support.studies import changed, flat, new_series, pixels_of, repainted


@pytest.mark.parametrize("name", ["t2-ge", "t2-philips"])
def test_real_t2_tubes_are_within_five_percent(name):
    about, ms = only_map(real(name))
    found, reference = tubes(name, ms)
    assert (about.method, len(found)) == (Method.SPIN_ECHO, 6)
    assert found == pytest.approx(reference, rel=0.05)


def test_the_real_shmolli_map_is_read_exactly_and_once_and_its_first_five_images_fit_it():
    paths = real("shmolli-siemens")
    about, ms = only_map(paths)
    assert (about.series, about.method, about.is_fitted, about.scanner.tesla) == (14, Method.SHMOLLI, False, 3)
    assert np.array_equal(ms, dcmread(paths[-1]).pixel_array)
    ours, scanners = tubes("shmolli-siemens", only_map(paths[:5])[1])[0], tubes("shmolli-siemens", ms)[0]
    wanted = (scanners > 1000) & (scanners < 1400)
    assert (wanted.sum(), ours[wanted]) == (4, pytest.approx(scanners[wanted], rel=0.01))


@pytest.mark.parametrize("description", ["ShMOLLI_192i", "T1 mapping", "MOLLI"])
def test_shmolli_is_never_fitted_whatever_it_is_called(description, tmp_path):
    images = changed(map(dcmread, real("shmolli-siemens", 14)), SeriesDescription=description)
    found = selected(images, tmp_path)
    assert (found.scans, list(found.refusals)) == ([], [12])
    assert "ShMOLLI" in found.refusals[12]


@pytest.mark.parametrize("name", ["t1-philips", "t1-siemens-signed"])
def test_real_plain_inversion_recovery_is_refused_and_is_neither_flow_nor_scar(name):
    inventory = take_inventory(real(name))
    found = select_maps(inventory)
    assert {each.role for each in inventory.acquisitions} == {AcquisitionRole.MAP}
    assert (found.scans, len(found.left_out), len(found.refusals)) == ([], 6, 1)


def timed(images, minute, **values):
    return changed(images, AcquisitionTime=lambda each: f"10{minute:02d}{each.InstanceNumber % 60:02d}", **values)


def myomaps(kind, name, per_ms, number, minute):
    raw = timed(sources(kind, SeriesNumber=number, SeriesDescription=f"{name}Map_TrueFISP"), minute)
    corrected = new_series(
        repainted(raw, lambda pixels, _: pixels + 1),
        SeriesNumber=number + 1,
        SeriesDescription=f"{name}Map_TrueFISP_MOCO",
        ImageType=["DERIVED", "PRIMARY", "M", "MOCO"],
    )
    return raw, corrected, scanners_map(raw, name, per_ms, SeriesDescription=f"{name}Map_TrueFISP_MOCO_{name}")


@pytest.mark.parametrize("has_times", [True, False])
@pytest.mark.parametrize("sent", [(0, 1, 2), (0, 1), (2,), (0,)])
def test_each_acquisition_counts_once_and_by_its_best_series(sent, has_times, tmp_path):
    protocol = [myomaps(Kind.NATIVE_T1, "T1", 1, 10, 0), myomaps(Kind.T2, "T2", 10, 13, 2)]
    protocol.append(myomaps(Kind.POST_T1, "T1", 1, 16, 20))
    images = flat(series[place] for series in protocol for place in sent)
    found = maps_in(images if has_times else changed(images, AcquisitionTime=None), tmp_path)
    assert [(each.about.series, each.about.is_fitted) for each in found] == [
        (number + sent[-1], 2 not in sent) for number in (10, 13, 16)
    ]
    for each, (raw, *_) in zip(found, protocol, strict=True):
        expected = fitted(raw)
        assert np.median(each.fit.ms[expected > 0] / expected[expected > 0]) == pytest.approx(1, abs=0.01)
        assert (each.samples is None) == (sent == (2,))


def test_a_repeat_is_a_map_of_its_own_and_a_copy_is_not(tmp_path):
    first, again = timed(sources(Kind.T2), 0), timed(sources(Kind.T2, shift_mm=(1, 1, 0), SeriesNumber=22), 1)
    own = scanners_map(first, "T2", 10)
    found = maps_in(first + again + own + new_series(own, SeriesNumber=99), tmp_path)
    assert [(each.about.series, each.about.is_fitted) for each in found] == [(22, True), (23, False)]


def with_scale(pixels, _):
    pixels[:, -8:] = np.linspace(4095, 1, len(pixels))[:, None]
    return pixels


PHILIPS = {
    "Manufacturer": "Philips Medical Systems",
    "ImageType": ["ORIGINAL", "PRIMARY", "T2 MAP", "T2", "UNSPECIFIED"],
}
SECONDS = item(RealWorldValueSlope=5e-5, RealWorldValueIntercept=0, MeasurementUnitsCodeSequence=item(CodeValue="s"))
SCALINGS = {
    "milliseconds": (1, {}),
    "tenths": (10, {}),
    "tenths with a rescale": (10, {"RescaleSlope": 0.1, "RescaleIntercept": 0}),
    "a palette": (10, {"PhotometricInterpretation": "PALETTE COLOR"}),
    "shown as a negative": (10, {"PhotometricInterpretation": "MONOCHROME1"}),
    "by its name alone": (10, {"ImageType": ["DERIVED", "PRIMARY", "MOCO"], "SeriesDescription": "T2Map_MOCO_T2"}),
    "a workstation's": (
        1,
        {"ImageType": ["DERIVED", "SECONDARY"], "SeriesDescription": "T2 Map", "InversionTime": 500},
    ),
    "Philips' rescale": (4, PHILIPS | {"RescaleSlope": 0.25, "RescaleIntercept": 0, "RescaleType": "milliseconds"}),
    "Philips' rescale with no unit": (4, PHILIPS | {"RescaleSlope": 0.25, "RescaleIntercept": 0}),
    "a mapping to seconds": (20, PHILIPS | {"RealWorldValueMappingSequence": SECONDS}),
}


@pytest.mark.parametrize("scaling", SCALINGS)
def test_a_scanners_map_is_in_milliseconds_and_its_burnt_in_scale_is_no_tissue(scaling, tmp_path):
    (per_ms, values), images = SCALINGS[scaling], sources(Kind.T2)
    (found,) = maps_in(repainted(scanners_map(images, "T2", per_ms, **values), with_scale), tmp_path)
    expected = np.minimum(fitted(images), 4095 / per_ms)
    assert found.tissue_ms[:, :-12] == pytest.approx(expected[:, :-12], abs=0.51)
    assert not found.tissue_ms[:, -8:].any()


@pytest.mark.parametrize("per_ms", [1, 10])
def test_heavy_iron_does_not_mislead_about_the_unit(per_ms, tmp_path):
    images = sources(Kind.T2_STAR, phantom=with_tissue(t2_star_ms=4))
    (found,) = maps_in(scanners_map(images, "T2_STAR", per_ms), tmp_path)
    assert found.about.in_tenths == (per_ms == 10)


def series_each(images, **values):
    return flat(new_series([each], SeriesNumber=3000 + each.InstanceNumber, **values) for each in images)


def retimed(keyword, kind, times, **values):
    return [changed([each], **{keyword: ms})[0] for each, ms in zip(sources(kind, **values), times, strict=False)]


def t1_map(**values):
    return scanners_map(sources(Kind.NATIVE_T1), "T1", **values)


REFUSED = {
    "plain inversion recovery": lambda: sources(Kind.NATIVE_T1, ScanningSequence=["SE", "IR"]),
    "only MOLLI is fitted": lambda: sources(Kind.NATIVE_T1, RepetitionTime=10_000),
    "not a heartbeat apart": lambda: retimed("InversionTime", Kind.NATIVE_T1, [100 * 2**n for n in range(6)]),
    "saturation recovery": lambda: sources(Kind.NATIVE_T1, SeriesDescription="SASHA"),
    "MOLLI needs 5": lambda: sources(Kind.NATIVE_T1)[:4],
    "in a series each": lambda: series_each(sources(Kind.T2_STAR)),
    "fat from water": lambda: sources(Kind.T2_STAR, SeriesDescription="q-dixon"),
    "needs 4": lambda: sources(Kind.T2_STAR)[:3],
    "T2 or with T2*": lambda: retimed("EchoTime", Kind.T2_STAR, range(10, 90, 10), SeriesDescription="echoes"),
    "every time twice": lambda: changed(sources(Kind.T2) + sources(Kind.T2), SeriesInstanceUID="2.25.3"),
    "phase images": lambda: sources(
        Kind.T2_STAR, ImageType=["ORIGINAL", "PRIMARY", "P"], SeriesDescription="T2StarMap"
    ),
    "haematocrit that the scanner assumed": lambda: t1_map(ImageType=["DERIVED", "PRIMARY", "ECV MAP"]),
    "do not show which": lambda: t1_map(RescaleSlope=0.001, RescaleIntercept=0),
    "in 8 bits": lambda: changed(t1_map(per_ms=0.1), BitsStored=8, HighBit=7),
    "which of them is the map": lambda: changed(t1_map() + t1_map(per_ms=0.8), SeriesInstanceUID="2.25.3"),
}


@pytest.mark.parametrize("why", REFUSED)
def test_what_cannot_be_identified_is_refused_with_the_reason(why, tmp_path):
    found = selected(REFUSED[why](), tmp_path)
    (reason,) = found.refusals.values()
    assert (found.scans, why in reason) == ([], True)


@pytest.mark.parametrize("name", ["T1Map_MOCO_T1_ERROR", "T1 SD map", "T1Map_T1star", "T1Map_FITPARAMS"])
def test_a_fits_other_results_are_no_maps(name, tmp_path):
    found = selected(t1_map(SeriesDescription=name), tmp_path)
    assert (found.scans, found.refusals) == ([], {})


def as_siemens_xa(images):
    """One enhanced object, whose inversion times are only in Siemens' own group."""
    merged = forms.enhanced(images)
    by_content = {pixels_of(each).tobytes(): float(each.InversionTime) for each in images}
    planes = np.frombuffer(merged.PixelData, "<u2").reshape(merged.NumberOfFrames, -1)
    for index, (groups, plane) in enumerate(zip(merged.PerFrameFunctionalGroupsSequence, planes, strict=True)):
        (own,) = item()
        ms = by_content.get((plane // (1 + index % 2)).astype("<u2").tobytes(), 100)
        own.private_block(0x21, "SIEMENS MR SDI 02", create=True).add_new(0x89, "FD", ms)
        groups.private_block(0x21, "SIEMENS MR SDI 02", create=True).add_new(0xFE, "SQ", [own])
    return [merged]


def as_philips(images):
    """Each image has a scale of its own, and the trigger time is the inversion time."""
    scaled = repainted(images, lambda pixels, each: pixels * each.InstanceNumber, InversionTime=None)
    for twin, image in zip(scaled, images, strict=True):
        twin.TriggerTime = image.InversionTime
        twin.private_block(0x2005, "Philips MR Imaging DD 001", create=True).add_new(0x0E, "FL", image.InstanceNumber)
        twin.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    return scaled


FORMS = {
    "enhanced": as_siemens_xa,
    "Philips": as_philips,
    "turned": lambda images: forms.turned(images, 1),
    "split into a series each": lambda images: series_each(timed(images, 0)),
    "named as their map": lambda images: changed(images, ImageType=["DERIVED", "PRIMARY", "T1 MAP"]),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_images_in_another_form_give_the_same_map(form, tmp_path):
    images = sources(Kind.NATIVE_T1)
    (found,) = maps_in(FORMS[form](images), tmp_path)
    assert found.fit.ms == pytest.approx(fitted(images), abs=0.5)


def test_several_slices_in_a_series_are_in_order_from_the_base(tmp_path):
    images = sources(Kind.T2, levels_mm=LEVELS_MM)
    found = maps_in(images[::-1], tmp_path)
    assert [each.fit.ms.tolist() for each in found] == [fitted(images[at : at + 3]).tolist() for at in (0, 3, 6)]
