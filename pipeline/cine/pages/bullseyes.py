"""The wall's thickness and thickening in the 16 AHA segments."""

from collections.abc import Sequence

from pipeline.cine.measurement.catalogue import CATALOGUE, SEGMENT_THICKENING, SEGMENT_THICKNESS
from pipeline.cine.result import CineReport
from pipeline.report.blocks import Block, Bullseye, Columns, Page, Text

NOTE = (
    "Outer ring: basal. Middle ring: mid-cavity. Inner ring: apical. The apical cap is not measured. Segments are "
    "placed by the RV insertion points, and the small figure in each is its AHA number. Thickness is measured in "
    "the plane of each slice, so it reads high where the wall curves towards the apex. A grey segment with a dash "
    "is one where the same piece of wall could not be found at both ED and ES."
)
UNORIENTED = "It is not known how the patient lay, so the anterior and inferior walls cannot be told apart."


def bullseye_page(result: CineReport) -> Page:
    thickness = bullseye(result, "Thickness at end-diastole (mm)", SEGMENT_THICKNESS, (3, 18), range(4, 19, 2))
    thickening = bullseye(result, "Systolic thickening (%)", SEGMENT_THICKENING, (-10, 110), range(0, 101, 20))
    blocks: list[Block] = [Text("", 40), Columns([None, None], [[thickness], [thickening]]), Text(NOTE, ink="faint")]
    if result.unoriented_segments:
        blocks.append(Text(UNORIENTED, ink="alert"))
    return Page("bullseyes", "Wall thickness and thickening by segment", blocks)


def bullseye(result: CineReport, title: str, keys: Sequence[str], ends: tuple[float, float], ticks: range) -> Bullseye:
    values = result.segments
    segments = [(values[key], CATALOGUE[key].number(values[key])) if key in values else None for key in keys]
    return Bullseye(title, segments, ends, ticks, oriented=not result.unoriented_segments)
