"""index.html: whom it lists and in what order, whatever became of the run. tests/interop has it in a browser."""

import re
from pathlib import Path

import numpy as np
import pytest

from config.settings import Settings
from node.batch.cohort.glimpses import STEPS, read_glimpses, write_glimpses
from node.batch.cohort.page import write_page
from node.batch.cohort.ranking import Entry, Spread, by_doubt
from node.batch.subjects import Subjects
from node.exams.exam import Exam
from node.exams.registry import MR
from node.jobs.faults import Hindrance, WorkerFault
from pipeline.cine.pages.glimpses import levels
from pipeline.errors import UserError
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.imaging.geometry import Geometry
from pipeline.report.blocks import Line, Picture
from tests.support.tables import rows_of
from tests.support.toy_batch import MASK, BrightnessWithMasks, fail_with, patient, run, run_the_toy_here


@pytest.fixture(autouse=True)
def here(monkeypatch):
    run_the_toy_here(monkeypatch)


def listed(out):
    """By case: its verdict and what follows that."""
    cells = re.findall(r'<td data-value="([^"]*)" class="case">.*?"verdict">(.*?)<td', page(out), re.S)
    return {name: " ".join(re.sub("<.*?>", " ", words).split()) for name, words in cells}


def page(out):
    return (out / "index.html").read_text()


def test_it_lists_every_case_however_the_runs_ended(tmp_path, monkeypatch):
    out, (good, crashed, blocked, late) = tmp_path / "out", (patient(tmp_path / name, ord(name)) for name in "abcd")
    (out / "c").mkdir(parents=True)
    (out / "c" / MASK).write_text("drawn")
    run(out, good, tmp_path / "<absent>", blocked)
    first = page(out)
    assert list(listed(out)) == ["&lt;absent&gt;", "c", "a"]
    assert listed(out)["c"].startswith("NO RESULT Someone else has written or changed mask_ed.nii.gz")
    run(out, good, tmp_path / "<absent>", blocked, resume=True)
    assert page(out) == first

    fail_with(monkeypatch, WorkerFault("The worker crashed."))
    run(out, crashed)
    fail_with(monkeypatch, Hindrance("The disk is full."))
    with pytest.raises(UserError):
        run(out, good, late)
    assert listed(out) == {
        "d": "NO RESULT The last run was stopped before it finished this case.",
        "&lt;absent&gt;": "NOT MEASURED There is no such file or folder.",
        "b": "NOT MEASURED The worker crashed.",
        "a": "Automatic checks passed",
    }
    assert not list(out.glob("index-*"))


def test_an_index_that_is_someone_elses_is_kept_and_one_on_a_cd_is_part_of_the_input(tmp_path):
    out, study = tmp_path / "out", patient(tmp_path / "cd", 1)
    out.mkdir()
    (out / "index.html").write_text("mine")
    run(out, study)
    assert ((out / "index-earlier-1.html").read_text(), list(listed(out))) == ("mine", ["cd"])
    (study / "index.html").write_text("the viewer")
    assert not run(out, study, resume=True)[0].from_earlier_run


def test_a_resumed_run_does_again_only_the_cases_whose_subject_has_changed(tmp_path):
    out, inputs = tmp_path / "out", [patient(tmp_path / name, ord(name)) for name in "ab"]

    def kept(age_of_b):
        (table := tmp_path / "subjects.csv").write_text(f"case,age\na,50\nb,{age_of_b}\n")
        return [case.from_earlier_run for case in run(out, *inputs, resume=True, subjects=Subjects(table))]

    assert [kept(60), kept(60), kept(70)] == [[False, False], [True, True], [True, False]]
    assert [float(row["age_years"]) for row in rows_of(out / "summary.csv")] == [50, 70]


def test_the_automatic_value_outlasts_every_measuring_of_edited_masks(tmp_path, monkeypatch):
    out, study = tmp_path / "out", patient(tmp_path / "a", 1)
    automatic = run(out, study)[0].result.measurements["bright_pct"]
    edited = {"measurements": {"bright_pct": 1.0}}
    monkeypatch.setattr(BrightnessWithMasks, "present", lambda _, __, report: report.model_copy(update=edited))
    for mask in ("edited", "bad", "mended"):
        (out / "a" / MASK).write_text(mask)
        (case,) = run(out, study, drawn=out)
    assert (case.row["bright_pct"], case.row["bright_pct_automatic"]) == (1, automatic)
    (drawn := tmp_path / "drawn" / "a").mkdir(parents=True)
    (drawn / MASK).write_text("from scratch")
    assert run(tmp_path / "other", study, drawn=drawn.parent)[0].row["bright_pct_automatic"] is None


def entry(name, status="ok", reasons=0, ef=60, margin=5):
    row = {"status": status, "ef": ef, "ef_low": ef - margin, "ef_high": ef + margin}
    return Entry(Path(name), row, ["A reason."] * reasons)


def test_doubt_goes_by_the_verdict_the_reasons_the_outliers_and_the_margins():
    usual = [entry("usual", ef=ef) for ef in (56, 58, 62, 64)]
    odd = [entry("wide", margin=9), entry("low", ef=20), entry("one", "review", 1), entry("two", "review", 2)]
    entries = [*usual, *odd, Entry(Path("refused"), {"status": "rejected"}, ["No."])]
    spread = Spread.of(entries, "ef")
    assert spread == Spread(57.5, 60, 60.5, 8)
    assert [spread.beyond(value) for value in (52.9, 53, 65, 65.1, None)] == ["low", "", "", "high", ""]
    order = [each.folder.name for each in by_doubt(entries, {"ef": spread}, ["ef"])]
    assert order[:6] == ["refused", "two", "one", "low", "wide", "usual"]
    assert Spread.of(entries[1:], "ef").beyond(20) == ""


@pytest.mark.parametrize(("step", "expected"), [(1, [1, 5, 7]), (-1, [8, 4, 2])])
def test_the_basal_picture_shows_an_rv_that_lies_above_the_lv(step, expected):
    labels = np.zeros((2, 10, 12, 12), np.uint8)
    labels[Phase.ED, 1:3, :, :] = Structure.RV
    for index in range(2, 9):
        labels[Phase.ED, index, : 12 - index] = Structure.LV
    contours = Contours(Geometry((1, 1), tuple(range(0, 100, 10))), labels[:, ::step])
    assert [list(levels(contours, phase).values()) for phase in Phase] == [expected, []]


def test_an_outline_keeps_its_place_on_a_picture_that_is_not_square(tmp_path):
    line = Line(
        np.array([(10, 20), (210, 20), (np.nan, np.nan), (10, 120), (110, 70), (110, 120), (10, 120)]), "#ff0000"
    )
    write_glimpses([Picture(np.zeros((300, 600, 3), np.uint8), [line], shows=(10, 20, 200, 100))], tmp_path)
    (glimpse,) = read_glimpses(tmp_path)
    assert STEPS == 400
    assert glimpse.outlines == {"#ff0000": "M0 100l400 0M0 300l200-100 0 100-200 0"}


def test_an_incomplete_case_says_so_comes_first_and_moves_no_quartile_and_twins_name_each_other(tmp_path):
    def entry(name, edv, complete=True, reasons=()):
        row = {"analysis": "cine", "status": "review" if reasons else "ok", "volumes_complete": complete}
        return Entry(tmp_path / name, row | {"lv_edv_ml": edv, "lv_esv_ml": 40.0, "lv_mass_g": 90.0}, reasons)

    entries = [
        entry("plain", 110.0),
        entry("twin", 100.0),
        entry("doubted", 120.0, reasons=["One.", "Two."]),
        entry("again", 100.0),
        entry("cut", 50.0, complete=False, reasons=["Short."]),
        Entry(tmp_path / "flow", {"analysis": "cine", "status": "ok", "volumes_complete": False}),
    ]
    write_page(tmp_path / "index.html", {MR.name: Exam(MR, Settings(data_dir=tmp_path))}, entries)
    shown = listed(tmp_path)
    assert list(shown) == ["cut", "doubted", "twin", "again", "plain", "flow"]
    assert shown["cut"] == "NEEDS REVIEW INCOMPLETE: the volumes are too low by an unknown amount. Short."
    assert "exactly those of again:" in shown["twin"]
    assert shown["plain"] == shown["flow"] == "Automatic checks passed"
    assert re.search(r"of the complete cases\s*<td[^>]*>105\.0<", page(tmp_path))
