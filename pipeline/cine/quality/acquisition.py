"""What follows for the numbers from how the stack was acquired, and from what of it could not be used."""

from collections.abc import Iterator

from pipeline.cine.measurement.rates import is_cut_short
from pipeline.cine.segmented import Cycle, Segmented
from pipeline.imaging.contours import Contours
from pipeline.imaging.series import ImageSeries


def lost_slices(cine: ImageSeries, segmented: Segmented) -> Iterator[str]:
    """A slice that was dropped may hold heart if the one next to it does. Erasing a contour does not change that."""
    drawings = filter(None, (segmented.contours, segmented.automatic))
    if beside := [index for masks in drawings for index in cine.times.beside_dropped if masks.labels[:, index].any()]:
        yield f"The heart reaches slice {beside[0] + 1}, and a slice next to it could not be used."


def odd_lie(masks: Contours) -> Iterator[str]:
    if lie := masks.odd_lie:
        cause = "The patient position that was entered at the scanner may be wrong"
        if lie.is_mirrored:
            cause = "It is a mirror image, as in dextrocardia, or else the patient position is wrong"
        yield f"The heart does not lie as hearts usually do. {cause}. No wall is named."


def unfinished_systole(cine: ImageSeries, cycle: Cycle | None) -> Iterator[str]:
    if cycle is not None and is_cut_short(cine, cycle) and cycle.lv_ml.argmin() >= len(cycle.lv_ml) - 2:
        yield "The images stop before the LV has begun to fill again, so end-systole may not be among them."


def timing_notes(cine: ImageSeries, cycle: Cycle | None) -> Iterator[str]:
    times = cine.times
    if times.beat_disputed:
        yield (
            "The recorded heart rate, length of the beat and trigger times contradict one another. "
            "The heart rate, cardiac output and peak rates were left out."
        )
    elif times.odd_trigger_units:
        yield "The trigger times are not in milliseconds, so the peak ejection and filling rates were left out."
    elif times.trigger_ms and not times.frame_interval_ms:
        yield "The images give the order of the phases but not their times, so there are no peak rates."
    if is_cut_short(cine, cycle):
        yield (
            "The images stop before the end of diastole, as with prospective gating. No filling rate is given, "
            "and the end-diastolic volumes may be a little low."
        )
