"""The stack, as the reading room's page is told of it."""

from typing import Any

import numpy as np

from node.exams.function.borders import Border
from node.exams.function.stack import DrawnStack
from pipeline.body import Body
from pipeline.cine.segmented import Segmented
from pipeline.imaging.arrays import Labels
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.imaging.outlines import outlines_of
from pipeline.imaging.series import ImageSeries


def describe_stack(stack: DrawnStack, name: str, start: Contours) -> dict[str, Any]:
    """`name` is what the page asks for the stack's pixels by. Lists run by ED and ES, and then by slice."""
    series, source, pixel_mm = stack.cine.series, stack.cine.source, start.geometry.pixel_mm
    automatic = stack.contoured.segmented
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
    return describe_cine(series, name) | {
        "slices": slices,
        "digest": stack.cine.digest,
        "views": [],
        "measured_phases": [start.phases[phase] + 1 for phase in Phase],
        "base_first": automatic.contours.base_first,
        "heart_mm": {"x": (across * pixel_mm[1]).tolist(), "y": (down * pixel_mm[0]).tolist()},
        # Each slice has its own, since those far from the coil are much darker.
        "windows": series.in_16_bits(np.quantile(around_heart, [0.005, 0.995], axis=(1, 2)).T).tolist(),
        "images": [[image(phase, index) for index in range(slices)] for phase in Phase],
        "recorded": {"sex": source.identity.sex, "height_cm": recorded.height_cm, "weight_kg": recorded.weight_kg},
    }


def describe_cine(series: ImageSeries, source: str) -> dict[str, Any]:
    phases, _, rows, columns = series.pixels.shape
    return {
        "source": source,
        "phases": phases,
        "rows": rows,
        "columns": columns,
        "pixel_mm": series.geometry.pixel_mm,
        "frame_interval_ms": series.times.frame_interval_ms,
    }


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
