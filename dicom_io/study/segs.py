"""Reads a SEG that another tool wrote, and lays its segments on one of our grids."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from dicom_io import values
from dicom_io.study.files import is_our_own, read_frames, read_object
from dicom_io.study.functional_groups import flattened
from pipeline.errors import Rejection
from pipeline.imaging.geometry import Placement

# Tools round positions and directions when they write them.
PIXEL_TOLERANCE, SLICE_TOLERANCE_MM = 0.1, 0.5
OTHER_GRID = "It is on another grid than the images that it refers to"

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class SegmentName:
    label: str
    # The value of its Segmented Property Type.
    code: str


@dataclass(frozen=True)
class Seg:
    path: Path
    header: Dataset

    @classmethod
    def read(cls, path: Path) -> "Seg":
        try:
            return cls(path, read_object(path, pixels=False))
        except Exception as error:  # A damaged file makes pydicom raise almost anything.
            raise Rejection("Its header is damaged.") from error

    @property
    def names_us_as_maker(self) -> bool:
        """Editors keep the maker's name, so this does not show that it is unchanged."""
        return is_our_own(self.header)

    @property
    def referenced_images(self) -> set[str]:
        return {str(each.value) for each in self.header.iterall() if each.keyword == "ReferencedSOPInstanceUID"}

    @property
    def source(self) -> str:
        """In words, for a reader."""
        header = self.header
        number, description = values.integer(header, "SeriesNumber"), values.text(header, "SeriesDescription")
        tool = "" if self.names_us_as_maker else values.text(header, "ManufacturerModelName")
        creator = values.text(header, "ContentCreatorName").replace("^", " ").strip()
        parts = [number and f"series {number}", description and f"“{description}”", creator and f"by {creator}"]
        return ", ".join(str(part)[:80] for part in (*parts, tool and f"from {tool}") if part) or "unnamed"

    @property
    def segments(self) -> dict[int, SegmentName]:
        names = {}
        for item in values.value(self.header, "SegmentSequence") or []:
            codes = values.value(item, "SegmentedPropertyTypeCodeSequence") or [Dataset()]
            name = SegmentName(values.text(item, "SegmentLabel"), values.text(codes[0], "CodeValue"))
            names[values.integer(item, "SegmentNumber") or 0] = name
        return names

    def masks_on(self, placement: Placement, shape: tuple[int, ...], image_uids: Sequence[str]) -> dict[int, Mask]:
        """By segment: slice, row and column on the scanner's grid. `image_uids` are those of its slices."""
        header, planes = self.header, read_frames(self.path, "the SEG")
        per_frame = values.value(header, "PerFrameFunctionalGroupsSequence") or []
        if len(per_frame) != len(planes):
            raise Rejection("Its frame descriptions do not match its number of frames.")
        shared = flattened(header, *(values.value(header, "SharedFunctionalGroupsSequence") or []))
        kind = values.text(header, "SegmentationType")
        half = (values.number(header, "MaximumFractionalValue") or 1) / 2 if kind == "FRACTIONAL" else 0
        masks = {number: np.zeros((len(image_uids), *shape), bool) for number in self.segments}
        for plane, groups in zip(planes, per_frame, strict=True):
            if not plane.any():
                continue
            frame = flattened(shared, groups)
            rows, columns = np.nonzero(plane > half)
            index, places = _places(frame, _source_image(groups), np.stack([rows, columns]), placement, image_uids)
            if (places < 0).any() or (places >= np.array(shape)[:, None]).any():
                raise Rejection(f"{OTHER_GRID}: it reaches outside them.")
            own = values.integer(frame, "ReferencedSegmentNumber") or 0
            numbers = plane[rows, columns] if kind == "LABELMAP" else np.full(len(rows), own)
            for number in np.unique(numbers).tolist():
                if number not in masks:
                    raise Rejection(f"It draws a segment {number} that it does not describe.")
                masks[number][index, *places[:, numbers == number]] = True
        return masks


def _source_image(groups: Dataset) -> str:
    referenced = (each.value for each in groups.iterall() if each.keyword == "ReferencedSOPInstanceUID")
    return str(next(referenced, ""))


def _places(
    frame: Dataset, source_uid: str, pixels: NDArray[np.intp], placement: Placement, image_uids: Sequence[str]
) -> tuple[int, NDArray[np.intp]]:
    """The slice, and our rows and columns for the frame's. A tool may crop or mirror a grid, and nothing more."""
    origin, orientation = (
        values.numbers(frame, "ImagePositionPatient", 3),
        values.numbers(frame, "ImageOrientationPatient", 6),
    )
    spacing = values.numbers(frame, "PixelSpacing", 2)
    if origin is None or orientation is None or spacing is None:
        raise Rejection("It does not say where its frames lie.")
    # Rows first, as arrays are indexed.
    ours, theirs = (np.reshape(each, (2, 3))[::-1] for each in (placement.orientation, orientation))
    normal = np.cross(*ours)
    depths = np.abs(np.subtract(placement.origins, origin) @ normal)
    index = int(depths.argmin())
    to_pixels = ours / np.array(placement.pixel_mm)[:, None]
    steps = to_pixels @ (theirs * np.array(spacing)[:, None]).T
    start = to_pixels @ np.subtract(origin, placement.origins[index])
    side = max(values.integer(frame, "Rows") or 1, values.integer(frame, "Columns") or 1)
    if np.abs(theirs @ normal).max() > 1e-3:
        raise Rejection(f"{OTHER_GRID}: its frames lie at another angle.")
    if np.abs(steps - steps.round()).max() * side > PIXEL_TOLERANCE or np.abs(steps.round()).sum() != 2:
        raise Rejection(f"{OTHER_GRID}: its pixels are of another size, or turned.")
    if depths[index] > SLICE_TOLERANCE_MM or (source_uid in image_uids and source_uid != image_uids[index]):
        raise Rejection(f"{OTHER_GRID}: a frame lies between their slices, or not on the image that it names.")
    if np.abs(start - start.round()).max() > PIXEL_TOLERANCE:
        raise Rejection(f"{OTHER_GRID}: its pixels are shifted.")
    return index, (steps.round() @ pixels + start.round()[:, None]).astype(np.intp)
