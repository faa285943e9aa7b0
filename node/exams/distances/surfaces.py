"""What the caliper can measure on: the series of the exam's other parts."""

from typing import TYPE_CHECKING, NamedTuple

from node.exams.abilities import Editable
from node.exams.part import Examination

if TYPE_CHECKING:
    from pipeline.imaging.series import ImageSeries

DISTANCES = "distances"
# The key under which a correction names its images.
ON = "measured_on"


class Surface(NamedTuple):
    series: "ImageSeries"
    title: str


def surfaces_of(examination: Examination) -> dict[str, Surface]:
    """By their digests."""
    return {
        digest: Surface(series, part.title_of(examination.drawings[name], digest))
        for name, part in examination.parts.items()
        if isinstance(part, Editable) and name in examination.drawings
        for digest, series in part.series(examination.drawings[name]).items()
    }
