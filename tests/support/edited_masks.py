"""What readers do to one phase's labels on purpose, and what their tools do to them by mistake."""

from itertools import permutations

import numpy as np
from scipy import ndimage

RV, WALL, LV = 1, 2, 3
IN_PLANE = ndimage.generate_binary_structure(2, 1)[None]


def _drawn_slices(labels):
    return np.flatnonzero((labels == LV).any(axis=(1, 2)))


def _with_slice(labels, index, plane):
    edited = labels.copy()
    edited[index] = plane
    return edited


def slice_out(labels):
    return _with_slice(labels, _drawn_slices(labels)[0], 0)


def slice_in(labels):
    """The first slice's contours are copied to the one before it, or else the last's to the one after."""
    first, *_, last = _drawn_slices(labels)
    source, target = (first, first - 1) if first else (last, min(last + 1, len(labels) - 1))
    return _with_slice(labels, target, labels[source])


def grown(structure, pixels, over):
    def edit(labels):
        wider = ndimage.binary_dilation(labels == structure, IN_PLANE, pixels)
        return np.where(wider & np.isin(labels, over), structure, labels).astype(np.uint8)

    return edit


def shrunk_lv(labels):
    kept = ndimage.binary_erosion(labels == LV, IN_PLANE, 2)
    return np.where((labels == LV) & ~kept, WALL, labels).astype(np.uint8)


def only(*structures):
    return lambda labels: labels * np.isin(labels, structures)


def rv_alone(change):
    return lambda labels: np.where(labels > RV, labels, change(only(RV)(labels)))


def transposed(labels):
    """Under the same header, so what no longer has room is lost."""
    side = max(labels.shape[1:])
    square = np.pad(labels, [(0, 0), *((0, side - length) for length in labels.shape[1:])])
    return square.swapaxes(1, 2)[:, : labels.shape[1], : labels.shape[2]]


def relabelled(order):
    return lambda labels: np.array([0, *order], np.uint8)[labels]


HONEST = {
    "as drawn": lambda labels: labels,
    "a slice out": slice_out,
    "a slice in": slice_in,
    "one slice left": lambda labels: _with_slice(labels * 0, middle := len(labels) // 2, labels[middle]),
    "RV grown by 3 pixels": grown(RV, 3, over=[0]),
    "RV grown by 8 pixels": grown(RV, 8, over=[0]),
    "LV grown by 2 pixels": grown(LV, 2, over=[WALL]),
    "LV shrunk by 2 pixels": shrunk_lv,
    "no RV": only(WALL, LV),
    "no myocardium": only(RV, LV),
}
# Each with the words that name its cause.
SPOILT = {
    "rows flipped": (lambda labels: labels[:, ::-1], "if they were flipped top to bottom."),
    "columns flipped": (lambda labels: labels[:, :, ::-1], "if they were flipped left to right."),
    "both flipped": (lambda labels: labels[:, ::-1, ::-1], "if they were flipped top to bottom, and they were flipped"),
    "slices reversed": (lambda labels: labels[::-1], "if their slices were in the reverse order."),
    "transposed": (transposed, "if their rows and columns were exchanged."),
    "RV reversed": (rv_alone(lambda labels: labels[::-1]), "if their slices were in the reverse order."),
    "a slice off": (lambda labels: np.concatenate([labels[:1] * 0, labels[:-1]]), "one slice earlier"),
    "10 pixels off": (lambda labels: np.roll(labels, 10, axis=2), "mm to the left"),
} | {
    f"relabelled {order}": (relabelled(order), f"label {order[1]} surrounds label {order[2]}")
    for order in list(permutations((RV, WALL, LV)))[1:]
}
