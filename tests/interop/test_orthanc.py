"""The node between DCMTK and a real Orthanc."""

import re
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import httpx
import nibabel as nib
import numpy as np
import pytest
from sqlalchemy import select

from db.models import ReturnedSeg
from dicom_io.write.cine.stored import StoredCine
from tests.support import needs, studies
from tests.support.certificates import certificates
from tests.support.dicom_checks import number, seg_labels, validator_errors
from tests.support.orthanc import Orthanc, storescu
from tests.support.processes import LOOPBACK, wait_for
from tests.support.running_node import MEASUREMENTS_ONLY, RunningNode


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """The node has the shortest config that there is, but for its ports and a shorter quiet time."""
    folder, orthanc = tmp_path_factory.mktemp("pair"), Orthanc()
    listener = {"quiet_seconds": 1, "incomplete_wait_seconds": 600}
    with (
        orthanc.running(folder / "orthanc"),
        RunningNode(folder, shipped=True, destinations=[orthanc.peer], listener=listener) as node,
    ):
        yield node, orthanc


@pytest.mark.parametrize("name", studies.REAL)
def test_a_real_study_goes_in_by_storescu_and_orthanc_holds_its_results(name, pair, tmp_path):
    node, orthanc = pair
    study = studies.real(name)
    orthanc.upload(study[:1])
    sent = storescu(node.port, needs.data("dicom", name, "dicom"))
    assert sent.returncode == 0, sent.stderr
    job = node.deliver(study)
    objects = orthanc.results(study[0].StudyInstanceUID)
    assert len(objects) == len(node.deliveries(job))
    (found,) = orthanc.rest.post(
        "/tools/find", json={"Level": "Study", "Expand": True, "Query": {"PatientID": study[0].PatientID}}
    ).json()
    assert len(found["Series"]) == 1 + 8
    assert [error for each in objects for error in validator_errors(each, tmp_path)] == []

    stored = StoredCine.load(node.settings.data_dir / "results" / job.result.folder)
    segs = sorted((each for each in objects if each.Modality == "SEG"), key=lambda seg: seg.SeriesNumber)
    for seg, mask in zip(segs, stored.views.geometry.on_scanner_grid(stored.views.labels), strict=True):
        assert np.array_equal(seg_labels(seg, objects)[0], mask)
    (report,) = (each for each in objects if each.Modality == "SR")
    assert number(report, "8811-2") == stored.result.measurements["lv_ef_pct"]
    assert report.SeriesNumber > max(image.SeriesNumber for image in study)
    assert name != "siemens-bivme" or report.SeriesDescription.startswith("NEEDS REVIEW")


def test_a_seg_that_dcmqi_rewrote_comes_back_through_orthanc_and_changes_the_numbers(tmp_path):
    orthanc, study = Orthanc(), studies.real("siemens-bivme")
    node = RunningNode(tmp_path, destinations=[orthanc.peer | {"kinds": MEASUREMENTS_ONLY}])
    with orthanc.running(tmp_path / "orthanc", node.port), node:
        node.send(study)
        first = node.deliver(study).result.document["measurements"]
        objects = orthanc.results(study[0].StudyInstanceUID)
        (seg,) = (each for each in objects if "ES contours" in each.SeriesDescription)
        labels, images = seg_labels(seg, objects)
        studies.save(images, tmp_path / "images")
        seg.save_as(tmp_path / "ours.dcm")
        dcmqi = Path(sys.executable).parent
        to_nifti = [
            "--inputDICOM",
            tmp_path / "ours.dcm",
            "--outputDirectory",
            tmp_path,
            "-t",
            "nii",
            "--mergeSegments",
        ]
        subprocess.run([dcmqi / "segimage2itkimage", *to_nifti], check=True, capture_output=True)
        mask = nib.load(next(tmp_path.glob("*.nii.gz")))
        voxels = np.asarray(mask.dataobj).copy()
        # The widest slice of the RV loses half of its cavity.
        index = (voxels == 1).sum(axis=(0, 1)).argmax()
        columns, rows = np.nonzero(voxels[..., index] == 1)
        voxels[columns[: len(rows) // 2], rows[: len(rows) // 2], index] = 0
        nib.save(nib.Nifti1Image(voxels, mask.affine, mask.header), tmp_path / "edited.nii.gz")
        to_seg = ["--inputImageList", tmp_path / "edited.nii.gz", "--inputDICOMDirectory", tmp_path / "images"]
        to_seg += ["--inputMetadata", tmp_path / "meta.json", "--outputDICOM", tmp_path / "theirs.dcm"]
        subprocess.run([dcmqi / "itkimage2segimage", *to_seg], check=True, capture_output=True)

        stored = orthanc.rest.post("/instances", content=(tmp_path / "theirs.dcm").read_bytes()).json()
        # The whole study, as a routing rule would send it: our own objects come with it.
        orthanc.rest.post("/modalities/cinenode/store", json=[stored["ParentStudy"]]).raise_for_status()
        wait_for(lambda: len(node.jobs(study)) == 2, lambda: str([event.text for event in node.jobs(study)[0].events]))
        second = node.deliver(study).result.document
    share = (voxels == 1).sum() / (labels == 1).sum()
    assert second["measurements"]["rv_esv_ml"] == pytest.approx(share * first["rv_esv_ml"], abs=0.2)
    assert second["measurements"]["lv_ef_pct"] == first["lv_ef_pct"]
    assert any("a SEG from ORTHANC" in note and "dcmqi" in note for note in second["notes"])


def test_stow_rs_storage_commitment_and_pull_by_move(tmp_path):
    pacs, web = Orthanc(), Orthanc()
    destinations = [
        pacs.peer | {"kinds": MEASUREMENTS_ONLY, "storage_commitment": True},
        {"name": "web", "url": f"{web.url}/dicom-web", "kinds": MEASUREMENTS_ONLY},
    ]
    node = RunningNode(tmp_path, destinations=destinations, pacs=pacs.peer | {"studies_per_hour": 1200})
    with pacs.running(tmp_path / "pacs", node.port), web.running(tmp_path / "web"):
        first, second, outside = (
            studies.past_the_base(studies.phantom(StudyDate=day, AccessionNumber=day))
            for day in ("20200301", "20200303", "20200304")
        )
        pacs.upload(first + second + outside[:1])
        queued = node.command("pull", "--from", "2020-03-01", "--to", "2020-03-03")
        assert ("Found 2 studies" in queued.stdout, "No node is running" in queued.stdout) == (True, True)
        with node:
            assert "2 fetched, 0 failed, 0 to go" in node.command("pull").stdout
            jobs = [node.finish(study) for study in (first, second)]
            assert [(job.backfill, job.result.status, node.deliveries(job)) for job in jobs] == [(True, "ok", [])] * 2
            assert (jobs[1].created_at - jobs[0].created_at).total_seconds() > 2
            assert len(node.jobs()) == 2

            (tmp_path / "list.txt").write_text("Accession number\r\n20200303\r\nNONE\r\n")
            asked = node.command("pull", "--accessions", tmp_path / "list.txt", "--send")
            assert "No MR study has the accession number NONE" in asked.stdout
            deliveries = node.deliveries(node.deliver(second))
            assert {each.message for each in deliveries if each.destination == "ORTHANC"} == {"Storage committed."}
            assert [len(archive.results(second[0].StudyInstanceUID)) for archive in (pacs, web)] == [23, 23]
            assert pacs.results(first[0].StudyInstanceUID) == []
            assert node.command("check").returncode == 0


def test_pull_by_get_and_commitment_that_is_refused(tmp_path):
    pacs = Orthanc()
    destination = pacs.peer | {"kinds": ["sr"], "storage_commitment": True}
    node = RunningNode(tmp_path, destinations=[destination], pacs=pacs.peer | {"retrieve": "get"})
    # It acknowledges every SR, and throws it away.
    (tmp_path / "drop.lua").write_text('function ReceivedInstanceFilter(dicom) return dicom.Modality ~= "SR" end')
    with pacs.running(tmp_path / "pacs", node.port, LuaScripts=[str(tmp_path / "drop.lua")]), node:
        pacs.upload(study := studies.phantom(StudyDate="20200301"))
        assert node.command("pull", "--from", "20200301", "--to", "20200301", "--send").returncode == 0
        job = node.finish(study)
        assert job.study.images == 100
        wait_for(lambda: "does not hold this object" in (node.deliveries(job)[0].message or ""), "the archive's report")
        assert node.deliveries(job)[0].state != "sent"


def test_orthanc_routes_by_the_manuals_script_and_the_results_do_not_loop(tmp_path, request):
    manual = (request.config.rootpath / "docs" / "pacs.md").read_text()
    (tmp_path / "route.lua").write_text(manual.split("```lua\n")[1].split("```")[0])
    pacs = Orthanc()
    node = RunningNode(tmp_path, destinations=[pacs.peer | {"kinds": MEASUREMENTS_ONLY}])
    with pacs.running(tmp_path / "pacs", node.port, LuaScripts=[str(tmp_path / "route.lua")], StableAge=1), node:
        pacs.upload(study := studies.phantom(StudyDescription="MR CARDIAC FUNCTION"))
        node.deliver(study)
        wait_for(
            lambda: sum(map(int, re.findall(r"(\d+) dropped", node.log))) >= 21, "Orthanc to route the results back"
        )

        def segs_waiting():
            with node.database.read() as session:
                return session.scalars(select(ReturnedSeg.waiting)).all()

        wait_for(lambda: segs_waiting() == [False, False], "the two SEGs to be found unchanged")
        assert len(node.jobs()) == 1


def test_mutual_tls_in_and_out_and_a_refused_caller(tmp_path):
    certificates(tmp_path)
    pacs, ours = Orthanc(), {"certificate": "node.crt", "key": "node.key"}
    secure = {
        "DicomTlsEnabled": True,
        "DicomTlsCertificate": str(tmp_path / "pacs.crt"),
        "DicomTlsPrivateKey": str(tmp_path / "pacs.key"),
        "DicomTlsTrustedCertificates": str(tmp_path / "ca.crt"),
        "DicomTlsRemoteCertificateRequired": True,
    }
    callers = [{"ae_title": "SCANNER", "address": "127.0.0.0/8"}, {"ae_title": "FAR", "address": "192.0.2.1"}]
    node = RunningNode(
        tmp_path,
        listener={"tls": ours | {"client_ca": "ca.crt"}, "allowed_callers": callers},
        web={"tls": ours},
        destinations=[
            pacs.peer | {"kinds": ["sr"], "tls": ours | {"ca": "ca.crt"}},
            pacs.peer | {"kinds": ["sr"], "tls": ours | {"ca": "stranger.crt"}, "name": "untrusted"},
        ],
    )
    studies.save(study := studies.phantom(), tmp_path / "study")

    def send(title, *certificate):
        tls = [
            part
            for name in certificate
            for part in ("+tls", tmp_path / f"{name}.key", tmp_path / f"{name}.crt", "+cf", tmp_path / "ca.crt")
        ]
        return storescu(node.port, tmp_path / "study", "-aet", title, *tls)

    with pacs.running(tmp_path / "pacs", **secure), node, socket.create_connection((LOOPBACK, node.port)):
        assert all(refused.returncode for refused in (send("SCANNER"), send("SCANNER", "stranger")))
        assert all("Calling AE Title Not Recognized" in send(title, "pacs").stderr for title in ("FAR", "OTHER"))
        assert node.jobs() == []
        assert send("SCANNER", "pacs").returncode == 0
        job = node.finish(study)
        wait_for(lambda: all(each.attempts for each in node.deliveries(job)), "both deliveries")
        assert {each.destination: each.state for each in node.deliveries(job)} == {
            "ORTHANC": "sent",
            "untrusted": "pending",
        }
        trusting = ssl.create_default_context(cafile=tmp_path / "ca.crt")
        assert (
            httpx.get(node.url.replace("http", "https") + "/healthz", verify=trusting, trust_env=False).status_code
            == 200
        )
