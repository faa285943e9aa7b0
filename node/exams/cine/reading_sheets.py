"""A stack with the networks' contours on two of its phases: what a reader draws on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from dicom_io.study.inventory import Inventory, take_inventory
from dicom_io.write.cine.stored import StoredCine
from node.exams.cine import kept
from node.exams.cine.changes import Changes
from node.exams.cine.drawing import Drawing, chosen_phases
from node.exams.cine.reading_draft import Border
from node.exams.cine.reading_outlines import outlines_of
from node.exams.cine.reading_views import OpenView
from node.exams.cine.selection import CineInput, CineSelection
from node.exams.cine.view_edits import is_on_view
from node.exams.interface import Previous, Request
from node.exams.reading import OTHER_STACK, Case
from pipeline.body import Body
from pipeline.cine.atria.tracings import Tracing
from pipeline.cine.long_axis.view import View
from pipeline.cine.measurement.measure import Measurements, measure
from pipeline.cine.segmented import AS_FOUND, ChosenPhases, Segmented
from pipeline.errors import Rejection
from pipeline.imaging.arrays import Labels
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.imaging.series import ImageSeries

WHITE = 2**16 - 1
# A cine takes about 70 MB.
STACKS_IN_MEMORY = 4
# In the name of a source of pixels, this comes between the stack's name and the view's digest.
OF_VIEW = "|view "
NO_IMAGES = "Another stack needs the study's images, which have been removed. Send the study from the PACS again."


class Worker(Protocol):
    """What is asked of the cine analysis that a worker holds."""

    def select(self, inventory: Inventory) -> CineSelection: ...

    def segment(self, selection: CineSelection, request: Request) -> Drawing: ...

    def run_networks(self, series: ImageSeries, chosen: ChosenPhases) -> Segmented: ...


@dataclass(frozen=True)
class OpenStack:
    cine: CineInput
    # The networks' first contours here, and the phases that they were asked for.
    first: Segmented
    asked: ChosenPhases
    long_axis: tuple[View, ...]

    @cached_property
    def views(self) -> list[OpenView]:
        return [OpenView.on(view, self.first.contours) for view in self.long_axis]

    @cached_property
    def automatic_values(self) -> Measurements:
        return measure(self.cine.series, self.first.contours, Body(), self.first.cycle)

    @cached_property
    def grey(self) -> "GreyScale":
        return GreyScale.of(self.cine.series)


@dataclass(frozen=True)
class GreyScale:
    """Spreads a cine's values over 16 bits."""

    darkest: float
    span: float

    @classmethod
    def of(cls, series: ImageSeries) -> "GreyScale":
        return cls(float(series.pixels.min()), max(float(np.ptp(series.pixels)), 1e-6))

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return np.asarray(((pixels - self.darkest) * (WHITE / self.span)).round(), "<u2")


@lru_cache(maxsize=STACKS_IN_MEMORY)
def stored_stack(folder: Path) -> tuple[OpenStack, StoredCine]:
    stored = StoredCine.load(folder)
    cine, asked = kept.kept_input(folder, stored), kept.kept_phases(folder)
    first = kept.kept_automatic(folder, cine.series.geometry, asked)
    if first is None:
        raise FileNotFoundError(folder)
    return OpenStack(cine, first, asked, stored.long_axis), stored


def open_stack(case: Case, key: str | None) -> OpenStack:
    """No key means the stack that the node would choose. Raises Rejection."""
    return stored_stack(case.folder)[0] if key == case.changes.get("stack") else _other_stack(case, key)


@lru_cache(maxsize=2)
def _other_stack(case: Case, key: str | None) -> OpenStack:
    files, superseded = case.images()
    if not files:
        raise Rejection(NO_IMAGES)
    request = Request(Path(), tuple(filter(is_on_view, case.edits)), Previous(case.folder, ""))
    cine, first, views = case.in_worker(_contour_stack, files, superseded, key, request)
    own, _ = stored_stack(case.folder)
    # The job keeps the contours of a stack that it has seen before, whatever bundle there is now.
    return own if cine.fingerprint == own.cine.fingerprint else OpenStack(cine, first, AS_FOUND, views)


def open_source(case: Case, source: str) -> tuple[OpenStack, OpenView | None]:
    """Raises Rejection."""
    name, _, digest = source.partition(OF_VIEW)
    stack = (
        open_stack(case, name.removeprefix(OTHER_STACK) or None)
        if name.startswith(OTHER_STACK)
        else stored_stack(case.folder)[0]
    )
    view = next((each for each in stack.views if each.view.digest == digest), None)
    if digest and view is None:
        raise Rejection("This result has no such long-axis view.")
    return stack, view


def automatic_for(case: Case, changes: Changes) -> Segmented:
    """Raises Rejection."""
    stack, chosen = open_stack(case, changes.stack), chosen_phases(changes)
    return stack.first if chosen == stack.asked else _other_phases(case, changes.stack, chosen)


@lru_cache(maxsize=12)
def _other_phases(case: Case, key: str | None, chosen: ChosenPhases) -> Segmented:
    segmented: Segmented = case.in_worker(_contour_phases, open_stack(case, key).cine, chosen)
    return segmented


def _contour_phases(analysis: Worker, cine: CineInput, chosen: ChosenPhases) -> Segmented:
    return analysis.run_networks(cine.series, chosen)


def _contour_stack(
    analysis: Worker, files: tuple[Path, ...], superseded: frozenset[str], key: str | None, request: Request
) -> tuple[CineInput, Segmented, tuple[View, ...]]:
    selection = analysis.select(take_inventory(files, superseded))
    wanted = [option for option in selection.options if key is None or (option.stack and option.stack.key == key)]
    drawing = analysis.segment(replace(selection, options=wanted), request)
    if drawing.used is None or drawing.automatic is None:
        raise Rejection(drawing.refusals[0] if drawing.refusals else "That stack is not among the study's stacks.")
    return drawing.used.input, drawing.automatic, tuple(drawing.views.drawn)


def describe_sheet(
    stack: OpenStack, name: str, automatic: Segmented, start: Contours, tracings: Mapping[str, Sequence[Tracing]]
) -> dict[str, Any]:
    """`name` is what the page asks for the stack's pixels by. Lists run by ED and ES, and then by slice."""
    series, source, pixel_mm = stack.cine.series, stack.cine.source, start.geometry.pixel_mm
    slices = series.pixels.shape[1]
    recorded = Body.from_recorded(source.height, source.weight)

    def outlined(labels: Labels) -> dict[Border, Any]:
        return {border: outlines_of(border.region(labels), pixel_mm) for border in Border}

    def image(phase: Phase, index: int) -> dict[str, Any]:
        own, networks = start.labels[phase, index], automatic.contours.labels[phase, index]
        lacks_a_ventricle = not ((networks == Structure.LV).any() and (networks == Structure.RV).any())
        return {
            "start": outlined(own),
            "automatic": None if np.array_equal(own, networks) else outlined(networks),
            "guess": outlined(_scout_labels(automatic, phase, index)) if lacks_a_ventricle else None,
        }

    heart = np.nonzero(automatic.contours.labels.max(axis=(0, 1)))
    down, across = (np.array([places.min(), places.max() + 1]) for places in heart)
    around_heart = series.pixels[start.phases[Phase.ED], :, slice(*down), slice(*across)]
    return _describe_cine(series, name) | {
        "slices": slices,
        "views": [_describe_view(each, name, tracings.get(each.view.digest, ())) for each in stack.views],
        "measured_phases": [start.phases[phase] + 1 for phase in Phase],
        "base_first": automatic.contours.base_first,
        "heart_mm": {"x": (across * pixel_mm[1]).tolist(), "y": (down * pixel_mm[0]).tolist()},
        # Each slice has its own, since those far from the coil are much darker.
        "windows": stack.grey(np.quantile(around_heart, [0.005, 0.995], axis=(1, 2)).T).tolist(),
        "images": [[image(phase, index) for index in range(slices)] for phase in Phase],
        "recorded": {"sex": source.identity.sex, "height_cm": recorded.height_cm, "weight_kg": recorded.weight_kg},
    }


def _describe_cine(series: ImageSeries, source: str) -> dict[str, Any]:
    phases, _, rows, columns = series.pixels.shape
    return {
        "source": source,
        "phases": phases,
        "rows": rows,
        "columns": columns,
        "pixel_mm": series.geometry.pixel_mm,
        "frame_interval_ms": series.times.frame_interval_ms,
    }


def _describe_view(opened: OpenView, stack_name: str, start: Sequence[Tracing]) -> dict[str, Any]:
    series, described = opened.view.series, opened.describe(start)
    row_mm, column_mm = series.geometry.pixel_mm
    left, right = np.clip(described["heart_mm"]["x"], 0, None) / column_mm
    top, bottom = np.clip(described["heart_mm"]["y"], 0, None) / row_mm
    # The atria are brightest in systole, and would be a sheet of white under ED's window.
    heart = series.pixels[list(opened.view.phases), 0, int(top) : int(bottom), int(left) : int(right)]
    window = GreyScale.of(series)(np.quantile(heart if heart.size else series.pixels, [0.005, 0.998]))
    source = f"{stack_name}{OF_VIEW}{opened.view.digest}"
    return _describe_cine(series, source) | described | {"windows": [window.tolist()]}


def _scout_labels(automatic: Segmented, phase: Phase, index: int) -> Labels:
    """The light network that follows the cycle often draws a basal slice that the others leave out."""
    shape, cycle = automatic.contours.labels.shape[2:], automatic.cycle
    if cycle is None:
        return np.zeros(shape, np.uint8)
    seen = cycle.labels[automatic.contours.phases[phase], index]
    planes = [
        cycle.window.paste((seen == label).astype(np.float32), shape, outside=label == 0)
        for label in range(len(Structure) + 1)
    ]
    return np.asarray(np.argmax(planes, axis=0), np.uint8)
