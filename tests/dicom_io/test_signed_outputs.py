"""How a result looks once a reader has edited it, signed it or marked it as wrong."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from PIL import Image

from config.settings import Settings
from dicom_io.identity import Identity
from dicom_io.write.angio import render as angio
from dicom_io.write.angio.pictures import render_pictures
from dicom_io.write.angio.stored import AngioSource, KeyFrame, StoredAngio
from dicom_io.write.cine.render import render_measurements
from dicom_io.write.cine.stored import StoredCine
from dicom_io.write.publication import PICTURES, OutputKind, Publication
from dicom_io.write.withdrawal import withdrawal
from node.exams.exam import Exam
from node.exams.registry import MR
from pipeline.about import NOTICE
from pipeline.angio.phantom import phantom_run
from pipeline.angio.result import AngioReport, RunResult
from pipeline.errors import UserError
from pipeline.report.model import Signature, Status
from tests.support import studies
from tests.support.dicom_checks import content_items, texts, validator_errors
from tests.support.rendered import as_read, everything, pages_of, pdf_pages, poppler, with_rv_redrawn

pytestmark = pytest.mark.slow

NOON = datetime(2026, 3, 4, 12, 0, tzinfo=UTC)
CONCLUSION = "Größe normal, $EF$ <b>55%</b>.\nСердце в норме. 左心室正常。"
SECOND = Publication(2, organization="St Elsewhere")


def signed(stored, conclusion=CONCLUSION, reader="zoë"):
    return replace(stored, result=stored.result.signed(Signature(reader=reader, at=NOON, conclusion=conclusion)))


@pytest.fixture(scope="module")
def automatic(examined):
    return examined(studies.phantom())


@pytest.fixture(scope="module")
def edited(examined):
    return with_rv_redrawn(examined, studies.phantom())


@pytest.fixture(scope="module")
def objects(edited):
    doubted = edited.result.model_copy(update={"status": Status.REVIEW, "reasons": ["Look."]})
    return everything(signed(replace(edited, result=doubted)), SECOND)


def test_the_validators_accept_a_signed_result(objects, tmp_path):
    names = [name for name in objects if not name[-2:].isdigit()]
    assert {name: errors for name in names if (errors := validator_errors(objects[name], tmp_path))} == {}


def test_a_signed_report_is_verified_and_holds_the_reader_s_own_words(objects):
    sr = objects["sr"]
    (observer,) = sr.VerifyingObserverSequence
    assert (sr.VerificationFlag, sr.PreliminaryFlag, objects["report"].VerificationFlag) == (
        "VERIFIED",
        "FINAL",
        "VERIFIED",
    )
    assert (observer.VerifyingObserverName, observer.VerifyingOrganization) == ("zoë", "St Elsewhere")
    assert datetime.strptime(observer.VerificationDateTime, "%Y%m%d%H%M%S%z") == NOON
    by_code = {item.ConceptNameCodeSequence[0].CodeValue: item.get("TextValue") for item in content_items(sr)}
    assert (by_code["121077"], by_code["CLEARED"], by_code["NOTICE"][: len(NOTICE)]) == (CONCLUSION, "Look.", NOTICE)
    assert any("анна" in text for text in texts(sr))
    assert all(each.SeriesDescription.startswith("SIGNED cinenode") for each in objects.values())


def test_the_pages_say_who_signed_when_and_what_changed(objects, automatic, edited):
    pages = pdf_pages(objects["report"])
    assert all("Signed by zoë on 0" in page and "March 2026" in page and NOTICE in page for page in pages)
    assert not any("unverified" in page or "NEEDS REVIEW" in page or "checks passed" in page for page in pages)
    before, after = (each.result.measurements["rv_ef_pct"] for each in (automatic[1], edited))
    assert before < after
    for words in ("$EF$ <b>55%</b>", "Сердце в норме", "redrew the RV on slice", f"RVEF from {before} to {after}%"):
        assert words in pages[0]
    assert [": edited" in page for page in pages if "Contours at" in page] == [False, True]


def test_only_the_edited_segment_is_semiautomatic_signed_or_not(objects, edited):
    for segs in (objects, as_read(render_measurements(edited, SECOND))):
        kinds = {
            segment.SegmentLabel: segment.SegmentAlgorithmType
            for name in ("seg-ed", "seg-es")
            for segment in segs[name].SegmentSequence
        }
        assert kinds.pop("RV cavity ES") == "SEMIAUTOMATIC"
        assert set(kinds.values()) == {"AUTOMATIC"}


@pytest.mark.parametrize(
    ("character_set", "name", "conclusion", "kept"),
    [
        ("ISO_IR 100", "Müller^Zoë", "Größe normal", True),
        ("ISO_IR 100", "Müller^Zoë", "Сердце в норме", False),
        ("ISO_IR 144", "Иванов^Пётр", "Сердце в норме", True),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎=やまだ^たろう", "正常 é", False),
        (["", "ISO 2022 IR 149"], "Hong^Gildong=洪^吉洞=홍^길동", "Normal", True),
        (None, "Smith^Ann", "طبيعي\\ 80 mL/m²", False),
    ],
)
def test_a_conclusion_and_a_name_both_survive(character_set, name, conclusion, kept, examined, tmp_path):
    images = studies.phantom(SpecificCharacterSet=character_set, PatientName=name)
    sr = as_read(render_measurements(signed(examined(images)[1], conclusion, "ann"), SECOND))["sr"]
    assert (str(sr.PatientName), conclusion in texts(sr)) == (name, True)
    assert sr.SpecificCharacterSet == (character_set if kept else "ISO_IR 192")
    # This dsrdump cannot convert Korean, whatever the report.
    assert "149" in str(character_set) or validator_errors(sr, tmp_path) == []


def test_a_marked_result_says_so_on_every_page_even_if_it_was_signed(automatic, tmp_path):
    for stored in (automatic[1], signed(automatic[1])):
        marked = replace(stored, result=stored.result.marked_wrong("иван"))
        for words in pages_of(marked).values():
            assert "MARKED AS WRONG" in words
            assert "иван marked this result as wrong" in words
            assert "checks passed" not in words
            assert "Verified" not in words
    notices = as_read(withdrawal(marked.source.identity, marked.result, SECOND))
    assert notices["sr"].VerificationFlag == "UNVERIFIED"
    assert marked.result.reasons[0] in texts(notices["sr"])
    assert [error for each in notices.values() for error in validator_errors(each, tmp_path)] == []


def test_a_site_s_paper_and_organization_reach_the_objects(automatic, tmp_path):
    automatic[1].save(tmp_path)
    analysis = Exam(MR, Settings(data_dir=tmp_path, results={"paper": "Letter", "organization": "Hôpital Nord"}))
    kinds = {OutputKind.SR, OutputKind.PDF}
    objects = as_read(analysis.render(tmp_path, signed(automatic[1], "Normal.").result, Publication(), kinds))
    assert objects["sr"].VerifyingObserverSequence[0].VerifyingOrganization == "Hôpital Nord"
    assert b"(letter)" in poppler("pdfinfo", objects["report"], "-")


def test_a_signed_angiogram_holds_the_conclusion_and_still_clears_no_artery(tmp_path):
    run = RunResult(name="Run 1", frames=1, key_frame=1)
    result = AngioReport(status=Status.REVIEW, reasons=["Candidates only."], runs=[run], narrative=run.sentence)
    key = KeyFrame(run=0, sop_class="", sop_uid="", polygons=[])
    source = AngioSource(identity=Identity.of(studies.phantom(PatientName="Ek^Bo")[0]), key_frames=[key])
    stored = signed(StoredAngio(result, source, [phantom_run()[-1]]))
    objects = as_read(angio.render_measurements(stored, SECOND) + render_pictures(stored, SECOND, PICTURES))
    assert (objects["sr"].VerificationFlag, CONCLUSION in texts(objects["sr"])) == ("VERIFIED", True)
    first, picture = pdf_pages(objects["report"])
    assert all(words in first for words in ("Ek, Bo", "Größe normal", "Candidates only."))
    assert all(words in picture for words in ("Signed by zoë", "does not clear the artery"))
    assert [error for each in objects.values() for error in validator_errors(each, tmp_path)] == []


def test_a_folder_from_the_first_release_renders_and_can_be_signed(examined, tmp_path):
    examined(studies.phantom()[:60])[1].save(tmp_path)
    released = {
        "result.json": "status reasons notice notes measurements narrative series software pipeline diagnosis protocol "
        "narrative_source llm volumes_complete stack unoriented_segments curves_ml ranges ranges_note comparison",
        "source.json": "identity geometry frame_of_reference acquisition height weight images",
    }
    for name, keys in released.items():
        document = json.loads((tmp_path / name).read_text())
        document.get("identity", {}).pop("scanner", None)
        document.get("stack", {}).pop("left_out_slices", None)
        (tmp_path / name).write_text(json.dumps({key: document[key] for key in keys.split()}))
    stored = StoredCine.load(tmp_path)
    assert signed(stored).result.reasons == stored.result.reasons
    pages = pdf_pages(everything(signed(stored))["report"])
    assert all("SIGNED, INCOMPLETE" in page for page in pages)
    assert "accepted the automatic result" not in pages[0]


def test_a_site_s_letterhead_heads_the_first_sheet(automatic, tmp_path):
    Image.new("RGBA", (300, 100), (200, 0, 0, 128)).save(logo := tmp_path / "logo.png")
    site = {"letterhead": "St Elsewhere #1\nRadiology, *Main* Street", "logo": logo}
    exam = Exam(MR, Settings(data_dir=tmp_path, results=site))
    automatic[1].save(tmp_path)
    (pdf,) = exam.render(tmp_path, automatic[1].result, Publication(), {OutputKind.PDF})
    first, *others = pdf_pages(pdf.dataset)
    assert first.startswith("St Elsewhere #1 Radiology, *Main* Street")
    assert not any("Elsewhere" in page for page in others)
    assert b" 300   100 " in poppler("pdfimages", pdf.dataset, "-list", "-l", "1", "-")
    with pytest.raises(UserError, match="cannot be read as a PNG"):
        Exam(MR, Settings(data_dir=tmp_path, results={"logo": tmp_path / "result.json"})).warm()
