"""Test-time augmentation: the members see an image in mirrors too, unless they agree on it at first sight."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from pipeline.cine.segmentation.preprocessing import best_labels
from pipeline.imaging.arrays import Floats
from pipeline.imaging.contours import Structure
from pipeline.inference.backend import Network

# The axes to reverse. Axis 1 holds the neighbouring slices, so reversing it turns the stack over.
View = tuple[int, ...]
VIEWS: tuple[View, ...] = ((), (1, 2, 3), (1, 2), (3,))
# Areas as close as this differ only along their edges, which further views hardly move.
AGREED_MM2 = 150


def over_views(
    networks: Mapping[str, Network], images: Floats, count: int, pixel_mm2: float, leading_in_full: int = 0
) -> dict[str, Floats]:
    """Each member's probabilities, as their mean over `count` views or over the first of those.

    The first `leading_in_full` images get every view, whatever the members make of them.
    """
    views = {name: _views_of(turn, count) for turn, name in enumerate(networks)}
    means = {name: _seen(network, images, views[name][0]).copy() for name, network in networks.items()}
    if count == 1:
        return means
    # A member that stands alone has none to agree with.
    again = (_spread_in_pixels(means.values()) * pixel_mm2 > AGREED_MM2) | (len(networks) == 1)
    again[:leading_in_full] = True
    if again.any():
        for name, network in networks.items():
            further = (_seen(network, images[again], view) for view in views[name][1:])
            means[name][again] = sum(further, start=means[name][again]) / np.float32(count)
    return means


def _views_of(turn: int, count: int) -> list[View]:
    """Members take different views, and different ones first, so that between them they cover more."""
    if count == 1:
        return [()]
    rounds, start = divmod(turn * count, len(VIEWS))
    return [VIEWS[start + (rounds + each) % count] for each in range(count)]


def _seen(network: Network, images: Floats, view: View) -> Floats:
    return np.flip(network(np.flip(images, view)), tuple(axis for axis in view if axis != 1))


def _spread_in_pixels(members: Iterable[Floats]) -> NDArray[np.intp]:
    """For each image, the most by which two members differ on a structure's area."""
    votes = np.stack([best_labels(scores) for scores in members])
    areas = [np.count_nonzero(votes == structure, axis=(-2, -1)) for structure in Structure]
    return np.asarray(np.ptp(areas, axis=1).max(axis=0))
