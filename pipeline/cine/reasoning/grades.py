"""The words that a value deserves. The narrative chooses from these, and the audit holds any text to them."""

from enum import StrEnum

from pipeline.cine.measurement.catalogue import INDEXED
from pipeline.cine.patterns import NORMAL_WALL_MM, THICK_WALL_MM
from pipeline.cine.result import CineReport, Verdict


class Function(StrEnum):
    HYPERDYNAMIC = "hyperdynamic"
    PRESERVED = "preserved"
    BORDERLINE = "borderline"
    MILD = "mildly reduced"
    MODERATE = "moderately reduced"
    SEVERE = "severely reduced"


# The lowest EF of each grade. Borderline spans the lower limits for men and for women.
EF_FLOORS = {"lv": (80, 55, 50, 41, 30), "rv": (76, 47, 42, 35, 25)}


def function_grade(result: CineReport, side: str) -> Function | None:
    key = f"{side}_ef_pct"
    if not may_grade(result) or (ef := result.measurements.get(key)) is None:
        return None
    grade = next(
        (grade for grade, floor in zip(Function, EF_FLOORS[side], strict=False) if ef >= floor), Function.SEVERE
    )
    # A site's own range may disagree with these bands, and the text must not contradict the table.
    if (check := result.ranges.get(key)) is not None:
        reduced = grade in (Function.MILD, Function.MODERATE, Function.SEVERE)
        if reduced != (check.verdict is Verdict.LOW):
            return Function.BORDERLINE if grade in (Function.PRESERVED, Function.BORDERLINE, Function.MILD) else grade
    return grade


def size_verdict(result: CineReport, key: str) -> Verdict | None:
    """By the indexed value where there is one. Without a range, size gets no adjective."""
    check = result.range_check(INDEXED.get(key, key)) or result.range_check(key)
    return check.verdict if check else None


def wall_is_thick(result: CineReport) -> bool | None:
    wall = result.measurements.get("wall_max_mm")
    if not may_grade(result) or wall is None or NORMAL_WALL_MM <= wall < THICK_WALL_MM:
        return None
    return wall >= THICK_WALL_MM


def may_grade(result: CineReport) -> bool:
    """The protocol is withheld for a child and for numbers that cannot be trusted, and so are adjectives."""
    return result.protocol is not None
