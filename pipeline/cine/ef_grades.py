"""The words for an ejection fraction."""

from enum import StrEnum


class Function(StrEnum):
    """From the highest EF to the lowest."""

    HYPERDYNAMIC = "hyperdynamic"
    PRESERVED = "preserved"
    BORDERLINE = "borderline"
    MILD = "mildly reduced"
    MODERATE = "moderately reduced"
    SEVERE = "severely reduced"

    @property
    def is_reduced(self) -> bool:
        return self in (Function.MILD, Function.MODERATE, Function.SEVERE)


# The lowest EF of each grade. Under them all, function is severely reduced.
Floors = dict[Function, float]


def grade_of(ef: float, floors: Floors) -> Function:
    return next((grade for grade in Function if grade in floors and ef >= floors[grade]), Function.SEVERE)
