"""Numbers that grow when something is wrong. `checks` compares each with a limit from the training hearts."""

import math
from dataclasses import dataclass, replace
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.cine.segmented import Segmented
from pipeline.imaging.arrays import Floats, Values
from pipeline.imaging.contours import Contours, Phase, Structure, ring_share
from pipeline.imaging.regions import centroid
from pipeline.imaging.remembering import remembered
from pipeline.imaging.series import ImageSeries


@dataclass(frozen=True)
class Signal:
    value: float
    # Where to look. Slices count from 0.
    slice_index: int
    phase: Phase | None = None
    # How far a mend there could move a number, as a percentage of the structure at ED.
    stake_pct: float = 0.0

    @property
    def place(self) -> str:
        return f"slice {self.slice_index + 1}" + ("" if self.phase is None else f" at {self.phase.words}")


def mask_signals(masks: Contours) -> dict[str, Signal]:
    lv, labels = masks.areas_mm2(Structure.LV)[: len(Phase)], masks.around_heart(masks.labels)
    ventricle = labels >= Structure.MYOCARDIUM
    ed, es = masks.volumes_ml(Structure.MYOCARDIUM)
    open_ring, bulge, shift = (np.zeros(lv.shape) for _ in range(3))
    for phase in Phase:
        slices = masks.lv_slices(phase)
        centres = {index: centroid(ventricle[phase, index]) * masks.geometry.pixel_mm for index in slices}
        for before, index, after in zip(slices, slices[1:], slices[2:], strict=False):
            open_ring[phase, index] = 1 - ring_share(labels[phase, index])
            # A ventricle has no waist, and no slice far wider than both of its neighbours.
            narrow, wide = sorted(lv[phase, [before, after]])
            bulge[phase, index] = max(narrow - lv[phase, index], lv[phase, index] - wide, 0) / lv[Phase.ED].max()
            # In millimetres for every 10 mm between slices, since a coarser stack bends more from one to the next.
            offset = np.linalg.norm(centres[index] - (centres[before] + centres[after]) / 2)
            shift[phase, index] = offset / max(masks.geometry.slice_spacing_mm / 10, 1)
    muscle = masks.areas_mm2(Structure.MYOCARDIUM)
    muscle_change = np.abs(muscle[Phase.ES] - muscle[Phase.ED])
    most_changed = int(muscle_change.argmax())
    return {
        "open_ring": worst(open_ring, in_pct(open_ring * muscle[: len(Phase)], masks, Structure.MYOCARDIUM)),
        "uneven_cavity": worst(bulge, in_pct(bulge * lv[Phase.ED].max(), masks, Structure.LV)),
        "shifted_slice": worst(shift, np.zeros(shift.shape)),
        "muscle_not_conserved": Signal(
            abs(math.log(max(es, 1) / max(ed, 1))),
            most_changed,
            stake_pct=float(in_pct(muscle_change, masks, Structure.MYOCARDIUM)[most_changed]),
        ),
    }


def network_signals(segmented: Segmented) -> dict[str, Signal]:
    masks, doubts = segmented.contours, segmented.doubts
    if doubts is None:
        return {}

    def share(amounts_ml: Values, structure: Structure) -> Signal:
        shares = amounts_ml / max(masks.volumes_ml(structure)[Phase.ED], 1)
        return replace(worst(shares, 100 * shares), value=shares.sum(axis=1).max())

    on_lv = share(doubts.disputed_lv_ml, Structure.LV)
    return {
        "lv_disputed": on_lv,
        "rv_disputed": share(doubts.disputed_rv_ml, Structure.RV),
        "myocardium_disputed": share(doubts.disputed_myocardium_ml, Structure.MYOCARDIUM),
        "ef_disputed": replace(on_lv, value=doubts.lv_ef_spread_pct, stake_pct=doubts.lv_ef_spread_pct),
        "islands": share(doubts.stray_ml, Structure.LV),
    }


def image_signals(cine: ImageSeries, masks: Contours) -> dict[str, Signal]:
    """Medians over the middle slices at ED, each relative to the contrast between blood and muscle."""
    slices = masks.lv_slices(Phase.ED)
    middle = slices[len(slices) // 4 : len(slices) - len(slices) // 4]
    pixel_mm = math.sqrt(masks.geometry.pixel_area_mm2)
    images, labels = cine.pixels[masks.phases[Phase.ED]], masks.around_heart(masks.labels[Phase.ED])
    rows = [
        _image_figures(masks.around_heart(images[index]), labels[index], pixel_mm, images[index].min())
        for index in middle
    ]
    names, index = ("low_contrast", "noise", "blur"), middle[len(middle) // 2]
    return {name: Signal(float(value), index) for name, value in zip(names, np.median(rows, axis=0), strict=True)}


def disc(radius_mm: float, pixel_mm: tuple[float, float]) -> NDArray[np.uint8]:
    rows, columns = (2 * max(round(radius_mm / size), 1) + 1 for size in pixel_mm)
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (columns, rows)), np.uint8)


def in_pct(areas_mm2: Values, masks: Contours, structure: Structure) -> Values:
    """Takes areas whose last axis is the slice, and gives each one's share of the structure at ED."""
    return areas_mm2 * masks.geometry.slab_mm / 10 / max(masks.volumes_ml(structure)[Phase.ED], 1)


def worst(values: Values, stakes_pct: Values) -> Signal:
    """Takes both by ED or ES, then slice."""
    phase, index = np.unravel_index(values.argmax(), values.shape)
    return Signal(float(values.max()), int(index), Phase(int(phase)), float(stakes_pct[phase, index]))


@remembered
def _image_figures(
    image: Floats, labels: NDArray[np.uint8], pixel_mm: float, floor: float
) -> tuple[float, float, float]:
    def blurred(sigma_mm: float) -> Floats:
        return cast(Floats, cv2.GaussianBlur(image, (0, 0), sigma_mm / pixel_mm))

    def steepness(values: Floats) -> float:
        return float(np.quantile(np.hypot(*np.gradient(values))[heart], 0.95))

    heart, muscle = labels > 0, labels == Structure.MYOCARDIUM
    if not muscle.any():
        return 1.0, 1.0, 1.0
    blood_level, muscle_level = np.quantile(image[labels == Structure.LV], 0.75), np.median(image[muscle])
    contrast = max(blood_level - muscle_level, 1e-6)
    grain = np.median(np.abs(image - cv2.medianBlur(image, 3))[labels >= Structure.MYOCARDIUM])
    # More blur changes the edges of a sharp image a lot, and those of a blurred one hardly at all.
    blur = steepness(blurred(2.5)) / max(steepness(blurred(1.0)), 1e-6)
    return float((muscle_level - floor) / max(blood_level - floor, 1e-6)), float(grain / contrast), blur
