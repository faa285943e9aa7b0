"""Cohorts: how many cases run at once, leaving out the pictures, and resuming."""

import shutil

import pytest

from config.settings import Settings
from node.batch import run as batch
from node.batch.inputs import method_of
from node.batch.run import Options, analyze_all, sized_for
from tests.support import studies
from tests.support.acdc_folders import write_patient
from tests.support.hearts import HEARTS
from tests.support.light_bundle import light_bundle


@pytest.mark.parametrize(
    ("cores", "cases", "chosen", "expected"),
    [
        (2, 20, {}, (2, 1)),
        (2, 1, {}, (1, None)),
        (4, 2, {}, (2, 2)),
        (2, 20, {"workers": 1}, (1, None)),
        (2, 20, {"workers": 3, "threads": 2}, (3, 2)),
    ],
)
def test_each_core_takes_a_case_unless_the_user_has_chosen(cores, cases, chosen, expected, monkeypatch, tmp_path):
    monkeypatch.setattr(batch, "_cores", lambda: cores)
    sized = sized_for(cases, Settings(data_dir=tmp_path, analysis=chosen)).analysis
    assert (sized.workers, sized.threads) == expected


def test_a_machine_with_little_memory_takes_one_case_at_a_time(monkeypatch, tmp_path):
    monkeypatch.setattr(batch, "WORKER_BYTES", 1 << 60)
    assert sized_for(20, Settings(data_dir=tmp_path)).analysis.workers == 1


def test_the_method_changes_with_whatever_can_change_a_result(tmp_path):
    (ranges := tmp_path / "ranges.csv").write_text("first")

    def method(pictures=True, **sections):
        return method_of(Settings(data_dir=tmp_path, **{"cine": {"ranges": ranges}} | sections), pictures)

    first = method()
    assert method(analysis={"workers": 5}) == first
    others = [
        method(False),
        method(cine={}),
        method(analysis={"backend": "pytorch"}),
        method(results={"paper": "Letter"}),
    ]
    ranges.write_text("and second")
    assert len({first, *others, method()}) == 6


@pytest.mark.slow
def test_a_resumed_run_does_only_what_is_new_or_changed_and_gives_the_whole_table(tmp_path):
    studies.save(studies.phantom(), study := tmp_path / "study")
    write_patient(patient := tmp_path / "patient", HEARTS["NOR"], info="")
    settings, out = Settings(data_dir=tmp_path, cine={"bundle": light_bundle()}), tmp_path / "out"

    def run(drawn=None):
        inputs, options = [study, patient, tmp_path / "absent"], Options(drawn, pictures=False, resume=True)
        cases = list(analyze_all(settings, inputs, out, lambda _: None, options))
        return [case.from_earlier_run for case in cases], (out / "summary.csv").read_text().splitlines()

    kept, table = run()
    assert kept == [False, False, False]
    assert not [*out.rglob("*.png"), *out.rglob("*.pdf"), *out.rglob("summary.dcm")]
    assert all((out / "study" / name).exists() for name in ("mask_es.nii.gz", "dicom/sr.dcm", "dicom/seg-ed.dcm"))
    assert run() == ([True, True, False], table)
    shutil.rmtree(patient)
    write_patient(patient, HEARTS["DCM"], info="")
    kept, changed = run()
    assert kept == [True, False, False]
    assert [old == new for old, new in zip(table, changed, strict=True)] == [True, True, False, True]
    # The networks' result must not pass for that of masks which are missing.
    assert run(drawn=study)[0] == [False, False, False]
