"""A still node with the real MR parts and a tiny heart, whose networks run once for each thing that they are asked."""

import atexit
import shutil
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from sqlalchemy import select

from config.settings import Settings
from db import signed_cases, worklist
from db.models import ResultVersion
from db.results import job_of
from dicom_io.write.publication import MEASUREMENTS
from dicom_io.write.writer import plain
from node.exams.exam import Exam
from node.exams.function.part import Function
from node.exams.mr.presentation import MrPresentation
from node.exams.registry import MR
from pipeline.bundles import read_manifest
from pipeline.cine.manifest import CineManifest
from pipeline.cine.phantom.long_axis import PhantomView
from tests.support import studies
from tests.support.dicom_checks import content_items
from tests.support.examining import SCRATCH
from tests.support.light_bundle import light_bundle
from tests.support.still_node import StillNode

TINY = replace(studies.SMALL_EXAM, phases=10, pixels=112)
VIEWS = [PhantomView.named(TINY, name) for name in ("2ch", "4ch")]


class Remembering(Function):
    seen = {}

    def run_networks(self, series, chosen):
        if (key := (self.bundle, series.digest(), chosen)) not in self.seen:
            self.seen[key] = super().run_networks(series, chosen)
        return self.seen[key]


class WithoutPictures(MrPresentation):
    def render(self, folder, report, publication, kinds, further):
        return super().render(folder, report, publication, kinds, further) if kinds == MEASUREMENTS else []


@cache
def other_bundle():
    """Another network draws for it, so its contours differ a little."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    shutil.copytree(light_bundle(), folder, dirs_exist_ok=True)
    manifest = read_manifest(CineManifest, folder)
    segmenter = manifest.segmenter.model_copy(update={"members": {"unet": 1.0}})
    manifest.model_copy(update={"name": "other", "segmenter": segmenter}).write(folder)
    return folder


@cache
def mr_exam(bundle, *more_parts):
    kind = replace(MR, parts=(Remembering, *MR.parts[1:], *more_parts), presentation=WithoutPictures())
    return Exam(kind, Settings(data_dir=SCRATCH.name), bundle)


def tiny_exam(**values):
    """The stack, and then each view."""
    images = studies.exam(TINY, VIEWS, **values)
    return [[image for image in images if image.SeriesNumber == number] for number in (5, 6, 7)]


def brighter(images, by=1):
    """The same heart in other pixels."""
    return studies.repainted(images, lambda pixels, _: pixels + by)


class ReadingNode(StillNode):
    def __init__(self, folder, *more_parts, **sections):
        super().__init__(folder, mr_exam(light_bundle(), *more_parts), **sections)

    def switch_bundle(self):
        is_first = self.exams["cine"].chosen_bundle == light_bundle()
        self.exams["cine"] = mr_exam(other_bundle() if is_first else light_bundle())

    def version(self, study, which=ResultVersion.latest):
        """With the job whose page shows it."""
        with self.database.read() as session:
            found = (each for each in session.scalars(select(ResultVersion).where(which)))
            result = next((each for each in found if each.study.uid == study[0].StudyInstanceUID), None)
            return result and SimpleNamespace(id=job_of(session, result.id), result=result)

    def current(self, study):
        return self.version(study, ResultVersion.current).result

    def sign_as_shown(self, job, who="ann", conclusion="Normal.", **changes):
        """Gives the report that the reader saw."""
        shown = self.preview(job, who, **changes)
        assert shown["problems"] == []
        self.sign(job, who, conclusion, shown["digest"], **changes)
        return shown["report"]

    def verified(self):
        return [each for each in self.pacs.having("SR") if each.VerificationFlag == "VERIFIED"]

    def worklist(self):
        with self.database.read() as session:
            return worklist.waiting(session, ["cine"], "", "", 50)[0]

    def agreement(self):
        with self.database.read() as session:
            return signed_cases.agreement(session)


def back_up(still):
    """Gives the function that restores the database, and starts the node."""
    copy = sqlite3.connect(":memory:")
    with closing(sqlite3.connect(still.data.root / "cinenode.db")) as live:
        live.backup(copy)

    def restore():
        still.database.engine.dispose()
        with closing(sqlite3.connect(still.data.root / "cinenode.db")) as live:
            copy.backup(live)
        still.pacs.objects.clear()
        still.catch_up()

    return restore


def says_what_was_shown(sr, shown, catalogue):
    """Asserts that an SR holds this report's numbers, comparison, reasons and findings, and no others."""
    stated = {}
    for item in content_items(sr):
        is_number = item.ValueType == "NUM"
        value = float(item.MeasuredValueSequence[0].NumericValue) if is_number else item.get("TextValue")
        stated.setdefault(item.ConceptNameCodeSequence[0].CodeMeaning, []).append(value)
    for key in (*MR.presentation.headline, "bsa_m2", "la_volume_ml"):
        assert stated.get(catalogue[key].name, [None])[0] == shown["measurements"].get(key), key
    changes = (shown["comparison"] or {"changes": {}})["changes"]
    differences = {name: values[0] for name, values in stated.items() if name.startswith("Difference in")}
    assert differences == {f"Difference in {catalogue[key].short}": value for key, value in changes.items()}
    reasons = [*stated.get("Reason", ()), *stated.get("Cleared by the signature", ()), *stated.get("Limitation", ())]
    assert set(reasons) == set(map(plain, shown["reasons"] + shown["cleared_reasons"] + shown["limitations"]))
    assert {plain(each) for each in shown["corrections"]} <= set(stated.get("What changed", ()))
    for section in (each for each in shown["sections"] if each["findings"]):
        assert plain(" ".join(each["text"] for each in section["findings"])) in stated[section["title"]]
    return True
