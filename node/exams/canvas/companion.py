"""A second image beside the large one."""

from typing import Any, Literal, Self

import numpy as np

from node.exams.canvas.described import Described
from pipeline.imaging.annotation import CanvasId
from pipeline.imaging.series import ImageSeries

# Planes that are farther from parallel than this show other anatomy.
MOST_TILT_DEGREES = 20
UNMOVED = (1.0, 0.0, 0.0, 1.0, 0.0, 0.0)


class Level(Described):
    """What a companion shows beside one slice."""

    slice: int
    # From the companion's millimetres to the large image's, as a to f of a CSS matrix.
    transform: tuple[float, float, float, float, float, float] = UNMOVED


class Companion(Described):
    """It is turned, moved and zoomed as the large image is, and has its own canvas's colour scale."""

    # A canvas of the scene, of any part. While the scene lacks it, it is not offered.
    part: str
    digest: str
    # Over it, and on the button that chooses it.
    title: str
    # By the large image's slice. None where it has nothing at that level.
    levels: tuple[Level | None, ...]
    # It rests on this phase, and plays through its own. With none, it keeps step with the large image.
    phase: int | None = None
    # Those of the large image, those of its own canvas, or none.
    outlines: Literal["same", "own", "none"] = "same"
    # It is dimmed where the large image is dark, as velocity is noise in air. The two must share a grid.
    dimmed: bool = False

    @classmethod
    def of(cls, canvas: CanvasId, title: str, series: ImageSeries, beside: ImageSeries, **particulars: Any) -> Self:
        """`series` is the companion's own, and `beside` the large image's. They are matched by their geometry."""
        return cls(**canvas._asdict(), title=title, levels=_levels(series, beside), **particulars)


def _levels(series: ImageSeries, beside: ImageSeries) -> tuple[Level | None, ...]:
    # It loads SciPy, which the node's own process needs only once a reader has come.
    from pipeline.imaging.planes import ImagePlane

    def planes_of(images: ImageSeries) -> list[ImagePlane]:
        shape = images.pixels.shape
        return [ImagePlane.of(images.geometry, shape, index) for index in range(shape[1])]

    numbers = range(1, beside.pixels.shape[1] + 1)
    if series.geometry == beside.geometry:
        return tuple(Level(slice=number) for number in numbers)
    if not (series.geometry.placement and beside.geometry.placement):
        return (None,) * len(numbers)
    own = planes_of(series)
    middle = np.multiply(beside.pixels.shape[2:], beside.geometry.pixel_mm)[::-1] / 2

    def level_of(plane: ImagePlane) -> Level | None:
        gaps = np.abs([each.distance_mm(plane.in_patient(middle)) for each in own])
        nearest = own[index := int(gaps.argmin())]
        is_tilted = abs(nearest.normal @ plane.normal) < np.cos(np.radians(MOST_TILT_DEGREES))
        if is_tilted or gaps[index] > series.geometry.slice_spacing_mm:
            return None
        matrix = [*(nearest.axes @ plane.axes.T).ravel(), *plane.in_image(nearest.corner)]
        return Level(slice=index + 1, transform=np.round(matrix, 4).tolist())

    return tuple(map(level_of, planes_of(beside)))
