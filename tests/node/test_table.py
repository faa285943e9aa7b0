"""summary.csv and the dashboard's CSV."""

from datetime import UTC, date, datetime

import pytest

from config.settings import Settings
from db.models import MeasuredValue, ResultVersion, Study
from dicom_io.identity import Identity
from node.exams.registry import all_exams
from node.exams.table import CASE, STUDY, Table
from node.web.export import row_of
from pipeline.angio.result import AngioReport
from pipeline.cine.patterns import Pattern
from pipeline.mr.report import MrReport
from pipeline.report.model import Signature
from pipeline.scar.summary import Scar
from tests.support import studies
from tests.support.hearts import result_for

ANALYSES = all_exams(Settings(data_dir="unused"))
SUMMARY, DASHBOARD = Table(ANALYSES, CASE), Table(ANALYSES, STUDY)
CINE = ANALYSES["cine"]


@pytest.fixture(scope="module")
def result(models):
    return MrReport(**dict(result_for("DCM", models)))


def test_both_tables_share_their_columns_and_keep_those_of_the_first_release():
    assert list(SUMMARY.columns)[len(CASE) :] == list(DASHBOARD.columns)[len(STUDY) :]
    both = {"status", "reasons", *CINE.catalogue}
    assert both | {"case", "diagnosis", "protocol", "narrative", "notice"} <= set(SUMMARY.columns)
    released = "patient_name patient_id accession_number study_date version marked_wrong_by bundle volumes_complete"
    assert both | set(released.split()) <= set(DASHBOARD.columns)


def test_the_dictionary_explains_every_column_and_no_value_lacks_one(result):
    dictionary = {entry["column"]: entry for entry in SUMMARY.dictionary()}
    assert list(dictionary) == list(SUMMARY.row(CINE, result, None, {}, {}))
    assert all(entry["meaning"] for entry in dictionary.values())
    assert dictionary["lv_edv_ml_low"]["unit"] == "mL"
    assert {*CINE.presentation.labels(result), *(f"{key}_high" for key in result.margins)} <= set(dictionary)


def test_a_row_holds_the_study_the_margins_and_the_pattern_that_is_put_forward(result):
    identity = Identity.of(studies.phantom(StudyDate="20260102", Manufacturer="Maker", ManufacturerModelName="M1")[0])
    torn = result.model_copy(update={"protocol": result.protocol.model_copy(update={"label": Pattern.MINF})})
    row = SUMMARY.row(CINE, torn, identity, {"case": "a"}, {})
    assert (row["lv_ef_pct_low"], row["lv_ef_pct_high"]) == result.margins["lv_ef_pct"]
    wanted = {
        "pattern": "indeterminate",
        "diagnosis": "DCM",
        "study_date": date(2026, 1, 2),
        "scanner": "Maker M1",
        "age_years": 56,
        "height_cm": 176,
        "es_phase": result.stack.es_phase,
        "volumes_complete": True,
    }
    assert {name: row[name] for name in wanted} == wanted
    refused = SUMMARY.row(ANALYSES["angio"], AngioReport.rejected("No run."), None, {"case": "b"}, {})
    assert (refused["status"], refused["reasons"], refused["volumes_complete"]) == ("rejected", "No run.", None)


def test_an_unoriented_result_gives_only_the_segments_that_a_mirror_leaves_in_place(result):
    thickness = {f"segment_{number:02d}_ed_mm": float(number) for number in range(1, 17)}
    unoriented = result.model_copy(update={"measurements": {}, "unoriented_segments": thickness})
    row = SUMMARY.row(CINE, unoriented, None, {}, {})
    assert {name: value for name, value in row.items() if name.endswith("_ed_mm") and value} == {
        **{"basal_septal_ed_mm": 2.5, "basal_lateral_ed_mm": 5.5, "mid_septal_ed_mm": 8.5, "mid_lateral_ed_mm": 11.5},
        **{"segment_14_ed_mm": 14, "segment_16_ed_mm": 16},
    }


@pytest.mark.parametrize(
    ("scar", "share", "expected"),
    [
        (Scar(), 12.0, ("candidate", 12.0)),
        (Scar(), 0.0, ("candidate", None)),
        (Scar(candidate=False, confirmed="none"), 0.0, ("none", None)),
    ],
)
def test_scar_is_a_candidate_until_it_is_signed_and_no_candidate_is_no_zero(result, scar, share, expected):
    row = SUMMARY.row(CINE, result.model_copy(update={"scar": scar, "measurements": {"scar_pct": share}}), None, {}, {})
    assert (row["scar_verdict"], row["candidate_scar_pct"], row["scar_method"]) == (*expected, "network")


def test_the_dashboard_takes_values_from_the_database_and_lets_a_mark_overrule(result):
    signed = result.signed(Signature(reader="ann", at=datetime.now(UTC), conclusion="Dilated."))
    version = ResultVersion(
        study=Study(uid="1.2", scanner="Maker"),
        status="ok",
        marked_wrong_by="bo",
        document=signed.model_dump(mode="json"),
        identity={},
        measurements=[MeasuredValue(key="lv_ef_pct", value=12.5)],
    )
    row = row_of(DASHBOARD, CINE, version, None)
    assert [row[name] for name in ("status", "lv_ef_pct", "rv_ef_pct", "signed_by", "conclusion", "study_uid")] == [
        *("wrong", 12.5, None, "ann", "Dilated.", "1.2")
    ]
