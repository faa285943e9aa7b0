"""Which of the maps' numbers may be set beside an earlier study's."""

from pipeline.catalogue import LeastChange
from pipeline.maps.catalogue import ECV, keys_of
from pipeline.maps.derived import leading
from pipeline.maps.report import WithMaps
from pipeline.maps.summary import Kind

# Each with the maps that it is from. These thresholds are conventions, and no repeat scans were measured for them.
FOLLOWED = {
    keys_of(Kind.NATIVE_T1)[0]: (LeastChange(5, relative=True), [Kind.NATIVE_T1]),
    keys_of(Kind.T2)[0]: (LeastChange(10, relative=True), [Kind.T2]),
    keys_of(Kind.T2_STAR)[0]: (LeastChange(20, relative=True), [Kind.T2_STAR]),
    ECV: (LeastChange(3), [Kind.NATIVE_T1, Kind.POST_T1]),
}


def comparable(report: WithMaps, before: WithMaps) -> dict[str, LeastChange]:
    return {
        key: least for key, (least, kinds) in FOLLOWED.items() if all(_alike(report, before, each) for each in kinds)
    }


def _alike(report: WithMaps, before: WithMaps, kind: Kind) -> bool:
    """The sequence moves a time as much as the scanner does. A proposal that nobody confirmed is no baseline."""
    now, then = (leading(each.map_slices, kind) for each in (report, before))
    if not (now and then) or now.after_contrast or then.after_contrast or not (then.accepted or report is before):
        return False
    ours, theirs = (next(e for e in each.maps if e.file == own.file) for each, own in ((report, now), (before, then)))
    return ours.scanner.is_same(theirs.scanner) and (ours.method, ours.fitted) == (theirs.method, theirs.fitted)
