"""Decides whether a person must check the contours, and whether the numbers can carry a pattern."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pipeline.cine.manifest import QualitySpec
from pipeline.cine.measurement.measure import Measurements
from pipeline.cine.measurement.phases import find_ed_and_es, smooth
from pipeline.cine.quality import acquisition, coverage, signals
from pipeline.cine.quality.defaults import with_defaults
from pipeline.cine.quality.ends import UNKNOWN_EXTENT, UNSEEN, Coverage, End, Extent, SeenEnds
from pipeline.cine.quality.notes import STROKES_DIFFER
from pipeline.cine.quality.physiology import broken_physiology, implausible_values, without_impossible
from pipeline.cine.quality.pools import pool_signals
from pipeline.cine.quality.queries import Query, Topic, as_reasons
from pipeline.cine.segmented import Cycle, Segmented
from pipeline.imaging.contours import Contours, DrawnBy, Phase, Structure
from pipeline.imaging.series import ImageSeries, Times
from pipeline.logistic import Logistic

MAX_SLICE_SPACING_MM = 12.0
# ACDC labels no whole cycles, so this is no percentile: it is about one basal slice coming or going.
MAX_CURVE_JUMP = 0.1
STROKE_VOLUME_GAP = 0.3
# Of the stack's volume.
BIPLANE_GAP = 0.2
MEASURED_TWICE = {"LVEDV": ("lv_edv_ml", "lv_biplane_edv_ml"), "LVESV": ("lv_esv_ml", "lv_biplane_esv_ml")}
MAX_RV_SHARE_ABOVE_LV = 0.15
MAX_BEAT_RATIO = 1.6
# A phase that a reader chose is doubted if the curve goes beyond it by this share of its whole swing.
MAX_SWING_LOST = 0.25

# Where several are about one contour, only the first is said.
SENTENCES = {
    "base_cut": "The stack does not seem to reach the base of the heart: look at {place}.",
    "apex_short": "The stack stops short of the apex: the heart is still wide on {place}, where it ends.",
    "base_undrawn": "The contours seem to begin below the base of the heart: look at {place}.",
    "base_left_out": "Slices that seem to hold the base of the heart were left out or erased, down to {place}.",
    "apex_undrawn": "The contours seem to end before the apex of the heart: look at {place}.",
    "apex_left_out": "Slices that seem to hold the apex of the heart were left out or erased, up to {place}.",
    "lv_in_blood": "The LV contour ends inside bright blood on {place}.",
    "rv_in_blood": "The RV contour ends inside bright blood on {place}.",
    "open_ring": "The myocardium does not close around the LV cavity on {place}.",
    "uneven_cavity": "The LV cavity on {place} does not fit those on the slices beside it.",
    "shifted_slice": "The heart on {place} is out of line with the slices beside it.",
    "lv_disputed": "The networks disagree on the LV cavity, most on {place}.",
    "rv_disputed": "The networks disagree on the RV cavity, most on {place}.",
    "myocardium_disputed": "The networks disagree on the myocardium, most on {place}.",
    "ef_disputed": "The networks disagree on the LV ejection fraction: look at {place}.",
    "islands": "Parts of the segmentation lay apart from the heart and were removed, most on {place}.",
    "muscle_not_conserved": "The myocardial volume differs too much between ED and ES, most on {place}.",
    "low_contrast": "Blood and muscle differ less than in the training images: look at {place}.",
    "noise": "The images are noisier than the training images: look at {place}.",
    "blur": "The images are more blurred than the training images: look at {place}.",
}
OPEN_BASE = (
    "The LV reaches the edge of the stack, on {place}, and no long-axis view places the valve: "
    "look whether its base is missing."
)
JUDGED_INCOMPLETE = "A reader found that the stack does not cover the whole heart."
NOT_WHOLE_FOR_ALL_THAT = (
    "A reader took the stack for whole, which does not overrule the valve plane or a missing slice."
)
UNCOVERED = frozenset(End)
OF_THE_IMAGES = {"low_contrast", "noise", "blur", "shifted_slice"}
# Images up to this many times the limit get only a note: training hearts spoilt that far keep their EFs.
HARMLESS_EXCESS = {"noise": 1.5, "blur": 1.05}


@dataclass(frozen=True)
class Quality:
    reasons: tuple[str, ...] = ()
    # Printed, but no cause for review.
    notes: tuple[str, ...] = ()
    # Those of the reasons that say which part of the heart is missing. No signature clears them.
    missing: tuple[str, ...] = ()
    # Those that say why the volumes cannot be a heart's. No signature clears these either.
    impossible: tuple[str, ...] = ()
    # Those that name a value which hardly any heart has. Nor these, though the other numbers may be right.
    implausible: tuple[str, ...] = ()
    # Those that state a fact about the images, which no look at the contours can change.
    limitations: tuple[str, ...] = ()

    @property
    def complete(self) -> bool:
        """If not, the volumes are too low by an unknown amount."""
        return not self.missing

    @property
    def supports_diagnosis(self) -> bool:
        return not (self.missing or self.impossible)

    def with_limitations(self, *reasons: str) -> "Quality":
        return replace(self, reasons=(*self.reasons, *reasons), limitations=(*self.limitations, *reasons))

    def with_missing(self, *reasons: str) -> "Quality":
        return replace(self, reasons=(*reasons, *self.reasons), missing=(*reasons, *self.missing))


def all_signals(cine: ImageSeries, segmented: Segmented, base_model: Logistic) -> dict[str, signals.Signal]:
    masks = segmented.contours
    return (
        coverage.coverage_signals(cine, segmented, base_model)
        | pool_signals(cine, masks)
        | signals.mask_signals(masks)
        | signals.network_signals(segmented)
        | signals.image_signals(cine, masks)
    )


def check_quality(
    cine: ImageSeries,
    segmented: Segmented,
    measurements: Measurements,
    spec: QualitySpec,
    ends: SeenEnds = UNSEEN,
    extent: Extent = UNKNOWN_EXTENT,
) -> Quality:
    masks, spec = segmented.contours, with_defaults(spec)
    found, raised, remarks = all_signals(cine, segmented, spec.base), {}, []
    settled = UNCOVERED if extent.judged else ends.settled
    for name in (name for name in SENTENCES if name in found and name not in settled):
        query = _query_for(name, found[name])
        if found[name].value > spec.limits[name] * HARMLESS_EXCESS.get(name, 1):
            raised[name] = query
        elif found[name].value > spec.limits[name]:
            remarks.append(query.text)
    surely_missing = (*ends.missing, *coverage.gaps(segmented), *acquisition.lost_slices(cine, segmented))
    if surely_missing and extent.judged is Coverage.WHOLE:
        remarks.append(NOT_WHOLE_FOR_ALL_THAT)
    is_base_open = extent.is_as_scanned and not (extent.judged or ends.has_valve_plane or End.BASE in raised)
    missing = (
        *surely_missing,
        *([JUDGED_INCOMPLETE] if extent.judged is Coverage.INCOMPLETE else []),
        *(query.text for name, query in raised.items() if name in UNCOVERED),
        *coverage.holes(masks),
    )
    impossible = tuple(broken_physiology(measurements))
    implausible = tuple(implausible_values(without_impossible(measurements)))
    limitations = (
        *acquisition.odd_lie(masks),
        *_coarse_stack(masks),
        *(query.text for name, query in raised.items() if name in OF_THE_IMAGES),
        *_uneven_timing(cine.times),
        *acquisition.unfinished_systole(cine, segmented.cycle),
    )
    queries = (
        *ends.queries,
        *(_open_base(found[End.BASE], masks) if is_base_open else ()),
        *_misplaced_phases(masks, segmented.cycle),
        *_rv_above_lv(segmented),
        *(query for name, query in raised.items() if name not in (*UNCOVERED, *OF_THE_IMAGES)),
    )
    notes = (*remarks, *ends.notes, *_notes(measurements), *acquisition.timing_notes(cine, segmented.cycle))
    reasons = (*missing, *impossible, *implausible, *as_reasons(queries), *limitations)
    return Quality(reasons, notes, missing, impossible, implausible, limitations)


def doubts_coverage(reason: str) -> bool:
    """Whether a reader's word on the coverage would answer it."""
    return any(each.partition("{")[0] in reason for each in (OPEN_BASE, *(SENTENCES[end] for end in End)))


def _open_base(cut: signals.Signal, masks: Contours) -> Iterator[Query]:
    """The stack's own images can miss a cut base. They give it no chance only if the LV begins further in."""
    if cut.value > 0:
        index = cut.slice_index
        text = OPEN_BASE.format(place=replace(cut, phase=Phase.ED).place)
        yield Query(text, coverage.share_of_lv_pct(masks, index), (Topic(index, Phase.ED, "stack"),))


def _query_for(name: str, signal: signals.Signal) -> Query:
    topic = Topic(signal.slice_index, signal.phase, "RV" if name.startswith("rv_") else "LV")
    return Query(SENTENCES[name].format(place=signal.place), signal.stake_pct, (topic,))


def _coarse_stack(masks: Contours) -> Iterator[str]:
    if round(masks.geometry.slice_spacing_mm, 1) > MAX_SLICE_SPACING_MM:
        yield (
            f"The slices are {masks.geometry.slice_spacing_mm:.1f} mm apart. Beyond {MAX_SLICE_SPACING_MM:g} mm, "
            "volumes are only approximate."
        )


def _misplaced_phases(masks: Contours, cycle: Cycle | None) -> Iterator[Query]:
    if cycle is None:
        return
    curve = smooth(cycle.lv_ml)
    jumps = np.abs(cycle.lv_ml - curve)
    if jumps.max() > MAX_CURVE_JUMP * cycle.lv_ml.max():
        text = f"The LV volume curve jumps at phase {jumps.argmax() + 1}, so ED or ES may be misplaced."
        yield Query(text, 100 * jumps.max() / cycle.lv_ml.max())
    ed, es = find_ed_and_es(cycle.lv_ml)
    for phase, found, comparison in ((Phase.ED, ed, "larger"), (Phase.ES, es, "smaller")):
        if (lost_ml := abs(curve[found] - curve[masks.phases[phase]])) > MAX_SWING_LOST * np.ptp(curve):
            text = (
                f"The LV is much {comparison} at phase {found + 1} than at phase {masks.phases[phase] + 1}, "
                f"which was taken for {phase.words}."
            )
            yield Query(text, 100 * lost_ml / curve.max())


def _rv_above_lv(segmented: Segmented) -> Iterator[Query]:
    """No expert's contours have shown the networks where the RV ends there. A slice that a person redrew stands."""
    masks, automatic = segmented.contours, segmented.automatic or segmented.contours
    if automatic.drawn_by is not DrawnBy.BUNDLE:
        return
    for phase in Phase:
        if not (lv_slices := automatic.lv_slices(phase)):
            continue
        rv_ml = masks.areas_mm2(Structure.RV)[phase] * masks.geometry.slab_mm / 1000
        for index in range(lv_slices[0]) if automatic.base_first else range(lv_slices[0] + 1, len(rv_ml)):
            is_untouched = np.array_equal(masks.labels[phase, index], automatic.labels[phase, index])
            if is_untouched and rv_ml[index] > MAX_RV_SHARE_ABOVE_LV * rv_ml.sum():
                text = (
                    f"The RV has {rv_ml[index]:.0f} mL on slice {index + 1} at {phase.words}, which lies above the LV. "
                    "Look whether it is the atrium."
                )
                stake_pct = 100 * rv_ml[index] / max(masks.volumes_ml(Structure.RV)[Phase.ED], 1)
                yield Query(text, stake_pct, (Topic(index, phase, "RV"),))


def _uneven_timing(times: Times) -> Iterator[str]:
    if times.patched_slices:
        places = ", ".join(f"slice {index + 1}" for index in times.patched_slices)
        yield f"Phases are missing from {places}. The nearest phases stand in for them."
    beats = [beat for beat in times.beat_ms if beat]
    if beats and max(beats) > MAX_BEAT_RATIO * min(beats):
        number = times.beat_ms.index(min(beats)) + 1
        yield f"The heart rate differs greatly between slices, and is highest on slice {number}."


def _notes(measurements: Measurements) -> Iterator[str]:
    smaller, larger = sorted((measurements["lv_sv_ml"], measurements["rv_sv_ml"]))
    if smaller > 0 and larger - smaller > STROKE_VOLUME_GAP * larger:
        yield STROKES_DIFFER
    apart = [
        f"{name} is {measurements[own]:.0f} mL from the stack, and {measurements[theirs]:.0f} mL by the biplane method."
        for name, (own, theirs) in MEASURED_TWICE.items()
        if theirs in measurements and abs(measurements[theirs] - measurements[own]) > BIPLANE_GAP * measurements[own]
    ]
    if apart:
        yield " ".join([*apart, f"That is over {BIPLANE_GAP:.0%} apart: a basal slice or a view may be at fault."])
