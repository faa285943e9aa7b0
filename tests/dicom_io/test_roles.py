"""Frames are described first, and their roles decided afterwards."""

import struct

import numpy as np
import pytest
from pydicom import uid

from dicom_io.study.inventory import take_inventory
from dicom_io.study.mr_signal import Component, Quantity
from dicom_io.study.roles import AcquisitionRole as Role
from dicom_io.study.roles import inversion_times_ms
from tests.support import forms, needs, studies
from tests.support.forms import item
from tests.support.loading import tiny_stack
from tests.support.studies import changed, flat, new_series

PHASE = ["ORIGINAL", "PRIMARY", "P"]
SIEMENS_PHASE = {"ImageType": PHASE, "RescaleSlope": 2, "RescaleIntercept": -4096}
STILL = {"CardiacNumberOfImages": 1, "TriggerTime": 650}


@pytest.fixture
def inventory(tmp_path):
    return lambda images: take_inventory(studies.save(images, tmp_path))


@pytest.fixture
def only(inventory):
    def acquisition(images):
        (found,) = inventory(images).acquisitions
        return found

    return acquisition


def with_private(images, *attributes):
    """Another creator takes each group's first block, so that the vendor's is not where it usually lies."""
    images = changed(images)
    for image in images:
        for group, creator, offset, vr, value in attributes:
            image.private_block(group, "A ROUTER", create=True)
            image.private_block(group, creator, create=True).add_new(offset, vr, value)
    return images


def csa(venc):
    entry = b"FlowVenc".ljust(64, b"\0") + struct.pack("<i4siii", 1, b"FD", 4, 6 if venc else 0, 77)
    return b"SV10" + bytes(12) + entry + struct.pack("<4i", *[len(venc)] * 2, 77, len(venc)) + venc


def loop(**values):
    return changed(tiny_stack()[3], **values)


def stills(**values):
    return changed([each[0] for each in tiny_stack()], **STILL | values)


def sampled(keyword, times, **values):
    """One position, with a frame for each time."""
    frames = zip(loop(**STILL | values), times, strict=False)
    return [changed([image], **{keyword: time})[0] for image, time in frames]


# Each has a VENC of 150 cm/s, and a stored value that stands for 75.
FLOW = {
    "Siemens, by the sequence's name": (SIEMENS_PHASE | {"SequenceName": "*fl2d1_v150in"}, [], 3072),
    "Siemens, by its header": (SIEMENS_PHASE, [(0x51, "SIEMENS MR HEADER", 0x14, "SH", "v150_through")], 3072),
    "Siemens, by its CSA header": (SIEMENS_PHASE, [(0x29, "SIEMENS CSA HEADER", 0x10, "OB", csa(b"150.000\0"))], 3072),
    "Siemens XA": (SIEMENS_PHASE, [(0x21, "SIEMENS MR SDI 02", 0x29, "SH", "v150_through")], 3072),
    "Philips": (
        {
            "ImageType": ["ORIGINAL", "PRIMARY", "VELOCITY MAP", "P", "PCA"],
            "RescaleSlope": 0.1,
            "RescaleIntercept": -150,
        },
        [(0x2001, "Philips Imaging DD 001", 0x1A, "FL", [0, 0, 150])],
        2250,
    ),
    "GE": (
        {"ImageType": ["ORIGINAL", "PRIMARY", "OTHER"]},
        [(0x19, "GEMS_ACQU_01", 0xCC, "SS", 1500), (0x43, "GEMS_PARM_01", 0x30, "SS", 5)],
        750,
    ),
}


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
@pytest.mark.parametrize("vendor", FLOW)
def test_each_vendors_venc_makes_flow_in_cm_s(vendor, syntax, only):
    values, private, stored = FLOW[vendor]
    images = with_private(loop(SeriesDescription="flow_v200", **values), *private)
    for image in images:
        image.file_meta.TransferSyntaxUID = syntax
    found = only(images)
    signal = found.frames[0].signal
    assert (found.role, signal.component, signal.venc.cm_s) == (Role.FLOW, Component.PHASE, 150)
    assert (stored * signal.scale.slope + signal.scale.intercept, signal.scale.unit) == (pytest.approx(75), "cm/s")


@pytest.mark.parametrize(("name", "through"), [("fl2d1_v100in", True), ("fl2d1_v100rl", False), ("fl2d1_v100", None)])
def test_in_means_through_the_plane(name, through, only):
    assert only(loop(SequenceName=name, ImageType=PHASE)).frames[0].signal.venc.through_plane is through


def test_siemens_mag_is_a_complex_difference(only):
    signal = only(loop(SequenceName="fl2d1_v100in", ImageType=["ORIGINAL", "PRIMARY", "MAG"])).frames[0].signal
    assert (signal.component, signal.scale.unit) == (Component.DIFFERENCE, None)


def test_an_enhanced_objects_magnitude_and_velocity_are_one_flow(only):
    merged = forms.enhanced(loop(PhaseContrast="YES"))
    groups = merged.PerFrameFunctionalGroupsSequence
    (velocity,) = (each for each in groups if each.MRImageFrameTypeSequence[0].ComplexImageComponent == "PHASE")
    normal = np.cross(*np.reshape(velocity.PlaneOrientationSequence[0].ImageOrientationPatient, (2, 3)).astype(float))
    velocity.MRVelocityEncodingSequence = item(VelocityEncodingMaximumValue=200, VelocityEncodingDirection=[*normal])
    velocity.RealWorldValueMappingSequence = item(
        RealWorldValueSlope=1, RealWorldValueIntercept=-2000, MeasurementUnitsCodeSequence=item(CodeValue="mm/s")
    )
    found = only([merged])
    (signal,) = (frame.signal for frame in found.frames if frame.signal.component is Component.PHASE)
    assert (found.role, len(found.frames), signal.venc.cm_s, signal.venc.through_plane) == (Role.FLOW, 17, 200, True)
    assert (signal.scale.slope, signal.scale.intercept, signal.scale.unit) == (0.1, -200, "cm/s")


def test_empty_and_malformed_private_values_leave_a_cine_a_cine(only):
    private = [
        (0x29, "SIEMENS CSA HEADER", 0x10, "OB", csa(b"") + b"150\0"),
        (0x19, "GEMS_ACQU_01", 0xCC, "SS", 0),
        (0x2001, "Philips Imaging DD 001", 0x1A, "UN", b"\1\2\3\4\5\6"),
        (0x21, "SOMEONE ELSE", 0x29, "SH", "v150_through"),
    ]
    assert only(with_private(flat(tiny_stack()), *private)).role is Role.STACK


def series_each(images):
    return flat(new_series([image], SeriesNumber=20 + n) for n, image in enumerate(images))


MOLLI_MS = [100, 180, 1100, 1180, 2100, 2180, 3100, 4100]
INVERTED = {"ScanningSequence": ["GR", "IR"]}
LATE, SOURCES = "it is late enhancement", "the images that a parametric map is fitted to"
ROLES = {
    "magnitude LGE": (lambda: stills(InversionTime=300), Role.LATE_ENHANCEMENT, LATE),
    "PSIR": (
        lambda: stills(InversionTime=300, **SIEMENS_PHASE | {"ImageType": ["ORIGINAL", "PRIMARY", "R"]}),
        Role.LATE_ENHANCEMENT,
        LATE,
    ),
    "LGE, a series a slice": (
        lambda: series_each(stills(InversionTime=lambda image: 250 + image.InstanceNumber)),
        Role.LATE_ENHANCEMENT,
        LATE,
    ),
    "LGE repeated with better times": (
        lambda: series_each(sampled("InversionTime", [260, 290, 320])),
        Role.LATE_ENHANCEMENT,
        LATE,
    ),
    "LGE without trigger times": (lambda: stills(TriggerTime=None, **INVERTED), Role.LATE_ENHANCEMENT, LATE),
    "black blood": (lambda: stills(InversionTime=170, ScanningSequence=["SE", "IR"]), Role.OTHER, "too few phases"),
    "TI scout": (lambda: loop(InversionTime=lambda image: 80 + image.TriggerTime), Role.TI_SCOUT, "TI scout"),
    "TI scout by its name": (lambda: loop(SeriesDescription="Look-Locker", **INVERTED), Role.TI_SCOUT, "TI scout"),
    "MOLLI": (lambda: sampled("InversionTime", MOLLI_MS, SeriesDescription="T1Map"), Role.MAP, SOURCES),
    "MOLLI by comment": (
        lambda: sampled("ImageComments", [f"TIeff {ms} ms" for ms in MOLLI_MS], InversionTime=100),
        Role.MAP,
        SOURCES,
    ),
    "MOLLI by trigger time": (lambda: sampled("TriggerTime", MOLLI_MS, **INVERTED), Role.MAP, SOURCES),
    "T2*": (lambda: sampled("EchoTime", range(2, 18, 2)), Role.MAP, SOURCES),
    "T2 prepared": (
        lambda: sampled("ImageComments", [f"T2 prep. duration = {ms} ms" for ms in (0, 25, 55)], EchoTime=1.1),
        Role.MAP,
        SOURCES,
    ),
    "a scanner's map": (
        lambda: stills(ImageType=["DERIVED", "PRIMARY", "MOCO", "T2_STAR MAP"]),
        Role.MAP,
        "it is a parametric map",
    ),
    "phase without a VENC": (lambda: loop(**SIEMENS_PHASE), Role.OTHER, "it holds phase images"),
    "flow without a VENC": (lambda: loop(SequenceName="*pc2d1"), Role.OTHER, "no velocity encoding"),
    "flow without a position": (
        lambda: loop(SequenceName="fl2d1_v100in", ImagePositionPatient=None),
        Role.OTHER,
        "no position",
    ),
    "tagged": (lambda: loop(Tagging="GRID"), Role.OTHER, "it is tagged"),
    "one cine": (loop, Role.SINGLE_PLANE, "1 slice"),
}


@pytest.mark.parametrize("kind", ROLES)
def test_each_acquisition_gets_its_role_and_says_why_it_is_no_stack(kind, inventory):
    make, role, why = ROLES[kind]
    found = inventory(images := make())
    assert [(each.role, len(each.files)) for each in found.acquisitions] == [(role, len(images))]
    assert all(why in use.reason for use in found.series_uses(None))


@pytest.mark.parametrize("values", [{"InversionTime": 200}, INVERTED, {"SeriesDescription": "cine before LGE"}])
@pytest.mark.parametrize("declared", [16, None])
def test_a_cine_in_a_series_for_each_phase_is_not_late_enhancement(values, declared, only):
    phases = zip(*tiny_stack(CardiacNumberOfImages=declared, **values), strict=True)
    assert only(flat(new_series(phase) for phase in phases)).role is Role.STACK


def real(name):
    return take_inventory(sorted(path for path in needs.data("maps", name).rglob("*") if path.is_file()))


@pytest.mark.parametrize("name", ["t1-philips", "t1-siemens-signed"])
def test_real_inversion_recovery_in_a_series_for_each_time_is_one_map(name):
    (found,) = real(name).acquisitions
    assert (found.role, sorted(inversion_times_ms(found.frames))) == (Role.MAP, [50, 100, 200, 400, 600, 800])


@pytest.mark.parametrize(("name", "echoes"), [("t2-ge", 8), ("t2-philips", 32)])
def test_real_echoes_are_one_map(name, echoes):
    (found,) = real(name).acquisitions
    assert (found.role, len({frame.signal.echo_ms for frame in found.frames})) == (Role.MAP, echoes)


def test_philips_series_are_brought_to_one_scale():
    frames = sorted(real("t1-philips").acquisitions[0].frames, key=lambda frame: frame.signal.inversion_ms)
    assert [1 / frame.signal.scale.slope for frame in frames[:2]] == pytest.approx([0.131074, 0.160918], rel=1e-5)


def test_a_real_t1_sequence_holds_no_flow_and_one_map():
    inventory = real("shmolli-siemens")
    by_series = {each.frames[0].series_number: each for each in inventory.with_role(Role.MAP)}
    assert {each.role for each in inventory.acquisitions} == {Role.MAP, Role.OTHER}
    assert {number: each.frames[0].signal.quantity for number, each in by_series.items()} == {
        12: None,
        13: None,
        14: Quantity.T1,
    }
