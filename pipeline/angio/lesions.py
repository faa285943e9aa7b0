"""From the networks' probability of stenosis to marks."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.angio.manifest import LesionSpec
from pipeline.angio.preprocessing import Image, Mask
from pipeline.angio.segments import Segment
from pipeline.angio.tree import Piece, full_size

# A mark takes a segment's name if that segment covers this share of it.
NAMING_SHARE = 0.25
FAINTEST_PEAK, MOST_PEAKS = 0.2, 12


@dataclass(frozen=True)
class Suspect:
    mask: Mask
    peak: float
    pixels: int

    def segment(self, tree: Sequence[Piece]) -> Segment | None:
        covered = {piece.segment: np.count_nonzero(piece.mask & self.mask) for piece in tree}
        best = max(covered, key=covered.__getitem__, default=None)
        return best if best and covered[best] >= NAMING_SHARE * self.pixels else None


def find_blobs(probability: Image, outline_share: float) -> list[Suspect]:
    """Strongest first. One fixed threshold would bloat a sure lesion and shrink a doubtful one."""
    plane = full_size(probability)
    unvisited, marks = plane.copy(), list[Suspect]()
    for _ in range(MOST_PEAKS):
        if (peak := float(unvisited.flat[place := unvisited.argmax()])) < FAINTEST_PEAK:
            break
        parts = cv2.connectedComponents((plane > outline_share * peak).astype(np.uint8))[1]
        mask = parts == parts.flat[place]
        # Otherwise this is only the shoulder of a higher peak.
        if unvisited[mask].all():
            marks.append(Suspect(mask, peak, int(np.count_nonzero(mask))))
        unvisited[mask] = 0
    return marks


def keep_marks(blobs: Sequence[Suspect], spec: LesionSpec) -> list[Suspect]:
    large = [blob for blob in blobs if blob.pixels >= spec.min_pixels]
    return large[:1] + [blob for blob in large[1:] if blob.peak >= spec.further_peak]
