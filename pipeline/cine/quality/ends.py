"""What is known of the two ends of the stack, beside what its own images suggest."""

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
    has_valve_plane: bool = False


class Coverage(StrEnum):
    """The word of a reader who has looked."""

    WHOLE = "whole"
    INCOMPLETE = "incomplete"


@dataclass(frozen=True)
class Extent:
    # A scanner's stack nearly always runs past the ventricle. A research file has often been cut to it.
    is_as_scanned: bool = False
    judged: Coverage | None = None


UNSEEN, UNKNOWN_EXTENT = SeenEnds(), Extent()
