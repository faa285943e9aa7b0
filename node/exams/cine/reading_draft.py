"""What a reader has drawn and chosen but not yet sent, and the labels that it makes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, PositiveInt, ValidationError, model_validator

from node.exams.cine.reading_outlines import PixelSize, Region, Ring, redrawn
from node.exams.cine.view_edits import joined
from node.exams.interface import InvalidChange
from pipeline.cine.atria.tracings import Traced
from pipeline.imaging.arrays import Labels
from pipeline.imaging.contours import Contours, Phase, Structure

# Of one outline. A heart's is under 1 m, and the work of filling one grows with its length.
MAX_LENGTH_MM = 5000

Millimetres = Annotated[float, Field(ge=-2000, le=2000)]
Points = Annotated[tuple[tuple[Millimetres, Millimetres], ...], Field(min_length=3, max_length=4000)]


class Border(StrEnum):
    ENDO = "endo"
    EPI = "epi"
    RV = "rv"

    @property
    def words(self) -> str:
        return {Border.ENDO: "LV endocardium", Border.EPI: "LV epicardium", Border.RV: "RV"}[self]

    def region(self, labels: Labels) -> Region:
        """What it encloses, in one slice."""
        if self is Border.EPI:
            has_wall = (labels == Structure.MYOCARDIUM).any()
            return labels >= Structure.MYOCARDIUM if has_wall else np.zeros(labels.shape, bool)
        return np.asarray(labels == (Structure.LV if self is Border.ENDO else Structure.RV))


class Drawn(BaseModel, frozen=True, extra="forbid"):
    """One border on one image. No outlines means that it was deleted."""

    phase: PositiveInt
    slice: PositiveInt
    border: Border
    outlines: Annotated[tuple[Points, ...], Field(max_length=50)] | Literal["automatic"]

    @model_validator(mode="after")
    def _not_endless(self) -> Self:
        rings = () if self.outlines == "automatic" else self.outlines
        if sum(cv2.arcLength(np.array(ring, np.float32), closed=True) for ring in rings) > MAX_LENGTH_MM:
            raise ValueError(f"an outline may be at most {MAX_LENGTH_MM} mm long")
        return self


class DraftTracing(BaseModel, frozen=True, extra="forbid"):
    """One line or click on a long-axis view, which is named by its digest. No points take it back."""

    view: str
    what: Traced
    phase: PositiveInt
    points: Annotated[tuple[tuple[Millimetres, Millimetres], ...], Field(max_length=1000)]

    @model_validator(mode="after")
    def _has_its_points(self) -> Self:
        if self.points and (len(self.points) > 1 if self.what.is_point else len(self.points) < 3):
            raise ValueError("a chamber needs three points or more, and the tricuspid annulus one")
        return self


class Draft(BaseModel):
    """A choice that is absent stands, and None makes it automatic. Its range is checked later, to name it in place."""

    model_config = ConfigDict(extra="forbid")

    stack: str | None = None
    ed_phase: PositiveInt | None = None
    es_phase: PositiveInt | None = None
    sex: Literal["M", "F"] | None = None
    height_cm: FiniteFloat | None = None
    weight_kg: FiniteFloat | None = None
    # Start from the networks' contours, and not from those that earlier readers left.
    from_automatic: bool = False
    drawn: list[Drawn] = Field([], max_length=1000)
    traced: list[DraftTracing] = Field([], max_length=200)

    @classmethod
    def read(cls, draft: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(draft)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InvalidChange(f"{'.'.join(map(str, fault['loc'][:3]))}: {fault['msg']}.") from None

    def choices(self, keys: Sequence[str]) -> dict[str, Any]:
        return self.model_dump(include=set(keys), exclude_unset=True)


@dataclass(frozen=True)
class Remark:
    """A sentence, and where on the page it belongs. Phases and slices count from 1."""

    text: str
    phase: int | None = None
    slice: int | None = None
    field: Literal["phases", "body"] | None = None
    # A long-axis view's digest. The phase is then that view's.
    view: str | None = None


def apply_drawn(start: Contours, automatic: Contours, drawn: Sequence[Drawn]) -> tuple[Labels, list[Remark]]:
    """The labels, and what is impossible in them. What was drawn on a phase that is not measured is passed over."""
    labels, problems = start.labels.copy(), []
    by_image: dict[tuple[Phase, int], dict[Border, Drawn]] = defaultdict(dict)
    for each in drawn:
        if each.slice > labels.shape[1]:
            raise InvalidChange(f"The stack has only {labels.shape[1]} slices.")
        for phase in Phase:
            if start.phases[phase] + 1 == each.phase:
                by_image[phase, each.slice - 1][each.border] = each
    for (phase, index), borders in sorted(by_image.items()):
        regions = {border: border.region(start.labels[phase, index]) for border in Border}
        for border, each in borders.items():
            if each.outlines == "automatic":
                regions[border] = border.region(automatic.labels[phase, index])
            else:
                regions[border] = _redrawn(regions[border], each.outlines, start.geometry.pixel_mm)
        labels[phase, index] = _painted(regions)
        if _cavity_outside_wall(regions):
            text = f"The LV endocardium lies outside the epicardium on slice {index + 1} at {phase.name}."
            problems.append(Remark(text, start.phases[phase] + 1, index + 1))
    return labels, problems


def _redrawn(before: Region, outlines: tuple[Ring, ...], pixel_mm: PixelSize) -> Region:
    """Each edit brings the whole draft again, and all but one outline of it have been filled before."""
    packed = _remembered(np.packbits(before).tobytes(), before.shape, outlines, pixel_mm)
    return _unpacked(packed, before.shape)


@lru_cache(maxsize=512)
def _remembered(before: bytes, shape: tuple[int, ...], outlines: tuple[Ring, ...], pixel_mm: PixelSize) -> bytes:
    return np.packbits(redrawn(_unpacked(before, shape), outlines, pixel_mm)).tobytes()


def _unpacked(bits: bytes, shape: tuple[int, ...]) -> Region:
    return np.unpackbits(np.frombuffer(bits, np.uint8), count=shape[0] * shape[1]).reshape(shape).astype(bool)


def _painted(regions: dict[Border, Region]) -> Labels:
    """The septum is the LV's, so the RV ends where the epicardium begins."""
    labels = np.zeros(regions[Border.RV].shape, np.uint8)
    labels[regions[Border.RV]] = Structure.RV
    labels[regions[Border.EPI]] = Structure.MYOCARDIUM
    labels[regions[Border.ENDO]] = Structure.LV
    return labels


def _cavity_outside_wall(regions: dict[Border, Region]) -> bool:
    """One pixel is allowed, because the two borders run together where the wall opens into the outflow tract."""
    reach = cv2.dilate(regions[Border.EPI].astype(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > 0
    return bool(reach.any() and (regions[Border.ENDO] & ~reach).any())


def cautions(before: Contours, after: Contours) -> Iterator[Remark]:
    """What may be meant, and more often is a step that has been forgotten."""
    for phase, index in _changed_images(before, after):
        has = {border: border.region(after.labels[phase, index]).any() for border in Border}
        if has[Border.ENDO] and not has[Border.EPI]:
            text = f"Slice {index + 1} at {phase.name} has an LV cavity but no wall, so none is measured there."
            yield Remark(text, after.phases[phase] + 1, index + 1)


def describe_redrawing(before: Contours, after: Contours) -> str:
    """Completes "redrew …", as in "the LV on slice 1 at ES (taken out) and the RV on slices 3, 4 at ED"."""
    slices: dict[tuple[Phase, str, str], list[str]] = defaultdict(list)
    for phase, index in _changed_images(before, after):
        for what, how in _differences(before.labels[phase, index], after.labels[phase, index]):
            slices[phase, what, how].append(str(index + 1))
    parts = [
        f"the {what} on {'slices' if len(numbers) > 1 else 'slice'} {', '.join(numbers)} at {phase.name}{how}"
        for (phase, what, how), numbers in slices.items()
    ]
    return joined(parts)


def _changed_images(before: Contours, after: Contours) -> Iterator[tuple[Phase, int]]:
    for phase in Phase:
        for index in np.flatnonzero((before.labels[phase] != after.labels[phase]).any(axis=(1, 2))):
            yield phase, int(index)


def _differences(before: Labels, after: Labels) -> Iterator[tuple[str, str]]:
    for ventricle, borders in (("LV", (Border.ENDO, Border.EPI)), ("RV", (Border.RV,))):
        was_in, is_in = (any(border.region(labels).any() for border in borders) for labels in (before, after))
        if was_in != is_in:
            yield ventricle, " (added)" if is_in else " (taken out)"
        elif moved := [each for each in borders if (each.region(before) != each.region(after)).any()]:
            yield ventricle if len(moved) == len(borders) else moved[0].words, ""
