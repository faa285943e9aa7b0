"""Reads findings in the light of who was scanned, and of the site's own ranges and protocol."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from pipeline.body import Body
from pipeline.cine.analysis import Findings
from pipeline.cine.measurement.catalogue import CATALOGUE, INDEXED, REGIONAL
from pipeline.cine.measurement.measure import Measurements, measure_volumes
from pipeline.cine.measurement.rates import volume_curves
from pipeline.cine.motion.propose import wall_motion_of
from pipeline.cine.motion.summary import Scores
from pipeline.cine.quality.physiology import without_impossible
from pipeline.cine.ranges import Ranges, read_ranges
from pipeline.cine.reasoning.audit import audit
from pipeline.cine.reasoning.narrative import write_narrative
from pipeline.cine.reasoning.protocol import Protocol, read_protocol
from pipeline.cine.result import CineReport, EditedContour, RangeCheck, StackSummary, Subject, Verdict
from pipeline.cine.sectioned import SectionedReport
from pipeline.cine.sections import worded
from pipeline.cine.segmented import Segmented
from pipeline.imaging.contours import DrawnBy, Phase, Structure
from pipeline.imaging.series import ImageSeries
from pipeline.report.model import Status

ADULT_YEARS = 18
COMPARED = ("lv_edv_ml", "lv_esv_ml", "lv_ef_pct", "rv_edv_ml", "rv_esv_ml", "rv_ef_pct", "lv_mass_g")
EJECTION_FRACTIONS = ("lv_ef_pct", "rv_ef_pct")
JUDGED_SIZES = ("lv_edv_ml", "lv_esv_ml", "lv_mass_g", "rv_edv_ml", "rv_esv_ml")
FLAGGED_FOR_ANYONE = ("lv_edv_ml", "lv_mass_g", "rv_edv_ml")


@dataclass(frozen=True)
class Person:
    sex: str | None = None  # M or F
    age_years: float | None = None
    # Why the age cannot be trusted. Such a patient may be a child.
    age_doubt: str | None = None

    @property
    def is_child(self) -> bool:
        return self.age_years is not None and self.age_years < ADULT_YEARS

    @property
    def may_be_judged(self) -> bool:
        return not self.is_child and not self.age_doubt


@dataclass(frozen=True)
class Site:
    protocol: Protocol
    ranges: Ranges
    ranges_confirmed: bool

    @classmethod
    def read(cls, protocol: Path | None = None, ranges: Path | None = None, ranges_confirmed: bool = False) -> "Site":
        return cls(read_protocol(protocol), read_ranges(ranges), ranges_confirmed)


def interpret(
    findings: Findings, cine: ImageSeries, body: Body, person: Person, site: Site, scored: Scores | None = None
) -> CineReport:
    """`scored` is a reader's wall motion."""
    quality, masks = findings.quality, findings.segmented.contours
    ed_number, es_number = cine.given_frames or (masks.phases[Phase.ED] + 1, masks.phases[Phase.ES] + 1)
    labelled = quality.supports_diagnosis and person.may_be_judged
    notes = [*quality.notes, *(view.reason for view in findings.long_axis.views if view.reason), *body.notes]
    bundles = list(filter(None, map(findings.segmented.bundle_of, Phase)))
    if len(set(bundles)) > 1:
        notes.append(f"ED was contoured by the bundle {bundles[Phase.ED]}, and ES by {bundles[Phase.ES]}.")
    if person.is_child:
        notes.append("The patient is under 18. The networks learnt from adults, and no pattern is suggested.")
    if person.age_doubt:
        notes.append(
            f"{person.age_doubt} The patient may be a child, so nothing is graded and no pattern is suggested."
        )
    segments = {key: value for key, value in findings.measurements.items() if key in REGIONAL}
    result = SectionedReport(
        status=Status.REVIEW if quality.reasons else Status.OK,
        reasons=list(quality.reasons),
        notes=notes,
        measurements={
            key: value
            for key, value in findings.measurements.items()
            # Thirds of a ventricle whose end is missing are not its base, middle and apex.
            if key not in segments or (masks.can_name_walls and quality.complete)
        },
        # What a missing slice or an impossible contour takes away is unknown, and no margin covers it.
        margins=findings.margins if quality.supports_diagnosis else {},
        unoriented_segments=segments if quality.complete and not masks.can_name_walls else {},
        software=findings.software,
        diagnosis=findings.diagnosis if labelled else None,
        protocol=site.protocol.decide(findings.measurements) if labelled else None,
        volumes_complete=quality.complete,
        lasting_reasons=[*quality.missing, *quality.impossible, *quality.implausible],
        limitations=list(quality.limitations),
        ef_floors=site.ranges.ef_floors if labelled else {},
        subject=Subject(sex=person.sex, age_years=person.age_years, height_cm=body.height_cm, weight_kg=body.weight_kg),
        long_axis=findings.long_axis.views,
        strain=findings.strain,
        wall_motion=wall_motion_of(masks, labelled, scored or {}),
        valve_plane=findings.long_axis.valve_plane,
        edited=_edited(findings.segmented),
        stack=StackSummary(
            slices=cine.pixels.shape[1],
            phases=cine.pixels.shape[0],
            slice_spacing_mm=round(cine.geometry.slice_spacing_mm, 2),
            ed_phase=ed_number,
            es_phase=es_number,
            frame_interval_ms=cine.times.frame_interval_ms,
            left_out_slices=[index + 1 for index in findings.segmented.left_out_slices],
            bundles=bundles,
        ),
        curves_ml={
            side: curve.round(1).tolist() for side, curve in volume_curves(masks, findings.segmented.cycle).items()
        },
        ranges_note=_ranges_note(findings, person, site),
    )
    if labelled:
        _judge(result, person, site.ranges)
    result.narrative = write_narrative(result)
    if faults := audit(result.narrative, result):
        result.narrative = "No narrative is given. See the table of measurements."
        result.narrative_source = f"none: the built-in text failed the audit. {faults[0]}"
    return worded(result)


def automatic_measurements(segmented: Segmented) -> Measurements:
    """What the main numbers were before the contours were edited. Empty if they were not."""
    if segmented.automatic is None:
        return {}
    measurements = without_impossible(measure_volumes(segmented.automatic))
    return {key: CATALOGUE[key].rounded(measurements[key]) for key in COMPARED if key in measurements}


def _edited(segmented: Segmented) -> list[EditedContour]:
    contours, automatic = segmented.contours, segmented.automatic
    if automatic is None and contours.drawn_by is DrawnBy.BUNDLE:
        return []
    # Contours that come from a file may differ anywhere from what the networks would draw.
    before = automatic.labels if automatic else np.zeros_like(contours.labels)
    edited = []
    for phase in Phase:
        changed = np.flatnonzero((contours.labels[phase] != before[phase]).any(axis=(1, 2)))
        for structure in Structure:
            differs = (contours.labels[phase, changed] == structure) != (before[phase, changed] == structure)
            if numbers := (changed[differs.any(axis=(1, 2))] + 1).tolist():
                edited.append(EditedContour(phase=phase.name, structure=structure.name, slices=numbers))
    return edited


def _judge(result: CineReport, person: Person, ranges: Ranges) -> None:
    """Sets the result's verdicts, and notes where a margin leaves one open."""
    if person.sex and person.age_years is not None:
        result.ranges = ranges.check(result.measurements, person.sex)
        tables = [result.ranges]
        judged = [*EJECTION_FRACTIONS, *(_preferring_index(key, result.ranges) for key in JUDGED_SIZES)]
    else:
        tables = [ranges.check(result.measurements, sex) for sex in "MF"]
        result.oversized = _too_high_for_anyone(tables)
        judged = [*EJECTION_FRACTIONS, *result.oversized]
        tables = [table | result.oversized for table in tables]
    for key in judged:
        checks = [table[key] for table in tables if key in table]
        if key in result.margins and (crossed := _crossed(result.margins[key], checks)):
            result.crossed_limits[key] = crossed


def _preferring_index(key: str, checks: dict[str, RangeCheck]) -> str:
    return INDEXED[key] if INDEXED[key] in checks else key


def _too_high_for_anyone(tables: list[dict[str, RangeCheck]]) -> dict[str, RangeCheck]:
    men, women = tables
    keys = [_preferring_index(key, men) for key in FLAGGED_FOR_ANYONE]
    return {
        key: RangeCheck(
            low=min(men[key].low, women[key].low), high=max(men[key].high, women[key].high), verdict=Verdict.HIGH
        )
        for key in keys
        if all(key in table and table[key].verdict is Verdict.HIGH for table in tables)
    }


def _crossed(margin: tuple[float, float], checks: list[RangeCheck]) -> list[Literal["lower", "upper"]]:
    low, high = margin
    crossed: list[Literal["lower", "upper"]] = []
    if any(low < check.low <= high for check in checks):
        crossed.append("lower")
    if any(low <= check.high < high for check in checks):
        crossed.append("upper")
    return crossed


def _ranges_note(findings: Findings, person: Person, site: Site) -> str:
    if not findings.quality.supports_diagnosis:
        return "No reference ranges: the volumes are incomplete or cannot be right."
    if person.age_doubt:
        return "No reference ranges: the patient's age is in doubt."
    if person.is_child:
        return "No reference ranges: the patient is under 18."
    return f"{_source_of_ranges(person, site)} The EF grades are {site.ranges.whose_grades}."


def _source_of_ranges(person: Person, site: Site) -> str:
    source = f"{site.ranges.source}, {'confirmed' if site.ranges_confirmed else 'UNVERIFIED'} by this site"
    if person.sex is None or person.age_years is None:
        return (
            f"No reference ranges: the patient's {'sex' if person.sex is None else 'age'} is not recorded. "
            f"A size is flagged only above the limits for both men and women: {source}."
        )
    return f"Reference ranges for adult {'men' if person.sex == 'M' else 'women'}: {source}."
