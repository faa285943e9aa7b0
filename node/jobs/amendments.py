"""A signed report stands until a person replaces it. Whatever is new since makes a draft amendment."""

import shutil
from collections.abc import Iterator
from dataclasses import replace

from db import jobs
from db.models import ResultVersion
from db.results import latest_result, standing_signed
from dicom_io.identity import Identity
from node.exams.exam import Basis, Exam, Examined, file_under
from node.jobs import comparisons, publishing, routing, tasks
from node.jobs.job_run import JobRun
from node.jobs.policy import is_respelt
from node.jobs.publishing import Filing
from node.storage import copy_result
from pipeline.report.unabridged import keep_unabridged

# Of the numbers that have changed, this many are named.
MOST_NUMBERS = 4
PATIENT_DATA = {"sex": "sex", "birth_date": "date of birth", "study_date": "date of the study"}


def amend(run: JobRun, filing: Filing) -> None:
    """For a study that has been examined afresh, and is still the same patient's."""
    identity = filing.identity
    with run.transaction() as (session, job):
        signed, latest = (
            standing_signed(session, job.study_id, job.exam),
            latest_result(session, job.study_id, job.exam),
        )
        if signed is None or latest is None:
            return publishing.run_again(session, job)
        found = comparisons.earlier_result(
            session, job.study_id, job.exam, identity, job.study.calling_ae, filing.examined.report.partial
        )
        must_go_again = publishing.was_withdrawn(signed) or not publishing.has_files(run.data, signed)
        asked_for = job.forced
    compared = run.in_worker(tasks.compare, run.folder, filing.examined.report, comparisons.to_compare_with(found))
    examined = replace(filing.examined, report=compared.report)
    filing = replace(filing, examined=examined, compared_with_id=found.id if found and compared.is_compared else None)
    news, filed_as = what_is_new(run.exam, signed, examined), Identity.model_validate(signed.identity)
    is_refiled = filed_as.as_filed != identity.as_filed
    # With its files gone, it is written again only to give a reader something to open.
    is_wanted = must_go_again and asked_for and (publishing.was_withdrawn(signed) or not news)
    if is_respelt(filed_as, identity) and (is_refiled or is_wanted):
        return _reissue(run, filing, signed, has_news=bool(news))
    is_drafted = latest.id != signed.id and not what_is_new(run.exam, latest, examined) and bool(latest.folder)
    with run.transaction() as (session, job):
        if publishing.gives_way(session, job, filing):
            return
        signed = session.get_one(ResultVersion, signed.id)
        if not news:
            signed.compared_with_id, signed.outdated = filing.compared_with_id, None
        if (is_drafted and latest.identity == identity.model_dump(mode="json")) or (
            latest.id == signed.id and not news
        ):
            job.result = session.get_one(ResultVersion, latest.id)
            job.result.compared_with_id, job.result.outdated = filing.compared_with_id, None
            jobs.note(session, job, f"Nothing is new since version {latest.version}, so it stands.")
        else:
            job.result = draft = publishing.record(session, run, job, filing, amends=signed)
            draft.news, draft.dismissed = news, not news
            jobs.note(
                session, job, " ".join([f"Drafted version {draft.version}, to amend version {signed.version}.", *news])
            )
        publishing.confirm(session, job, filing)
        routing.requeue_stopped(session, run.settings, job.study_id, job.exam)
        run.folder_in_use = job.result.folder == run.folder.name


def what_is_new(exam: Exam, version: ResultVersion, examined: Examined) -> list[str]:
    if news := list(_differences(exam, version, examined)):
        return news
    is_refiled = (
        not examined.identity or examined.identity.as_filed != Identity.model_validate(version.identity).as_filed
    )
    is_same = is_refiled or version.facts in ("", examined.basis.facts)
    return [] if is_same else ["Some of its images have changed, though no number has."]


def _differences(exam: Exam, version: ResultVersion, examined: Examined) -> Iterator[str]:
    before, now = exam.report_type.model_validate(version.document), examined.report
    if before.left_out is not None:
        now = now.leaving_out(before.left_out)
    if not (examined.basis.digest == version.digest or (examined.same_images and version.latest)):
        yield "The images have changed."
    elif examined.basis.contours != version.contours:
        yield "The contours have changed."
    patient = examined.identity.model_dump(mode="json") if examined.identity else {}
    for key, words in PATIENT_DATA.items():
        if patient.get(key) != version.identity.get(key):
            yield f"The PACS has corrected the {words}."
    premises = before.premises()
    yield from (sentence for sentence, now_true in now.premises().items() if premises.get(sentence, ...) != now_true)
    keys = dict.fromkeys([*exam.presentation.headline, *before.measurements, *now.measurements])
    moved = [key for key in keys if before.measurements.get(key) != now.measurements.get(key) and key in exam.catalogue]
    for key in moved[:MOST_NUMBERS]:
        definition = exam.catalogue[key]
        old, new = (
            definition.text(each.measurements[key]) if key in each.measurements else "not measured"
            for each in (before, now)
        )
        yield f"{definition.short} was {old}, and is now {new}."
    if more := moved[MOST_NUMBERS:]:
        yield f"Other numbers have changed too: {len(more)} of them."
    # A reason may join several sentences about one slice, which an earlier version gave apart.
    known = " ".join([*before.reasons, *before.cleared_reasons, *before.limitations])
    yield from (reason for reason in now.reasons if not all(each in known for each in reason.split(". ")))


def _reissue(run: JobRun, filing: Filing, signed: ResultVersion, has_news: bool) -> None:
    """The same content, under the patient data that now holds."""
    fresh, report = filing.examined, run.exam.report_type.model_validate(signed.document)
    basis = fresh.basis
    if has_news:
        # The fresh drawings are not those that were signed.
        shutil.rmtree(run.folder)
        kept = [run.data.results / signed.folder] if signed.folder else []
        if source := next((each for each in (*kept, run.data.case(signed.id)) if each.exists()), None):
            copy_result(source, run.folder)
        run.folder.mkdir(exist_ok=True)
        file_under(filing.identity, run.folder)
        basis = Basis(signed.digest, signed.contours, "")
    elif not fresh.report.signature:
        keep_unabridged(fresh.report, run.folder)
    with run.transaction() as (session, job):
        publication, shared = publishing.next_publication(session, run.settings, job)
    rendered = run.in_worker(tasks.render_measurements, run.folder, report, publication, shared)
    examined = Examined(
        report, fresh.identity, basis, fresh.same_images and not has_news, tuple(signed.applied), signed.changes
    )
    compared_with_id = signed.compared_with_id if has_news else filing.compared_with_id
    then = "Something is new since the report was signed." if has_news else None
    publishing.issue(run, replace(filing, examined=examined, compared_with_id=compared_with_id), rendered, then)
