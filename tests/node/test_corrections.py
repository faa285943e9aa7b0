"""Readers correct, mark and sign, and the PACS corrects too. The real cine analysis, on a node that stands still."""

import subprocess

import pytest

from db import jobs, overview
from db.terms import NotAllowed
from dicom_io.study.patients import IdentityConflict
from dicom_io.write.publication import Publication
from dicom_io.write.writer import new_uid
from node.jobs import tasks
from node.reading import actions
from node.web.files import report_file
from tests.support import needs, studies
from tests.support.dicom_checks import number, texts, validator_errors
from tests.support.rendered import sheets
from tests.support.still_node import DESTINATION, StillNode
from tests.support.studies import changed, repainted
from tests.support.toy_exam import toy_exam

pytestmark = pytest.mark.slow
LVEF, LVEDV = "8811-2", "8821-1"
ANOTHER_PERSON = {"IssuerOfPatientID": "ELSEWHERE", "PatientName": "Other^Person", "PatientBirthDate": "19550505"}


def measured(job):
    return job.result.document["measurements"]


def test_corrections_outlast_a_respelt_name_and_lapse_with_the_pixels(still):
    first = still.take(study := studies.phantom(PatientName="Smiht^Ann"))
    still.reissue(first, es_phase=3, left_out_slices=[8], weight_kg=90)
    reissued = still.settle()
    assert measured(reissued)["lv_ef_pct"] < measured(first)["lv_ef_pct"] - 5

    respelt = still.take(study := changed(study, PatientName="Smith^Ann"))
    report = still.pacs.having("SR")[-1]
    assert (respelt.result.version, report.PatientName) == (3, "Smith^Ann")
    assert (measured(respelt), number(report, LVEF)) == (measured(reissued), measured(reissued)["lv_ef_pct"])

    lapsed = still.take(changed(study, PixelSpacing=[1.4, 1.4]))
    assert (lapsed.result.status, lapsed.result.changes) == ("review", {})
    assert any("corrections by reader have lapsed" in text for text in texts(still.pacs.having("SR")[-1]))
    assert [each["state"] for each in still.view(lapsed)["corrections"]] == ["lapsed"]
    assert measured(still.take(study)) == measured(reissued)


def test_each_change_keeps_its_author_and_can_be_undone(still):
    first = still.take(studies.phantom())
    still.reissue(first, "ann", es_phase=4)
    # A form sends everything that it shows, changed or not.
    still.reissue(still.settle(), "bob", es_phase=4, weight_kg=90, height_cm=None)
    second = still.settle()
    assert second.result.document["notes"][:2] == [
        "Reissued by ann, who set ES to phase 4.",
        "Reissued by bob, who entered a weight of 90 kg.",
    ]
    with pytest.raises(NotAllowed, match="Nothing was changed"):
        still.reissue(second, weight_kg=90)
    with pytest.raises(NotAllowed, match="newer result"):
        still.reissue(first, weight_kg=70)
    still.reissue(second, "ann", es_phase=None, weight_kg=None)
    assert measured(still.settle()) == measured(first)


def test_an_impossible_reissue_is_never_sent_and_spoils_nothing_later(still):
    first = still.take(study := studies.phantom())
    stack = first.result.document["stack"]
    for asked in (
        {"es_phase": stack["ed_phase"]},
        {"es_phase": 11},
        {"height_cm": 170, "weight_kg": 7},
        {"weight_kg": 7},
    ):
        with pytest.raises(NotAllowed):
            still.reissue(first, **asked)
    still.reissue(first, ed_phase=stack["es_phase"], es_phase=stack["ed_phase"])
    refused = still.settle()
    assert (refused.state, "not possible" in refused.reason, len(still.pacs.having("SR"))) == ("failed", True, 1)
    assert measured(still.take(changed(study, PatientName="New^Name"))) == measured(first)


def test_a_correction_outlasts_a_cancelled_job_and_the_images(still):
    first = still.take(studies.phantom())
    still.remove_images()
    still.reissue(first, es_phase=4)
    still.act(actions.cancel, still.last_job())
    still.act(jobs.run_again, first)
    again = still.settle().result
    assert (again.version, again.document["stack"]["es_phase"]) == (2, 4)
    assert again.document["series"] == first.result.document["series"]


def test_a_chosen_stack_stays_chosen_when_the_study_gets_new_uids(still):
    rest = studies.phantom(AcquisitionTime="100000")
    same_study = {keyword: rest[0][keyword].value for keyword in ("StudyInstanceUID", "PatientID")}
    small = studies.Phantom(phases=10, pixels=144, cavity_radius_mm=22)
    study = rest + studies.phantom(small, AcquisitionTime="110000", SeriesNumber=200, **same_study)
    first = still.take(study)
    still.reissue(first, stack=next(key for key, name in first.details["alternatives"].items() if "200" in name))
    chosen = still.settle()
    assert measured(chosen)["lv_edv_ml"] < measured(first)["lv_edv_ml"] - 20
    moved = still.take(changed(study, SOPInstanceUID=lambda _: new_uid(), PatientID="OTHER"))
    assert (moved.result.patient_id, measured(moved)) == ("OTHER", measured(chosen))


def test_a_mark_follows_the_contours_until_it_is_taken_off(still, tmp_path):
    first = still.take(study := studies.phantom())
    sent = len(still.pacs.objects)
    still.mark(first, "ann")
    still.settle()
    report, page = still.pacs.objects[sent:]
    assert "ann marked this result as wrong" in " ".join(texts(report))
    assert (report.SeriesDescription[:15], page.Modality) == ("MARKED AS WRONG", "OT")
    replaced = report.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
    assert replaced.ReferencedSOPInstanceUID == still.pacs.having("SR")[0].SOPInstanceUID
    assert validator_errors(report, tmp_path) + validator_errors(page, tmp_path) == []

    still.reissue(still.take(changed(study, PatientName="New^Name")), weight_kg=90)
    weighed = still.settle()
    assert [each.marked_wrong_by for each in still.results()] == ["ann"] * 3
    assert len(still.pacs.objects) == sent + 2

    still.unmark(weighed, "bob")
    cleared = still.settle()
    assert [(each["author"], each["wrong"]) for each in still.view(cleared)["marks"]] == [("ann", True), ("bob", False)]
    latest = still.pacs.having("SR")[-1]
    assert (latest.PatientName, number(latest, "8277-6")) == ("New^Name", 2.10)
    assert latest.SeriesNumber > report.SeriesNumber


def test_other_contours_are_not_marked_and_a_withdrawn_result_returns_as_a_new_version(still):
    first = still.take(studies.phantom())
    still.mark(first)
    still.settle()
    still.remove_images()
    still.unmark(first)
    second = still.settle()
    assert (second.result.version, measured(second)) == (2, measured(first))
    still.mark(second)
    still.settle()
    still.reissue(second, es_phase=3)
    third = still.settle()
    assert (third.result.marked_wrong_by, number(still.pacs.having("SR")[-1], LVEF)) == (
        None,
        measured(third)["lv_ef_pct"],
    )


def test_a_result_is_withdrawn_only_where_it_arrived_even_if_it_was_on_the_wire(tmp_path):
    elsewhere = [
        DESTINATION | {"name": "signed", "signed_only": True},
        DESTINATION | {"name": "pages", "kinds": ["pages"]},
    ]
    node = StillNode(tmp_path, toy_exam(), destinations=[DESTINATION | {"kinds": ["sr"]}, *elsewhere])
    node.receive(studies.phantom()[:2])
    node.run_next_job()

    def mark_once(_):
        node.pacs.on_arrival = lambda _: None
        node.mark(node.last_job())

    node.pacs.on_arrival = mark_once
    for _ in range(3):
        node.deliver()
    assert [each.Modality for each in node.pacs.objects] == ["OT", "SR"]
    assert node.shelves["signed"].objects == node.shelves["pages"].objects == []


@pytest.mark.parametrize(
    "differing", [ANOTHER_PERSON, *({key: value} for key, value in ANOTHER_PERSON.items())], ids=str
)
def test_two_people_under_one_study_uid_and_patient_id_give_no_result(differing, still, examined):
    study = studies.phantom()
    mixed = study[:50] + changed(study[50:], **differing)
    job = still.take(mixed)
    assert (job.state, "under one Study UID" in job.reason, still.pacs.objects) == ("failed", True, [])
    with pytest.raises(IdentityConflict):
        examined(mixed)


def test_a_name_that_is_only_typed_otherwise_is_one_person(examined):
    study = studies.phantom(PatientName="O'Neil^Ann^B")
    assert examined(study[:50] + changed(study[50:], PatientName="ONEIL^ANN^^", PatientBirthDate=""))[0].identity


@pytest.mark.parametrize(
    "correction",
    [ANOTHER_PERSON | {"PatientID": "RIGHT", "SeriesInstanceUID": new_uid()}, {"PatientName": "Other^Person"}],
    ids=["another patient", "only the name"],
)
def test_a_study_that_comes_again_under_new_uids_is_a_correction_like_any_other(correction, still):
    still.pause()
    still.reissue(still.take(study := studies.phantom()), es_phase=4)
    before = still.settle()
    moved = changed(study, SOPInstanceUID=lambda _: new_uid(), **correction)
    still.receive(moved[:1])
    still.pause(False)
    assert still.take(moved[1:40]).state == "failed"
    assert still.pacs.objects == []
    after = still.take(moved[40:])
    assert (after.result.status, measured(after)) == (before.result.status, measured(before))
    assert (after.study.patient_name, after.study.images) == ("Other^Person", 100)
    assert {str(each.PatientName) for each in still.pacs.objects} == {"Other^Person"}
    assert still.take(study).result.patient_name == "SYNTHETIC^PHANTOM"


def test_a_correction_that_comes_while_the_pictures_are_drawn_holds_them(tmp_path):
    node, study = StillNode(tmp_path, toy_exam()), studies.phantom()[:2]
    node.workers.meanwhile["render_pictures"] = lambda: (
        node.deliver(),
        node.receive(changed(study[:1], PatientID="B")),
    )
    node.receive(study)
    first = node.last_job()
    node.run_next_job()
    node.deliver()
    assert [(row["kind"], row["state"]) for row in node.view(first)["deliveries"]] == [
        ("sr", "sent"),
        ("pages", "held"),
    ]
    assert len(node.pacs.objects) == 1


def test_nothing_more_goes_once_a_job_is_cancelled_while_its_pictures_are_drawn(tmp_path):
    node = StillNode(tmp_path, toy_exam())
    node.workers.meanwhile["render_pictures"] = lambda: node.act(actions.cancel, node.last_job())
    job = node.take(studies.phantom()[:2])
    assert (job.state, node.pacs.objects) == ("cancelled", [])
    node.act(jobs.run_again, job)
    assert (node.settle().result.version, len(node.pacs.objects)) == (1, 2)


def move_away(still, job, study):
    still.take(changed(study, PatientID="SOMEONE ELSE"))


def mark(still, job, study):
    still.mark(job)


@pytest.mark.parametrize("sent", [False, True], ids=["unsent", "sent"])
@pytest.mark.parametrize("upset", [move_away, mark])
def test_a_comparison_with_a_study_that_was_moved_or_marked_does_not_stand(upset, sent, still):
    earlier, later = (
        studies.past_the_base(studies.phantom(PatientID="TWICE", StudyDate=day)) for day in ("20200101", "20210101")
    )
    first = still.take(earlier)
    still.pause(not sent)
    compared = still.take(later)
    assert compared.result.document["comparison"]["study_date"] == "2020-01-01"
    upset(still, first, earlier)
    still.pause(False)
    still.settle()
    with still.database.read() as session:
        wanting = [row["id"] for row in overview.list_jobs(session, overview.Search(show="attention"))]
    assert wanting == ([compared.id] if sent else [])
    if sent:
        assert "the study of 2020-01-01, which has since been" in still.view(compared)["result"]["outdated"]
        still.act(jobs.run_again, compared)
        still.settle()
    reports = [each for each in still.pacs.having("SR") if each.StudyInstanceUID == later[0].StudyInstanceUID]
    assert ["January 2020" in " ".join(texts(each)) for each in reports] == ([True, False] if sent else [False])


@pytest.mark.parametrize(
    "change",
    [
        lambda study: changed(study, PixelSpacing=[1.4, 1.4]),
        lambda study: changed(study, StudyDate="20240229"),
        lambda study: changed(study, NominalInterval=910),
        lambda study: repainted(study[77:78], lambda pixels, _: pixels + 1),
    ],
    ids=["pixel spacing", "study date", "heart rate", "one image"],
)
def test_the_same_uids_with_other_content_make_a_new_version(change, still):
    still.take(study := studies.phantom())
    assert still.take(changed(study, InstitutionName="Nothing that shows")).result.version == 1
    assert (still.take(change(study)).result.version, len(still.pacs.having("SR"))) == (2, 2)


def test_a_signed_result_is_what_was_seen_and_alone_reaches_a_destination_that_asks_for_it(plain_cine, tmp_path):
    destinations = [DESTINATION, DESTINATION | {"name": "signed", "signed_only": True}]
    node = StillNode(tmp_path, plain_cine, destinations=destinations, results={"hold_older_than_days": 7})
    first = node.take(study := studies.phantom(StudyDate="20200101"))
    node.sign(first, "ann", left_out=[])
    with pytest.raises(NotAllowed, match="not finished"):
        node.sign(first, "ann")
    signed = node.settle()
    assert (signed.result.signed_by, measured(signed)) == ("ann", measured(first))
    assert [len(shelf.having("SR")) for shelf in node.shelves.values()] == [1, 1]

    study = changed(study, PatientName="Respelt^Name")
    assert node.take(study).result.signed_by == "ann"
    moved = node.take(changed(study, PatientID="OTHER"))
    *reports, withdrawal = node.shelves["signed"].having("SR")
    assert (moved.result.signed_by, len(reports), withdrawal.PatientID) == (None, 2, "OTHER")
    assert "The study has been moved to another patient." in " ".join(texts(withdrawal))
    assert "ann signed version 3 for another patient" in moved.result.document["notes"][-1]

    node.sign(moved, "bob", es_phase=4)
    last = node.settle().result
    assert (last.signed_by, last.document["stack"]["es_phase"]) == ("bob", 4)
    assert [each["signed_by"] for each in node.view(first)["versions"]] == ["bob", None, "ann", "ann", None]


def test_the_pdf_of_a_marked_result_does_not_say_that_it_passed(still, cine_exam, tmp_path):
    folder = still.data.results / still.take(studies.phantom()).result.folder
    tasks.redraw_as_marked(cine_exam, folder, "ann", Publication(), tmp_path / "marked")
    read = subprocess.run(
        [needs.tool("pdftotext"), tmp_path / "marked" / "report", "-"], capture_output=True, text=True
    )
    pages = read.stdout.split("\f")[:-1]
    assert len(pages) > 1
    assert all("MARKED AS WRONG" in page and "checks passed" not in page for page in pages)


def test_the_pdf_of_a_replaced_version_says_so_on_the_dashboard(cine_exam, tmp_path):
    still = StillNode(tmp_path, cine_exam)

    def pdf_of(job):
        (file,) = (each for each in still.view(job)["result"]["files"] if each["kind"] == "pdf")
        return sheets(report_file(still, job.id, file["id"])[1])

    still.reissue(first := still.take(studies.phantom()), weight_kg=90)
    assert not any("REPLACED" in page for page in pdf_of(first))
    second = still.settle()
    assert all("REPLACED" in page and "Version 2 has replaced" in page for page in pdf_of(first))
    assert not any("checks passed" in page for page in pdf_of(first))
    assert not any("REPLACED" in page for page in pdf_of(second))
