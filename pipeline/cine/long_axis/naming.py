"""Says what a cine's plane shows, from how it cuts the contoured stack. Descriptions mislead, and play no part."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product

import cv2
import numpy as np

from pipeline.cine.long_axis.borders import unit
from pipeline.cine.long_axis.crossing import StackFrame
from pipeline.cine.long_axis.summary import ViewKind
from pipeline.imaging.arrays import Values
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.imaging.geometry import ANTERIOR_WALL
from pipeline.imaging.planes import ImagePlane

# Around the LV's axis, from the middle of the septum towards the anterior wall: the usual angle, and the leeway.
ANGLES = {ViewKind.TWO_CHAMBER: (96, 30), ViewKind.THREE_CHAMBER: (43, 26), ViewKind.FOUR_CHAMBER: (-12, 32)}
# Planes closer than this show the same view, and two different views are at least the second angle apart.
REPEAT_DEGREES, APART_DEGREES = 12, 25
# Between a plane and the LV's axis. Beyond the second, the plane is nearer to a short axis.
MAX_TILT_DEGREES, SHORT_AXIS_DEGREES = 22, 55
# From the axis in mid-ventricle, as a share of the cavity's radius. It leaves room for another breath-hold.
MAX_OFF_CENTRE = 0.65
# From the axis at the apex. The cavity's tip is narrow, so a plane farther off shows a shorter ventricle.
MAX_OFF_APEX_MM = 10.0
# A plane shows the RV if this share of the RV lies on its lesser side.
MIN_RV_SHARE = 0.05
# Among repeats, lying this much nearer to the axis counts for more than being the later one.
NEARER_MM = 4.0

RV_VIEW = "it is a view of the RV or its outflow tract, which is not measured"
OUTFLOW_VIEW = "it is an outflow or other oblique view, which is not measured"
BESIDE_AXIS = "it is a long-axis view that passes beside the middle of the LV"
NO_SEPTUM = "it is a long-axis view, which cannot be named because the stack shows no RV"
OTHER_ANGLE = "it is a long-axis view at another angle than the two-, three- and four-chamber views used"


@dataclass(frozen=True)
class Cut:
    """How a plane cuts the heart."""

    # None unless the plane runs along the LV's axis.
    angle: float | None
    off_centre_mm: float = 0
    off_apex_mm: float = 0
    # Completes "Left out because …". None for a plane that is no long axis, or that misses the heart.
    what: str | None = None

    @property
    def misses_apex(self) -> bool:
        return self.off_apex_mm > MAX_OFF_APEX_MM


class Heart:
    """What the stack shows of the heart at ED, in patient space."""

    def __init__(self, stack: Contours) -> None:
        self.frame = StackFrame.of(stack)
        self._stack, slices = stack, stack.lv_slices(Phase.ED)
        self.base, self.apex = self.frame.centres[slices[0]], self.frame.centres[slices[-1]]
        self.radius_mm = float(np.sqrt(stack.areas_mm2(Structure.LV)[Phase.ED].max() / np.pi))
        self._rv = np.concatenate(
            [self._places(index, stack.labels[Phase.ED, index] == Structure.RV) for index in slices]
        )
        self._septum = self._towards_septum(slices[len(slices) // 4 : len(slices) - len(slices) // 4])

    def cut_by(self, plane: ImagePlane) -> Cut:
        tilt = np.degrees(np.arcsin(min(abs(float(plane.normal @ self.frame.axis)), 1)))
        at_base, at_apex = plane.distance_mm(np.array([self.base, self.apex]))
        off_centre = abs(at_base + at_apex) / 2
        if tilt <= MAX_TILT_DEGREES and off_centre <= MAX_OFF_CENTRE * self.radius_mm:
            if self._septum is None:
                return Cut(None, what=NO_SEPTUM)
            return Cut(self._angle(plane, self._septum), off_centre, abs(at_apex), OTHER_ANGLE)
        side = float(np.mean(plane.distance_mm(self._rv) > 0)) if len(self._rv) else 0
        in_rv, in_lv = min(side, 1 - side) >= MIN_RV_SHARE, min(abs(at_base), off_centre) < self.radius_mm
        if tilt > SHORT_AXIS_DEGREES or not (in_rv or in_lv):
            return Cut(None)
        if tilt > MAX_TILT_DEGREES:
            return Cut(None, what=OUTFLOW_VIEW if in_lv else RV_VIEW)
        return Cut(None, what=RV_VIEW if in_rv and max(abs(at_base), abs(at_apex)) > self.radius_mm else BESIDE_AXIS)

    def _angle(self, plane: ImagePlane, septum: Values) -> float:
        anterior = np.cross(self.frame.towards_apex, septum)
        anterior *= 1 if self._stack.as_usual(anterior) @ ANTERIOR_WALL > 0 else -1
        line = np.cross(self.frame.towards_apex, plane.normal)
        return float(np.degrees(np.arctan2(line @ anterior, line @ septum)) % 180)

    def _places(self, index: int, region: np.ndarray) -> Values:
        points = (np.argwhere(region) + 0.5) * self._stack.geometry.pixel_mm
        return self.frame.planes[index].in_patient(points[:, ::-1])

    def _towards_septum(self, slices: list[int]) -> Values | None:
        """The mean direction of the muscle that touches the RV, which is halfway between the insertion points."""
        pull = np.zeros(3)
        for index in slices:
            labels = self._stack.labels[Phase.ED, index]
            near_wall = cv2.dilate((labels >= Structure.MYOCARDIUM).view(np.uint8), np.ones((5, 5), np.uint8)) > 0
            rays = self._places(index, near_wall & (labels == Structure.RV)) - self.frame.centres[index]
            pull += (rays / np.linalg.norm(rays, axis=1, keepdims=True)).sum(axis=0)
        return unit(pull) if pull.any() else None


def name_views(cuts: Sequence[Cut]) -> dict[ViewKind, list[int]]:
    """Takes cuts in the order of scanning. Gives, for each view, those that show it, the best first."""
    angles = {index: cut.angle for index, cut in enumerate(cuts) if cut.angle is not None}

    def cost(kind: ViewKind, index: int | None) -> float:
        usual, leeway = ANGLES[kind]
        return 1 if index is None else (_apart(angles[index], usual) / leeway) ** 2

    def are_distinct(chosen: tuple[int | None, ...]) -> bool:
        used = [angles[index] for index in chosen if index is not None]
        return all(_apart(*pair) >= APART_DEGREES for pair in combinations(used, 2))

    # One plane for each whole degree will do, however many parallel slices there are.
    distinct = {round(angle): index for index, angle in angles.items()}.values()
    choices = [[None, *(index for index in distinct if cost(kind, index) < 1)] for kind in ViewKind]
    # The views are named together, since hearts and technologists differ more than neighbouring views do.
    best = min(filter(are_distinct, product(*choices)), key=lambda chosen: sum(map(cost, ViewKind, chosen)))
    return {
        kind: _best_first([other for other in angles if _apart(angles[other], angles[index]) <= REPEAT_DEGREES], cuts)
        for kind, index in zip(ViewKind, best, strict=True)
        if index is not None
    }


def _best_first(repeats: list[int], cuts: Sequence[Cut]) -> list[int]:
    """A view is repeated because the first was poor, so the last is the best, unless it is planned worse."""
    off_mm = {index: max(cuts[index].off_centre_mm, cuts[index].off_apex_mm) for index in repeats}
    least = min(off_mm.values())
    return sorted(repeats, key=lambda each: (cuts[each].misses_apex, max(off_mm[each] - least, NEARER_MM), -each))


def _apart(one: float, other: float) -> float:
    return abs((one - other + 90) % 180 - 90)
