"""The regions that are drawn on a map, and what is measured in one."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pipeline.cine.measurement.wall import LEVELS
from pipeline.imaging.annotation import Region
from pipeline.imaging.arrays import Values
from pipeline.imaging.outlines import coverage
from pipeline.maps.kinds import MUSCLE_MS, SEPTUM, WALL, Level, Quantity
from pipeline.maps.scan import Map
from pipeline.maps.summary import Value

Paths = tuple[tuple[tuple[float, float], ...], ...]
MIN_PIXELS = 5
# With less of a region fitted, what is left is its brightest part, and so its longest times.
MIN_FITTED_SHARE = 0.8
# A wall that goes less far round than this has no middle to count its segments from.
MIN_WALL_DEGREES = 180


@dataclass(frozen=True)
class Measured:
    """It has a value, or says why not."""

    value: Value | None = None
    fault: str = ""


@lru_cache(maxsize=128)
def pixels_in(paths: Paths, shape: tuple[int, ...], pixel_mm: tuple[float, float]) -> Region:
    return coverage(paths, shape, pixel_mm) > 0.5


def counted(on: Map, paths: Paths) -> Region:
    return pixels_in(paths, on.fit.ms.shape, on.pixel_mm) & (on.tissue_ms > 0)


def value_in(on: Map, region: Region) -> Value | None:
    ms = on.tissue_ms[region].astype(float)
    if len(ms) < MIN_PIXELS:
        return None
    quantity = on.about.quantity
    # A long T2* is barely sampled by the echoes, so a few pixels of it run away and would hide iron.
    middle = np.median(ms) if quantity is Quantity.T2_STAR else ms.mean()
    error = round(float(np.median(on.fit.error_ms[region])), 1) if on.about.is_fitted else None
    digits = quantity.digits
    return Value(ms=round(middle, digits), sd_ms=round(ms.std(ddof=1), digits), pixels=len(ms), error_ms=error)


def measure_region(on: Map, label: str, paths: Paths) -> Measured:
    drawn, region = pixels_in(paths, on.fit.ms.shape, on.pixel_mm).sum(), counted(on, paths)
    if region.sum() < MIN_FITTED_SHARE * drawn:
        return Measured(fault=f"the map has no value in {1 - region.sum() / drawn:.0%} of it")
    if (value := value_in(on, region)) is None:
        return Measured(fault=f"it holds fewer than {MIN_PIXELS} pixels")
    low, high = MUSCLE_MS[on.about.quantity]
    if label in (SEPTUM, WALL) and not low <= value.ms <= high:
        return Measured(fault=f"{value.ms:g} ms is not the {on.about.quantity.symbol} of heart muscle")
    return Measured(value)


def places_mm(on: Map, region: Region) -> Values:
    """x and y of its pixels' centres."""
    return np.asarray(((np.argwhere(region) + 0.5) * on.pixel_mm)[:, ::-1])


def degrees_from_septum(on: Map, offsets: Values, septum: Values) -> Values:
    """Positive towards the inferior wall. Both are steps in x and y from the middle of the cavity."""
    (x, y), (rows, columns) = septum, on.about.geometry.anterior or (-1, 0)
    sense = -1 if x * rows - y * columns > 0 else 1
    return np.asarray(sense * np.degrees(np.arctan2(offsets @ (-y, x), offsets @ (x, y))))


def segments_of(on: Map, wall: Paths, level: Level, septum: Values | None, beside: Paths = ()) -> dict[int, Value]:
    """By their AHA numbers. With no direction for the middle of the `septum`, that of the region `beside` counts."""
    region = counted(on, wall)
    places = places_mm(on, region)
    # The circle through the wall, which is right for a ring that a reader has cut open too.
    centre = np.linalg.lstsq(np.column_stack([2 * places, np.ones(len(places))]), (places**2).sum(axis=1))[0][:2]
    if septum is None:
        septum = places_mm(on, counted(on, beside)).mean(axis=0) - centre
    degrees = degrees_from_septum(on, places - centre, septum)
    if 30 * len(np.unique(degrees // 30)) <= MIN_WALL_DEGREES:
        return {}
    third = list(Level).index(level)
    count, start = LEVELS[third]
    numbers = np.zeros(region.shape, int)
    numbers[region] = 6 * third + 1 + ((degrees - start) % 360 * count / 360).astype(int) % count
    values = {int(number): value_in(on, numbers == number) for number in np.unique(numbers[region])}
    return {number: value for number, value in values.items() if value}
