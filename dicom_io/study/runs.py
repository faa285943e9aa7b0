"""An X-ray angiographic object as frames, with its shutter and its projection."""

import re
from pathlib import Path

import cv2
import numpy as np
from pydicom import Dataset

from dicom_io import values
from dicom_io.study.files import compression_fault, pixel_size_fault, read_frames, shows_negative
from dicom_io.study.functional_groups import flattened
from pipeline.angio.analysis import Run
from pipeline.angio.preprocessing import Mask
from pipeline.errors import Rejection

OTHER_BODY_PARTS = re.compile(
    r"HEAD|BRAIN|SKULL|CEREB|NECK|CAROTID|SPINE|ABDOM|LIVER|KIDNEY|RENAL|PELVI|ILIAC|FEMO|HIP|THIGH|KNEE|LEG|FOOT|ARM|HAND|EXTREM"
)


def load_run(path: Path, header: Dataset) -> Run:
    """Raises Rejection, with the reason to skip it."""
    if fault := pixel_size_fault(header):
        raise Rejection(f"It is too large: {fault}.")
    if fault := compression_fault(header):
        raise Rejection(f"{fault[0].upper()}{fault[1:]}.")
    if not values.text(header, "PhotometricInterpretation").startswith("MONOCHROME"):
        raise Rejection("It is not a greyscale image.")
    if OTHER_BODY_PARTS.search(values.text(header, "BodyPartExamined").upper()):
        raise Rejection("Its header names a body part other than the heart.")
    frames, first = read_frames(path, "the run"), of_frame(header, 0)
    # Inverting the bits reverses signed and unsigned values alike, with no overflow.
    frames = (
        np.invert(frames) if shows_negative(header) != ((values.number(first, "RescaleSlope") or 1) < 0) else frames
    )
    return Run(frames, _shutter(first, frames.shape[1:]), _frame_ms(header))


def of_frame(header: Dataset, frame: int) -> Dataset:
    shared = values.value(header, "SharedFunctionalGroupsSequence") or []
    return flattened(
        header, *shared, *(values.value(header, "PerFrameFunctionalGroupsSequence") or [])[frame : frame + 1]
    )


def angles_deg(header: Dataset, frame: int) -> tuple[float | None, float | None]:
    """The positioner's primary and secondary angle at a frame, which change during a rotational run."""
    described = of_frame(header, frame)

    def angle(keyword: str, limit: float) -> float | None:
        start = values.number(described, keyword)
        if start is None:
            return None
        # PS3.3 C.8.7.5.1.3: one value is the change per frame, and several are each frame's offset from the start.
        steps = values.numbers(header, f"{keyword}Increment", len(values.texts(header, f"{keyword}Increment"))) or (0,)
        turned = start + (steps[0] * frame if len(steps) == 1 else steps[min(frame, len(steps) - 1)])
        return round(turned, 1) if abs(turned) <= limit else None

    return angle("PositionerPrimaryAngle", 180), angle("PositionerSecondaryAngle", 90)


def _frame_ms(header: Dataset) -> float | None:
    rate = values.number(header, "CineRate") or values.number(header, "RecommendedDisplayFrameRate")
    return values.number(header, "FrameTime") or (1000 / rate if rate else None)


def _shutter(header: Dataset, shape: tuple[int, ...]) -> Mask:
    """What the display shutter (PS3.3 C.7.6.11) and the collimator (C.8.7.3) leave open. Both count from 1."""
    rows, columns = np.ogrid[1 : shape[0] + 1, 1 : shape[1] + 1]
    opening = np.ones(shape, bool)
    for device in ("Shutter", "Collimator"):
        shapes = values.texts(header, f"{device}Shape")
        edges = [
            values.number(header, f"{device}{edge}Edge")
            for edge in ("LeftVertical", "RightVertical", "UpperHorizontal", "LowerHorizontal")
        ]
        if "RECTANGULAR" in shapes and len(known := [edge for edge in edges if edge is not None]) == 4:
            opening &= (known[0] <= columns) & (columns <= known[1]) & (known[2] <= rows) & (rows <= known[3])
        centre = values.numbers(header, f"CenterOfCircular{device}", 2)
        if "CIRCULAR" in shapes and centre and (radius := values.number(header, f"RadiusOfCircular{device}")):
            opening &= np.hypot(rows - centre[0], columns - centre[1]) <= radius
        keyword = f"VerticesOfThePolygonal{device}"
        corners = values.numbers(header, keyword, len(values.texts(header, keyword)) // 2 * 2)
        if "POLYGONAL" in shapes and corners and len(corners) >= 6:
            points = np.clip(np.reshape(corners, (-1, 2))[:, ::-1] - 1, -20_000, 20_000).astype(np.int32)
            opening &= cv2.fillPoly(np.zeros(shape, np.uint8), [points], (1,)) > 0
    return opening
