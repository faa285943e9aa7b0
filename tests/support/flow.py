"""Flow planes, as each vendor would write them."""

import random
from dataclasses import replace
from functools import cache

import numpy as np
from pydicom import uid

from dicom_io.write.flow.phantom import flow_series
from pipeline.flow.phantom import AORTIC_PLANE, PULMONARY_PLANE
from pipeline.flow.plane import Beat, FlowPlane
from pipeline.imaging.geometry import Geometry, Placement
from pipeline.imaging.series import ImageSeries
from tests.support import needs, studies
from tests.support.forms import GEOMETRY, item
from tests.support.studies import changed, new_series, pixels_of

# The chest wraps around by a fifth of the image, the offset is steep, and the peaks are a third over the VENC.
HARSH = {"venc_cm_s": 70, "chest_mm": (160, 155), "offset_cm_s": (1.5, 1.5, -2.5), "noise": 0.03, "frames": 24}
AWKWARD = replace(AORTIC_PLANE, **HARSH), replace(PULMONARY_PLANE, **HARSH)
QUICK = {"frames": 16, "shape": (100, 128), "pixel_mm": 2.0, "chest_mm": (120, 88), "offset_cm_s": (0.5, 0.2, -0.2)}
AORTIC, PULMONARY = replace(AORTIC_PLANE, **QUICK), replace(PULMONARY_PLANE, **QUICK)
UNSCALED = dict.fromkeys(("RescaleSlope", "RescaleIntercept", "RescaleType"))
# The real plane has no header. These are usual for its anatomy, and cancel out of a ratio of flows.
REAL_PIXEL_MM, REAL_STEP_MS = 1.7, 30.0
REAL_CAVA = (83.5 * REAL_PIXEL_MM, 55.5 * REAL_PIXEL_MM)


def real_plane():
    magnitude, phase = (
        np.load(needs.data("flow") / f"{name}.npy").astype(np.float32) for name in ("magnitude", "phase")
    )
    geometry = Geometry.placed(Placement(((0, 0, 0),), (1, 0, 0, 0, 1, 0), (REAL_PIXEL_MM,) * 2, 6))
    beat = Beat(tuple(REAL_STEP_MS * np.arange(len(phase))), REAL_STEP_MS)
    return FlowPlane(
        ImageSeries(magnitude[:, None], geometry), ImageSeries(phase[:, None] / 2048 - 1, geometry), beat, 150
    )


@cache
def _written(phantom):
    return list(flow_series(phantom.plane() if phantom else real_plane(), studies.phantom(count=1)[0], 0))


def pair(phantom, like, number, **values):
    """The magnitudes and the phases in Siemens' classic form, in the study of `like`. None is the real plane."""
    own = {keyword: like.get(keyword) for keyword in ("StudyInstanceUID", "PatientID", "StudyDate")} | values
    halves = ([image for image in _written(phantom) if image.SeriesNumber == half] for half in (0, 1))
    return [new_series(images, SeriesNumber=number + half, **own) for half, images in enumerate(halves)]


def with_private(images, *attributes):
    images = changed(images)
    for image in images:
        for group, creator, offset, vr, value in attributes:
            image.private_block(group, creator, create=True).add_new(offset, vr, value)
    return images


def signed(images, paint, **values):
    copies = changed(images, BitsStored=16, HighBit=15, PixelRepresentation=1, **values)
    for index, (twin, image) in enumerate(zip(copies, images, strict=True)):
        twin.PixelData = np.round(paint(pixels_of(image) / 2048 - 1, index)).astype("<i2").tobytes()
    return copies


def one_series(*groups):
    images = new_series(studies.flat(groups), SeriesNumber=groups[0][0].SeriesNumber + 1)
    return [changed([image], InstanceNumber=number)[0] for number, image in enumerate(images, 1)]


def normal_of(image):
    return np.cross(*np.reshape(image.ImageOrientationPatient, (2, 3)).astype(float))


def complex_difference(magnitudes, phases):
    by_time = {image.TriggerTime: pixels_of(image) / 2048 - 1 for image in phases}
    return new_series(
        studies.repainted(
            magnitudes, lambda pixels, image: 2 * pixels * np.abs(np.sin(np.pi * by_time[image.TriggerTime] / 2))
        ),
        ImageType=["ORIGINAL", "PRIMARY", "MAG"],
    )


def siemens(magnitudes, phases, venc):
    return changed(complex_difference(magnitudes, phases) + magnitudes + phases, SeriesDescription="flow_150_tp")


def siemens_xa(magnitudes, phases, venc):
    """Only the phases say that it is flow."""
    phases = with_private(phases, (0x21, "SIEMENS MR SDI 02", 0x29, "SH", f"v{venc}_through"))
    return changed(magnitudes + phases, SequenceName="*fl2d1r3")


def philips(magnitudes, phases, venc):
    vector = np.where(np.arange(3) == np.abs(normal_of(phases[0])).argmax(), venc, 0).tolist()
    scale = {"RescaleSlope": f"{venc / 2048:.8f}", "RescaleIntercept": -venc, "RescaleType": "cm/s"}
    velocities = changed(phases, ImageType=["ORIGINAL", "PRIMARY", "VELOCITY MAP", "P", "PCA"], **scale)
    moduli = changed(complex_difference(magnitudes, phases), ImageType=["ORIGINAL", "PRIMARY", "M_PCA", "M", "PCA"])
    magnitudes = changed(magnitudes, ImageType=["ORIGINAL", "PRIMARY", "M_FFE", "M", "FFE"])
    images = changed(one_series(magnitudes, moduli, velocities), SequenceName=None, NominalInterval=None, HeartRate=67)
    return with_private(images, (0x2001, "Philips Imaging DD 001", 0x1A, "FL", vector))


def ge(magnitudes, phases, venc, weighted=False):
    """Its velocities come first, in mm/s, and with the other sign."""
    per_radian = 8 if weighted else 10 * venc / np.pi
    velocities = signed(
        phases,
        lambda shares, n: -shares * np.pi * per_radian * (pixels_of(magnitudes[n]) if weighted else 1),
        **UNSCALED,
    )
    kinds = [
        with_private(each, (0x43, "GEMS_PARM_01", 0x30, "SS", kind))
        for each, kind in ((velocities, 3), (magnitudes, 2))
    ]
    return with_private(
        changed(
            one_series(*kinds),
            ImageType=["ORIGINAL", "PRIMARY", "OTHER"],
            SequenceName=None,
            SeriesNumber=phases[0].SeriesNumber,
        ),
        (0x19, "GEMS_ACQU_01", 0xCC, "SS", 10 * venc),
        (0x19, "GEMS_ACQU_01", 0xE2, "DS", f"{per_radian:.4f}"),
        (0x43, "GEMS_PARM_01", 0x32, "SS", 2 * weighted),
    )


def enhanced(magnitudes, phases, venc, mapped=True):
    """One object, with its frames in no order."""
    first, frames = phases[0], [(each, "MAGNITUDE") for each in magnitudes] + [(each, "PHASE") for each in phases]
    random.Random(0).shuffle(frames)
    gone = dict.fromkeys((*GEOMETRY, "TriggerTime", "NominalInterval", "SequenceName")) | UNSCALED
    (merged,) = new_series([first], SOPClassUID=uid.EnhancedMRImageStorage, PhaseContrast="YES", **gone)
    merged.SharedFunctionalGroupsSequence = item(
        PixelMeasuresSequence=item(PixelSpacing=first.PixelSpacing, SliceThickness=first.SliceThickness),
        PlanePositionSequence=item(ImagePositionPatient=first.ImagePositionPatient),
        PlaneOrientationSequence=item(ImageOrientationPatient=first.ImageOrientationPatient),
    )
    encoding = {
        "MRVelocityEncodingSequence": item(
            VelocityEncodingMaximumValue=venc, VelocityEncodingDirection=[*normal_of(first)]
        )
    }
    if mapped:
        unit = item(CodeValue="mm/s")
        scale = item(
            RealWorldValueSlope=10 * venc / 2048, RealWorldValueIntercept=-10 * venc, MeasurementUnitsCodeSequence=unit
        )
        encoding["RealWorldValueMappingSequence"] = scale
    else:
        encoding["PixelValueTransformationSequence"] = item(RescaleSlope=2, RescaleIntercept=-4096, RescaleType="US")
    merged.PerFrameFunctionalGroupsSequence = [
        item(
            MRImageFrameTypeSequence=item(
                FrameType=["ORIGINAL", "PRIMARY", "VELOCITY", "NONE"],
                ComplexImageComponent=kind,
            ),
            CardiacSynchronizationSequence=item(
                NominalCardiacTriggerDelayTime=float(image.TriggerTime),
                RRIntervalTimeNominal=float(image.NominalInterval),
            ),
            **(encoding if kind == "PHASE" else {}),
        )[0]
        for image, kind in frames
    ]
    merged.NumberOfFrames, merged.PixelData = len(frames), b"".join(image.PixelData for image, _ in frames)
    return [merged]


VENDORS = {
    "Siemens": siemens,
    "Siemens XA": siemens_xa,
    "Philips": philips,
    "GE": ge,
    "GE, weighted": lambda *given: ge(*given, weighted=True),
    "enhanced": enhanced,
    "enhanced, with only a rescale": lambda *given: enhanced(*given, mapped=False),
}
