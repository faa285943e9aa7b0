"""What the reading room asks of an analysis whose results a reader can edit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from node.exams.edit import Edit

# How the name of a source of pixels starts, if they are not among those that the result has kept.
OTHER_STACK = "stack "

# Its changes, and its labels if it has any.
NewCorrection = tuple[dict[str, Any], bytes | None]


@dataclass(frozen=True)
class Case:
    """A stored result that a reader has open. Its folder never changes, so that alone tells cases apart."""

    folder: Path
    reader: str = field(compare=False)
    # The corrections that the next version will hold, oldest first, and what those in this one come to.
    edits: tuple[Edit, ...] = field(compare=False)
    changes: dict[str, Any] = field(compare=False)
    # The study's files and its superseded patient data. There are no files once the images have been removed.
    images: Callable[[], tuple[tuple[Path, ...], frozenset[str]]] = field(compare=False)
    # Calls a function in a worker, with the analysis and then the given arguments.
    in_worker: Callable[..., Any] = field(compare=False)


@dataclass(frozen=True)
class Proposal:
    """What a draft comes to."""

    # For the page, in the analysis's own terms.
    shown: dict[str, Any]
    # Why it cannot be sent.
    problems: list[str]
    # One for each set of images that is drawn on, so that each stands or lapses alone. The result's own come last.
    corrections: Sequence[NewCorrection] = ()
    # Of the contours and numbers that the page shows, so that nothing else can be sent in their name.
    digest: str = ""


class Editor(ABC):
    """It runs in the node's own process, so that a reader never waits behind a study that is being analysed."""

    @abstractmethod
    def warm(self) -> None:
        """Loads whatever `propose` needs."""

    @abstractmethod
    def propose(self, case: Case, draft: dict[str, Any], known_sheet: str | None) -> Proposal:
        """The sheet is the part of `shown` that drawing does not change. Raises InvalidChange for a malformed draft."""

    @abstractmethod
    def pixels(self, case: Case, source: str, phase: int | None, slice_number: int | None) -> bytes:
        """Every slice of a phase, or every phase of a slice, as little-endian 16-bit numbers.

        `source` is as the sheet gives it, and is empty for the result's own images.
        """

    @abstractmethod
    def suggest(self, case: Case, source: str, phase: int, annulus: Sequence[tuple[float, float]]) -> list[Any]:
        """The points of a first outline of the chamber behind a valve's two sides. Raises InvalidChange."""
