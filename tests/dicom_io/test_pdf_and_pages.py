"""The PDF as an archive sees it, and what the pages of both exams have in common."""

import re
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime
from xml.etree import ElementTree

import numpy as np
import pytest
from pydicom import uid

from dicom_io.identity import Identity
from dicom_io.write.angio import pictures as angio
from dicom_io.write.angio.stored import AngioSource, KeyFrame, StoredAngio
from dicom_io.write.cine import pictures as cine
from dicom_io.write.publication import OutputKind, Publication
from dicom_io.write.withdrawal import withdrawal
from pipeline.angio.curves import Curve
from pipeline.angio.phantom import phantom_run
from pipeline.angio.result import AngioReport, Candidate, RunResult
from pipeline.cine.result import CineReport
from pipeline.report import screens
from pipeline.report.model import Finding, Quoted, Section, Signature, Status
from tests.support import needs, studies
from tests.support.dicom_checks import validator_errors
from tests.support.rendered import as_read, pdf_pages, sheets

pytestmark = pytest.mark.slow

NAME = "Yamada^Tarou=山田^太郎=ياسمين"
SIGNATURE = Signature(reader="zoë", at=datetime(2026, 3, 4, tzinfo=UTC), conclusion="طبيعي\n左心室正常。 \U000f0000")
FLOW = Section(
    key="flow",
    part="flow",
    title="Aortic flow",
    numbers=[Quoted(key="forward_ml", name="Forward volume", text="77.3 mL")],
    findings=[Finding(key="backward_flow", text="No backward flow is seen.")],
)


@pytest.fixture(scope="module")
def study():
    return studies.phantom(SpecificCharacterSet="ISO_IR 192", PatientName=NAME)


@pytest.fixture(scope="module")
def heart(examined, study):
    return examined(study)[1]


@pytest.fixture(scope="module")
def angiogram(study):
    """With every kind of mark that its page can have."""
    diameters = [None if 10 < place < 20 else 9.0 for place in range(80)]
    points = [(100.0, 200.0 + place) for place in range(80)]
    curve = Curve(
        points=points, diameter=diameters, reference=[10.0] * 80, segments=["2"] * 80, not_measurable=[None] * 80
    )
    mark = Candidate(segment="2", box=(85, 220, 30, 40), narrowest_point=(100, 240), not_measurable="it is too faint")
    run = RunResult(name="Run 1", frames=1, key_frame=1, candidates=[mark])
    result = AngioReport(status=Status.REVIEW, reasons=["Candidates only."], runs=[run], narrative=run.sentence)
    key = KeyFrame(run=0, sop_class=uid.XRayAngiographicImageStorage, sop_uid="2.25.7", polygons=[], curves=[curve])
    return StoredAngio(result, AngioSource(identity=Identity.of(study[0]), key_frames=[key]), [phantom_run()[-1]])


@pytest.fixture
def on_screens(monkeypatch):
    """Gathers the text of each picture that is painted."""
    texts, typeset = [], screens.typeset

    def noted(*arguments):
        texts.extend(sheets(pdf := typeset(*arguments)))
        return pdf

    monkeypatch.setattr(screens, "typeset", noted)
    return texts


def rendered(stored, kinds=(OutputKind.PDF,), **changes):
    render = (angio if isinstance(stored, StoredAngio) else cine).render_pictures
    return as_read(render(replace(stored, result=stored.result.model_copy(update=changes)), Publication(), kinds))


def test_verapdf_finds_both_reports_to_be_pdf_a(heart, angiogram, tmp_path):
    for name, stored in (("cine", heart), ("angiogram", angiogram)):
        report = rendered(stored, signature=SIGNATURE, sections=[FLOW])["report"]
        (tmp_path / f"{name}.pdf").write_bytes(report.EncapsulatedDocument[: report.EncapsulatedDocumentLength])
        assert all(words in pdf_pages(report)[0] for words in ("山田, 太郎", "Signed by zoë"))
    # It must be able to say no.
    (tmp_path / "spoilt.pdf").write_bytes((tmp_path / "cine.pdf").read_bytes().replace(b"pdfaid:part", b"pdfaid:none"))
    said = subprocess.run([needs.tool("verapdf"), "--flavour", "2b", *sorted(tmp_path.iterdir())], capture_output=True)
    verdicts = {
        job.findtext("item/name").rsplit("/")[-1]: job.find("validationReport").get("isCompliant")
        for job in ElementTree.fromstring(said.stdout).iter("job")
    }
    assert verdicts == {"angiogram.pdf": "true", "cine.pdf": "true", "spoilt.pdf": "false"}


def test_the_pdf_names_the_images_that_it_came_from(heart, angiogram, study, tmp_path):
    for stored, sources in (
        (heart, [(image.SOPClassUID, image.SOPInstanceUID) for image in study]),
        (angiogram, [(uid.XRayAngiographicImageStorage, "2.25.7")]),
    ):
        report = rendered(stored)["report"]
        named = [(each.ReferencedSOPClassUID, each.ReferencedSOPInstanceUID) for each in report.SourceInstanceSequence]
        assert sorted(named) == sorted(sources)
        assert validator_errors(report, tmp_path) == []


def test_an_image_whose_uid_is_invalid_is_not_named(angiogram):
    key = angiogram.source.key_frames[0].model_copy(update={"sop_uid": "1.02.3"})
    stored = replace(angiogram, source=angiogram.source.model_copy(update={"key_frames": [key]}))
    assert "SourceInstanceSequence" not in rendered(stored)["report"]


@pytest.mark.parametrize("exam", ["heart", "angiogram", "no cine"])
def test_a_further_part_s_section_is_on_the_pages_and_in_the_pdf(exam, heart, angiogram, on_screens):
    without = replace(heart, result=CineReport(status=Status.OK, reasons=[]), views=None)
    stored = {"heart": heart, "angiogram": angiogram, "no cine": without}[exam]
    objects = rendered(stored, set(OutputKind), sections=[FLOW])
    assert next(iter(objects)) == "summary"
    for texts in (on_screens, pdf_pages(objects["report"])):
        assert "Aortic flow Forward volume 77.3 mL No backward flow is seen." in " ".join(texts)
    assert not any("Yamada" in text for text in on_screens)


def test_an_angiogram_without_a_summary_gives_every_reason_with_its_run(angiogram, on_screens):
    assert list(rendered(angiogram, {OutputKind.PAGES}, reasons=["The first.", "The second."])) == ["run-1"]
    assert "The first. • The second." in on_screens[0]


def test_a_withdrawal_gives_the_first_reason_as_its_cause(heart, on_screens):
    cause = "The study was moved to another patient."
    moved = heart.result.model_copy(update={"status": Status.WRONG, "reasons": [cause, "Look at slice 2."]})
    page = as_read(withdrawal(heart.source.identity, moved, Publication(2)))["withdrawal"]
    (words,) = on_screens
    assert (words.count(cause), "Version 2 of this result is withdrawn" in words) == (1, True)
    assert not any(each in words for each in ("slice 2", "summary page", "marked this"))
    assert np.shape(page.pixel_array) == (1500, 1500, 3)


RENDER_WITHOUT_MATPLOTLIB = """
import sys
sys.modules["matplotlib"] = None
from pathlib import Path
import node.cli, dicom_io.write.angio.pictures, dicom_io.write.withdrawal
from dicom_io.write.cine.pictures import render_pictures
from dicom_io.write.cine.stored import StoredCine
from dicom_io.write.publication import PICTURES, Publication
stored = StoredCine.load(Path(sys.argv[1]))
Path("rendering starts").exists()
assert render_pictures(stored, Publication(), PICTURES)
"""


def test_rendering_writes_no_file_opens_no_socket_and_needs_no_matplotlib(heart, tmp_path):
    heart.save(tmp_path)
    strace = [needs.tool("strace"), "--seccomp-bpf", "-f", "-e", "trace=%file,%network", "-o", tmp_path / "calls"]
    subprocess.run([*strace, sys.executable, "-B", "-c", RENDER_WITHOUT_MATPLOTLIB, tmp_path], check=True)
    _, calls = (tmp_path / "calls").read_text().split("rendering starts")
    assert "DejaVuSans.ttf" in calls
    assert re.findall(r".*(?:O_WRONLY|O_RDWR|mkdir|socket\().*", calls) == []
