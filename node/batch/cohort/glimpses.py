"""The small pictures that the cohort's page shows of a case. They are made with its result, and kept beside that."""

import base64
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, TypeAdapter, ValidationError

if TYPE_CHECKING:
    from pipeline.report.blocks import Picture

GLIMPSES_FILE = ".glimpses.json"
MOST_PIXELS, WEBP_QUALITY = 256, 60
# Outlines are given in whole steps of this share of a picture's side, which is finer than its pixels.
STEPS = 400


class Glimpse(BaseModel):
    caption: str
    # A WebP file, in base64.
    image: str
    # An SVG path for each ink.
    outlines: dict[str, str]


_GLIMPSES = TypeAdapter(list[Glimpse])


def write_glimpses(pictures: "Iterable[Picture]", folder: Path) -> None:
    if glimpses := list(map(_glimpse_of, pictures)):
        (folder / GLIMPSES_FILE).write_bytes(_GLIMPSES.dump_json(glimpses))


def read_glimpses(folder: Path) -> list[Glimpse]:
    """An earlier version made none."""
    with suppress(OSError, ValidationError):
        return _GLIMPSES.validate_json((folder / GLIMPSES_FILE).read_bytes())
    return []


def _glimpse_of(picture: "Picture") -> Glimpse:
    import cv2
    import numpy as np

    from pipeline.report.blocks import WHITE, Line, Polygon

    pixels = picture.pixels if picture.pixels.ndim == 2 else picture.pixels[..., ::-1]
    left, top, width, height = picture.shows or (0, 0, pixels.shape[1], pixels.shape[0])
    if (scale := MOST_PIXELS / max(pixels.shape[:2])) < 1:
        pixels = np.asarray(cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)
    image = cv2.imencode(".webp", pixels, (cv2.IMWRITE_WEBP_QUALITY, WEBP_QUALITY))[1]
    # The picture lies in the middle of a square.
    side = max(width, height)
    corner = left - (side - width) / 2, top - (side - height) / 2
    outlines: dict[str, str] = {}
    for mark in (each for each in picture.marks if isinstance(each, Line | Polygon)):
        ink = mark.ink if mark.ink.startswith("#") else WHITE
        points = (np.asarray(mark.points) - corner) * STEPS / side
        for run in np.split(points, np.flatnonzero(np.isnan(points).any(axis=1))):
            if len(whole := run[np.isfinite(run).all(axis=1)].round().astype(np.int32)) > 1:
                first, *steps = (f"{x} {y}" for x, y in np.diff(whole, axis=0, prepend=0).tolist())
                outlines[ink] = f"{outlines.get(ink, '')}M{first}l{' '.join(steps)}".replace(" -", "-")
    return Glimpse(caption=picture.caption, image=base64.b64encode(image.tobytes()).decode(), outlines=outlines)
