"""Averages a network over several looks at an image, and the networks by weight."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from pipeline.angio.manifest import Look
from pipeline.angio.preprocessing import Image, centred
from pipeline.angio.segments import STENOSIS
from pipeline.inference.backend import Network


def opinion(network: Network, image: Image, looks: Sequence[Look]) -> Image:
    """Planes for the background, the 25 segments and stenosis."""
    level = (float(image.mean()),) * 4
    shown = [cv2.warpAffine(image, _matrix(look, len(image)), image.shape, borderValue=level) for look in looks]
    answers = network(centred(np.stack(shown)[:, None]))
    total, shape = np.zeros_like(answers[0]), answers.shape[2:]
    # A magnified look says nothing about the rim that it cuts off.
    seen = np.zeros((2, *shape), np.float32)
    for look, answer in zip(looks, answers, strict=True):
        back = cv2.invertAffineTransform(_matrix(look, shape[0]))
        for plane in range(STENOSIS if look.mirrored else 0, STENOSIS + 1):
            total[plane] += cv2.warpAffine(answer[plane], back, shape)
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
