"""Rejection notes (IHE IOCM), as they arrive and as they leave."""

import io

import highdicom as hd
import pytest
from pydicom import uid
from pydicom.sr.codedict import codes
from pynetdicom.dsutils import encode

from dicom_io.study.rejection_notes import NOTE_CLASS, read_note
from dicom_io.write.writer import new_uid
from node.receiving.intake import CANNOT_UNDERSTAND, Offer, Visit
from tests.support import studies
from tests.support.dicom_checks import validator_errors
from tests.support.still_node import DESTINATION, StillNode
from tests.support.toy_exam import toy_exam, toy_study

QUALITY, SAFETY = codes.DCM.RejectedForQualityReasons, codes.DCM.RejectedForPatientSafetyReasons
HIDING = [DESTINATION | {"rejection_notes": True}, DESTINATION | {"ae_title": "PLAIN"}]


@pytest.fixture
def site(tmp_path):
    node = StillNode(tmp_path / "data", toy_exam(), destinations=HIDING)
    yield node
    node.database.engine.dispose()


def note_for(images, title=QUALITY):
    evidence = studies.changed(images, StudyID="1", StudyTime="10", PatientBirthDate="", PatientSex="")
    return hd.ko.KeyObjectSelectionDocument(
        evidence, hd.ko.KeyObjectSelection(title, evidence), new_uid(), 1, new_uid(), 1, manufacturer="A PACS"
    )


def named_by(note):
    in_content = {item.ReferencedSOPSequence[0].ReferencedSOPInstanceUID for item in note.ContentSequence}
    (study,) = note.CurrentRequestedProcedureEvidenceSequence
    series = study.ReferencedSeriesSequence
    assert in_content == {each.ReferencedSOPInstanceUID for one in series for each in one.ReferencedSOPSequence}
    assert study.StudyInstanceUID == note.StudyInstanceUID
    return in_content


def uids(objects):
    return {each.SOPInstanceUID for each in objects}


def measured(job):
    return job.result.document["measurements"]


def test_rejected_images_count_for_nothing_even_if_they_come_again_or_late(site, tmp_path):
    images = toy_study()
    expected = measured(StillNode(tmp_path / "other", toy_exam()).take(images[:5]))
    assert measured(site.take(images[:7])) != expected
    assert measured(job := site.take([note_for(images[5:])])) == expected
    assert any("SCANNER rejected 2 of the study's images" in each["text"] for each in site.view(job)["timeline"])
    assert measured(site.take(images)) == expected
    assert site.take([note_for(images[5:])]).id == site.last_job().id
    assert [each.version for each in site.results()] == [1, 2]


def test_what_stands_on_rejected_images_does_not_leave_meanwhile(site):
    site.pause()
    site.take(images := toy_study())
    site.receive([note_for(images[:1])])
    site.pause(False)
    site.deliver()
    assert site.pacs.objects == []
    site.settle()
    assert {each.SeriesNumber for each in site.pacs.objects} == {2}


@pytest.mark.parametrize(
    ("title", "count", "is_withdrawn"),
    [(QUALITY, 1, False), (QUALITY, 8, True), (SAFETY, 1, True), (codes.DCM.IncorrectModalityWorklistEntry, 8, True)],
)
def test_a_signed_report_is_amended_for_poor_images_and_withdrawn_for_anothers(site, title, count, is_withdrawn):
    site.sign(site.take(images := toy_study()))
    site.settle()
    site.take([note_for(images[:count], title)])
    _, signed, *later = site.results()
    assert signed.withdrawn == ("A rejection note from SCANNER marked this result as wrong." if is_withdrawn else None)
    assert [each.amends for each in later] == ([] if count == 8 else [None] if is_withdrawn else [2])
    assert bool(site.pacs.having("KO")) == is_withdrawn


def test_a_report_whose_images_have_been_removed_is_withdrawn(site):
    site.take(images := toy_study())
    site.remove_images()
    site.take([note_for(images[:1])])
    assert site.results()[0].withdrawn
    assert site.pacs.having("SR")


@pytest.mark.parametrize("title", [codes.DCM.OfInterest, codes.DCM.DataRetentionPolicyExpired])
def test_other_selections_change_nothing(site, title):
    job = site.take(images := toy_study())
    assert site.take([note_for(images, title)]).id == job.id
    assert not site.results()[0].withdrawn


def test_a_note_that_names_nothing_is_refused(site):
    note = note_for(toy_study())
    del note.CurrentRequestedProcedureEvidenceSequence
    offer = Offer(NOTE_CLASS, uid.ExplicitVRLittleEndian, encode(note, False, True))
    assert site.intake.store(offer, Visit("PACS")).code == CANNOT_UNDERSTAND


def test_a_note_hides_what_has_arrived_of_a_wrong_result_once_and_only_where_it_is_wanted(site):
    site.mark(site.take(toy_study(IssuerOfPatientID="HOSP")))
    sent = uids(site.pacs.objects)
    site.settle(), site.settle()
    (note,) = site.pacs.having("KO")
    assert (named_by(note), note.IssuerOfPatientID) == (sent, "HOSP")
    assert note.ConceptNameCodeSequence[0].CodeValue == "113037"
    assert site.pacs.having("SR")
    assert site.shelves["PLAIN"].having("KO") == []
    assert read_note(io.BytesIO(encode(note, False, True)), uid.ExplicitVRLittleEndian) is None


def test_a_note_outlasts_the_version_that_mends_the_result(site):
    job, _ = site.take(toy_study()), site.pause()
    sent = uids(site.pacs.objects)
    site.mark(job)
    site.settle()
    site.reissue(job, threshold=50)
    site.settle()
    site.pause(False)
    site.settle()
    assert [named_by(note) for note in site.pacs.having("KO")] == [sent]


def test_every_version_of_a_moved_study_is_hidden(site):
    site.sign(site.take(images := toy_study()))
    site.settle()
    sent = uids(site.pacs.objects)
    site.take(studies.changed(images, PatientID="ANOTHER"))
    notes = site.pacs.having("KO")
    assert sorted(each for note in notes for each in named_by(note)) == sorted(sent)
    assert {note.PatientID for note in notes} == {"ANOTHER"}


def test_real_objects_get_a_valid_note_and_come_back_under_new_uids(plain_cine, tmp_path):
    site = StillNode(tmp_path / "data", plain_cine, destinations=HIDING[:1])
    site.sign(site.take(studies.phantom()))
    job = site.settle()
    sent = uids(site.pacs.objects)
    site.mark(job)
    site.settle()
    notes = site.pacs.having("KO")
    assert sorted(each for note in notes for each in named_by(note)) == sorted(sent)
    assert [validator_errors(note, tmp_path) for note in notes] == [[], []]
    site.pacs.objects.clear()
    site.unmark(job)
    site.settle()
    assert len(site.pacs.having("SEG")) == 2
    assert not uids(site.pacs.objects) & sent
