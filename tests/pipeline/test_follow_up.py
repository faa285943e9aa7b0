"""What a report says has changed since the patient's last study."""

from dataclasses import asdict
from datetime import date

import pytest

from config.settings import Change
from pipeline.cine import wording
from pipeline.cine.follow_up import (
    USUAL,
    Thresholds,
    compared_again,
    compared_with,
    comparison_note,
    uncompared,
    urgent_fall,
)
from pipeline.cine.result import CineReport

THEN = date(2020, 2, 3)
HEART = {"lv_ef_pct": 59.5, "lv_edv_ml": 140.0, "lv_mass_g": 100.0, "lv_gls_pct": -20.0}


def heart(**values):
    values = HEART | values
    margins = {key: (value - 8, value + 8) for key, value in values.items() if key != "lv_gls_pct"}
    return CineReport(status="ok", reasons=[], measurements=values, margins=margins, volumes_complete=True)


def followed(thresholds=USUAL, **values):
    return compared_with(heart(**values), heart(), THEN, thresholds)


def test_a_fall_in_lvef_that_lies_within_the_margins_is_a_change():
    result = followed(lv_ef_pct=45.1)
    assert (result.comparison.changed, result.comparison.beyond_margins) == (["lv_ef_pct"], [])
    assert comparison_note(result) == (
        "Since the study of 03 February 2020, LVEF has fallen from 60% to 45%. "
        "A change is at least 10 points of EF, or 15% of a volume, the mass or GLS."
    )
    assert [(each.key, each.sentences) for each in result.sections] == [("comparison", [comparison_note(result)])]
    assert wording.remarks(result) == []
    assert uncompared(result) == heart(lv_ef_pct=45.1)


@pytest.mark.parametrize(
    ("key", "short_of", "reaching", "words"),
    [
        ("lv_ef_pct", 49.6, 49.5, "LVEF has fallen"),
        ("lv_ef_pct", 69.4, 69.5, "LVEF has risen"),
        ("lv_edv_ml", 160.9, 161.0, "LVEDV has risen from 140 mL to 161 mL"),
        ("lv_mass_g", 85.1, 85.0, "LV mass has fallen from 100 g to 85 g"),
        ("lv_gls_pct", -17.1, -17.0, "GLS has weakened from -20% to -17%"),
    ],
)
def test_a_difference_is_a_change_from_its_threshold_on(key, short_of, reaching, words):
    steady, moved = followed(**{key: short_of}), followed(**{key: reaching})
    assert (steady.comparison.changed, moved.comparison.changed) == ([], [key])
    assert comparison_note(steady).startswith("No difference from the study of 03 February 2020 reaches")
    assert words in comparison_note(moved)


def test_a_site_s_own_thresholds_judge_and_are_printed():
    assert Change().model_dump() == asdict(USUAL)
    result = followed(Thresholds(ef_points=5, volume_pct=30), lv_ef_pct=54.0, lv_edv_ml=175.0)
    assert result.comparison.changed == ["lv_ef_pct"]
    assert comparison_note(result).endswith("5 points of EF, or 30% of a volume, or 15% of the mass or GLS.")


@pytest.mark.parametrize(
    ("before", "now", "urgent"), [(59.5, 45.1, 1), (59.9, 49.9, 1), (65, 50, 0), (54, 45, 0), (30, 45, 0)]
)
def test_only_a_fall_of_ten_points_to_under_fifty_is_urgent(before, now, urgent):
    said = urgent_fall(compared_with(heart(lv_ef_pct=now), heart(lv_ef_pct=before), THEN), USUAL)
    assert said == (f"LVEF has fallen from {before}% to {now}% since 03 February 2020." if urgent else None)


def test_numbers_that_cannot_be_right_are_not_judged():
    result = compared_with(heart(lv_ef_pct=2.0).model_copy(update={"margins": {}}), heart(), THEN)
    assert (result.comparison.changed, urgent_fall(result, USUAL)) == ([], None)
    assert "None is judged" in comparison_note(result)


def test_a_measurement_that_has_gone_leaves_the_comparison_too():
    result = followed(lv_gls_pct=-10.0)
    del result.measurements["lv_gls_pct"]
    assert "gls" not in compared_again(result).model_dump_json().lower()


def test_a_comparison_that_was_stored_before_there_were_thresholds_reads_as_it_did():
    stored = {"study_date": "2020-02-03", "earlier": HEART, "changes": {"lv_ef_pct": -24.4}, "same_bundle": True}
    old = CineReport.model_validate(heart().model_dump() | {"comparison": stored | {"beyond_margins": ["lv_ef_pct"]}})
    words = "Since the study of 03 February 2020, LVEF has fallen, beyond the margins."
    assert (comparison_note(old), wording.remarks(old), compared_again(old)) == (words, [words], old)
    assert old.comparison.called_changes == ["lv_ef_pct"]


def test_a_comparison_is_new_if_it_calls_other_things_changes_and_not_if_it_is_only_worded_otherwise():
    usual, stricter, laxer = (followed(Thresholds(ef_points=points), lv_ef_pct=45.1) for points in (10, 5, 20))
    assert comparison_note(usual) != comparison_note(stricter)
    assert usual.premises() == stricter.premises() != laxer.premises()
