"""The stack, as the reading room's page is told of it."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from node.exams.canvas import (
    BLUE,
    ORANGE,
    YELLOW,
    Box,
    Brief,
    Canvas,
    Curve,
    Group,
    Hints,
    KeyPhase,
    Label,
    Overlay,
    Size,
    annotation_of,
    windows_for,
)
from node.exams.function.borders import Border
from pipeline.cine.segmented import Segmented
from pipeline.imaging.annotation import Annotation, CanvasId
from pipeline.imaging.arrays import Labels
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.imaging.outlines import outlines_of
from pipeline.imaging.series import ImageSeries

# A guess that is smaller than this is a speck, and no ventricle.
SMALLEST_GUESS_MM2 = 30

_HINTS = Hints(drag="Drag any contour. With Shift, the whole ventricle moves.")
LABELS = (
    Label(
        name=Border.ENDO,
        title="Endo",
        words="endocardium",
        help="Choose the LV endocardium",
        colour=ORANGE,
        hints=_HINTS,
    ),
    # Where the wall opens into the outflow tract, it runs along the endocardium.
    Label(
        name=Border.EPI,
        title="Epi",
        words="epicardium",
        help="Choose the LV epicardium",
        colour=YELLOW,
        hints=_HINTS,
        encloses=Border.ENDO,
    ),
    # The septum is the LV's.
    Label(name=Border.RV, title="RV", colour=BLUE, hints=_HINTS, yields_to=(Border.EPI, Border.ENDO)),
)
VENTRICLES = (
    Group(title="LV", labels=(Border.ENDO, Border.EPI), key="L", mend_key="Z"),
    Group(title="RV", labels=(Border.RV,), key="R", mend_key="X"),
)
AREAS = {
    Structure.LV: (Border.ENDO, "LV cavity"),
    Structure.MYOCARDIUM: (Border.EPI, "LV wall"),
    Structure.RV: (Border.RV, "RV"),
}


def stack_canvas(
    named: CanvasId, series: ImageSeries, automatic: Segmented, start: Contours, takes_clicks: bool
) -> Canvas:
    """`start` holds the contours as earlier readers left them."""
    networks, pixel_mm = automatic.contours, start.geometry.pixel_mm
    drawn: list[Annotation] = []
    mended: list[Annotation] = []
    guesses: list[Annotation] = []
    for phase, index in np.ndindex(start.labels.shape[:2]):
        own, theirs = start.labels[phase, index], networks.labels[phase, index]
        lacks_a_ventricle = not ((theirs == Structure.LV).any() and (theirs == Structure.RV).any())
        guess = _scout_labels(automatic, Phase(phase), index) if lacks_a_ventricle else None
        for border in Border:
            place = (named, start.phases[phase] + 1, index + 1, border)
            if (region := border.region(theirs)).any():
                drawn.append(annotation_of(*place, outlines_of(region, pixel_mm)))
            if not np.array_equal(region, border.region(own)):
                mended.append(annotation_of(*place, outlines_of(border.region(own), pixel_mm)))
            rings = [] if guess is None else outlines_of(border.region(guess), pixel_mm)
            if any(cv2.contourArea(np.array(ring, np.float32)) > SMALLEST_GUESS_MM2 for ring in rings):
                guesses.append(annotation_of(*place, rings))

    heart = np.nonzero(networks.labels.max(axis=(0, 1)))
    down, across = (np.array([places.min(), places.max() + 1]) for places in heart)
    ed, es = (start.phases[phase] + 1 for phase in Phase)
    with_lv = np.flatnonzero((start.labels[Phase.ES] == Structure.LV).any(axis=(1, 2))) + 1
    return Canvas.of(
        named.part,
        series,
        "Stack",
        LABELS,
        drawn,
        digest=named.digest,
        heading="Short axis",
        windows=windows_for(series, series.pixels[ed - 1, :, slice(*down), slice(*across)]),
        focus=Box(x=tuple(across * pixel_mm[1]), y=tuple(down * pixel_mm[0])),
        key_phases=(
            KeyPhase(phase=ed, name="ED", field="ed_phase", key="Shift+D"),
            KeyPhase(phase=es, name="ES", field="es_phase", key="Shift+S"),
        ),
        only_key_phases=True,
        # The LV's most basal slice at ES is the one that most often needs mending.
        first_phase=es,
        first_slice=with_lv[0 if networks.base_first else -1] if with_lv.size else 1,
        # From the apex's side, since the base is the less certain.
        copies_from=1 if networks.base_first else -1,
        legend="Areas: RV · LV, in cm²",
        tracked_for="Strain",
        groups=[each if takes_clicks else each.model_copy(update={"mend_key": ""}) for each in VENTRICLES],
        mended=mended,
        guesses=guesses,
    )


def areas_mm2(contours: Contours) -> dict[Structure, list[list[int]]]:
    """By ED and ES, and then by slice."""
    return {each: contours.areas_mm2(each).round().astype(int).tolist() for each in Structure}


def stack_overlay(
    named: CanvasId, contours: Contours, automatic: Contours, curves_ml: Mapping[str, Sequence[float]]
) -> Overlay:
    own, networks = areas_mm2(contours), areas_mm2(automatic)
    sizes, briefs = [], []
    for phase, index in np.ndindex(contours.labels.shape[:2]):
        at, number = contours.phases[phase] + 1, index + 1
        for structure, (border, name) in AREAS.items():
            area, was = own[structure][phase][index], networks[structure][phase][index]
            key, aside = f"area-{structure.name.lower()}", "" if area == was else f"automatic {was}"
            sizes.append(
                Size(key=key, label=border, phase=at, slice=number, name=name, text=f"{area} mm²", aside=aside)
            )
        rv, lv = own[Structure.RV][phase][index], own[Structure.LV][phase][index]
        if rv or lv:
            text = " · ".join(f"{area / 100:.1f}" if area else "\N{EN DASH}" for area in (rv, lv))
            briefs.append(Brief(phase=at, slice=number, text=text, title=f"RV {rv} mm², LV {lv} mm²"))
    curves = tuple(Curve(colour=ORANGE if side == "lv" else BLUE, values=tuple(ml)) for side, ml in curves_ml.items())
    return Overlay(part=named.part, digest=named.digest, sizes=tuple(sizes), briefs=tuple(briefs), curves=curves)


def _scout_labels(automatic: Segmented, phase: Phase, index: int) -> Labels:
    """The light network that follows the cycle often draws a basal slice that the others leave out."""
    shape, cycle = automatic.contours.labels.shape[2:], automatic.cycle
    if cycle is None or not (seen := cycle.labels[automatic.contours.phases[phase], index]).any():
        return np.zeros(shape, np.uint8)
    planes = [
        cycle.window.paste((seen == label).astype(np.float32), shape, outside=label == 0)
        for label in range(len(Structure) + 1)
    ]
    return np.asarray(np.argmax(planes, axis=0), np.uint8)
