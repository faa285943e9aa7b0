"""Studies to send: the phantom, the real ones, and changed copies of either."""

import copy
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

import numpy as np
from pydicom import Dataset, dcmread

from dicom_io.write.phantom_study import phantom_study
from dicom_io.write.writer import new_uid
from pipeline.cine.phantom import WHOLE_EXAM, Phantom
from pipeline.cine.phantom.long_axis import VIEW_DEGREES, PhantomView
from tests.support import needs

SMALL = Phantom(phases=10, pixels=144)
SMALL_EXAM = replace(WHOLE_EXAM, phases=16, pixels=144)
REAL = ("ge-SCD0000101", "ge-SCD0000301", "siemens-bivme")
TODAY = datetime.now(UTC).date()


@cache
def _drawn(phantom, views=()):
    return phantom_study(phantom, TODAY, views)


@cache
def _read(name):
    return [dcmread(path) for path in sorted(needs.data("dicom", name, "dicom").rglob("*.dcm"))]


def changed(images, **values):
    """Copies. A value of None removes the attribute, and a function is called with each image."""
    copies = []
    for image in images:
        twin = Dataset({tag: copy.copy(element) for tag, element in image.items()})
        twin.file_meta = copy.deepcopy(image.file_meta)
        for keyword, value in values.items():
            if value is None:
                twin.pop(keyword, None)
            else:
                setattr(twin, keyword, value(image) if callable(value) else value)
        twin.file_meta.MediaStorageSOPInstanceUID = twin.SOPInstanceUID
        twin.file_meta.MediaStorageSOPClassUID = twin.SOPClassUID
        copies.append(twin)
    return copies


def new_series(images, **values):
    return changed(images, **{"SeriesInstanceUID": new_uid(), "SOPInstanceUID": lambda _: new_uid()} | values)


def phantom(drawn=SMALL, count=None, **values):
    """Each call gives a study of its own, for a patient of its own."""
    return new_series(
        _drawn(drawn)[:count], **{"StudyInstanceUID": new_uid(), "PatientID": f"P{new_uid()[-9:]}"} | values
    )


def exam(drawn=SMALL_EXAM, views=None, **values):
    """As `phantom`, with long-axis views: series 5 is the stack, and 6, 7 and 8 show two, three and four chambers."""
    views = views or [PhantomView.named(drawn, name) for name in VIEW_DEGREES]
    series = defaultdict(new_uid)
    own = {"StudyInstanceUID": new_uid(), "PatientID": f"P{new_uid()[-9:]}"}
    own["SeriesInstanceUID"] = lambda image: series[image.SeriesNumber]
    return new_series(_drawn(drawn, tuple(views)), **own | values)


def real(name):
    return changed(_read(name))


def position(image):
    across, down = np.reshape(np.array(image.ImageOrientationPatient, float), (2, 3))
    return float(np.cross(down, across) @ np.array(image.ImagePositionPatient, float))


def loops(images):
    """The short-axis stack as slices from the base, each in trigger order, and then the other images."""
    planes = [tuple(np.round(np.array(image.ImageOrientationPatient, float), 2)) for image in images]
    commonest = max(set(planes), key=planes.count)
    by_position = {}
    for image, plane in zip(images, planes, strict=True):
        if plane == commonest:
            by_position.setdefault(round(position(image), 1), []).append(image)
    stack = [sorted(by_position[key], key=lambda image: image.TriggerTime) for key in sorted(by_position)]
    return stack, [image for image, plane in zip(images, planes, strict=True) if plane != commonest]


def flat(stack):
    return [image for loop in stack for image in loop]


def past_the_base(stack):
    """The phantom's stack begins inside the LV, which asks for review. This moves its empty last slice to the front."""
    first, second, *others, last = loops(stack)[0]
    place = 2 * np.array(first[0].ImagePositionPatient, float) - np.array(second[0].ImagePositionPatient, float)
    return changed(last, ImagePositionPatient=place.round(4).tolist()) + flat([first, second, *others])


def pixels_of(image):
    kind = "<i2" if image.PixelRepresentation else "<u2"
    return np.frombuffer(image.PixelData, kind).reshape(image.Rows, image.Columns)


def repainted(images, paint, **values):
    """`paint` gets the pixels and the image, and gives new pixels of any shape."""
    copies = changed(images, SmallestImagePixelValue=None, LargestImagePixelValue=None, **values)
    for twin, image in zip(copies, images, strict=True):
        painted = np.clip(np.round(paint(pixels_of(image).astype(np.float32), image)), 0, 32767).astype("<u2")
        twin.Rows, twin.Columns = painted.shape
        twin.BitsStored, twin.HighBit, twin.PixelRepresentation = 16, 15, 0
        twin.PixelData = painted.tobytes()
    return copies


def save(images, folder):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number:05d}.dcm" for number in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        image.save_as(path, enforce_file_format=True)
    return paths
