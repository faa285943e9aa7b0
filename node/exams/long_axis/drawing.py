"""Settles on a study's two-, three- and four-chamber views, and on the LV in each, once the stack has its contours."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np

from dicom_io.pixel_history import UNTOUCHED, PixelHistory
from dicom_io.study.inventory import Inventory, SingleCine, ViewUse
from dicom_io.study.repair import load_repaired
from dicom_io.write.cine.stored import StoredCine
from node.exams.function.stack import DrawnStack
from node.exams.part import Request
from pipeline.cine.long_axis.checks import Checked, check_view
from pipeline.cine.long_axis.finder import CavityFinder
from pipeline.cine.long_axis.naming import Heart, name_views
from pipeline.cine.long_axis.segment import segment_view
from pipeline.cine.long_axis.summary import ViewKind
from pipeline.cine.long_axis.view import View
from pipeline.cine.quality.lookalikes import refuse_by_contrast
from pipeline.errors import Rejection, UserError
from pipeline.imaging.contours import Contours, Phase
from pipeline.imaging.planes import ImagePlane
from pipeline.imaging.series import ImageSeries
from pipeline.report.model import SeriesUse

# Gives None if there is no network. It is called only if a view needs drawing.
Finder = Callable[[], CavityFinder | None]

# Of the repeats of one view, this many are drawn at most, until one passes its checks.
MAX_TRIES = 3
MAX_MISSING_SHARE = 0.1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DrawnViews:
    """As the network drew them."""

    views: tuple[View, ...] = ()
    history: PixelHistory = UNTOUCHED
    # Every series of the study with what became of it, if its files were read.
    series: Sequence[SeriesUse] = ()


@dataclass(eq=False)
class _Candidate:
    cine: SingleCine
    # As in `ViewUse`.
    why: str
    chosen: bool = False

    @cached_property
    def series(self) -> ImageSeries | None:
        try:
            series = load_repaired(self.cine.stack)[1]
            refuse_by_contrast(series)
        except Rejection as refusal:
            self.why = refusal.as_clause
            return None
        return series

    @cached_property
    def digest(self) -> str | None:
        return self.series.digest() if self.series else None


@dataclass
class _Study:
    stack: DrawnStack
    contours: Contours
    request: Request
    # The digests of the views that readers have drawn on.
    traced: Collection[str]
    finder: Finder
    # What an earlier result of this stack drew.
    kept: tuple[View, ...]
    candidates: list[_Candidate] = field(default_factory=list)

    @cached_property
    def heart(self) -> Heart:
        return Heart(self.contours)

    def draw(self, series: ImageSeries, digest: str | None, kind: ViewKind, number: int | None) -> View:
        """The contours that a reader saw stay as they were while the images do."""
        for view in self.kept:
            if (view.digest, view.kind) == (digest, kind) and view.bundle and not self.request.renew:
                return replace(view, series_number=number, tracings=())
        try:
            finder = self.finder()
        except UserError as fault:
            log.error("The long-axis network FAILED and is not used: %s", fault)
            finder = None
        return segment_view(series, kind, number, self.stack.cine.series, self.contours, finder)


def draw_views(
    inventory: Inventory | None, stack: DrawnStack, request: Request, traced: Collection[str], finder: Finder
) -> DrawnViews:
    contours, previous = stack.contoured.segmented.contours, request.previous
    if stack.cine.series.geometry.placement is None or not contours.lv_slices(Phase.ED):
        return DrawnViews()
    same_stack = None
    if previous and previous.folder and stack.cine.matches(previous.digest):
        same_stack = StoredCine.load(previous.folder)
    study = _Study(stack, contours, request, traced, finder, same_stack.long_axis if same_stack else ())
    drawn = {}
    for kind, repeats in _repeats(inventory, study).items():
        if view := _best(kind, repeats, study):
            drawn[kind] = view
    histories = [each.cine.history for each in study.candidates if each.chosen]
    # The node removes a study's images long before its result, and a PACS may send the stack again alone.
    for view in study.kept:
        if same_stack and view.kind not in drawn and view.digest not in {each.digest for each in drawn.values()}:
            drawn[view.kind] = study.draw(view.series, view.digest, view.kind, view.series_number)
            histories.append(same_stack.source.history)
    uses = [ViewUse(each.cine.loop, each.why, each.chosen) for each in study.candidates]
    return DrawnViews(
        tuple(drawn[kind] for kind in ViewKind if kind in drawn),
        PixelHistory.worst(histories),
        inventory.series_uses(stack.stack, stack.left_out, uses) if inventory and uses else (),
    )


def _repeats(inventory: Inventory | None, study: _Study) -> dict[ViewKind, list[_Candidate]]:
    """Names the cines by their headers' geometry, so that only those that are needed are loaded."""
    stack = study.stack.stack
    if inventory is None or stack is None:
        return {}
    usable, cuts = [], []
    for cine in inventory.cines_beside(stack):
        plane = cine.loop.plane
        cut = study.heart.cut_by(ImagePlane(np.array(plane.origin), np.array([plane.across, plane.down])))
        if cut.what is None:
            continue
        candidate, loop = _Candidate(cine, cut.what), cine.loop
        study.candidates.append(candidate)
        if loop.first.contrast.stress != stack.loops[0].first.contrast.stress:
            candidate.why = "only one of it and the stack was taken under stress"
        elif loop.missing > MAX_MISSING_SHARE * loop.phases:
            candidate.why = f"it lacks {loop.missing} of its {loop.phases} phases"
        else:
            usable.append(candidate)
            cuts.append(cut)
    return {kind: [usable[index] for index in indices] for kind, indices in name_views(cuts).items()}


def _best(kind: ViewKind, repeats: list[_Candidate], study: _Study) -> View | None:
    for candidate in repeats:
        candidate.why = f"another {kind.words} was used"
    # A repeat that comes later must not make a reader's work lapse.
    repeats = [each for each in repeats if study.traced and each.digest in study.traced] or repeats
    tried: dict[_Candidate, Checked] = {}
    for candidate, view in islice(_drawn(kind, repeats, study), MAX_TRIES):
        tried[candidate] = check_view(view, study.contours, study.heart.frame) if repeats[1:] else Checked(view)
        if tried[candidate].shows_apex or view.bundle is None:
            break
    if not tried:
        return None
    best = max(tried, key=lambda each: (tried[each].shows_apex, tried[each].borders is not None))
    best.why, best.chosen = kind.words, True
    return tried[best].view


def _drawn(kind: ViewKind, repeats: list[_Candidate], study: _Study) -> Iterator[tuple[_Candidate, View]]:
    """The scanner's own, whole cines come before derived copies and those that lack a phase."""
    for each in sorted(repeats, key=lambda each: (each.cine.loop.first.contrast.derived, each.cine.loop.missing)):
        if each.series:
            yield each, study.draw(each.series, each.digest, kind, each.cine.loop.first.series_number)
