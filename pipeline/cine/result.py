"""The cine pipeline's `result.json`. Reports are drawn from this and the masks alone."""

from datetime import date
from enum import StrEnum
from typing import Literal, Self

from pydantic import BaseModel

from pipeline.cine.ef_grades import Floors, Function, grade_of
from pipeline.cine.long_axis.summary import ValvePlane, ViewSummary
from pipeline.cine.motion.summary import WallMotion
from pipeline.cine.patterns import Pattern
from pipeline.cine.strain.summary import StrainSummary
from pipeline.report.model import Report, Signature, Status

REVIEW_CAUTION = "These contours need review before the numbers are used."
INCOMPLETE_CAUTION = "The images do not cover the whole heart, so these volumes are incomplete and need review."
SIGNED_INCOMPLETE_CAUTION = "The images do not cover the whole heart, so these volumes are incomplete."
SIGNED_IMPOSSIBLE_CAUTION = "Some of these numbers cannot be right."


class Evidence(BaseModel):
    key: str
    value: float
    shap: float
    text: str


class Diagnosis(BaseModel):
    label: Pattern
    most_probable: Pattern
    # Why the label is indeterminate.
    doubt: str | None
    probabilities: dict[Pattern, float]
    evidence: list[Evidence]


class TraceStep(BaseModel):
    rule: str
    measurement: str
    value: float | None
    comparison: str
    threshold: float
    veto: bool
    # None when the measurement is missing.
    met: bool | None
    rule_outcome: str


class ProtocolOpinion(BaseModel):
    label: Pattern
    rule: str
    trace: list[TraceStep]
    checksum: str


class LlmOpinion(BaseModel):
    model: str
    label: Pattern | None
    votes: list[Pattern | None]


class Verdict(StrEnum):
    LOW = "low"
    NORMAL = "normal"
    HIGH = "high"


class RangeCheck(BaseModel):
    low: float
    high: float
    verdict: Verdict


class Comparison(BaseModel):
    study_date: date
    earlier: dict[str, float]
    changes: dict[str, float]
    same_bundle: bool
    # The measurements whose difference reaches its threshold. None in a result that was judged by its margins.
    changed: list[str] | None = None
    # By measurement: points of an EF, and otherwise a percentage of the earlier value.
    thresholds: dict[str, float] = {}
    # The measurements whose two margins do not overlap. None if there were no margins.
    beyond_margins: list[str] | None = None
    # By measurement of a further part, what is said of it.
    further: dict[str, str] = {}

    @property
    def called_changes(self) -> list[str]:
        return (self.beyond_margins or []) if self.changed is None else self.changed

    @property
    def judged_by(self) -> str:
        return "margins" if self.changed is None else "threshold"


class StackSummary(BaseModel):
    slices: int
    phases: int
    slice_spacing_mm: float
    # These count from 1.
    ed_phase: int
    es_phase: int
    frame_interval_ms: float | None = None
    # By a reader.
    left_out_slices: list[int] = []
    # The bundles that contoured ED and ES. They differ if a reader chose one of the two after a change of bundle.
    bundles: list[str] = []


class EditedContour(BaseModel):
    """Where one structure, in one phase, is not as the networks drew it."""

    phase: Literal["ED", "ES"]
    structure: Literal["LV", "MYOCARDIUM", "RV"]
    # These count from 1.
    slices: list[int]


class Subject(BaseModel):
    """Who was scanned, as far as the measurements depend on it, after any correction by a reader."""

    sex: str | None = None
    age_years: float | None = None
    height_cm: float | None = None
    weight_kg: float | None = None


class CineReport(Report):
    own_parts = ("function", "long_axis")

    pipeline: str = "cine"
    diagnosis: Diagnosis | None = None
    protocol: ProtocolOpinion | None = None
    narrative_source: str = "built-in"
    llm: LlmOpinion | None = None
    volumes_complete: bool = False
    # Those of `reasons` that say that part of the heart is missing or that a number cannot be right.
    lasting_reasons: list[str] = []
    subject: Subject | None = None
    stack: StackSummary | None = None
    # The two-, three- and four-chamber views. Other long-axis cines are among `series`, each with what it shows.
    long_axis: list[ViewSummary] = []
    valve_plane: ValvePlane | None = None
    strain: StrainSummary | None = None
    wall_motion: WallMotion | None = None
    edited: list[EditedContour] = []
    # The main measurements of the networks' own contours, if those have been edited.
    automatic_measurements: dict[str, float] = {}
    # Kept out of `measurements` when the input has no orientation, since anterior and inferior may be swapped.
    unoriented_segments: dict[str, float] = {}
    curves_ml: dict[str, list[float]] = {}
    ranges: dict[str, RangeCheck] = {}
    # Without the sex or the age there are no ranges, but these are too high for any adult.
    oversized: dict[str, RangeCheck] = {}
    # By measurement, the limits of normal that its margin reaches across.
    crossed_limits: dict[str, list[Literal["lower", "upper"]]] = {}
    # Where the ranges come from, or why there are none.
    ranges_note: str = ""
    # By ventricle. Empty for a child and for numbers that cannot be trusted, which get no adjectives.
    ef_floors: dict[str, Floors] = {}
    comparison: Comparison | None = None

    @classmethod
    def rejected(cls, reason: str) -> Self:
        narrative = "No measurements could be made from this study, for the reason given with this report."
        return cls(status=Status.REJECTED, reasons=[reason], narrative=narrative)

    def with_reasons(self, *more: str) -> Self:
        return self._cautioned(super().with_reasons(*more))

    def signed(self, signature: Signature) -> Self:
        return self._cautioned(super().signed(signature))

    def _cautioned(self, changed: Self) -> Self:
        findings = self.narrative.removeprefix(self.caution).strip()
        return changed.model_copy(update={"narrative": f"{changed.caution} {findings}".strip()})

    def premises(self) -> dict[str, object]:
        views = [(each.view, each.measured) for each in self.long_axis]
        compared = self.comparison and (self.comparison.study_date, self.comparison.earlier)
        changed = self.comparison.called_changes if self.comparison else []
        since = f"It is now compared with the study of {compared[0]:%d %B %Y}." if compared else None
        return super().premises() | {
            "The patient's sex, age, height or weight has changed.": self.subject,
            "The long-axis views have changed.": views,
            since or "It is now compared with no earlier study.": compared,
            "What is called a change since the earlier study is different.": sorted(changed),
        }

    def _unanswerable_reasons(self) -> list[str]:
        # An older result.json does not say which of its reasons make it incomplete.
        return self.reasons if self.is_incomplete and not self.lasting_reasons else self.lasting_reasons

    def ef_grade(self, side: str) -> Function | None:
        key = f"{side}_ef_pct"
        if side not in self.ef_floors or (ef := self.measurements.get(key)) is None:
            return None
        grade, check = grade_of(ef, self.ef_floors[side]), self.ranges.get(key)
        # The range is for one sex and the grades are for both, and the text must not contradict the table.
        is_at_odds = check is not None and grade.is_reduced != (check.verdict is Verdict.LOW)
        return Function.BORDERLINE if is_at_odds and grade in (Function.PRESERVED, Function.MILD) else grade

    def size_verdict(self, key: str) -> Verdict | None:
        """By the indexed value where there is one. Without a range, size gets no adjective."""
        check = self.range_check(f"{key}_m2") or self.range_check(key)
        return check.verdict if check else None

    def range_check(self, key: str) -> RangeCheck | None:
        return self.ranges.get(key) or self.oversized.get(key)

    @property
    def segments(self) -> dict[str, float]:
        """Holds the values of the AHA segments, oriented or not."""
        return self.unoriented_segments or self.measurements

    @property
    def is_incomplete(self) -> bool:
        return bool(self.measurements) and not (self.volumes_complete or self.partial)

    @property
    def verdict(self) -> str:
        if self.signature and self.status is Status.REVIEW:
            return "SIGNED, INCOMPLETE" if self.is_incomplete else "SIGNED, IMPLAUSIBLE"
        return super().verdict

    @property
    def caution(self) -> str:
        """The sentence that a narrative opens with."""
        if self.is_incomplete:
            return SIGNED_INCOMPLETE_CAUTION if self.signature else INCOMPLETE_CAUTION
        if self.status is Status.REVIEW:
            return SIGNED_IMPOSSIBLE_CAUTION if self.signature else REVIEW_CAUTION
        return ""

    @property
    def agreed_pattern(self) -> Pattern | None:
        """The label that a report may commit to: the classifier's, unless the protocol says otherwise."""
        if self.diagnosis is None or self.protocol is None:
            return None
        is_agreed = self.diagnosis.label is self.protocol.label and not self._belies(self.diagnosis.label)
        return self.diagnosis.label if is_agreed else Pattern.INDETERMINATE

    def _belies(self, pattern: Pattern) -> bool:
        """Neither opinion knows the patient's sex or the site's ranges, so both may go against the report's words."""
        lv, rv = (self.size_verdict(f"{side}_edv_ml") for side in ("lv", "rv"))
        if pattern is Pattern.DCM:
            return lv not in (None, Verdict.HIGH)
        grades = [grade for side in ("lv", "rv") if (grade := self.ef_grade(side))]
        if pattern is Pattern.NOR and grades:
            return Verdict.HIGH in (lv, rv) or any(grade.is_reduced for grade in grades)
        return pattern is Pattern.RV and rv is Verdict.NORMAL and self.ef_grade("rv") is Function.PRESERVED

    @property
    def opinions_differ(self) -> bool:
        labels = {opinion.label for opinion in (self.diagnosis, self.protocol) if opinion}
        return len(labels - {Pattern.INDETERMINATE}) > 1
