"""Wall motion in the SR. Each score names its segment, since reporting systems import an item without its heading."""

from collections.abc import Iterator

import highdicom as hd
from pydicom.sr.coding import Code

from dicom_io.write.structured_report import CONTAINS, modifier, ours
from pipeline.cine.measurement.wall import SEGMENTS
from pipeline.cine.motion.summary import Motion
from pipeline.cine.result import CineReport

# CID 3717, in the AHA's order.
_VALUES = (
    *("264850008", "396482007", "396646008", "264846001", "396652009", "396654005"),
    *("264848000", "396647004", "396649001", "264847005", "396655006", "396656007"),
    *("264844003", "264845002", "264849008", "264853005"),
)
SEGMENT_CODES = (
    *(Code(value, "SCT", f"left ventricle {name} segment") for value, name in zip(_VALUES, SEGMENTS, strict=True)),
    Code("128564006", "SCT", "Apex of left ventricle"),
)
# CID 3703.
MOTION_CODES = {
    Motion.NORMAL: Code("373122000", "SCT", "Normal wall motion"),
    Motion.HYPOKINETIC: Code("37706002", "SCT", "Hypokinesis"),
    Motion.AKINETIC: Code("195675009", "SCT", "Akinesis"),
    Motion.DYSKINETIC: Code("25437005", "SCT", "Dyskinesis"),
}
WALL_MOTION = Code("250909007", "SCT", "Left ventricular wall motion")
SCORED_BY = ours("SCORED-BY", "Scored by")
READER, NODE = ours("READER", "A reader"), ours("PROPOSED", "The node's proposal")


def wall_motion_items(result: CineReport) -> Iterator[hd.sr.CodeContentItem]:
    if (motion := result.wall_motion) is None:
        return
    for number, score in motion.segments.items():
        item = hd.sr.CodeContentItem(WALL_MOTION, MOTION_CODES[score], CONTAINS)
        by = modifier(SCORED_BY, READER if number in motion.scored else NODE)
        item.ContentSequence = hd.sr.ContentSequence([hd.sr.FindingSite(SEGMENT_CODES[number - 1]), by])
        yield item
