"""A drawn right coronary artery, for the back ends' known answer and for tests."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import make_interp_spline

from pipeline.angio.preprocessing import SIDE

# Each is its course as x and y, and its width at the start and the end. The first is the artery itself.
BRANCHES = (
    ([(235, 105), (185, 112), (135, 160), (112, 240), (128, 325), (185, 385), (262, 392), (318, 362)], 15, 11),
    ([(318, 362), (352, 392), (398, 418), (448, 428)], 8, 4),
    ([(318, 362), (345, 322), (390, 305), (440, 322)], 8, 4),
    ([(114, 232), (150, 255), (190, 262), (222, 290)], 4, 2),
)
CATHETER = ([(330, 0), (322, 60), (290, 112), (235, 105)], 6, 6)
# Where the mid segment narrows, as a share of the artery's length, and what is left of its width.
LESION_AT, LESION_WIDTH = 0.42, 0.35
BEAT_FRAMES = 10


def phantom_run(frames: int = 16, contrast: float = 1.0, beat_pixels: float = 12.0) -> NDArray[np.uint8]:
    """The artery fills over the first two thirds of the run."""
    random = np.random.default_rng(0)
    y, x = np.mgrid[:SIDE, :SIDE] / SIDE
    spine, diaphragm = np.exp(-(((x - 0.72) / 0.11) ** 2)), 1 / (1 + np.exp((0.8 + 0.6 * (x - 0.25) ** 2 - y) * 40))
    ribs = cv2.resize(random.normal(size=(12, 7)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    background = 0.3 + 0.3 * spine + 0.25 * diaphragm + 0.04 * ribs
    run = []
    for frame in range(frames):
        filled = min(1.5 * frame / max(frames - 1, 1), 1) if frames > 1 else 1
        shift = beat_pixels * np.sin(2 * np.pi * frame / BEAT_FRAMES) * np.array([1, 0.5])
        artery = np.max([_tube(*b, shift, 2 * filled - (n > 0), n == 0) for n, b in enumerate(BRANCHES)], axis=0)
        depth = np.maximum(contrast * artery, _tube(*CATHETER, shift * 0, 1, False))
        run.append(230 * np.exp(-background - 0.11 * np.sqrt(depth) * 1.6) + random.normal(0, 2.5, (SIDE, SIDE)))
    return np.asarray(np.clip(run, 0, 255), np.uint8)


def _tube(
    course: list[tuple[int, int]], first: float, last: float, shift: np.ndarray, filled: float, narrowed: bool
) -> NDArray[np.float32]:
    along = np.linspace(0, 1, 500)
    points = make_interp_spline(np.linspace(0, 1, len(course)), course)(along) + shift
    widths = (first + (last - first) * along) * (
        1 - narrowed * (1 - LESION_WIDTH) * np.exp(-(((along - LESION_AT) / 0.025) ** 2))
    )
    canvas = np.zeros((SIDE, SIDE), np.uint8)
    for (x, y), width in zip(points[along < filled], widths, strict=False):
        cv2.circle(canvas, (round(x * 16), round(y * 16)), round(width * 8), (1,), -1, shift=4)
    return np.asarray(cv2.GaussianBlur(cv2.distanceTransform(canvas, cv2.DIST_L2, 3), (0, 0), 0.8), np.float32)
