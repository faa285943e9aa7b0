"""A cine report's sections, and what goes with each thing that a reader leaves out."""

import re
from datetime import UTC, date, datetime

import pytest

from pipeline.cine.follow_up import compared_with
from pipeline.cine.interpret import Person
from pipeline.cine.leaving_out import KEYS, MEASUREMENTS
from pipeline.cine.long_axis.summary import ViewSummary
from pipeline.cine.measurement.catalogue import CATALOGUE, INDEXED
from pipeline.cine.patterns import Pattern
from pipeline.cine.quality.checks import Quality
from pipeline.cine.reasoning.contradictions import contradictions
from pipeline.cine.reasoning.narrative import NO_PATTERN, write_narrative
from pipeline.cine.result import RangeCheck, Verdict
from pipeline.cine.sections import worded
from pipeline.cine.strain.summary import StrainSummary
from pipeline.report.model import Signature
from tests.support.hearts import result_for

SIGNATURE = Signature(reader="ann", at=datetime(2026, 3, 4, tzinfo=UTC), conclusion="Mine.")
OF_THE_VIEWS = {"lv_gls_pct": -15.0, "lv_gls_2ch_pct": -10.0, "lv_gls_4ch_pct": -20.0, "lv_length_ed_mm": 90.0}
OF_THE_VIEWS |= {"mapse_mm": 11.0, "mapse_2ch_mm": 8.0, "mapse_4ch_mm": 14.0, "lv_biplane_ef_pct": 30.5}
OF_THE_VIEWS |= {"la_volume_ml": 80.0, "la_area_4ch_cm2": 22.0, "la_area_2ch_cm2": 20.0, "tapse_mm": 18.0}


@pytest.fixture(scope="module")
def whole(models):
    result = result_for("DCM", models)
    result.measurements |= OF_THE_VIEWS | {"lv_gcs_pct": -9.0, "lv_grs_pct": 94.3, "lv_ef_pct": 32.5}
    result.long_axis = [ViewSummary(view=view, series=6, ed_phase=1, es_phase=4) for view in ("2ch", "4ch")]
    result.strain = StrainSummary(slices=[3], circumferential_pct=[0, -9], radial_pct=[0, 94.3])
    return compared_with(worded(result), result_for("NOR", models), date(2025, 1, 2))


def said(report):
    return {each.key: each.text for section in report.sections for each in section.findings}


def test_the_sections_are_short_sentences_in_whole_numbers(whole):
    assert [each.key for each in whole.sections] == [
        *("technique", "lv", "rv", "atria", "strain", "long_axis", "comparison", "other", "pattern")
    ]
    assert said(whole)["lv_function"] == "LV systolic function is moderately reduced (LVEF 33%)."
    assert said(whole)["acquisition"] == "Cine MRI in 12 short-axis slices, and in the two- and four-chamber views."
    assert not re.search(r"\d\.\d", " ".join(said(whole).values()))
    assert said(whole).keys() <= KEYS


def test_every_measurement_of_the_heart_goes_with_some_finding():
    covered = {key for keys in MEASUREMENTS.values() for key in keys}
    covered |= {INDEXED[key] for key in covered if key in INDEXED}
    assert CATALOGUE.keys() - covered == {"bsa_m2", "bmi_kg_m2", "heart_rate_bpm"}


def test_whatever_is_left_out_is_said_nowhere_and_the_whole_is_untouched(whole):
    before = whole.model_dump_json()
    for key, text in said(whole).items():
        rest = whole.leaving_out([key])
        assert key not in said(rest)
        assert text not in rest.narrative
        assert not any(f'"{name}"' in rest.model_dump_json() for name in MEASUREMENTS.get(key, ()) if key[:4] != "view")
    assert whole.model_dump_json() == before


def test_the_pattern_and_the_radial_strain_leave_no_trace_and_take_no_grade_with_them(whole):
    rest = whole.leaving_out(whole.left_out_at_first)
    text = rest.model_dump_json(exclude={"left_out"})
    assert not any(word in text for word in ("94.3", "lv_grs", "Radial", "radial strain", "DCM", "losest"))
    assert said(rest) == {
        key: text for key, text in said(whole).items() if key not in ("radial_strain", "closest_pattern")
    }


def test_the_rv_takes_its_ratios_curve_comparison_and_the_pattern(whole):
    rest = whole.model_copy(update={"curves_ml": {"lv": [1.0], "rv": [2.0]}}).leaving_out(["rv"])
    assert not re.findall(
        r".{40}(?:RV|\brv|_rv_|tapse|ef_difference).{40}", rest.model_dump_json(exclude={"left_out", "ef_floors"})
    )
    assert (rest.diagnosis, rest.measurements["lv_ef_pct"]) == (None, 32.5)
    assert "LVEF has fallen" in said(rest)["change"]


def test_the_means_follow_the_views_that_stay(whole):
    rest = whole.leaving_out(["view_2ch"])
    assert {key: rest.measurements[key] for key in OF_THE_VIEWS if key in rest.measurements} == {
        **{"lv_gls_pct": -20, "lv_gls_4ch_pct": -20, "mapse_mm": 14, "mapse_4ch_mm": 14},
        **{"la_area_4ch_cm2": 22, "tapse_mm": 18},
    }
    assert said(rest)["longitudinal_strain"] == "Global longitudinal strain is -20%."
    assert "two-" not in rest.narrative


def test_a_comment_outlasts_its_section(whole):
    rest = whole.leaving_out(["rv"]).with_comments({"rv": "Not assessable."}, {})
    (section,) = (each for each in rest.sections if each.key == "rv")
    assert (section.title, section.findings, section.comment) == ("Right ventricle", [], "Not assessable.")
    assert "assessable" not in rest.narrative


def test_the_start_of_an_impression_has_no_numbers_and_nothing_that_is_left_out(whole, models):
    assert whole.impression_start.startswith("The LV is dilated, with moderately reduced systolic function.")
    assert not re.search(r"\d", whole.impression_start)
    assert "RV" not in whole.leaving_out(["rv"]).impression_start
    assert result_for("NOR", models, Person("M", 9)).impression_start == ""


def test_a_dilated_ventricle_never_stands_beside_no_abnormal_pattern(models):
    result = result_for("NOR", models)
    assert NO_PATTERN in result.narrative
    result.ranges["rv_edv_ml_m2"] = RangeCheck(low=40, high=50, verdict=Verdict.HIGH)
    assert "The right ventricle is dilated" in write_narrative(result)
    assert NO_PATTERN not in write_narrative(result)
    assert result.agreed_pattern is Pattern.INDETERMINATE


def test_signing_clears_a_doubt_and_never_a_fact_about_the_images(models):
    fact = "The slices are 17.7 mm apart."
    result = result_for("NOR", models, quality=Quality(("Look at slice 2.",)).with_limitations(fact))
    as_once_stored = result.model_copy(update={"sections": [], "limitations": [], "ef_floors": {}})
    for each in (result, as_once_stored.with_sections()):
        signed = each.leaving_out([]).signed(SIGNATURE)
        assert (signed.verdict, signed.cleared_reasons, signed.limitations) == ("SIGNED", ["Look at slice 2."], [fact])
        assert said(signed) == said(result)


@pytest.mark.parametrize(
    ("typed", "quoted"),
    [
        ("Follow up in 6 months. LVEF 25.5%.", "LVEF 25.5%"),
        ("The ejection fraction is severely reduced at 25 %", "ejection fraction is severely reduced at 25 %"),
        ("lvef: 55-60%", "lvef: 55-60%"),
        ("EF 32%, GLS −22%", "GLS -22%"),
        ("LVEF has fallen from 60% to 45%", "LVEF has fallen from 60% to 45%"),
        ("LVEF 45% (previously 60%)", "LVEF 45%"),
        ("LVEF >35%", "LVEF >35%"),
        ("LVEF45", "LVEF45"),
        ("TAPSE 18 mm and MAPSE 4,5 mm", "MAPSE 4,5 mm"),
        *(
            (fine, None)
            for fine in (
                *("LVEF 32.5%", "LVEF 33%", "EF 30–35%", "LVEF <35%", "LVEF about 30%", "GLS 15%", "LA volume 80 ml"),
                *(
                    "Previous LVEF 60%",
                    "LVEF 60% on echo in 2020",
                    "LVEF has fallen by 27 points",
                    "Low EF for 6 months",
                ),
                *("LVEF has fallen from 60% to 33%", "Repeat if LVEF <20%", "Mass of 12 mm at the apex", "Chief 12"),
            )
        ),
    ],
)
def test_a_typed_number_that_contradicts_its_measurement_is_pointed_out(typed, quoted, whole):
    found = [re.search("“(.*)”", each)[1] for each in contradictions(typed, whole, CATALOGUE)]
    assert found == ([quoted] if quoted else [])
