"""What the labels 1, 2 and 3 of a mask stand for. Data sets differ: M&Ms and UK Biobank put the LV first."""

import re
from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.errors import Rejection, UserError
from pipeline.imaging.arrays import Floats, Labels
from pipeline.imaging.contours import Structure

WORDS = {Structure.RV: "rv", Structure.MYOCARDIUM: "myo", Structure.LV: "lv"}
NAMES = {Structure.RV: "RV", Structure.MYOCARDIUM: "myocardium", Structure.LV: "LV"}
# The share of the LV cavity's border that is myocardium. No other two structures come near it.
RINGED = 0.7


@dataclass(frozen=True)
class LabelOrder:
    structures: tuple[Structure, ...] = tuple(Structure)

    @classmethod
    def parse(cls, text: str) -> "LabelOrder":
        known = {word.lower(): each for each in Structure for word in (WORDS[each], NAMES[each])}
        words = re.findall(r"[^\s,;]+", text.lower())
        structures = tuple(known[word] for word in words if word in known)
        if len(words) != len(Structure) or set(structures) != set(Structure):
            raise UserError(f"--labels must say what 1, 2 and 3 are, as in lv,myo,rv, and not {text!r}.")
        return cls(structures)

    def __str__(self) -> str:
        return ",".join(WORDS[each] for each in self.structures)

    @property
    def in_words(self) -> str:
        first, second, third = (f"{label} ({NAMES[each]})" for label, each in enumerate(self.structures, start=1))
        return f"{first}, {second} and {third}"

    def applied(self, values: Labels | Floats, name: str) -> Labels:
        """A file's values as `Structure`s. Raises Rejection if its anatomy shows another order."""
        if len(unknown := np.setdiff1d(values, [0, *Structure])):
            raise Rejection(f"{name} holds the label {unknown[0]:g}. Only 0 (background), {self.in_words} are known.")
        values = values.astype(np.uint8)
        if (ring := ring_in(values)) and (shown := _order_around(*ring)) != self:
            raise Rejection(
                f"The labels of {name} are in another order: label {ring[1]} surrounds label {ring[0]}, so they are "
                f"{shown.in_words}, and not {self.in_words}. To read them so, give --labels {shown}."
            )
        return np.array([0, *self.structures], np.uint8)[values]


OUR_ORDER = LabelOrder()


def ring_in(values: Labels) -> tuple[int, int] | None:
    """The label that is surrounded, as an LV cavity is, and the one that surrounds it. By slice, row and column."""
    # The slices are laid end to end, with a blank row between them.
    sheet = np.pad(values, ((0, 0), (0, 1), (0, 0))).reshape(-1, values.shape[-1])
    shares: dict[tuple[int, int], float] = {}
    for inner in map(int, Structure):
        region = sheet == inner
        border = sheet[(cv2.dilate(region.view(np.uint8), np.ones((3, 3), np.uint8)) > 0) & ~region]
        shares |= {(inner, int(outer)): np.count_nonzero(border == outer) / max(len(border), 1) for outer in Structure}
    ring = max(shares, key=shares.__getitem__)
    return ring if shares[ring] >= RINGED else None


def _order_around(cavity: int, wall: int) -> LabelOrder:
    known = {cavity: Structure.LV, wall: Structure.MYOCARDIUM}
    return LabelOrder(tuple(known.get(label, Structure.RV) for label in (1, 2, 3)))
