"""`cinenode analyze` never removes or replaces what it did not write, or another input's result."""

import csv
import errno
import json
import os
import shutil

import pytest

from node.batch import output
from node.batch.record import RECORD_FILE
from node.jobs.faults import Hindrance, WorkerFault
from node.workplaces import IN_USE_FILE, WORK_PREFIX
from pipeline.errors import Rejection, UserError
from tests.support.toy_batch import MASK, fail_with, patient, run, run_the_toy_here


@pytest.fixture(autouse=True)
def here(monkeypatch, tmp_path):
    run_the_toy_here(monkeypatch)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def first(tmp_path):
    return patient(tmp_path / "first" / "dicom", 1)


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def shown(folder):
    return {name: data for name, data in files(folder).items() if not name.startswith(".")}


def summary(out):
    with (out / "summary.csv").open() as file:
        return {row["case"]: row["status"] for row in csv.DictReader(file)}


def test_a_second_run_replaces_its_own_files_and_leaves_all_others(first, out):
    run(out, first)
    for name in ("notes.txt", "page-of-mine.png", "dicom/mine.dcm"):
        (out / "dicom" / name).write_text("mine")
    before = files(out)
    (case,) = run(out, first)
    assert (case.is_skipped, case.set_aside, files(out).keys()) == (False, None, before.keys())
    assert list(files(out).values()).count(b"mine") == 3


@pytest.mark.parametrize("name", [MASK, "result.json", "dicom/toy-sr.dcm"])
def test_an_edited_file_keeps_its_whole_folder_as_it_is(name, first, out):
    run(out, first)
    (out / "dicom" / name).write_text("edited")
    before = files(out)
    (case,) = run(out, first)
    assert (case.is_skipped, files(out)) == (True, before)
    assert name in case.result.reasons[0]


def test_a_mask_that_was_there_before_any_run_stays(first, out):
    (out / "dicom").mkdir(parents=True)
    (out / "dicom" / MASK).write_text("drawn")
    assert run(out, first)[0].is_skipped
    assert files(out / "dicom") == {MASK: b"drawn"}


def test_masks_that_were_measured_in_place_are_still_their_editors(first, out):
    run(out, first)
    folder = out / "dicom"
    (folder / "result.json").write_text("by hand")
    for mask, status in (("bad", "rejected"), ("edited", "ok"), ("edited again", "ok"), ("bad", "rejected")):
        (folder / MASK).write_text(mask)
        assert (run(out, first, drawn=out)[0].result.status, (folder / MASK).read_text()) == (status, mask)
    assert b"by hand" in files(folder).values()
    assert json.loads((folder / "result.previous.json").read_text())["status"] == "ok"
    assert run(out, first)[0].is_skipped


@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.parametrize("leaves_mount_point", [False, True])
def test_an_input_that_is_not_mounted_changes_nothing(resume, leaves_mount_point, first, out, tmp_path):
    run(out, first)
    before = files(out)
    first.rename(tmp_path / "away")
    if leaves_mount_point:
        first.mkdir()
    assert (run(out, first, resume=resume)[0].is_skipped, files(out)) == (True, before)
    (tmp_path / "away").replace(first)
    assert run(out, first, resume=True)[0].from_earlier_run


@pytest.mark.parametrize("at_the_same_path", [False, True])
def test_another_patient_of_the_same_name_gets_another_folder_for_good(at_the_same_path, first, out, tmp_path):
    run(out, first)
    before = files(out / "dicom")
    moved = shutil.move(first, tmp_path / "moved" / "dicom")
    second = patient(first if at_the_same_path else tmp_path / "second" / "dicom", 2)
    assert [run(out, second)[0].name for _ in range(2)] == ["dicom-2"] * 2
    assert (files(out / "dicom"), summary(out)) == (before, {"dicom": "ok", "dicom-2": "ok"})
    assert [case.name for case in run(out, second, moved)] == ["dicom-2", "dicom"]


def test_each_input_is_given_its_own_masks_whatever_its_number_was(first, out, tmp_path):
    run(out, first, second := patient(tmp_path / "second" / "dicom", 2))
    (out / "dicom" / MASK).write_text("bad")
    assert run(tmp_path / "corrected", second, drawn=out)[0].result.status == "ok"
    (case,) = run(tmp_path / "third", patient(tmp_path / "stranger" / "dicom", 3), drawn=out)
    assert "belong to another study" in case.result.reasons[0]


def test_a_mistyped_path_does_not_keep_the_name(first, out, tmp_path):
    assert run(out, tmp_path / "frist" / "dicom")[0].result.status == "rejected"
    run(out, first)
    assert summary(out) == {"dicom": "ok"}


@pytest.mark.parametrize("is_refused", [False, True])
def test_a_result_that_cannot_be_made_again_is_set_aside(is_refused, first, out, monkeypatch):
    run(out, first)
    before = shown(out / "dicom")
    if is_refused:
        fail_with(monkeypatch, Rejection("No."))
    else:
        min(first.iterdir()).unlink()
    (case,) = run(out, first)
    assert (case.name, files(case.set_aside)) == ("dicom", before)
    assert (out / "dicom" / MASK).exists() != is_refused


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt),
        (Hindrance("The disk is full."), UserError),
        (OSError(errno.ENOSPC, "No space left on device"), OSError),
    ],
)
def test_a_run_that_is_cut_short_fails_and_changes_nothing(fault, raised, first, out, tmp_path, monkeypatch):
    run(out, first, second := patient(tmp_path / "second", 2))
    before = files(out)
    fail_with(monkeypatch, fault)
    with pytest.raises(raised):
        run(out, first, second)
    assert files(out) == before


def test_a_workers_crash_is_a_refusal_only_where_there_is_no_result(first, out, tmp_path, monkeypatch):
    run(out, first)
    fail_with(monkeypatch, WorkerFault("The worker crashed."))
    assert [case.is_skipped for case in run(out, first, patient(tmp_path / "second", 2))] == [True, False]
    assert summary(out) == {"dicom": "ok", "second": "rejected"}
    assert list(shown(out / "second")) == ["result.json"]


@pytest.mark.parametrize("moves", range(5))
def test_a_run_that_is_killed_while_it_moves_files_in_is_made_good(moves, first, out, monkeypatch):
    run(out, first)
    names, move, allowed = files(out).keys(), output._move, iter(range(moves))

    def dying(*paths):
        if next(allowed, None) is None:
            raise SystemExit
        move(*paths)

    monkeypatch.setattr(output, "_move", dying)
    with pytest.raises(SystemExit):
        run(out, first)
    monkeypatch.setattr(output, "_move", move)
    (left := out / f"{WORK_PREFIX}killed").mkdir()
    (left / IN_USE_FILE).touch()
    assert not run(out, first, resume=True)[0].is_skipped
    assert (files(out).keys(), summary(out)) == (names, {"dicom": "ok"})


def test_a_summary_that_someone_has_changed_is_kept(first, out):
    run(out, first)
    (out / "summary.csv").write_text("with my column")
    run(out, first)
    assert ((out / "summary-earlier-1.csv").read_text(), summary(out)) == ("with my column", {"dicom": "ok"})


@pytest.mark.parametrize("gone", ["dicom/toy-sr.dcm", RECORD_FILE])
def test_a_case_is_done_again_once_one_of_its_files_is_gone(gone, first, out):
    run(out, first)
    assert run(out, first, resume=True)[0].from_earlier_run
    (out / "dicom" / gone).unlink()
    (case,) = run(out, first, resume=True)
    assert (case.from_earlier_run, case.is_skipped) == (False, False)


def test_results_below_their_input_are_no_change_to_it(first):
    run(first / "results", first)
    assert run(first / "results", first, resume=True)[0].from_earlier_run


@pytest.fixture
def old_folder(first, out):
    """As the version before the record left it."""
    run(out, first)
    record = json.loads((out / "dicom" / RECORD_FILE).read_text())
    (out / "dicom" / RECORD_FILE).unlink()
    finished = {"made_from": "", "analysis": "toy", "files": list(record["written"]), "row": record["row"]}
    (out / "dicom" / ".finished.json").write_text(json.dumps(finished))
    return out / "dicom"


def test_an_old_folder_is_taken_over_by_its_own_study_alone_and_loses_nothing(old_folder, first, out, tmp_path):
    before = files(old_folder)
    assert run(out, patient(tmp_path / "second" / "dicom", 2))[0].name == "dicom-2"
    assert (files(old_folder), summary(out)) == (before, {"dicom": "ok", "dicom-2": "ok"})
    (case,) = run(out, first, resume=True)
    assert (case.name, files(case.set_aside)) == ("dicom", before)


def test_a_mask_that_was_edited_in_an_old_folder_stays_and_can_be_measured(old_folder, first, out):
    (old_folder / MASK).write_text("edited")
    os.utime(old_folder / MASK, (later := (old_folder / MASK).stat().st_mtime + 60, later))
    assert run(out, first)[0].is_skipped
    assert run(out, first, drawn=out)[0].result.status == "ok"
    assert (old_folder / MASK).read_text() == "edited"


def test_a_mask_of_an_old_folder_that_was_measured_in_place_is_never_taken_for_ours(old_folder, first, out):
    (old_folder / MASK).write_text("edited, and copied with no trace of when")
    os.utime(old_folder / "result.json")
    run(out, first, drawn=out)
    assert run(out, first)[0].is_skipped
