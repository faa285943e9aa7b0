"""The one definition of a table of results, which summary.csv and the dashboard's CSV both follow."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from dicom_io.identity import Identity
from node.exams.exam import Exam, Exams
from pipeline.report.model import Report

# Ends the name of the column beside each measurement's.
AUTOMATIC = "_automatic"


@dataclass(frozen=True)
class Column:
    name: str
    meaning: str
    unit: str = ""


# What a row stands for: an input of `cinenode analyze`, or a study on the node.
CASE = (Column("case", "The name of the case's folder"),)
STUDY = (
    Column("patient_name", "As DICOM writes it, with ^ between its parts"),
    Column("patient_id", "Patient ID"),
    Column("accession_number", "Accession number"),
    Column("version", "The version of the study's result, counting from 1"),
    Column("marked_wrong_by", "The reader who marked the result as wrong"),
)
_BEFORE_LABELS = (
    Column("status", "ok, review, rejected, or wrong when a reader has marked it so"),
    Column("analysis", "The analysis that gave the result"),
    Column("study_uid", "Study Instance UID"),
    Column("study_date", "The date of the study, as YYYY-MM-DD"),
    Column("scanner", "Manufacturer and model"),
    Column("sex", "M, F or O, as recorded, given or corrected"),
    Column("age_years", "On the day of the study. Empty where the recorded age and the dates disagree.", "years"),
    Column("bundle", "The models that were used"),
    Column("software_version", "The version of cinenode that made the result"),
    Column("signed_by", "The reader who signed the result"),
)
_AFTER_MEASUREMENTS = (
    Column("reasons", "Why the status is not ok"),
    Column("notes", "Remarks that call for no review"),
    Column("narrative", "The automatic findings"),
    Column("conclusion", "What the reader who signed wrote"),
    Column("notice", "The research notice"),
)


class Table:
    """Every row has the columns of every analysis, and leaves empty those that do not apply to it."""

    def __init__(self, exams: Exams, first: Sequence[Column]) -> None:
        labels = [Column(*column) for each in exams.values() for column in each.presentation.label_columns]
        measured = [column for each in exams.values() for column in _measurement_columns(each)]
        every = (*first, *_BEFORE_LABELS, *labels, *measured, *_AFTER_MEASUREMENTS)
        self.columns = {column.name: column for column in every}

    def row(
        self,
        exam: Exam,
        result: Report,
        identity: Identity | None,
        first: Mapping[str, object],
        automatic: Mapping[str, float],
    ) -> dict[str, object]:
        """`first` holds the values of the table's first columns, and overrules any other.

        `automatic` holds the measurements as they were before anyone changed anything, where that is known.
        """
        cells: dict[str, object] = {
            "status": result.status,
            "analysis": exam.name,
            "bundle": result.software.bundle,
            "software_version": result.software.version,
            **result.measurements,
            **{key + AUTOMATIC: automatic.get(key) for key in result.measurements},
            "reasons": " ".join(result.reasons),
            "notes": " ".join(result.notes),
            "narrative": result.narrative,
            "notice": result.notice,
        }
        if identity:
            age = None if identity.age_years is None else round(identity.age_years, 2)
            cells |= {"study_uid": identity.study_uid, "study_date": identity.study_date, "scanner": identity.scanner}
            cells |= {"sex": identity.sex, "age_years": age}
        if result.signature:
            cells |= {"signed_by": result.signature.reader, "conclusion": result.signature.conclusion}
        for key, (low, high) in result.margins.items():
            cells |= {f"{key}_low": low, f"{key}_high": high}
        cells |= {name: value for name, value in exam.presentation.labels(result).items() if value is not None}
        cells |= first
        return {name: cells.get(name) for name in self.columns}

    def dictionary(self) -> list[dict[str, object]]:
        return [{"column": each.name, "unit": each.unit, "meaning": each.meaning} for each in self.columns.values()]


def _measurement_columns(exam: Exam) -> Iterator[Column]:
    with_margins = exam.presentation.keys_with_margins()
    for key, definition in exam.catalogue.items():
        unit = definition.unit.symbol
        yield Column(key, f"{definition.name}: {definition.formula}", unit)
        yield Column(key + AUTOMATIC, f"{definition.short} before any correction, if the row has a {key}", unit)
        if key in with_margins:
            for end in ("low", "high"):
                meaning = f"The {end} end of the range in which an expert's {definition.short} falls nine times in ten"
                yield Column(f"{key}_{end}", meaning, unit)
