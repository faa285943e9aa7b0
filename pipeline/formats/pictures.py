"""Reads pictures from plain files."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from pipeline.errors import Rejection, UserError

MAX_SIDE_PIXELS = 4096
LOGO_PIXELS = (1200, 400)


def read_grey(path: Path, as_labels: bool = False) -> NDArray[Any]:
    """A PNG or JPEG at its own depth, and as it is stored, since that is the grid that annotations refer to."""
    try:
        with Image.open(path, formats=("PNG", "JPEG")) as picture:
            if max(picture.size) > MAX_SIDE_PIXELS:
                raise Rejection(f"A side of the picture is over the limit of {MAX_SIDE_PIXELS} pixels.")
            # A palette only colours labels, and the stored numbers are the labels.
            as_stored = picture.mode.startswith("I") or (as_labels and picture.mode == "P")
            return np.asarray(picture if as_stored else picture.convert("L"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise Rejection("The file cannot be read as a PNG or JPEG picture.") from error


@cache
def read_logo(path: Path) -> NDArray[np.uint8]:
    """In colour on white, and no larger than paper can show."""
    try:
        with Image.open(path, formats=("PNG", "JPEG")) as picture:
            upright = ImageOps.exif_transpose(picture).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UserError(f"The logo {path} cannot be read as a PNG or JPEG picture.") from error
    upright.thumbnail(LOGO_PIXELS)
    return np.asarray(Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB"))
