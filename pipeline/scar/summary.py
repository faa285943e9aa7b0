"""Late enhancement, as `result.json` has it. Segments go by their AHA numbers."""

import math
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, computed_field

# The name of the part, and the key of its section.
SCAR = "scar"


class Method(StrEnum):
    """What decides which of the wall is scar."""

    NETWORK = "network"
    HALF_MAXIMUM = "fwhm"
    SD2 = "2sd"
    SD3 = "3sd"
    SD4 = "4sd"
    SD5 = "5sd"
    SD6 = "6sd"

    @property
    def deviations(self) -> int | None:
        return int(self[0]) if self.endswith("sd") else None

    @property
    def words(self) -> str:
        if self.deviations:
            return f"{self.deviations} SD above remote muscle"
        return "the network" if self is Method.NETWORK else "full width at half maximum"


class Verdict(StrEnum):
    """What a reader confirms: that there is no enhancement, or the pattern of what is drawn."""

    NONE = "none"
    SUBENDOCARDIAL = "subendocardial"
    TRANSMURAL = "transmural"
    MID_WALL = "mid_wall"
    SUBEPICARDIAL = "subepicardial"
    INSERTION_POINTS = "insertion_points"

    @property
    def words(self) -> str:
        return "insertion-point" if self is Verdict.INSERTION_POINTS else self.replace("_", "-")


class Score(StrEnum):
    """How much of the wall's thickness enhances, in per cent."""

    NONE = "0"
    QUARTER = "1-25"
    HALF = "26-50"
    THREE_QUARTERS = "51-75"
    WHOLE = "76-100"

    @classmethod
    def of(cls, transmurality_pct: float) -> "Score":
        return list(cls)[math.ceil(transmurality_pct / 25)]

    @property
    def words(self) -> str:
        return f"{self.replace('-', '–')}%"


Scores = dict[int, Score]
PlacedBy = Literal["cine", "header", "reader"]
# They darken with the score, and black can be read on each.
COLOURS = dict(zip(Score, ("#c9d6df", "#fff3b0", "#fdc65a", "#f58b3c", "#e4605e"), strict=True))


class Scar(BaseModel):
    # What was measured. None if there are only single slices and long-axis views.
    images: Literal["psir", "magnitude"] | None = None
    method: Method = Method.NETWORK
    bundle: str = ""
    # Those on which a reader has drawn the scar, counting from 1.
    redrawn_slices: list[int] = []
    # What says where the septum is. None if nothing does, so that no segment is measured.
    placed_by: PlacedBy | None = None
    # From what is drawn. A segment that was not imaged is absent.
    proposed: Scores = {}
    # By a reader.
    scored: Scores = {}
    # Of the masks, the method and the scores. A confirmation names the digest that it was given for.
    digest: str = ""
    confirmed: Verdict | None = None
    # False only in a report that a reader signs.
    candidate: bool = True
    # Those of the report's reasons that are about these images.
    reasons: list[str] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def segments(self) -> Scores:
        return dict(sorted((self.proposed | self.scored).items()))

    @property
    def enhancing(self) -> Scores:
        return {number: score for number, score in self.segments.items() if score is not Score.NONE}

    @property
    def scored_otherwise(self) -> list[int]:
        """The segments in which a reader sees scar where none is drawn, or the reverse."""
        drawn = {number: self.proposed.get(number, score) for number, score in self.scored.items()}
        return [n for n, score in self.scored.items() if (score is Score.NONE) != (drawn[n] is Score.NONE)]
