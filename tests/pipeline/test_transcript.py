from datetime import date
from xml.etree import ElementTree

from pipeline.cine.result import Comparison
from pipeline.report.model import Finding, Quoted, Section, Status
from tests.support.letters import AWKWARD, MEASUREMENTS, report, transcript


def test_the_text_leads_with_the_conclusion_and_gives_one_number_to_a_line():
    earlier = Comparison(study_date=date(2025, 1, 2), earlier={"lv_ef_pct": 55}, changes={}, same_bundle=True)
    text = transcript(report("First.\n\n  Second ≥ third.", comparison=earlier)).as_text()
    assert text.startswith("CONCLUSION\nFirst.\n\n  Second ≥ third.\n\nAUTOMATIC FINDINGS\nThe left ventricle measures")
    lines = text.split("\n")
    beside = "(normal 52 to 78; margin 37.0 to 45.5; earlier 55.0)"
    assert f"Left ventricular ejection fraction: 41.0%, low {beside}" in lines
    assert "Left ventricular end-diastolic volume index: 80.5 mL/m2" in lines
    assert "RIGHT VENTRICLE" not in lines
    assert lines[-2].startswith("Signed by Dr Ann Lee on 04 March 2026")


def test_the_table_has_the_same_numbers_and_a_readers_markup_stays_text():
    page = ElementTree.fromstring(f"<div>{transcript(report(AWKWARD)).as_html()}</div>")
    rows = [[cell.text for cell in row] for row in page.iter("tr")]
    assert rows[:2] == [
        ["Measurement", "Value", "Normal", "Margin"],
        ["Left ventricular ejection fraction", "41.0%, low", "52 to 78", "37.0 to 45.5"],
    ]
    assert ["Global circumferential strain", "-14.2%"] in rows
    assert AWKWARD in [each.text for each in page.iter("p")]


def test_what_is_unsigned_or_in_doubt_says_so():
    text = transcript(report(signature=None, status=Status.REVIEW, reasons=["The apex is missing."])).as_text()
    assert text.startswith("NEEDS REVIEW\nThe apex is missing.\n")
    assert "\nNOT SIGNED\n" in text


def test_a_section_brings_its_numbers_its_findings_and_the_readers_comment_in_place_of_the_narrative():
    wall, thin = Quoted(key="wall_mean_mm", name="", text=""), Finding(key="thin", text="It is ≤ 7 mm.")
    section = Section(key="lv", part="x", title="LV", numbers=[wall], findings=[thin], comment="Truly ≤ 7.\nSee.")
    text = transcript(report(sections=[section], measurements=MEASUREMENTS | {"wall_mean_mm": 6.04})).as_text()
    assert "80.5 mL/m2\nMean wall thickness: 6.0 mm\nIt is <= 7 mm.\nReader's comment: Truly ≤ 7.\nSee.\n" in text
    assert ("measures" in text, text.count("ejection fraction")) == (False, 1)
