"""Whether the stack holds the whole heart. That is a fact about the images, which no edit of the contours changes."""

import math
from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np

from pipeline.cine.quality.signals import Signal, disc, in_pct
from pipeline.cine.segmented import Segmented
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.imaging.series import ImageSeries
from pipeline.logistic import Logistic

# Readers differ by a slice on where a ventricle ends. They do not differ by this much.
LEEWAY_MM = 15.0
# A cavity that shrinks to this share in systole is ventricle. An atrium swells.
CONTRACTED_SHARE = 0.9
# The last slice of a whole LV holds up to this share of the widest cavity.
WHOLE_TIP_SHARE = 0.4
# A sliver at the tip, where the cavity closes in systole, does not make the slice before it a hole.
SLIVER_SHARE = 0.1

# Slices in order, from one end of the stack inwards.
Slices = Sequence[int]
# Grows as the first of the slices looks less like the heart's end.
CutOff = Callable[[Contours, Slices], float]


def coverage_signals(cine: ImageSeries, segmented: Segmented, base_model: Logistic) -> dict[str, Signal]:
    def base(masks: Contours, slices: Slices) -> float:
        return base_model.probability(base_features(cine, masks, slices))

    from_base = slices_from_base(segmented.automatic or segmented.contours)
    from_apex = from_base[::-1]
    return {
        "base_cut": _end_of_stack(segmented, from_base, base),
        "apex_short": _end_of_stack(segmented, from_apex, width_of_first),
        **_end_of_contours("base", segmented, from_base, base),
        **_end_of_contours("apex", segmented, from_apex, width_of_first),
    }


def slices_from_base(masks: Contours) -> list[int]:
    slices = list(range(masks.labels.shape[1]))
    return slices if masks.base_first else slices[::-1]


def from_first_lv(masks: Contours, slices: Slices) -> Slices:
    """The slices from the first that holds LV at ED."""
    return slices[int(np.argmax(masks.areas_mm2(Structure.LV)[Phase.ED, slices] > 0)) :]


def base_features(cine: ImageSeries, masks: Contours, slices: Slices) -> dict[str, float]:
    """Describes the first of these slices as if the stack began there.

    A slice near the valves has no papillary muscle, and in systole the RV and the wall leave it.
    """
    lv, rv, muscle = (
        masks.areas_mm2(part)[: len(Phase), slices] for part in (Structure.LV, Structure.RV, Structure.MYOCARDIUM)
    )
    slab_mm = masks.geometry.slab_mm[slices]
    width_mm = 2 * math.sqrt(max((lv + muscle)[Phase.ED].max(), 1) / math.pi)
    # A stack that stops short of the apex is not short for want of its base, so the lost tip is added back.
    holds_lv = lv[Phase.ED] > 0
    cavities = lv[Phase.ED, holds_lv]
    lost_tip_mm = width_mm * max(cavities[-1] / cavities.max() - WHOLE_TIP_SHARE, 0)
    return {
        "rv_es": float(rv[Phase.ES, 0] / max(rv[Phase.ES].max(), 1)),
        "muscle_es": float(muscle[Phase.ES, 0] / max(muscle[Phase.ES].max(), 1)),
        # The root, since the first trace of papillary muscle says most.
        "papillary_ed": math.sqrt(_dark_share_of_cavity(cine, masks, slices[0])),
        "length_over_width": float((slab_mm[holds_lv].sum() + lost_tip_mm) / width_mm),
    }


def width_of_first(masks: Contours, slices: Slices) -> float:
    """The first slice's share of the widest LV cavity or of the widest heart, whichever is less.

    A thick wall makes a true apex wide, and so does an aneurysm its cavity. A cut one is wide in both.
    """
    areas = {structure: masks.areas_mm2(structure)[Phase.ED, slices] for structure in Structure}
    cavity, heart = areas[Structure.LV], np.sum(list(areas.values()), axis=0)
    return float(min(cavity[0] / max(cavity.max(), 1), heart[0] / max(heart.max(), 1)))


def share_of_lv_pct(masks: Contours, index: int) -> float:
    """At ED. A slice that is lacking beside this one would hold about as much."""
    return float(in_pct(masks.areas_mm2(Structure.LV)[Phase.ED], masks, Structure.LV)[index])


def gaps(segmented: Segmented) -> Iterator[str]:
    masks = segmented.contours
    heart = np.any([each.labels[Phase.ED].any(axis=(1, 2)) for each in (masks, segmented.automatic or masks)], axis=0)
    for index in masks.geometry.missing_after:
        if heart[index] or heart[index + 1]:
            yield f"A slice is missing between slice {index + 1} and slice {index + 2}, inside the heart."


def holes(masks: Contours) -> Iterator[str]:
    for structure in (Structure.LV, Structure.RV):
        areas = masks.areas_mm2(structure)
        for phase in Phase:
            solid = np.flatnonzero(areas[phase] > SLIVER_SHARE * areas.max())
            if len(solid) and (empty := [n for n in range(solid[0], solid[-1]) if not areas[phase, n]]):
                yield f"No {structure.name} is drawn on slice {empty[0] + 1} at {phase.words}, inside the ventricle."


def _end_of_stack(segmented: Segmented, slices: Slices, cut_off: CutOff) -> Signal:
    """Judges the networks' own contours wherever they drew the end slice, so that redrawing it clears nothing."""
    masks, automatic, end = segmented.contours, segmented.automatic, slices[0]
    if automatic is None or not _has_lv(automatic, slices[0]):
        # An end slice with no LV lies beyond the ventricle, whatever its shape.
        return Signal(cut_off(masks, slices) if _has_lv(masks, slices[0]) else 0.0, end)
    value, kept = cut_off(automatic, slices), from_first_lv(masks, slices)
    ed, es = automatic.areas_mm2(Structure.LV)[: len(Phase), slices[0]]
    if len(kept) == len(slices) or 0 < es < CONTRACTED_SHARE * ed:
        return Signal(value, end)
    # A reader took something off this end that does not contract. It was atrium or stomach if the networks had left a
    # gap between it and the ventricle, or if the rest ends as a heart does.
    joined = all(_has_lv(automatic, index) for index in slices[: len(slices) - len(kept) + 1])
    return Signal(min(value, cut_off(automatic, kept)) if joined else 0.0, end)


def _end_of_contours(end: str, segmented: Segmented, slices: Slices, cut_off: CutOff) -> dict[str, Signal]:
    """Whether the contours stop in mid-ventricle, although the stack goes on beyond them."""
    masks, automatic = segmented.contours, segmented.automatic or segmented.contours
    drawn, found = from_first_lv(masks, slices), from_first_lv(automatic, slices)
    if len(drawn) == len(slices):
        return {}
    beyond, positions = slices[-len(drawn) - 1], masks.geometry.slice_positions_mm
    stake_pct = share_of_lv_pct(masks, drawn[0])
    if len(drawn) < len(found) and abs(positions[drawn[0]] - positions[found[0]]) > LEEWAY_MM:
        return {f"{end}_left_out": Signal(cut_off(masks, drawn), beyond, stake_pct=stake_pct)}
    if len(found) == len(slices):
        return {}
    return {
        f"{end}_undrawn": Signal(min(cut_off(masks, drawn), cut_off(automatic, found)), beyond, stake_pct=stake_pct)
    }


def _has_lv(masks: Contours, index: int) -> bool:
    return bool(masks.areas_mm2(Structure.LV)[Phase.ED, index])


def _dark_share_of_cavity(cine: ImageSeries, masks: Contours, index: int) -> float:
    labels, image = masks.labels[Phase.ED, index], cine.pixels[masks.phases[Phase.ED], index]
    cavity, muscle = labels == Structure.LV, labels == Structure.MYOCARDIUM
    # The rim is left out, since it is dark or not by the style of whoever drew it.
    core = cv2.erode(cavity.view(np.uint8), disc(2.0, masks.geometry.pixel_mm)) > 0
    if not (core.any() and muscle.any()):
        return 0.0
    halfway = (np.quantile(image[cavity], 0.8) + np.median(image[muscle])) / 2
    return float((image[core] < halfway).mean())
