"""The words that a wall deserves. The narrative chooses by this, and the audit holds any text to it."""

from pipeline.cine.patterns import NORMAL_WALL_MM, THICK_WALL_MM
from pipeline.cine.result import CineReport


def wall_is_thick(result: CineReport) -> bool | None:
    wall = result.measurements.get("wall_max_mm")
    if not may_grade(result) or wall is None or NORMAL_WALL_MM <= wall < THICK_WALL_MM:
        return None
    return wall >= THICK_WALL_MM


def may_grade(result: CineReport) -> bool:
    """Adjectives are withheld for a child, and for numbers that cannot be trusted."""
    return bool(result.ef_floors)
