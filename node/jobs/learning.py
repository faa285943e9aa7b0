"""What a node keeps so that it can learn from its readers: their signed cases, and the bundles made from them."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from config.settings import Settings
from db import signed_cases
from db.models import BundleChoice, ResultVersion
from db.signed_cases import KeptCase
from node.exams.abilities import KeepsCases
from node.exams.exam import Exam, Exams
from node.exams.registry import all_exams
from node.storage import DataFolder, sync, sync_folder
from node.workplaces import workplace
from pipeline.errors import UserError


def keep_case(session: Session, data: DataFolder, exam: Exam, signed: ResultVersion) -> None:
    if not (case_files := {name for part in exam.having(KeepsCases).values() for name in part.case_files}):
        return

    def keeps(automatic: ResultVersion) -> bool:
        reports = (exam.report_type.model_validate(each.document) for each in (signed, automatic))
        return exam.presentation.keeps_contours(*reports)

    signed_cases.add(session, signed, exam.presentation.headline, keeps)
    # A crash may have left a folder for an id that was never committed.
    shutil.rmtree(folder := data.case(signed.id), ignore_errors=True)
    folder.mkdir(mode=0o700)
    for path in (data.results / str(signed.folder)).iterdir():
        if path.name in case_files:
            shutil.copy(path, folder)
    sync_folder(folder)


def export_cases(session: Session, settings: Settings, out: Path) -> int:
    """Gives the number of cases. Their names and their order say nothing of who or when."""
    target, data = out / "training", DataFolder(settings.data_dir)
    if target.exists() and any(target.iterdir()):
        raise UserError(
            f"{target} is not empty. Export to a new folder, so that no deleted or replaced case stays in it."
        )
    cases = [case for case in signed_cases.kept(session) if data.case(case.result_id).exists()]
    if not cases:
        raise UserError("There are no signed cases yet. A case is kept when a reader signs its result.")
    # By a digest, which says nothing of who or when, and gives the same order each time.
    cases.sort(key=lambda case: (case.digest, case.result_id))
    named = {f"case{number:04d}": case for number, case in enumerate(cases, start=1)}
    return write_cases(data, all_exams(settings), named, target)


def write_cases(data: DataFolder, exams: Exams, named: Mapping[str, KeptCase], target: Path) -> int:
    """Gives the number written, since a part leaves out a case that it cannot give without identity."""
    pseudonyms: dict[int, str] = {}
    for name, case in named.items():
        patient = pseudonyms.setdefault(case.patient, f"p{len(pseudonyms) + 1:04d}")
        if (folder := data.case(case.result_id)).exists():
            for part in exams[case.exam].having(KeepsCases).values():
                part.export_case(folder, target / name, patient)
    return sum((target / name).exists() for name in named)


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


def install_bundle(data: DataFolder, exam: str, source: Path, identity: str, report: Path | None = None) -> Path:
    """A copy, so that results never depend on a folder that someone may train in again. It appears whole, or not."""
    target = data.bundles / exam / re.sub(r"^\.|[^\w.-]", "_", identity)
    if not target.exists():
        with workplace(target.parent) as unfinished:
            for path in (path for path in (*source.iterdir(), report) if path and path.is_file()):
                shutil.copyfile(path, unfinished / path.name)
            sync_folder(unfinished)
            unfinished.rename(target)
        sync(target.parent)
    return target
