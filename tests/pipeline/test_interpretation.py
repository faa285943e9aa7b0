from datetime import date

import pytest

from pipeline.body import Body
from pipeline.cine.follow_up import compared_with
from pipeline.cine.interpret import Person, Site
from pipeline.cine.quality.checks import Quality
from pipeline.cine.ranges import SHIPPED_RANGES, read_ranges
from pipeline.cine.reasoning.classifier import feature_table
from pipeline.cine.reasoning.trees import scores
from pipeline.errors import UserError
from tests.support.hearts import BODY, result_for


@pytest.mark.parametrize("body", [BODY, Body()])
@pytest.mark.parametrize("name", ["NOR", "DCM", "HCM", "RV"])
def test_a_textbook_heart_gets_its_pattern_and_its_own_evidence(name, body, models):
    result = result_for(name, models, body=body)
    assert (result.diagnosis.label, result.protocol.label) == (name, name)
    assert sum(result.diagnosis.probabilities.values()) == pytest.approx(1, abs=0.001)
    assert result.diagnosis.evidence
    assert all(item.value == result.measurements[item.key] and item.shap > 0 for item in result.diagnosis.evidence)


def test_the_attributions_add_up_to_the_difference_between_two_hearts_scores(models):
    classifier = models.classifier
    rows = [result_for("NOR", models).measurements, result_for("DCM", models, body=Body()).measurements]
    normal, dilated = (scores(classifier.trees, row) for row in feature_table(rows, classifier.spec.features))
    shares, _ = classifier.attributions(rows)
    assert shares.shape == (2, len(classifier.spec.features), len(classifier.classes))
    assert (shares[1] - shares[0]).sum(axis=0) == pytest.approx(dilated - normal, abs=1e-6)


def test_a_mildly_weak_heart_with_nothing_else_is_indeterminate(models):
    result = result_for("borderline", models)
    assert 42 < result.measurements["lv_ef_pct"] < 48
    assert result.diagnosis.label == result.agreed_pattern == "indeterminate"
    assert "indeterminate" in result.narrative


def test_ranges_follow_the_sex_and_mark_what_lies_outside(models):
    man, woman = (result_for("NOR", models, Person(sex, 40)) for sex in "MF")
    assert (man.ranges["lv_mass_g"].verdict, woman.ranges["lv_mass_g"].verdict) == ("normal", "high")
    assert result_for("DCM", models).ranges["lv_ef_pct"].verdict == "low"
    assert "UNVERIFIED" in man.ranges_note
    assert "confirmed" in result_for("NOR", models, site=Site.read(ranges_confirmed=True)).ranges_note


@pytest.mark.parametrize(
    ("person", "labelled"), [(Person(None, 40), True), (Person("M", None), True), (Person("M", 17.9), False)]
)
def test_no_verdict_for_an_unknown_sex_or_age_and_no_label_for_a_child(person, labelled, models):
    result = result_for("DCM", models, person)
    assert (result.ranges, result.diagnosis is not None, result.protocol is not None) == ({}, labelled, labelled)


def test_incomplete_volumes_are_not_compared(models):
    result = result_for("NOR", models, quality=Quality().with_missing("Cut."))
    assert compared_with(result, result_for("NOR", models), date(2020, 1, 1)).comparison is None


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace("51;77", "51,0;77,00"),
        lambda text: "Local ranges,,,\n,,,\n" + text.upper().replace(",M,", ", male ,"),
    ],
)
def test_a_table_as_a_spreadsheet_saves_it_reads_the_same(saved, tmp_path):
    (tmp_path / "ranges.csv").write_text(saved(SHIPPED_RANGES.read_text()))
    assert read_ranges(tmp_path / "ranges.csv").limits == read_ranges().limits


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("lv_ef,M,1,2", "no measurement 'lv_ef'"),
        ("lv_co_l_min,X,1,2", "must be M or F"),
        ("lv_co_l_min,M,4,5,8", "more cells"),
        ("lv_co_l_min,M,8,4", "not under"),
        ("lv_co_l_min,M,4,", "not a plain number"),
        ("lv_ef_pct,M,1,2", "two different ranges"),
        ("lv_ef_pct,,40,50", "needs a grade"),
        ("lv_ef_pct,,40,50,mild", "must be one of"),
        ("lv_ef_pct,F,41,50,mildly reduced", "leave its sex empty"),
        ("lv_ef_pct,,0.41,0.5,mildly reduced", "between 0 and 100%"),
        ("lv_ef_pct,,40,50,mildly reduced", "two different bands"),
        ("lv_mass_g,,40,50,preserved", "only lv_ef_pct and rv_ef_pct"),
    ],
)
def test_a_bad_row_is_named_by_its_line(row, message, tmp_path):
    (tmp_path / "ranges.csv").write_text(SHIPPED_RANGES.read_text() + row)
    with pytest.raises(UserError, match=f"line 47: .*{message}"):
        read_ranges(tmp_path / "ranges.csv")


def test_a_site_sets_its_own_grades_and_a_table_without_any_has_ours(models, tmp_path):
    path, table = tmp_path / "ranges.csv", "# source: Local\nmeasurement,sex,low,high\nlv_ef_pct,M,57,77\n"
    path.write_text(table)
    ours = result_for("DCM", models, site=Site.read(ranges=path))
    assert ours.ef_floors == read_ranges().ef_floors
    assert (ours.ef_grade("lv"), ours.ranges_note[-29:]) == ("severely reduced", "EF grades are cinenode's own.")

    grades = "lv_ef_pct,,0,9,severely reduced\nlv_ef_pct,,57,100,Preserved\nlv_ef_pct,,10,56,mildly reduced\n"
    path.write_text(table.replace("high", "high,grade") + grades)
    theirs = result_for("DCM", models, site=Site.read(ranges=path))
    assert (theirs.ef_grade("lv"), theirs.ef_floors["rv"]) == ("mildly reduced", ours.ef_floors["rv"])
    assert "function is mildly reduced" in theirs.narrative
    assert theirs.ranges_note.endswith("The EF grades are this site's.")

    path.write_text(path.read_text().replace("10,56", "10,50"))
    with pytest.raises(UserError, match="mildly reduced ends at 50 and preserved begins at 57"):
        read_ranges(path)
