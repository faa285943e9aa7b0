"""Names the walls that move abnormally, and the one that is thickest."""

from pipeline.cine.measurement.wall import SEGMENTS
from pipeline.cine.motion.summary import APEX, NUMBERS, Motion, WallMotion
from pipeline.cine.result import CineReport
from pipeline.cine.wording import listed

# The gravest comes first.
NOUNS = {
    Motion.DYSKINETIC: "dyskinesis",
    Motion.AKINETIC: "akinesis",
    Motion.HYPOKINETIC: "hypokinesis",
    Motion.NORMAL: "normal motion",
}


def motion_sentence(result: CineReport) -> str:
    if (motion := result.wall_motion) is None:
        return ""
    is_whole = len(motion.segments or motion.unoriented) == len(NUMBERS)
    return _motion(motion) + ("" if is_whole else " Not every segment is scored.")


def _motion(motion: WallMotion) -> str:
    if motion.overall == "normal":
        return "No regional wall motion abnormality is seen."
    is_global, scores = motion.overall == "global", motion.segments or motion.unoriented
    usual, clauses = Motion.HYPOKINETIC if is_global else Motion.NORMAL, []
    for state, noun in NOUNS.items():
        numbers = [number for number, score in scores.items() if score is state]
        if numbers and state is not usual:
            clauses.append(f"{noun} of {segments_in_words(numbers, named=bool(motion.segments))}")
    exceptions = clauses and f"{', '.join(clauses[:-1])}{', and ' if clauses[1:] else ''}{clauses[-1]}"
    if is_global:
        return f"There is global hypokinesis{f', with {exceptions}' if exceptions else ''}."
    why = "" if motion.segments else " No wall is named, since it is not known how the patient lay."
    return f"There is {exceptions}.{why}"


def segments_in_words(numbers: list[int], named: bool = True) -> str:
    segments = [SEGMENTS[number - 1] for number in numbers if number != APEX]
    levels = list(dict.fromkeys(segment.split()[0] for segment in segments))
    walls = segments and [f"the {_walls(segments)}" if named else f"part of the {listed(levels)} wall"]
    return " and ".join([*walls, *(["the apex"] if APEX in numbers else [])])


def thickest_sentence(result: CineReport) -> str:
    return f"The thickest part is in the {place}." if (place := thickest_place(result)) else ""


def thickest_place(result: CineReport) -> str:
    number = result.segments.get("wall_max_segment")
    return "" if number is None else _walls([SEGMENTS[int(number) - 1]], not result.unoriented_segments)


def _walls(segments: list[str], oriented: bool = True) -> str:
    """Such as "anterior (basal, mid) and septal (apical) walls"."""
    levels: dict[str, list[str]] = {}
    for segment in segments:
        level, wall = segment.split()
        of_wall = levels.setdefault(wall if oriented else _unoriented(wall), [])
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
