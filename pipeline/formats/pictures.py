"""Colour pictures as PNG."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image


def as_png(pixels: NDArray[np.uint8], frame_ms: float | None = None) -> bytes:
    """With a frame time, `pixels` holds frames and the PNG is animated."""
    first, *rest = (Image.fromarray(frame) for frame in (pixels if frame_ms else [pixels]))
    buffer = io.BytesIO()
    first.save(buffer, "PNG", compress_level=3, save_all=bool(rest), append_images=rest, duration=frame_ms)
    return buffer.getvalue()
