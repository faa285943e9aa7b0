"""The reading room's API, against the real process."""

import shutil

import httpx
import numpy as np
import pytest
from sqlalchemy import func, select, update

from db import accounts
from db.drafts import DraftRow
from db.models import Instance, Role, Study
from dicom_io.write.cine.stored import StoredCine
from node.exams.function.files import SERIES_FILE
from node.storage import DataFolder
from tests.support import studies
from tests.support.hearts import HEARTS
from tests.support.reading import client_for

pytestmark = pytest.mark.slow


class Opened:
    """One reader's view of a study's current result."""

    def __init__(self, node, study, name="ann"):
        self.node, self.study, self.client = node, study, client_for(node, name)
        self.job = node.finish(study)
        self.path = f"/api/read/{self.job.id}"
        self.sheet = self.preview({})["sheet"]

    def preview(self, changes):
        return self.client.post(f"{self.path}/preview", json={"changes": changes}).raise_for_status().json()

    def save(self, content, revision=0, page="first"):
        return self.client.put(f"{self.path}/draft", json={"content": content, "revision": revision, "page": page})

    def send(self, changes, **rest):
        return self.client.post(f"{self.path}/send", json={"changes": changes} | rest)

    def issue(self, changes, **rest):
        """Sends, and checks that the new version holds what the preview showed."""
        shown = self.preview(changes)
        self.send(changes, digest=shown["digest"], **rest).raise_for_status()
        following = Opened(self.node, self.study)
        measured = following.job.result.document["measurements"]
        assert following.job.result.version == self.job.result.version + 1
        assert {each["key"]: each["value"] for each in shown["numbers"]}.items() <= measured.items()
        assert following.preview({})["areas_mm2"] == shown["areas_mm2"]
        return following

    def without_lv(self, slices, phase=None):
        phase = phase or self.sheet["measured_phases"][1]
        borders = ((number, border) for number in slices for border in ("endo", "epi"))
        return [{"phase": phase, "slice": number, "border": border, "outlines": []} for number, border in borders]

    @property
    def base(self):
        return next(number for number, image in enumerate(self.sheet["images"][1], 1) if image["start"]["endo"])

    @property
    def folder(self):
        return DataFolder(self.node.settings.data_dir).results / self.job.result.folder


def opened(node, study):
    node.send(study)
    return Opened(node, study)


def remove_images(node, study):
    uid = study[0].StudyInstanceUID
    with node.database.write() as session:
        row = session.scalar(select(Study).where(Study.uid == uid))
        row.images_kept = False
        session.execute(update(Instance).where(Instance.study_id == row.id).values(kept=False))
    shutil.rmtree(DataFolder(node.settings.data_dir).study(uid))


@pytest.fixture(scope="module")
def room(node):
    return opened(node, studies.phantom(AccessionNumber="A 1/2", PatientWeight=None))


@pytest.mark.parametrize(
    ("changes", "field", "words"),
    [
        (lambda room: {"es_phase": room.sheet["measured_phases"][0]}, "phases", "same phase"),
        (lambda _: {"es_phase": 11}, "phases", "only 10 phases"),
        (lambda _: {"height_cm": 170, "weight_kg": 7}, "body", "7 kg does not fit a height of 170 cm"),
        (lambda _: {"weight_kg": 7}, "body", "7 kg does not fit a height of 176 cm"),
        (lambda _: {"height_cm": 1.7}, "body", "centimetres"),
        (lambda room: {"drawn": room.without_lv(range(1, room.sheet["slices"] + 1))}, None, "No LV is left"),
    ],
)
def test_an_impossible_state_is_named_and_cannot_be_sent(room, changes, field, words):
    (problem,) = room.preview(changes(room))["problems"]
    assert (problem["field"], words in problem["text"]) == (field, True)
    refusal = room.send(changes(room), conclusion="Normal.")
    assert (refusal.status_code, refusal.json()["detail"]) == (409, problem["text"])


def test_only_what_was_shown_can_be_sent(room):
    shown = room.preview({})["digest"]
    assert room.send({"drawn": room.without_lv([room.base])}, digest=shown, conclusion="Normal.").status_code == 409
    assert room.send({}).json()["detail"] == "Nothing was changed, so there is nothing to reissue."


def test_a_viewer_may_look_and_no_more_and_a_stranger_not_even_that(node, room):
    viewer = client_for(node, "vic", Role.VIEWER)
    pixels = viewer.get(f"{room.path}/pixels?slice=2").content
    assert len(pixels) == 2 * 10 * 144 * 144
    assert viewer.get(f"{room.path}/pixels?slice=99").status_code == 400
    assert viewer.post(f"{room.path}/preview", json={}).status_code == 200
    assert viewer.post(f"{room.path}/preview", json={"changes": {"es_phase": 3}}).status_code == 403
    assert viewer.post(f"{room.path}/send", json={"conclusion": "Normal."}).status_code == 403
    assert viewer.put(f"{room.path}/draft", json={"content": {}, "revision": 0, "page": "a"}).status_code == 403
    for path in ("/api/read", room.path, f"{room.path}/state", f"{room.path}/pixels?phase=1"):
        assert node.get(path).status_code == 401


def test_a_draft_may_be_larger_than_other_requests_but_has_a_limit(room):
    assert room.save({"written": "x" * 500_000}).status_code == 200
    assert room.save({"written": "x" * 2_200_000}).status_code == 413
    room.save({}).raise_for_status()


def test_a_link_from_the_pacs_survives_the_login_and_leads_nowhere_else(node, room):
    password = "correct horse battery"
    with node.database.write() as session:
        accounts.add_account(session, "linked", Role.READER, accounts.hash_password(password))
    with httpx.Client(base_url=node.url, trust_env=False, follow_redirects=True) as browser:
        login = {"name": "linked", "password": password}
        wanted = browser.get("/read", params={"accession": "a 1/2"}).url.params["next"]
        assert browser.post("/login", data=login | {"next": wanted}).url.path == f"/read/{room.job.id}"
        assert browser.get("/read", params={"study": room.study[0].StudyInstanceUID}).url.path == f"/read/{room.job.id}"
        for accession in ("A 1", "%", ""):
            assert browser.get("/read", params={"accession": accession}).status_code == 404
        elsewhere = browser.post("/login", data=login | {"next": "//elsewhere.test/read"}, follow_redirects=False)
        assert elsewhere.headers["location"] == "/read"

        twin = studies.phantom(AccessionNumber="A 1/2")[:60]
        node.send(twin)
        doubtful = node.finish(twin)
        assert "Several studies have this accession number" in browser.get(wanted).text
        listed = browser.get("/api/read", params={"q": "a 1/2"}).json()["results"]
        assert listed[0]["job"] == doubtful.id
        assert [each["verdict"] for each in listed] == ["review", room.job.result.status]


def test_two_readers_and_two_windows_cannot_overwrite_each_other(node):
    ann = opened(node, studies.phantom())
    bob = Opened(node, ann.study, "bob")
    anns, bobs = {"changes": {"drawn": ann.without_lv([ann.base])}}, {"changes": {"weight_kg": 90}}
    assert ann.save(anns).json() == bob.save(bobs).json() == {"revision": 1}
    assert ann.save({}, revision=0, page="second").status_code == 409
    # The answer to the first save was lost, so its page still has the old revision.
    assert ann.save(anns, revision=0).json() == {"revision": 2}
    seen = bob.client.get(bob.path).json()
    assert (seen["draft"]["content"], seen["state"]["other_drafts"]) == (bobs, ["ann"])

    assert ann.send({}, conclusion="From the window that fell behind.", revision=1).status_code == 409
    answers = [ann.send(anns["changes"], conclusion="Mended.").status_code for _ in range(2)]
    assert (answers, bob.send(bobs["changes"], conclusion="Normal.").status_code) == ([200, 409], 409)
    signed = node.finish(ann.study)
    assert bob.send(bobs["changes"], conclusion="Normal.").status_code == 409
    assert bob.client.get(f"{bob.path}/state").json()["replaced_by"] == {
        "version": 2,
        "job": signed.id,
        "signed_by": "ann",
    }
    assert bob.client.get(f"/read/{bob.job.id}").headers["location"] == f"/read/{signed.id}"
    assert bob.client.get(f"/api/read/{signed.id}").json()["earlier_draft"] == {
        "version": 1,
        "content": bobs,
        "same_images": True,
    }
    assert ann.client.get(f"/api/read/{signed.id}").json()["earlier_draft"] is None
    assert ann.client.get("/api/read", params={"q": ann.study[0].PatientID}).json() == {"results": [], "total": 0}

    administrator = client_for(node, "admin", Role.ADMINISTRATOR)
    trail = administrator.get(f"/api/audit?job={ann.job.id}").json()["entries"]
    assert {
        ("ann", "sign", f"contours: the LV on slice {ann.base} at ES (taken out)"),
        ("bob", "saved a draft", ""),
        ("bob", "opened a result in the reading room", ""),
    } <= {(each["who"], each["action"], each["detail"]) for each in trail}
    administrator.post(f"/api/jobs/{signed.id}/delete").raise_for_status()
    with node.database.read() as session:
        assert session.scalar(select(func.count()).where(DraftRow.result_id == ann.job.result_id)) == 0


def test_edits_build_on_each_other_without_the_images_and_reset_to_the_networks_own_pixels(node):
    first = opened(node, studies.phantom())
    automatic = StoredCine.load(first.folder).views.labels
    remove_images(node, first.study)
    assert "images, which have been removed" in first.preview({"stack": "another"})["problems"][0]["text"]

    first.client.post(f"/api/jobs/{first.job.id}/reissue", json={"left_out_slices": [first.base]}).raise_for_status()
    second = Opened(node, first.study)
    ed, es = second.sheet["measured_phases"]
    put_back = [{"phase": ed, "slice": first.base, "border": each, "outlines": "automatic"} for each in ("endo", "epi")]
    third = second.issue({"drawn": put_back})
    assert [areas[first.base - 1] > 0 for areas in third.preview({})["areas_mm2"]["lv"]] == [True, False]

    changes = {"es_phase": es + 1, "sex": "F", "drawn": third.without_lv([first.base], es + 1)}
    fourth = third.issue(changes, conclusion="Mended.")
    assert (fourth.job.result.signed_by, fourth.sheet["measured_phases"]) == ("ann", [ed, es + 1])

    fifth = fourth.issue({"es_phase": None, "from_automatic": True})
    assert np.array_equal(StoredCine.load(fifth.folder).views.labels, automatic)
    assert (fifth.job.result.changes, fifth.job.result.signed_by) == ({"sex": "F"}, None)


def test_another_stack_is_contoured_and_can_be_drawn_on_before_it_is_sent(node):
    study = studies.phantom()
    same = {key: study[0].get(key) for key in ("StudyInstanceUID", "PatientID")}
    first = opened(node, [*study, *studies.phantom(HEARTS["DCM"], SeriesNumber=6, AcquisitionTime="100000", **same)])
    used = {each["uid"] for each in first.job.result.document["series"] if each["used"]}
    stacks = first.client.get(first.path).json()["stacks"]
    shown = {key: first.preview({"stack": key})["sheet"] for key in stacks}
    ((other, sheet),) = [(key, sheet) for key, sheet in shown.items() if sheet["source"]]
    pictures = [
        first.client.get(f"{first.path}/pixels", params={"source": each, "phase": 1}) for each in ("", sheet["source"])
    ]
    assert pictures[0].content != pictures[1].content

    first.sheet = sheet
    second = first.issue({"stack": other, "drawn": first.without_lv([first.base])})
    assert used.isdisjoint(each["uid"] for each in second.job.result.document["series"] if each["used"])


def test_a_result_that_kept_no_cine_is_analysed_again_or_says_why_it_cannot_be(node):
    old = opened(node, studies.phantom())
    (old.folder / SERIES_FILE).unlink()
    assert "Analyse it again" in old.client.get(f"/read/{old.job.id}").text
    old.client.post(f"/read/{old.job.id}/prepare")
    renewed = Opened(node, old.study)
    assert renewed.job.result.version == 2

    (renewed.folder / SERIES_FILE).unlink()
    remove_images(node, old.study)
    assert "must come from the PACS again" in old.client.get(f"/read/{renewed.job.id}").text
    assert old.client.get(renewed.path).status_code == 409
