"""From the networks' probability of stenosis to marks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from pipeline.angio.manifest import LesionSpec
from pipeline.angio.preprocessing import Image, Mask
from pipeline.angio.segments import Segment
from pipeline.angio.tree import Piece, full_size

# A mark takes a segment's name if that segment covers this share of it.
NAMING_SHARE = 0.25


@dataclass(frozen=True)
class Mark:
    mask: Mask
    confidence: float
    pixels: int

    @property
    def weight(self) -> float:
        return self.confidence**2 * self.pixels

    def segment(self, tree: Sequence[Piece]) -> Segment | None:
        covered = {piece.segment: np.count_nonzero(piece.mask & self.mask) for piece in tree}
        best = max(covered, key=covered.__getitem__, default=None)
        return best if best and covered[best] >= NAMING_SHARE * self.pixels else None


def find_blobs(probability: Image, threshold: float) -> list[Mark]:
    plane = full_size(probability)
    parts, count = ndimage.label(ndimage.binary_closing(plane > threshold, iterations=2), np.ones((3, 3)))
    masks = (parts == part for part in range(1, count + 1))
    marks = [Mark(mask, float(plane[mask].mean()), int(np.count_nonzero(mask))) for mask in masks]
    return sorted(marks, key=lambda mark: -mark.weight)


def keep_marks(blobs: Sequence[Mark], spec: LesionSpec) -> list[Mark]:
    return [
        blob for blob in blobs if blob.pixels >= spec.min_pixels and blob.weight >= spec.min_share * blobs[0].weight
    ]
