"""Reads a SEG that another tool wrote, and lays its segments on one of our grids."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from dicom_io import values
from dicom_io.identity import Identity
from dicom_io.study.files import is_our_own, read_object
from dicom_io.study.functional_groups import flattened
from dicom_io.study.seg_pixels import Frames, readings
from pipeline.errors import Rejection
from pipeline.imaging.arrays import Labels
from pipeline.imaging.geometry import Placement

# Tools round positions and directions when they write them.
PIXEL_TOLERANCE, SLICE_TOLERANCE_MM = 0.1, 0.5
PLAINLY_NEARER = 0.8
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

    def check_patient(self, known: Sequence[Identity]) -> None:
        """It must name one of these, or leave a value empty. Its references alone do not show whose it is."""
        own = Identity.of(self.header)
        if differing := min((_differences(own, each) for each in known), key=len):
            raise Rejection(f"It names another patient: the study has another {' and '.join(differing)}.")

    def masks_on(self, placement: Placement, sent: Labels, image_uids: Sequence[str]) -> dict[int, Mask]:
        """By segment: slice, row and column on the scanner's grid. `image_uids` are those of its slices.

        `sent` are our own labels there. They decide between ways of packing that the file leaves open.
        """
        header = self.header
        per_frame = values.value(header, "PerFrameFunctionalGroupsSequence") or []
        if len(per_frame) != (values.integer(header, "NumberOfFrames") or 1):
            raise Rejection("Its frame descriptions do not match its number of frames.")
        shared = flattened(header, *(values.value(header, "SharedFunctionalGroupsSequence") or []))
        frames = [_Frame(flattened(shared, groups), _source_image(groups)) for groups in per_frame]
        found, faults = [], []
        for planes in readings(self.path, header, [frame.segment for frame in frames]):
            try:
                found.append(self._laid(self._binary(planes, frames), frames, placement, sent.shape, image_uids))
            except Rejection as fault:
                faults.append(fault)
        if not found:
            raise faults[0]
        return _most_likely(found, sent)

    def _binary(self, planes: Frames, frames: Sequence["_Frame"]) -> Frames:
        # Some tools state a maximum of 255, and write ones.
        if values.text(self.header, "SegmentationType") != "FRACTIONAL" or planes.max() <= 1:
            return planes
        whole = max(values.number(self.header, "MaximumFractionalValue") or 0, int(planes.max()))
        peaks, owners = planes.max(axis=(1, 2)), np.array([frame.segment for frame in frames])
        for number, name in self.segments.items():
            if 0 < (peak := peaks[owners == number].max(initial=0)) <= whole / 2:
                raise Rejection(
                    f"Its segment “{name.label[:64]}” reaches only {peak} of {whole:g}, so nothing is surely drawn."
                )
        return np.asarray(planes > whole / 2)

    def _laid(
        self,
        planes: Frames,
        frames: Sequence["_Frame"],
        placement: Placement,
        shape: tuple[int, ...],
        image_uids: Sequence[str],
    ) -> dict[int, Mask]:
        is_label_map = values.text(self.header, "SegmentationType") == "LABELMAP"
        masks = {number: np.zeros(shape, bool) for number in self.segments}
        for plane, frame in zip(planes, frames, strict=True):
            if not plane.any():
                continue
            rows, columns = np.nonzero(plane)
            index, places = _places(frame, np.stack([rows, columns]), placement, shape[1:], image_uids)
            if (places < 0).any() or (places >= np.array(shape[1:])[:, None]).any():
                raise Rejection(f"{OTHER_GRID}: it reaches outside them.")
            numbers = plane[rows, columns] if is_label_map else np.full(len(rows), frame.segment)
            for number in np.unique(numbers).tolist():
                if number not in masks:
                    raise Rejection(f"It draws a segment {number} that it does not describe.")
                masks[number][index, *places[:, numbers == number]] = True
        return masks


@dataclass(frozen=True)
class _Frame:
    header: Dataset
    # The SOP UID of the image that it names, if any.
    source: str

    @property
    def segment(self) -> int:
        return values.integer(self.header, "ReferencedSegmentNumber") or 0


def _differences(own: Identity, other: Identity) -> list[str]:
    """Editors cut names short and garble what is not ASCII, so one name need only be part of the other."""
    stated = {
        "patient ID": [_letters(each.patient_id) for each in (own, other)],
        "issuer of the ID": [_letters(each.issuer) for each in (own, other)],
        "birth date": [str(each.birth_date or "") for each in (own, other)],
    }
    differing = [words for words, (ours, theirs) in stated.items() if ours and theirs and ours != theirs]
    if all(each.name.isascii() and "?" not in each.name for each in (own, other)):
        names = ([*filter(None, map(_letters, re.split(r"[\^=, ]", each.name)))] for each in (own, other))
        shorter, longer = sorted(names, key=lambda words: len("".join(words)))
        if not all(word in "".join(longer) for word in shorter):
            differing.append("name")
    return differing


def _letters(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.casefold())


def _most_likely(found: Sequence[dict[int, Mask]], sent: Labels) -> dict[int, Mask]:
    """A wrong unpacking moves or frays every contour. The first stands, unless another is plainly nearer to ours."""
    regions = [sent == label for label in np.unique(sent)[1:]]

    def distances(masks: dict[int, Mask]) -> NDArray[np.intp]:
        """For each drawn frame, the pixels by which it differs from the most similar of our contours."""
        drawn = ((mask[index], index) for mask in masks.values() for index in np.flatnonzero(mask.any(axis=(1, 2))))
        return np.array([min(np.count_nonzero(plane != each[index]) for each in regions) for plane, index in drawn])

    if len(found) == 1 or not regions:
        return found[0]
    apart = [distances(masks) for masks in found]
    ranks = [(-np.count_nonzero(each == 0), each.sum()) for each in apart]
    best = ranks.index(min(ranks))
    return found[best if ranks[best][0] < ranks[0][0] or ranks[best][1] < PLAINLY_NEARER * ranks[0][1] else 0]


def _source_image(groups: Dataset) -> str:
    referenced = (each.value for each in groups.iterall() if each.keyword == "ReferencedSOPInstanceUID")
    return str(next(referenced, ""))


def _places(
    frame: _Frame, pixels: NDArray[np.intp], placement: Placement, shape: tuple[int, ...], image_uids: Sequence[str]
) -> tuple[int, NDArray[np.intp]]:
    """The slice, and our rows and columns for the frame's. A tool may crop or mirror a grid, and nothing more."""
    origin = values.numbers(frame.header, "ImagePositionPatient", 3)
    orientation = values.numbers(frame.header, "ImageOrientationPatient", 6)
    spacing = values.numbers(frame.header, "PixelSpacing", 2)
    size = values.integer(frame.header, "Rows") or 1, values.integer(frame.header, "Columns") or 1
    if frame.source in image_uids and size == shape:
        # It then lies on the image that it names, pixel for pixel (PS3.3 A.51.5.1).
        origin = origin or placement.origins[image_uids.index(frame.source)]
        orientation, spacing = orientation or placement.orientation, spacing or placement.pixel_mm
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
    if np.abs(theirs @ normal).max() > 1e-3:
        raise Rejection(f"{OTHER_GRID}: its frames lie at another angle.")
    if np.abs(steps - steps.round()).max() * max(size) > PIXEL_TOLERANCE or np.abs(steps.round()).sum() != 2:
        raise Rejection(f"{OTHER_GRID}: its pixels are of another size, or turned.")
    if depths[index] > SLICE_TOLERANCE_MM or (frame.source in image_uids and frame.source != image_uids[index]):
        raise Rejection(f"{OTHER_GRID}: a frame lies between their slices, or not on the image that it names.")
    if np.abs(start - start.round()).max() > PIXEL_TOLERANCE:
        raise Rejection(f"{OTHER_GRID}: its pixels are shifted.")
    return index, (steps.round() @ pixels + start.round()[:, None]).astype(np.intp)
