"""How closely a mask matches its reference, in 3D."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from pipeline.imaging.regions import Region


@dataclass(frozen=True)
class Overlap:
    dice: float
    iou: float
    hd95_mm: float
    hd_mm: float


def dice(predicted: Region, truth: Region) -> float:
    total = int(predicted.sum() + truth.sum())
    return 2 * int((predicted & truth).sum()) / total if total else 1.0


def overlap(predicted: Region, truth: Region, spacing_mm: tuple[float, ...]) -> Overlap:
    """HD95 pools the surface distances of both directions. A missed structure scores the image's diagonal."""
    shared, total = int((predicted & truth).sum()), int(predicted.sum() + truth.sum())
    if total == 0:
        return Overlap(1.0, 1.0, 0.0, 0.0)
    if not (predicted.any() and truth.any()):
        diagonal = float(np.linalg.norm(np.multiply(truth.shape, spacing_mm)))
        return Overlap(0.0, 0.0, diagonal, diagonal)
    box = ndimage.find_objects((predicted | truth).view(np.uint8))[0]
    ours, theirs = (
        np.argwhere(part & ~ndimage.binary_erosion(part)) * spacing_mm for part in (predicted[box], truth[box])
    )
    distances = np.concatenate([KDTree(theirs).query(ours)[0], KDTree(ours).query(theirs)[0]])
    return Overlap(2 * shared / total, shared / (total - shared), float(np.percentile(distances, 95)), distances.max())
