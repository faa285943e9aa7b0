"""Records a result as the next version of its study's."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from config.settings import Settings
from db import corrections, drafts, jobs, outbox
from db.intake import StudyFacts
from db.models import (
    LETTER,
    Artifact,
    Delivery,
    DeliveryState,
    Job,
    JobState,
    MeasuredValue,
    ResultVersion,
    Signing,
    now,
)
from db.results import current_result, latest_result, versions_of
from dicom_io.identity import Identity
from dicom_io.write.publication import PICTURES, OutputKind, Publication, Reference, Sent, SrTitle
from node.exams.exam import Examined
from node.jobs import comparisons, learning, routing
from node.jobs.job_run import JobRun
from node.jobs.policy import is_another_patient
from node.jobs.tasks import Rendered, Written
from node.storage import UNRECORDED, DataFolder

TAKEN_OVER = "The study changed while it ran, so a later job takes over."


@dataclass(frozen=True)
class Filing:
    """A report, and the state of the study that it was made from."""

    examined: Examined
    revision: int
    # The version that was the latest then.
    previous_id: int | None
    compared_with_id: int | None = None

    @property
    def identity(self) -> Identity:
        assert self.examined.identity is not None
        return self.examined.identity


def publication_of(settings: Settings, version: int, replaced: ResultVersion | None) -> Publication:
    titles = tuple(sorted({SrTitle(each.sr_title) for each in settings.dicom_destinations} or {SrTitle.DIAGNOSTIC}))
    reports = (
        each for each in (replaced.artifacts if replaced else ()) if each.kind == OutputKind.SR and not each.withdrawal
    )
    return Publication(
        version, titles, {sr.variant: Reference(sr.series_uid, sr.sop_class, sr.sop_uid) for sr in reports}
    )


def picture_kinds(settings: Settings) -> set[OutputKind]:
    """The dashboard shows the pages, so they are drawn even if no destination takes them."""
    taken = {OutputKind(kind) for destination in settings.dicom_destinations for kind in destination.kinds}
    taken |= {OutputKind.PDF for destination in settings.report_destinations if destination.pdf}
    return {OutputKind.PAGES, *(taken & PICTURES)}


def next_publication(session: Session, settings: Settings, job: Job) -> tuple[Publication, Path | None]:
    """With the folder of the objects that it may share."""
    current, forgotten = current_result(session, job.study_id, job.exam), job.study.forgotten_version
    publication = publication_of(settings, _next_version(session, job), current)
    publication = replace(publication, replaced_version=max(current.version if current else 0, forgotten))
    data = DataFolder(settings.data_dir)
    if current is None or current.withdrawn or was_withdrawn(current) or not has_files(data, current):
        return publication, None
    # One that has gone nowhere is written afresh, and so carries today's verdict.
    shareable = {each.sop_uid: each for each in current.artifacts if each.content}
    on_its_way = select(Artifact.sop_uid).join(Delivery).where(Artifact.sop_uid.in_(shareable))
    on_its_way = on_its_way.where(Delivery.sent_at.is_not(None) | (Delivery.state == DeliveryState.PENDING))
    sent = (shareable[sop_uid] for sop_uid in session.scalars(on_its_way))
    by_name = {each.name: Sent(each.series_uid, each.sop_class, each.sop_uid, each.content) for each in sent}
    return replace(publication, sent=by_name), data.results / str(current.folder)


def _next_version(session: Session, job: Job) -> int:
    latest = latest_result(session, job.study_id, job.exam)
    return max(latest.version if latest else 0, job.study.forgotten_version) + 1


def replaced_by(session: Session, result: ResultVersion) -> int:
    """The last version before this one that may have gone out."""
    issued = versions_of(result.study_id, result.exam).where(ResultVersion.amends.is_(None))
    numbers = [*session.scalars(issued.with_only_columns(ResultVersion.version)), result.study.forgotten_version]
    return max((number for number in numbers if number < result.version), default=0)


def was_withdrawn(result: ResultVersion) -> bool:
    return any(artifact.withdrawal for artifact in result.artifacts)


def has_files(data: DataFolder, result: ResultVersion) -> bool:
    own = (artifact for artifact in result.artifacts if not artifact.withdrawal and artifact.kind != LETTER)
    return result.folder is not None and all(data.artifact(result.folder, each.sop_uid).exists() for each in own)


def gives_way(session: Session, job: Job, filing: Filing) -> bool:
    """Ends or requeues an analysis whose study has changed under it. A signature gives way to nothing."""
    if job.signing_id:
        return False
    latest = latest_result(session, job.study_id, job.exam)
    if jobs.has_successor(session, job):
        jobs.move(session, job, JobState.DONE, TAKEN_OVER)
    elif jobs.being_signed(session, job.study_id, job.exam) or (latest and latest.id) != filing.previous_id:
        run_again(session, job)
    return job.state is not JobState.RUNNING


def run_again(session: Session, job: Job) -> None:
    jobs.move(session, job, JobState.QUEUED, "A reader acted on the report while this job ran. It will run again.")


def confirm(session: Session, job: Job, filing: Filing) -> None:
    """The study has been read as it now is. The patient data of whichever version has that is beyond doubt."""
    for version in {latest_result(session, job.study_id, job.exam), current_result(session, job.study_id, job.exam)}:
        if version and (
            version.latest or Identity.model_validate(version.identity).as_filed == filing.identity.as_filed
        ):
            version.revision = filing.revision


def issue(run: JobRun, filing: Filing, rendered: Rendered, then: str | None = None) -> None:
    """One transaction records the version and queues its objects, so a crash leaves all of it or none.

    `then` is why the study must be examined once more.
    """
    with run.transaction() as (session, job):
        if gives_way(session, job, filing):
            return
        if job.signing_id:
            session.get_one(Signing, job.signing_id).issued, job.study.result_forgotten = True, False
        row = record(session, run, job, filing)
        add_artifacts(session, row, rendered.files)
        if row.signed_by:
            learning.keep_case(session, run.data, run.exam, row)
        # The earlier study may have changed while this one was being written.
        comparisons.review(session, row)
        comparisons.review_later_results(session, job.study_id, job.exam)
        job.send |= row.signed_by is not None
        if job.send:
            routing.route(session, run.settings, row)
        jobs.note(
            session, job, f"Wrote version {row.version}: {filing.examined.report.verdict.lower()}.", rendered.seconds
        )
        job.reason = "Drawing the pictures."
        job.seconds_to_result = None if job.forced else (now() - job.study.last_image_at).total_seconds()
        if then:
            jobs.follow_up(session, job, then, job.renew)
        run.folder_in_use = True
    (run.folder / UNRECORDED).unlink(missing_ok=True)
    run.wake_couriers()


def record(
    session: Session, run: JobRun, job: Job, filing: Filing, amends: ResultVersion | None = None
) -> ResultVersion:
    """As the current version, or else as a draft amendment of a signed one."""
    study, examined, identity = job.study, filing.examined, filing.identity
    report, basis, earlier = examined.report, examined.basis, session.scalars(versions_of(job.study_id, job.exam)).all()
    result = ResultVersion(
        study=study,
        exam=job.exam,
        version=_next_version(session, job),
        current=amends is None,
        amends=amends and amends.version,
        digest=basis.digest,
        contours=basis.contours,
        facts=basis.facts,
        revision=filing.revision,
        compared_with_id=filing.compared_with_id,
        urgent=None if report.signature else run.exam.urgent(report),
        status=report.status,
        bundle=report.software.bundle,
        document=report.model_dump(mode="json"),
        applied=list(examined.applied),
        changes=examined.changes,
        identity=identity.model_dump(mode="json"),
        patient_name=identity.name,
        patient_id=identity.patient_id,
        accession_number=identity.accession_number,
        study_date=identity.study_date,
        patient_key=identity.patient_key(study.calling_ae),
        folder=run.folder.name,
        marked_wrong_by=corrections.marked_wrong_by(session, job.study_id, job.exam, basis.contours),
        signed_by=report.signature.reader if report.signature else None,
        measurements=[MeasuredValue(key=key, value=value) for key, value in report.measurements.items()],
    )
    for version in earlier:
        if version.latest and examined.same_images:
            # A migrated result has a digest of only those images that it had kept.
            version.digest = basis.digest
        version.latest = False
        if amends is None:
            version.current = False
            version.moved |= bool(version.identity) and is_another_patient(
                Identity.model_validate(version.identity), identity
            )
            # Withdrawals too, since their identity may have been corrected. Those still needed are made anew.
            outbox.cancel(outbox.unsent(session, version), f"Version {result.version} replaced it before it was sent.")
    session.add(result)
    job.result = result
    session.flush()
    if earlier:
        drafts.carry_words(session, earlier[-1], result)
    if not result.identity_in_doubt:
        facts = StudyFacts(
            identity.name, identity.patient_id, identity.accession_number, identity.study_date, study.scanner
        )
        for column, value in facts.columns().items():
            setattr(study, column, value)
    if earlier and amends is None:
        _list_sent_under_old_identity(session, job, result)
    return result


def add_artifacts(
    session: Session, result: ResultVersion, files: Iterable[Written], withdrawal: bool = False
) -> list[Artifact]:
    artifacts = [Artifact(result=result, withdrawal=withdrawal, **vars(file)) for file in files]
    session.add_all(artifacts)
    session.flush()
    return artifacts


def _list_sent_under_old_identity(session: Session, job: Job, result: ResultVersion) -> None:
    def identity(of: ResultVersion) -> tuple[str | None, ...]:
        return of.patient_name, of.patient_id, of.accession_number, of.patient_key

    same_study = (ResultVersion.study_id == result.study_id) & (ResultVersion.exam == result.exam)
    for earlier in session.scalars(
        select(ResultVersion).where(same_study, ResultVersion.version < result.version)
    ).all():
        if identity(earlier) == identity(result):
            continue
        arrived = Delivery.sent_at.is_not(None)
        sent = Counter(
            (d.destination, d.artifact.kind, d.artifact.series_uid)
            for d in session.scalars(outbox.of_result(earlier.id).where(arrived))
        )
        who = f"{earlier.patient_name} (ID {earlier.patient_id}, accession {earlier.accession_number or 'none'})"
        for (destination, kind, series_uid), count in sent.items():
            jobs.note(
                session,
                job,
                f"Went to {destination} under the old identity, {who}: {count} × {kind}, series {series_uid}.",
            )
