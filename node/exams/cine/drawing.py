"""Settles on one stack, and on its contours: the networks', with whatever readers have corrected."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from dicom_io.pixel_history import UNTOUCHED, PixelHistory
from dicom_io.study.inventory import ViewUse
from dicom_io.study.stacks import Stack
from node.exams.cine import kept
from node.exams.cine.changes import Changes, Standing
from node.exams.cine.selection import CineInput, CineSelection, Option
from node.exams.cine.view_edits import is_on_view
from node.exams.edit import Edit
from node.exams.interface import Request
from pipeline.cine.long_axis.view import View
from pipeline.cine.segmented import AS_FOUND, ChosenPhases, Segmented
from pipeline.errors import Rejection
from pipeline.imaging.series import ImageSeries

Segment = Callable[[ImageSeries, ChosenPhases], Segmented]

# Another stack is a rival only if it has about as many slices as the one used.
RIVAL_SHARE = 0.75


@dataclass(frozen=True)
class Views:
    """The long-axis views, as the network drew them."""

    drawn: tuple[View, ...] = ()
    uses: tuple[ViewUse, ...] = ()
    history: PixelHistory = UNTOUCHED
    notes: tuple[str, ...] = ()
    # They are those of the previous result.
    same: bool = True


@dataclass
class Drawing:
    selection: CineSelection
    # The edits that stand, and the latest ones that do not, because their images have changed.
    edits: list[Edit]
    lapsed: list[Edit]
    standing: Standing
    # These three are None if no stack would do.
    used: Option | None = None
    automatic: Segmented | None = None
    corrected: Segmented | None = None
    has_rival: bool = False
    refusals: list[str] = field(default_factory=list)
    left_out: list[tuple[Stack, str]] = field(default_factory=list)
    views: Views = field(default_factory=Views)

    def leave_out(self, option: Option, reason: str) -> None:
        if option.stack:
            self.left_out.append((option.stack, reason))


def draw(selection: CineSelection, request: Request, segment: Segment) -> Drawing:
    """Headers cannot tell a short-axis cine from its look-alikes, so each stack is tried until one passes."""
    options, on_stacks = selection.options, [edit for edit in request.edits if not is_on_view(edit)]
    bound = {edit.id: next((each for each in options if each.matches(edit.images)), None) for edit in on_stacks}
    edits = [edit for edit in on_stacks if bound[edit.id]]
    # Whoever corrects a result has read what lapsed before it.
    lapsed = [edit for edit in on_stacks if not edits or edit.id > edits[-1].id]
    drawing = Drawing(selection, edits, lapsed, Standing.of(edits))
    wanted = bound[edits[-1].id] if edits else None
    if choices := [edit.changes["stack"] for edit in edits if edit.pending and "stack" in edit.changes]:
        wanted = next((each for each in options if each.stack and each.stack.key == choices[-1]), None)
        if choices[-1] and not wanted:
            drawing.refusals.append("The stack that was chosen is not among the study's stacks.")
            return drawing

    for option in sorted(options, key=lambda option: option is not wanted):
        if drawing.standing.changes.stack and option is not wanted:
            drawing.leave_out(option, "a reader chose another stack")
        elif drawing.used and (drawing.has_rival or not _may_rival(option, drawing.used)):
            drawing.leave_out(option, "it is a derived copy" if _is_derived(option) else "another stack was used")
        else:
            try:
                _try(option, drawing, request, segment)
            except Rejection as refusal:
                drawing.refusals.append(str(refusal))
                drawing.leave_out(option, as_clause(refusal))
                # A reader's changes must not slip onto another stack.
                if option is wanted:
                    break
    return drawing


def as_clause(refusal: Rejection) -> str:
    """Completes "Left out because …"."""
    return str(refusal)[0].lower() + str(refusal)[1:-1]


def _try(option: Option, drawing: Drawing, request: Request, segment: Segment) -> None:
    if drawing.used:
        segment(option.input.series, AS_FOUND)
        drawing.has_rival = True
        drawing.leave_out(option, "another short-axis stack was used")
        return
    automatic = _automatic(option.input, chosen_phases(drawing.standing.changes), request, segment)
    drawing.used, drawing.automatic = option, automatic
    drawing.corrected = corrected(automatic, drawing.standing.redrawings, drawing.standing.changes)


def _automatic(cine: CineInput, asked: ChosenPhases, request: Request, segment: Segment) -> Segmented:
    previous = request.previous
    # The contours that a reader saw, and perhaps marked or mended, stay as they were while the images do.
    if previous and previous.folder and not request.renew and cine.matches(previous.images):
        return kept.kept_automatic(previous.folder, cine.series.geometry, asked) or segment(cine.series, asked)
    return segment(cine.series, asked)


def chosen_phases(changes: Changes) -> ChosenPhases:
    return ChosenPhases(*(number - 1 if number else None for number in (changes.ed_phase, changes.es_phase)))


def corrected(automatic: Segmented, redrawings: Sequence[Edit], changes: Changes) -> Segmented:
    segmented = automatic
    for packed in filter(None, (edit.labels for edit in redrawings)):
        by_phase, drawn_by = kept.unpack_labels(packed)
        volumes = zip(segmented.contours.phases, segmented.contours.labels, strict=True)
        segmented = segmented.redrawn(np.stack([by_phase.get(phase, own) for phase, own in volumes]), drawn_by)
    return segmented.leaving_out([number - 1 for number in changes.left_out_slices or ()])


def _is_derived(option: Option) -> bool:
    return option.stack is not None and option.stack.loops[0].first.contrast.derived


def _may_rival(other: Option, used: Option) -> bool:
    if other.stack is None or used.stack is None or (_is_derived(other) and not _is_derived(used)):
        return False
    return len(other.stack.loops) >= RIVAL_SHARE * len(used.stack.loops)
