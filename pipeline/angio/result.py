"""An angiogram's `result.json`, and its wording. Nothing here may read as an all-clear."""

from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple, Self

from pydantic import BaseModel, model_validator

from pipeline.angio.segments import BY_NUMBER, Territory
from pipeline.report.model import Finding, Report, Section, Software, Status

# The node's own process reads results, and must not load the networks' libraries to do so.
if TYPE_CHECKING:
    from pipeline.angio.manifest import AngioManifest

CORONARIES = "coronaries"
# The least diameter stenosis of a candidate.
CANDIDATE_PCT = 30
ONLY_CANDIDATES = "Candidates only."
UNMARKED = "The method reports no candidate. It misses many lesions, so this does not clear the artery."
NONE_ACCEPTED = "This report holds no candidate. The method misses many lesions, so this does not clear the artery."
UNVALIDATED = (
    "Each percentage is measured in one projection, and none has been compared with a clinical grade. "
    "An occluded vessel may go unmarked."
)
UNCALIBRATED = "Sizes are in pixels, because the image has no calibration that holds at the heart."


class CalibrationKind(StrEnum):
    OBJECT = "object"
    HEIGHT = "height"
    GEOMETRY = "geometry"
    ISOCENTRE = "isocentre"


class Calibration(BaseModel):
    kind: CalibrationKind
    pixel_mm: float

    @property
    def sentence(self) -> str:
        source = {
            CalibrationKind.OBJECT: "the header's calibration on an object of known size",
            CalibrationKind.HEIGHT: "the header's calibration for the heart's height above the table",
            CalibrationKind.GEOMETRY: "the header's spacing, which is corrected for magnification",
            CalibrationKind.ISOCENTRE: "the beam's geometry, and hold if the vessel lies at the isocentre",
        }[self.kind]
        return f"Millimetres come from {source} ({self.pixel_mm:.3f} mm a pixel)."

    def mm(self, pixels: float | None) -> float | None:
        return None if pixels is None else round(pixels * self.pixel_mm, 2)


class Candidate(BaseModel):
    """Places are on the key frame, in the input's pixels. Older results have only the first two fields."""

    # A SYNTAX number, or None if it lies on no named segment.
    segment: str | None
    # Left, top, width and height.
    box: tuple[int, int, int, int]
    # The median of the frames on which it is measurable, and the least and the most of them.
    diameter_stenosis_pct: int | None = None
    stenosis_range_pct: tuple[int, int] | None = None
    frames_measured: int = 0
    # Why it has no figures.
    not_measurable: str | None = None
    # x and y.
    narrowest_point: tuple[float, float] | None = None
    minimum_diameter_px: float | None = None
    reference_diameter_px: float | None = None
    length_px: float | None = None
    minimum_diameter_mm: float | None = None
    reference_diameter_mm: float | None = None
    length_mm: float | None = None
    accepted: bool = False
    # The one in its name, once others may have been left out. Until then, its place in its list says that.
    number: int | None = None

    def calibrated(self, calibration: Calibration) -> "Candidate":
        sizes = {
            "minimum_diameter_mm": calibration.mm(self.minimum_diameter_px),
            "reference_diameter_mm": calibration.mm(self.reference_diameter_px),
            "length_mm": calibration.mm(self.length_px),
        }
        return self.model_copy(update=sizes)

    @property
    def point(self) -> tuple[float, float]:
        left, top, width, height = self.box
        return self.narrowest_point or (left + width / 2, top + height / 2)

    @property
    def place(self) -> str:
        return f"segment {self.segment}, {BY_NUMBER[self.segment].name}" if self.segment else "segment not identified"

    @property
    def finding(self) -> str:
        if self.not_measurable:
            return f"{self.place}: not measurable, as {self.not_measurable}"
        if self.stenosis_range_pct is None:
            return f"{self.place}: not measured"
        low, high = self.stenosis_range_pct
        spread = f"{low} to {high}% on {self.frames_measured} frames" if self.frames_measured > 1 else "on one frame"
        return f"{self.place}: {self.diameter_stenosis_pct}% of the diameter, {spread}"

    @property
    def sizes(self) -> str:
        if self.length_px is None:
            return ""
        minimum, reference, length, unit = (
            self.minimum_diameter_px,
            self.reference_diameter_px,
            self.length_px,
            "pixels",
        )
        if self.length_mm is not None:
            minimum, reference, length, unit = (
                self.minimum_diameter_mm,
                self.reference_diameter_mm,
                self.length_mm,
                "mm",
            )
        return f"Lumen {minimum:.1f} {unit}, reference {reference:.1f} {unit}, length {length:.0f} {unit}."


class Vessel(BaseModel):
    """A named segment, on the key frame."""

    segment: str
    length_px: int
    # Of that length.
    measurable_pct: int
    median_diameter_px: float | None
    median_diameter_mm: float | None = None

    def calibrated(self, calibration: Calibration) -> "Vessel":
        return self.model_copy(update={"median_diameter_mm": calibration.mm(self.median_diameter_px)})

    @property
    def finding(self) -> str:
        if self.median_diameter_px is None:
            return "not measurable"
        width = f"{self.median_diameter_mm:.1f} mm" if self.median_diameter_mm else f"{self.median_diameter_px} pixels"
        return f"{width} wide, {self.measurable_pct}% measurable"


class Mark(NamedTuple):
    """What a reader accepts or rejects: a candidate, or a mark that is not measurable."""

    key: str
    name: str
    number: int
    found: Candidate

    @property
    def sentence(self) -> str:
        what = "Mark" if self.found.not_measurable else "Candidate"
        return f"{what} {self.name}, {self.found.finding}. {self.found.sizes}".strip()


class RunResult(BaseModel):
    name: str
    # The one in its keys. A run keeps it when others arrive before it, so that a reader's choices stay with it.
    number: int = 0
    frames: int
    skipped: str | None = None
    # Frames count from 1.
    key_frame: int | None = None
    measured_frames: list[int] = []
    primary_angle_deg: float | None = None
    secondary_angle_deg: float | None = None
    calibration: Calibration | None = None
    view: Territory | None = None
    segments: list[str] = []
    vessels: list[Vessel] = []
    # Tightest first.
    candidates: list[Candidate] = []
    # The networks' marks that are not measurable, measure too little, or do not persist across frames.
    other_marks: list[Candidate] = []
    # A reader has left out the whole run, so that only its name is here; or some of what the method marked on it.
    left_out: bool = False
    marks_left_out: bool = False

    @property
    def key(self) -> str:
        return f"run_{self.number}"

    @property
    def marks(self) -> list[Mark]:
        """The candidates come first. A mark that measures too little is none of these."""
        return [*self._named("candidate", "C", self.candidates), *self._named("mark", "M", self.unmeasurable)]

    def _named(self, kind: str, letter: str, found: Sequence[Candidate]) -> Iterator[Mark]:
        for place, each in enumerate(found, start=1):
            number = each.number or place
            yield Mark(f"{kind}_{self.number}_{number}", f"{letter}{number}", number, each)

    def holding(self, marks: Sequence[Mark]) -> Self:
        """With these, and no other marks."""
        found = [each.found.model_copy(update={"number": each.number}) for each in marks]
        return self.model_copy(
            update={
                "candidates": [each for each in found if not each.not_measurable],
                "other_marks": [each for each in found if each.not_measurable],
                "marks_left_out": self.marks_left_out or len(found) < len(self.candidates + self.other_marks),
            }
        )

    @property
    def unmarked(self) -> str:
        return NONE_ACCEPTED if self.marks_left_out else UNMARKED

    @property
    def section(self) -> Section:
        frame = f"Frame {self.key_frame} of {self.frames} ({self.projection})."
        opening = f"It was skipped. {self.skipped}" if self.skipped else frame
        if not (self.skipped or self.candidates):
            opening += f" {self.unmarked}"
        findings = [Finding(key=each.key, text=each.sentence) for each in self.marks]
        findings.insert(0, Finding(key=f"frame_{self.number}", text=opening))
        return Section(key=self.key, part=CORONARIES, title=self.name, findings=findings)

    @property
    def unmeasurable(self) -> list[Candidate]:
        return [mark for mark in self.other_marks if mark.not_measurable]

    @property
    def set_aside(self) -> list[Candidate]:
        return [mark for mark in self.other_marks if not mark.not_measurable]

    @property
    def scale_sentence(self) -> str:
        return self.calibration.sentence if self.calibration else UNCALIBRATED

    @property
    def projection(self) -> str:
        """PS3.3 C.8.7.5.1.2: positive angles are left anterior oblique, and cranial."""
        angles = ((self.primary_angle_deg, "LAO", "RAO"), (self.secondary_angle_deg, "cranial", "caudal"))
        known = [
            f"{plus if angle >= 0 else minus} {abs(angle):.0f}" for angle, plus, minus in angles if angle is not None
        ]
        return ", ".join(known) or "projection not recorded"

    @property
    def sentence(self) -> str:
        if self.skipped:
            return f"{self.name} was skipped. {self.skipped}"
        opening = f"{self.name}, frame {self.key_frame} of {self.frames} ({self.projection})"
        to_look_at = "".join(f" Judge a mark by eye ({mark.finding})." for mark in self.unmeasurable)
        if not self.candidates:
            return f"{opening}. {self.unmarked}{to_look_at}"
        count = "1 candidate" if len(self.candidates) == 1 else f"{len(self.candidates)} candidates"
        return f"{opening}: {count} for stenosis ({'; '.join(each.finding for each in self.candidates)}).{to_look_at}"


class AngioReport(Report):
    own_parts = (CORONARIES,)

    pipeline: str = "angio"
    runs: list[RunResult] = []
    sensitivity: float | None = None
    false_marks_per_image: float | None = None
    # The cine pipeline's, so that every `result.json` has the same keys.
    diagnosis: None = None
    protocol: None = None

    @model_validator(mode="after")
    def _number_runs(self) -> Self:
        """Older results have no numbers."""
        for place, run in enumerate(self.runs, start=1):
            run.number = run.number or place
        return self

    @property
    def runs_in(self) -> list[RunResult]:
        return [run for run in self.runs if not run.left_out]

    def with_runs(self, runs: list[RunResult]) -> Self:
        """And with all that is said of them."""
        said = (*self.reasons, *self.cleared_reasons, *self.limitations)
        caution = [each for each in said if each.startswith(ONLY_CANDIDATES)][:1]
        # An earlier release let a signature clear it.
        cleared = [each for each in self.cleared_reasons if each not in caution]
        report = self.model_copy(update={"runs": runs, "limitations": caution, "cleared_reasons": cleared})
        report.narrative = " ".join([*caution, *(run.sentence for run in report.runs_in)])
        for run in report.runs_in:
            report = report.with_section(run.section)
        return report

    def with_sections(self) -> Self:
        return self if self.sections or self.status is Status.REJECTED else self.with_runs(self.runs)

    def lasting_keys(self) -> Collection[str]:
        """No run ever gets another's number, so a rejection outlasts the arrival of more runs."""
        return [*super().lasting_keys(), *(self.left_out or ())]

    def undecided(self, left_out: Collection[str]) -> list[str]:
        return [
            f"Accept or reject {mark.name} of {run.name}."
            for run in self.runs
            for mark in run.marks
            if not (mark.found.accepted or mark.key in left_out or run.key in left_out)
        ]

    @property
    def impression_start(self) -> str:
        """Where nothing is accepted it is empty, since only a reader may clear an artery."""
        segments = (mark.found.segment for run in self.runs for mark in run.marks if mark.found.accepted)
        places = dict.fromkeys(BY_NUMBER[each].name if each else "segment not identified" for each in segments)
        return f"Stenosis: {'; '.join(places)}." if places else ""

    def _without(self, keys: Collection[str]) -> Self:
        """Whatever mark a reader has not accepted is left out too."""
        return self.with_runs(
            [
                RunResult(name=run.name, number=run.number, frames=run.frames, left_out=True)
                if run.key in keys
                else run.holding([each for each in run.marks if each.found.accepted and each.key not in keys])
                for run in self.runs
            ]
        )

    @classmethod
    def of(cls, runs: Sequence[RunResult], manifest: "AngioManifest", backend: str) -> "AngioReport":
        """A result that is not rejected always needs review."""
        software = Software(bundle=manifest.identity, backend=backend)
        sentences = [run.sentence for run in runs]
        if all(run.skipped for run in runs):
            reasons = [str(runs[0].skipped)] if len(runs) == 1 else ["No run could be analysed.", *sentences]
            return cls(
                status=Status.REJECTED, reasons=reasons, narrative=" ".join(reasons), runs=list(runs), software=software
            )
        tested = manifest.candidates or manifest
        when = "In testing" if manifest.candidates else f"In testing, before the {CANDIDATE_PCT}% rule drops some,"
        caution = (
            f"{ONLY_CANDIDATES} {when} the method found {tested.sensitivity:.0%} of lesions, and made "
            f"{tested.false_marks_per_image:.1f} false marks per image. An unmarked artery is not cleared."
        )
        report = cls(
            status=Status.REVIEW,
            reasons=[caution],
            notes=[UNVALIDATED],
            runs=list(runs),
            sensitivity=tested.sensitivity,
            false_marks_per_image=tested.false_marks_per_image,
            software=software,
        )
        return report.with_runs(report.runs)
