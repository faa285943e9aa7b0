"""Finds a contour that ends inside bright blood: a speck in a large pool, or a cavity that is half drawn."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.cine.quality.signals import Signal, disc, in_pct, worst
from pipeline.imaging.arrays import Floats
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.imaging.series import ImageSeries

Region = NDArray[np.bool_]

# Fat is as bright as blood, so blood is only sought where the cavity lies in the slices this near, towards the apex.
REACH_MM = 14.0
# Blood lies at least this far from the brightness of muscle towards that of the drawn cavity.
BLOOD_LEVEL = 0.75
# A pool is at least twice this wide, which the bright rim of a well-drawn cavity is not.
POOL_RADIUS_MM = 2.0
# Added to each cavity's area, so that a few pixels at the apex are no large share of it.
SLIGHT_MM2 = 300.0


def pool_signals(cine: ImageSeries, masks: Contours) -> dict[str, Signal]:
    """For each ventricle, the largest share of a slice's pool that its contour leaves out."""
    labels = masks.around_heart(masks.labels[: len(Phase)])
    images = np.stack([masks.around_heart(cine.pixels[masks.phases[phase]]) for phase in Phase])
    if not (muscle := labels == Structure.MYOCARDIUM).any():
        return {}
    muscle_level = float(np.median(images[muscle]))
    signals = {}
    for name, own, other in (("lv_in_blood", Structure.LV, Structure.RV), ("rv_in_blood", Structure.RV, Structure.LV)):
        drawn, free, areas = labels == own, labels != other, masks.areas_mm2(own)[: len(Phase)]
        missed = np.zeros(areas.shape)
        for phase in (phase for phase in Phase if areas[phase].any()):
            usual_level = np.median(images[phase][drawn[phase]])
            for index in np.flatnonzero(areas[phase]).tolist():
                image, cavity = images[phase, index], drawn[phase, index]
                sought = _expected(masks, drawn, phase, index) & ~cavity & free[phase, index]
                if sought.any():
                    blood_level = min(np.median(image[cavity]), usual_level)
                    threshold = muscle_level + BLOOD_LEVEL * (blood_level - muscle_level)
                    missed[phase, index] = _pool_mm2(image, cavity, sought, threshold, masks.geometry.pixel_mm)
        signals[name] = worst(missed / (missed + areas + SLIGHT_MM2), in_pct(missed, masks, own))
    return signals


def _expected(masks: Contours, drawn: Region, phase: Phase, index: int) -> Region:
    """A cavity covers what it is nearer the apex, and at ED what it is at ES."""
    reach = max(round(REACH_MM / masks.geometry.slice_spacing_mm), 1)
    nearer_apex = slice(index + 1, index + 1 + reach) if masks.base_first else slice(max(index - reach, 0), index)
    return np.asarray(drawn[phase, nearer_apex].any(axis=0) | drawn[Phase.ES, index])


def _pool_mm2(image: Floats, cavity: Region, sought: Region, threshold: float, pixel_mm: tuple[float, float]) -> float:
    """The area of the bright pools within `sought` that touch the cavity."""
    smooth = cv2.GaussianBlur(image, (0, 0), sigmaX=1 / pixel_mm[1], sigmaY=1 / pixel_mm[0])
    bright = (sought & (smooth > threshold)).view(np.uint8)
    if not (wide := cv2.morphologyEx(bright, cv2.MORPH_OPEN, disc(POOL_RADIUS_MM, pixel_mm))).any():
        return 0.0
    _, pools = cv2.connectedComponents(wide)
    touching = pools[(cv2.dilate(cavity.view(np.uint8), np.ones((3, 3), np.uint8)) > 0) & (pools > 0)]
    return float(np.isin(pools, touching).sum() * pixel_mm[0] * pixel_mm[1]) if len(touching) else 0.0
