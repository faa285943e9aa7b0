"""An angiogram's `result.json`, and its wording. Nothing here may read as an all-clear."""

from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING

from pydantic import BaseModel

from pipeline.angio.segments import BY_NUMBER, Territory
from pipeline.report.model import Report, Software, Status

# The node's own process reads results, and must not load the networks' libraries to do so.
if TYPE_CHECKING:
    from pipeline.angio.manifest import AngioManifest

# The least diameter stenosis of a candidate.
CANDIDATE_PCT = 30
UNMARKED = "The method reports no candidate. It misses many lesions, so this does not clear the artery."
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


class RunResult(BaseModel):
    name: str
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
            return f"{opening}. {UNMARKED}{to_look_at}"
        count = "1 candidate" if len(self.candidates) == 1 else f"{len(self.candidates)} candidates"
        return f"{opening}: {count} for stenosis ({'; '.join(each.finding for each in self.candidates)}).{to_look_at}"


class AngioReport(Report):
    pipeline: str = "angio"
    runs: list[RunResult] = []
    sensitivity: float | None = None
    false_marks_per_image: float | None = None
    # The cine pipeline's, so that every `result.json` has the same keys.
    diagnosis: None = None
    protocol: None = None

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
            f"Candidates only. {when} the method found {tested.sensitivity:.0%} of lesions, and made "
            f"{tested.false_marks_per_image:.1f} false marks per image. An unmarked artery is not cleared."
        )
        return cls(
            status=Status.REVIEW,
            reasons=[caution],
            notes=[UNVALIDATED],
            narrative=" ".join([caution, *sentences]),
            runs=list(runs),
            sensitivity=tested.sensitivity,
            false_marks_per_image=tested.false_marks_per_image,
            software=software,
        )
