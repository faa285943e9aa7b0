"""Issues what a reader has signed. It is only rendered: nothing is analysed, compared or worded here."""

import shutil
from dataclasses import replace

from db.models import ResultVersion, Signing
from dicom_io.identity import Identity
from node.exams.exam import Basis, Examined, file_under
from node.exams.part import Request
from node.jobs import comparisons, publishing, tasks
from node.jobs.assignment import Assignment, as_stored, corrections_in, previous_of
from node.jobs.job_run import JobRun
from node.jobs.publishing import Filing
from node.storage import copy_result
from pipeline.errors import UserError
from pipeline.report.model import Signature


def issue_signed(run: JobRun) -> None:
    with run.transaction() as (session, job):
        signing = session.get_one(Signing, job.signing_id)
        seen = signing.result
        publication, shared = publishing.next_publication(session, run.settings, job)
    if not seen.latest:
        raise UserError("A newer result has replaced the one that was signed.")
    if signing.document:
        copy_result(run.data.results / str(signing.folder), run.folder)
        report, stands_on = run.exam.report_type.model_validate(signing.document), signing.basis
        identity, basis = Identity.model_validate(seen.identity), Basis(**stands_on["digests"])
        examined = Examined(
            report, identity, basis, stands_on["same_images"], tuple(signing.applied), stands_on["changes"]
        )
        compared_with_id = stands_on["compared_with_id"]
        file_under(identity, run.folder)
    else:
        examined, compared_with_id = _from_before_the_upgrade(run, signing, seen), seen.compared_with_id
    reader = signing.full_name or signing.author
    signed = examined.report.signed(
        Signature(
            reader=reader, title=signing.title, account=signing.author, at=signing.at, conclusion=signing.conclusion
        )
    )
    rendered = run.in_worker(tasks.render_measurements, run.folder, signed, publication, shared)
    filing = Filing(replace(examined, report=signed), seen.revision, seen.id, compared_with_id)
    publishing.issue(run, filing, rendered)
    if signing.folder:
        shutil.rmtree(run.data.results / signing.folder, ignore_errors=True)


def _from_before_the_upgrade(run: JobRun, signing: Signing, seen: ResultVersion) -> Examined:
    """Such a signature has no report, but the version that it was given on has all that its report was made from."""
    previous = previous_of(seen, run.data)
    if signing.applied == seen.applied and previous.folder:
        copy_result(previous.folder, run.folder)
        return as_stored(run.exam, seen)
    with run.database.read() as session:
        made = tuple(each for each in corrections_in(session, seen) if each.id in signing.applied)
        earlier = comparisons.to_compare_with(session.get(ResultVersion, seen.compared_with_id or 0))
    examined = run.in_worker(tasks.examine, Assignment(Request(made, previous)), run.folder)
    if examined.identity is None:
        raise UserError("What was signed cannot be made again from the stored result. Sign it again.")
    return replace(examined, report=run.in_worker(tasks.compare, run.folder, examined.report, earlier).report)
