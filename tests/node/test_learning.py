"""From signed results to a bundle of the site's own, and back again."""

import httpx
import nibabel as nib
import numpy as np
import pytest

from db import accounts, signed_cases
from db.models import Role
from node.exams.exam import Exam
from node.exams.registry import MR
from node.jobs import learning
from pipeline.cine.labelled.folders import read_training_cases
from pipeline.errors import UserError
from tests.support import studies
from tests.support.dicom_checks import texts
from tests.support.running_node import RunningNode
from tests.support.still_node import StillNode

pytestmark = pytest.mark.slow
LOGIN = {"name": "admin", "password": "correct horse battery"}


def heart(number, **values):
    return studies.phantom(studies.Phantom(phases=10, pixels=144, cavity_radius_mm=24 + number), **values)


def signed(node, study, **changes):
    node.sign(node.take(study), **changes)
    return node.settle()


def export(node, folder):
    with node.database.read() as session:
        return learning.export_cases(session, node.settings, folder)


def test_signed_cases_have_no_identity_outlive_their_results_files_and_go_with_the_study(plain_cine, tmp_path):
    retention = {"images_days": 0, "outputs_days": 0, "min_free_gb": 0, "target_free_gb": 0}
    node = StillNode(tmp_path / "data", plain_cine, retention=retention)
    with pytest.raises(UserError, match="no signed cases"):
        export(node, tmp_path / "none")
    kept = signed(node, heart(2, PatientID="TWICE", StudyDate="20200101"))
    mended = signed(node, study := heart(2, PatientID="TWICE", StudyDate="20210101"), es_phase=3)
    node.mark(signed(node, heart(2)))
    node.settle()
    automatic = node.results()[2].document["measurements"]["lv_ef_pct"]
    with node.database.read() as session:
        (row,) = signed_cases.agreement(session)
    assert (row["signed"], row["unchanged_pct"], row["bundle"]) == (2, 50, kept.result.bundle)
    assert row["bias"]["lv_ef_pct"] == round((automatic - mended.result.document["measurements"]["lv_ef_pct"]) / 2, 1)
    assert row["margins_held_pct"]["lv_edv_ml"] == 100

    node.retention.run()
    assert not [*node.data.spool.iterdir(), *node.data.results.iterdir()]
    assert export(node, tmp_path / "out") == 2
    cases, _ = read_training_cases(tmp_path / "out")
    volumes = {round((case.masks[1] == 3).sum() * 1.5 * 1.5 * 10 / 1000, 1) for case in cases}
    assert volumes == {job.result.document["measurements"]["lv_esv_ml"] for job in (kept, mended)}
    infos = [path.read_text().splitlines() for path in (tmp_path / "out").rglob("Info.cfg")]
    assert [(len(lines), lines[-1]) for lines in infos] == [(3, "Patient: p0001")] * 2
    assert all(np.array_equal(nib.load(path).affine[:3, 3], [0, 0, 0]) for path in (tmp_path / "out").rglob("*.gz"))
    with pytest.raises(UserError, match="not empty"):
        export(node, tmp_path / "out")

    assert mended.study.uid == study[0].StudyInstanceUID
    node.retention.delete_study(mended.study_id)
    assert (export(node, tmp_path / "later"), node.data.case(mended.result_id).exists()) == (1, False)


def test_a_node_learns_from_its_signed_cases_and_switches_bundles_without_a_restart(archive, tmp_path):
    node = RunningNode(tmp_path, shipped=True, destinations=[archive.destination()])
    cine = Exam(MR, node.settings)
    cine.render = lambda *_: []
    still = StillNode(node.settings.data_dir, cine)
    old = [signed(still, heart(number)) for number in range(5)][-1].result.bundle
    with still.database.write() as session:
        accounts.add_account(session, LOGIN["name"], Role.ADMINISTRATOR, accounts.hash_password(LOGIN["password"]))
    still.database.engine.dispose()
    run = node.command("train", "adapt", "--out", tmp_path / "run", "--minutes", "0.05", "--name", "ours")
    assert (run.returncode, (tmp_path / "run" / "report.html").exists()) == (0, True), run.stderr

    with node, httpx.Client(base_url=f"{node.url}/api", trust_env=False, timeout=300) as api:
        api.headers["Authorization"] = f"Bearer {api.post('login', json=LOGIN).json()['token']}"
        configured, adapted = api.get("status").json()["bundles"]["cine"]
        assert (configured["current"], adapted["name"][:5]) == (True, "ours-")
        refused = api.post("bundles/cine", json={"bundle": str(tmp_path)}).json()
        assert (refused["ok"], "cannot be read" in refused["message"]) == (False, True)
        assert api.post("bundles/cine", json={"bundle": adapted["name"]}).json()["ok"]
        node.send(study := studies.phantom())
        assert node.deliver(study).result.bundle == adapted["name"]
        assert any(adapted["name"] in text for text in texts(archive.held(study, "SR")[0]))
        assert old in api.get(f"{node.url}/status").text.partition("Agreement with the readers")[2]

        for bundle, expected in ((None, adapted["name"]), (tmp_path / "changed in the config", None)):
            settings = node.settings.model_copy(
                update={"cine": node.settings.cine.model_copy(update={"bundle": bundle})}
            )
            with node.database.read() as session:
                chosen = learning.current_exams(session, settings)["cine"].chosen_bundle
            assert (chosen and chosen.name) == expected
        assert api.post("bundles/cine", json={"bundle": ""}).json()["ok"]
        assert api.get("status").json()["pipelines"]["cine"]["bundle"] == old
