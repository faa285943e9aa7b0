"""What a node keeps so that it can learn from its readers: their signed cases, and the bundles made from them."""

import os
import re
import shutil
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from config.settings import Settings
from db import signed_cases
from db.models import BundleChoice, ResultVersion, SignedCase
from node.exams.abilities import KeepsCases
from node.exams.exam import Exam, Exams
from node.exams.registry import all_exams
from node.storage import DataFolder, sync, sync_folder
from pipeline.errors import UserError


def keep_case(session: Session, data: DataFolder, exam: Exam, signed: ResultVersion) -> None:
    if not (case_files := {name for part in exam.having(KeepsCases).values() for name in part.case_files}):
        return
    signed_cases.add(session, signed, exam.presentation.headline)
    # A crash may have left a folder for an id that was never committed.
    shutil.rmtree(folder := data.case(signed.id), ignore_errors=True)
    folder.mkdir(mode=0o700)
    for path in (data.results / str(signed.folder)).iterdir():
        if path.name in case_files:
            shutil.copy(path, folder)
    sync_folder(folder)


def export_cases(session: Session, settings: Settings, out: Path) -> int:
    """Gives the number of cases. Their names and their order say nothing of who or when."""
    target, data, exams = out / "training", DataFolder(settings.data_dir), all_exams(settings)
    if target.exists() and any(target.iterdir()):
        raise UserError(
            f"{target} is not empty. Export to a new folder, so that no deleted or replaced case stays in it."
        )
    results = [case.result for case in session.scalars(signed_cases.standing().where(SignedCase.kept))]
    results = [result for result in results if data.case(result.id).exists()]
    if not results:
        raise UserError("There are no signed cases yet. A case is kept when a reader signs its result.")
    # By a digest, which says nothing of who or when, and gives the same order each time.
    results.sort(key=lambda result: result.digest)
    patients: dict[object, int] = {}
    for number, result in enumerate(results, start=1):
        # Taking two people for one only keeps them on the same side of a split.
        patient = patients.setdefault(result.patient_id or result.study_id, len(patients) + 1)
        for part in exams[result.exam].having(KeepsCases).values():
            part.export_case(data.case(result.id), target / f"case{number:04d}", f"p{patient:04d}")
    # A part leaves out a case that it cannot give without identity.
    return len(list(target.glob("case*")))


def current_exams(session: Session, settings: Settings) -> Exams:
    """Each with the bundle that an administrator last made current."""
    exams = all_exams(settings)
    for name, exam in exams.items():
        own = select(BundleChoice).where(BundleChoice.exam == name)
        choice = session.scalar(own.order_by(BundleChoice.id.desc()).limit(1))
        if choice and choice.bundle and choice.configured == str(exam.configured_bundle):
            exams[name] = Exam(exam.kind, settings, DataFolder(settings.data_dir).bundles / name / choice.bundle)
    return exams


def record_choice(session: Session, exam: Exam, who: str) -> None:
    bundle = exam.chosen_bundle.name if exam.chosen_bundle else None
    session.add(BundleChoice(exam=exam.name, bundle=bundle, configured=str(exam.configured_bundle), author=who))


def installed_bundles(data: DataFolder, exam: str) -> dict[str, Path]:
    """By their names, oldest first."""
    folders = (path.parent for path in (data.bundles / exam).glob("*/manifest.json") if path.parent.name[0] != ".")
    return {folder.name: folder for folder in sorted(folders, key=os.path.getmtime)}


def install_bundle(data: DataFolder, exam: str, source: Path, identity: str) -> Path:
    """A copy, so that results never depend on a folder that someone may train in again."""
    target = data.bundles / exam / re.sub(r"^\.|[^\w.-]", "_", identity)
    if not target.exists():
        unfinished = target.with_name(f".{target.name}")
        unfinished.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path in (path for path in source.iterdir() if path.is_file()):
            sync(Path(shutil.copyfile(path, unfinished / path.name)))
        unfinished.rename(target)
        sync(target.parent)
    return target
