"""What a result says of its margins, its walls and its size."""

from datetime import date

import pytest

from pipeline.body import Body
from pipeline.cine import wording
from pipeline.cine.follow_up import compared_with
from pipeline.cine.interpret import Person
from pipeline.cine.quality.checks import Quality
from pipeline.cine.reasoning.audit import audit
from pipeline.cine.reasoning.narrative import margin_sentence, write_narrative
from pipeline.cine.reasoning.regions import motion_sentence, thickest_sentence
from tests.support.hearts import result_for

GRADES = ("preserved", "reduced", "borderline", "dilated", "normal", "small", "thickened", "increased", "kinesis")


@pytest.fixture(scope="module")
def normal(models):
    return result_for("NOR", models)


def test_every_volume_ef_and_mass_lies_within_its_margin(normal):
    keys = [f"{side}_{key}" for side in ("lv", "rv") for key in ("edv_ml", "esv_ml", "sv_ml", "ef_pct", "edv_ml_m2")]
    for key in (*keys, "lv_mass_g"):
        low, high = normal.margins[key]
        assert low < normal.measurements[key] < high


@pytest.mark.parametrize("person", [Person("M", 55), Person()])
def test_the_narrative_says_when_a_margin_makes_an_abnormal_value_doubtful(person, models):
    near, far = (result_for(name, models, person) for name in ("borderline", "DCM"))
    assert near.crossed_limits["lv_ef_pct"] == ["lower"]
    near.measurements["lv_ef_pct"], near.ranges = 56.0, {}
    assert "LVEF" not in margin_sentence(near)
    near.measurements["lv_ef_pct"] = 49.0
    near.narrative, sentence = write_narrative(near), margin_sentence(near)
    assert sentence in near.narrative
    assert "LVEF" in sentence[: sentence.index("the limit of normal")]
    assert "either side" not in near.leaving_out([]).narrative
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
    assert "inferior" not in motion_sentence(weak)
    assert "No regional wall motion abnormality is seen." in normal.narrative
    assert thickest_sentence(normal) in normal.narrative
    for name, key in (("LVEDD", "lv_edd_mm"), ("LVESD", "lv_esd_mm"), ("septal thickness", "wall_septal_mm")):
        assert f"{name} {normal.measurements[key]} mm" in normal.narrative


def test_the_thickest_wall_is_named(normal):
    named = normal.model_copy(update={"measurements": {"wall_max_segment": 9.0}})
    assert thickest_sentence(named) == "The thickest part is in the mid inferoseptal wall."


@pytest.mark.parametrize(
    ("rule", "quoted"), [("RV much larger", "RV much larger"), ("Weak RV", "weak RV"), ("A big LV", "a big LV")]
)
def test_a_rule_s_name_keeps_its_abbreviation(rule, quoted, normal):
    result = normal.model_copy(update={"protocol": normal.protocol.model_copy(update={"rule": rule})})
    assert wording.opinions(result)[1].endswith(f"({quoted}).")
