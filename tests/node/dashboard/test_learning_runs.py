"""A run of learning from the Status page, with a toy part in a real process, and all that can happen meanwhile."""

import multiprocessing
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest

from db.models import Role
from node.jobs import learning
from node.learning import learner, prospects
from node.learning.run import Run
from node.web import learning_view
from node.workplaces import WORK_PREFIX
from pipeline.errors import UserError
from tests.support.forked_node import ForkedNode
from tests.support.processes import wait_for
from tests.support.reading import client_for
from tests.support.small_disk import small_disk
from tests.support.still_dashboard import StillDashboard
from tests.support.teachable import FINISH, VERDICT, Teachable, sign_studies
from tests.support.toy_exam import TOY

START, STOP = "/status/learning/start", "/status/learning/stop"


def hurry():
    """Beside other tests, a process of the lowest priority would hardly run."""
    learner.NICENESS, learner.WATCH_EVERY_S, learner.CONTEXT = 1, 0.02, multiprocessing.get_context("fork")


@pytest.fixture(scope="module")
def five_signed(empty_data_folder, tmp_path_factory):
    node = StillDashboard(shutil.copytree(empty_data_folder, tmp_path_factory.mktemp("signed") / "data"), Teachable)
    jobs = sign_studies(node, 5)
    node.database.engine.dispose()
    return node.data.root, jobs


@pytest.fixture
def folder(tmp_path, request):
    if not hasattr(request, "param"):
        yield tmp_path
        return
    with small_disk(tmp_path / "disk", request.param) as request.node.disk:
        yield tmp_path / "disk"


@pytest.fixture
def site(five_signed, folder, monkeypatch):
    monkeypatch.setattr(learner, "CONTEXT", multiprocessing.get_context("fork"))
    monkeypatch.setattr(learner, "NICENESS", 1)
    monkeypatch.setattr(learner, "WATCH_EVERY_S", 0.02)
    node = StillDashboard(shutil.copytree(five_signed[0], folder / "data"), Teachable)
    node.jobs = five_signed[1]
    yield node
    node.learner.close()
    node.database.engine.dispose()


def working(read_run):
    """The run's process, once it has copied the cases."""
    wait_for(lambda: read_run()["message"].startswith("Process"), lambda: str(read_run()))
    return psutil.Process(int(read_run()["message"].split()[1]))


def begin(site, admin):
    assert "Stop learning" in admin.words(admin.submit(START, minutes=20))
    return working(lambda: site.learner.run.model_dump())


def end(site):
    wait_for(lambda: site.learner.run.state != "running", "the run to end")


def left_behind(data):
    return [*data.root.rglob(f"{WORK_PREFIX}*"), *data.bundles.glob("*/*")]


def test_a_run_gives_a_bundle_with_its_report_and_never_makes_it_current(site, admin):
    assert "5 signed cases of 5 patients. It takes 5 patients, and about 20" in admin.words("/status")
    process = begin(site, admin)
    assert process.nice() == 1
    assert "About 20 min left. Process" in admin.words("/status")
    assert "Start learning" not in admin.words("/status")
    (site.data.root / FINISH).touch()
    end(site)

    status = admin.get("/api/status").json()
    configured, made = status["bundles"]["toy"]
    assert (configured["current"], made["current"], made["name"]) == (True, False, status["learning"]["run"]["bundle"])
    assert f"{made['name']} {VERDICT} Make current Read its report" in admin.words("/status")
    assert left_behind(site.data) == [site.data.bundles / "toy" / made["name"]]
    report = admin.get(made["report"])
    assert report.text.split() == sorted(f"job{job.id}" for job in site.jobs)
    assert report.headers["content-security-policy"].startswith("sandbox; default-src 'none'")
    assert site.browser().get(made["report"]).status_code == 401
    assert admin.get("/api/bundles/toy/other/report").status_code == 404
    (entry,) = admin.trail(action="trained on the signed cases", job=site.jobs[0].id)
    assert (entry["who"], entry["detail"]) == ("ann", "5 cases")
    assert learner.Learner(site.settings, site.database).run == site.learner.run


def test_two_administrators_start_one_run_and_a_stale_button_stops_no_other(site, admin):
    bob = site.browser("bob")
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda browser: browser.call("learning/start").json(), (admin, bob)))
    assert sorted(answer["ok"] for answer in answers) == [False, True]
    process = working(lambda: site.learner.run.model_dump())
    assert "made no bundle. bob stopped it." in bob.words(bob.submit(STOP, run=1))
    assert (process.is_running(), left_behind(site.data)) == (False, [])

    process = begin(site, bob)
    assert "had ended already" in admin.words(admin.submit(STOP, run=1))
    assert process.is_running()
    assert [entry["who"] for entry in admin.trail(action="stopped learning")] == ["bob"]
    site.learner.close()
    assert (process.is_running(), left_behind(site.data)) == (False, [])
    assert Run.read(site.data.root / "learning.json").message == "The node was stopped during the run."
    assert admin.call("learning/start").json() == {"ok": False, "message": "The node is stopping."}


def test_it_says_what_is_missing_and_only_an_administrator_may_start(site, admin, monkeypatch):
    reader = site.browser("rita", Role.READER)
    assert "An administrator can start a run" in reader.words("/status")
    assert [reader.submit(path, run=1).status_code for path in (START, STOP)] == [403, 403]
    assert {admin.submit(START, minutes=each).status_code for each in ("0", "nan", "1e9", "soon")} == {400}

    site.mark(site.jobs[0])
    sign_studies(site, 1, PatientID=site.jobs[1].study.patient_id)
    monkeypatch.setattr(prospects, "TRAINING_LIBRARIES", ("a_library_that_is_not_installed",))
    words, answer = admin.words("/status"), admin.call("learning/start").json()
    assert ("5 signed cases of 4 patients" in words, "Start learning" in words) == (True, False)
    for missing in ("1 more patient.", "systemd/install train"):
        assert (missing in words, missing in answer["message"]) == (True, True)
    assert site.learner.run is None


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        (lambda site, _: site.retention.delete_study(site.jobs[2].study_id), "was deleted, or marked as wrong"),
        (lambda site, _: site.mark(site.jobs[2]), "was deleted, or marked as wrong"),
        (lambda _, process: process.kill(), "crashed or was killed"),
    ],
)
def test_a_run_that_cannot_go_on_leaves_no_image_and_no_bundle(site, admin, mishap, message):
    process = begin(site, admin)
    assert list(site.data.root.glob(f"{WORK_PREFIX}*/work/cases/training/job*"))
    mishap(site, process)
    (site.data.root / FINISH).touch()
    end(site)
    assert message in admin.words("/status")
    assert (process.is_running(), left_behind(site.data)) == (False, [])


@pytest.mark.parametrize(("error", "message"), [(UserError("Too few."), "Too few."), (KeyError("DOE"), "(KeyError)")])
def test_what_goes_wrong_in_training_is_told(site, admin, monkeypatch, error, message):
    def fail(*_):
        raise error

    monkeypatch.setattr(Teachable, "adapt", fail)
    admin.submit(START)
    end(site)
    assert (site.learner.run.state, message in admin.words("/status"), left_behind(site.data)) == ("failed", True, [])


@pytest.mark.parametrize("folder", [16], indirect=True)
def test_a_run_gives_way_as_the_disk_fills_and_no_half_bundle_is_installed(site, admin, request, tmp_path):
    begin(site, admin)
    request.node.disk.fill()
    end(site)
    assert (site.learner.run.message, left_behind(site.data)) == (learner.NO_ROOM, [])
    assert learning_view.learning(site)["obstacle"] == learner.NO_ROOM
    request.node.disk.free()

    (big := tmp_path / "big").mkdir()
    (big / "manifest.json").write_text("{}")
    (big / "unet.onnx").write_bytes(bytes(20 << 20))
    with pytest.raises(OSError, match="No space"):
        learning.install_bundle(site.data, "toy", big, "big")
    assert left_behind(site.data) == []


def test_other_pages_lead_there_while_there_is_enough_that_is_new(site, admin, monkeypatch):
    def leading():
        return ['href="/status#learning"' in admin.get(page).text for page in ("/", "/read")]

    monkeypatch.setattr("node.web.reading.warm_up", lambda node: None)
    monkeypatch.setattr(learning_view, "PATIENTS_FOR_A_GAIN", 6)
    sign_studies(site, 1, PatientID=site.jobs[0].study.patient_id)
    assert leading() == [False, False]
    sign_studies(site, 1)
    assert leading() == [True, True]
    (site.data.root / FINISH).touch()
    admin.submit(START)
    end(site)
    assert leading() == [False, False]


@pytest.mark.slow
def test_a_killed_node_leaves_no_process_and_no_image_and_owns_up_afterwards(five_signed, tmp_path):
    shutil.copytree(five_signed[0], tmp_path / "data")
    with ForkedNode(tmp_path, [replace(TOY, parts=(Teachable,))], hurry) as node:
        with client_for(node, "ann", Role.ADMINISTRATOR) as api:
            assert api.post("/api/learning/start").json()["ok"]
            assert working(lambda: api.get("/api/status").json()["learning"]["run"]) in node.workers()
            node.kill()
            assert not list(node.settings.data_dir.glob(f"{WORK_PREFIX}*/work"))
            node.start()
            run = api.get("/api/status").json()["learning"]["run"]
        assert (run["state"], run["message"], run["bundle"]) == ("stopped", "The node ended during the run.", None)
        assert not list(node.settings.data_dir.glob(f"{WORK_PREFIX}*"))
