"""Names a vessel where its place and the plane's lie leave no doubt. It assumes that the great arteries are concordant.

Patient coordinates run to the left, the back and the head. Scanners differ in which way is positive, so only the
directions of vessels against one another are used.
"""

from collections.abc import Callable, Sequence

import numpy as np

from pipeline.flow.curve import is_early
from pipeline.flow.find import Vessel
from pipeline.flow.plane import FlowPlane
from pipeline.flow.vessels import Name
from pipeline.imaging.arrays import Values

# Where the two lie side by side, the pulmonary trunk is to the left of the aorta, and a little in front and above.
TOWARDS_TRUNK = np.array([0.88, -0.4, 0.25])
# At any level of the aorta, the trunk and its left branch lie to its left.
LEFT = np.array([1.0, 0, 0])
TRUNK_COSINE, AORTA_COSINE, NEIGHBOUR_GAP_MM = 0.4, 0.45, 25.0
# In the trunk's plane the left atrium is behind and below it, and may pulse as an artery does.
TOWARDS_ATRIUM, ATRIUM_COSINE = np.array([0, 0.7, -0.7]), 0.75
# Of the greatest forward volume in the plane: what a great artery has, and what the descending aorta has.
GREAT_SHARE, DESCENDING_SHARE = 0.55, 0.3
# A plane that was set across a vessel shows it no longer than this.
ROUND = 1.5
# How far the descending aorta lies behind the ascending, and at most to either side of it.
BEHIND_MM, ASIDE_MM = (30.0, 170.0), 80.0
# The ascending aorta is at least this wide, and in this front share of the chest. That in the abdomen is neither.
ADULT_MM, FRONT_SHARE = 22.0, 0.47


def names_of(plane: FlowPlane, vessels: Sequence[Vessel]) -> dict[Vessel, Name]:
    """`vessels` include those that cannot be measured, since each may be the true owner of a name."""
    if not vessels:
        return {}
    greatest = max(vessels, key=lambda each: each.forward)
    alike = [each for each in vessels if each.curve.sign == greatest.curve.sign or each.is_scrambled]
    rising = [each for each in alike if _is_rival(each, greatest)]
    great = [each for each in rising if each.is_artery and each.forward >= GREAT_SHARE * greatest.forward]
    scene = _Scene(plane, rising, [each for each in great if each.elongation <= ROUND])
    if trunk := scene.trunk():
        # The aorta is cut at a slant here, and is no measure of its own flow.
        return {trunk: Name.PULMONARY}
    falling = [each for each in vessels if each not in alike and each.pulses]
    return scene.aortas([each for each in falling if each.forward >= DESCENDING_SHARE * greatest.forward])


def _is_rival(vessel: Vessel, greatest: Vessel) -> bool:
    """A branch is weak, and narrow or long. An aorta beside a large shunt is weak too, but is wide and round."""
    is_wide = vessel.is_artery and vessel.diameter_mm >= GREAT_SHARE * greatest.diameter_mm
    is_strong = vessel.pulses and vessel.forward >= GREAT_SHARE * greatest.forward
    return is_strong or vessel.is_scrambled or (is_wide and vessel.elongation <= ROUND)


class _Scene:
    def __init__(self, plane: FlowPlane, rising: Sequence[Vessel], candidates: Sequence[Vessel]) -> None:
        self.plane, self.rising, self.candidates = plane, rising, candidates
        # How the plane's normal leans, as it points to the head.
        normal = plane.place.normal
        self.left, self.back, self.up = normal if normal[2] >= 0 else -normal

    def trunk(self) -> Vessel | None:
        """It rises backwards. Its left branch runs level, and the ventricles' axis leans to the right."""
        if not (self.back > 0.2 and self.up > 0.15 and -0.4 < self.left < 0.55):
            return None
        if not (trunk := self._first(self._leads_as_trunk)) or not self._in_systole(trunk):
            return None
        aortas = [each for each in self.rising if each is not trunk and self._adjoins(trunk, each)]
        if self.back < 0.4:
            # The plane could be either vessel's, and shows the one that it was set across rounder.
            return trunk if aortas and all(each.elongation > trunk.elongation + 0.1 for each in aortas) else None
        is_plain = self.back > 0.5 and self.up > 0.35 and trunk.diameter_mm >= ADULT_MM and trunk.elongation < 1.3
        return trunk if aortas or (is_plain and self._depth(trunk) < FRONT_SHARE) else None

    def aortas(self, falling: Sequence[Vessel]) -> dict[Vessel, Name]:
        """It rises straight or, from its root, to the right."""
        if not (self.up > 0.55 and self.back < 0.4 and self.left < 0.45):
            return {}
        if not (aorta := self._first(self._leads_as_aorta)):
            return {}
        behind = [each for each in falling if self._lies_behind(each, aorta)]
        if len(behind) == 1:
            return {aorta: Name.AORTA} | ({behind[0]: Name.DESCENDING} if behind[0].is_artery else {})
        beside_trunk = any(each is not aorta and self._adjoins(aorta, each) for each in self.rising)
        # Alone in a plane that leans back, it could be the trunk.
        in_front = self.back < 0.2 and aorta.diameter_mm >= ADULT_MM and self._depth(aorta) < FRONT_SHARE
        is_unopposed = not behind and not any(self._lies_behind(aorta, each) for each in falling)
        is_settled = is_unopposed and self._in_systole(aorta) and (beside_trunk or in_front)
        return {aorta: Name.AORTA} if is_settled else {}

    def _leads_as_trunk(self, vessel: Vessel, rival: Vessel) -> bool:
        is_atrium = self._cosine(vessel, rival, TOWARDS_ATRIUM) > ATRIUM_COSINE and rival.forward < 0.8 * vessel.forward
        return is_atrium or self._cosine(rival, vessel, TOWARDS_TRUNK) > TRUNK_COSINE

    def _leads_as_aorta(self, vessel: Vessel, rival: Vessel) -> bool:
        return self._cosine(vessel, rival, LEFT) > AORTA_COSINE

    def _first(self, leads: Callable[[Vessel, Vessel], bool]) -> Vessel | None:
        """The candidate that leads every rival."""
        leaders = [one for one in self.candidates if all(leads(one, each) for each in self.rising if each is not one)]
        return leaders[0] if len(leaders) == 1 else None

    def _cosine(self, start: Vessel, end: Vessel, direction: Values) -> float:
        step = self._step(start, end)
        return float(step @ direction / np.linalg.norm(step))

    def _in_systole(self, vessel: Vessel) -> bool:
        """A pulse late in the beat may be a ventricle's filling."""
        return bool(is_early(self.plane.beat)[vessel.curve.systole])

    def _step(self, start: Vessel, end: Vessel) -> Values:
        return np.asarray((end.centre - start.centre) @ self.plane.place.axes)

    def _adjoins(self, one: Vessel, other: Vessel) -> bool:
        gap_mm = np.linalg.norm(one.centre - other.centre) - (one.diameter_mm + other.diameter_mm) / 2
        return bool(gap_mm < NEIGHBOUR_GAP_MM)

    def _lies_behind(self, vessel: Vessel, aorta: Vessel) -> bool:
        aside, behind, _ = self._step(aorta, vessel)
        return bool(BEHIND_MM[0] < behind < BEHIND_MM[1] and abs(aside) < ASIDE_MM)

    def _depth(self, vessel: Vessel) -> float:
        """From 0 at the front of the body to 1 at its back."""
        backwards = self.plane.place.axes[:, 1]
        tissue = ((np.argwhere(self.plane.tissue) + 0.5) * self.plane.pixel_mm)[:, ::-1] @ backwards
        front, back = np.quantile(tissue, [0.01, 0.99])
        return float((vessel.centre @ backwards - front) / (back - front))
