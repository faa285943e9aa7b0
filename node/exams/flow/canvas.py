"""A flow plane as the reading room is told of it: the magnitude to draw on, and the velocity beside it."""

from typing import Any

import numpy as np

from node.exams.canvas import Adder, Box, Canvas, Companion, Hints, KeyPhase, Label, annotation_of, windows_for
from node.exams.flow.choices import SEED
from node.exams.flow.standing import PlaneNow
from pipeline.flow.report import FLOW
from pipeline.flow.vessels import COLOURS, LABELS, SHORT
from pipeline.flow.wording import capitalised, number_of
from pipeline.imaging.annotation import CanvasId, Shape
from pipeline.imaging.colours import ColourScale

HEADING = "Flow"
AROUND_MM, LEAST_FOCUS_MM = 3.0, 70.0
HINTS = Hints(drag="Drag the outline on any frame. The change carries to the others.")


def canvases_of(before: PlaneNow, venc_cm_s: float | None) -> tuple[Canvas, Canvas]:
    drawn, plane = before.drawn, before.drawn.plane
    found = len(drawn.survey.arteries)
    phase = next((each.curve.systole + 1 for each in before.traced.values()), 1)
    name = next((SHORT[name] for label in before.traced if (name := before.name_of(label))), None)
    low, high = _around_vessels(before)
    shared: dict[str, Any] = {
        "heading": HEADING,
        "focus": Box(x=(low[0], high[0]), y=(low[1], high[1])),
        "key_phases": [KeyPhase(phase=phase)],
        "first_phase": phase,
    }
    # The series holds shares of the VENC, so what its ends stand for is all that changes when that is entered.
    reach, unit = (venc_cm_s, "cm/s") if venc_cm_s else (100, "% of VENC")
    velocity = Canvas.of(
        FLOW,
        plane.phase,
        f"Velocity, {before.words}",
        digest=drawn.velocity_digest,
        scale=ColourScale.signed(reach, unit),
        only_beside=True,
        **shared,
    ).model_copy(update={"extent": tuple(reach * each for each in plane.phase.extent)})
    beside = Companion.of(CanvasId(FLOW, drawn.velocity_digest), "Velocity", plane.phase, plane.magnitude, dimmed=True)
    magnitude = Canvas.of(
        FLOW,
        plane.magnitude,
        f"Flow, {before.words}",
        [*(_ring(label, number_of(label) > found) for label in LABELS), *map(_seed, LABELS[found:])],
        [
            annotation_of(CanvasId(FLOW, drawn.digest), frame, 1, label, [ring])
            for label, artery in zip(LABELS, drawn.survey.arteries, strict=False)
            for frame, ring in enumerate(artery.outlines, 1)
        ],
        digest=drawn.digest,
        name=f"{name}, {drawn.source.number}" if name and drawn.source.number else capitalised(before.words),
        windows=[(0, windows_for(plane.magnitude, plane.brightness[phase - 1][None, *plane.window(low, high)])[0][1])],
        companions=[beside],
        adders=[Adder(title="Add a vessel", key="Shift+C", labels=LABELS[found:], hint="Click inside the vessel.")],
        mended=tuple(before.standing.annotations.values()),
        legend="Net volume of the first vessel, in mL",
        **shared,
    )
    return magnitude, velocity


def _around_vessels(now: PlaneNow) -> tuple[np.ndarray, np.ndarray]:
    size = now.drawn.plane.size_mm
    if not now.traced:
        return 0.2 * size, 0.8 * size
    points = np.concatenate([ring for each in now.traced.values() for ring in each.outlines[each.curve.systole]])
    spare = np.maximum((LEAST_FOCUS_MM - np.ptp(points, axis=0)) / 2, AROUND_MM)
    return points.min(axis=0) - spare, points.max(axis=0) + spare


def _ring(label: str, is_spare: bool) -> Label:
    number = number_of(label)
    return Label(
        name=label,
        title=f"Vessel {number}",
        words=f"vessel {number}",
        colour=COLOURS[label],
        hints=HINTS,
        required=not is_spare,
        spare=is_spare,
        readers_own=is_spare,
        seed=label + SEED if is_spare else None,
    )


def _seed(label: str) -> Label:
    words = f"vessel {number_of(label)}"
    return Label(
        name=label + SEED,
        shape=Shape.POINT,
        title=capitalised(words),
        words=words,
        colour=COLOURS[label],
        readers_own=True,
        once=True,
    )
