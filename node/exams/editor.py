"""What a reader has drawn and chosen but not yet sent, and what a part makes of that."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from node.exams import canvas
from node.exams.canvas import Canvas, Overlay
from node.exams.correction import Correction, InvalidChange
from node.exams.ends import Ends
from node.exams.gestures import Answer, Gesture, Mend
from pipeline.imaging.annotation import Annotation, Point, Points, Shape
from pipeline.imaging.series import ImageSeries
from pipeline.report.model import Report, Typed

# Of one annotation. A heart's outline is under 1 m, and the work of filling one grows with its length.
MAX_LENGTH_MM = 5000
MAX_COMMENT_CHARACTERS = 2000
Key = Annotated[str, Field(max_length=64)]


class _Contour(BaseModel, extra="forbid"):
    """An entry of the API's `drawn`."""

    phase: PositiveInt
    slice: PositiveInt
    border: str
    outlines: Annotated[tuple[Points, ...], Field(max_length=50)] | Literal["automatic"]


class _Tracing(BaseModel, extra="forbid"):
    """An entry of the API's `traced`."""

    view: str
    what: str
    phase: PositiveInt
    points: Annotated[tuple[Point, ...], Field(max_length=1000)]


class Draft(BaseModel):
    """Any other key is a choice of some part's. One that is absent stands, and None makes it automatic."""

    model_config = ConfigDict(extra="allow")

    annotations: list[Annotation] = Field([], max_length=1200)
    # Start from the networks' contours, and not from those that earlier readers left.
    from_automatic: bool = False
    # Sections and findings that a signature leaves out, and the reader's comments by section.
    left_out: Annotated[list[Key], Field(max_length=500)] | None = None
    comments: dict[Key, Annotated[Typed, Field(max_length=MAX_COMMENT_CHARACTERS)]] = Field({}, max_length=100)
    # The API's shorter forms of annotations on the stack in use, and on a long-axis view.
    drawn: list[_Contour] = Field([], max_length=1000)
    traced: list[_Tracing] = Field([], max_length=200)

    @classmethod
    def read(cls, changes: Mapping[str, Any]) -> Self:
        try:
            draft = cls.model_validate(changes)
            draft.annotations = [*draft.annotations, *_spelt_out(draft.drawn, draft.traced)]
        except ValidationError as error:
            fault = error.errors()[0]
            raise InvalidChange(f"{'.'.join(map(str, fault['loc'][:3]))}: {fault['msg']}.") from None
        if any(each.mask for each in draft.annotations):
            raise InvalidChange("annotations: Give paths, and no mask.")
        return draft

    @property
    def choices(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    def of(self, part: str, shapes: Mapping[str, Shape]) -> list[Annotation]:
        """`shapes` are those of the part's labels. Raises InvalidChange."""
        own = [each for each in self.annotations if each.part == part]
        for each in own:
            if each.label not in shapes:
                raise InvalidChange(f"label: It should be one of {', '.join(shapes)}.")
            if fault := _misshapen(each.paths or (), shapes[each.label]):
                raise InvalidChange(f"{each.label}: {fault}.")
        return own


def _spelt_out(drawn: Iterable[_Contour], traced: Iterable[_Tracing]) -> Iterator[Annotation]:
    for contour in drawn:
        paths = None if contour.outlines == "automatic" else contour.outlines
        yield Annotation(
            part="function", digest="", phase=contour.phase, slice=contour.slice, label=contour.border, paths=paths
        )
    for tracing in traced:
        paths = (tracing.points,) if tracing.points else None
        yield Annotation(part="long_axis", digest=tracing.view, phase=tracing.phase, label=tracing.what, paths=paths)


def _misshapen(paths: Sequence[Sequence[Point]], shape: Shape) -> str | None:
    if shape is not Shape.RING and len(paths) > 1:
        return f"A {shape} has one path"
    if shape is Shape.POINT:
        return "A point has one pair of coordinates" if any(len(path) > 1 for path in paths) else None
    if any(len(path) < 3 for path in paths):
        return f"A {shape} needs three points or more"
    length = sum(sum(map(math.dist, path, (*path[1:], path[0]))) for path in paths)
    return f"It may be at most {MAX_LENGTH_MM} mm long" if length > MAX_LENGTH_MM else None


def check_frame(annotation: Annotation | Gesture, series: ImageSeries, name: str) -> None:
    phases, slices = series.pixels.shape[:2]
    if annotation.slice > slices:
        raise InvalidChange(f"The {name} has only {slices} slices.")
    if annotation.phase > phases:
        raise InvalidChange(f"The {name} has only {phases} phases.")


@dataclass(frozen=True)
class Remark:
    """A sentence, and where on the page it belongs. Phases and slices count from 1."""

    text: str
    phase: int | None = None
    slice: int | None = None
    # The group of fields that it is about.
    field: str | None = None
    # The canvas, if it is not the first.
    part: str | None = None
    digest: str | None = None
    # The label that a reader would mend.
    label: str | None = None
    mend: Mend | None = None
    # Of something undecided: the keys of the draft that accept it, and those that reject it.
    accept: dict[str, Any] | None = None
    reject: dict[str, Any] | None = None


@dataclass(frozen=True)
class OnOffer:
    """What fields depend on, and no drawing knows."""

    # Those that stand in the result.
    changes: Mapping[str, Any]
    # The images that a reader could choose instead: a key for each, and its name.
    alternatives: Mapping[str, str]
    images_kept: bool


class Editor:
    """One part's share of one draft. It runs in the node's own process, so a reader never waits behind a study."""

    # One for each series that is changed, so that each stands or lapses alone.
    corrections: Sequence[Correction] = ()
    # Why the draft cannot be sent. Unless each is about a field, it is not measured either.
    problems: Sequence[Remark] = ()
    # What sending would drop. Only a reader who has seen the cautions may do that.
    unused: Sequence[Remark] = ()

    def problems_in(self, report: Report) -> list[Remark]:
        """Those that only show once it is measured."""
        return []

    def cautions(self, report: Report | None) -> list[Remark]:
        """What may be meant, and more often is a step that has been forgotten."""
        return []

    def describe(self, report: Report | None) -> dict[str, Any]:
        """Its share of the preview's `numbers`, `further_numbers` and `incomplete`."""
        return {}

    def areas_mm2(self) -> dict[str, list[list[int]]]:
        """For the API's callers: by structure, key phase and slice. The page has the overlays instead."""
        return {}

    def overlays(self, report: Report | None) -> list[Overlay]:
        return []

    def place_of(self, reason: str) -> Remark | None:
        """The image that a reason for review, or something undecided, is about, if it is one of this part's."""
        return None

    def ends(self, report: Report | None) -> Ends | None:
        return None

    def answer(self, gesture: Gesture) -> Answer:
        """The gesture's frame and clicks lie on one of its canvases. Raises InvalidChange, to refuse in words."""
        raise InvalidChange("Clicks mend nothing on these images.")

    @property
    def canvases_key(self) -> object:
        """Changes whenever `canvases` would."""
        return None

    def canvases(self) -> list[Canvas]:
        """As they are before this draft has drawn on them."""
        return []

    def caliper(self) -> canvas.Caliper | None:
        return None

    def fields(self, offer: OnOffer) -> list[canvas.Field]:
        return []
