"""The command line, as a user meets it."""

import csv
import json
import re
import shutil
import socket
import subprocess

import nibabel as nib
import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread

from pipeline.about import NOTICE
from pipeline.angio.phantom import phantom_run
from tests.support import forms, needs, studies
from tests.support.acdc_folders import write_patient
from tests.support.angiograms import run_of
from tests.support.dicom_checks import seg_labels
from tests.support.hearts import HEARTS, drawn
from tests.support.processes import LOOPBACK, cinenode, free_port
from tests.support.running_node import write_config

pytestmark = pytest.mark.slow


def assert_one_message(run, *words):
    assert (run.returncode, run.stderr.count("\n")) == (1, 1), run.stderr
    assert all(word in run.stderr for word in ("Error: ", *words)), run.stderr


@pytest.fixture(scope="module")
def analyzed(tmp_path_factory):
    root = tmp_path_factory.mktemp("cases")
    study = forms.turned(studies.phantom(), 1)
    for path in studies.save(study, root / "1.2.840.5" / "deep" / "deeper"):
        path.rename(path.with_suffix(""))
    (root / "1.2.840.5" / "notes.txt").write_text("not DICOM")
    directory = studies.changed(study[:1], DirectoryRecordSequence=[], PixelData=None)
    studies.save(directory, root / "1.2.840.5")[0].rename(root / "1.2.840.5" / "DICOMDIR")
    studies.save([forms.enhanced(studies.phantom())], root)[0].rename(root / "enhanced.dcm")
    write_patient(root / "patient7", HEARTS["DCM"], info="")
    nib.save(nib.Nifti1Image(drawn("NOR")[0].pixels.T, np.diag([1.5, 1.5, 10, 1])), root / "=cine.nii.gz")
    (root / "corrupt.nii.gz").write_bytes((root / "=cine.nii.gz").read_bytes()[:5000])
    (root / "corrupt.dcm").write_bytes((root / "enhanced.dcm").read_bytes()[:300])
    studies.save(studies.changed(study[::10], TriggerTime=None, CardiacNumberOfImages=None), root / "stills")
    names = [
        "corrupt.dcm",
        "1.2.840.5",
        "enhanced.dcm",
        "patient7",
        "=cine.nii.gz",
        "corrupt.nii.gz",
        "stills",
        "absent",
    ]
    run = cinenode("analyze", *names, "--out", "out", cwd=root)
    assert (run.returncode, run.stderr) == (0, "")
    return root / "out", run.stdout


def result(analyzed, case):
    return json.loads((analyzed[0] / case / "result.json").read_text())


def test_each_case_gets_a_row_and_a_bad_one_stops_no_other(analyzed):
    with (analyzed[0] / "summary.csv").open() as file:
        rows = {row["case"]: row["status"] for row in csv.DictReader(file)}
    # The same stack begins inside the LV in each, which only a scanner's is asked about.
    asked_about = dict.fromkeys(("1.2.840.5", "enhanced"), "review")
    rejected = dict.fromkeys(("corrupt", "corrupt-2", "stills", "absent"), "rejected")
    assert rows == asked_about | dict.fromkeys(("patient7", "'=cine"), "ok") | rejected
    assert re.search(r"patient7 +ok +\d+\.\d", analyzed[1])
    assert re.findall(r"Bundle (\w+)-", analyzed[1]) == ["acdc"]
    assert NOTICE in analyzed[1]


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("corrupt", "damaged"),
        ("corrupt-2", "cannot be read as NIfTI"),
        ("stills", "no usable short-axis cine"),
        ("absent", "no such file"),
    ],
)
def test_a_bad_case_gets_one_clear_reason_and_nothing_else(case, words, analyzed):
    found = result(analyzed, case)
    assert (len(found["reasons"]), found["measurements"], found["diagnosis"], found["protocol"]) == (1, {}, None, None)
    assert words in found["reasons"][0]
    assert [path.name for path in (analyzed[0] / case).glob("[!.]*")] == ["result.json"]


@pytest.mark.parametrize(("case", "slices"), [("1.2.840.5", 10), ("patient7", 12), ("=cine", 10)])
def test_masks_and_pictures_are_written_for_every_kind_of_input(case, slices, analyzed):
    folder = analyzed[0] / case
    mask = nib.load(folder / "mask_ed.nii.gz")
    assert mask.shape == (144, 144, slices)
    assert (mask.get_fdata() == 3).sum() * np.prod(mask.header.get_zooms()) / 1000 == pytest.approx(
        result(analyzed, case)["measurements"]["lv_edv_ml"], abs=0.1
    )
    assert {"report.pdf", "page-summary.png", "page-contours-es.png", "page-bullseyes.png"} <= {
        path.name for path in folder.iterdir()
    }


def test_a_dicom_cases_mask_is_its_seg_and_lies_where_the_images_do(analyzed):
    folder = analyzed[0] / "1.2.840.5"
    labels, images = seg_labels(dcmread(folder / "dicom" / "seg-es.dcm"), map(dcmread, (folder / "dicom").iterdir()))
    mask = nib.load(folder / "mask_es.nii.gz")
    assert np.array_equal(mask.get_fdata().T, labels)
    corner = np.array(images[7].ImagePositionPatient, float) + 30 * np.array(
        images[7].ImageOrientationPatient[:3], float
    )
    assert np.allclose((mask.affine @ (20, 0, 7, 1))[:3] * (-1, -1, 1), corner, atol=0.01)


def test_an_acdc_folder_keeps_its_frames_and_needs_no_cycle_or_body(analyzed):
    found = result(analyzed, "patient7")
    assert (found["stack"]["ed_phase"], found["stack"]["es_phase"], found["diagnosis"]["label"]) == (4, 12, "DCM")
    assert not {"bsa_m2", "segment_01_ed_mm", "lv_peak_filling_ml_s"} & found["measurements"].keys()


def test_angiograms_are_taken_as_pictures_and_as_dicom_and_each_gets_annotations(tmp_path):
    frame = np.pad(phantom_run(1)[0], ((100, 0), (0, 0)))
    Image.fromarray(frame.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    Image.fromarray(frame).convert("RGB").save(tmp_path / "colour.JPG", quality=95)
    Image.fromarray(phantom_run(1, contrast=0)[0]).save(tmp_path / "empty.png")
    (tmp_path / "torn.png").write_bytes((tmp_path / "deep.png").read_bytes()[:900])
    studies.save(run_of(frame[None]), tmp_path / "run")
    run = cinenode(
        "analyze",
        "deep.png",
        "colour.JPG",
        "run",
        "empty.png",
        "torn.png",
        "--out",
        "out",
        cwd=tmp_path,
    )
    assert (run.returncode, run.stderr) == (0, "")
    for case in ("deep", "colour", "run", "empty", "torn"):
        found = json.loads((tmp_path / "out" / case / "annotations.json").read_text())["annotations"]
        status = result([tmp_path / "out"], case)["status"]
        if case in ("empty", "torn"):
            assert (status, found) == ("rejected", [])
            continue
        left, top, width, height = next(each["bbox"] for each in found if each["category_id"] == 26)
        assert (status, left < 112 < left + width, top < 335 < top + height) == ("review", True, True)
    assert (tmp_path / "out" / "run" / "dicom" / "seg-1.dcm").exists()
    with (tmp_path / "out" / "run" / "diameters.csv").open() as file:
        tightest = min(
            (row for row in csv.DictReader(file) if row["segment"] == "2" and row["diameter_px"]),
            key=lambda row: float(row["diameter_px"]),
        )
    assert (float(tightest["x"]), float(tightest["y"])) == pytest.approx((112, 335), abs=12)
    assert (re.findall(r"Bundle (\w+)-", run.stdout), "LVEF" in run.stdout) == (["arcade"], False)
    with (tmp_path / "out" / "summary.csv").open() as file:
        assert re.match(r"Candidates only\..* for stenosis \(segment", next(csv.DictReader(file))["narrative"])


def test_results_are_never_written_into_an_input(tmp_path):
    (tmp_path / "study").mkdir()
    assert_one_message(cinenode("analyze", "study", "--out", ".", cwd=tmp_path), "would be written into an input")


def test_init_then_check_names_the_peer_that_is_down(tmp_path, archive):
    made = cinenode("init", cwd=tmp_path)
    password = made.stdout.split()[-1]
    assert password.encode() not in b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert_one_message(cinenode("init", cwd=tmp_path), "exists already")
    config = tmp_path / "cinenode.toml"
    text = (
        config.read_text()
        .replace("11112", str(free_port()))
        .replace("8080", str(free_port()))
        .replace("4242", str(archive.port))
    )
    config.write_text(text + f'[[destinations]]\nae_title = "GONE"\nhost = "{LOOPBACK}"\nport = {free_port()}\n')
    checked = cinenode("check", cwd=tmp_path)
    assert [line.split()[0] for line in checked.stdout.splitlines()] == ["ok"] * 5 + ["FAILED"]
    assert (checked.returncode, "Destination GONE" in checked.stdout.splitlines()[-1]) == (1, True)
    assert "administrator" in cinenode("accounts", "list", cwd=tmp_path).stdout


@pytest.mark.parametrize("part", ["listener", "web"])
def test_a_busy_port_gets_one_clear_message(part, tmp_path):
    with socket.create_server((LOOPBACK, 0)) as taken:
        port = taken.getsockname()[1]
        assert_one_message(
            cinenode("serve", "--config", write_config(tmp_path, **{part: {"port": port}})), str(port), "already in use"
        )


@pytest.mark.parametrize(
    ("sections", "words"),
    [
        ({"listener": {"prot": 1}}, "listener.prot: there is no such setting"),
        ({"cine": {"protocol": "absent.txt"}}, "absent.txt cannot be read"),
        ({"angio": {"enabled": True, "bundle": "absent"}}, "bundle cannot be read"),
        ({"cine": {"bundle": "absent"}}, "bundle cannot be read"),
        ({"database": {"url": "nonsense"}}, "not a database URL"),
    ],
)
def test_a_bad_config_gets_one_clear_message(sections, words, tmp_path):
    assert_one_message(cinenode("serve", "--config", write_config(tmp_path, **sections)), words)


def test_systemd_accepts_the_unit_and_its_gpu_drop_in(tmp_path, request):
    units = request.config.rootpath / "systemd"
    unit = tmp_path / "cinenode.service"
    unit.write_text((units / unit.name).read_text().replace("/opt/cinenode/bin/cinenode", shutil.which("true")))
    (tmp_path / "cinenode.service.d").mkdir()
    shutil.copy(units / "gpu.conf", tmp_path / "cinenode.service.d")
    verified = subprocess.run([needs.tool("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert (verified.returncode, [line for line in verified.stderr.splitlines() if "cinenode" in line]) == (0, [])
