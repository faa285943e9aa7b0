"""What a study's long-axis views come to, with whatever readers have traced on them. It needs no network."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pipeline.cine.atria.measure import measure_atria
from pipeline.cine.long_axis.checks import Checked, check_view
from pipeline.cine.long_axis.crossing import StackFrame
from pipeline.cine.long_axis.measure import measure_views
from pipeline.cine.long_axis.summary import ValvePlane, ViewSummary
from pipeline.cine.long_axis.valve import check_ends
from pipeline.cine.long_axis.view import View
from pipeline.cine.quality.ends import UNSEEN, SeenEnds
from pipeline.cine.segmented import Segmented
from pipeline.imaging.contours import Phase
from pipeline.imaging.series import ImageSeries

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LongAxisFindings:
    views: list[ViewSummary] = field(default_factory=list)
    # Not rounded.
    values: dict[str, float] = field(default_factory=dict)
    valve_plane: ValvePlane | None = None
    ends: SeenEnds = UNSEEN


NO_VIEWS = LongAxisFindings()


def quantify_views(views: Sequence[View], cine: ImageSeries, segmented: Segmented) -> LongAxisFindings:
    if not views:
        return NO_VIEWS
    atria = measure_atria({view.kind: view.tracings for view in views})
    try:
        frame = StackFrame.of(segmented.contours)
        checked = [check_view(view, segmented.contours, frame) for view in views]
        valve_plane, ends = check_ends(checked, cine, segmented, frame)
        return LongAxisFindings(list(map(_summary, checked)), measure_views(checked) | atria, valve_plane, ends)
    except Exception:  # No fault in a view may cost the study its volumes.
        log.exception("The long-axis views could not be measured")
        failed = (
            Checked(view, f"The {view.kind.words} gives no numbers, because of an internal error.") for view in views
        )
        return LongAxisFindings(list(map(_summary, failed)), atria)


def _summary(checked: Checked) -> ViewSummary:
    view = checked.view
    return ViewSummary(
        view=view.kind,
        series=view.series_number,
        ed_phase=view.phases[Phase.ED] + 1,
        es_phase=view.phases[Phase.ES] + 1,
        reason=checked.reason,
        measured=checked.borders is not None,
        shift_mm=round(float(np.linalg.norm(view.shift_mm)), 1),
        redrawn_phases=sorted(phase + 1 for phase in view.redrawn),
        strain_curve_pct=view.strain_curve_pct if checked.beat and checked.shows_apex else [],
        bundle=view.bundle,
    )
