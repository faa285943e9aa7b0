"""Slices whose LV contour, or lack of one, goes against the valve plane, and what that does to the LVEF."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.cine.quality.queries import Query, Topic
from pipeline.cine.segmented import Segmented
from pipeline.imaging.arrays import Values
from pipeline.imaging.contours import Phase, Structure

# A slice is on one side of the plane only if its whole thickness is, and its middle by at least this much.
LEAST_CLEARANCE_MM = 4.0
# Nearer to the apex than this, readers differ on whether a slice holds cavity.
APICAL_CAP_MM = 15.0


@dataclass(frozen=True)
class Level:
    """A depth along the stack, as `StackFrame` counts it."""

    mm: float
    # Widens each limit, where no second view bears the first out.
    doubt_mm: float


@dataclass(frozen=True)
class Misplaced:
    phase: Phase
    index: int
    # Negative on the atrial side.
    from_valve_mm: float
    # What the LV's volume would gain if the slice followed the plane.
    change_ml: float


def find_misplaced(
    phase: Phase, valve: Level, tip: Level | None, depths: Values, segmented: Segmented
) -> Iterator[Misplaced]:
    """Without a `tip`, the apical slices are left alone: in systole the cavity may close there."""
    masks, geometry = segmented.contours, segmented.contours.geometry
    areas, drawn = masks.areas_mm2(Structure.LV)[phase], masks.lv_slices(phase)
    if not drawn or geometry.placement is None:
        return
    automatic = (segmented.automatic or masks).areas_mm2(Structure.LV)[phase]
    clear_mm = max(geometry.placement.thickness_mm / 2, LEAST_CLEARANCE_MM) + valve.doubt_mm
    for index, depth in enumerate(depths):
        from_valve, ml_per_mm2 = float(depth - valve.mm), geometry.slab_mm[index] / 1000
        if areas[index] and from_valve < -clear_mm:
            yield Misplaced(phase, index, from_valve, -areas[index] * ml_per_mm2)
        elif not areas[index] and from_valve > clear_mm and depth < depths[drawn[0]]:
            yield Misplaced(phase, index, from_valve, (automatic[index] or areas[drawn[0]]) * ml_per_mm2)
        elif tip and depths[drawn[-1]] < depth < tip.mm - APICAL_CAP_MM - tip.doubt_mm:
            # Towards the tip of an ellipsoid, the area falls in step with the distance.
            tapered = areas[drawn[-1]] * (tip.mm - depth) / (tip.mm - depths[drawn[-1]])
            yield Misplaced(phase, index, from_valve, (automatic[index] or tapered) * ml_per_mm2)


def lv_ef_pct(segmented: Segmented, misplaced: list[Misplaced]) -> float | None:
    edv, esv = (
        volume + sum(each.change_ml for each in misplaced if each.phase is phase)
        for phase, volume in zip(Phase, segmented.contours.volumes_ml(Structure.LV), strict=True)
    )
    return round(float(100 * (edv - esv) / edv), 1) if 0 < esv < edv else None


def query_about(segmented: Segmented, misplaced: list[Misplaced]) -> Query:
    """One for them all, since the LVEF that it quotes is that with all of them mended."""
    sentences = list(_sentences(misplaced))
    as_drawn, by_plane = lv_ef_pct(segmented, []), lv_ef_pct(segmented, misplaced)
    if as_drawn is not None and by_plane is not None:
        sentences.append(
            f"LVEF is {as_drawn}% as drawn, and {by_plane}% with the slices chosen by the long-axis views."
        )
    moved_ml = max(sum(abs(each.change_ml) for each in misplaced if each.phase is phase) for phase in Phase)
    stake_pct = 100 * moved_ml / max(segmented.contours.volumes_ml(Structure.LV)[Phase.ED], 1)
    return Query(" ".join(sentences), stake_pct, tuple(Topic(each.index, each.phase, "LV") for each in misplaced))


def _sentences(misplaced: list[Misplaced]) -> Iterator[str]:
    for phase in Phase:
        if atrial := [each for each in misplaced if each.phase is phase and each.from_valve_mm < 0]:
            mm = -min(each.from_valve_mm for each in atrial)
            yield (
                f"The LV is drawn on {_slices(atrial)} at {phase.words}, {'up to ' if atrial[1:] else ''}{mm:.0f} mm "
                "on the atrial side of the mitral valve plane."
            )
        if empty := [each for each in misplaced if each.phase is phase and each.from_valve_mm > 0]:
            mm = max(each.from_valve_mm for each in empty)
            yield (
                f"No LV is drawn on {_slices(empty)} at {phase.words}, {'up to ' if empty[1:] else ''}{mm:.0f} mm "
                "on the ventricular side of the mitral valve plane."
            )


def mends_in(reason: str) -> Iterator[tuple[Phase, list[int], bool]]:
    """Reads `_sentences` back: the phase, the slices counting from 1, and whether the LV belongs on them."""
    pattern = r"LV is drawn on slices? ([\d, ]+) at ([\w-]+), [\w ]+ mm on the (atrial|ventricular) side"
    for numbers, words, side in re.findall(pattern, reason):
        phase = next(each for each in Phase if each.words == words)
        yield phase, [int(number) for number in numbers.split(",")], side == "ventricular"


def _slices(misplaced: list[Misplaced]) -> str:
    numbers = ", ".join(str(each.index + 1) for each in misplaced)
    return f"slices {numbers}" if len(misplaced) > 1 else f"slice {numbers}"
