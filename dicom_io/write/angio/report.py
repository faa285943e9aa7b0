"""The SR of an angiographic study: a summary, and a group for each candidate and each mark that is not measurable."""

from collections.abc import Sequence
from typing import Any

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.coding import Code

from dicom_io.write.angio import SERIES_OFFSET
from dicom_io.write.publication import SrTitle
from dicom_io.write.structured_report import (
    CONTAINS,
    Group,
    concept,
    group,
    number,
    ours,
    statement,
    structured_report,
    verdict_statements,
)
from dicom_io.write.writer import Output, Writer
from pipeline.angio.result import AngioReport, CalibrationKind, Mark, RunResult
from pipeline.angio.segments import BY_NUMBER
from pipeline.catalogue import PRIVATE_SCHEME, Concept, Measurement, Unit

CORONARY_ANGIOGRAPHY = Code("33367005", "SCT", "Coronary Arteriography")
CANDIDATE = ours("CANDIDATE", "Candidate for stenosis")
SYNTAX_SEGMENT = ours("SYNTAX", "SYNTAX segment")
UNMEASURABLE = ours("UNMEASURABLE", "Mark that is not measurable")
MEDIAN, MINIMUM = Code("373099004", "SCT", "Median"), Code("255605001", "SCT", "Minimum")
INTERPOLATED = Code("122490", "DCM", "Interpolated Local Reference")
RECONSTRUCTED = Code("122404", "DCM", "Reconstructed")
CALIBRATION_METHOD = Code("122422", "DCM", "Calibration Method")
# CID 3452
NON_ISOCENTRE = Code("122487", "DCM", "Geometric Non-Isocenter")
CALIBRATIONS = {
    CalibrationKind.OBJECT: Code("122488", "DCM", "Calibration Object Used"),
    CalibrationKind.HEIGHT: NON_ISOCENTRE,
    CalibrationKind.GEOMETRY: NON_ISOCENTRE,
    CalibrationKind.ISOCENTRE: Code("122486", "DCM", "Geometric Isocenter"),
}


def _figure(key: str, name: str, unit: Unit, digits: int, code: Concept | None = None) -> Measurement:
    return Measurement(key, name, name, unit, digits, "", code or Concept(PRIVATE_SCHEME, key.upper()[:16]))


LUMEN_DIAMETER = Concept("SCT", "397413000")
STENOSIS = _figure("diameter_stenosis_pct", "Lumen Diameter Stenosis", Unit.PERCENT, 0, Concept("SCT", "408715008"))
# Software that looks for the standard code must find one value, so the ends of the range have codes of their own.
LEAST = _figure("stenosis_least", "Least stenosis on any frame", Unit.PERCENT, 0)
MOST = _figure("stenosis_most", "Most stenosis on any frame", Unit.PERCENT, 0)
FRAMES_MEASURED = _figure("frames_measured", "Frames measured", Unit.RATIO, 0)
MINIMUM_DIAMETER = _figure("minimum_diameter_mm", "Minimum lumen diameter", Unit.MM, 1, LUMEN_DIAMETER)
REFERENCE_DIAMETER = _figure("reference_diameter_mm", "Reference lumen diameter", Unit.MM, 1, LUMEN_DIAMETER)
LENGTH = _figure("length_mm", "Stenotic Lesion Length", Unit.MM, 0, Concept("SCT", "408716009"))
FRAME = _figure("key_frame", "Frame number", Unit.RATIO, 0)
PRIMARY = _figure("primary_angle_deg", "Positioner Primary Angle", Unit.DEGREE, 1, Concept("DCM", "112011"))
SECONDARY = _figure("secondary_angle_deg", "Positioner Secondary Angle", Unit.DEGREE, 1, Concept("DCM", "112012"))
SENSITIVITY = _figure("sensitivity", "Share of lesions that the method found in testing", Unit.PERCENT, 0)


def segment_code(syntax_number: str) -> Code:
    """CID 3014 numbers segments as BARI does, and those numbers are not SYNTAX's."""
    return ours(f"SYNTAX-{syntax_number}", f"{syntax_number}, {BY_NUMBER[syntax_number].name}")


def angio_report(writer: Writer, result: AngioReport, title: SrTitle, evidence: Sequence[Dataset]) -> Output:
    summary = [
        *verdict_statements(writer),
        *(statement(ours("NOTE", "Note"), note) for note in result.notes),
        *(statement(ours("RUN", "Run"), run.sentence) for run in result.runs_in),
    ]
    sensitivity = None if result.sensitivity is None else 100 * result.sensitivity
    marks = [(run, mark) for run in result.runs for mark in run.marks]
    marks.sort(key=lambda each: each[1].found.not_measurable is not None)
    groups = [
        group("Summary", _number(writer, SENSITIVITY, sensitivity), summary),
        *(_mark_group(writer, *each) for each in marks),
    ]
    return structured_report(writer, title, SERIES_OFFSET, CORONARY_ANGIOGRAPHY, groups, evidence)


def _number(writer: Writer, figure: Measurement, value: float | None, **details: Any) -> list[hd.sr.Measurement]:
    """None for a value that is unknown."""
    return [] if value is None else [number(writer, concept(figure), figure, value, **details)]


def _mark_group(writer: Writer, run: RunResult, named: Mark) -> Group:
    mark = named.found
    name = f"{run.name}, {'mark' if mark.not_measurable else 'candidate'} {named.name}"
    several = mark.frames_measured > 1
    least, most = mark.stenosis_range_pct if several and mark.stenosis_range_pct else (None, None)
    median = {"derivation": MEDIAN} if several else {}
    numbers = [
        *_number(writer, STENOSIS, mark.diameter_stenosis_pct, method=INTERPOLATED, **median),
        *_number(writer, LEAST, least),
        *_number(writer, MOST, most),
        *_number(writer, FRAMES_MEASURED, mark.frames_measured or None),
        *_number(writer, MINIMUM_DIAMETER, mark.minimum_diameter_mm, derivation=MINIMUM),
        *_number(writer, REFERENCE_DIAMETER, mark.reference_diameter_mm, derivation=RECONSTRUCTED),
        *_number(writer, LENGTH, mark.length_mm),
        *_number(writer, FRAME, run.key_frame),
        *_number(writer, PRIMARY, run.primary_angle_deg),
        *_number(writer, SECONDARY, run.secondary_angle_deg),
    ]
    words = f"{run.name}, frame {run.key_frame}, {run.projection}, {mark.finding}."
    if mark.sizes:
        words += f" {mark.sizes} {run.scale_sentence}"
    statements: list[Dataset] = [
        statement(UNMEASURABLE if mark.not_measurable else CANDIDATE, words),
        hd.sr.CodeContentItem(SYNTAX_SEGMENT, segment_code(mark.segment), CONTAINS)
        if mark.segment
        else statement(SYNTAX_SEGMENT, "Not identified"),
    ]
    if run.calibration and mark.sizes:
        statements.append(hd.sr.CodeContentItem(CALIBRATION_METHOD, CALIBRATIONS[run.calibration.kind], CONTAINS))
    return group(name, numbers, statements)
