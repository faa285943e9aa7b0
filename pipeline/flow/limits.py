"""What a site can change about how flow is judged."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass

GRADES = ("absent or mild", "moderate", "moderate to severe", "severe")


@dataclass(frozen=True)
class Grading:
    # The greatest regurgitant fraction of each grade but the last.
    limits_pct: tuple[float, ...]
    source: str

    def grade(self, fraction_pct: float) -> str:
        """By the whole number that the sentence gives."""
        return GRADES[bisect_left(self.limits_pct, int(fraction_pct + 0.5))]


@dataclass(frozen=True)
class Limits:
    background_pct: float
    oblique_ratio: float
    heart_rate_pct: float
    excess_pct: float
    # By "aortic", "pulmonary", "mitral" and "tricuspid". A valve that has none is not graded.
    gradings: Mapping[str, Grading]
