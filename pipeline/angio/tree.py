"""From the networks' probabilities to named segments that form a possible coronary tree."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from pipeline.angio.manifest import TreeSpec
from pipeline.angio.preprocessing import SIDE, Image, Mask
from pipeline.angio.segments import BY_NUMBER, SEGMENTS, STENOSIS, Segment

MIN_PIXELS = 60
# A branch may start this far from its parent, since a tight lesion or an overlap can hide the join.
JOIN_PIXELS = 45
# Pieces of one segment are joined across a gap of up to this, along the vessel.
BRIDGE_PIXELS = 21
VESSEL_THRESHOLD = 0.45


@dataclass(frozen=True)
class Piece:
    segment: Segment
    mask: Mask
    # The mean probability of its name, and the highest.
    confidence: float
    peak: float

    @cached_property
    def pixels(self) -> int:
        return int(np.count_nonzero(self.mask))

    @cached_property
    def _points(self) -> KDTree:
        return KDTree(np.argwhere(self.mask[::2, ::2]) * 2)

    def reaches(self, other: "Piece") -> bool:
        return bool(self._points.count_neighbors(other._points, JOIN_PIXELS))

    def features(self, prevalence: Mapping[int, float]) -> dict[str, float]:
        def log_odds(share: float) -> float:
            return math.log((share + 0.01) / (1.01 - share))

        return {
            "confidence": log_odds(self.confidence),
            "peak": log_odds(self.peak),
            "size": math.log(self.pixels / 1000),
            "prevalence": log_odds(prevalence[self.segment.category]),
        }


def full_size(plane: Image) -> Image:
    return cast(Image, cv2.resize(plane.astype(np.float32), (SIDE, SIDE)))


def raw_labels(probabilities: Image) -> NDArray[np.uint8]:
    """`probabilities` holds the background, the 25 segments and stenosis, at any resolution."""
    near = probabilities[0] < 0.98
    names = np.zeros(near.shape, np.uint8)
    names[near] = 1 + probabilities[1:STENOSIS, near].argmax(axis=0)
    labels = cv2.resize(names, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST_EXACT)
    return np.asarray(labels * (full_size(probabilities[0]) < 1 - VESSEL_THRESHOLD), np.uint8)


def find_pieces(probabilities: Image) -> list[Piece]:
    """The paper's opening, closing and size limit, which leave one region for each name."""
    labels = raw_labels(probabilities)
    vessel = labels > 0
    pieces = []
    for category, box in enumerate(ndimage.find_objects(labels), start=1):
        if box is None:
            continue
        box = tuple(slice(max(axis.start - BRIDGE_PIXELS, 0), axis.stop + BRIDGE_PIXELS) for axis in box)
        named = _morphology(_morphology(labels[box] == category, cv2.MORPH_OPEN, 2), cv2.MORPH_CLOSE, 5)
        bridged = named | (_morphology(named, cv2.MORPH_DILATE, BRIDGE_PIXELS) & vessel[box])
        parts = ndimage.label(bridged)[0]
        sizes = np.bincount(parts[named], minlength=1)
        if sizes.max() < MIN_PIXELS:
            continue
        kept = parts == sizes.argmax()
        mask = np.zeros(labels.shape, bool)
        mask[box] = _joined(named & kept, kept)
        inside = full_size(probabilities[category])[mask]
        pieces.append(Piece(SEGMENTS[category], mask, float(inside.mean()), float(inside.max())))
    return pieces


def _joined(named: Mask, route: Mask) -> Mask:
    """Adds the stretches of `route` that link two parts of `named`."""
    parts = ndimage.label(named)[0]
    links, count = ndimage.label(route & ~named) if parts.max() > 1 else (parts, 0)
    for link in range(1, count + 1):
        if np.count_nonzero(np.unique(parts[ndimage.binary_dilation(links == link)])) > 1:
            named = named | (links == link)
    return named


def _morphology(mask: Mask, operation: int, size: int) -> Mask:
    if operation == cv2.MORPH_OPEN:
        # OpenCV's own opening shifts the result when the kernel is even.
        square = np.ones((size, size), np.uint8)
        corners = cv2.erode(mask.view(np.uint8), square, anchor=(0, 0), borderValue=(0,))
        return cv2.dilate(corners, square, anchor=(size - 1, size - 1)) > 0
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
    return cv2.morphologyEx(mask.astype(np.uint8), operation, kernel) > 0


def possible_tree(pieces: Sequence[Piece]) -> list[Piece]:
    """The heaviest group that joins up, child to parent. One injection fills one side, so the sides never mix."""
    present = {piece.segment.number: piece for piece in pieces}
    group = {number: {number} for number in present}
    for number, piece in present.items():
        for parent in piece.segment.parents:
            if parent in present and piece.reaches(present[parent]):
                joined = group[number] | group[parent]
                group.update(dict.fromkeys(joined, joined))
    heaviest = max(group.values(), key=lambda numbers: sum(present[n].pixels for n in numbers), default=set())
    return [present[number] for number in BY_NUMBER if number in heaviest]


def choose_tree(pieces: Sequence[Piece], spec: TreeSpec) -> list[Piece]:
    """A wrong name misleads more than a missing one, so a doubtful segment goes unnamed."""
    likely = {piece.segment: spec.presence.probability(piece.features(spec.prevalence)) for piece in pieces}
    ranked = sorted(pieces, key=lambda piece: -likely[piece.segment])

    def worth(tree: list[Piece]) -> float:
        all_right: float = math.prod(likely[piece.segment] for piece in tree) ** spec.caution
        return all_right * sum(piece.confidence for piece in tree)

    return max((possible_tree(ranked[:count]) for count in range(len(ranked) + 1)), key=worth)


def tree_pixels(pieces: Sequence[Piece]) -> float:
    return sum(piece.pixels * piece.confidence for piece in possible_tree(pieces))


def tree_confidence(pieces: Sequence[Piece]) -> float:
    """Other arteries are drawn too, and none of their parts gets a sure name."""
    return max((piece.confidence for piece in possible_tree(pieces)), default=0.0)
