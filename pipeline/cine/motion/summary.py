"""Wall motion, as `result.json` has it. Segments go by their AHA numbers."""

from collections import Counter
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, computed_field

# The key of the finding, and of a reader's choice.
WALL_MOTION = "wall_motion"
APEX = 17
NUMBERS = range(1, APEX + 1)
# With so many segments hypokinetic, the ventricle fails as a whole.
MOST_SEGMENTS = 13


class Motion(StrEnum):
    NORMAL = "normal"
    HYPOKINETIC = "hypokinetic"
    AKINETIC = "akinetic"
    DYSKINETIC = "dyskinetic"


Scores = dict[int, Motion]
# They differ with any kind of colour vision, and black can be read on each.
COLOURS = dict(zip(Motion, ("#c9d6df", "#f0e442", "#f08a24", "#c77ad6"), strict=True))


class WallMotion(BaseModel):
    # By the node. A segment that it could not measure is absent.
    proposed: Scores = {}
    # In place of `proposed` when it is not known how the patient lay, so that a number stands for no known wall.
    unoriented: Scores = {}
    # By a reader.
    scored: Scores = {}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def segments(self) -> Scores:
        """What the report says of each wall that it names."""
        return dict(sorted((self.proposed | self.scored).items()))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def overall(self) -> Literal["normal", "global", "regional"]:
        counts = Counter((self.segments or self.unoriented).values())
        if counts[Motion.HYPOKINETIC] >= MOST_SEGMENTS:
            return "global"
        return "regional" if counts.keys() - {Motion.NORMAL} else "normal"
