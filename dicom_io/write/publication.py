"""What the node tells a renderer about the result that it is publishing."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Literal

from pipeline.catalogue import Measurement

# Siemens numbers its series in the tens of thousands, and ours must sort after the scanner's.
FIRST_SERIES_NUMBER = 900_000
SERIES_PER_VERSION = 100


def series_number(version: int, offset: int) -> int:
    return FIRST_SERIES_NUMBER + SERIES_PER_VERSION * (version - 1) + offset


def version_of(number: int) -> int:
    """Of one of our series numbers."""
    return (number - FIRST_SERIES_NUMBER) // SERIES_PER_VERSION + 1


class OutputKind(StrEnum):
    """In the order of sending."""

    IMAGES = "images"
    SEG = "seg"
    SR = "sr"
    # Parametric Maps. Many archives refuse them, so nothing refers to one or waits for it.
    MAPS = "maps"
    PAGES = "pages"
    LOOP = "loop"
    PDF = "pdf"


# The first four are written together, and leave before the pictures are drawn.
MEASUREMENTS = frozenset({OutputKind.IMAGES, OutputKind.SEG, OutputKind.SR, OutputKind.MAPS})
PICTURES = frozenset(OutputKind) - MEASUREMENTS


class SrTitle(StrEnum):
    # OHIF shows an SR under this title, and a black viewport under the other.
    DIAGNOSTIC = "diagnostic_imaging_report"
    # Some consumers look for DCM 126000.
    MEASUREMENT = "imaging_measurement_report"


@dataclass(frozen=True)
class Reference:
    series_uid: str
    sop_class: str
    sop_uid: str


@dataclass(frozen=True)
class Sent(Reference):
    """An image or a SEG of the version before, with the digest of what it holds."""

    content: str


@dataclass(frozen=True)
class Publication:
    version: int = 1
    titles: tuple[SrTitle, ...] = (SrTitle.DIAGNOSTIC,)
    # The reports of the version before, by title.
    replaces: dict[str, Reference] = field(default_factory=dict)
    # The last version that may have gone out. Draft amendments take numbers too, and never go.
    replaced_version: int | None = None
    # Only for a copy that the dashboard draws: the version that has replaced this one since.
    replaced_by: int | None = None
    # By name. Whichever has not changed is that very object again.
    sent: dict[str, Sent] = field(default_factory=dict)
    # Of every part of the exam.
    catalogue: Mapping[str, Measurement] = field(default_factory=dict)
    paper: Literal["A4", "Letter"] = "A4"
    # Whom the reader who signs works for.
    organization: str = "Not recorded"
    letterhead: tuple[str, ...] = ()
    logo: Path | None = None

    @property
    def replaced(self) -> int:
        return self.version - 1 if self.replaced_version is None else self.replaced_version
