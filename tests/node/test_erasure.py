"""A deleted patient leaves no byte behind in the data folder."""

import random
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from sqlalchemy import bindparam, delete, insert, update

from db.models import Pull, PullState, Study, now
from node.storage import DataFolder
from tests.support.rows import arrival
from tests.support.still_node import Crash, StillNode
from tests.support.toy_exam import toy_exam, toy_study

NAME, PATIENT_ID = "Quixote^Zebedee", "QZ-90210"


def traces(still, *words):
    """Another process reads the files, because closing one here would drop this process's locks on the database."""
    command = ["grep", "-rail", "-F", *(f"-e{word}" for word in words), still.data.root]
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


@pytest.fixture
def still(tmp_path):
    still = StillNode(tmp_path / "data", toy_exam())
    yield still
    still.database.engine.dispose()


@pytest.fixture
def patient(still):
    """The study's id, and the words that must go. It was fetched by back-fill, corrected and signed."""
    images = toy_study(PatientName=NAME, PatientID=PATIENT_ID)
    still.take(toy_study(PatientName="Other^Person"))
    with still.database.write() as session:
        session.add(Pull(study_uid=images[0].StudyInstanceUID, state=PullState.DONE, send=True))
    still.reissue(still.take(images), threshold=50)
    still.sign(still.settle(), conclusion="A rare windmill sign.")
    words = "Quixote", PATIENT_ID, images[0].StudyInstanceUID, images[0].SOPInstanceUID, "windmill"
    study_id = still.settle().study_id
    assert all(traces(still, word) for word in words)
    return study_id, words


def test_nothing_is_left_in_any_file(still, patient):
    study_id, words = patient
    still.retention.delete_study(study_id)
    assert traces(still, *words) == []
    assert len(still.results()) == 1
    assert traces(still, "Other^Person")


def test_copies_that_moving_rows_between_pages_left_behind_go_too(still):
    chance = random.Random(0)
    uids = [f"2.25.{number:030}" for number in chance.sample(range(10**15), 1000)]
    facts = {"calling_ae": "", "last_image_at": now(), **arrival("", 0).facts.columns()}
    with still.database.connection() as connection:
        connection.execute(insert(Study), [facts | {"uid": uid} for uid in uids])
        grown = [{"row": chance.randrange(1000), "scanner": "x" * chance.randrange(800)} for _ in range(3000)]
        connection.execute(update(Study).where(Study.id == bindparam("row")), grown)
        connection.execute(delete(Study).where(Study.uid.in_(uids[2::2])))
    still.database.empty_log()
    assert traces(still, *uids[2::2]), "secure_delete alone has left nothing, so this test shows nothing"
    still.retention.delete_study(1)
    assert traces(still, *uids[::2]) == []


def test_a_crash_half_way_is_made_good_at_the_next_start(still, patient, monkeypatch):
    def crash(*_, **__):
        raise Crash

    with monkeypatch.context() as patch, pytest.raises(Crash):  # noqa: PT012
        patch.setattr(shutil, "rmtree", crash)
        still.retention.delete_study(patient[0])
    still.catch_up()
    still.retention.eraser.scrub_database()
    assert traces(still, *patient[1]) == []


def test_without_room_the_rewrite_waits_and_a_study_sent_again_meanwhile_keeps_its_images(still, monkeypatch):
    gone, again = toy_study(PatientName=NAME), toy_study()
    study_ids = [still.take(each).study_id for each in (gone, again)]
    with monkeypatch.context() as patch:
        patch.setattr(DataFolder, "free_gb", lambda _: 0)
        patch.setattr(still.database, "rewrite", lambda: pytest.fail("It would fill the disk."))
        for study_id in study_ids:
            still.retention.delete_study(study_id)
    still.receive(again)
    still.catch_up()
    still.retention.eraser.scrub_database()
    assert traces(still, "Quixote") == []
    assert still.settle().result.status == "ok"


def test_a_backup_in_progress_only_delays_it(still, patient, monkeypatch):
    monkeypatch.setattr("db.database.READERS_S", 0)
    with closing(sqlite3.connect(still.data.root / "cinenode.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM studies").fetchall()
        still.retention.delete_study(patient[0])
        assert traces(still, *patient[1])
    still.retention.run()
    assert traces(still, *patient[1]) == []
