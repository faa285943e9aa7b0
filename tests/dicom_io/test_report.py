"""What the SR, the pages and the PDF hold for a reader."""

import io
import re
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from PIL import Image

from dicom_io.identity import Identity
from dicom_io.write.cine.pictures import render_pictures
from dicom_io.write.cine.render import render_measurements
from dicom_io.write.pdf import printed_name
from dicom_io.write.publication import OutputKind, Publication
from node.exams.correction import Correction
from pipeline.cine.follow_up import compared_with
from pipeline.cine.measurement.catalogue import CATALOGUE
from tests.support import studies
from tests.support.dicom_checks import content_items, texts
from tests.support.rendered import as_read, pages_of, pdf_pages, poppler

PATIENT = {
    "SpecificCharacterSet": "ISO_IR 192",
    "PatientName": "Иванов^Пётр",
    "PatientID": "ID$7$",
    "AccessionNumber": "ACC-12",
    "StudyDate": "20260102",
    "Manufacturer": "Maker",
    "ManufacturerModelName": "Magnet 3T",
    "PatientSize": "1.81",
    "PatientWeight": "77",
}
# From the standard, by the name that the report gives each.
STANDARD_CODES = {
    "Left ventricular stroke volume index": "SCT 277381004",
    "Right ventricular stroke volume index": "SCT 429619008",
    "Left ventricular cardiac output index": "SCT 54993008",
    "Right ventricular cardiac output index": "SCT 427990004",
    "Left ventricular peak ejection rate": "DCM 122616",
    "Right ventricular peak filling rate": "DCM 122618",
    "Left ventricular mass": "LN 18087-7",
    "Body surface area": "LN 8277-6",
    "Heart rate": "LN 8867-4",
}


@pytest.fixture(scope="module")
def stored(examined):
    return examined(studies.past_the_base(studies.phantom(**PATIENT)))[1]


def sr_of(stored):
    return as_read(render_measurements(stored, Publication()))["sr"]


def numbers_in(stored):
    sr = sr_of(stored)
    return {item.ConceptNameCodeSequence[0].CodeMeaning: item for item in content_items(sr) if item.ValueType == "NUM"}


def children(item):
    return {child.ConceptNameCodeSequence[0].CodeValue: child for child in item.ContentSequence}


@pytest.mark.slow
@pytest.mark.parametrize(("paper", "points"), [("A4", (595, 842)), ("Letter", (612, 792))])
def test_the_pdf_fits_the_paper_and_names_the_patient_on_every_page(paper, points, stored):
    (pdf,) = as_read(render_pictures(stored, Publication(paper=paper), {OutputKind.PDF})).values()
    size = re.search(r"Page size: +([\d.]+) x ([\d.]+)", poppler("pdfinfo", pdf, "-").decode())
    assert (round(float(size[1])), round(float(size[2])), pdf.BurnedInAnnotation) == (*points, "YES")
    pages = pdf_pages(pdf)
    for number, page in enumerate(pages, start=1):
        for words in ("Иванов, Пётр", "ID$7$", "ACC-12", "02 January 2026", "Maker Magnet 3T", "181 cm", "77 kg"):
            assert words in page
        assert f"Page {number} of {len(pages)}" in page
    first = np.asarray(Image.open(io.BytesIO(poppler("pdftoppm", pdf, "-r", "100", "-l", "1", "-png"))), int)
    rows, columns = np.nonzero(first.min(axis=2) < 200)
    edges = rows.min(), columns.min(), len(first) - rows.max(), first.shape[1] - columns.max()
    assert min(edges) > 100 * 8 / 25.4
    # The RV's curve is the only blue in the upper right.
    curve = first[int(0.19 * len(first)) : int(0.27 * len(first)), int(0.72 * first.shape[1]) :]
    assert (curve[..., 2] - curve[..., 0] > 80).sum() > 100


@pytest.mark.slow
def test_the_pages_for_a_screen_name_no_patient(stored):
    assert not any("Иванов" in words or "ACC-12" in words for words in pages_of(stored).values())


@pytest.mark.slow
def test_a_margin_stands_beside_its_value_and_codes_are_the_standard_s(stored):
    result, numbers, summary = stored.result, numbers_in(stored), pages_of(stored)["summary"]
    for key in ("lv_ef_pct", "rv_ef_pct", "lv_edv_ml", "rv_esv_ml", "lv_sv_ml", "lv_mass_g", "lv_edv_ml_m2"):
        definition, (low, high) = CATALOGUE[key], result.margins[key]
        assert f"{result.measurements[key]} {definition.unit.symbol} {low}–{high}" in summary
        ends = (children(numbers[definition.name])[code] for code in ("MARGIN-LOW", "MARGIN-HIGH"))
        assert [float(end.MeasuredValueSequence[0].NumericValue) for end in ends] == [low, high]
    assert "LVEF {}-{} %".format(*result.margins["lv_ef_pct"]) in texts(sr_of(stored))
    codes = {name: numbers[name].ConceptNameCodeSequence[0] for name in STANDARD_CODES}
    assert {name: f"{code.CodingSchemeDesignator} {code.CodeValue}" for name, code in codes.items()} == STANDARD_CODES


@pytest.mark.slow
def test_the_report_calls_only_a_difference_beyond_its_threshold_a_change(stored):
    now = stored.result.measurements
    earlier = {"lv_ef_pct": now["lv_ef_pct"] - 40, "rv_ef_pct": now["rv_ef_pct"] - 3}
    before = stored.result.model_copy(update={"measurements": earlier, "margins": {}})
    compared = replace(stored, result=compared_with(stored.result, before, date(2020, 2, 3)))
    numbers, summary = numbers_in(compared), pages_of(compared)["summary"]
    standings = (children(numbers[f"Difference in {name}"])["CHANGE"] for name in ("LVEF", "RVEF"))
    assert [each.ConceptCodeSequence[0].CodeValue for each in standings] == ["BEYOND", "WITHIN"]
    assert all(words in summary for words in ("*+40.0", " +3.0", "LVEF has risen"))


@pytest.mark.slow
def test_contour_pages_give_every_reason_each_slice_s_volumes_and_the_slices_left_out(examined):
    found, whole = examined(studies.phantom())
    number = whole.views.contours.lv_slices(0)[-1] + 1
    stored = examined(
        studies.phantom(),
        corrections=(Correction("function", found.basis.digest, "ann", {"left_out_slices": [number]}, id=1),),
    )[1]
    stored.result.reasons += [f"Reason number {count}." for count in range(6)]
    pages = pages_of(stored)
    for name, key in (("contours-ed", "lv_edv_ml"), ("contours-es", "lv_esv_ml")):
        assert all(reason in pages[name] for reason in stored.result.reasons)
        assert re.findall(r"Slice (\d+): LEFT OUT", pages[name]) == [str(number)]
        volumes = [float(volume) for volume in re.findall(r"LV (\d+\.\d)", pages[name])]
        assert sum(volumes) == pytest.approx(stored.result.measurements[key], abs=0.05 * (len(volumes) + 1))


@pytest.mark.slow
def test_an_incomplete_stack_has_no_grade_on_a_page_or_in_the_sr(examined):
    stored = examined(studies.phantom()[:60])[1]
    words = " ".join(pages_of(stored).values())
    assert "INCOMPLETE" in words
    assert not re.search(r"preserved|reduced|dilated|normal in size|▲|▼|Margin|Classifier|Protocol:", words)
    assert not any({"121402", "MARGIN-LOW"} & set(children(item)) for item in numbers_in(stored).values())


@pytest.mark.slow
def test_a_child_whose_dates_were_moved_gets_a_note_and_no_verdict(examined):
    result = examined(studies.phantom(PatientAge="012Y", PatientBirthDate="19950101", StudyDate="20260101"))[1].result
    assert (result.ranges, result.diagnosis, result.protocol) == ({}, None, None)
    assert any("is 12 years" in note and "give 31" in note for note in result.notes)


@pytest.mark.parametrize(
    ("age", "born", "years"),
    [
        ("012Y", "19950101", None),
        ("045Y", "20150101", None),
        ("012Y", "20300101", None),
        ("031Y", "19950101", 31),
        ("032Y", "19950101", 31),
        ("018M", "20240701", 1),
        ("089Y", "19300101", 96),
        ("000Y", "19950101", 31),
        ("012Y", "19000101", 12),
        ("012Y", "20260101", 12),
    ],
)
def test_an_age_is_in_doubt_only_where_it_and_the_dates_disagree(age, born, years):
    (header,) = studies.changed(studies.phantom()[:1], PatientAge=age, PatientBirthDate=born, StudyDate="20260101")
    identity = Identity.of(header)
    assert (identity.age_years, identity.age_doubt is None) == (years, years is not None)


def test_a_name_is_printed_in_each_of_its_scripts():
    assert printed_name("Yamada^Tarou^^Dr=山田^太郎=") == "Yamada, Dr Tarou  /  山田, 太郎"
