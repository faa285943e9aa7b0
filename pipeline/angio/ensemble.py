"""Averages a network over several looks at an image, and the networks by weight."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from pipeline.angio.manifest import Look
from pipeline.angio.preprocessing import Image, centred
from pipeline.angio.segments import STENOSIS
from pipeline.inference.backend import Network

# A segment that is nowhere likelier than this can name no pixel, and need not be turned back.
FAINTEST_NAME = 1e-3


def opinion(network: Network, image: Image, looks: Sequence[Look]) -> Image:
    """Planes for the background, the 25 segments and stenosis."""
    level = (float(image.mean()),) * 4
    for turn, look in enumerate(looks):
        shown = cv2.warpAffine(image, _matrix(look, len(image)), image.shape, borderValue=level)
        # One at a time, an answer is still in the processor's cache when it is turned back.
        (answer,) = network(centred(shown[None, None]))
        shape = answer.shape[1:]
        if turn == 0:
            total, seen = np.zeros_like(answer), np.zeros((2, *shape), np.float32)
        back = cv2.invertAffineTransform(_matrix(look, shape[0]))
        for plane in range(STENOSIS if look.mirrored else 0, STENOSIS + 1):
            if plane in (0, STENOSIS) or answer[plane].max() > FAINTEST_NAME:
                total[plane] += cv2.warpAffine(answer[plane], back, shape)
        # A magnified look says nothing about the rim that it cuts off.
        seen[int(look.mirrored) :] += cv2.warpAffine(np.ones(shape, np.float32), back, shape)
    total[:STENOSIS] /= seen[0]
    total[STENOSIS] /= seen[1]
    return np.asarray(total)


def _matrix(look: Look, side: int) -> np.ndarray:
    matrix = np.asarray(cv2.getRotationMatrix2D(((side - 1) / 2,) * 2, look.degrees, look.zoom))
    return matrix @ np.array([[-1, 0, side - 1], [0, 1, 0], [0, 0, 1]]) if look.mirrored else matrix


def fuse(planes: Mapping[str, Image], weights: Mapping[str, float]) -> Image:
    first, *rest = (planes[name] * np.float32(weight) for name, weight in weights.items())
    return np.asarray(sum(rest, start=first))
