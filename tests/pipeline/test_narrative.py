"""What a result says of its margins, its walls and its size."""

from datetime import date

import pytest

from pipeline.body import Body
from pipeline.cine import wording
from pipeline.cine.follow_up import compared_with
from pipeline.cine.interpret import Person
from pipeline.cine.measurement.catalogue import SEGMENT_THICKENING, SEGMENT_THICKNESS
from pipeline.cine.quality.checks import Quality
from pipeline.cine.reasoning.audit import audit
from pipeline.cine.reasoning.narrative import margin_sentence
from pipeline.cine.reasoning.regions import motion_sentence, thickest_sentence
from tests.support.hearts import result_for

GRADES = ("preserved", "reduced", "borderline", "dilated", "normal", "small", "thickened", "increased", "poor")


@pytest.fixture(scope="module")
def normal(models):
    return result_for("NOR", models)


def test_every_volume_ef_and_mass_lies_within_its_margin(normal):
    keys = [f"{side}_{key}" for side in ("lv", "rv") for key in ("edv_ml", "esv_ml", "sv_ml", "ef_pct", "edv_ml_m2")]
    for key in (*keys, "lv_mass_g"):
        low, high = normal.margins[key]
        assert low < normal.measurements[key] < high


@pytest.mark.parametrize("person", [Person("M", 55), Person()])
def test_the_narrative_says_when_a_margin_crosses_the_limit_of_normal(person, models):
    near, far = (result_for(name, models, person) for name in ("borderline", "DCM"))
    assert near.margins["lv_ef_pct"][0] < 51 < near.margins["lv_ef_pct"][1]
    assert near.crossed_limits["lv_ef_pct"] == ["lower"]
    sentence = margin_sentence(near)
    assert sentence in near.narrative
    assert "LVEF" in sentence[: sentence.index("the lower limit of normal")]
    assert far.margins["lv_ef_pct"][1] < 51
    assert "LVEF" not in margin_sentence(far)
    assert audit(near.narrative, near) == []
    assert audit(f"{far.narrative} {sentence}", far)


@pytest.mark.parametrize("name", ["NOR", "DCM", "HCM", "MINF"])
def test_an_incomplete_stack_gets_no_margin_and_no_grade(name, normal, models):
    for person in (Person("M", 55), Person()):
        result = result_for(name, models, person, Quality().with_missing("Cut."))
        assert not any([result.margins, result.ranges, result.oversized, result.crossed_limits, result.agreed_pattern])
        assert [word for word in GRADES if word in result.narrative] == []
    assert compared_with(normal, result, date(2020, 2, 3)).comparison is None


def test_an_age_in_doubt_gets_a_note_and_no_verdict(models):
    result = result_for("DCM", models, Person("M", None, "The age and the dates disagree."))
    assert not any([result.ranges, result.oversized, result.crossed_limits, result.diagnosis, result.protocol])
    assert [word for word in GRADES if word in result.narrative] == []
    assert any(note.startswith("The age and the dates disagree.") for note in result.notes)
    assert (result.status, bool(result.margins)) == ("ok", True)


@pytest.mark.parametrize("body", [Body(), Body(176, 75)])
@pytest.mark.parametrize("person", [Person(None, 50), Person("F", None), Person()])
def test_a_grossly_large_ventricle_is_flagged_whatever_the_sex(person, body, models):
    large, usual = (result_for(name, models, person, body=body) for name in ("DCM", "NOR"))
    assert "The left ventricle is dilated" in large.narrative
    assert (large.ranges, usual.ranges, usual.oversized) == ({}, {}, {})
    assert "The left ventricle measures" in usual.narrative


def test_the_narrative_names_the_wall_that_was_drawn_weak_and_gives_the_sizes(normal, models):
    weak = result_for("MINF", models)
    assert motion_sentence(weak) in weak.narrative
    assert "anterior" in motion_sentence(weak)
    assert "infer" not in motion_sentence(weak)
    assert "Wall motion" not in normal.narrative
    assert thickest_sentence(normal) in normal.narrative
    for name, key in (("LVEDD", "lv_edd_mm"), ("LVESD", "lv_esd_mm"), ("septal thickness", "wall_septal_mm")):
        assert f"{name} {normal.measurements[key]} mm" in normal.narrative


@pytest.mark.parametrize(
    ("poor", "oriented", "words"),
    [
        ([8], True, ""),
        ([4, 10, 15], True, "in the basal, mid and apical inferior wall."),
        ([7, 8, 13, 14], True, "in the anterior (mid, apical), anteroseptal (mid) and septal (apical) walls."),
        ([7, 8, 9, 14], False, "in the anterior or inferior (mid) and septal (mid, apical) walls."),
        (range(1, 17), True, "throughout the LV."),
        (range(1, 16), True, "throughout the LV, except in part of the apical lateral wall."),
    ],
)
def test_poor_segments_are_named_by_wall_as_far_as_the_orientation_allows(poor, oriented, words, normal):
    segments = dict.fromkeys(SEGMENT_THICKNESS, 8.0)
    segments |= {key: 5.0 if number in poor else 50.0 for number, key in enumerate(SEGMENT_THICKENING, start=1)}
    result = normal.model_copy(update={"measurements" if oriented else "unoriented_segments": segments})
    assert motion_sentence(result) == (words and f"Wall motion is poor {words}")


def test_a_segment_that_was_not_measured_or_a_thick_one_that_gains_is_not_poor(normal):
    segments = dict.fromkeys(SEGMENT_THICKNESS, 20.0) | dict.fromkeys(SEGMENT_THICKENING[6:], 15.0)
    assert motion_sentence(normal.model_copy(update={"measurements": segments | {"wall_max_segment": 9.0}})) == ""
    named = normal.model_copy(update={"measurements": {"wall_max_segment": 9.0}})
    assert thickest_sentence(named) == "The thickest part is in the mid inferoseptal wall."


@pytest.mark.parametrize(
    ("rule", "quoted"), [("RV much larger", "RV much larger"), ("Weak RV", "weak RV"), ("A big LV", "a big LV")]
)
def test_a_rule_s_name_keeps_its_abbreviation(rule, quoted, normal):
    result = normal.model_copy(update={"protocol": normal.protocol.model_copy(update={"rule": rule})})
    assert wording.opinions(result)[1].endswith(f"({quoted}).")
