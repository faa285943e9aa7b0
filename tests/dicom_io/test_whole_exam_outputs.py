"""Strain, the long-axis views and a reader's tracings, in every output. The phantom's truth stands in for networks."""

from dataclasses import replace

import highdicom as hd
import numpy as np
import pytest
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from dicom_io.identity import Identity
from dicom_io.write.cine.render import render_measurements
from dicom_io.write.cine.report import IMAGE_VIEW, VIEW_CODES
from dicom_io.write.cine.stored import CineSource, SourceImage, StoredCine
from dicom_io.write.publication import Publication
from node.exams.mr.columns import LABEL_COLUMNS, labels
from node.exams.mr.presentation import opinions
from pipeline.cine.analysis import quantify
from pipeline.cine.atria.tracings import Traced, Tracing
from pipeline.cine.interpret import interpret
from pipeline.cine.long_axis.quantify import quantify_views
from pipeline.cine.measurement.catalogue import CATALOGUE, READER_DRAWN, SEGMENT_STRAIN, STRAIN_RATES
from pipeline.cine.pages import report_pages
from pipeline.cine.pages.images import ReportImages
from pipeline.cine.pages.long_axis import BY_READER, NO_PICTURES, TILE, Framing
from pipeline.cine.reasoning.audit import audit
from pipeline.cine.segmented import Segmented
from pipeline.imaging.contours import Phase
from pipeline.report.edition import Edition
from pipeline.report.screens import as_screens
from tests.support import studies
from tests.support.dicom_checks import content_items, texts, validator_errors
from tests.support.hearts import BODY, MAN, only_slices, reversed_stack
from tests.support.long_axis import true_views
from tests.support.rendered import as_read, pages_of

EXAM = studies.SMALL_EXAM
LARGEST_ATRIA = 7
NEW_KEYS = list(CATALOGUE)[list(CATALOGUE).index("lv_gcs_pct") :]


def traced(view):
    """Half circles on the mitral annulus stand for both atria."""
    first, last = view.borders[LARGEST_ATRIA][[0, -1]]
    centre, half, turns = (first + last) / 2, (last - first) / 2, np.linspace(0, np.pi, 20)[:, None]
    up = half[::-1] * (1, -1) * np.sign((centre - view.borders[0].mean(axis=0)) @ (half[::-1] * (1, -1)))
    arc = tuple(map(tuple, centre + np.cos(turns) * half + 2 * np.sin(turns) * up))
    tracings = [
        Tracing(Traced.LA, LARGEST_ATRIA, arc),
        Tracing(Traced.RA, LARGEST_ATRIA, tuple((x, y + 38) for x, y in arc)),
        Tracing(Traced.TRICUSPID_ED, view.phases[Phase.ED], ((centre[0] - 10, centre[1] + 55),)),
        Tracing(Traced.TRICUSPID_ES, view.phases[Phase.ES], ((centre[0] + 1, centre[1] + 55),)),
    ]
    return view.traced([each for each in tracings if each.what.belongs_on(view.kind)])


@pytest.fixture(scope="module")
def drawn():
    return EXAM.cine(), EXAM.truth()


@pytest.fixture(scope="module")
def stored_from(models, site):
    identity = Identity.of(studies.phantom()[0])

    def stored(cine, contours, views=()):
        segmented = Segmented(contours)
        findings = quantify(cine, segmented, BODY, models, quantify_views(views, cine, segmented))
        result = interpret(findings, cine, BODY, MAN, site)
        images = [[SourceImage(sop_class="", sop_uid="", frame=None, trigger_ms=None)] * cine.pixels.shape[1]] * 2
        source = CineSource(identity=identity, placement=cine.geometry.placement, images=images)
        return StoredCine(result, source, ReportImages.of(cine, Segmented(contours)), views)

    return stored


@pytest.fixture(scope="module")
def whole(drawn, stored_from):
    return stored_from(*drawn, tuple(map(traced, true_views())))


def sr_of(stored):
    return as_read(render_measurements(stored, Publication()))["sr"]


def test_the_codes_are_the_dictionarys():
    dcm = codes.DCM
    standard = {
        "lv_gcs_pct": dcm.CircumferentialLagrangianStrain,
        "lv_grs_pct": dcm.RadialLagrangianStrain,
        "lv_gls_pct": dcm.LongitudinalLagrangianStrain,
        "lv_gcs_rate_systolic_per_s": dcm.CircumferentialLagrangianStrainRate,
        "lv_grs_rate_diastolic_per_s": dcm.RadialLagrangianStrainRate,
        "mapse_mm": dcm.ExcursionDistance,
        "la_volume_ml": dcm.LeftAtrialESVolume,
    }
    assert {key: Code(CATALOGUE[key].code.value, CATALOGUE[key].code.scheme, "") for key in standard} == standard


def test_the_sr_holds_every_new_number_and_an_importer_can_tell_them_apart(whole):
    sr, values = sr_of(whole), whole.result.measurements
    assert set(NEW_KEYS) <= set(values)
    numbers = {
        item.ConceptNameCodeSequence[0].CodeMeaning: item for item in content_items(sr) if item.ValueType == "NUM"
    }
    coded = set()
    for key in NEW_KEYS:
        item = numbers[CATALOGUE[key].name]
        assert float(item.MeasuredValueSequence[0].NumericValue) == values[key]
        coded.add((CATALOGUE[key].code, *(each.ConceptCodeSequence[0].CodeValue for each in content_items(item))))
    assert len(coded) == len(NEW_KEYS)

    report = hd.sr.MeasurementReport.from_sequence([sr])
    groups = {group.tracking_identifier: group for group in report.get_image_measurement_groups()}
    (gls,) = groups["Four-chamber view"].get_measurements(name=codes.DCM.LongitudinalLagrangianStrain)
    assert gls.value == values["lv_gls_4ch_pct"]
    view = numbers[CATALOGUE["lv_gls_4ch_pct"].name].ContentSequence[0]
    assert view.ConceptNameCodeSequence[0].CodeValue == IMAGE_VIEW.value
    assert view.ConceptCodeSequence[0].CodeValue == VIEW_CODES["4ch"].value == codes.SCT.ApicalFourChamber.value
    assert len(groups["Atria and TAPSE, drawn by a reader"].get_measurements()) == len(READER_DRAWN)
    assert "Values differ between products" in " ".join(texts(sr))


@pytest.mark.slow
def test_the_validators_accept_the_sr(whole, tmp_path):
    assert validator_errors(sr_of(whole), tmp_path) == []


def test_the_narrative_the_job_page_and_the_table_give_them(whole):
    result = whole.result
    shown = " ".join(opinions(result).values())
    for key in ("lv_gcs_pct", "lv_grs_pct", "lv_gls_pct", "mapse_mm", "la_volume_ml", "ra_area_cm2", "tapse_mm"):
        quote = f"{CATALOGUE[key].short} {CATALOGUE[key].text(result.measurements[key])}"
        assert quote in result.narrative
        assert quote in shown
    cells = labels(result)
    assert (cells["long_axis_views"], cells["strain_slices"], cells["strain_withheld"]) == ("2ch 3ch 4ch", 7, None)
    assert set(cells) - {"sex", *CATALOGUE} <= {name for name, *_ in LABEL_COLUMNS}


def test_the_audit_fails_a_wrong_strain_and_any_grade_of_it(whole):
    result = whole.result
    gcs = CATALOGUE["lv_gcs_pct"].text(result.measurements["lv_gcs_pct"])
    assert audit(result.narrative, result) == []
    for wrong in (gcs.removeprefix("-"), "-12.0%"):
        assert any("GCS" in fault for fault in audit(result.narrative.replace(gcs, wrong), result))
    for claim in (
        "GLS is normal.",
        "Longitudinal function is preserved.",
        "The LA is normal in size.",
        "TAPSE is good.",
    ):
        assert audit(f"{result.narrative} {claim}", result)


def test_the_pages_give_them_and_are_shorter_than_the_rest(whole):
    pages, values = pages_of(whole), whole.result.measurements
    shown = {"strain": ("lv_gcs_pct", "lv_gls_4ch_pct", *STRAIN_RATES, *SEGMENT_STRAIN), "summary": ("lv_grs_pct",)}
    shown["long-axis"] = ("mapse_2ch_mm", "lv_biplane_ef_pct", "la_volume_ml_m2", "ra_area_cm2", "tapse_mm")
    for name, keys in shown.items():
        assert [key for key in keys if CATALOGUE[key].number(values[key]) not in pages[name]] == []
    assert "Slice 1 is left out because it leaves the ventricle in systole." in pages["strain"]
    # Six tiles at ED and ES, and one for each view whose atrium was drawn on another phase.
    screens = as_screens(report_pages(whole.result, whole.views, whole.long_axis), Edition(whole.result))
    assert [each.name for each in screens if each.pixels.shape != (1500, 1500, 3)] == ["long-axis", "strain"]
    pixels = {each.name: each.pixels for each in screens}
    by_reader = (pixels["long-axis"] == tuple(bytes.fromhex(BY_READER[1:]))).all(axis=-1)
    tiles = by_reader[265 : 265 + 3 * 356, 50 : 50 + 3 * 356].reshape(3, 356, 3, 356)
    assert tiles.any(axis=(1, 3)).tolist() == [[False, False, True], [False, False, True], [True, True, False]]
    assert len(pixels["strain"]) < 0.85 * 1500


def test_a_report_whose_views_are_gone_still_gives_their_numbers(whole):
    pages = pages_of(replace(whole, long_axis=()))
    assert list(pages) == list(pages_of(whole))
    assert NO_PICTURES in pages["long-axis"]
    assert CATALOGUE["mapse_2ch_mm"].text(whole.result.measurements["mapse_2ch_mm"]) in pages["long-axis"]


@pytest.mark.parametrize("apex_first", [False, True])
def test_each_slice_is_drawn_where_it_crosses_the_view(apex_first, drawn):
    stack = reversed_stack(drawn[1]) if apex_first else drawn[1]
    for view in true_views():
        framing = Framing.of(view, stack, is_measured=True)
        lines, border = framing.in_tile(framing.lines), framing.in_tile(view.border_at(Phase.ED))
        mm_per_pixel = np.linalg.norm(framing.steps[0])
        below_valve_mm = (lines[..., 1] - border[0, 1]) * mm_per_pixel
        expected = 10.0 * np.arange(EXAM.slices) - EXAM.valve_mm(0)
        assert (
            pytest.approx(np.tile(np.flip(expected) if apex_first else expected, (2, 1)), abs=0.1) == below_valve_mm.T
        )
        assert 0 < border.min() < border.max() < TILE
        assert np.linalg.det(framing.steps) > 0


def test_the_picture_lies_under_its_contour(drawn):
    view = true_views()[0]
    x, y = (view.border_at(Phase.ED)[10] / EXAM.pixel_mm).astype(int)
    pixels = np.zeros_like(view.series.pixels)
    pixels[:, 0, y - 8 : y + 9, x - 8 : x + 9] = 1
    framing = Framing.of(replace(view, series=replace(view.series, pixels=pixels)), drawn[1], is_measured=True)
    lit = np.argwhere(framing.picture(0) > 128).mean(axis=0)[::-1] + 0.5
    assert lit == pytest.approx(framing.in_tile((np.array([x, y]) + 0.5) * EXAM.pixel_mm), abs=0.6)


def test_what_cannot_be_trusted_has_its_reason_in_place_of_numbers(drawn, stored_from):
    cine, contours = drawn
    frozen = replace(cine, pixels=np.repeat(cine.pixels[:1], len(cine.pixels), axis=0))
    two, _, four = true_views()
    stored = stored_from(frozen, contours, (replace(two, automatic=(None,) * EXAM.phases), four))
    result, pages = stored.result, pages_of(stored)
    assert "lv_ef_pct" in result.measurements
    assert not {"lv_gcs_pct", "lv_grs_pct", *SEGMENT_STRAIN, "mapse_2ch_mm"} & set(result.measurements)
    reason = result.strain.reason
    assert reason == labels(result)["strain_withheld"] == opinions(result)["Short-axis strain"]
    assert reason in texts(sr_of(stored))
    assert all(reason in pages[name] for name in ("summary", "strain"))
    assert "NOT USED" in pages["long-axis"]
    assert result.long_axis[0].reason in pages["long-axis"]


def test_a_short_stack_marks_its_own_strain_incomplete_and_not_the_views(drawn, stored_from):
    stored = stored_from(*only_slices(*drawn, range(6)), true_views())
    assert labels(stored.result)["apex_missing_mm"] == pytest.approx(29, abs=2)
    assert not set(SEGMENT_STRAIN) & set(stored.result.segments)
    incomplete = {
        item.ConceptNameCodeSequence[0].CodeMeaning
        for item in content_items(sr_of(stored))
        if any(
            each.ValueType == "CODE" and each.ConceptCodeSequence[0].CodeValue == "INCOMPLETE"
            for each in item.get("ContentSequence", [])
        )
    }
    assert CATALOGUE["lv_gcs_pct"].name in incomplete
    assert CATALOGUE["mapse_mm"].name not in incomplete
    assert "No bullseye" in pages_of(stored)["strain"]


def test_a_stack_alone_has_no_long_axis_page(drawn, stored_from):
    pages = pages_of(stored_from(*drawn))
    assert list(pages) == ["summary", "contours-ed", "contours-es", "bullseyes", "strain", "reasoning"]
    assert "The study has no long-axis view." in pages["strain"]
