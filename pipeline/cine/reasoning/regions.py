"""Names the walls that move poorly, and the one that is thickest."""

from pipeline.cine.measurement.catalogue import SEGMENT_THICKENING, SEGMENT_THICKNESS
from pipeline.cine.measurement.wall import SEGMENTS
from pipeline.cine.reasoning.grades import may_grade
from pipeline.cine.result import CineReport
from pipeline.cine.wording import listed

# In the experts' contours of the 20 normal training hearts, no basal segment thickens by less than 12%,
# and no other by less than 26%.
POOR_THICKENING_PCT = {"basal": 10, "mid": 20, "apical": 20}
# A thick wall that gains this much has moved well, however small a share that is.
GOOD_GAIN_MM = 2.0
# One segment alone is as likely to be a fault of the contour.
FEWEST_POOR_SEGMENTS = 2
# With this share of its segments poor, the ventricle fails as a whole.
MOST_SEGMENTS = 0.75


def poor_segments(result: CineReport) -> list[str]:
    """By name. None where the result carries no grades."""
    poor = [
        name
        for name, (thickness_mm, thickening_pct) in _measured_segments(result).items()
        if thickening_pct < POOR_THICKENING_PCT[name.split()[0]] and thickness_mm * thickening_pct / 100 < GOOD_GAIN_MM
    ]
    return poor if may_grade(result) and len(poor) >= FEWEST_POOR_SEGMENTS else []


def motion_sentence(result: CineReport) -> str:
    if not (poor := poor_segments(result)):
        return ""
    if len(poor) < MOST_SEGMENTS * len(SEGMENTS):
        return f"Wall motion is poor in the {_walls(result, poor)}."
    spared = [name for name in _measured_segments(result) if name not in poor]
    exception = f", except in part of the {_walls(result, spared)}" if spared else ""
    return f"Wall motion is poor throughout the LV{exception}."


def thickest_sentence(result: CineReport) -> str:
    if (number := result.segments.get("wall_max_segment")) is None:
        return ""
    return f"The thickest part is in the {_walls(result, [SEGMENTS[int(number) - 1]])}."


def _measured_segments(result: CineReport) -> dict[str, tuple[float, float]]:
    values = result.segments
    return {
        name: (values[thickness], values[thickening])
        for name, thickness, thickening in zip(SEGMENTS, SEGMENT_THICKNESS, SEGMENT_THICKENING, strict=True)
        if thickness in values and thickening in values
    }


def _walls(result: CineReport, segments: list[str]) -> str:
    """Such as "anterior (basal, mid) and septal (apical) walls"."""
    levels: dict[str, list[str]] = {}
    for segment in segments:
        level, wall = segment.split()
        of_wall = levels.setdefault(_unoriented(wall) if result.unoriented_segments else wall, [])
        if level not in of_wall:
            of_wall.append(level)
    if len(levels) == 1:
        ((wall, its_levels),) = levels.items()
        return f"{listed(its_levels)} {wall} wall"
    walls = [f"{wall} ({', '.join(its_levels)})" for wall, its_levels in levels.items()]
    return f"{listed(walls)} walls"


def _unoriented(wall: str) -> str:
    """Without the patient's orientation, the RV still shows which side is septal."""
    return next((side for side in ("septal", "lateral") if wall.endswith(side)), "anterior or inferior")
