"""What the long-axis views say of the two ends of the stack."""

from dataclasses import dataclass
from enum import StrEnum

from pipeline.cine.quality.queries import Query


class End(StrEnum):
    """Each is named after the signal that guesses, from the stack alone, whether it is cut off."""

    BASE = "base_cut"
    APEX = "apex_short"


@dataclass(frozen=True)
class SeenEnds:
    # What makes the volumes incomplete, what asks for review, and what does neither.
    missing: tuple[str, ...] = ()
    queries: tuple[Query, ...] = ()
    notes: tuple[str, ...] = ()
    # The ends that the views leave in no doubt, so that the guess is not needed.
    settled: frozenset[End] = frozenset()


UNSEEN = SeenEnds()
