"""From signed results to a bundle of the site's own, and back again."""

from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest

from config.loading import load_settings
from db import signed_cases
from node.cli.learning import adapt
from node.exams import registry
from node.jobs import learning
from node.workplaces import WORK_PREFIX
from pipeline.cine.labelled.folders import read_training_cases
from pipeline.errors import UserError
from tests.support import studies
from tests.support.running_node import write_config
from tests.support.still_node import StillNode
from tests.support.teachable import FINISH, Teachable, sign_studies
from tests.support.toy_exam import TOY, toy_exam

pytestmark = pytest.mark.slow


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


def test_the_command_trains_on_the_signed_cases_and_installs_its_bundle_with_the_report(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "REGISTERED", [kind := replace(TOY, parts=(Teachable,))])
    config = write_config(tmp_path)
    node = StillNode(load_settings(config).data_dir, toy_exam(Teachable))
    sign_studies(node, 2)
    (node.data.root / FINISH).touch()
    adapt(tmp_path / "run", name="ours", config=config)
    (installed,) = learning.installed_bundles(node.data, kind.name).values()
    assert (installed.name, (installed / "report.html").read_text()) == ("ours-1", "case0001 case0002")
    assert not list(node.data.root.rglob(f"{WORK_PREFIX}*"))
